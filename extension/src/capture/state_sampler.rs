//! Records everything other than the nodes' own values: groups, connections, scripts' events and game-wide state.

use godot::classes::Window;
use godot::prelude::*;
use theatre_schema::EventKind;

use super::code_hints::CodeHints;
use super::connections::{GroupWatch, MOST_READINGS, incoming};
use super::game_wide::{GameWide, current_nodes};
use super::registry::Registry;
use super::states::Section;
use crate::script_events::{self, ScriptEvent};

const MOVE_AND_COLLIDE: &str = "move_and_collide";

pub(super) struct StateSampler {
    game_wide: GameWide,
    groups: GroupWatch,
    root: Option<Gd<Window>>,
    /// Each body that collided in `move_and_collide` in the previous tick, with what it hit.
    colliding: Vec<[InstanceId; 2]>,
}

impl StateSampler {
    pub(super) fn new(hints: &CodeHints, registry: &Registry) -> Self {
        let mut groups = GroupWatch::default();
        hints.groups.iter().for_each(|group| groups.add(group));
        Self { game_wide: GameWide::new(&hints.statics), groups, root: registry.tree.get_root(), colliding: Vec::new() }
    }

    /// This must run in every tick, even one that is not sampled, because events are never skipped.
    pub(super) fn take_script_events(&mut self, registry: &mut Registry) {
        let before = std::mem::take(&mut self.colliding);
        for event in script_events::take() {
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
    }

    pub(super) fn poll(&mut self, registry: &mut Registry) {
        for node in self.groups.changes(&registry.tree) {
            if let Some(index) = registry.index_of(node) {
                registry.nodes[index].review(&mut registry.plans, &mut registry.writer);
            }
        }
        let mut readings = 0;
        for _ in 0..registry.connection_queue.len() {
            if let Some(index) = registry.connection_queue.next().and_then(|node| registry.index_of(node)) {
                readings += 1 + read_connections(registry, index, false);
            }
            if readings >= MOST_READINGS {
                break;
            }
        }
        let current = self.root.as_deref().map(current_nodes).unwrap_or_default();
        let current = current.map(|node| Some(registry.find(node?)?.node_id));
        self.game_wide.poll(current, &mut registry.plans.roots, &mut registry.writer.states);
    }

    /// Reviews a node. A group or a connection that turns out to have changed is checked in every tick from then on.
    pub(super) fn review(&mut self, registry: &mut Registry, index: usize) {
        let node = &mut registry.nodes[index];
        let (is_new, groups) = (node.sampled == 0, node.details.groups.clone());
        node.review(&mut registry.plans, &mut registry.writer);
        if !is_new && groups != node.details.groups {
            let is_change = |group: &&String| groups.contains(group) != node.details.groups.contains(group);
            groups.iter().chain(&node.details.groups).filter(is_change).for_each(|group| self.groups.add(group));
        }
        // A new node without a script is skipped, because few connections lead to such nodes and a level has thousands.
        if !is_new || node.plan().has_script() {
            read_connections(registry, index, is_new);
        }
    }
}

/// Records the connections that lead to a node, and gives their number.
fn read_connections(registry: &mut Registry, index: usize, is_new: bool) -> usize {
    let Some(node) = registry.nodes[index].node() else { return 0 };
    let listed = node.get_incoming_connections();
    let node_id = |node| Some(registry.find(node)?.node_id);
    if !registry.nodes[index].details.connections.still_hold(&listed, node_id) {
        let (connections, known) = incoming(&node, &listed, node_id);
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
