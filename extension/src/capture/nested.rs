//! Records the values nested in one variable. Each becomes a property of the node, such as `stats:health` or `grid:3`.

use std::rc::Rc;

use godot::prelude::*;
use theatre_schema::variant::Kind;
use theatre_schema::{State, Variant as Value};

use super::heap::Heap;
use super::listing::{Listing, Part};
use super::states::{Section, state};
use super::writer::TickWriter;

/// Names are limited, because a game may make up keys without end and every keyframe repeats all names.
const MOST_NAMES: usize = 20_000;
/// The name id of a part that is not recorded, because it came after the limit on names was reached.
const UNNAMED: u32 = u32::MAX;

/// What has been recorded of a variable's nested values.
#[derive(Default)]
pub(super) struct NestedValues {
    /// Variables that hold the same value share this list. It is `None` if no part is recorded.
    parts: Option<Rc<[Part]>>,
    /// The id of each part's name.
    name_ids: Vec<u32>,
    objects_hash: u64,
}

impl NestedValues {
    pub(super) fn is_empty(&self) -> bool {
        self.parts.is_none()
    }

    /// Records the nested values that have changed, and says whether any has. With `is_node_itself`, their names do not
    /// start with the variable's.
    pub(super) fn follow(
        &mut self,
        (node_id, name_id): (i32, u32),
        listing: &Listing,
        is_node_itself: bool,
        heap: &mut Heap,
        writer: &mut TickWriter,
    ) -> bool {
        let is_same = self.parts.as_ref().map_or(listing.parts.is_empty(), |parts| Rc::ptr_eq(parts, &listing.parts));
        if is_same && self.objects_hash == listing.objects_hash {
            return false;
        }
        let variable = if is_node_itself { String::new() } else { writer.names[name_id as usize].clone() };
        let has_changed = !is_same && self.record_parts(node_id, &variable, listing, heap, writer);
        if std::mem::replace(&mut self.objects_hash, listing.objects_hash) != listing.objects_hash && !is_node_itself {
            let objects = listing.objects.iter().filter_map(|(step, id)| {
                Some(held_object(node_id, listing.name(&variable, *step, heap), &Gd::try_from_instance_id(*id).ok()?))
            });
            writer.states.replace(node_id, Section::HeldObjects(name_id), objects.collect());
        }
        has_changed
    }

    fn record_parts(
        &mut self,
        node_id: i32,
        variable: &str,
        listing: &Listing,
        heap: &mut Heap,
        writer: &mut TickWriter,
    ) -> bool {
        let (parts, name_ids) = (self.parts.take().unwrap_or_default(), std::mem::take(&mut self.name_ids));
        // In reverse order, the next part to look for is usually the last.
        let mut before: Vec<_> = parts.iter().zip(name_ids).filter(|(_, name_id)| *name_id != UNNAMED).rev().collect();
        let mut has_changed = false;
        let record = |part: &Part| {
            let known = before.iter().rposition(|(old, _)| old.path_hash == part.path_hash);
            let name_id = match known.map(|index| before.remove(index)) {
                Some((old, name_id)) if old.fingerprint == part.fingerprint => return name_id,
                Some((_, name_id)) => name_id,
                None if writer.names.len() >= MOST_NAMES => return UNNAMED,
                None => writer.name_id(&listing.name(variable, Some(part.step), heap)),
            };
            writer.property(node_id, name_id, listing.value(part, heap));
            has_changed = true;
            name_id
        };
        self.name_ids = listing.parts.iter().map(record).collect();
        self.parts = self.name_ids.iter().any(|name_id| *name_id != UNNAMED).then(|| listing.parts.clone());
        for (_, gone) in before {
            writer.property(node_id, gone, Kind::Cut("no longer held".into()).into());
        }
        has_changed
    }
}

pub(super) fn held_object(node_id: i32, name: String, object: &Gd<Object>) -> State {
    let file = object.clone().try_cast::<Resource>().map_or(String::new(), |resource| resource.get_path().to_string());
    let own_class = object.get_script().map(|script| script.get_global_name().to_string()).filter(|it| !it.is_empty());
    let class = own_class.unwrap_or_else(|| object.get_class().to_string());
    let (object_id, value) = (Some(object.instance_id().to_i64()), Some(Value::text(class)));
    State { object_id, source: file, value, ..state("held", Some(node_id), name) }
}
