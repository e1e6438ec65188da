//! Visits the nodes that a tick reads. Under a deadline they take turns in two lanes: first the active nodes, which have
//! changed lately, and then the quiet ones.

use std::collections::VecDeque;
use std::time::Instant;

use godot::prelude::InstanceId;

use super::budget::{Poses, is_late};
use super::node::{Pass, Tracked};
use super::registry::Registry;
use super::state_sampler::read_first_connections;

/// A node counts as active for this many ticks after it last changed.
const ACTIVE_TICKS: i32 = 60;
/// This many nodes do not fit in the processor's cache, so each is prefetched a few nodes before its turn.
const LARGE_SCENE: usize = 4096;
const PREFETCH_DISTANCE: usize = 3;

#[derive(Default)]
pub(super) struct Lanes {
    /// The active nodes and those that have never been read, in the order of their turns.
    active: VecDeque<InstanceId>,
    /// The index at which the quiet lane continues.
    cursor: usize,
    /// The most ticks that an active node, and a quiet one, had waited for a sample in this tick.
    pub(super) strides: [i32; 2],
}

fn is_active(node: &Tracked) -> bool {
    node.sampled == 0 || node.changed > 0 && node.sampled - node.changed <= ACTIVE_TICKS
}

impl Lanes {
    pub(super) fn active_count(&self) -> usize {
        self.active.len()
    }

    /// Gives the node a turn in the active lane, if it belongs there and has none.
    #[inline]
    pub(super) fn enlist(&mut self, node: &mut Tracked) {
        if !node.has_turn && is_active(node) {
            node.has_turn = true;
            self.active.push_back(node.handle().id);
        }
    }

    /// Samples a node, unless this tick has done so.
    #[inline]
    pub(super) fn visit(&mut self, registry: &mut Registry, index: usize, pass: Pass) {
        let node = &registry.nodes[index];
        if node.sampled == 0 {
            read_first_connections(registry, index);
        } else {
            let stride = &mut self.strides[usize::from(!is_active(node))];
            *stride = (pass.frame - node.sampled).max(*stride);
        }
        let Registry { nodes, plans, writer, .. } = registry;
        if nodes[index].sampled < pass.frame && nodes[index].sample(pass, plans, writer) {
            registry.follow_contacts(index);
        }
        self.enlist(&mut registry.nodes[index]);
    }

    pub(super) fn visit_all(&mut self, registry: &mut Registry, pass: Pass) {
        self.active.clear();
        for index in 0..registry.nodes.len() {
            prefetch(&registry.nodes, index);
            registry.nodes[index].has_turn = false;
            self.visit(registry, index, pass);
        }
    }

    pub(super) fn visit_active(&mut self, registry: &mut Registry, pass: Pass, deadline: Instant) {
        for _ in (0..self.active.len()).take_while(|visited| !is_late(deadline, *visited)) {
            let index = self.active.pop_front().and_then(|instance| registry.index_of(instance));
            // A node that has left the tree and come back has two entries, of which only the first counts.
            if let Some(index) = index.filter(|index| registry.nodes[*index].turn_taken < pass.frame) {
                (registry.nodes[index].has_turn, registry.nodes[index].turn_taken) = (false, pass.frame);
                self.visit(registry, index, pass);
            }
        }
    }

    /// Continues where it last stopped, and says whether it reached every node.
    pub(super) fn visit_rest(&mut self, registry: &mut Registry, pass: Pass, deadline: Instant) -> bool {
        let count = registry.nodes.len();
        let start = self.cursor.min(count);
        let mut visited = 0;
        for index in (start..count).chain(0..start) {
            if registry.nodes[index].sampled == pass.frame {
                continue;
            }
            if is_late(deadline, visited) {
                self.cursor = index;
                return false;
            }
            prefetch(&registry.nodes, index);
            self.visit(registry, index, pass);
            visited += 1;
        }
        true
    }

    /// Reads the poses from which the velocities of a later frame are derived.
    pub(super) fn read_poses(&mut self, registry: &mut Registry, pass: Pass, which: Poses) {
        match which {
            Poses::None => {}
            Poses::All => (0..registry.nodes.len()).for_each(|index| {
                prefetch(&registry.nodes, index);
                registry.nodes[index].follow_pose(pass, &mut registry.writer);
            }),
            Poses::Active => self.active.retain(|instance| {
                let index = registry.index_of(*instance);
                index.map(|index| registry.nodes[index].follow_pose(pass, &mut registry.writer)).is_some()
            }),
        }
    }
}

#[inline(always)]
fn prefetch(nodes: &[Tracked], index: usize) {
    if nodes.len() >= LARGE_SCENE
        && let Some(ahead) = nodes.get(index + PREFETCH_DISTANCE)
    {
        ahead.prefetch();
    }
}
