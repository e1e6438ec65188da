//! Releases the objects that have been freed, or that nothing recorded holds any more.

use godot::prelude::*;

use super::graph::{ROOT, Rank};
use super::task::Subject;
use super::tree::Child;
use super::variable::Slot;
use super::{Heap, Objects, deadline};
use crate::capture::writer::TickWriter;

impl Heap {
    /// Lets go of all that the variables of a node held.
    pub(in crate::capture) fn abandon_node(&mut self, slots: &mut [Slot]) {
        self.abandon(ROOT, slots);
    }

    fn abandon(&mut self, rank: Rank, slots: &mut [Slot]) {
        let mut held = Vec::new();
        slots.iter_mut().for_each(|slot| slot.abandon(&mut held));
        if !held.is_empty() {
            self.abandoned.push((rank, held));
        }
    }

    /// Takes what has been abandoned out of the graph, and says whether it has finished.
    pub(super) fn let_go_of_abandoned(&mut self) -> bool {
        while let Some((rank, held)) = self.abandoned.last_mut() {
            let rank = *rank;
            match held.pop() {
                None => _ = self.abandoned.pop(),
                Some(Child::Object(held)) if held.id != 0 => self.graph.let_go(rank, held.instance),
                Some(Child::Branch(branch)) => self.abandoned.push((rank, branch.into_children())),
                Some(_) => {}
            }
            self.deadline.work += deadline::READ_VALUE;
            if self.deadline.has_passed() {
                break;
            }
        }
        self.abandoned.is_empty()
    }
}

impl Objects {
    /// Says whether it has finished. This sample must have read everything.
    pub(super) fn release_unreachable(&mut self, writer: &mut TickWriter) -> bool {
        let mut still_held = Vec::new();
        loop {
            let is_settled = self.heap.let_go_of_abandoned();
            if !is_settled || self.heap.deadline.has_passed() {
                still_held.into_iter().for_each(|object| self.heap.graph.suspect(object));
                return is_settled && !self.heap.graph.has_suspects();
            }
            if let Some(object) = self.heap.graph.next_suspect() {
                self.heap.deadline.work += deadline::READ_VALUE;
                if self.heap.graph.is_unheld(object) {
                    self.release(object, writer);
                } else if self.heap.graph.is_unsupported(object) {
                    still_held.push(object);
                }
            } else if still_held.is_empty() {
                return true;
            } else {
                let lost = self.unreachable(&std::mem::take(&mut still_held));
                lost.into_iter().for_each(|object| self.release(object, writer));
                // These objects hold each other. If one were found again, it would be counted as held by the others.
                while !self.heap.let_go_of_abandoned() {}
            }
        }
    }

    fn unreachable(&mut self, suspects: &[InstanceId]) -> Vec<InstanceId> {
        let Heap { graph, known, .. } = &mut self.heap;
        graph.unreachable(suspects, |object| {
            let mut held = Vec::new();
            let task = known.get(&object).and_then(|known| known.task).map(|index| &self.tasks[index].subject);
            if let Some(Subject::Object(object)) = task {
                object.slots.iter().for_each(|slot| slot.list_objects(&mut held, usize::MAX));
            }
            held
        })
    }

    pub(super) fn release(&mut self, instance: InstanceId, writer: &mut TickWriter) {
        let Some(known) = self.heap.known.remove(&instance) else { return };
        let rank = self.heap.graph.remove(instance);
        if let Some(Subject::Object(mut object)) = known.task.map(|index| self.remove(index)) {
            self.heap.abandon(rank, &mut object.slots);
        }
        if let Ok(mut object) = Gd::<Object>::try_from_instance_id(instance) {
            known.listeners(instance).for_each(|(listener, signal)| listener.stop(&mut object, signal));
        }
        writer.states.end_with(-known.id);
        writer.sample.tick.released.push(known.id);
        self.heap.released.insert(known.id);
        self.heap.deadline.work += 2 * deadline::WRITTEN_ROW;
    }
}
