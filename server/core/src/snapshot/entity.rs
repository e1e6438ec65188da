//! Describes one entity for a snapshot.

use theatre_gdscript::Usage;
use theatre_schema::entity::{Child, Relative, Transform};
use theatre_schema::variant::Kind;
use theatre_schema::{Entity, Property, Variant};
use theatre_state::telling::{self, object_ids};
use theatre_storage::settings::Tracking;

use super::{Sighting, weights};
use crate::value_names::value_names;
use crate::world::{EntityIndex, Node, Observer, World, coordinates, members_of};

/// An entity within this height of the observer counts as level with it.
const LEVEL: f32 = 2.0;
const LEAST_SPEED: f32 = 0.005;
const MOST_MEMBERS: usize = 4;
const MOST_CHILDREN: usize = 12;

pub(super) fn describe(
    entities: &EntityIndex,
    observer: &Observer,
    seen: &Sighting,
    tracking: &Tracking,
    full: bool,
) -> Entity {
    let node = seen.node;
    let is_3d = observer.dimensions == 3;
    let vector = |vector| coordinates(vector, observer.dimensions);
    let state = state_of(node, tracking);
    let entity = Entity {
        path: node.path.clone(),
        class: node.kind.class.clone(),
        global_position: node.place(),
        rotation_y_deg: is_3d.then(|| node.yaw()),
        rotation_deg: (!is_3d).then(|| node.yaw()),
        velocity: if is_moving(node) { vector(node.velocity) } else { Vec::new() },
        groups: node.groups.clone(),
        value_names: value_names(&node.kind.enumerations, &state),
        state,
        relative: Some(Relative {
            distance: seen.distance,
            bearing: Some(observer.bearing_to(node.position, tracking.bearing_format)),
            elevation: is_3d.then(|| elevation(node.position.y - observer.position.y)),
            occluded: None,
        }),
        hidden: !node.visible,
        offscreen: seen.offscreen,
        ..Entity::default()
    };
    if !full {
        return entity;
    }
    let children = entities.children_of(node);
    let child = |child: &&Node| Child { name: child.name().into(), class: child.kind.class.clone() };
    Entity {
        transform: Some(Transform {
            origin: node.place(),
            rotation_deg: if is_3d { vector(node.rotation) } else { vec![node.yaw()] },
            scale: vector(node.scale),
        }),
        children: children.iter().take(MOST_CHILDREN).map(child).collect(),
        more_children: children.len().saturating_sub(MOST_CHILDREN) as u32,
        script: node.kind.script.clone().unwrap_or_default(),
        ..entity
    }
}

/// Gives the objects in the entities' states their members. Those of one class show the same ones, so that they compare.
pub(super) fn add_members(entities: &mut [Entity], world: &World, usage: &Usage) {
    let values = entities.iter_mut().flat_map(|entity| &mut entity.state).flat_map(|it| &mut it.value);
    let mut values: Vec<_> = values.filter(|value| !object_ids(value).is_empty()).collect();
    let mut all = Variant::list(values.iter().map(|value| Variant::clone(value)));
    telling::add_one_level(MOST_MEMBERS, &mut all, |id| members_of(world, id, usage));
    if let Some(Kind::List(described)) = all.kind {
        values.iter_mut().zip(described.items).for_each(|(value, described)| **value = described);
    }
}

/// Keeps the variables that matter most of a state that would take more than `tokens`.
pub(super) fn shorten_state(entity: &mut Entity, usage: &Usage, tokens: usize) {
    let size = |it: &Property| 2 + it.name.len() / 4 + it.value.as_ref().map_or(1, telling::size);
    if entity.state.iter().map(size).sum::<usize>() <= tokens {
        return;
    }
    entity.state.iter_mut().flat_map(|it| &mut it.value).for_each(|value| *value = telling::shortened(value));
    let weight = |it: &Property| it.value.as_ref().map_or(0.0, |value| weights::of_value(&it.name, value, usage));
    let mut ranked = entity.state.clone();
    ranked.sort_by(|a, b| weight(b).total_cmp(&weight(a)));
    let mut spent = 0;
    ranked.retain(|it| {
        spent += size(it);
        spent <= tokens
    });
    let left_out = entity.state.len() - ranked.len();
    entity.state.retain(|it| ranked.iter().any(|kept| kept.name == it.name));
    entity.value_names.retain(|it| ranked.iter().any(|kept| kept.name == it.name));
    entity.state.extend((left_out > 0).then(|| Property::new("…", Kind::Cut(format!("{left_out} more keys")))));
}

pub(super) fn is_moving(node: &Node) -> bool {
    node.velocity.length() >= LEAST_SPEED || node.velocity.is_nan()
}

fn elevation(height: f32) -> Variant {
    if height.abs() <= LEVEL {
        return Variant::text("level");
    }
    Variant::map([Property::new(if height > 0.0 { "above" } else { "below" }, Variant::measure(height.abs()))])
}

/// A node's script variables in their declared order, and then the properties that `state_properties` names.
pub fn state_of(node: &Node, tracking: &Tracking) -> Vec<Property> {
    let mut shown: Vec<_> = node.properties.iter().filter(|(name, _)| shows_in_state(node, name, tracking)).collect();
    shown.retain(|(name, value)| is_chosen(node, name, tracking) || !is_descendant(node, value));
    let rank = |name: &str| node.kind.variables.iter().position(|variable| variable == name).unwrap_or(usize::MAX);
    shown.sort_by_key(|(name, _)| (rank(name), name.clone()));
    shown.into_iter().map(|(name, value)| Property::new(&**name, value.clone())).collect()
}

pub(crate) fn shows_in_state(node: &Node, name: &str, tracking: &Tracking) -> bool {
    (node.is_variable(name) && (tracking.expose_internals || !name.starts_with('_'))) || is_chosen(node, name, tracking)
}

fn is_chosen(node: &Node, name: &str, tracking: &Tracking) -> bool {
    let applies = |key: &String| key == "*" || node.is(key) || node.groups.contains(key);
    tracking.state_properties.iter().any(|(key, names)| names.iter().any(|chosen| chosen == name) && applies(key))
}

/// Whether a value is one of the node's descendants, as in most `@onready` variables. That is not shown as state.
pub(super) fn is_descendant(node: &Node, value: &Variant) -> bool {
    let Some(Kind::Object(object)) = &value.kind else { return false };
    object.path.strip_prefix(&node.path).is_some_and(|rest| rest.starts_with('/'))
}
