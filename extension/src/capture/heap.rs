//! Remembers what each object and container held when it was last read. Each has one entry, however many variables
//! lead to it, and each of its items is read at most once in a sample.

use std::rc::Rc;

use godot::prelude::*;
use rustc_hash::FxHashMap;
use theatre_engine::masking::masked;
use theatre_engine::value::{Limits, encode};
use theatre_schema::Variant as Value;

use super::by_identity::{ByIdentity, Shared};
use super::fingerprint::{Fingerprint, is_text};
use super::members::{Member, Members};
use crate::raw::{self, type_of};

pub(super) struct Heap {
    pub(super) members: Members,
    /// The number of the sample that is being taken. It starts at 1.
    pub(super) sample: u64,
    entries: ByIdentity<Entry>,
    /// The objects and containers that this sample has met. Until it ends, no thread can free one or reuse its address.
    held: Vec<Variant>,
    /// Those of them that this sample has recorded.
    encoded: FxHashMap<Fingerprint, Value>,
    size_method: StringName,
}

/// An index into the values that the heap holds. It is valid until the sample ends.
#[derive(Clone, Copy, Default)]
pub(super) struct Held(usize);

/// An object or a container. A container is known by its address, which a later one may reuse. That does no harm,
/// because the items are compared all the same.
pub(super) struct Entry {
    kind: i32,
    /// An object's recorded members. A container has none.
    members: Option<Rc<[Member]>>,
    /// The first members or items. A dictionary has two for each of its entries, the key and then the value.
    items: Vec<Item>,
    /// How many items there are in all.
    pub(super) length: usize,
    /// The last sample that found a change.
    pub(super) changed_in: u64,
    /// The last sample that read any of it, and how many of the items that sample has read.
    read_in: u64,
    read: usize,
    held: Held,
}

pub(super) struct Item {
    /// It is `UNREAD` if the engine could not give the item.
    pub(super) fingerprint: Fingerprint,
    /// Where the heap holds the value, if the value can keep an object or a container alive.
    pub(super) held: Held,
    /// A copy of the value, if the heap does not hold it.
    copy: Option<Variant>,
}

impl Default for Heap {
    fn default() -> Self {
        let (members, entries, held, encoded) = Default::default();
        Self { members, sample: 1, entries, held, encoded, size_method: "size".into() }
    }
}

impl Heap {
    pub(super) fn end_sample(&mut self) {
        self.sample += 1;
        self.held.clear();
        self.encoded = FxHashMap::default();
    }

    pub(super) fn hold(&mut self, value: &Variant) -> Held {
        self.held.push(value.clone());
        Held(self.held.len() - 1)
    }

    /// Gives the entry of a container that has items, or of an object that has recorded members.
    pub(super) fn entry(&mut self, identity: Fingerprint) -> Option<Shared<Entry>> {
        if let Some(entry) = self.entries.find(identity) {
            return Some(entry);
        }
        let members = self.members_of(identity);
        if members.is_none() && !identity.has_items() {
            return None;
        }
        let (kind, length) = (identity.kind, members.as_ref().map_or(0, |members| members.len()));
        let (items, held) = Default::default();
        Some(
            self.entries
                .add(identity, Entry { kind, members, items, length, changed_in: 0, read_in: 0, read: 0, held }),
        )
    }

    /// Gives `None` for anything but an object that has recorded members.
    pub(super) fn members_of(&mut self, identity: Fingerprint) -> Option<Rc<[Member]>> {
        let members = self.members.of(identity.object()?, identity.kind == Fingerprint::NODE_ITSELF);
        Some(members).filter(|members| !members.is_empty())
    }

    #[inline(always)]
    pub(super) fn is_open(&self, entry: &Entry) -> bool {
        entry.read_in == self.sample
    }

    /// Brings an entry's length up to date. This must come before its items are read in a sample.
    pub(super) fn open(&mut self, entry: &mut Entry, held: Held) {
        if self.is_open(entry) {
            return;
        }
        (entry.read_in, entry.read, entry.held) = (self.sample, 0, held);
        if entry.members.is_none() {
            let length = raw::length(&self.held[held.0], &self.size_method) * entry.items_per_element();
            if length != entry.length {
                (entry.length, entry.changed_in) = (length, self.sample);
                entry.items.truncate(length);
            }
        }
    }

    /// Brings the first `count` items of an open entry up to date.
    #[inline(always)]
    pub(super) fn read(&mut self, entry: &mut Entry, count: usize) {
        if entry.read < count {
            self.read_more(entry, count.next_multiple_of(entry.items_per_element()).min(entry.length));
        }
    }

    fn read_more(&mut self, entry: &mut Entry, count: usize) {
        // The value is taken out meanwhile, because its items are added to the same list.
        let holder = std::mem::take(&mut self.held[entry.held.0]);
        let (first, known) = (entry.read, entry.items.len());
        if known < count {
            entry.items.resize_with(count, || Item { fingerprint: Fingerprint::UNREAD, held: Held(0), copy: None });
        }
        let mut key =
            (entry.is_dictionary() && first > 0).then(|| self.value(&entry.items[first - 2]).cloned()).flatten();
        let is_dictionary = entry.is_dictionary();
        let mut index = first;
        while index < count {
            let item = &mut entry.items[index];
            let update = |value: &Variant| self.update(item, value);
            let has_changed = match &entry.members {
                Some(members) => members[index].read(&holder, update),
                None if !is_dictionary => raw::with_item(&holder, index, update),
                None if index.is_multiple_of(2) => {
                    key = if index == 0 {
                        raw::first_key(&holder)
                    } else {
                        key.and_then(|it| raw::next_key(&holder, it))
                    };
                    key.as_ref().map(update)
                }
                None => key.as_ref().and_then(|key| raw::with_entry(&holder, key, update)),
            };
            let has_changed = match has_changed {
                Some(has_changed) => has_changed,
                None => std::mem::replace(&mut item.fingerprint, Fingerprint::UNREAD) != Fingerprint::UNREAD,
            };
            if has_changed && index < known {
                entry.changed_in = self.sample;
            }
            index += 1;
        }
        entry.read = count;
        self.held[entry.held.0] = holder;
    }

    /// Says whether the item has changed.
    #[inline(always)]
    fn update(&mut self, item: &mut Item, value: &Variant) -> bool {
        let kind = type_of(value);
        let is_text = is_text(kind);
        // While there is a copy of a text, no other text can have its address.
        if is_text
            && kind == item.fingerprint.kind
            && let Some(copy) = &item.copy
            && raw::identity_bits(copy) == raw::identity_bits(value)
        {
            return false;
        }
        let fingerprint = Fingerprint::of_content(value);
        let has_changed = std::mem::replace(&mut item.fingerprint, fingerprint) != fingerprint;
        if kind >= VariantType::OBJECT.ord {
            (item.held, item.copy) = (self.hold(value), None);
        } else if has_changed || is_text {
            item.copy = Some(value.clone());
        }
        has_changed
    }

    /// Gives the value of an item that this sample has read.
    pub(super) fn value<'a>(&'a self, item: &'a Item) -> Option<&'a Variant> {
        let is_read = item.fingerprint != Fingerprint::UNREAD;
        is_read.then(|| item.copy.as_ref().unwrap_or_else(|| &self.held[item.held.0]))
    }

    /// Gives an item that this sample has read, as it is recorded.
    pub(super) fn encoded(&mut self, item: &Item) -> Value {
        if let Some(copy) = &item.copy {
            return brief(copy);
        }
        let value = &self.held[item.held.0];
        if item.fingerprint.has_items() || item.fingerprint.object().is_some() {
            self.encoded.entry(item.fingerprint).or_insert_with(|| brief(value)).clone()
        } else {
            brief(value)
        }
    }

    /// Gives the name of a member, the index of an item, or the key of a dictionary's value.
    pub(super) fn label(&self, entry: &Entry, index: usize) -> String {
        match entry.member_name(index) {
            Some(name) => name.into(),
            None if !entry.is_dictionary() => index.to_string(),
            None => self.value(&entry.items[index - 1]).map(|key| masked(&key.stringify())).unwrap_or_default(),
        }
    }
}

impl Entry {
    #[inline(always)]
    pub(super) fn item(&self, index: usize) -> &Item {
        &self.items[index]
    }

    pub(super) fn member_name(&self, index: usize) -> Option<&str> {
        Some(&self.members.as_ref()?[index].name)
    }

    #[inline(always)]
    fn is_dictionary(&self) -> bool {
        self.kind == VariantType::DICTIONARY.ord
    }

    #[inline(always)]
    pub(super) fn items_per_element(&self) -> usize {
        if self.is_dictionary() { 2 } else { 1 }
    }
}

pub(super) fn brief(value: &Variant) -> Value {
    encode(value, Limits::BRIEF)
}
