//! Reads one object, or one variable with a large container.
#![allow(unsafe_code)]

use std::cell::RefCell;
use std::rc::{Rc, Weak};

use godot::prelude::*;
use theatre_schema::variant::Kind;

use super::heap::{Heap, file_of};
use super::members::ObjectPlan;
use super::place::Place;
use super::tree::Contents;
use super::variable::Slot;
use super::{Objects, deadline};
use crate::capture::connections::KnownConnections;
use crate::capture::fingerprint::Fingerprint;
use crate::capture::writer::TickWriter;
use crate::raw::{self, Address};

/// Every object is reviewed within this many ticks, unless that would take more than `MOST_REVIEWS` in each.
const REVIEW_TICKS: usize = 240;
const MOST_REVIEWS: usize = 16;
/// Comparing this many variables in place takes as long as reading one by its name.
const COMPARED_PER_READ: usize = 8;
/// A container that takes more work than this to scan is read only in its turn.
const MOST_LIGHT_WORK: usize = 256 * deadline::READ_VALUE;

#[derive(Default)]
pub(super) struct Task {
    pub(super) subject: Subject,
    /// The latest samples that finished it, and that found a change.
    pub(super) read_in: u32,
    pub(super) changed_in: u32,
    /// The sample in which its latest scan began.
    begun_in: u32,
    /// Whether it is in the lane of active tasks, and in that of tasks that are not bulk.
    pub(super) is_active: bool,
    pub(super) is_preferred: bool,
    /// The work of the latest scan of a container, or of its latest slice.
    work: usize,
    is_cut: bool,
}

#[derive(Default)]
pub(super) enum Subject {
    #[default]
    Vacant,
    Object(TrackedObject),
    Container(Weak<RefCell<Contents>>),
}

pub(super) struct TrackedObject {
    instance: InstanceId,
    pub(super) id: i32,
    pub(super) plan: Rc<ObjectPlan>,
    pub(super) slots: Box<[Slot]>,
    pub(super) incoming: Option<Box<Incoming>>,
    /// Whether a shape has to be read again.
    may_have_changed: bool,
}

/// What is known of the connections that lead to one object.
#[derive(Default)]
pub(super) struct Incoming {
    pub(super) known: KnownConnections,
    /// Whether they have changed since the object was found, or one of them is one-shot.
    pub(super) are_changing: bool,
}

#[derive(Default)]
pub(super) struct Reviews {
    cursor: usize,
    /// Each tick adds the number of tasks, and each review takes `REVIEW_TICKS`.
    credit: usize,
}

impl Task {
    /// Whether it has been finished before, and takes little time.
    pub(super) fn is_light(&self) -> bool {
        self.read_in > 0 && self.work <= MOST_LIGHT_WORK
    }

    /// The object that it reads, or the holder of its container.
    pub(super) fn holder(&self) -> Option<InstanceId> {
        match &self.subject {
            Subject::Vacant => None,
            Subject::Object(object) => Some(object.instance),
            Subject::Container(contents) => Some(contents.upgrade()?.borrow().place.holder),
        }
    }
}

impl Objects {
    fn add(&mut self, subject: Subject) -> usize {
        let index = self.vacant.pop().unwrap_or_else(|| {
            self.tasks.push(Task::default());
            self.tasks.len() - 1
        });
        self.tasks[index].subject = subject;
        index
    }

    /// Gives the task of a recorded object, which is added if it has none.
    pub(super) fn task_of(&mut self, instance: InstanceId) -> Option<usize> {
        let known = self.heap.known.get(&instance)?;
        if known.task.is_some() {
            return known.task;
        }
        let (id, plan) = (known.id, known.plan.clone());
        self.unconnected.extend(plan.has_script.then_some(instance));
        let slots = plan.members.iter().map(|_| Slot::default()).collect();
        let index = self.add(Subject::Object(TrackedObject {
            instance,
            id,
            plan,
            slots,
            incoming: None,
            may_have_changed: true,
        }));
        self.heap.known.get_mut(&instance)?.task = Some(index);
        Some(index)
    }

    pub(super) fn add_container(&mut self, contents: Weak<RefCell<Contents>>) -> Option<usize> {
        let shared = contents.upgrade()?;
        let index = self.add(Subject::Container(contents));
        shared.borrow_mut().task = Some(index);
        Some(index)
    }

    pub(in crate::capture) fn note_changed_shape(&mut self, shape: InstanceId) {
        let task = self.heap.known.get(&shape).and_then(|known| known.task);
        if let Some(Subject::Object(object)) = task.map(|index| &mut self.tasks[index].subject) {
            object.may_have_changed = true;
        }
    }

    pub(super) fn remove(&mut self, index: usize) -> Subject {
        let Task { is_active, is_preferred, .. } = self.tasks[index];
        let task = std::mem::replace(&mut self.tasks[index], Task { is_active, is_preferred, ..Task::default() });
        self.cut_tasks -= usize::from(task.is_cut);
        self.vacant.push(index);
        task.subject
    }

    /// Does a task unless this sample has done it, and says whether it is finished.
    #[inline]
    pub(super) fn do_task(&mut self, index: usize, writer: &mut TickWriter) -> bool {
        let task = &mut self.tasks[index];
        self.heap.deadline.work += deadline::SKIMMED_ITEM;
        if task.read_in == self.sample {
            return true;
        }
        let is_first = task.read_in == 0;
        let (is_finished, has_changed) = match &mut task.subject {
            Subject::Vacant => return true,
            Subject::Object(object) => {
                let Some(has_changed) = object.read(&mut self.heap, writer) else {
                    let freed = object.instance;
                    self.release(freed, writer);
                    return true;
                };
                (true, has_changed)
            }
            Subject::Container(contents) => {
                let Some(contents) = contents.upgrade() else {
                    self.remove(index);
                    return true;
                };
                let contents = &mut *contents.borrow_mut();
                if !contents.is_interrupted() {
                    task.begun_in = self.sample;
                }
                // The holder may have been freed, and then its rows are about to end.
                let Some((holder, key)) = raw::object_variant(contents.place.holder).zip(contents.key.clone()) else {
                    return true;
                };
                let value = raw::with_member(&holder, &key, Variant::clone).unwrap_or_default();
                let work = self.heap.deadline.work;
                let outcome = contents.scan(&value, &mut self.heap, writer);
                task.work = self.heap.deadline.work - work;
                if outcome.is_finished || contents.is_cut {
                    self.cut_tasks = self.cut_tasks + usize::from(contents.is_cut) - usize::from(task.is_cut);
                    task.is_cut = contents.is_cut;
                }
                self.resumed.extend((outcome.is_finished && task.begun_in != self.sample).then_some(index));
                (outcome.is_finished, outcome.has_changed)
            }
        };
        if is_finished {
            self.longest_wait = self.longest_wait.max(if is_first { 0 } else { self.sample - task.read_in });
            task.read_in = self.sample;
        }
        if has_changed && !is_first {
            task.changed_in = self.sample;
            self.active.extend((!std::mem::replace(&mut task.is_active, true)).then_some(index));
            let rewires = |holder: &InstanceId| self.heap.known.get(holder).is_some_and(|known| known.plan.rewires);
            task.holder().filter(rewires).into_iter().for_each(|holder| self.rewired.add(holder));
        }
        is_finished
    }

    /// Checks a few objects for what seldom changes and sends no signal: their scripts, files and connections.
    pub(super) fn review_some(&mut self, ticks: usize, writer: &mut TickWriter) {
        self.reviews.credit += self.tasks.len() * ticks.min(REVIEW_TICKS);
        let count = (self.reviews.credit / REVIEW_TICKS).min(MOST_REVIEWS * ticks);
        self.reviews.credit %= REVIEW_TICKS;
        for _ in 0..count {
            if self.heap.deadline.has_passed() {
                break;
            }
            self.reviews.cursor = (self.reviews.cursor + 1) % self.tasks.len();
            if let Subject::Object(object) = &mut self.tasks[self.reviews.cursor].subject {
                object.review(&mut self.heap, writer);
                if object.plan.has_script {
                    self.connection_queue.add(object.instance);
                }
                self.heap.deadline.work += deadline::FOUND_OBJECT / 4;
            }
        }
    }
}

impl TrackedObject {
    fn place(&self, name_id: u32) -> Place {
        Place { holder_id: -self.id, holder: self.instance, name_id }
    }

    /// Says whether a member has changed. Gives `None` if the object has been freed.
    #[inline(always)]
    fn read(&mut self, heap: &mut Heap, writer: &mut TickWriter) -> Option<bool> {
        // Another thread could free the object meanwhile, unless it is held.
        let mut held = if heap.has_threads { Some(raw::object_variant(self.instance)?) } else { None };
        let mut fresh = Some(Address::of(self.instance)?);
        let storage = self.plan.members.first().and_then(|member| member.storage);
        // SAFETY: the address is fresh.
        if fresh.zip(storage).is_some_and(|(address, storage)| !unsafe { address.has_script_of(storage) }) {
            self.review(heap, writer);
            fresh = None;
        }
        let reads = 1 + self.slots.len() / COMPARED_PER_READ;
        raw::count_reads(reads);
        heap.deadline.work += reads * deadline::READ_VALUE;
        if self.plan.is_shape && !std::mem::take(&mut self.may_have_changed) {
            return Some(false);
        }
        let (holder, mut has_changed) = (self.place(0), false);
        for (member, slot) in self.plan.members.iter().zip(&mut self.slots) {
            if let Some(storage) = member.storage {
                fresh = fresh.or_else(|| Address::of(self.instance));
                // SAFETY: the address is fresh, and comparing runs no code of the game.
                if unsafe { fresh?.variable(storage) }.is_some_and(|value| slot.is_unchanged(value, heap)) {
                    continue;
                }
            }
            (held, fresh) = (held.or_else(|| raw::object_variant(self.instance)), None);
            let place = Place { name_id: member.name_id, ..holder };
            heap.deadline.work += deadline::READ_VALUE;
            member.read(held.as_ref()?, |value| {
                if let Some(row) = slot.update((place, &member.key), value, heap, writer) {
                    writer.value(place.holder_id, place.name_id, row);
                    heap.deadline.work += deadline::WRITTEN_ROW;
                    has_changed = true;
                }
            });
        }
        Some(has_changed)
    }

    fn review(&mut self, heap: &mut Heap, writer: &mut TickWriter) {
        let Ok(mut object) = Gd::<Object>::try_from_instance_id(self.instance) else { return };
        self.plan.members.iter().find_map(|member| member.storage).inspect(|it| it.review(self.instance));
        // The game may have blocked a shape's signals.
        self.may_have_changed = true;
        let (plan, path) = (heap.plans.of(&object, writer).unwrap_or_else(|| self.plan.clone()), file_of(&object));
        let Some(known) = heap.known.get_mut(&self.instance) else { return };
        let is_same_plan = Rc::ptr_eq(&plan, &self.plan);
        if is_same_plan && path == known.path {
            return;
        }
        known.listeners(self.instance).for_each(|(listener, signal)| listener.stop(&mut object, signal));
        (known.plan, known.path) = (plan.clone(), path);
        known.listeners(self.instance).for_each(|(listener, signal)| listener.listen(&mut object, signal));
        known.announce(self.instance, writer);
        if is_same_plan {
            return;
        }
        let slots = std::mem::replace(&mut self.slots, plan.members.iter().map(|_| Slot::default()).collect());
        for (member, mut slot) in std::mem::replace(&mut self.plan, plan).members.iter().zip(slots) {
            if let Some(kept) = self.plan.members.iter().position(|kept| kept.name_id == member.name_id) {
                self.slots[kept] = slot;
            } else if slot.fingerprint != Fingerprint::UNREAD {
                slot.end(self.place(member.name_id), heap, writer);
                writer.value(-self.id, member.name_id, Kind::Cut("no longer recorded".into()).into());
            }
        }
    }
}
