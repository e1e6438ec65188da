//! Checks and describes a watch, finds its nodes, and evaluates its conditions.

use std::borrow::Cow;

use serde_json::Value;
use theatre_schema::variant::Kind;
use theatre_schema::watch_spec::Condition;
use theatre_schema::{Error, Result, Variant, Watch, WatchEntry, WatchOperator, WatchSpec, did_you_mean};
use theatre_state::{Holder, node_path, parse_object_id};

use super::{LEAST_CHANGE, LEAST_MOVE, LEAST_TURN_DEG, is_same};
use crate::json::{json_to_variant, variant_to_json};
use crate::world::{Filter, Node, NodeId, World, numbers};

pub(super) const GROUP: &str = "group:";

/// Validates a new watch, and normalises its node path and property names.
pub fn prepare(mut spec: WatchSpec) -> Result<WatchSpec> {
    spec.node = match spec.node.trim().strip_prefix(GROUP) {
        Some(group) => format!("{GROUP}{}", group.trim()),
        None if names_an_object(&spec.node) => spec.node.trim().into(),
        None => node_path::plain(&spec.node),
    };
    if matches!(spec.node.as_str(), "" | GROUP) {
        return Err(Error::invalid("The watch names no node.").suggest("Give a node's path, or group:NAME."));
    }
    for condition in &mut spec.conditions {
        condition.property = condition.property.trim().replace(':', ".");
        let value = condition.value.as_ref().map(parsed);
        let (property, operator) = (&condition.property, operator_name(condition));
        let problem = match condition.operator() {
            WatchOperator::Lt | WatchOperator::Gt if value.as_ref().and_then(Variant::as_number).is_none() => {
                "needs a number as `value`"
            }
            WatchOperator::Eq if value.is_none() => "needs a `value`",
            WatchOperator::Changed if value.is_some_and(|value| value.kind.is_some()) => "takes no `value`",
            _ => continue,
        };
        return Err(Error::invalid(format!("The condition `{property} {operator}` {problem}."))
            .suggest(r#"For example: {"property": "health", "operator": "lt", "value": 20}."#));
    }
    Ok(spec)
}

pub fn describe(watch: &Watch) -> WatchEntry {
    let spec = watch.spec.clone().unwrap_or_default();
    let conditions: Vec<_> = spec.conditions.iter().map(wording).collect();
    WatchEntry {
        watch_id: watch.id.clone(),
        conditions: if conditions.is_empty() { "any change".into() } else { conditions.join(" or ") },
        node: spec.node,
        track: spec.track,
        note: String::new(),
    }
}

/// Whether a watch's `node` is an object's id or its place.
pub fn names_an_object(node: &str) -> bool {
    parse_object_id(node).is_some() || node.contains(':') && !node.trim().starts_with(GROUP)
}

/// Finds a node, or an object by its id as a holder.
pub(super) fn member(world: &World, id: NodeId) -> Option<Cow<'_, Node>> {
    match Holder::from_id(id) {
        Holder::Object(id) => Some(Cow::Owned(world.objects.get(&id)?.as_node())),
        _ => world.nodes.get(&id).map(Cow::Borrowed),
    }
}

pub fn members<'w>(world: &'w World, spec: &WatchSpec) -> Vec<Cow<'w, Node>> {
    if let Some(id) = parse_object_id(&spec.node) {
        return Vec::from_iter(member(world, Holder::Object(id).id()));
    }
    let group = spec.node.strip_prefix(GROUP);
    // A watch that was made without a running game may name an autoload without `/root/`.
    let paths = node_path::candidates(&spec.node, None);
    let is_meant = |node: &&Node| {
        group.map_or(paths.contains(&node.path), |group| node.groups.iter().any(|joined| joined == group))
    };
    let mut found: Vec<_> = world.nodes.values().filter(is_meant).collect();
    found.sort_by_key(|node| node.id);
    found.into_iter().map(Cow::Borrowed).collect()
}

/// If the watch matches no node in this world, this says so and suggests a similar name.
pub fn no_match_note(world: &World, spec: &WatchSpec) -> Option<String> {
    if !members(world, spec).is_empty() {
        return None;
    }
    Some(match spec.node.strip_prefix(GROUP) {
        Some(group) => Filter { groups: &[group.into()], classes: &[] }.unknown_name_note(world),
        None if names_an_object(&spec.node) => format!("No variable holds {}.", spec.node),
        None => Error::node_not_found(&spec.node, world.nodes.values().map(|node| node.path.as_str())).to_string(),
    })
}

/// The end of a sentence, such as "has no recorded property `life`. Did you mean `lives`?".
pub(super) fn missing_property(name: &str, node: &Node) -> String {
    let hint = did_you_mean(name, node.properties.iter().map(|(known, _)| &**known));
    format!("has no recorded property `{name}`{}", hint.map_or(String::new(), |hint| format!(". {hint}")))
}

/// Whether the node's recording has the condition's property. A condition that could never hold is an error.
pub fn is_readable(world: &World, node: &Node, condition: &Condition) -> Result<bool> {
    let (whole, parts) = condition.property.split_once('.').unwrap_or((&condition.property, ""));
    let Some(held) = node.read(whole) else { return Ok(false) };
    let wants_number = matches!(condition.operator(), WatchOperator::Lt | WatchOperator::Gt);
    let value = world.read(node, &condition.property);
    if let (Some(Kind::Object(object)), None) = (&held.kind, &value)
        && object.id != 0
    {
        // Only the recording has the properties of the engine's objects.
        let scripted = world.objects.get(&object.id).filter(|object| object.kind.script.is_some());
        let Some(inner) = scripted.map(|object| object.as_node()) else { return Ok(true) };
        return match is_readable(world, &inner, &Condition { property: parts.into(), ..condition.clone() })? {
            true => Ok(true),
            false => Err(Error::invalid(format!("`{whole}` of `{}` {}", node.path, missing_property(parts, &inner)))),
        };
    }
    // A variable that is null now may hold anything later, and a dictionary may gain the key.
    let may_change =
        held.kind.is_none() || (value.is_none() && matches!(held.kind, Some(Kind::Map(_) | Kind::List(_))));
    if may_change || value.is_some_and(|value| !wants_number || value.as_number().is_some()) {
        return Ok(true);
    }
    let message = format!("`{}` cannot hold: `{whole}` of `{}` is {}.", wording(condition), node.path, shown(&held));
    Err(Error::invalid(message).suggest("lt and gt compare numbers. Name one part of a vector, as in position.y."))
}

/// Whether the change from `was` to `is` triggers the condition. A node has no `was` when it is first seen.
pub(super) fn fires(condition: &Condition, was: Option<&Variant>, is: &Variant) -> bool {
    let holds = |value: &Variant| {
        let given = condition.value.clone().unwrap_or_default();
        let order = value.as_number().zip(parsed(&given).as_number());
        match condition.operator() {
            WatchOperator::Lt => order.is_some_and(|(value, limit)| value < limit),
            WatchOperator::Gt => order.is_some_and(|(value, limit)| value > limit),
            _ => is_equal(value, &given) || is_equal(value, &parsed(&given)),
        }
    };
    let slack = match condition.property.split('.').next() {
        Some("position" | "global_position") => LEAST_MOVE.into(),
        Some("rotation_deg" | "rotation_y_deg") => LEAST_TURN_DEG.into(),
        _ => LEAST_CHANGE,
    };
    match condition.operator() {
        WatchOperator::Changed => was.is_some_and(|was| !is_same(was, is, slack)),
        _ => was != Some(is) && holds(is) && !was.is_some_and(holds),
    }
}

/// `given` came as JSON, where a vector is a list and a node is its path.
fn is_equal(value: &Variant, given: &Variant) -> bool {
    match (&value.kind, numbers(given)) {
        (Some(Kind::Tuple(_)), Some(list)) => is_same(value, &Variant::vector(&list), LEAST_CHANGE),
        (Some(Kind::Object(object)), _) if *given == Variant::text(format!("#{}", object.id)) => true,
        (Some(Kind::Object(object)), _) => *given == Variant::text(&object.path),
        _ => is_same(value, given, LEAST_CHANGE),
    }
}

/// The schema declares `value` a string, so clients send 20 as "20".
fn parsed(value: &Variant) -> Variant {
    let Some(Kind::Text(text)) = &value.kind else { return value.clone() };
    serde_json::from_str::<Value>(text).map_or_else(|_| value.clone(), |json| json_to_variant(&json))
}

pub(super) fn wording(condition: &Condition) -> String {
    let value = condition.value.as_ref().filter(|_| condition.operator() != WatchOperator::Changed);
    let value = value.map_or(String::new(), |value| format!(" {}", shown(&parsed(value))));
    format!("{} {}{value}", condition.property, operator_name(condition))
}

fn operator_name(condition: &Condition) -> String {
    condition.operator().as_str_name().trim_start_matches("WATCH_OPERATOR_").to_lowercase()
}

pub(super) fn shown(value: &Variant) -> String {
    match variant_to_json(value, Some(3)) {
        Value::String(text) => format!("'{text}'"),
        other => other.to_string(),
    }
}
