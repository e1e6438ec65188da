//! Takes the fingerprint of as much of a container as its row holds.

use std::hash::Hasher;
use std::ops::ControlFlow;

use godot::prelude::*;
use rustc_hash::FxHasher;
use theatre_engine::value::Limits;

use crate::capture::fingerprint::Fingerprint;
use crate::raw::{self, type_of};

#[derive(Clone, Copy)]
pub(super) struct Content {
    pub(super) fingerprint: Fingerprint,
    /// Whether the row holds all of the container.
    pub(super) is_whole: bool,
    /// Whether the row names an object or a node.
    pub(super) has_objects: bool,
}

/// Follows the order and the limits of `encode`.
struct Walk {
    access: raw::DictionaryAccess,
    hasher: FxHasher,
    items_left: usize,
    is_too_deep: bool,
    has_objects: bool,
}

impl Content {
    /// Also gives the number of items that it has read.
    pub(super) fn of(container: &Variant, access: raw::DictionaryAccess) -> (Self, usize) {
        let (hasher, items_left) = (FxHasher::default(), Limits::BRIEF.items);
        let mut walk = Walk { access, hasher, items_left, is_too_deep: false, has_objects: false };
        let length = walk.container(container, 0);
        let content = Self {
            fingerprint: Fingerprint::of_items(type_of(container), walk.hasher.finish(), length),
            is_whole: walk.items_left > 0 && !walk.is_too_deep,
            has_objects: walk.has_objects,
        };
        (content, Limits::BRIEF.items - walk.items_left)
    }
}

impl Walk {
    /// Gives the container's length.
    fn container(&mut self, container: &Variant, depth: usize) -> usize {
        let length = raw::length(container);
        self.hasher.write_usize(length);
        if type_of(container) == VariantType::DICTIONARY.ord {
            _ = self.access.visit(container, None, |key, value| {
                let Some(left) = self.items_left.checked_sub(1) else { return ControlFlow::Break(()) };
                self.items_left = left;
                self.item(key, depth + 1);
                self.item(value, depth + 1);
                ControlFlow::Continue(())
            });
            return length;
        }
        if let Some(bytes) = raw::packed_bytes(container, self.items_left) {
            self.hasher.write(bytes);
            self.items_left = self.items_left.saturating_sub(length);
            return length;
        }
        let mut index = 0;
        while index < length && self.items_left > 0 {
            let skimmed = raw::skim(container, index, self.items_left, |_, item| {
                Fingerprint::of_glimpse(item).map(|fingerprint| self.add(fingerprint)).is_some()
            });
            (index, self.items_left) = (index + skimmed, self.items_left - skimmed);
            if index < length && self.items_left > 0 {
                self.items_left -= 1;
                raw::with_item(container, index, |item| self.item(item, depth + 1));
                index += 1;
            }
        }
        length
    }

    fn item(&mut self, item: &Variant, depth: usize) {
        let kind = type_of(item);
        if kind < VariantType::DICTIONARY.ord {
            return self.add(Fingerprint::of_content(item));
        }
        self.hasher.write_i32(kind);
        if depth >= Limits::BRIEF.depth {
            self.is_too_deep = true;
        } else {
            self.container(item, depth);
        }
    }

    #[inline(always)]
    fn add(&mut self, fingerprint: Fingerprint) {
        self.has_objects |= fingerprint.kind == VariantType::OBJECT.ord;
        fingerprint.add_to(&mut self.hasher);
    }
}
