//! Decides whether a reference in a script means a certain member of the engine.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use theatre_gdscript::{Definition, Index, Node, Syntax, Type};

/// Lists an engine class and the classes that it inherits from. The list is empty if the name is no engine class.
pub type ClassAncestry = fn(&str) -> Vec<String>;

/// The built-in types that can have a member with the same name as one that a pass looks for. An enum counts as `int`.
const VALUE_TYPES: [&str; 3] = ["Callable", "Dictionary", "int"];

/// A method or a property of the engine.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Member {
    pub(crate) classes: &'static [&'static str],
    /// Other classes of the engine have a member with the same name.
    pub(crate) is_name_shared: bool,
}

/// Whether a reference refers to a certain member of the engine.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Refers {
    Yes,
    No,
    /// Only the receiver's class at run time can tell.
    Maybe,
}

pub(crate) struct Resolver {
    pub(crate) index: Arc<Index>,
    ancestry: ClassAncestry,
    /// A cache of how the project's classes use each name that has been asked about.
    member_names: Mutex<HashMap<String, NameUse>>,
    /// A cache of `is_called_anywhere`.
    called_names: Mutex<HashMap<&'static str, bool>>,
}

#[derive(Clone, Copy)]
struct NameUse {
    is_declared: bool,
    has_getter: bool,
}

impl Member {
    pub(crate) const fn unique(classes: &'static [&'static str]) -> Self {
        Self { classes, is_name_shared: false }
    }

    pub(crate) const fn shared(classes: &'static [&'static str]) -> Self {
        Self { classes, is_name_shared: true }
    }
}

impl Resolver {
    pub(crate) fn new(index: Arc<Index>, ancestry: ClassAncestry) -> Self {
        Self { index, ancestry, member_names: Mutex::default(), called_names: Mutex::default() }
    }

    /// Whether the reference's receiver is this class or singleton of the engine, and not a variable with its name.
    pub(crate) fn is_on_global(&self, reference: Node, global: &str) -> bool {
        reference.receiver().is_some_and(|receiver| {
            receiver.text() == global
                && matches!(self.index.definition(receiver), Definition::Engine | Definition::Unknown)
        })
    }

    /// Whether a reference that has the member's name means that member.
    pub(crate) fn refers_to(&self, reference: Node, member: Member) -> Refers {
        let receiver = reference.receiver();
        if receiver.is_some_and(|receiver| receiver.syntax() == Syntax::Super) {
            return Refers::No;
        }
        // Nothing else in the engine or in the project has a member with this name.
        if !member.is_name_shared && !self.name_use(reference.name().unwrap_or_default()).is_declared {
            return Refers::Yes;
        }
        if self.index.definition(reference).declaration().is_some() {
            return Refers::No;
        }
        let inherits = |class: &str, base: &str| (self.ancestry)(class).iter().any(|it| it == base);
        match self.receiver_class(reference) {
            Some(class) if member.classes.iter().any(|owner| inherits(class, owner)) => Refers::Yes,
            _ if receiver.is_none() => Refers::No,
            Some(class) if member.classes.iter().any(|owner| inherits(owner, class)) => Refers::Maybe,
            Some(class) if VALUE_TYPES.contains(&class) || inherits(class, "Object") => Refers::No,
            _ => Refers::Maybe,
        }
    }

    /// The engine class that the receiver is declared to be or to inherit from. A bare name has `self` as its receiver.
    pub(crate) fn receiver_class<'a>(&'a self, reference: Node<'a>) -> Option<&'a str> {
        let Some(receiver) = reference.receiver() else {
            return self.index.engine_type(Type::Class(reference.enclosing_class()?));
        };
        match (self.index.type_of(receiver), receiver.syntax()) {
            (Some(known), _) => self.index.engine_type(known),
            (None, Syntax::Name(class)) if !(self.ancestry)(class).is_empty() => {
                self.is_on_global(reference, class).then_some(class)
            }
            _ => None,
        }
    }

    /// Whether evaluating the expression a second time runs none of the game's code, and logs no error.
    pub(crate) fn is_repeatable(&self, expression: Node) -> bool {
        expression.descendants().all(|node| match node.syntax() {
            Syntax::Name(_) | Syntax::Member { .. } => !self.may_run_getter(node),
            Syntax::Literal(_) => !node.text().contains('\n'),
            Syntax::SelfObject | Syntax::Subscript { .. } | Syntax::Parenthesized(_) => true,
            _ => false,
        })
    }

    pub(crate) fn may_run_getter(&self, node: Node) -> bool {
        match node.syntax() {
            Syntax::Name(name) => match self.index.definition(node).declaration() {
                Some(declaration) => declaration.as_variable().is_some_and(|variable| variable.getter.is_some()),
                None => self.name_use(name).has_getter,
            },
            Syntax::Member { name, .. } => self.name_use(name).has_getter,
            _ => false,
        }
    }

    /// Whether any class of the project has a member with this name.
    pub(crate) fn is_declared(&self, name: &str) -> bool {
        self.name_use(name).is_declared
    }

    /// Whether any script calls this function, or a static function of this class such as `new`.
    pub(crate) fn is_called_anywhere(&self, name: &'static str) -> bool {
        let is_called = |node: Node| {
            let is_class = |parent: Node| parent.as_call().is_some_and(|call| call.receiver == Some(node));
            node.as_call().is_some() || node.parent().is_some_and(is_class)
        };
        let mut cache = self.called_names.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
        *cache.entry(name).or_insert_with(|| self.index.nodes_named(name).any(is_called))
    }

    fn name_use(&self, name: &str) -> NameUse {
        let mut cache = self.member_names.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
        *cache.entry(name.into()).or_insert_with(|| {
            let is_declared = self.index.members_named(name).next().is_some();
            NameUse { is_declared, has_getter: self.index.has_getter_named(name) }
        })
    }
}
