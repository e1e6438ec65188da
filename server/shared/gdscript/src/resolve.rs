//! What a name refers to, and what type an expression has, as far as the scripts tell.

use gdscript_syntax::SyntaxKind as Kind;

use crate::index::Index;
use crate::literal::Literal;
use crate::node::Node;
use crate::syntax::{Call, Syntax, Variable};

/// How many declarations one query may follow. Broken code can define a name in terms of itself.
const MAX_STEPS: usize = 128;

#[rustfmt::skip]
const VARIANT_TYPES: [&str; 37] = [
    "bool", "int", "float", "String", "Vector2", "Vector2i", "Rect2", "Rect2i", "Vector3", "Vector3i", "Transform2D",
    "Vector4", "Vector4i", "Plane", "Quaternion", "AABB", "Basis", "Transform3D", "Projection", "Color", "StringName",
    "NodePath", "RID", "Callable", "Signal", "Dictionary", "Array", "PackedByteArray", "PackedInt32Array",
    "PackedInt64Array", "PackedFloat32Array", "PackedFloat64Array", "PackedStringArray", "PackedVector2Array",
    "PackedVector3Array", "PackedColorArray", "PackedVector4Array",
];

/// What a name refers to. Each node is the declaration.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Definition<'a> {
    /// A local variable or constant, a loop's variable, or a variable of a pattern.
    Local(Node<'a>),
    Parameter(Node<'a>),
    /// A member that the class declares itself, or that a class around it declares.
    Member(Node<'a>),
    /// A member that a script declares from which the class inherits.
    Inherited(Node<'a>),
    /// An autoload, with the path of its script or scene.
    Autoload(&'a str),
    /// A `class_name`, with the root of its script.
    GlobalClass(Node<'a>),
    /// No script declares it there, so it is the engine's: a class, a singleton, a function or a member.
    /// A member that only a subclass of the receiver's type declares also ends up here.
    Engine,
    /// The receiver's type is not known, or the class inherits from a script that is not in the index.
    Unknown,
}

impl<'a> Definition<'a> {
    pub fn declaration(self) -> Option<Node<'a>> {
        match self {
            Self::Local(node) | Self::Parameter(node) | Self::Member(node) => Some(node),
            Self::Inherited(node) | Self::GlobalClass(node) => Some(node),
            Self::Autoload(_) | Self::Engine | Self::Unknown => None,
        }
    }
}

/// The type of a value. A class that is used as a value, as in `Enemy.count`, has itself as its type.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Type<'a> {
    /// A type that no script declares, such as `int`, `Array` or `Timer`.
    Engine(&'a str),
    /// A script's own class or an inner class.
    Class(Node<'a>),
}

impl Index {
    /// What a `Name`, a `Member` or a `Call` refers to. The node's script need not be in the index.
    pub fn definition<'a>(&'a self, reference: Node<'a>) -> Definition<'a> {
        self.resolver().definition(reference)
    }

    /// The member with this name that a class declares or inherits.
    pub fn member<'a>(&'a self, class: Node<'a>, name: &str) -> Definition<'a> {
        self.resolver().member(class, name)
    }

    /// The type of an expression, of a declared variable or of a written type, if it is declared or plainly follows.
    /// The types of the engine's properties, results and singletons are not known, and neither is that of `$Node`.
    pub fn type_of<'a>(&'a self, node: Node<'a>) -> Option<Type<'a>> {
        self.resolver().type_of(node)
    }

    /// The class itself, then each class that it inherits from. The last is the engine's, unless a script is missing.
    pub fn inheritance<'a>(&'a self, class: Node<'a>) -> Vec<Type<'a>> {
        let mut resolver = self.resolver();
        let base = |last: &Type<'a>| if let Type::Class(class) = last { resolver.base(*class) } else { None };
        std::iter::successors(Some(Type::Class(class)), base).collect()
    }

    /// The engine's type that a type is or inherits from.
    pub fn engine_type<'a>(&'a self, of: Type<'a>) -> Option<&'a str> {
        let last = if let Type::Class(class) = of { self.inheritance(class).pop()? } else { of };
        if let Type::Engine(name) = last { Some(name) } else { None }
    }

    /// The value of a string literal, or of a constant that is one.
    pub fn constant_string<'a>(&'a self, mut node: Node<'a>) -> Option<String> {
        let mut resolver = self.resolver();
        while node.without_parentheses().is_reference() {
            resolver.step()?;
            let constant = resolver.definition(node.without_parentheses()).declaration()?.as_variable()?;
            node = constant.value.filter(|_| constant.is_constant)?;
        }
        node.as_string()
    }

    fn resolver(&self) -> Resolver<'_> {
        Resolver { index: self, steps_left: MAX_STEPS }
    }
}

struct Resolver<'a> {
    index: &'a Index,
    steps_left: usize,
}

impl<'a> Resolver<'a> {
    /// Returns `None` when the limit on steps has been reached.
    fn step(&mut self) -> Option<()> {
        self.steps_left = self.steps_left.checked_sub(1)?;
        Some(())
    }

    fn definition(&mut self, reference: Node<'a>) -> Definition<'a> {
        let Some(name) = reference.name() else { return Definition::Unknown };
        let Some(receiver) = reference.receiver() else {
            // A call never means a local variable, since a `Callable` is called with `call`.
            let is_call = reference.kind() == Kind::CallExpr;
            return self.lookup(reference.enclosing_class().filter(|_| is_call).unwrap_or(reference), name);
        };
        match self.type_of(receiver) {
            Some(Type::Class(class)) => self.member(class, name),
            Some(Type::Engine(_)) => Definition::Engine,
            None if self.is_engine_global(receiver) => Definition::Engine,
            None => self.enum_value(receiver, name).map_or(Definition::Unknown, Definition::Member),
        }
    }

    fn enum_value(&mut self, receiver: Node<'a>, name: &str) -> Option<Node<'a>> {
        self.step()?;
        let declaration = self.definition(receiver).declaration().filter(|it| it.kind() == Kind::EnumDecl)?;
        declaration.children().find(|value| value.name() == Some(name))
    }

    /// Whether the node names a class or a singleton of the engine. These start with a capital, while a property such
    /// as `owner`, whose value may have a script, does not.
    fn is_engine_global(&mut self, node: Node<'a>) -> bool {
        matches!(node.syntax(), Syntax::Name(name) if name.starts_with(char::is_uppercase))
            && self.definition(node) == Definition::Engine
    }

    fn lookup(&mut self, place: Node<'a>, name: &str) -> Definition<'a> {
        if let Some(local) = place.visible_locals().find(|local| local.name() == Some(name)) {
            return if local.kind() == Kind::Param { Definition::Parameter(local) } else { Definition::Local(local) };
        }
        let mut otherwise = Definition::Engine;
        for (depth, class) in place.ancestors().filter(|node| node.is_class()).enumerate() {
            let found = self.member(class, name);
            match found.declaration() {
                // An inner class sees the constants and types of the classes around it, but not their objects' members.
                Some(member)
                    if depth > 0 && matches!(member.kind(), Kind::VarDecl | Kind::FuncDecl | Kind::SignalDecl) => {}
                Some(_) => return found,
                None if found == Definition::Unknown => otherwise = found,
                None => {}
            }
        }
        let global_class = self.index.global_class(name).map(Definition::GlobalClass);
        global_class.or_else(|| self.index.autoload(name).map(Definition::Autoload)).unwrap_or(otherwise)
    }

    fn member(&mut self, class: Node<'a>, name: &str) -> Definition<'a> {
        if let Some(member) = class.member(name) {
            return Definition::Member(member);
        }
        match self.base(class) {
            Some(Type::Class(base)) => match self.member(base, name) {
                Definition::Member(member) => Definition::Inherited(member),
                other => other,
            },
            Some(Type::Engine(_)) => Definition::Engine,
            None => Definition::Unknown,
        }
    }

    fn base(&mut self, node: Node<'a>) -> Option<Type<'a>> {
        self.step()?;
        let class = node.as_class()?;
        let mut names = class.base_names.into_iter();
        let first = if let Some(path) = class.base_path {
            self.script_at(node, &path)?
        } else {
            let Some(name) = names.next() else { return Some(Type::Engine("RefCounted")) };
            let global = self.index.global_class(name).map(Definition::GlobalClass);
            let found = global.or_else(|| Some(self.lookup(node.parent()?, name)));
            self.named_type(
                found.or_else(|| node.member(name).map(Definition::Member)).unwrap_or(Definition::Engine),
                name,
            )?
        };
        names.try_fold(first, |outer, name| self.inner_type(outer, name))
    }

    fn script_at(&self, place: Node<'a>, path: &str) -> Option<Type<'a>> {
        Some(Type::Class(self.index.script(&self.index.resolve_path(place.script(), path))?.root()))
    }

    fn named_type(&mut self, definition: Definition<'a>, name: &'a str) -> Option<Type<'a>> {
        match definition {
            Definition::Engine => (name != "Variant" && name != "void").then_some(Type::Engine(name)),
            Definition::Autoload(path) => Some(Type::Class(self.index.script_of(path)?.root())),
            _ if definition.declaration()?.kind() == Kind::EnumDecl => Some(Type::Engine("int")),
            _ => self.type_of(definition.declaration()?),
        }
    }

    fn inner_type(&mut self, outer: Type<'a>, name: &'a str) -> Option<Type<'a>> {
        // The only types inside the engine's classes are enums.
        let Type::Class(class) = outer else { return Some(Type::Engine("int")) };
        let member = self.member(class, name);
        self.named_type(member, name)
    }

    fn type_of(&mut self, node: Node<'a>) -> Option<Type<'a>> {
        self.step()?;
        let engine = |name| Some(Type::Engine(name));
        match node.syntax() {
            Syntax::Class(_) => Some(Type::Class(node)),
            Syntax::SelfObject => node.enclosing_class().map(Type::Class),
            Syntax::Super => self.base(node.enclosing_class()?),
            Syntax::Type => {
                let mut names = node.tokens().map(|token| token.text).take_while(|text| *text != "[").step_by(2);
                let name = names.next()?;
                let definition = self.lookup(node, name);
                let first = self.named_type(definition, name)?;
                names.try_fold(first, |outer, name| self.inner_type(outer, name))
            }
            Syntax::Variable(variable) => self.variable_type(variable),
            Syntax::For { iterable, .. } => match node.as_variable()?.declared_type {
                Some(declared) => self.type_of(declared),
                None => self.element_type(iterable, 0),
            },
            Syntax::Subscript { receiver, .. } => self.element_type(receiver, 1),
            Syntax::Name(name) | Syntax::Member { name, .. } => match self.definition(node) {
                Definition::Engine => None,
                definition @ Definition::Autoload(_) => self.named_type(definition, name),
                definition => self.type_of(definition.declaration()?),
            },
            Syntax::Call(call) => self.result_type(&call),
            Syntax::Parenthesized(inner) | Syntax::Cast { target: inner, .. } => self.type_of(inner),
            Syntax::Literal(Literal::Bool(_)) | Syntax::TypeTest { .. } | Syntax::Unary { operator: "not", .. } => {
                engine("bool")
            }
            Syntax::Unary { operand, .. } => self.type_of(operand),
            Syntax::Literal(Literal::Int(_)) => engine("int"),
            Syntax::Literal(Literal::Float(_)) => engine("float"),
            Syntax::Literal(Literal::String(_)) if node.text().starts_with('&') => engine("StringName"),
            Syntax::Literal(Literal::String(_)) if node.text().starts_with('^') => engine("NodePath"),
            Syntax::Literal(Literal::String(_)) => engine("String"),
            Syntax::Array(_) => engine("Array"),
            Syntax::Dictionary => engine("Dictionary"),
            Syntax::Function(_) => engine("Callable"),
            Syntax::Signal => engine("Signal"),
            _ => None,
        }
    }

    fn variable_type(&mut self, variable: Variable<'a>) -> Option<Type<'a>> {
        if let Some(declared) = variable.declared_type {
            return self.type_of(declared);
        }
        if variable.node.kind() == Kind::EnumVariant {
            return Some(Type::Engine("int"));
        }
        let keeps_type = variable.infers_type || variable.is_constant || self.keeps_initial_value(variable);
        self.type_of(variable.value.filter(|_| keeps_type)?)
    }

    /// Whether no scene, caller or assignment can give an untyped variable another value.
    fn keeps_initial_value(&self, Variable { node, name, getter, .. }: Variable<'a>) -> bool {
        let is_exported = node.annotations().iter().any(|it| it.name().is_some_and(|name| name.starts_with("export")));
        let is_replaced = |it: Node| it.name() == Some(name) && it.written_by().is_some_and(|write| write.target == it);
        let is_written_nearby = || node.parent().is_some_and(|scope| scope.descendants().any(is_replaced));
        let is_written_elsewhere = || !node.is_statement() && self.index.nodes_named(name).any(is_replaced);
        node.kind() == Kind::VarDecl
            && getter.is_none()
            && !is_exported
            && !is_written_nearby()
            && !is_written_elsewhere()
    }

    /// The type in the brackets of the container's declared type. `position` picks a dictionary's keys or values.
    fn element_type(&mut self, container: Node<'a>, position: usize) -> Option<Type<'a>> {
        let declared = self.definition(container).declaration()?.as_variable()?.declared_type?;
        self.type_of(declared.children().take(position + 1).last()?)
    }

    fn result_type(&mut self, call: &Call<'a>) -> Option<Type<'a>> {
        match (call.receiver, call.name) {
            (None, "preload" | "load")
                if call.node.enclosing_class().is_none_or(|class| class.member(call.name).is_none()) =>
            {
                self.script_at(call.node, &call.arguments.first()?.as_string()?)
            }
            (None, name) if VARIANT_TYPES.contains(&name) => Some(Type::Engine(name)),
            (Some(class), "new") if self.is_engine_global(class) => Some(Type::Engine(class.text())),
            (Some(class), "open")
                if ["DirAccess", "FileAccess"].contains(&class.text()) && self.is_engine_global(class) =>
            {
                Some(Type::Engine(class.text()))
            }
            // A variable of the type `Script` may hold any class.
            (Some(class), "new") => self.type_of(class).filter(|made| matches!(made, Type::Class(_))),
            _ => {
                let function = self.definition(call.node).declaration()?.as_function()?;
                self.type_of(function.return_type?)
            }
        }
    }
}
