//! Collects what happens between a baseline and a later world, which comparing the two would miss.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use theatre_schema::{EventKind, RecentEvent, Tick, Variant};
use theatre_state::{Holder, ObjectId, member_changes, property_changes};

use super::{LEAST_CHANGE, is_same};
use crate::thinning::Tally;
use crate::world::{Node, NodeId, World};

/// The limit on departures, beyond which nodes that both entered and left are no longer kept.
const MOST_KEPT: usize = 20_000;

pub struct Interval<'w> {
    pub(super) before: &'w World,
    /// The frame and the value of each property's first change.
    pub(super) first_changes: FxHashMap<(NodeId, Arc<str>), (i32, Variant)>,
    /// The objects that have an entry in `first_changes`, under their id as a holder.
    pub(super) changed_objects: FxHashSet<ObjectId>,
    /// The greatest distance of each node from its position in the baseline.
    pub(super) farthest: FxHashMap<NodeId, f32>,
    /// The frame in which each new node entered the tree, by instance id.
    pub(super) arrivals: FxHashMap<i64, i32>,
    /// The last state of each node that left the tree, and the frame in which it left.
    pub(super) departures: Vec<(Node, i32)>,
    pub(super) events: Tally,
    pub(super) overflowed: bool,
    /// The events that came with the baseline. The next tick records them again, and they must not be listed twice.
    reported: Vec<RecentEvent>,
}

impl<'w> Interval<'w> {
    pub fn after(before: &'w World) -> Self {
        Self {
            before,
            first_changes: FxHashMap::default(),
            changed_objects: FxHashSet::default(),
            farthest: FxHashMap::default(),
            arrivals: FxHashMap::default(),
            departures: Vec::new(),
            events: Tally::default(),
            overflowed: false,
            reported: before.unrecorded_events.clone(),
        }
    }

    /// This is the callback for [`super::Follower::advance`].
    pub fn see(&mut self, world: &World, tick: &Tick) {
        if world.frame <= self.before.frame {
            return;
        }
        for record in tick.nodes.iter().filter(|record| !self.before.nodes.contains_key(&record.node_id)) {
            self.arrivals.entry(record.instance_id).or_insert(world.frame);
        }
        for id in tick.positions.iter().flat_map(|column| &column.node_ids) {
            if let Some((old, new)) = self.before.nodes.get(id).zip(world.nodes.get(id)) {
                let farthest = self.farthest.entry(*id).or_default();
                *farthest = farthest.max(old.position.distance(new.position));
            }
        }
        let flips = [(&tick.shown, true), (&tick.hidden, false)];
        for (id, visible) in flips.into_iter().flat_map(|(ids, visible)| ids.iter().map(move |id| (id, visible))) {
            if self.before.nodes.get(id).is_some_and(|old| old.visible != visible) {
                self.first_changes.entry((*id, "visible".into())).or_insert((world.frame, Variant::boolean(visible)));
            }
        }
        for (id, name, value) in property_changes(tick) {
            let Some((old, name)) = self.before.nodes.get(&id).zip(world.name(name)) else { continue };
            if old.property(name).is_some_and(|old| !is_same(old, value, LEAST_CHANGE)) {
                self.first_changes.entry((id, name.clone())).or_insert_with(|| (world.frame, value.clone()));
            }
        }
        for (id, name, value) in member_changes(tick) {
            let Some((name, holder)) = world.name(name).map(|name| (name, Holder::Object(id))) else { continue };
            if self.before.value(holder, name).is_some_and(|old| !is_same(old, value, LEAST_CHANGE)) {
                self.changed_objects.insert(id);
                self.first_changes.entry((holder.id(), name.clone())).or_insert_with(|| (world.frame, value.clone()));
            }
        }
        for node in tick.removed.iter().filter_map(|id| world.nodes.get(id)) {
            let was_there = self.before.nodes.contains_key(&node.id);
            // A node that was removed while the game was frozen is already missing from the baseline.
            if was_there || self.arrivals.contains_key(&node.instance_id) {
                self.overflowed |= !was_there && self.departures.len() >= MOST_KEPT;
                if was_there || !self.overflowed {
                    self.departures.push((node.clone(), world.frame));
                }
            }
        }
        tick.events.iter().for_each(|event| self.add_event(world.with_paths(event)));
    }

    pub(super) fn add_event(&mut self, event: RecentEvent) {
        if matches!(event.kind(), EventKind::NodeAdded | EventKind::NodeRemoved) {
            return;
        }
        let is_reported = |reported: &RecentEvent| {
            (reported.frame, reported.kind, &reported.node, &reported.name)
                == (event.frame, event.kind, &event.node, &event.name)
        };
        if let Some(place) = self.reported.iter().position(is_reported) {
            self.reported.remove(place);
            return;
        }
        self.events.add(event);
    }
}
