//! Follows the names in an expression through the game, to find those that lead nowhere. Godot gives
//! null or false for many of them, and of the rest it does not say what was meant.

use godot::builtin::{AnyDictionary, VariantOperator};
use godot::classes::{Engine, Expression};
use godot::prelude::*;
use theatre_schema::{Error, did_you_mean};
use theatre_text::gdscript::{Kind, Token, tokens};

use super::eval_error;
use crate::paths::{self, path_of};
use theatre_engine::value::{Target, name_in};

pub(crate) struct Slip {
    pub(crate) error: Error,
    /// It makes the expression fail, if that part of it is evaluated.
    pub(super) is_fatal: bool,
    /// The member that its owner's class and script lack, if that is the slip.
    pub(crate) member: Option<String>,
}

impl Slip {
    /// A game may lack it for a while, as it may a node.
    pub(crate) fn comes_and_goes(&self) -> bool {
        self.member.is_none()
    }

    pub(crate) fn is_like(&self, other: &Self) -> bool {
        self.error.message == other.error.message
    }
}

pub(super) struct Names {
    base: Gd<Node>,
    pub(super) slips: Vec<Slip>,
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
    pub(super) fn in_expression(text: &str, base: Gd<Node>) -> Self {
        let tokens: Vec<_> = tokens(text).filter(|token| token.is_code() && token.kind != Kind::Sigil).collect();
        let mut names = Self { base, slips: Vec::new(), whole_property: None };
        let (mut index, mut is_one_chain) = (0, true);
        // What the tokens so far stand for, where that is known without calling anything.
        let mut subject: Option<Variant> = None;
        while let Some(token) = tokens.get(index) {
            let is_member = index > 0 && tokens[index - 1].text == ".";
            let following = &tokens[index + 1..];
            let owner = if is_member { subject.clone() } else { Some(names.base.to_variant()) };
            let object = owner.as_ref().and_then(|owner| owner.try_to::<Gd<Object>>().ok());
            index += 1;
            subject = match (token.kind, following.first().map(|next| next.text)) {
                _ if token.text == "." => subject,
                (Kind::Node, _) => names.node(&names.base.clone(), &token.path(), true),
                (Kind::Word, Some("(")) if !is_member && is_built_in_function(token.text) => None,
                (Kind::Word, Some("(")) => {
                    let found = names.call(object, token.text, following);
                    // Past the argument and its brackets.
                    index += if found.is_some() { 3 } else { 0 };
                    found
                }
                (Kind::Word, next) => {
                    if let (Some(object), None, true) = (&object, next, is_one_chain) {
                        names.whole_property = Some((object.clone(), token.text.into()));
                    }
                    is_one_chain &= next == Some(".");
                    match owner {
                        Some(owner) if is_member => names.member(&owner, token.text, next == Some(".")),
                        _ if is_member || next != Some(".") => None,
                        _ => names.first_name(token.text),
                    }
                }
                _ => {
                    is_one_chain = false;
                    None
                }
            };
        }
        names
    }

    /// One that is unknown has been refused already.
    fn first_name(&self, word: &str) -> Option<Variant> {
        if word == "self" {
            Some(self.base.to_variant())
        } else if has(&self.base.to_variant(), word) {
            Some(self.base.get(word))
        } else if Engine::singleton().has_singleton(word) {
            Some(Engine::singleton().get_singleton(word).to_variant())
        } else {
            Some(paths::root()?.get_node_or_null(word)?.to_variant())
        }
    }

    fn node(&mut self, from: &Gd<Node>, path: &str, is_fatal: bool) -> Option<Variant> {
        let found = paths::find(from, path);
        if found.is_none() {
            let is_whole = *from == self.base || path.starts_with(['/', '%']);
            let path = if is_whole { path.into() } else { format!("{}/{path}", path_of(from)) };
            let error = paths::resolve(&path).err().unwrap_or_else(|| Error::node_not_found(&path, []));
            self.slips.push(Slip { error, is_fatal, member: None });
        }
        found.map(|node| node.to_variant())
    }

    /// Its value, if that `is_needed` to go on.
    fn member(&mut self, owner: &Variant, name: &str, is_needed: bool) -> Option<Variant> {
        if let Ok(dictionary) = owner.try_to::<AnyDictionary>() {
            let value = dictionary.iter_shared().find(|(key, _)| key.to_string() == name).map(|(_, value)| value);
            if value.is_none() {
                let keys: Vec<_> = dictionary.iter_shared().map(|(key, _)| key.to_string()).collect();
                let error = missing(format!("The dictionary has no key `{name}`."), name, &keys);
                self.slips.push(Slip { error, is_fatal: true, member: None });
            }
            return value;
        }
        let object = owner.try_to::<Gd<Object>>().ok()?;
        let is_there = self.check(&object, Member::Property, name, true);
        if is_there && is_needed { Some(object.get(name)) } else { None }
    }

    /// Checks the method, and the name that some methods take first. Gives the node that `get_node("…")` does.
    fn call(&mut self, object: Option<Gd<Object>>, method: &str, following: &[Token]) -> Option<Variant> {
        if object.as_ref().is_some_and(|object| !self.check(object, Member::Method, method, true)) {
            return None;
        }
        let [_, argument, after, rest @ ..] = following else { return None };
        let is_text = argument.kind == Kind::String && argument.text.starts_with(['"', '\'']);
        let name =
            Some(argument.text.trim_matches(['"', '\''])).filter(|_| is_text && [")", ","].contains(&after.text))?;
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
                let is_used = rest.first().is_some_and(|next| next.text == ".");
                let node = self.node(&object?.try_cast().ok()?, name, is_used);
                return node.filter(|_| method != "has_node" && after.text == ")");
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
        let known: Vec<_> = known.map(|info| name_in(&info)).collect();
        let node = object.clone().try_cast::<Node>().ok().filter(|node| node.is_inside_tree());
        let owner = node.map_or_else(|| object.get_class().to_string(), |node| path_of(&node));
        let error = missing(format!("`{owner}` has no {what} `{name}`."), name, &known);
        self.slips.push(Slip { error, is_fatal, member: Some(name.into()) });
        false
    }

    fn check_group(&mut self, name: &str) {
        if paths::scene_tree().is_some_and(|tree| !tree.has_group(name)) {
            let nodes = paths::root().as_ref().map_or(Vec::new(), paths::descendants);
            let known: Vec<_> = nodes.iter().flat_map(paths::groups_of).collect();
            let error = missing(format!("No node is in the group `{name}`."), name, &known);
            self.slips.push(Slip { error, is_fatal: false, member: None });
        }
    }
}

fn missing(message: String, name: &str, known: &[String]) -> Error {
    let nearest = did_you_mean(name, known.iter().map(String::as_str));
    eval_error(message).suggest(nearest.unwrap_or("`spatial_inspect` lists a node's variables and methods.".into()))
}

/// A property, a constant, a signal or a method.
pub(super) fn has(object: &Variant, name: &str) -> bool {
    name.to_variant().evaluate(object, VariantOperator::IN).is_some_and(|has| has.booleanize())
}

/// An operator, or such as `abs` and `Vector2`, which unlike any other word cannot stand alone.
fn is_built_in_function(word: &str) -> bool {
    ["not", "and", "or", "in"].contains(&word) || Expression::new_gd().parse(word) != godot::global::Error::OK
}
