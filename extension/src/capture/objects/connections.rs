//! Records the connections that lead to objects.

use godot::prelude::*;

use super::task::Subject;
use super::{Objects, deadline};
use crate::capture::connections::{ConnectionQueue, MOST_READINGS, incoming};
use crate::capture::states::Section;
use crate::capture::writer::TickWriter;

/// The limit on the readings of one tick for objects that have just changed, whose connections are likeliest to differ.
const MOST_REWIRED_READINGS: usize = 4 * MOST_READINGS;

impl Objects {
    /// Has the connections of a signal's listener read soon. It says whether the listener is a recorded object.
    pub(in crate::capture) fn check_listener(&mut self, listener: InstanceId) -> bool {
        let is_known = self.heap.known.contains_key(&listener);
        if is_known {
            self.connection_queue.add(listener);
        }
        is_known
    }

    /// Reads the connections of all new objects, and of some others. It says whether it has finished.
    pub(super) fn read_connections(
        &mut self,
        ticks: usize,
        node_id: &dyn Fn(InstanceId) -> Option<i32>,
        writer: &mut TickWriter,
    ) -> bool {
        while let Some(object) = self.unconnected.pop_front() {
            self.read_incoming(object, true, node_id, writer);
            if self.heap.deadline.has_passed() {
                return self.unconnected.is_empty();
            }
        }
        self.read_queue(|objects| &mut objects.rewired, MOST_REWIRED_READINGS * ticks, node_id, writer);
        self.read_queue(|objects| &mut objects.connection_queue, MOST_READINGS * ticks, node_id, writer);
        true
    }

    fn read_queue(
        &mut self,
        queue: fn(&mut Self) -> &mut ConnectionQueue,
        most_readings: usize,
        node_id: &dyn Fn(InstanceId) -> Option<i32>,
        writer: &mut TickWriter,
    ) {
        let mut readings = 0;
        for _ in 0..queue(self).len() {
            if readings >= most_readings || self.heap.deadline.has_passed() {
                break;
            }
            let Some(object) = queue(self).next() else { break };
            readings += 1 + self.read_incoming(object, false, node_id, writer).unwrap_or(0);
        }
    }

    /// Gives the number of connections.
    fn read_incoming(
        &mut self,
        instance: InstanceId,
        is_new: bool,
        node_id: &dyn Fn(InstanceId) -> Option<i32>,
        writer: &mut TickWriter,
    ) -> Option<usize> {
        let Subject::Object(object) = &mut self.tasks[self.heap.known.get(&instance)?.task?].subject else {
            return None;
        };
        let listed = Gd::<Object>::try_from_instance_id(instance).ok()?.get_incoming_connections();
        self.heap.deadline.work += deadline::WRITTEN_ROW + listed.len() * deadline::FOUND_OBJECT;
        if object.plan.rewires {
            self.connection_queue.add(instance);
        }
        if listed.is_empty() && object.incoming.is_none() {
            return Some(0);
        }
        let before = object.incoming.get_or_insert_default();
        if !before.known.still_hold(&listed, node_id) {
            let (connections, known) = incoming(instance, &listed, node_id);
            let has_changed = writer.states.replace(-object.id, Section::Connections, connections);
            before.are_changing |= known.has_one_shot || has_changed && !is_new;
            before.known = known;
        }
        if before.are_changing {
            self.connection_queue.add(instance);
        }
        Some(before.known.count())
    }
}
