//! What happened between two looks, and left no trace in the second.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use theatre_schema::{EventKind, RecentEvent, Tick, Variant};
use theatre_state::property_changes;

use super::{LEAST_CHANGE, is_same};
use crate::thinning::Tally;
use crate::world::{Node, NodeId, World};

/// Of the nodes that came and went.
const MOST_KEPT: usize = 20_000;

pub struct Interval<'w> {
    pub(super) before: &'w World,
    /// The first value that a property took other than its old one, and when.
    pub(super) detours: FxHashMap<(NodeId, Arc<str>), (i32, Variant)>,
    /// How far a node got from where it was.
    pub(super) strayed: FxHashMap<NodeId, f32>,
    /// By instance id.
    pub(super) arrivals: FxHashMap<i64, i32>,
    /// Each as it was last seen, and when it left.
    pub(super) departures: Vec<(Node, i32)>,
    pub(super) events: Tally,
    pub(super) overflowed: bool,
    /// The earlier look has reported these, though they are recorded with the tick after it.
    told: Vec<RecentEvent>,
}

impl<'w> Interval<'w> {
    pub fn after(before: &'w World) -> Self {
        Self {
            before,
            detours: FxHashMap::default(),
            strayed: FxHashMap::default(),
            arrivals: FxHashMap::default(),
            departures: Vec::new(),
            events: Tally::default(),
            overflowed: false,
            told: before.unrecorded_events.clone(),
        }
    }

    /// For [`super::Follower::advance`].
    pub fn see(&mut self, world: &World, tick: &Tick) {
        if world.frame <= self.before.frame {
            return;
        }
        for record in tick.nodes.iter().filter(|record| !self.before.nodes.contains_key(&record.node_id)) {
            self.arrivals.entry(record.instance_id).or_insert(world.frame);
        }
        for id in tick.positions.iter().flat_map(|column| &column.node_ids) {
            if let Some((old, new)) = self.before.nodes.get(id).zip(world.nodes.get(id)) {
                let farthest = self.strayed.entry(*id).or_default();
                *farthest = farthest.max(old.position.distance(new.position));
            }
        }
        let flips = [(&tick.shown, true), (&tick.hidden, false)];
        for (id, visible) in flips.into_iter().flat_map(|(ids, visible)| ids.iter().map(move |id| (id, visible))) {
            if self.before.nodes.get(id).is_some_and(|old| old.visible != visible) {
                self.detours.entry((*id, "visible".into())).or_insert((world.frame, Variant::boolean(visible)));
            }
        }
        for (id, name, value) in property_changes(tick) {
            let Some((old, name)) = self.before.nodes.get(&id).zip(world.name(name)) else { continue };
            if old.property(name).is_some_and(|old| !is_same(old, value, LEAST_CHANGE)) {
                self.detours.entry((id, name.clone())).or_insert_with(|| (world.frame, value.clone()));
            }
        }
        for node in tick.removed.iter().filter_map(|id| world.nodes.get(id)) {
            let was_there = self.before.nodes.contains_key(&node.id);
            // A node that was removed in a frozen game had already gone at the earlier look.
            if was_there || self.arrivals.contains_key(&node.instance_id) {
                self.overflowed |= !was_there && self.departures.len() >= MOST_KEPT;
                if was_there || !self.overflowed {
                    self.departures.push((node.clone(), world.frame));
                }
            }
        }
        tick.events.iter().for_each(|event| self.hear(world.with_paths(event)));
    }

    pub(super) fn hear(&mut self, event: RecentEvent) {
        if matches!(event.kind(), EventKind::NodeAdded | EventKind::NodeRemoved) {
            return;
        }
        let is_told = |told: &RecentEvent| {
            (told.frame, told.kind, &told.node, &told.name) == (event.frame, event.kind, &event.node, &event.name)
        };
        if let Some(place) = self.told.iter().position(is_told) {
            self.told.remove(place);
            return;
        }
        self.events.add(event);
    }
}
