//! Lists the values that are nested in an object or a container: the members of objects, and the items of a container
//! that is too large to be one value. A listing does not depend on the variable that holds it, so variables share it.

use std::hash::BuildHasher;
use std::rc::Rc;

use godot::prelude::*;
use rustc_hash::FxBuildHasher;
use theatre_schema::Variant as Value;

use super::fingerprint::Fingerprint;
use super::heap::Heap;
use super::reader::{Dependencies, Found, Place, Reader};

const MOST_VISITS: usize = 256;
const DEEPEST: usize = 6;

/// The values nested in one object or container. Their names and values can be read only in a sample that has made or
/// checked the listing.
#[derive(Default)]
pub(super) struct Listing {
    pub(super) dependencies: Dependencies,
    pub(super) parts: Rc<[Part]>,
    /// The objects that have members.
    pub(super) objects: Vec<(Option<StepId>, InstanceId)>,
    /// A hash of those objects and their paths.
    pub(super) objects_hash: u64,
    steps: Vec<Step>,
}

/// A nested value that is recorded.
#[derive(PartialEq)]
pub(super) struct Part {
    pub(super) path_hash: u64,
    pub(super) fingerprint: Fingerprint,
    pub(super) step: StepId,
}

/// An index among a listing's steps.
pub(super) type StepId = u32;

/// The last step of the path to a value.
struct Step {
    above: Option<StepId>,
    place: Place,
}

#[derive(Clone, Copy, Default)]
struct Path {
    step: Option<StepId>,
    hash: u64,
    depth: usize,
}

struct Walk<'a> {
    reader: Reader<'a>,
    listing: Listing,
    parts: Vec<Part>,
    /// The objects that the current path leads through.
    open_objects: Vec<InstanceId>,
    visits: usize,
}

impl Listing {
    /// Lists the value again. Unchanged parts keep their address, so a variable can see by the address that nothing
    /// changed.
    pub(super) fn renew(&mut self, start: Found, heap: &mut Heap) {
        let (listing, parts, open_objects) = Default::default();
        let mut walk = Walk { reader: Reader::new(heap), listing, parts, open_objects, visits: 0 };
        walk.descend(start, Path::default(), None);
        let parts = if *self.parts == *walk.parts { self.parts.clone() } else { walk.parts.into() };
        *self = Self { dependencies: walk.reader.dependencies, parts, ..walk.listing };
    }

    /// Gives a name such as `bag:0:count`.
    pub(super) fn name(&self, variable: &str, step: Option<StepId>, heap: &Heap) -> String {
        let Some(step) = step else { return variable.into() };
        let Step { above, place } = self.steps[step as usize];
        let mut name = self.name(variable, above, heap);
        let label = heap.label(&self.dependencies.entry(place.entry), place.index as usize);
        if !name.is_empty() && !label.is_empty() {
            name.push(':');
        }
        name + &label
    }

    pub(super) fn value(&self, part: &Part, heap: &mut Heap) -> Value {
        let place = self.steps[part.step as usize].place;
        heap.encoded(self.dependencies.entry(place.entry).item(place.index as usize))
    }
}

impl Walk<'_> {
    /// `is_whole` says whether a container fits in one recorded value, if that is known already.
    fn descend(&mut self, value: Found, path: Path, is_whole: Option<bool>) {
        if path.depth >= DEEPEST {
            return;
        }
        if let Some(id) = value.fingerprint.object() {
            self.object(value, id, path);
        } else if [VariantType::ARRAY.ord, VariantType::DICTIONARY.ord].contains(&value.fingerprint.kind) {
            let is_whole = is_whole.unwrap_or_else(|| self.reader.content(value).1);
            self.container(value, path, is_whole);
        }
    }

    fn container(&mut self, value: Found, path: Path, is_whole: bool) {
        let Some(entry) = self.reader.open(value) else { return };
        let stride = self.reader.dependencies.entry(entry).items_per_element();
        for index in (stride as u32 - 1..).step_by(stride) {
            let place = Place { entry, index };
            let Some(item) = self.reader.item(place) else { break };
            self.visits += 1;
            if item.fingerprint.kind >= VariantType::OBJECT.ord
                && let Some(hash) = if stride == 1 { Some(index.into()) } else { self.key_hash(place) }
            {
                self.visit(item, place, hash, path, !is_whole && item.fingerprint.is_container());
            }
            if self.visits >= MOST_VISITS {
                break;
            }
        }
    }

    /// An entry with an object as its key is skipped, because the key's text would differ in each run.
    fn key_hash(&self, value: Place) -> Option<u64> {
        let entry = self.reader.dependencies.entry(value.entry);
        let key =
            Some(entry.item(value.index as usize - 1)).filter(|it| it.fingerprint.kind != VariantType::OBJECT.ord);
        Some(self.reader.heap.value(key?)?.hash_u32().into())
    }

    fn object(&mut self, value: Found, id: InstanceId, path: Path) {
        if self.open_objects.contains(&id) {
            return;
        }
        let Some(entry) = self.reader.open(value) else { return };
        self.listing.objects_hash = FxBuildHasher.hash_one((self.listing.objects_hash, path.hash, id));
        self.listing.objects.push((path.step, id));
        self.open_objects.push(id);
        for index in 0..MOST_VISITS.saturating_sub(self.visits) {
            let place = Place { entry, index: index as u32 };
            let Some(member) = self.reader.item(place) else { break };
            self.visits += 1;
            if member.fingerprint != Fingerprint::UNREAD {
                let hash = FxBuildHasher.hash_one(self.reader.dependencies.entry(entry).member_name(index));
                self.visit(member, place, hash, path, true);
            }
        }
        self.open_objects.pop();
    }

    fn visit(&mut self, value: Found, place: Place, step_hash: u64, above: Path, is_recorded: bool) {
        let step = self.listing.steps.len() as StepId;
        self.listing.steps.push(Step { above: above.step, place });
        let hash = FxBuildHasher.hash_one((above.hash, above.depth, step_hash));
        let is_whole = is_recorded.then(|| {
            let (fingerprint, is_whole) = self.reader.content(value);
            self.parts.push(Part { path_hash: hash, fingerprint, step });
            is_whole
        });
        self.descend(value, Path { step: Some(step), hash, depth: above.depth + 1 }, is_whole);
    }
}
