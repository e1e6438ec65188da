//! Adds objects to the checksums. Their ids differ between runs, and so do the frames in which sampling finds them. But
//! all runs know the same places in a frame that is not skipped, so an object is identified by a place that holds it in
//! the first such frame.

use std::mem::take;

use rustc_hash::{FxHashMap, FxHashSet};
use theatre_schema::{EventKind, Tick};
use theatre_state::{Holder, ObjectId, holding_changes, member_changes, with_ids_replaced};
use theatre_storage::spool::SECRET_MASK;

use super::Writer;
use crate::fields::{Name, SCRIPT_TYPE};
use crate::hash::{self, ValueHash, mix};
use crate::subject::{Identity, Subject};

/// The id of a variable's name, and the keys that lead through its containers.
type Place = (u32, Box<str>);

/// What one holder holds.
#[derive(Default)]
struct Held {
    counted: FxHashMap<Place, ObjectId>,
    /// What has been put into places since they were last counted.
    changed: FxHashMap<Place, Option<ObjectId>>,
}

#[derive(Default)]
pub(super) struct Objects {
    /// The holders have the same ids as in `Writer::subjects`.
    held: FxHashMap<i32, Held>,
    /// These hold what has happened since the last frame that was not skipped.
    changed_holders: FxHashSet<i32>,
    released: FxHashSet<ObjectId>,
    /// The ids that renumbered objects had at first, by which they are still known here.
    first_ids: FxHashMap<ObjectId, ObjectId>,
}

impl Objects {
    fn first_id(&self, id: ObjectId) -> ObjectId {
        self.first_ids.get(&id).copied().unwrap_or(id)
    }
}

impl Writer {
    pub(super) fn apply_to_objects(&mut self, tick: &Tick) {
        self.objects.first_ids.extend(tick.renumbered.iter().map(|change| (change.to, change.from)));
        // After a skipped frame, one run may be listening to an object that the other has not found.
        let is_listening = !self.follows_skipped;
        let signals = tick.events.iter().filter(|event| is_listening && event.kind() == EventKind::Signal);
        for (id, name) in signals.filter_map(|signal| signal.object_id.zip(signal.name_id)) {
            self.count_event(-self.objects.first_id(id), Name::Signal(name), true);
        }
        for record in &tick.objects {
            let id = self.objects.first_id(record.object_id);
            self.objects.released.remove(&id);
            self.subjects.entry(-id).or_insert_with(|| Subject::new(record.type_id, None)).type_id = record.type_id;
        }
        for (id, name, value) in member_changes(tick) {
            self.set(-self.objects.first_id(id), Name::Property(name), self.hasher.hash(value));
        }
        for (holder, name, keys, object) in holding_changes(tick) {
            let holder = match holder {
                Holder::Node(id) => id,
                Holder::Object(id) => -self.objects.first_id(id),
                Holder::Static => self.static_variable(name),
            };
            let place = (name, with_ids_replaced(keys, |id| self.objects.first_id(id)).into());
            let object = object.map(|id| self.objects.first_id(id));
            let held = self.objects.held.entry(holder).or_default();
            if held.counted.get(&place).copied() == object {
                held.changed.remove(&place);
            } else {
                held.changed.insert(place, object);
                self.objects.changed_holders.insert(holder);
            }
        }
        tick.released.iter().for_each(|id| self.release(self.objects.first_id(*id)));
        tick.removed.iter().for_each(|id| drop(self.objects.held.remove(id)));
    }

    /// Gives the id of the subject that stands for a static variable.
    fn static_variable(&mut self, name: u32) -> i32 {
        let id = i32::MAX - name as i32;
        self.subjects.entry(id).or_insert_with(|| {
            let place = self.fields.names.get(name as usize).and_then(|name| name.rsplit_once(':'));
            let script = place.map_or("", |(script, _)| script);
            Subject::new(SCRIPT_TYPE, Some(Identity::of_root(script, hash::of_text(script))))
        });
        id
    }

    /// An object that is released and found again in skipped frames keeps its identity, since another run may not have
    /// noticed either.
    fn release(&mut self, id: ObjectId) {
        let Some(object) = self.subjects.get_mut(&-id) else { return };
        if object.identity.is_none() {
            self.subjects.remove(&-id);
            self.objects.held.remove(&-id);
            return;
        }
        for (index, slot) in object.slots.iter_mut().enumerate() {
            slot.latest = ValueHash::default();
            if !std::mem::replace(&mut slot.is_pending, true) {
                self.pending.push((-id, index));
            }
        }
        if let Some(held) = self.objects.held.get_mut(&-id) {
            held.changed = held.counted.keys().map(|place| (place.clone(), None)).collect();
            self.objects.changed_holders.insert(-id);
        }
        self.objects.released.insert(id);
    }

    /// Counts the places that hold another object now. New objects get their identities breadth first.
    pub(super) fn count_holdings(&mut self) {
        for id in take(&mut self.objects.released) {
            self.objects.held.remove(&-id);
            if let Some(mut object) = self.subjects.remove(&-id) {
                object.move_changes(&self.fields, self.block_start, &mut self.block);
            }
        }
        let is_identified = |id: &i32| self.subjects.get(id).is_some_and(|holder| holder.identity.is_some());
        let mut holders: Vec<_> = take(&mut self.objects.changed_holders).into_iter().filter(is_identified).collect();
        while !holders.is_empty() {
            let new = self.identify_objects_in(&holders);
            holders.iter().for_each(|holder| self.count_places(*holder));
            holders = new;
        }
    }

    /// Returns the ids of the subjects that have now got an identity. Of several places, the one with the lowest hash
    /// counts, so that their order does not matter.
    fn identify_objects_in(&mut self, holders: &[i32]) -> Vec<i32> {
        let mut best = FxHashMap::<ObjectId, Identity>::default();
        for id in holders {
            let Some((holder, held)) = self.subjects.get(id).zip(self.objects.held.get(id)) else { continue };
            let Some(identity) = &holder.identity else { continue };
            for ((name, keys), object) in &held.changed {
                let is_new = |id: &ObjectId| self.subjects.get(&-id).is_some_and(|object| object.identity.is_none());
                let Some(object) = object.filter(is_new) else { continue };
                let Some(field) = self.fields.index(holder.type_id, Name::Holding(*name)) else { continue };
                let field = &self.fields.all[field];
                let key =
                    [field.name_hash, self.hasher.keys(keys), self.frame as u64].into_iter().fold(identity.key, mix);
                let rank = (identity.is_layout || field.is_layout, key);
                if best.get(&object).is_none_or(|other| rank < (other.is_layout, other.key)) {
                    best.insert(object, identity.of_held(key, field, !keys.is_empty(), keys.contains(SECRET_MASK)));
                }
            }
        }
        let new = best.keys().map(|id| -id).collect();
        for (id, identity) in best {
            let Some(object) = self.subjects.get_mut(&-id) else { continue };
            object.identity = Some(identity);
            for (index, slot) in object.slots.iter_mut().enumerate() {
                if !std::mem::replace(&mut slot.is_pending, true) {
                    self.pending.push((-id, index));
                }
            }
        }
        new
    }

    fn count_places(&mut self, holder: i32) {
        let Some(held) = self.objects.held.get_mut(&holder) else { return };
        for ((name, keys), object) in take(&mut held.changed) {
            let identity = object.and_then(|id| self.subjects.get(&-id)?.identity.as_ref());
            let value = mix(self.hasher.keys(&keys), identity.map_or(0, |identity| identity.key));
            let Some(subject) = self.subjects.get_mut(&holder) else { continue };
            let index = subject.slot_index(Name::Holding(name), &mut self.fields);
            subject.slots[index].latest.is_masked = keys.contains(SECRET_MASK);
            subject.count(index, value, self.frame, &mut self.fields, &mut self.sums);
            match object {
                Some(object) => held.counted.insert((name, keys), object),
                None => held.counted.remove(&(name, keys)),
            };
        }
    }
}
