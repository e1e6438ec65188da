//! The places that hold objects, and what they hold.

use godot::prelude::InstanceId;

/// A variable of a node, an object or a script.
#[derive(Clone, Copy)]
pub(in crate::capture) struct Place {
    /// As in `Holdings.holder_ids`.
    pub(in crate::capture) holder_id: i32,
    pub(in crate::capture) holder: InstanceId,
    pub(in crate::capture) name_id: u32,
}

/// An object or a node in a place.
#[derive(Clone, Copy)]
pub(in crate::capture) struct Held {
    pub(super) instance: InstanceId,
    /// It is 0 if this is not a recorded object.
    pub(super) id: i32,
}
