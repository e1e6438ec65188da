//! Remembers what one variable or property last held, and records what has changed in it.

use std::cell::RefCell;
use std::rc::Rc;

use godot::prelude::*;
use theatre_schema::Variant as Value;

use super::content::Content;
use super::heap::{Found, Heap};
use super::members::Member;
use super::place::{Held, Place};
use super::scan::is_nesting;
use super::tree::{Child, Contents};
use crate::capture::fingerprint::Fingerprint;
use crate::capture::writer::{TickWriter, brief};

/// A variable that had more items than this is emptied by the pass, which has a deadline.
const MOST_ENDED_AT_ONCE: usize = 256;

pub(in crate::capture) struct Slot {
    /// That of a container is made from its content.
    pub(in crate::capture) fingerprint: Fingerprint,
    details: Option<Box<Details>>,
}

#[derive(Default)]
struct Details {
    /// A copy of the last text. Its fingerprint is its address, which this copy keeps from being reused.
    text: Option<Variant>,
    object: Option<Held>,
    contents: Option<Rc<RefCell<Contents>>>,
    /// The parameters of an AnimationTree, which share one slot of its plan.
    parameters: Option<Vec<(Member, Slot)>>,
}

impl Default for Slot {
    fn default() -> Self {
        Self { fingerprint: Fingerprint::UNREAD, details: None }
    }
}

impl Slot {
    /// Takes in the variable's value, and gives its new row if that has changed. `key` is the name that reads it.
    #[inline(always)]
    pub(in crate::capture) fn update(
        &mut self,
        (place, key): (Place, &StringName),
        value: &Variant,
        heap: &mut Heap,
        writer: &mut TickWriter,
    ) -> Option<Value> {
        let identity = Fingerprint::of(value);
        if identity == self.fingerprint { None } else { self.change((place, key), identity, value, heap, writer) }
    }

    /// Whether [`Self::update`] would find no change. The value may lie in its object, as this runs no code of the game.
    #[inline(always)]
    pub(in crate::capture) fn is_unchanged(&self, value: &Variant, heap: &mut Heap) -> bool {
        // Another thread may free at any moment what the value points to.
        if heap.has_threads && !Fingerprint::is_made_of_own_bits(value) {
            return false;
        }
        let identity = Fingerprint::of(value);
        identity == self.fingerprint || identity.is_container() && heap.content(value).fingerprint == self.fingerprint
    }

    #[inline(never)]
    fn change(
        &mut self,
        (place, key): (Place, &StringName),
        identity: Fingerprint,
        value: &Variant,
        heap: &mut Heap,
        writer: &mut TickWriter,
    ) -> Option<Value> {
        let content = (identity.is_container() && !identity.has_identity(0)).then(|| heap.content(value));
        if !self.is_new(content.map_or(identity, |content| content.fingerprint), value) {
            return None;
        }
        self.hold(place, identity.object(), heap, writer);
        self.follow_contents((place, key), value, content.filter(|_| is_nesting(value)), heap, writer);
        Some(brief(value))
    }

    /// Stores the fingerprint, and says whether the value has changed. An equal string at a new address is no change.
    pub(in crate::capture) fn is_new(&mut self, fingerprint: Fingerprint, value: &Variant) -> bool {
        if std::mem::replace(&mut self.fingerprint, fingerprint) == fingerprint {
            return false;
        }
        if fingerprint.is_text() {
            return self.details.get_or_insert_default().text.replace(value.clone()).as_ref() != Some(value);
        }
        self.details.iter_mut().for_each(|details| details.text = None);
        true
    }

    /// Records the object that the variable itself holds.
    pub(in crate::capture) fn hold(
        &mut self,
        place: Place,
        object: Option<InstanceId>,
        heap: &mut Heap,
        writer: &mut TickWriter,
    ) {
        let before = self.details.as_ref().and_then(|details| details.object);
        if before.map(|held| held.instance) != object {
            self.details.get_or_insert_default().object = heap.replace((place, String::new, 1), before, object, writer);
        }
    }

    /// Scans containers that the row holds whole, and leaves larger ones to the pass.
    fn follow_contents(
        &mut self,
        (place, key): (Place, &StringName),
        value: &Variant,
        content: Option<Content>,
        heap: &mut Heap,
        writer: &mut TickWriter,
    ) {
        let is_needed = content.is_some_and(|content| content.has_objects || !content.is_whole);
        if !is_needed && self.contents().is_none() {
            return;
        }
        let known = &mut self.details.get_or_insert_default().contents;
        let shared = known.take().unwrap_or_else(|| Rc::new(RefCell::new(Contents::new(place))));
        let mut contents = shared.borrow_mut();
        let is_small = content.is_none_or(|content| content.is_whole) && contents.root.len() <= MOST_ENDED_AT_ONCE;
        if is_small && !contents.is_interrupted() {
            let large_key = contents.key.take();
            if contents.scan(value, heap, writer).is_finished {
                // The pass forgets a variable when the contents that it knows are dropped.
                let moved = |contents: &mut Contents| std::mem::replace(contents, Contents::new(place));
                contents.task = None;
                *known = (!contents.root.is_empty()).then(|| match large_key {
                    Some(_) => Rc::new(RefCell::new(moved(&mut contents))),
                    None => shared.clone(),
                });
                return;
            }
            contents.key = large_key;
        }
        if contents.key.replace(key.clone()).is_none() {
            heap.found.push_back(Found::Container(Rc::downgrade(&shared)));
        }
        *known = Some(shared.clone());
    }

    fn contents(&self) -> Option<&RefCell<Contents>> {
        self.details.as_ref()?.contents.as_deref()
    }

    pub(in crate::capture) fn parameters(&mut self) -> &mut Option<Vec<(Member, Slot)>> {
        &mut self.details.get_or_insert_default().parameters
    }

    /// Ends the rows of all that is in the variable, whose holder stays.
    pub(in crate::capture) fn end(&mut self, place: Place, heap: &mut Heap, writer: &mut TickWriter) {
        self.hold(place, None, heap, writer);
        let Some(details) = self.details.take() else { return };
        details.contents.inspect(|contents| contents.borrow_mut().end(heap, writer));
        for (parameter, mut slot) in details.parameters.into_iter().flatten() {
            slot.end(Place { name_id: parameter.name_id, ..place }, heap, writer);
        }
    }

    /// Takes out all that the variable holds. Its rows end with their holder.
    pub(super) fn abandon(&mut self, held: &mut Vec<Child>) {
        let Some(details) = self.details.take() else { return };
        held.extend(details.object.map(Child::Object));
        held.extend(details.contents.map(|it| Child::Branch(Box::new(std::mem::take(&mut it.borrow_mut().root)))));
        details.parameters.into_iter().flatten().for_each(|(_, mut slot)| slot.abandon(held));
    }

    /// Adds the recorded objects in the variable, once for each place, until the list has `most`.
    pub(super) fn list_objects(&self, objects: &mut Vec<InstanceId>, most: usize) {
        self.details.iter().flat_map(|it| it.object).for_each(|held| Child::Object(held).list_objects(objects, most));
        self.contents().inspect(|contents| contents.borrow().root.list_objects(objects, most));
    }

    /// The task that scans the variable, if its containers are large.
    pub(super) fn task(&self) -> Option<usize> {
        self.contents()?.borrow().task
    }
}
