//! Reads the heap from one object or container, and notes what was read. A result that was computed from those reads
//! holds until one of their entries changes, and checking that is much cheaper than computing it again.

use std::cell::Ref;
use std::hash::Hasher;

use rustc_hash::{FxHashMap, FxHasher};
use theatre_engine::value::Limits;

use super::by_identity::Shared;
use super::fingerprint::Fingerprint;
use super::heap::{Entry, Heap, Held};

/// An item of one of the entries that were read.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Place {
    /// The index among the [`Dependencies`].
    pub(super) entry: u32,
    pub(super) index: u32,
}

/// A value that this sample has met.
#[derive(Clone, Copy)]
pub(super) struct Found {
    pub(super) fingerprint: Fingerprint,
    pub(super) held: Held,
    /// Where the value was found. It is `None` for the value at which the reading starts.
    pub(super) place: Option<Place>,
}

#[derive(Default)]
pub(super) struct Dependencies {
    /// The entries that were read. Each comes after the entry in which it was found.
    list: Vec<Dependency>,
    /// The sample that made the reads, or 0 if none has.
    sample: u64,
}

struct Dependency {
    entry: Shared<Entry>,
    found_at: Option<Place>,
    /// How many of its first items were read.
    count: usize,
}

pub(super) struct Reader<'a> {
    pub(super) heap: &'a mut Heap,
    pub(super) dependencies: Dependencies,
    indices: FxHashMap<Fingerprint, u32>,
}

/// How much more of a container fits within the limits of a recorded value.
struct Budget {
    items: usize,
    is_too_deep: bool,
}

impl Dependencies {
    /// Makes the same reads in this sample, and stops at the first change.
    pub(super) fn have_changed(&self, heap: &mut Heap, start: Held) -> bool {
        for dependency in &self.list {
            let entry = &mut *dependency.entry.borrow_mut();
            if !heap.is_open(entry) {
                let held = |place: Place| self.entry(place.entry).item(place.index as usize).held;
                heap.open(entry, dependency.found_at.map_or(start, held));
            }
            heap.read(entry, dependency.count);
            if entry.changed_in > self.sample {
                return true;
            }
        }
        self.sample == 0
    }

    pub(super) fn entry(&self, index: u32) -> Ref<'_, Entry> {
        self.list[index as usize].entry.borrow()
    }
}

impl<'a> Reader<'a> {
    pub(super) fn new(heap: &'a mut Heap) -> Self {
        Self {
            dependencies: Dependencies { list: Vec::new(), sample: heap.sample },
            heap,
            indices: FxHashMap::default(),
        }
    }

    /// Gives the index of the value's entry, if it has members or items.
    pub(super) fn open(&mut self, value: Found) -> Option<u32> {
        if let Some(index) = self.indices.get(&value.fingerprint) {
            return Some(*index);
        }
        let entry = self.heap.entry(value.fingerprint)?;
        self.heap.open(&mut entry.borrow_mut(), value.held);
        let index = self.dependencies.list.len() as u32;
        self.dependencies.list.push(Dependency { entry, found_at: value.place, count: 0 });
        self.indices.insert(value.fingerprint, index);
        Some(index)
    }

    /// Gives `None` past the entry's end.
    pub(super) fn item(&mut self, place: Place) -> Option<Found> {
        let (dependency, index) = (&mut self.dependencies.list[place.entry as usize], place.index as usize);
        let entry = &mut *dependency.entry.borrow_mut();
        if index >= entry.length {
            return None;
        }
        dependency.count = dependency.count.max(index + 1);
        self.heap.read(entry, index + 1);
        let item = entry.item(index);
        Some(Found { fingerprint: item.fingerprint, held: item.held, place: Some(place) })
    }

    /// Gives the fingerprint of as much of the value as is recorded, and says whether that is all of it.
    pub(super) fn content(&mut self, value: Found) -> (Fingerprint, bool) {
        let mut budget = Budget { items: Limits::BRIEF.items, is_too_deep: false };
        (self.content_within(value, &mut budget, 0), budget.items > 0 && !budget.is_too_deep)
    }

    fn content_within(&mut self, value: Found, budget: &mut Budget, depth: usize) -> Fingerprint {
        let Found { fingerprint, .. } = value;
        if !fingerprint.is_container() {
            return fingerprint;
        }
        if depth >= Limits::BRIEF.depth {
            budget.is_too_deep = true;
            return Fingerprint::of_items(fingerprint.kind, 0, 0);
        }
        let Some(entry) = self.open(value) else { return fingerprint };
        let (length, stride) = {
            let entry = self.dependencies.entry(entry);
            (entry.length, entry.items_per_element())
        };
        let mut hasher = FxHasher::default();
        for index in 0..length {
            if index.is_multiple_of(stride) {
                let Some(left) = budget.items.checked_sub(1) else { break };
                budget.items = left;
            }
            let Some(item) = self.item(Place { entry, index: index as u32 }) else { break };
            self.content_within(item, budget, depth + 1).add_to(&mut hasher);
        }
        Fingerprint::of_items(fingerprint.kind, hasher.finish(), length)
    }
}
