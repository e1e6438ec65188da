//! Reads one property of one node, and records it if it has changed.

use godot::prelude::*;
use theatre_schema::Variant as Value;

use super::fingerprint::Fingerprint;
use super::notifications::Listener;
pub(super) use super::objects::Slot;
use super::objects::{self, Heap, Place};
use super::plan::Source;
use super::shape;
use super::writer::{TickWriter, brief};
use crate::raw::Handle;

/// One sample of one node.
pub(super) struct Reading<'a> {
    pub(super) node: &'a Handle,
    pub(super) node_id: i32,
    pub(super) heap: &'a mut Heap,
    pub(super) writer: &'a mut TickWriter,
    pub(super) changed: bool,
}

impl Reading<'_> {
    pub(super) fn record(&mut self, name_id: u32, value: Value) {
        self.writer.value(self.node_id, name_id, value);
        self.changed = true;
    }

    fn node(&self) -> Option<Gd<Node>> {
        self.node.node()
    }

    #[inline(always)]
    fn place(&self, name_id: u32) -> Place {
        Place { holder_id: self.node_id, holder: self.node.id, name_id }
    }
}

impl Slot {
    #[inline(always)]
    pub(super) fn read(&mut self, name_id: u32, name: &StringName, reading: &mut Reading) {
        reading.node.with_value(name, |value| {
            if let Some(row) = self.update((reading.place(name_id), name), value, reading.heap, reading.writer) {
                reading.record(name_id, row);
            }
        });
    }

    /// Whether the property still holds the resource with this id.
    #[inline(always)]
    pub(super) fn has_resource(&self, id: u64) -> bool {
        self.fingerprint == Fingerprint::from_bits([id, 0])
    }

    /// `id` is the instance id of the resource that the property holds now.
    pub(super) fn read_resource(&mut self, name_id: u32, name: &StringName, id: u64, reading: &mut Reading) {
        reading.node.with_value(name, |value| {
            self.fingerprint = Fingerprint::from_bits([id, 0]);
            reading.record(name_id, brief(value));
            let material = Fingerprint::of(value).object().filter(|_| name.to_string().starts_with("material"));
            let material = material.filter(|_| reading.node().is_some_and(|it| reading.heap.may_change_material(it)));
            self.hold(reading.place(name_id), material, reading.heap, reading.writer);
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
                        self.record_shape(name_id, value, reading);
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
                let parameters = self.parameters().get_or_insert_with(|| {
                    let listed = reading.node().map(|tree| objects::parameters(tree, reading.writer));
                    listed.into_iter().flatten().map(|parameter| (parameter, Self::default())).collect()
                });
                parameters.iter_mut().for_each(|(it, slot)| slot.read(it.name_id, &it.key, reading));
            }
            Source::Name(_, name) => self.read(name_id, name, reading),
            Source::Method(_) | Source::Resource(..) | Source::Playhead { .. } | Source::Named(_) => {}
        }
    }

    fn record_shape(&mut self, name_id: u32, value: &Variant, reading: &mut Reading) {
        if let Ok(mut shape) = value.try_to::<Gd<Object>>() {
            Listener::ShapeChanged(shape.instance_id()).listen(&mut shape, &"changed".into());
        }
        self.hold(reading.place(name_id), self.fingerprint.object(), reading.heap, reading.writer);
        reading.record(name_id, shape::describe(value));
    }
}
