//! Finds the variables of a GDScript instance where the engine keeps them. Looking at one there is over ten times as fast
//! as asking for it by name. No interface promises the layout, so it is measured on a small script first. If it is not
//! as expected, no variable is found, and all are read by name.

use std::hash::BuildHasher;
use std::sync::LazyLock;
use std::sync::atomic::Ordering::Relaxed;

use godot::classes::GDScript;
use godot::prelude::*;
use rustc_hash::FxBuildHasher;

use super::{Address, plain_bits};
use crate::globals::SHARED;

/// An object points to its script instance within this many words. A `Resource` is longer than that.
const SEARCHED_WORDS: usize = 32;
/// Its variables have types, because a project may count an untyped one as an error.
const PROBE: &str = "extends Resource\nvar first: int = 71\nvar second: int = 72\nvar third: int = 73\n";

static LAYOUT: LazyLock<Option<InstanceLayout>> = LazyLock::new(InstanceLayout::measure);

#[derive(Clone, Copy, PartialEq)]
struct InstanceLayout {
    /// The word of an object that points to its script instance.
    word: usize,
    /// The first word of every GDScript instance, and of no other language's.
    vtable: usize,
}

/// The start of a GDScript instance in a debug build of the engine.
#[repr(C)]
struct Instance {
    vtable: usize,
    owner_id: i64,
    owner: usize,
    script: usize,
    buckets: [usize; 2],
    first_index: *const Index,
    last_index: usize,
    capacity: u32,
    count: u32,
    /// An empty field that the engine's vectors start with.
    padding: usize,
    variables: *const Variant,
}

/// An entry of an instance's list of the indices of its variables.
#[repr(C)]
struct Index {
    next: *const Index,
    previous: *const Index,
    name: usize,
    index: u32,
}

/// Where the instances of one script keep a variable.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Storage {
    layout: InstanceLayout,
    script: usize,
    count: u32,
    index: u32,
    /// A hash of all the script's variables in their order.
    order: u64,
}

impl Instance {
    fn indices(&self) -> impl Iterator<Item = &Index> {
        // SAFETY: the list belongs to the instance, whose layout has been checked.
        unsafe { std::iter::successors(self.first_index.as_ref(), |entry| entry.next.as_ref()) }
    }

    fn order(&self) -> u64 {
        self.indices().fold(0, |hash, entry| FxBuildHasher.hash_one((hash, entry.name, entry.index)))
    }
}

impl InstanceLayout {
    fn measure() -> Option<Self> {
        let (mut script, mut probe) = (GDScript::new_gd(), Resource::new_gd());
        script.set_source_code(PROBE);
        (script.reload() == godot::global::Error::OK).then_some(())?;
        let object = Address::of(probe.instance_id())?;
        // SAFETY: the probe is alive, and longer than this.
        let words = || unsafe { object.0.cast::<[usize; SEARCHED_WORDS]>().read_volatile() };
        let before = words();
        probe.set_script(&script);
        let after = words();
        let word = (0..SEARCHED_WORDS).find(|word| before[*word] != after[*word])?;
        let is_pointer = |word: usize| word > 1 << 16 && word.is_multiple_of(align_of::<Instance>());
        (before[word] == 0 && is_pointer(after[word])).then_some(())?;
        // SAFETY: setting a script has stored this pointer. Those in the instance are followed only after its other
        // fields have proved to be as expected.
        let instance = unsafe { &*(after[word] as *const Instance) };
        let is_expected = (instance.owner_id, instance.owner) == (probe.instance_id().to_i64(), object.0 as usize)
            && instance.script == Address::of(script.instance_id())?.0 as usize
            && instance.count == 3
            && [instance.first_index as usize, instance.variables as usize].into_iter().all(is_pointer);
        let layout = is_expected.then_some(Self { word, vtable: instance.vtable })?;
        let finds = |(name, expected): (&str, u64)| {
            // SAFETY: the probe is alive.
            let value = layout.storage(probe.instance_id(), &name.into()).and_then(|it| unsafe { object.variable(it) });
            value.and_then(plain_bits) == Some([expected, 0])
        };
        [("first", 71), ("third", 73)].into_iter().all(finds).then_some(layout)
    }

    /// # Safety
    /// The object is alive, and keeps its script for as long as the result is used.
    #[inline(always)]
    unsafe fn instance<'a>(self, object: Address) -> Option<&'a Instance> {
        // SAFETY: the word was measured, and the instance of any language starts with its table of methods.
        unsafe {
            let instance = object.0.cast::<*const usize>().add(self.word).read();
            (*instance.as_ref()? == self.vtable).then(|| &*instance.cast::<Instance>())
        }
    }

    fn storage(self, object: InstanceId, name: &StringName) -> Option<Storage> {
        let name_bits = super::identity_bits(&name.to_variant()) as usize;
        // SAFETY: the object is alive, and no code of the game runs meanwhile.
        let instance = unsafe { self.instance(Address::of(object)?)? };
        let index = instance.indices().find(|entry| entry.name == name_bits)?.index;
        let Instance { script, count, .. } = *instance;
        (index < count).then(|| Storage { layout: self, script, count, index, order: instance.order() })
    }
}

impl Storage {
    /// Gives `None` unless the object has a GDScript with this variable.
    pub(crate) fn of(object: InstanceId, name: &StringName) -> Option<Self> {
        LAYOUT.as_ref()?.storage(object, name)
    }

    /// Checks whether the object's script has been reloaded with other variables.
    pub(crate) fn review(self, object: InstanceId) {
        // SAFETY: the address is fresh.
        let instance = Address::of(object).and_then(|object| unsafe { self.layout.instance(object) });
        if instance.is_some_and(|instance| instance.script == self.script && instance.order() != self.order) {
            SHARED.has_reordered_script.store(true, Relaxed);
        }
    }
}

impl Address {
    /// # Safety
    /// No code of the game has run since the address was taken.
    #[inline(always)]
    pub(crate) unsafe fn has_script_of(self, storage: Storage) -> bool {
        // SAFETY: the caller vouches for the object.
        unsafe { storage.layout.instance(self) }.is_some_and(|instance| instance.script == storage.script)
    }

    /// Gives `None` if the object has another script now. A reloaded script may have put its variables in another order.
    ///
    /// # Safety
    /// No code of the game has run since the address was taken, and none runs while the result is used.
    #[inline(always)]
    pub(crate) unsafe fn variable<'a>(self, storage: Storage) -> Option<&'a Variant> {
        // SAFETY: the caller vouches for the object, and the index is below the count.
        unsafe {
            let instance = storage.layout.instance(self)?;
            let is_same = (instance.script, instance.count) == (storage.script, storage.count)
                && !SHARED.has_reloaded_script.load(Relaxed)
                && !SHARED.has_reordered_script.load(Relaxed);
            is_same.then(|| &*instance.variables.add(storage.index as usize))
        }
    }
}
