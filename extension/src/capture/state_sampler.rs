//! Records everything other than the nodes' own values: groups, connections, scripts' events and game-wide state.

use std::time::Instant;

use godot::classes::Window;
use godot::prelude::*;
use theatre_schema::EventKind;

use super::budget::is_late;
use super::code_hints::CodeHints;
use super::connections::{GroupWatch, MOST_READINGS, incoming};
use super::game_wide::{GameWide, current_nodes};
use super::registry::Registry;
use super::states::Section;
use crate::script_events::{self, ScriptEvent};

const MOVE_AND_COLLIDE: &str = "move_and_collide";
/// Every node is reviewed within this many ticks, which checks its groups, script and connections.
const REVIEW_TICKS: usize = 240;
/// At least this many nodes are reviewed for each tick.
const LEAST_REVIEWS: usize = 2;

pub(super) struct StateSampler {
    game_wide: GameWide,
    groups: GroupWatch,
    root: Option<Gd<Window>>,
    /// Each body that collided in `move_and_collide` in the previous tick, with what it hit.
    colliding: Vec<[InstanceId; 2]>,
    last_polled: i32,
    /// The index of the last node that was reviewed, and the number of reviews that are due.
    reviewed: usize,
    due_reviews: usize,
}

impl StateSampler {
    pub(super) fn new(hints: &CodeHints, registry: &Registry, first_frame: i32) -> Self {
        let mut groups = GroupWatch::default();
        hints.groups.iter().for_each(|group| groups.add(group));
        Self {
            game_wide: GameWide::new(&hints.statics),
            groups,
            root: registry.tree.get_root(),
            colliding: Vec::new(),
            last_polled: first_frame - 1,
            reviewed: 0,
            due_reviews: 0,
        }
    }

    /// This must run in every tick, even one that is not sampled, because events are never skipped.
    pub(super) fn take_script_events(&mut self, registry: &mut Registry) {
        let before = std::mem::take(&mut self.colliding);
        let events = script_events::take();
        let has_timers = events.iter().any(|event| matches!(event, ScriptEvent::Created { .. }));
        for event in events {
            match event {
                ScriptEvent::Created { object, line } => self.game_wide.add(object, line),
                ScriptEvent::Collided { body, other, place } => {
                    if !before.contains(&[body, other]) && !self.colliding.contains(&[body, other]) {
                        registry.contact(EventKind::Collision, MOVE_AND_COLLIDE, [body, other], Some(place));
                    }
                    self.colliding.push([body, other]);
                }
            }
        }
        for pair in before.into_iter().filter(|pair| !self.colliding.contains(pair)) {
            registry.contact(EventKind::CollisionEnd, MOVE_AND_COLLIDE, pair, None);
        }
        // A timer is recorded with the time that it has left at the end of its first tick.
        if has_timers {
            self.game_wide.poll_timers(&mut registry.writer.states);
        }
    }

    /// Does the work of every tick since the last call, and says whether it finished by the deadline.
    pub(super) fn poll(&mut self, registry: &mut Registry, frame: i32, deadline: Option<Instant>) -> bool {
        let (count, ticks) = (registry.nodes.len(), (frame - std::mem::replace(&mut self.last_polled, frame)) as usize);
        if count == 0 {
            return true;
        }
        let is_late = |done| deadline.is_some_and(|deadline| is_late(deadline, done));
        self.due_reviews = (self.due_reviews + ticks * (count / REVIEW_TICKS + LEAST_REVIEWS)).min(count);
        for _ in (0..self.due_reviews).take_while(|done| !is_late(*done)) {
            (self.reviewed, self.due_reviews) = ((self.reviewed + 1) % count, self.due_reviews - 1);
            self.review(registry, self.reviewed);
        }
        for node in self.groups.changes(&registry.tree) {
            if let Some(index) = registry.index_of(node) {
                registry.nodes[index].review(&mut registry.plans, &mut registry.writer);
            }
        }
        let (mut readings, mut is_finished) = (0, self.due_reviews == 0);
        for done in 0..registry.connection_queue.len() {
            if is_late(done) {
                is_finished = false;
                break;
            }
            if let Some(index) = registry.connection_queue.next().and_then(|node| registry.index_of(node)) {
                readings += 1 + read_connections(registry, index, false);
            }
            if readings >= MOST_READINGS * ticks {
                break;
            }
        }
        let current = self.root.as_deref().map(current_nodes).unwrap_or_default();
        let current = current.map(|node| Some(registry.find(node?)?.node_id));
        self.game_wide.poll(current, &mut registry.plans.objects.heap, &mut registry.writer);
        is_finished
    }

    /// Reviews a node. A group or a connection that turns out to have changed is checked in every tick from then on.
    pub(super) fn review(&mut self, registry: &mut Registry, index: usize) {
        let node = &mut registry.nodes[index];
        let (is_new, groups) = (node.is_new(), node.details.groups.clone());
        node.review(&mut registry.plans, &mut registry.writer);
        if !is_new && groups != node.details.groups {
            let is_change = |group: &&String| groups.contains(group) != node.details.groups.contains(group);
            groups.iter().chain(&node.details.groups).filter(is_change).for_each(|group| self.groups.add(group));
        }
        if node.sampled > 0 {
            read_connections(registry, index, false);
        }
    }
}

/// A new node without a script is skipped, because few connections lead to such nodes and a level has thousands.
pub(super) fn read_first_connections(registry: &mut Registry, index: usize) {
    if registry.nodes[index].plan().has_script() {
        read_connections(registry, index, true);
    }
}

/// Records the connections that lead to a node, and gives their number.
fn read_connections(registry: &mut Registry, index: usize, is_new: bool) -> usize {
    let Some(node) = registry.nodes[index].node() else { return 0 };
    let listed = node.get_incoming_connections();
    let node_id = |node| Some(registry.find(node)?.node_id);
    if !registry.nodes[index].details.connections.still_hold(&listed, node_id) {
        let (connections, known) = incoming(node.instance_id(), &listed, node_id);
        let tracked = &mut registry.nodes[index];
        let has_changed = registry.writer.states.replace(tracked.node_id, Section::Connections, connections);
        tracked.details.has_changing_connections |=
            known.has_one_shot || has_changed && !is_new && tracked.plan().has_script();
        tracked.details.connections = known;
    }
    let tracked = &registry.nodes[index];
    if tracked.details.has_changing_connections || tracked.plan().rewires {
        registry.connection_queue.add(node.instance_id());
    }
    tracked.details.connections.count()
}
