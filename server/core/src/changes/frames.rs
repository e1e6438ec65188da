//! `clips diff_frames`: what differs between two worlds, node by node.

use std::sync::Arc;

use glam::Vec3;
use rustc_hash::FxHashMap;
use theatre_schema::node_change::StatePair;
use theatre_schema::{NodeChange, ValuePair, Variant};

use super::LEAST_MOVE;
use super::difference::{Pairing, is_same, property_pairs};
use super::motion::Motion;
use crate::value_names::name_of;
use crate::world::{Node, World, coordinates};

/// Answers have three decimals, so a smaller difference would not show.
const LEAST_PRINTED: f64 = 0.0005;

/// Returns the changes, with those of scripted nodes first, and the number of unchanged nodes.
pub fn diff_frames(a: &World, b: &World) -> (Vec<NodeChange>, u32) {
    let Pairing { kept, added, removed } = Pairing::of(a, b, |node| node.id.into());
    let both: FxHashMap<_, _> = kept.iter().map(|pair| (pair.1.id, (*pair, difference(pair.0, pair.1)))).collect();
    let mut changes = Vec::new();
    let mut unchanged = 0;
    for ((old, new), change) in both.values() {
        unchanged += u32::from(*change == NodeChange::default());
        let mut change = change.clone();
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
    (changes.into_iter().map(|(node, change)| NodeChange { path: node.path.clone(), ..change }).collect(), unchanged)
}

fn difference(old: &Node, new: &Node) -> NodeChange {
    let differing = property_pairs(old, new).filter(|(_, a, b)| !is_same(a, b, 0.0));
    let state_pair = |(name, a, b): (&Arc<str>, &Variant, &Variant)| {
        let enumeration = new.kind.enumerations.iter().find(|enumeration| enumeration.property == **name);
        let named = |it| [a, b].map(|value| name_of(it, value).map_or(value.clone(), Variant::text));
        let names = enumeration.into_iter().flat_map(named).collect();
        StatePair { name: name.to_string(), a: Some(a.clone()), b: Some(b.clone()), names }
    };
    let mut state: Vec<_> = differing.map(state_pair).collect();
    state.sort_by(|a, b| a.name.cmp(&b.name));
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
        state,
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
