//! Detects that a value has changed, without keeping the value. A reference to an object or a container would keep it
//! alive, and so change the game.

use std::hash::Hasher;

use godot::prelude::*;
use rustc_hash::FxHasher;

use crate::raw::{self, type_of};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Fingerprint {
    pub(super) kind: i32,
    bits: [u64; 2],
}

impl Fingerprint {
    pub(super) const UNREAD: Self = Self { kind: -1, bits: [0; 2] };
    /// The kind of a node whose own members are wanted. Only an AnimationTree has any.
    pub(super) const NODE_ITSELF: i32 = -2;

    pub(super) fn from_bits(bits: [u64; 2]) -> Self {
        Self { kind: 0, bits }
    }

    /// A text's fingerprint is its address, which is sound only while the caller holds a copy of the text. A
    /// container's is its address too, and says nothing about its items except whether it has any.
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
            [if value.booleanize() { identity } else { 0 }, 0]
        } else if is_text(kind) {
            [identity, 0]
        } else {
            [value.hash_u32().into(), 0]
        };
        Self { kind, bits }
    }

    /// Hashes a text's characters, for callers that hold no copy of it.
    #[inline(always)]
    pub(super) fn of_content(value: &Variant) -> Self {
        let kind = type_of(value);
        if is_text(kind) { Self { kind, bits: [value.hash_u32().into(), 0] } } else { Self::of(value) }
    }

    /// The fingerprint of a container's contents, from the hash of its first items and its length.
    pub(super) fn of_items(kind: i32, items: u64, length: usize) -> Self {
        Self { kind, bits: [items, length as u64] }
    }

    /// The bits are hashed as bytes. As numbers, two changes of sign would cancel each other in this hash.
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

    /// Whether it was made from a container that is not empty.
    pub(super) fn has_items(self) -> bool {
        self.is_container() && self.bits[0] != 0
    }

    /// Whether it was made from the name or the object that has these bits.
    pub(super) fn has_identity(self, identity_bits: u64) -> bool {
        self != Self::UNREAD && self.bits[0] == identity_bits
    }

    /// The object that it was made from, if that was alive.
    pub(super) fn object(self) -> Option<InstanceId> {
        let is_object = self.kind == VariantType::OBJECT.ord || self.kind == Self::NODE_ITSELF;
        InstanceId::try_from_i64(self.bits[0] as i64).filter(|_| is_object && self.bits[1] != 0)
    }

    pub(super) fn as_node_itself(self) -> Self {
        Self { kind: Self::NODE_ITSELF, ..self }
    }
}

#[inline(always)]
pub(super) fn is_text(kind: i32) -> bool {
    matches!(VariantType { ord: kind }, VariantType::STRING | VariantType::STRING_NAME | VariantType::NODE_PATH)
}
