//! Follows the names in an expression through the game, to find the names that the game does not have.
//! Godot silently gives null or false for many such names, and suggests no correction for the others.

use godot::builtin::{AnyDictionary, VariantOperator};
use godot::classes::{Engine, Expression};
use godot::prelude::*;
use theatre_gdscript::{Call, Node as Code, Script, Syntax};
use theatre_schema::{Error, did_you_mean};

use super::eval_error;
use super::references::References;
use crate::objects;
use crate::paths::{self, path_of};
use theatre_engine::script_classes::class_name;
use theatre_engine::value::{Target, entry_name};

pub(crate) struct UnknownName {
    pub(crate) error: Error,
    /// The expression fails if the part with this name is evaluated.
    pub(super) is_fatal: bool,
    /// The name, if it is a member that its owner's class and script lack.
    pub(crate) member: Option<String>,
}

impl UnknownName {
    /// Whether the name may exist later, as a node, a group or a dictionary's key can.
    pub(crate) fn may_appear_later(&self) -> bool {
        self.member.is_none()
    }

    pub(crate) fn is_among(&self, others: &[Self]) -> bool {
        others.iter().any(|other| other.error.message == self.error.message)
    }
}

pub(super) struct Names {
    base: Gd<Object>,
    references: References,
    pub(super) unknown_names: Vec<UnknownName>,
    /// The owner and the name, if the expression is one property and no more.
    pub(super) whole_property: Option<(Gd<Object>, String)>,
}

#[derive(Clone, Copy)]
enum Member {
    Property,
    Method,
    Signal,
}

impl Names {
    pub(super) fn in_expression(script: &Script, base: Gd<Object>, references: &References) -> Self {
        let mut names = Self { base, references: references.clone(), unknown_names: Vec::new(), whole_property: None };
        if let Some(whole) = script.expression().map(Code::without_parentheses) {
            let owner = names.follow_owner(whole);
            if let (Syntax::Name(name) | Syntax::Member { name, .. }, Some(owner)) = (whole.syntax(), &owner) {
                names.whole_property = owner.try_to().ok().map(|object| (object, name.into()));
            }
            names.follow_chain(owner, whole, false);
        }
        names
    }

    /// Checks the names in `code`. Returns its value if that `is_needed` and is known without calling anything.
    fn follow(&mut self, code: Code, is_needed: bool) -> Option<Variant> {
        let owner = self.follow_owner(code);
        self.follow_chain(owner, code, is_needed)
    }

    /// The value before the dot, or else the base node.
    fn follow_owner(&mut self, code: Code) -> Option<Variant> {
        match code.receiver() {
            Some(receiver) => self.follow(receiver, code.is_reference()),
            None => Some(self.base.to_variant()),
        }
    }

    fn follow_chain(&mut self, owner: Option<Variant>, code: Code, is_needed: bool) -> Option<Variant> {
        let value = match code.syntax() {
            Syntax::SelfObject => owner,
            Syntax::GetNode(path) => self.node(&origin_of(&self.base)?, &path, true),
            Syntax::Name(name) if self.references.get(name).is_some() => self.object(name),
            Syntax::Name(name) if is_needed => self.first_name(name),
            Syntax::Member { name, .. } => self.member(&owner?, name, is_needed),
            Syntax::Call(call) if call.receiver.is_some() || !is_built_in_function(call.name) => {
                self.call(owner.and_then(|owner| owner.try_to().ok()), &call, is_needed)
            }
            _ => None,
        };
        for child in code.children().filter(|child| Some(*child) != code.receiver()) {
            self.follow(child, false);
        }
        value
    }

    /// The value of a name that stands alone. Parsing has already refused a name that is unknown.
    fn first_name(&self, word: &str) -> Option<Variant> {
        if has(&self.base.to_variant(), word) {
            Some(self.base.get(word))
        } else if Engine::singleton().has_singleton(word) {
            Some(Engine::singleton().get_singleton(word).to_variant())
        } else {
            Some(paths::root()?.get_node_or_null(word)?.to_variant())
        }
    }

    fn object(&mut self, name: &str) -> Option<Variant> {
        let found = objects::find(self.references.get(name)?);
        let unknown = |error| UnknownName { error, is_fatal: true, member: None };
        found.map_err(|error| self.unknown_names.push(unknown(error))).ok().map(|object| object.to_variant())
    }

    fn node(&mut self, from: &Gd<Node>, path: &str, is_fatal: bool) -> Option<Variant> {
        let found = paths::find(from, path);
        if found.is_none() {
            let is_whole = Some(from) == origin_of(&self.base).as_ref() || path.starts_with(['/', '%']);
            let path = if is_whole { path.into() } else { format!("{}/{path}", path_of(from)) };
            let error = paths::resolve(&path).err().unwrap_or_else(|| Error::node_not_found(&path, []));
            self.unknown_names.push(UnknownName { error, is_fatal, member: None });
        }
        found.map(|node| node.to_variant())
    }

    /// Checks that the member exists. Reads it only if its value `is_needed`, because a getter may run code.
    fn member(&mut self, owner: &Variant, name: &str, is_needed: bool) -> Option<Variant> {
        if let Ok(dictionary) = owner.try_to::<AnyDictionary>() {
            let value = dictionary.iter_shared().find(|(key, _)| key.to_string() == name).map(|(_, value)| value);
            if value.is_none() {
                let keys: Vec<_> = dictionary.iter_shared().map(|(key, _)| key.to_string()).collect();
                let error = missing(format!("The dictionary has no key `{name}`."), name, &keys);
                self.unknown_names.push(UnknownName { error, is_fatal: true, member: None });
            }
            return value;
        }
        let object = owner.try_to::<Gd<Object>>().ok()?;
        let is_there = self.check(&object, Member::Property, name, true);
        if is_there && is_needed { Some(object.get(name)) } else { None }
    }

    /// Checks the method, and the name that some methods take as their first argument. Returns the node of a `get_node`.
    fn call(&mut self, object: Option<Gd<Object>>, call: &Call, is_needed: bool) -> Option<Variant> {
        let method = call.name;
        if object.as_ref().is_some_and(|object| !self.check(object, Member::Method, method, true)) {
            return None;
        }
        let name = &call.arguments.first()?.as_string()?;
        let member = match method {
            "is_in_group"
            | "has_group"
            | "get_nodes_in_group"
            | "get_first_node_in_group"
            | "get_node_count_in_group" => {
                self.check_group(name);
                return None;
            }
            "get_node" | "get_node_or_null" | "has_node" => {
                let node = self.node(&object?.try_cast().ok()?, name, is_needed);
                return node.filter(|_| method != "has_node");
            }
            "get" => Member::Property,
            "has_method" | "call" => Member::Method,
            "has_signal" | "has_connections" | "is_connected" | "get_signal_connection_list" => Member::Signal,
            _ => return None,
        };
        self.check(&object?, member, name, method == "call");
        None
    }

    fn check(&mut self, object: &Gd<Object>, member: Member, name: &str, is_fatal: bool) -> bool {
        let (what, lists) = match member {
            Member::Property if !has(&object.to_variant(), name) => {
                ("property", vec![object.get_property_list(), object.get_signal_list()])
            }
            Member::Method if !object.has_method(name) => ("method", vec![object.get_method_list()]),
            Member::Signal if !object.has_signal(name) => ("signal", vec![object.get_signal_list()]),
            _ => return true,
        };
        let is_heading = |info: &VarDictionary| Target::from_info(info).is_heading();
        let known = lists.iter().flat_map(Array::iter_shared).filter(|info| !is_heading(info));
        let known: Vec<_> = known.map(|info| entry_name(&info)).collect();
        let node = object.clone().try_cast::<Node>().ok().filter(|node| node.is_inside_tree());
        let owner = node.map_or_else(|| class_name(object), |node| path_of(&node));
        let error = missing(format!("`{owner}` has no {what} `{name}`."), name, &known);
        self.unknown_names.push(UnknownName { error, is_fatal, member: Some(name.into()) });
        false
    }

    fn check_group(&mut self, name: &str) {
        if paths::scene_tree().is_some_and(|tree| !tree.has_group(name)) {
            let nodes = paths::root().as_ref().map_or(Vec::new(), paths::descendants);
            let known: Vec<_> = nodes.iter().flat_map(paths::groups_of).collect();
            let error = missing(format!("No node is in the group `{name}`."), name, &known);
            self.unknown_names.push(UnknownName { error, is_fatal: false, member: None });
        }
    }
}

/// The node that `$Path` starts from. For an object that is not a node, it is the scene's root.
pub(super) fn origin_of(base: &Gd<Object>) -> Option<Gd<Node>> {
    base.clone().try_cast().ok().or_else(paths::origin)
}

fn missing(message: String, name: &str, known: &[String]) -> Error {
    let nearest = did_you_mean(name, known.iter().map(String::as_str));
    eval_error(message).suggest(nearest.unwrap_or("`spatial_inspect` lists a node's variables and methods.".into()))
}

/// Whether the object has a property, a constant, a signal or a method with this name.
pub(super) fn has(object: &Variant, name: &str) -> bool {
    // The operator `in` reads the property, and so would run a script's getter.
    let script = object.try_to::<Gd<Object>>().ok().and_then(|object| object.get_script());
    let variables = script.map(|script| script.get_script_property_list()).unwrap_or_default();
    variables.iter_shared().any(|variable| variable.get_or_nil("name").to_string() == name)
        || name.to_variant().evaluate(object, VariantOperator::IN).is_some_and(|has| has.booleanize())
}

/// Whether the name is a global function or a constructor, such as `abs` or `Vector2`. `Expression` parses any other
/// name when it stands alone.
fn is_built_in_function(name: &str) -> bool {
    Expression::new_gd().parse(name) != godot::global::Error::OK
}
