//! Reads the objects that watches can see, whatever the budget.

use godot::prelude::InstanceId;

use super::task::Subject;
use super::{Objects, Slot};
use crate::capture::writer::TickWriter;

/// From each watched node or object, this many objects are read, the nearest first.
const MOST_OBJECTS: usize = 128;

impl Objects {
    /// Reads what the variables of a node lead to. The node must have been read.
    pub(in crate::capture) fn read_held_by(&mut self, slots: &[Slot], writer: &mut TickWriter) {
        let mut objects = Vec::new();
        self.scan_containers(slots.iter().filter_map(Slot::task).collect(), writer);
        slots.iter().for_each(|slot| slot.list_objects(&mut objects, MOST_OBJECTS));
        self.read_from(objects, writer);
    }

    /// Reads the objects, and those that they lead to.
    pub(in crate::capture) fn read_from(&mut self, mut objects: Vec<InstanceId>, writer: &mut TickWriter) {
        let mut done = 0;
        while let Some(&object) = objects.get(done) {
            done += 1;
            let task = self.task_of(object);
            let Some(index) = task.filter(|_| !objects[..done - 1].contains(&object)) else { continue };
            self.do_task(index, writer);
            self.scan_containers(self.slots_of(index).iter().filter_map(Slot::task).collect(), writer);
            self.slots_of(index).iter().for_each(|slot| slot.list_objects(&mut objects, MOST_OBJECTS));
        }
    }

    fn slots_of(&self, task: usize) -> &[Slot] {
        match &self.tasks[task].subject {
            Subject::Object(object) => &object.slots,
            _ => &[],
        }
    }

    fn scan_containers(&mut self, tasks: Vec<usize>, writer: &mut TickWriter) {
        for index in tasks {
            if self.tasks[index].is_light() {
                self.do_task(index, writer);
            }
        }
    }
}
