//! Weighs the variables that a snapshot's model could show. A weight is from 0 to 1, and only compares with others.

use rustc_hash::FxHashMap;
use theatre_gdscript::Usage;
use theatre_schema::Variant;
use theatre_schema::variant::Kind;
use theatre_state::telling::{is_blank, length};

use crate::world::{EntityIndex, Node};

/// The weight of a variable that the code hardly mentions.
const LEAST_IMPORTANCE: f32 = 0.1;

/// Lists the scripted nodes that belong to the model, in the order in which they entered the tree, each with its weight.
pub(super) fn of_nodes<'w>(
    entities: &EntityIndex<'w>,
    is_listed: impl Fn(&Node) -> bool,
    usage: &Usage,
) -> Vec<(&'w Node, f32)> {
    let is_global =
        |node: &Node| node.path == "." || node.path.strip_prefix("/root/").is_some_and(|name| !name.contains('/'));
    let belongs = |node: &&Node| match entities.member(node) {
        _ if node.kind.variables.is_empty() || is_listed(node) => false,
        Some(member) => !member.is_ignored && (is_global(node) || node.visible && !member.is_entity),
        None => true,
    };
    let mut nodes: Vec<_> = entities.world.nodes.values().filter(belongs).collect();
    nodes.sort_unstable_by_key(|node| node.id);
    let mut instances: FxHashMap<_, f32> = FxHashMap::default();
    nodes.iter().for_each(|node| *instances.entry(&node.kind.script).or_default() += 1.0);
    let weight = |node: &Node| {
        let class = node.kind.inherits.first().filter(|class| **class != node.kind.class);
        let own = match is_global(node) {
            true => 0.7 + 0.3 * usage.popularity(node.name()),
            false if node.is("Control") => 0.5 + 0.27 * class.map_or(0.0, |class| usage.popularity(class)),
            false => 0.55 + 0.3 * class.map_or(0.0, |class| usage.popularity(class)),
        };
        own * of_origin(node.kind.script.as_deref().unwrap_or_default()) / instances[&node.kind.script].powf(0.2)
    };
    nodes.into_iter().map(|node| (node, weight(node))).collect()
}

/// The weight of a script's static variables.
pub(super) fn of_statics(script: &str) -> f32 {
    0.8 * of_origin(script)
}

/// An addon's state is seldom the game's.
fn of_origin(script: &str) -> f32 {
    if script.starts_with("res://addons/") { 0.5 } else { 1.0 }
}

/// The share of its holder's weight that a variable has. That of an object is passed on to its members.
pub(super) fn of_variable(name: &str, value: &Variant, usage: &Usage) -> f32 {
    let importance = usage.importance(name).max(LEAST_IMPORTANCE);
    let by_value = match &value.kind {
        Some(Kind::Object(object)) if object.id != 0 => {
            return 0.7 + 0.3 * importance.max(0.9 * usage.popularity(&object.class));
        }
        Some(Kind::Integer(0)) => 0.75,
        Some(Kind::Integer(_)) => 1.0,
        Some(Kind::Boolean(true) | Kind::Real(_) | Kind::Tuple(_)) if !is_blank(value) => 0.85,
        Some(Kind::Text(text)) if text.contains('/') => 0.4,
        Some(Kind::Text(text)) if !text.is_empty() => 0.8,
        Some(Kind::Object(object)) if object.path.contains("://") => 0.0,
        _ if length(value).is_some_and(|length| length > 0) => 1.0,
        _ => 0.55,
    };
    // A name in capitals marks a constant that the language does not allow.
    let is_constant = !name.contains(char::is_lowercase) && name.contains(char::is_uppercase);
    importance * by_value * if is_constant { 0.3 } else { 1.0 }
}
