//! Reads arrays, dictionaries and texts where the engine keeps them, without copying each item.

use std::hash::Hasher;
use std::ops::ControlFlow;
use std::ptr;
use std::sync::LazyLock;

use godot::prelude::*;
use godot::sys::{self, interface_fn};
use rustc_hash::FxHasher;

use super::{count_reads, data_of, first_key, identity_bits, next_key, plain_bits, type_of, with_entry};

/// Skimming this many items takes as long as reading one by its index.
const SKIMMED_PER_READ: usize = 16;

/// A method of a built-in type that takes no arguments and returns an integer.
struct Count(sys::GDExtensionPtrBuiltInMethod);

static ARRAY_SIZE: LazyLock<Count> = LazyLock::new(|| Count::of(VariantType::ARRAY, "size"));
static ARRAY_TYPE: LazyLock<Count> = LazyLock::new(|| Count::of(VariantType::ARRAY, "get_typed_builtin"));
static DICTIONARY_SIZE: LazyLock<Count> = LazyLock::new(|| Count::of(VariantType::DICTIONARY, "size"));
/// No interface promises how a dictionary is laid out, so the layout is checked before it is used.
static HAS_LINKED_ENTRIES: LazyLock<bool> = LazyLock::new(has_linked_entries);

impl Count {
    fn of(kind: VariantType, method: &str) -> Self {
        const SIGNATURE_HASH: i64 = 3_173_160_232;
        let (kind, method) = (kind.ord as sys::GDExtensionVariantType, StringName::from(method));
        // SAFETY: the name outlives the call.
        Self(unsafe { interface_fn!(variant_get_ptr_builtin_method)(kind, method.string_sys(), SIGNATURE_HASH) })
    }

    /// # Safety
    /// `value` has the type of this method.
    #[inline(always)]
    unsafe fn call(&self, value: &Variant) -> i64 {
        // SAFETY: an array or a dictionary lies in its Variant's data.
        unsafe { self.call_on(data_of(value).cast_mut().cast()) }
    }

    /// # Safety
    /// `value` points to a value of this method's type.
    #[inline(always)]
    unsafe fn call_on(&self, value: sys::GDExtensionTypePtr) -> i64 {
        let (method, mut count) = (self.0.expect("the engine has it"), 0_i64);
        // SAFETY: the caller vouches for the value, and the hash for the signature.
        unsafe { method(value, ptr::null(), (&raw mut count).cast(), 0) };
        count
    }
}

/// What reads one type of packed array.
struct Packed {
    size: Count,
    /// It finds the array that a Variant refers to.
    array_of: sys::GDExtensionVariantGetInternalPtrFunc,
}

static PACKED: LazyLock<Vec<Packed>> = LazyLock::new(|| {
    let packed = |ord| Packed {
        size: Count::of(VariantType { ord }, "size"),
        // SAFETY: the engine takes any type.
        array_of: unsafe { interface_fn!(variant_get_ptr_internal_getter)(ord as sys::GDExtensionVariantType) },
    };
    (VariantType::PACKED_BYTE_ARRAY.ord..=VariantType::PACKED_VECTOR4_ARRAY.ord).map(packed).collect()
});

impl Packed {
    #[inline]
    fn of(value: &Variant) -> Option<(&'static Self, sys::GDExtensionTypePtr)> {
        let packed = PACKED.get(usize::try_from(type_of(value) - VariantType::PACKED_BYTE_ARRAY.ord).ok()?)?;
        // SAFETY: the getter is for the value's type, and changes nothing.
        Some((packed, unsafe { packed.array_of?(value.var_sys().cast_mut().cast()) }.cast()))
    }
}

/// Gives the bytes of a packed array's first items. It gives `None` for any other value, and for an array of texts.
pub(crate) fn packed_bytes(value: &Variant, most: usize) -> Option<&[u8]> {
    use VariantType as T;
    let (packed, array) = Packed::of(value)?;
    // SAFETY: each function gets an array of its type, and gives null if that is empty.
    unsafe {
        macro_rules! first {
            ($function:ident, $item:ty) => {
                (interface_fn!($function)(array.cast_const().cast(), 0) as *const u8, size_of::<$item>())
            };
        }
        let count = most.min(packed.size.call_on(array) as usize);
        let (first, item_bytes) = match (T { ord: type_of(value) }) {
            T::PACKED_BYTE_ARRAY => first!(packed_byte_array_operator_index_const, u8),
            T::PACKED_INT32_ARRAY => first!(packed_int32_array_operator_index_const, i32),
            T::PACKED_INT64_ARRAY => first!(packed_int64_array_operator_index_const, i64),
            T::PACKED_FLOAT32_ARRAY => first!(packed_float32_array_operator_index_const, f32),
            T::PACKED_FLOAT64_ARRAY => first!(packed_float64_array_operator_index_const, f64),
            T::PACKED_VECTOR2_ARRAY => first!(packed_vector2_array_operator_index_const, Vector2),
            T::PACKED_VECTOR3_ARRAY => first!(packed_vector3_array_operator_index_const, Vector3),
            T::PACKED_VECTOR4_ARRAY => first!(packed_vector4_array_operator_index_const, Vector4),
            T::PACKED_COLOR_ARRAY => first!(packed_color_array_operator_index_const, Color),
            _ => return None,
        };
        (!first.is_null()).then(|| std::slice::from_raw_parts(first, item_bytes * count))
    }
}

/// The number of a container's items.
#[inline]
pub(crate) fn length(container: &Variant) -> usize {
    // SAFETY: each method gets a value of its type.
    unsafe {
        match (VariantType { ord: type_of(container) }) {
            VariantType::ARRAY => ARRAY_SIZE.call(container) as usize,
            VariantType::DICTIONARY => DICTIONARY_SIZE.call(container) as usize,
            _ => Packed::of(container).map_or(0, |(packed, array)| packed.size.call_on(array) as usize),
        }
    }
}

/// Whether this is a typed array whose items can be neither objects nor containers.
pub(crate) fn has_only_plain_items(array: &Variant) -> bool {
    // SAFETY: the method gets an array.
    type_of(array) == VariantType::ARRAY.ord
        && (1..VariantType::OBJECT.ord.into()).contains(&unsafe { ARRAY_TYPE.call(array) })
}

/// An item in its array. Another thread may move it at any moment, so nothing that it points to can be reached.
#[derive(Clone, Copy)]
pub(crate) struct Glimpse<'a>(&'a Variant);

impl Glimpse<'_> {
    #[inline(always)]
    pub(crate) fn kind(self) -> i32 {
        type_of(self.0)
    }

    #[inline(always)]
    pub(crate) fn plain_bits(self) -> Option<[u64; 2]> {
        plain_bits(self.0)
    }

    #[inline(always)]
    pub(crate) fn identity_bits(self) -> u64 {
        identity_bits(self.0)
    }
}

/// Offers at most `most` items of an array, from `start` on, until one is refused. Gives the number that were accepted,
/// which is 0 for any other container. `accept` must not run code of the game.
#[inline(always)]
pub(crate) fn skim(
    array: &Variant,
    start: usize,
    most: usize,
    mut accept: impl FnMut(usize, Glimpse) -> bool,
) -> usize {
    if type_of(array) != VariantType::ARRAY.ord {
        return 0;
    }
    let count = length(array).saturating_sub(start).min(most);
    // SAFETY: the engine gives null past the end, and an array's items are contiguous.
    let items = unsafe {
        let first = interface_fn!(array_operator_index_const)(data_of(array).cast(), start as i64);
        if first.is_null() {
            return 0;
        }
        std::slice::from_raw_parts(first.cast::<Variant>().cast_const(), count)
    };
    let accepted = items.iter().enumerate().take_while(|(offset, item)| accept(start + offset, Glimpse(item))).count();
    count_reads(1 + accepted / SKIMMED_PER_READ);
    accepted
}

/// An entry of a dictionary, in the engine's list of them.
#[repr(C)]
struct Entry {
    next: *const Entry,
    previous: *const Entry,
    key: Variant,
    value: Variant,
}

/// The start of a dictionary's data.
#[repr(C)]
struct Table {
    other_fields: [usize; 4],
    first: *const Entry,
}

/// # Safety
/// `dictionary` is one, and has the key.
unsafe fn entry_of(dictionary: &Variant, key: &Variant) -> *const Entry {
    // SAFETY: the caller vouches for both.
    let value = unsafe { interface_fn!(dictionary_operator_index_const)(data_of(dictionary).cast(), key.var_sys()) };
    value.cast::<Entry>().wrapping_byte_sub(std::mem::offset_of!(Entry, value))
}

/// # Safety
/// `dictionary` is one. Its data is larger than a `Table` in any layout.
#[inline(always)]
unsafe fn first_entry(dictionary: &Variant) -> *const Entry {
    // SAFETY: the caller vouches for it.
    unsafe { (*(identity_bits(dictionary) as *const Table)).first }
}

fn has_linked_entries() -> bool {
    let dictionary = vdict! {7 => 8, 9 => 10}.to_variant();
    // SAFETY: it has both keys. An entry is read only after the dictionary's own pointer has confirmed where it starts.
    unsafe {
        let [first, second] = [7, 9].map(|key| entry_of(&dictionary, &key.to_variant()));
        first_entry(&dictionary) == first
            && ((*first).next, (*first).previous) == (second, ptr::null())
            && ((*second).next, (*second).previous) == (ptr::null(), first)
            && plain_bits(&(*second).key) == Some([9, 0])
    }
}

/// How dictionaries are read.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum DictionaryAccess {
    /// Each key is looked up, which bears with another thread that changes the dictionary meanwhile.
    #[default]
    ByKey,
    /// The engine's list of entries is followed, which is over ten times as fast.
    InPlace,
}

impl DictionaryAccess {
    /// Visits a dictionary's keys and values in order, starting at the key `from` if there is one. It visits none if
    /// the dictionary lacks that key. `visit` must not run code of the game.
    #[inline(always)]
    pub(crate) fn visit<B>(
        self,
        dictionary: &Variant,
        from: Option<&Variant>,
        mut visit: impl FnMut(&Variant, &Variant) -> ControlFlow<B>,
    ) -> ControlFlow<B> {
        if type_of(dictionary) != VariantType::DICTIONARY.ord || from.is_some_and(|key| !has_key(dictionary, key)) {
            return ControlFlow::Continue(());
        }
        if self == Self::InPlace && *HAS_LINKED_ENTRIES {
            // SAFETY: the layout has been checked, the dictionary has the key, and nothing changes it meanwhile.
            unsafe {
                let mut next = from.map_or_else(|| first_entry(dictionary), |key| entry_of(dictionary, key));
                while let Some(entry) = next.as_ref() {
                    count_reads(1);
                    visit(&entry.key, &entry.value)?;
                    next = entry.next;
                }
            }
        } else {
            let mut next = from.cloned().or_else(|| first_key(dictionary));
            while let Some(key) = next {
                with_entry(dictionary, &key, |value| visit(&key, value)).unwrap_or(ControlFlow::Continue(()))?;
                next = next_key(dictionary, key);
            }
        }
        ControlFlow::Continue(())
    }
}

pub(crate) fn has_key(dictionary: &Variant, key: &Variant) -> bool {
    with_entry(dictionary, key, |_| ()).is_some()
}

/// Hashes the characters of a `String`, and gives `None` for any other value. The engine's own hash has only 32 bits,
/// and is the same for many short texts.
#[inline]
pub(crate) fn string_hash(value: &Variant) -> Option<u64> {
    if type_of(value) != VariantType::STRING.ord {
        return None;
    }
    let mut hasher = FxHasher::default();
    if identity_bits(value) != 0 {
        // SAFETY: a string that has data ends with a zero, and the Variant keeps the data alive.
        let characters = unsafe {
            let start = interface_fn!(string_operator_index_const)(data_of(value).cast(), 0).cast::<u32>();
            let length = (0..).take_while(|index| start.add(*index).read() != 0).count();
            std::slice::from_raw_parts(start.cast::<u8>(), length * size_of::<u32>())
        };
        hasher.write(characters);
    }
    Some(hasher.finish())
}
