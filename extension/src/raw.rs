//! Makes the most frequent calls directly through the engine's C interface, at about 7 ns each. Through gdext's safeguards
//! each costs over 100 ns, which would make a sample slower than the same loop in GDScript.
#![allow(unsafe_code)]

mod containers;
mod variables;

use std::marker::PhantomData;
use std::mem::{ManuallyDrop, MaybeUninit, offset_of};
use std::ptr;
use std::sync::LazyLock;
use std::sync::atomic::Ordering::Relaxed;

use godot::prelude::*;
use godot::sys::{self, interface_fn};

pub(crate) use self::containers::{
    DictionaryAccess, Glimpse, has_key, has_only_plain_items, length, packed_bytes, skim, string_hash,
};
pub(crate) use self::variables::Storage;
use crate::globals::SHARED;

/// What a getter returns. Each discriminant is the engine's hash of the signature "const, no
/// arguments, this result", so the engine itself refuses a method that has another.
#[derive(Clone, Copy, PartialEq)]
#[repr(i64)]
pub(crate) enum Returns {
    Bool = 36_873_697,
    Int = 3_905_245_786,
    Float = 1_740_695_150,
    Vector2 = 3_341_600_327,
    Vector3 = 3_360_562_783,
    Rect2 = 1_639_390_495,
    Aabb = 1_068_685_055,
    Color = 3_444_240_500,
    Transform2D = 3_814_499_831,
    Transform3D = 3_229_777_777,
    ProcessMode = 739_966_102,
    MouseFilter = 1_572_545_674,
}

/// The same signature hashes as in [`Returns`], for getters that return a resource.
#[derive(Clone, Copy)]
#[repr(i64)]
pub(crate) enum ResourceKind {
    Texture = 3_635_182_373,
    Mesh = 1_808_005_922,
    Material = 5_934_680,
    Stream = 160_907_539,
    Shape2D = 522_005_891,
    Shape3D = 3_214_262_478,
}

#[derive(Clone, Copy)]
pub(crate) struct ResourceGetter(sys::GDExtensionMethodBindPtr);

/// A getter that returns a `StringName` or a `String`.
#[derive(Clone, Copy)]
pub(crate) struct NameGetter {
    bind: sys::GDExtensionMethodBindPtr,
    returns_string: bool,
}

/// The address of the bind of `RefCounted.unreference`.
static UNREFERENCE: LazyLock<usize> =
    LazyLock::new(|| bind(&"RefCounted".into(), "unreference", 2_240_911_060).expect("the engine has it") as usize);

/// A method of one engine class.
#[derive(Clone, Copy)]
pub(crate) struct Getter {
    bind: sys::GDExtensionMethodBindPtr,
    pub(crate) returns: Returns,
}

/// A buffer for the largest of [`Returns`]. A smaller result leaves the rest zero.
#[derive(Clone, Copy)]
#[repr(C, align(8))]
pub(crate) struct Returned(pub(crate) [f32; 12]);

impl Returned {
    pub(crate) fn word(&self, index: usize) -> u64 {
        u64::from(self.0[2 * index].to_bits()) | u64::from(self.0[2 * index + 1].to_bits()) << 32
    }

    pub(crate) fn vector2(&self, index: usize) -> Vector2 {
        Vector2::new(self.0[2 * index], self.0[2 * index + 1])
    }

    pub(crate) fn vector3(&self, index: usize) -> Vector3 {
        Vector3::new(self.0[3 * index], self.0[3 * index + 1], self.0[3 * index + 2])
    }
}

/// A method of the engine class `C`, which is safe to call on any object of that class.
pub(crate) struct TypedGetter<C>(Getter, PhantomData<C>);

impl<C: GodotClass> TypedGetter<C> {
    pub(crate) fn new(method: &str, returns: Returns) -> Self {
        Self(Getter::of(&C::class_id().to_string_name(), method, returns).expect("the engine has it"), PhantomData)
    }

    /// Gives zeros if the object has been freed.
    pub(crate) fn read(&self, object: &Gd<C>) -> Returned {
        let object = object_of(object.instance_id_unchecked().to_i64() as u64);
        // SAFETY: the object is alive, and its type vouches that it has the method.
        if object.is_null() { Returned([0.0; 12]) } else { unsafe { Address(object).call(self.0) } }
    }
}

impl Getter {
    pub(crate) fn of(class: &StringName, method: &str, returns: Returns) -> Option<Self> {
        Some(Self { bind: bind(class, method, returns as i64)?, returns })
    }
}

impl ResourceGetter {
    pub(crate) fn of(class: &StringName, method: &str, resource_kind: ResourceKind) -> Option<Self> {
        bind(class, method, resource_kind as i64).map(Self)
    }
}

impl NameGetter {
    pub(crate) fn of(class: &StringName, method: &str) -> Option<Self> {
        Some(Self { bind: bind(class, method, 2_002_593_661)?, returns_string: false })
    }

    pub(crate) fn of_string(class: &StringName, method: &str) -> Option<Self> {
        Some(Self { bind: bind(class, method, 201_670_096)?, returns_string: true })
    }
}

fn bind(class: &StringName, method: &str, hash: i64) -> Option<sys::GDExtensionMethodBindPtr> {
    let method = StringName::from(method);
    // SAFETY: both names outlive the call.
    let bind = unsafe { interface_fn!(classdb_get_method_bind)(class.string_sys(), method.string_sys(), hash) };
    Some(bind).filter(|bind| !bind.is_null())
}

/// A node that may have been freed.
pub(crate) struct Handle {
    pub(crate) id: InstanceId,
    as_variant: Variant,
    /// The node is kept, because finding it by its id would cost a cast.
    node: Gd<Node>,
}

/// The address of an object. It is valid only until the game's code next runs.
#[derive(Clone, Copy)]
pub(crate) struct Address(sys::GDExtensionObjectPtr);

impl Handle {
    pub(crate) fn of(node: &Gd<Node>) -> Self {
        Self { id: node.instance_id(), as_variant: node.to_variant(), node: node.clone() }
    }

    pub(crate) fn node(&self) -> Option<Gd<Node>> {
        self.address().map(|_| self.node.clone())
    }

    /// Gives `None` if the node has been freed.
    pub(crate) fn address(&self) -> Option<Address> {
        Address::of(self.id)
    }

    /// Asks the processor to load the node's memory, which it may do even if the node has been freed.
    #[inline(always)]
    pub(crate) fn prefetch(&self) {
        /// A node's transform and visibility lie within about this many bytes of its start.
        const PREFETCHED_BYTES: usize = 1536;
        // SAFETY: see `Layout`. An object's address follows its id.
        prefetch_bytes(unsafe { data_of(&self.as_variant).add(1).cast::<*const i8>().read() }, PREFETCHED_BYTES);
    }

    /// Reads a property. It gives `None` if the node has been freed or has no such property.
    #[inline(always)]
    pub(crate) fn with_value<T>(&self, name: &StringName, read: impl FnOnce(&Variant) -> T) -> Option<T> {
        with_member(&self.as_variant, name, read)
    }
}

/// Asks the processor to load the items.
#[inline(always)]
pub(crate) fn prefetch<T>(items: &[T]) {
    prefetch_bytes(items.as_ptr().cast(), size_of_val(items));
}

#[inline(always)]
#[cfg_attr(not(target_arch = "x86_64"), allow(unused_variables))]
fn prefetch_bytes(start: *const i8, length: usize) {
    #[cfg(target_arch = "x86_64")]
    {
        use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
        const CACHE_LINE_BYTES: usize = 64;
        let mut offset = 0;
        while offset < length {
            // SAFETY: a prefetch of any address is harmless.
            unsafe { _mm_prefetch::<_MM_HINT_T1>(start.wrapping_add(offset)) };
            offset += CACHE_LINE_BYTES;
        }
    }
}

/// Reads a member. It gives `None` if the object has been freed or has no such member.
#[inline(always)]
pub(crate) fn with_member<T>(object: &Variant, name: &StringName, read: impl FnOnce(&Variant) -> T) -> Option<T> {
    let mut value = MaybeUninit::<Variant>::uninit();
    let mut valid = 0;
    // SAFETY: the engine checks that the object is alive, and always constructs the result.
    unsafe {
        let result = value.as_mut_ptr().cast();
        interface_fn!(variant_get_named)(object.var_sys(), name.string_sys(), result, &mut valid);
        consume(&mut value, valid != 0, read)
    }
}

impl Address {
    /// Gives `None` if the object has been freed.
    #[inline(always)]
    pub(crate) fn of(id: InstanceId) -> Option<Self> {
        let object = object_of(id.to_i64() as u64);
        if object.is_null() { None } else { Some(Self(object)) }
    }

    /// # Safety
    /// `getter` was looked up in this node's class, and nothing that could free the node has run since
    /// the address was taken.
    pub(crate) unsafe fn call(self, getter: Getter) -> Returned {
        let mut result = Returned([0.0; 12]);
        // SAFETY: the caller vouches that the object is alive and has the method. Its hash vouches that
        // it takes no arguments and returns plain numbers that fit.
        unsafe {
            interface_fn!(object_method_bind_ptrcall)(getter.bind, self.0, ptr::null(), (&raw mut result).cast())
        };
        result
    }

    /// The instance id of the resource, or 0.
    ///
    /// # Safety
    /// As for [`Self::call`], and the getter gives a resource that the node itself holds.
    pub(crate) unsafe fn resource(self, getter: ResourceGetter) -> u64 {
        let (mut resource, mut is_last): (sys::GDExtensionObjectPtr, u64) = (ptr::null_mut(), 0);
        // SAFETY: the caller vouches for the call. It leaves a counted reference in `resource`, which is given
        // back here, and is never the last.
        unsafe {
            let call = interface_fn!(object_method_bind_ptrcall);
            call(getter.0, self.0, ptr::null(), (&raw mut resource).cast());
            if resource.is_null() {
                return 0;
            }
            call(*UNREFERENCE as sys::GDExtensionMethodBindPtr, resource, ptr::null(), (&raw mut is_last).cast());
            interface_fn!(object_get_instance_id)(resource)
        }
    }

    /// The name's [`identity_bits`].
    ///
    /// # Safety
    /// As for [`Self::call`].
    pub(crate) unsafe fn name(self, getter: NameGetter) -> u64 {
        let mut name = 0_usize;
        // SAFETY: the caller vouches for the call. Each of the two types is one pointer, which is null if it is empty.
        unsafe {
            interface_fn!(object_method_bind_ptrcall)(getter.bind, self.0, ptr::null(), (&raw mut name).cast());
            if getter.returns_string {
                drop(std::mem::transmute::<usize, GString>(name));
            } else {
                drop(std::mem::transmute::<usize, StringName>(name));
            }
        }
        name as u64
    }
}

/// Looks at the value where the engine wrote it, since a move would stall on the fresh bytes. It is
/// destroyed through the engine only if it owns something.
///
/// # Safety
/// `value` has been constructed, and is not used again.
#[inline(always)]
unsafe fn consume<T>(value: &mut MaybeUninit<Variant>, valid: bool, read: impl FnOnce(&Variant) -> T) -> Option<T> {
    count_reads(1);
    // SAFETY: the caller vouches for both.
    unsafe {
        let seen = if valid { Some(read(value.assume_init_ref())) } else { None };
        if type_of(value.assume_init_ref()) > VariantType::FLOAT.ord {
            value.assume_init_drop();
        }
        seen
    }
}

#[inline(always)]
pub(crate) fn count_reads(count: usize) {
    // An atomic addition would cost as much as a read, and only the main thread's count matters.
    SHARED.reads.store(SHARED.reads.load(Relaxed).wrapping_add(count), Relaxed);
}

/// A Variant is a 4-byte type, padding, and 16 bytes that hold the value or a pointer to it.
#[repr(C)]
struct Layout {
    kind: i32,
    data: [u64; 2],
}

const _: () = assert!(size_of::<Layout>() == size_of::<Variant>());

pub(crate) fn type_of(value: &Variant) -> i32 {
    // SAFETY: see `Layout`.
    unsafe { (*ptr::from_ref(value).cast::<Layout>()).kind }
}

/// The bits of a value that lies wholly in its Variant; `None` for any other.
#[inline(always)]
pub(crate) fn plain_bits(value: &Variant) -> Option<[u64; 2]> {
    use VariantType as T;
    let data = data_of(value);
    // SAFETY: see `Layout`. Each arm reads just the bytes that the engine writes for its types.
    Some(unsafe {
        match (T { ord: type_of(value) }) {
            T::NIL => [0, 0],
            T::BOOL => [data.cast::<u8>().read().into(), 0],
            T::INT | T::FLOAT | T::VECTOR2 | T::VECTOR2I | T::RID => [data.read(), 0],
            T::VECTOR3 | T::VECTOR3I => [data.read(), data.add(1).cast::<u32>().read().into()],
            T::RECT2 | T::RECT2I | T::VECTOR4 | T::VECTOR4I | T::PLANE | T::QUATERNION | T::COLOR => {
                [data.read(), data.add(1).read()]
            }
            _ => return None,
        }
    })
}

/// An object's instance id, or the address of a text's characters or of a container's data; 0 for any other value.
#[inline(always)]
pub(crate) fn identity_bits(value: &Variant) -> u64 {
    use VariantType as T;
    let kind = T { ord: type_of(value) };
    let has_one =
        matches!(kind, T::OBJECT | T::STRING | T::STRING_NAME | T::NODE_PATH) || kind.ord >= T::DICTIONARY.ord;
    // SAFETY: see `Layout`. The data of each of these starts with an id or a pointer.
    if has_one { unsafe { data_of(value).read() } } else { 0 }
}

fn data_of(value: &Variant) -> *const u64 {
    ptr::from_ref(value).cast::<u64>().wrapping_byte_add(offset_of!(Layout, data))
}

/// An item of an array or packed array; `None` past its end.
#[inline(always)]
pub(crate) fn with_item<T>(list: &Variant, index: usize, read: impl FnOnce(&Variant) -> T) -> Option<T> {
    let mut item = MaybeUninit::<Variant>::uninit();
    let (mut valid, mut is_out_of_bounds) = (0, 0);
    // SAFETY: the engine checks the type and the index, and always constructs the result.
    unsafe {
        let result = item.as_mut_ptr().cast();
        interface_fn!(variant_get_indexed)(list.var_sys(), index as i64, result, &mut valid, &mut is_out_of_bounds);
        consume(&mut item, valid != 0 && is_out_of_bounds == 0, read)
    }
}

/// Calls with no arguments. Gives `None` if the call could not begin, which `Callable::callv` does not tell.
pub(crate) fn try_call(callable: &Callable) -> Option<Variant> {
    let (callable, method) = (callable.to_variant(), StringName::from("call"));
    let mut result = MaybeUninit::<Variant>::uninit();
    let mut error = sys::default_call_error();
    // SAFETY: calling does not change the callable, and the engine always constructs the result.
    let result = unsafe {
        let (callable, place) = (callable.var_sys().cast_mut().cast(), result.as_mut_ptr().cast());
        interface_fn!(variant_call)(callable, method.string_sys(), ptr::null(), 0, place, &mut error);
        result.assume_init()
    };
    (error.error == sys::GDEXTENSION_CALL_OK).then_some(result)
}

/// A dictionary is read key by key. Its `keys` method would crash the game if another thread added a key meanwhile.
fn first_key(dictionary: &Variant) -> Option<Variant> {
    let (mut key, mut valid) = (MaybeUninit::<Variant>::uninit(), 0);
    // SAFETY: the engine checks the type, and always constructs the key.
    unsafe {
        let is_found = interface_fn!(variant_iter_init)(dictionary.var_sys(), key.as_mut_ptr().cast(), &mut valid);
        Some(key.assume_init()).filter(|_| is_found != 0)
    }
}

#[inline(always)]
fn next_key(dictionary: &Variant, mut key: Variant) -> Option<Variant> {
    // SAFETY: the engine checks the type, and assigns to the key.
    let is_found = unsafe { interface_fn!(variant_iter_next)(dictionary.var_sys(), (&raw mut key).cast(), &mut 0) };
    if is_found == 0 { None } else { Some(key) }
}

/// The value that a dictionary has for a key.
#[inline(always)]
pub(crate) fn with_entry<T>(dictionary: &Variant, key: &Variant, read: impl FnOnce(&Variant) -> T) -> Option<T> {
    let (mut value, mut valid) = (MaybeUninit::<Variant>::uninit(), 0);
    // SAFETY: the engine checks the type and the key, and always constructs the result.
    unsafe {
        interface_fn!(variant_get_keyed)(dictionary.var_sys(), key.var_sys(), value.as_mut_ptr().cast(), &mut valid);
        consume(&mut value, valid != 0, read)
    }
}

/// Whether the object that a Variant holds is alive. A reference-counted one is, because the Variant keeps it so.
#[inline(always)]
pub(crate) fn is_alive(object: &Variant) -> bool {
    let id = identity_bits(object);
    InstanceId::try_from_i64(id as i64).is_some_and(|it| it.is_ref_counted() || !object_of(id).is_null())
}

/// Gives `None` if the object has been freed. A reference-counted one stays alive for as long as the result.
#[inline(always)]
pub(crate) fn object_variant(id: InstanceId) -> Option<Variant> {
    let id = id.to_i64() as u64;
    let object = object_of(id);
    if object.is_null() {
        return None;
    }
    let layout = Layout { kind: VariantType::OBJECT.ord, data: [id, object as u64] };
    // SAFETY: see `Layout`. This Variant counts no reference, so it is only copied and never destroyed.
    let uncounted = unsafe { std::mem::transmute::<Layout, ManuallyDrop<Variant>>(layout) };
    Some(Variant::clone(&uncounted))
}

fn object_of(instance_id: u64) -> sys::GDExtensionObjectPtr {
    // SAFETY: the engine takes any number.
    unsafe { interface_fn!(object_get_instance_from_id)(instance_id) }
}
