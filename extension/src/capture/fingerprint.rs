//! Detects that a value has changed, without keeping the value. A reference to an object or a container would keep it
//! alive, and so change the game.

use std::hash::{Hash, Hasher};

use godot::builtin::AnyDictionary;
use godot::prelude::*;
use rustc_hash::FxHasher;
use theatre_engine::value::Limits;

use crate::raw::{self, type_of};

#[derive(Clone, Copy, PartialEq, Hash)]
pub(super) struct Fingerprint {
    kind: i32,
    bits: [u64; 2],
}

/// How much more of a container fits within the limits of a recorded value.
struct Budget {
    items: usize,
    is_too_deep: bool,
}

impl Budget {
    fn full() -> Self {
        Self { items: Limits::BRIEF.items, is_too_deep: false }
    }
}

impl Fingerprint {
    pub(super) const UNREAD: Self = Self { kind: -1, bits: [0; 2] };

    pub(super) fn from_bits(bits: [u64; 2]) -> Self {
        Self { kind: 0, bits }
    }

    /// A text's fingerprint is its address. That is sound only while the caller holds a copy of the text.
    #[inline(always)]
    pub(super) fn of(value: &Variant) -> Self {
        fingerprint_within(value, &mut Budget::full(), 0)
    }

    /// Whether all of a container is within the limits of a recorded value.
    pub(super) fn covers(container: &Variant) -> bool {
        let mut budget = Budget::full();
        fingerprint_within(container, &mut budget, 0);
        budget.items > 0 && !budget.is_too_deep
    }

    /// Hashes a text's characters, for callers that hold no copy of it.
    pub(super) fn of_content(value: &Variant) -> Self {
        let fingerprint = Self::of(value);
        if fingerprint.is_text() { Self { bits: [value.hash_u32().into(), 0], ..fingerprint } } else { fingerprint }
    }

    pub(super) fn is_text(self) -> bool {
        is_text(self.kind)
    }

    /// Whether it was made from the name or the object that has these bits.
    pub(super) fn has_identity(self, identity_bits: u64) -> bool {
        self != Self::UNREAD && self.bits[0] == identity_bits
    }

    pub(super) fn object(self) -> Option<InstanceId> {
        InstanceId::try_from_i64(self.bits[0] as i64).filter(|_| self.kind == VariantType::OBJECT.ord)
    }
}

fn is_text(kind: i32) -> bool {
    matches!(VariantType { ord: kind }, VariantType::STRING | VariantType::STRING_NAME | VariantType::NODE_PATH)
}

/// Looks no further into a container than the recording does.
#[inline(always)]
fn fingerprint_within(value: &Variant, budget: &mut Budget, depth: usize) -> Fingerprint {
    use VariantType as T;
    let kind = type_of(value);
    if let Some(bits) = raw::plain_bits(value) {
        return Fingerprint { kind, bits };
    }
    let bits = match (T { ord: kind }) {
        T::OBJECT => {
            let id = raw::identity_bits(value);
            [id, raw::is_alive(id).into()]
        }
        _ if depth == 0 && is_text(kind) => [raw::identity_bits(value), 0],
        _ if kind < T::DICTIONARY.ord => [value.hash_u32().into(), 0],
        _ if depth >= Limits::BRIEF.depth => {
            budget.is_too_deep = true;
            [0, 0]
        }
        T::DICTIONARY => dictionary(value, budget, depth + 1),
        _ => list(value, budget, depth + 1),
    };
    Fingerprint { kind, bits }
}

#[inline(never)]
fn list(value: &Variant, budget: &mut Budget, depth: usize) -> [u64; 2] {
    let mut hasher = FxHasher::default();
    let mut length = 0;
    while budget.items > 0 {
        let fingerprint = raw::with_item(value, length, |item| {
            budget.items -= 1;
            fingerprint_within(item, budget, depth)
        });
        let Some(fingerprint) = fingerprint else { return [hasher.finish(), length as u64] };
        fingerprint.hash(&mut hasher);
        length += 1;
    }
    [hasher.finish(), value.call("size", &[]).to::<i64>() as u64]
}

#[inline(never)]
fn dictionary(value: &Variant, budget: &mut Budget, depth: usize) -> [u64; 2] {
    let dictionary: AnyDictionary = value.to();
    let mut hasher = FxHasher::default();
    for (key, value) in dictionary.iter_shared() {
        if budget.items == 0 {
            break;
        }
        budget.items -= 1;
        (fingerprint_within(&key, budget, depth), fingerprint_within(&value, budget, depth)).hash(&mut hasher);
    }
    [hasher.finish(), dictionary.len() as u64]
}
