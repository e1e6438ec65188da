//! Finds the object that a plan names by its id in the clip, such as `#12`.

use godot::prelude::*;
use theatre_engine::object_ids;
use theatre_state::{ObjectId, parse_object_id};

use super::{log, values};

/// A replay learns which of its objects has an id at the end of the first frame in which the clip has that object.
pub(super) struct NamedObject {
    id: ObjectId,
    /// A signal refers to an object without keeping it alive, and unlike a `WeakRef` it uses up no instance id.
    found: Option<Signal>,
}

impl NamedObject {
    /// Gives `None` if `name` is not an object's id.
    pub(super) fn new(name: &str) -> Option<Self> {
        Some(Self { id: parse_object_id(name)?, found: None })
    }

    fn find(&mut self) -> Option<&Signal> {
        if self.found.is_none() {
            let object = Gd::<Object>::try_from_instance_id(object_ids::instance_of(self.id)?).ok()?;
            self.found = Some(Signal::from_object_signal(&object, "script_changed"));
            log::write(|log| log.has_found_object = true);
        }
        self.found.as_ref()
    }

    /// Gives `None` until the object has been found.
    pub(super) fn instance_id(&mut self) -> Option<InstanceId> {
        self.find()?.object_id()
    }

    /// Gives `None` until the object has been found, and null once it has been freed.
    pub(super) fn get(&mut self) -> Option<Variant> {
        let object = values::object_of(self.find()?);
        Some(if object.object_id_unchecked().is_some() { object } else { Variant::nil() })
    }
}
