//! Weighs the variables that a snapshot's model could show. A weight is from 0 to 1, and only compares with others.

use rustc_hash::FxHashMap;
use theatre_gdscript::Usage;
use theatre_schema::Variant;
use theatre_schema::variant::Kind;
use theatre_state::ObjectId;
use theatre_state::telling::{is_blank, length, object_ids};

use crate::world::{EntityIndex, HolderCounts, Node};

/// The weight of a variable that the code hardly mentions.
const LEAST_IMPORTANCE: f32 = 0.1;
/// The share of its holder's weight that any object passes on to its members.
const LEAST_PASSED_ON: f32 = 0.6;
/// An object with this many holders is surely at the heart of its game.
const MANY_HOLDERS: f32 = 32.0;
/// An addon's state is seldom the game's.
const ADDON_FACTOR: f32 = 0.4;
/// A part of an entity mostly shows that entity.
const PART_FACTOR: f32 = 0.6;
/// A node is lighter if its path has more characters than this, since the path costs more than the values.
const SHORT_PATH: f32 = 48.0;
const LONG_PATH_EXPONENT: f32 = 0.3;
/// The weight of a node that is not an autoload or the scene's root, before its class counts.
const NODE_WEIGHT: f32 = 0.6;
const CONTROL_WEIGHT: f32 = 0.5;
const STATICS_WEIGHT: f32 = 0.7;

/// Lists the scripted nodes that belong to the model, in the order in which they entered the tree, each with its weight.
pub(super) fn of_nodes<'w>(
    entities: &EntityIndex<'w>,
    is_listed: impl Fn(&Node) -> bool,
    usage: &Usage,
) -> Vec<(&'w Node, f32)> {
    let is_global = |node: &Node| node.path == "." || is_autoload(node);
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
            false if node.is("Control") => CONTROL_WEIGHT + 0.27 * class.map_or(0.0, |class| usage.popularity(class)),
            false => NODE_WEIGHT + 0.3 * class.map_or(0.0, |class| usage.popularity(class)),
        };
        let is_part = !node.is("Control") && entities.member(node).is_some_and(|member| member.is_part);
        let by_path = (SHORT_PATH / node.path.len() as f32).min(1.0).powf(LONG_PATH_EXPONENT);
        let by_role = if is_part { PART_FACTOR } else { 1.0 };
        own * by_path * by_role * of_origin(node.kind.script.as_deref().unwrap_or_default())
            / instances[&node.kind.script].powf(0.2)
    };
    nodes.into_iter().map(|node| (node, weight(node))).collect()
}

fn is_autoload(node: &Node) -> bool {
    node.path.strip_prefix("/root/").is_some_and(|name| !name.contains('/'))
}

/// The share of the usual room that an entity's state gets. An addon's autoload is an entity only by its class.
pub(super) fn of_entity(node: &Node) -> f32 {
    if is_autoload(node) { of_origin(node.kind.script.as_deref().unwrap_or_default()).powi(2) } else { 1.0 }
}

/// The weight of a script's static variables.
pub(super) fn of_statics(script: &str) -> f32 {
    STATICS_WEIGHT * of_origin(script)
}

fn of_origin(script: &str) -> f32 {
    if script.starts_with("res://addons/") { ADDON_FACTOR } else { 1.0 }
}

/// How widely the objects in a value are held, on average.
pub(super) fn centrality(value: &Variant, holders: &HolderCounts) -> f32 {
    let ids = object_ids(value);
    let of_object = |id: &ObjectId| ((holders.get(*id).max(1) as f32).ln() / MANY_HOLDERS.ln()).min(1.0);
    ids.iter().map(of_object).sum::<f32>() / ids.len().max(1) as f32
}

/// The share of its holder's weight that a variable has. That of an object is passed on to its members.
pub(super) fn of_variable(name: &str, value: &Variant, usage: &Usage, holders: &HolderCounts) -> f32 {
    match &value.kind {
        Some(Kind::Object(object)) if object.id != 0 => {
            let merit = usage.importance(name).max(0.9 * usage.popularity(&object.class));
            (LEAST_PASSED_ON + (1.0 - LEAST_PASSED_ON) * merit.max(centrality(value, holders))) * of_spelling(name)
        }
        _ => of_value(name, value, usage).max(centrality(value, holders) * of_spelling(name)),
    }
}

/// The weight of a value as it is printed, whatever it leads to.
pub(super) fn of_value(name: &str, value: &Variant, usage: &Usage) -> f32 {
    let by_value = match &value.kind {
        None => 0.35,
        Some(Kind::Integer(0)) => 0.75,
        Some(Kind::Integer(_)) => 1.0,
        Some(Kind::Boolean(true) | Kind::Real(_) | Kind::Tuple(_)) if !is_blank(value) => 0.85,
        Some(Kind::Text(text)) if text.contains('/') => 0.4,
        Some(Kind::Text(text)) if !text.is_empty() => 0.8,
        Some(Kind::Object(object)) if !object.members.is_empty() => 1.0,
        Some(Kind::Object(object)) if object.id != 0 || object.path.contains("://") => 0.0,
        _ if is_wiring(value) => 0.5,
        _ if length(value).is_some_and(|length| length > 0) => 1.0,
        _ => 0.55,
    };
    usage.importance(name).max(LEAST_IMPORTANCE) * by_value * of_spelling(name)
}

/// Whether a container has nothing but nodes, assets and nulls.
fn is_wiring(value: &Variant) -> bool {
    let is_link = |item: &Variant| match &item.kind {
        None => true,
        Some(Kind::Object(object)) => object.id == 0,
        Some(_) => false,
    };
    match &value.kind {
        Some(Kind::List(list)) => !list.items.is_empty() && list.items.iter().all(is_link),
        Some(Kind::Map(map)) => !map.entries.is_empty() && map.entries.iter().flat_map(|it| &it.value).all(is_link),
        _ => false,
    }
}

/// A name in capitals marks a constant that the language does not allow.
fn of_spelling(name: &str) -> f32 {
    if !name.contains(char::is_lowercase) && name.contains(char::is_uppercase) { 0.3 } else { 1.0 }
}
