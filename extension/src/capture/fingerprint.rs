//! Detects that a value has changed, without keeping the value. A reference to an object or a container would keep it
//! alive, and so change the game.

use std::hash::Hasher;

use godot::prelude::*;
use rustc_hash::FxHasher;

use crate::raw::{self, Glimpse, type_of};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Fingerprint {
    pub(super) kind: i32,
    bits: [u64; 2],
}

impl Fingerprint {
    pub(super) const UNREAD: Self = Self { kind: -1, bits: [0; 2] };

    pub(super) fn from_bits(bits: [u64; 2]) -> Self {
        Self { kind: 0, bits }
    }

    /// A text's fingerprint is its address, which is sound only while the caller holds a copy of the text. A
    /// container's is its address too, and says nothing about its items. That of an empty one is always the same.
    #[inline(always)]
    pub(super) fn of(value: &Variant) -> Self {
        let kind = type_of(value);
        if let Some(bits) = raw::plain_bits(value) {
            return Self { kind, bits };
        }
        let identity = raw::identity_bits(value);
        let bits = if kind == VariantType::OBJECT.ord {
            [identity, raw::is_alive(value).into()]
        } else if kind >= VariantType::DICTIONARY.ord {
            [if raw::length(value) > 0 { identity } else { 0 }, 0]
        } else if is_text(kind) {
            [identity, 0]
        } else {
            [value.hash_u32().into(), 0]
        };
        Self { kind, bits }
    }

    /// Whether [`Self::of`] follows no pointer of the value.
    #[inline(always)]
    pub(super) fn is_made_of_own_bits(value: &Variant) -> bool {
        raw::plain_bits(value).is_some() || is_text(type_of(value)) || type_of(value) == VariantType::OBJECT.ord
    }

    /// Hashes a text's characters, for callers that hold no copy of it.
    #[inline(always)]
    pub(super) fn of_content(value: &Variant) -> Self {
        let kind = type_of(value);
        if !is_text(kind) {
            return Self::of(value);
        }
        Self { kind, bits: [raw::string_hash(value).unwrap_or_else(|| value.hash_u32().into()), 0] }
    }

    /// Gives what [`Self::of`] would, if the item's own bits are enough for that.
    #[inline(always)]
    pub(super) fn of_glimpse(item: Glimpse) -> Option<Self> {
        let kind = item.kind();
        let counted_object = || {
            let id = InstanceId::try_from_i64(item.identity_bits() as i64)?;
            (kind == VariantType::OBJECT.ord && id.is_ref_counted()).then(|| [item.identity_bits(), 1])
        };
        Some(Self { kind, bits: item.plain_bits().or_else(counted_object)? })
    }

    /// A dictionary does not tell a `StringName` from a `String` with the same text.
    pub(super) fn of_key(key: &Variant) -> Self {
        match type_of(key) == VariantType::STRING_NAME.ord {
            true => Self::of_content(&key.stringify().to_variant()),
            false => Self::of_content(key),
        }
    }

    /// The fingerprint of a container's contents, from the hash of its first items and its length.
    pub(super) fn of_items(kind: i32, items: u64, length: usize) -> Self {
        Self { kind, bits: [items, length as u64] }
    }

    /// The bits are hashed as bytes. As numbers, two changes of sign would cancel each other in this hash.
    #[inline(always)]
    pub(super) fn add_to(self, hasher: &mut FxHasher) {
        hasher.write_i32(self.kind);
        hasher.write(self.bits.map(u64::to_le_bytes).as_flattened());
    }

    pub(super) fn is_text(self) -> bool {
        is_text(self.kind)
    }

    pub(super) fn is_container(self) -> bool {
        self.kind >= VariantType::DICTIONARY.ord
    }

    /// Whether it was made from the name or the object that has these bits.
    pub(super) fn has_identity(self, identity_bits: u64) -> bool {
        self != Self::UNREAD && self.bits[0] == identity_bits
    }

    /// The object that it was made from, if that was alive.
    pub(super) fn object(self) -> Option<InstanceId> {
        let is_object = self.kind == VariantType::OBJECT.ord;
        InstanceId::try_from_i64(self.bits[0] as i64).filter(|_| is_object && self.bits[1] != 0)
    }
}

#[inline(always)]
fn is_text(kind: i32) -> bool {
    matches!(VariantType { ord: kind }, VariantType::STRING | VariantType::STRING_NAME | VariantType::NODE_PATH)
}
