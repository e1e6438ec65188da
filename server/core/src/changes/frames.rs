//! `clips diff_frames`: what differs between two worlds, node by node.

use std::collections::BTreeMap;
use std::sync::Arc;

use glam::Vec3;
use rustc_hash::FxHashMap;
use serde::Deserialize;
use theatre_schema::node_change::StatePair;
use theatre_schema::variant::Kind;
use theatre_schema::{NodeChange, NodeType, ObjectRef, Property, ValuePair, Variant};
use theatre_state::ObjectId;

use super::LEAST_MOVE;
use super::difference::{Pairing, is_same, property_pairs};
use super::motion::Motion;
use crate::value_names::name_of;
use crate::world::{Node, World, coordinates};

/// Answers have three decimals, so a smaller difference would not show.
const LEAST_PRINTED: f64 = 0.0005;

/// A place under which the changes of an object are listed.
#[derive(Deserialize)]
pub struct ObjectPlace {
    object_id: ObjectId,
    /// The object that the place held in the other frame.
    former_id: Option<ObjectId>,
    /// A node's path or a static variable's script. For an object with no known place, it is the id, and `name` is empty.
    path: String,
    name: String,
    /// How many variables of nodes and scripts hold the object.
    holders: u32,
}

/// Returns the changes, with those of scripted nodes first, and the number of unchanged nodes.
pub fn diff_frames(a: &World, b: &World, places: &[ObjectPlace]) -> (Vec<NodeChange>, u32) {
    let mut of_holders = member_changes(a, b, places);
    let Pairing { kept, added, removed } = Pairing::of(a, b, |node| node.id.into());
    let both: FxHashMap<_, _> = kept.iter().map(|pair| (pair.1.id, (*pair, difference(pair.0, pair.1)))).collect();
    let mut changes = Vec::new();
    let mut unchanged = 0;
    for ((old, new), change) in both.values() {
        let mut change = change.clone();
        if let Some(held) = of_holders.remove(new.path.as_str()) {
            change.state.extend(held.state);
            change.objects = held.objects;
        }
        change.state.sort_by(|a, b| a.name.cmp(&b.name));
        unchanged += u32::from(change == NodeChange::default());
        if let Some((parent, of_parent)) = new.parent.and_then(|parent| both.get(&parent)) {
            let is_carried = (of_parent.position.is_some() || of_parent.rotation.is_some())
                && Motion::between(old, new).is_carried_by(Motion::between(parent.0, parent.1));
            leave_out_inherited(&mut change, of_parent, is_carried);
        }
        if change != NodeChange::default() {
            changes.push((*new, change));
        }
    }
    for (nodes, absent_from, was) in [(added, a, false), (removed, b, true)] {
        let is_whole = |node: &&Node| node.parent.is_none_or(|parent| absent_from.nodes.contains_key(&parent));
        let exists = Some(ValuePair { a: Some(Variant::boolean(was)), b: Some(Variant::boolean(!was)) });
        let change = NodeChange { exists, ..NodeChange::default() };
        changes.extend(nodes.into_iter().filter(is_whole).map(|node| (node, change.clone())));
    }
    changes.sort_by_key(|(node, _)| (node.kind.script.is_none(), node.id));
    let scripted = changes.partition_point(|(node, _)| node.kind.script.is_some());
    let mut changes: Vec<_> =
        changes.into_iter().map(|(node, change)| NodeChange { path: node.path.clone(), ..change }).collect();
    changes.splice(
        scripted..scripted,
        of_holders.into_iter().map(|(path, change)| NodeChange { path: path.into(), ..change }),
    );
    (changes, unchanged)
}

/// Compares each object with itself in `a`. One that is new is compared with the object whose place it took.
fn member_changes<'p>(a: &World, b: &World, places: &'p [ObjectPlace]) -> BTreeMap<&'p str, NodeChange> {
    let mut changes: BTreeMap<_, NodeChange> = BTreeMap::new();
    for ObjectPlace { object_id, former_id, path, name, holders } in places {
        let old = a.objects.get(object_id).or_else(|| a.objects.get(former_id.as_ref()?));
        let Some((old, new)) = old.zip(b.objects.get(object_id)) else { continue };
        let before = |name: &Arc<str>| old.members.iter().find(|(known, _)| known == name).map(|(_, value)| value);
        let pairs = state_pairs(new.members.iter().filter_map(|(name, is)| Some((name, before(name)?, is))), &new.kind);
        if pairs.is_empty() {
            continue;
        }
        let (prefix, key) = if name.is_empty() { (String::new(), path) } else { (format!("{name}:"), name) };
        let (class, file) = (new.kind.class.clone(), new.resource_path.clone().unwrap_or_default());
        let object = ObjectRef { id: new.id, class, path: file, holders: *holders, ..ObjectRef::default() };
        let change = changes.entry(path.as_str()).or_default();
        change.state.extend(pairs.into_iter().map(|pair| StatePair { name: format!("{prefix}{}", pair.name), ..pair }));
        change.objects.push(Property::new(key, Kind::Object(object)));
    }
    changes
}

fn state_pairs<'w>(
    values: impl Iterator<Item = (&'w Arc<str>, &'w Variant, &'w Variant)>,
    kind: &NodeType,
) -> Vec<StatePair> {
    let state_pair = |(name, a, b): (&Arc<str>, &Variant, &Variant)| {
        let enumeration = kind.enumerations.iter().find(|enumeration| enumeration.property == **name);
        let named = |it| [a, b].map(|value| name_of(it, value).map_or(value.clone(), Variant::text));
        let names = enumeration.into_iter().flat_map(named).collect();
        StatePair { name: name.to_string(), a: Some(a.clone()), b: Some(b.clone()), names }
    };
    values.filter(|(_, a, b)| !is_same(a, b, 0.0)).map(state_pair).collect()
}

fn difference(old: &Node, new: &Node) -> NodeChange {
    let dimensions = new.kind.dimensions;
    let pair = |a: Variant, b: Variant| {
        if is_same(&a, &b, LEAST_PRINTED) { None } else { Some(ValuePair { a: Some(a), b: Some(b) }) }
    };
    let vector = |vector: Vec3| Variant::vector(&coordinates(vector, dimensions));
    let vectors = |a: Vec3, b: Vec3| if a == b { None } else { pair(vector(a), vector(b)) };
    let angle = |node: &Node| Variant::measure(node.rotation.z);
    let position = vectors(old.position, new.position);
    // The shift is computed from the rounded positions, so that the printed numbers add up.
    let printed = |node: &Node| (node.position.as_dvec3() * 1000.0).round() / 1000.0;
    let shift = &(printed(new) - printed(old)).to_array()[..if position.is_some() { dimensions as usize } else { 0 }];
    // Only a body has a velocity of its own.
    let is_body = new.is("PhysicsBody2D") || new.is("PhysicsBody3D");
    NodeChange {
        position,
        delta_pos: shift.into(),
        rotation: if dimensions == 2 { pair(angle(old), angle(new)) } else { vectors(old.rotation, new.rotation) },
        scale: vectors(old.scale, new.scale),
        velocity: if is_body { vectors(old.velocity, new.velocity) } else { None },
        visible: pair(Variant::boolean(old.visible), Variant::boolean(new.visible)),
        state: state_pairs(property_pairs(old, new), &new.kind),
        ..NodeChange::default()
    }
}

fn leave_out_inherited(change: &mut NodeChange, parent: &NodeChange, is_carried: bool) {
    let mut shifts = change.delta_pos.iter().zip(&parent.delta_pos);
    let is_shifted_alike =
        parent.position.is_some() && shifts.all(|(value, other)| (value - other).abs() < LEAST_MOVE.into());
    if is_carried || is_shifted_alike {
        (change.position, change.delta_pos) = (None, Vec::new());
    }
    change.rotation.take_if(|value| is_carried || Some(&*value) == parent.rotation.as_ref());
    change.scale.take_if(|value| Some(&*value) == parent.scale.as_ref());
    change.velocity.take_if(|value| Some(&*value) == parent.velocity.as_ref());
    change.visible.take_if(|value| Some(&*value) == parent.visible.as_ref());
}
