//! Records each object that is not a node once, however many variables hold it.
//!
//! Reading a variable finds the objects that it holds directly or in a small container. Each such object becomes a task
//! of the pass, and so does each variable with a large container. A task knows its object only by the instance id.

mod connections;
mod content;
mod deadline;
mod graph;
mod heap;
mod lifetime;
mod members;
mod place;
mod scan;
mod task;
mod tree;
mod variable;
mod watched;

use std::collections::VecDeque;
use std::time::Instant;

use godot::classes::ClassDb;
use godot::prelude::*;
use theatre_schema::GapRow;

use self::heap::Found;
pub(super) use self::heap::Heap;
pub(super) use self::members::parameters;
pub(super) use self::place::Place;
use self::task::Task;
pub(super) use self::variable::Slot;
use super::connections::ConnectionQueue;
use super::writer::{NodeRef, TickWriter};

/// A task counts as active for this many samples after it last found a change.
const ACTIVE_SAMPLES: u32 = 60;
/// The shares of the time by which the active tasks, the preferred ones and the new ones must give way.
const LANE_SHARES: [f32; 3] = [0.4, 0.65, 0.85];

#[derive(Default)]
pub(super) struct Objects {
    pub(super) heap: Heap,
    tasks: Vec<Task>,
    vacant: Vec<usize>,
    /// The tasks that have found a change lately, in the order of their turns.
    active: VecDeque<usize>,
    /// The tasks that are not bulk, so that a hand of cards need not wait for the pass to go round a grid.
    preferred: VecDeque<usize>,
    /// The scans that an earlier sample began and this one has finished. They have not read all of this frame.
    resumed: Vec<usize>,
    /// The task at which the pass goes on.
    cursor: usize,
    /// The number of the sample that is being taken, and of the latest one that has been round all tasks.
    sample: u32,
    finished_in: u32,
    /// The most samples that a task had waited for its turn in this one.
    pub(super) longest_wait: u32,
    /// How many tasks a limit has cut.
    cut_tasks: usize,
    reviews: task::Reviews,
    /// The new objects whose connections have not been read, and the others whose connections may have changed.
    unconnected: VecDeque<InstanceId>,
    connection_queue: ConnectionQueue,
    /// The objects whose script connects signals and whose members have just changed, as the two often go together.
    rewired: ConnectionQueue,
    /// The latest sample that read connections and reviewed objects.
    settled_in: u32,
}

impl Objects {
    /// `has_threads` says whether another thread may change a variable while it is read.
    pub(super) fn new(has_threads: bool) -> Self {
        let mut objects = Self { sample: 1, ..Self::default() };
        // Theatre cannot tell what C# code does.
        objects.heap.has_threads = has_threads || ClassDb::singleton().class_exists("CSharpScript");
        objects.heap.deadline.set(None);
        objects
    }

    pub(super) fn is_empty(&self) -> bool {
        self.tasks.len() == self.vacant.len() && !self.has_new()
    }

    /// Reads objects and large containers until the deadline, and says whether this sample has read them all. The next
    /// call goes on where this one stopped.
    pub(super) fn read(&mut self, deadline: Option<Instant>, writer: &mut TickWriter) -> bool {
        if self.finished_in != self.sample {
            if let Some(deadline) = deadline {
                let now = Instant::now();
                let [active, preferred, new] =
                    LANE_SHARES.map(|it| now + deadline.saturating_duration_since(now).mul_f32(it));
                self.heap.deadline.set(Some(active));
                self.read_active(writer);
                self.heap.deadline.set(Some(preferred));
                self.read_preferred(writer);
                self.heap.deadline.set(Some(new));
                self.read_new(writer);
            }
            self.heap.deadline.set(deadline);
            self.finished_in = if self.read_rest(writer) { self.sample } else { 0 };
            // A clip may end before the pass comes round, so the task that is next counts with its wait so far.
            let next = self.tasks.get(self.cursor).filter(|task| task.read_in > 0);
            self.longest_wait = self.longest_wait.max(next.map_or(0, |task| self.sample - task.read_in));
        }
        self.heap.deadline.set(deadline);
        let is_read = self.finished_in == self.sample && self.read_new(writer) && self.read_resumed(writer);
        self.heap.deadline.set(None);
        is_read
    }

    /// Releases objects and reads connections, and says whether it has finished. `has_read_all` says whether this sample
    /// has read every node, static variable and object. `node_id` gives the id of a recorded node.
    pub(super) fn settle(
        &mut self,
        has_read_all: bool,
        deadline: Option<Instant>,
        node_id: &dyn Fn(InstanceId) -> Option<i32>,
        writer: &mut TickWriter,
    ) -> bool {
        self.heap.deadline.set(deadline);
        // After any other sample, an object that seems lost may have moved to a place that has not been read.
        let is_released = self.heap.let_go_of_abandoned() && has_read_all && self.release_unreachable(writer);
        self.heap.deadline.set(deadline);
        // It catches up on the ticks that read no objects.
        let ticks = (self.sample - std::mem::replace(&mut self.settled_in, self.sample)) as usize;
        self.review_some(ticks, writer);
        let is_connected = self.read_connections(ticks, node_id, writer);
        self.heap.deadline.set(None);
        is_released && is_connected
    }

    /// It must run at the end of every tick, so that no container is held past it.
    pub(super) fn end_sample(&mut self, frame: i32, writer: &mut TickWriter) {
        (self.sample, self.longest_wait) = (self.sample + 1, 0);
        self.resumed.clear();
        self.heap.contents.clear();
        self.heap.scanned.clear();
        self.heap.released.clear();
        if self.heap.has_refused_object || self.cut_tasks > 0 {
            writer.gap("objects", GapRow { frame, end_frame: frame, ..GapRow::default() });
        }
    }

    /// Names a recorded object in an event.
    pub(super) fn emitter(&self, instance: InstanceId) -> Option<NodeRef> {
        let id = self.heap.known.get(&instance)?.id;
        Some(NodeRef { node_id: -id, instance, path: format!("#{id}").into() })
    }

    fn read_active(&mut self, writer: &mut TickWriter) {
        for _ in 0..self.active.len() {
            let Some(index) = self.active.pop_front() else { break };
            self.do_task(index, writer);
            let task = &mut self.tasks[index];
            task.is_active = self.sample - task.changed_in <= ACTIVE_SAMPLES;
            self.active.extend(task.is_active.then_some(index));
            if self.heap.deadline.has_passed() {
                break;
            }
        }
    }

    fn read_preferred(&mut self, writer: &mut TickWriter) {
        // Where most tasks are preferred, going round all of them is as good.
        if 2 * self.preferred.len() > self.tasks.len() {
            return;
        }
        for _ in 0..self.preferred.len() {
            let Some(index) = self.preferred.pop_front() else { break };
            self.tasks[index].is_preferred = false;
            self.prefer(index);
            if self.tasks[index].is_preferred && self.tasks[index].is_light() {
                self.do_task(index, writer);
            }
            if self.heap.deadline.has_passed() {
                break;
            }
        }
    }

    /// Puts a task among the preferred ones, unless it is bulk.
    fn prefer(&mut self, index: usize) {
        let task = &mut self.tasks[index];
        if !task.is_preferred && task.holder().is_some_and(|holder| !self.heap.is_bulk(holder)) {
            task.is_preferred = true;
            self.preferred.push_back(index);
        }
    }

    fn has_new(&self) -> bool {
        !self.heap.found.is_empty() || !self.heap.found_bulk.is_empty()
    }

    /// Reads what has been found, breadth first and bulk last. A huge container takes turns with the bulk.
    fn read_new(&mut self, writer: &mut TickWriter) -> bool {
        while let Some(found) = self.heap.found.pop_front().or_else(|| self.heap.found_bulk.pop_front()) {
            let index = match found {
                Found::Object(instance) => self.task_of(instance),
                Found::Container(contents) => self.add_container(contents),
                Found::Unfinished(index) => Some(index),
            };
            index.into_iter().for_each(|index| self.prefer(index));
            if let Some(index) = index.filter(|index| !self.do_task(*index, writer)) {
                self.heap.found_bulk.push_back(Found::Unfinished(index));
            }
            if self.heap.deadline.has_passed() {
                break;
            }
        }
        !self.has_new()
    }

    /// Goes round the tasks once, and says whether it got all the way.
    fn read_rest(&mut self, writer: &mut TickWriter) -> bool {
        let count = self.tasks.len();
        for left in (0..count).rev() {
            if !self.do_task(self.cursor, writer) {
                return false;
            }
            self.cursor = if self.cursor + 1 == count { 0 } else { self.cursor + 1 };
            if left > 0 && self.heap.deadline.has_passed() {
                return false;
            }
        }
        true
    }

    fn read_resumed(&mut self, writer: &mut TickWriter) -> bool {
        while let Some(index) = self.resumed.pop() {
            self.tasks[index].read_in = self.sample - 1;
            if !self.do_task(index, writer) {
                return false;
            }
        }
        self.read_new(writer)
    }
}
