//! Reads one object, or one variable with a large container.

use std::cell::RefCell;
use std::rc::{Rc, Weak};

use godot::prelude::*;
use theatre_schema::variant::Kind;

use super::connections::Incoming;
use super::heap::{Heap, Place, file_of};
use super::members::ObjectPlan;
use super::scan::Contents;
use super::variable::Slot;
use super::{Objects, deadline};
use crate::capture::fingerprint::Fingerprint;
use crate::capture::writer::TickWriter;
use crate::raw;

/// Every object is reviewed within this many ticks, unless that would take more than `MOST_REVIEWS` in each.
const REVIEW_TICKS: usize = 240;
const MOST_REVIEWS: usize = 16;

#[derive(Default)]
pub(super) struct Task {
    pub(super) subject: Subject,
    /// The latest samples that finished it, and that found a change.
    pub(super) read_in: u32,
    pub(super) changed_in: u32,
    /// The sample in which its latest scan began.
    begun_in: u32,
    pub(super) is_active: bool,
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
}

#[derive(Default)]
pub(super) struct Reviews {
    cursor: usize,
    /// Each tick adds the number of tasks, and each review takes `REVIEW_TICKS`.
    credit: usize,
}

impl Objects {
    pub(super) fn add(&mut self, subject: Subject) -> usize {
        let index = self.vacant.pop().unwrap_or_else(|| {
            self.tasks.push(Task::default());
            self.tasks.len() - 1
        });
        self.tasks[index].subject = subject;
        index
    }

    pub(super) fn add_object(&mut self, instance: InstanceId) -> Option<usize> {
        let known = self.heap.known.get(&instance).filter(|known| known.task.is_none())?;
        let (id, plan) = (known.id, known.plan.clone());
        self.unconnected.extend(plan.has_script.then_some(instance));
        let slots = plan.members.iter().map(|_| Slot::default()).collect();
        let index = self.add(Subject::Object(TrackedObject { instance, id, plan, slots, incoming: None }));
        self.heap.known.get_mut(&instance)?.task = Some(index);
        Some(index)
    }

    pub(super) fn remove(&mut self, index: usize) -> Subject {
        let is_active = self.tasks[index].is_active;
        let task = std::mem::replace(&mut self.tasks[index], Task { is_active, ..Task::default() });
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
                let outcome = contents.scan(&value, &mut self.heap, writer);
                if outcome.is_finished || contents.is_cut {
                    self.cut_tasks = self.cut_tasks + usize::from(contents.is_cut) - usize::from(task.is_cut);
                    task.is_cut = contents.is_cut;
                }
                self.resumed.extend((outcome.is_finished && task.begun_in != self.sample).then_some(index));
                (outcome.is_finished, outcome.has_changed)
            }
        };
        if is_finished {
            task.read_in = self.sample;
        }
        if has_changed && !is_first {
            task.changed_in = self.sample;
            self.active.extend((!std::mem::replace(&mut task.is_active, true)).then_some(index));
        }
        is_finished
    }

    /// Checks a few objects for what seldom changes and sends no signal: their scripts, files and connections.
    pub(super) fn review_some(&mut self, writer: &mut TickWriter) {
        self.reviews.credit += self.tasks.len();
        let count = (self.reviews.credit / REVIEW_TICKS).min(MOST_REVIEWS);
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
        let object = raw::object_variant(self.instance)?;
        let (holder, mut has_changed) = (self.place(0), false);
        heap.deadline.work += (1 + self.slots.len()) * deadline::READ_VALUE;
        for (member, slot) in self.plan.members.iter().zip(&mut self.slots) {
            let place = Place { name_id: member.name_id, ..holder };
            member.read(&object, |value| {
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
