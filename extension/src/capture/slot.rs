//! Reads one property of one node, and records it if it has changed.

use godot::prelude::*;
use theatre_schema::Variant as Value;

use super::fingerprint::Fingerprint;
use super::heap::{Heap, brief};
use super::listing::Listing;
use super::nested::{NestedValues, held_object};
use super::notifications::Listener;
use super::plan::Source;
use super::roots::{RootLink, Roots};
use super::shape;
use super::states::Section;
use super::writer::TickWriter;
use crate::raw::Handle;

pub(super) struct Slot {
    pub(super) fingerprint: Fingerprint,
    /// A copy of the last text. Its fingerprint is its address, which this copy keeps from being reused.
    text: Option<Box<Variant>>,
    nested: Option<Box<Nested>>,
}

/// A slot has this while it holds a container that has items, or an object whose members are recorded.
#[derive(Default)]
struct Nested {
    root: RootLink,
    values: NestedValues,
}

/// One sample of one node.
pub(super) struct Reading<'a> {
    pub(super) node: &'a Handle,
    pub(super) node_id: i32,
    pub(super) roots: &'a mut Roots,
    pub(super) writer: &'a mut TickWriter,
    pub(super) changed: bool,
}

impl Reading<'_> {
    pub(super) fn record(&mut self, name_id: u32, value: Value) {
        self.writer.property(self.node_id, name_id, value);
        self.changed = true;
    }

    fn node(&self) -> Option<Gd<Node>> {
        self.node.node()
    }
}

impl Default for Slot {
    fn default() -> Self {
        Self { fingerprint: Fingerprint::UNREAD, text: None, nested: None }
    }
}

impl Slot {
    #[inline(always)]
    pub(super) fn read(&mut self, name_id: u32, name: &StringName, reading: &mut Reading) {
        reading.node.with_value(name, |value| {
            let fingerprint = Fingerprint::of(value);
            if fingerprint != self.fingerprint || self.nested.is_some() {
                self.record_change(name_id, fingerprint, value, reading);
            }
        });
    }

    #[inline(never)]
    fn record_change(&mut self, name_id: u32, identity: Fingerprint, value: &Variant, reading: &mut Reading) {
        let fingerprint = match identity.has_items() {
            true => self.nested.get_or_insert_default().root.content(identity, value, reading.roots),
            false => identity,
        };
        let has_changed = fingerprint != self.fingerprint;
        if self.is_new(fingerprint, value) {
            reading.record(name_id, brief(value));
        }
        let has_parts = self.nested.as_ref().is_some_and(|nested| !nested.values.is_empty());
        if has_parts || has_changed && (self.nested.is_some() || identity.object().is_some()) {
            self.follow(name_id, identity, value, reading);
        }
    }

    /// Whether the property still holds the resource with this id, and none of that resource's members are recorded.
    #[inline(always)]
    pub(super) fn has_resource(&self, id: u64) -> bool {
        self.fingerprint == Fingerprint::from_bits([id, 0]) && self.nested.is_none()
    }

    /// `id` is the instance id of the resource that the property holds now.
    pub(super) fn read_resource(&mut self, name_id: u32, name: &StringName, id: u64, reading: &mut Reading) {
        let fingerprint = Fingerprint::from_bits([id, 0]);
        reading.node.with_value(name, |value| {
            if std::mem::replace(&mut self.fingerprint, fingerprint) != fingerprint {
                reading.record(name_id, brief(value));
            }
            let is_material = || id != 0 && name.to_string().starts_with("material");
            if self.nested.is_some()
                || is_material() && reading.node().is_some_and(|it| reading.roots.heap.members.may_change_material(it))
            {
                self.follow(name_id, Fingerprint::of(value), value, reading);
            }
        });
    }

    pub(super) fn read_rare(&mut self, name_id: u32, source: &Source, reading: &mut Reading) {
        match source {
            Source::Computed(work) => {
                let value = reading.node().map(work).unwrap_or_default();
                if self.is_new(Fingerprint::of(&value), &value) {
                    reading.record(name_id, brief(&value));
                }
            }
            Source::Shape(_, name) => {
                reading.node.with_value(name, |value| {
                    if self.is_new(Fingerprint::of(value), value) {
                        record_shape(name_id, value, reading);
                    }
                });
            }
            Source::Polygon(name) => {
                let hash = reading.node.with_value(name, Variant::hash_u32).unwrap_or(0);
                let fingerprint = Fingerprint::from_bits([hash.into(), 0]);
                if std::mem::replace(&mut self.fingerprint, fingerprint) != fingerprint
                    && let Some(node) = reading.node()
                {
                    reading.record(name_id, shape::describe_polygon(&node));
                }
            }
            Source::Parameters => {
                if let Some(node) = reading.node().map(|node| node.to_variant()) {
                    self.follow(name_id, Fingerprint::of(&node).as_node_itself(), &node, reading);
                }
            }
            Source::Name(_, name) => self.read(name_id, name, reading),
            Source::Method(_) | Source::Resource(..) | Source::Playhead { .. } | Source::Named(_) => {}
        }
    }

    /// Ends the rows of the nested values.
    pub(super) fn end_nested(&mut self, owner: (i32, u32), heap: &mut Heap, writer: &mut TickWriter) {
        self.nested.take().map(|mut nested| nested.values.follow(owner, &Listing::default(), false, heap, writer));
    }

    fn follow(&mut self, name_id: u32, identity: Fingerprint, value: &Variant, reading: &mut Reading) {
        let Nested { root, values } = &mut **self.nested.get_or_insert_default();
        let (owner, is_node_itself) = ((reading.node_id, name_id), identity.kind == Fingerprint::NODE_ITSELF);
        let listing = root.listing(identity, value, reading.roots);
        let mut follow =
            |listing: &Listing| values.follow(owner, listing, is_node_itself, &mut reading.roots.heap, reading.writer);
        reading.changed |= match &listing {
            Some(listing) => follow(listing),
            None => follow(&Listing::default()),
        };
        drop(listing);
        self.nested.take_if(|nested| nested.values.is_empty() && !identity.has_items());
    }

    /// Stores the fingerprint, and says whether the value has changed. An equal string at a new address is no change.
    fn is_new(&mut self, fingerprint: Fingerprint, value: &Variant) -> bool {
        if std::mem::replace(&mut self.fingerprint, fingerprint) == fingerprint {
            return false;
        }
        let text = if fingerprint.is_text() { Some(Box::new(value.clone())) } else { None };
        let before = std::mem::replace(&mut self.text, text);
        !fingerprint.is_text() || before != self.text
    }
}

fn record_shape(name_id: u32, value: &Variant, reading: &mut Reading) {
    let nested = value.try_to::<Gd<Object>>().ok().map(|mut shape| {
        Listener::ShapeChanged(shape.instance_id()).listen(&mut shape, &"changed".into());
        held_object(reading.node_id, "shape".into(), &shape)
    });
    reading.writer.states.replace(reading.node_id, Section::HeldObjects(name_id), Vec::from_iter(nested));
    reading.record(name_id, shape::describe(value));
}
