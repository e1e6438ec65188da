//! Reads the objects that are not nodes for the tools, as they are at this moment. Nothing here runs the game's code or
//! keeps an object alive.

mod defaults;
mod describe;
mod files;
mod places;
mod references;
mod survey;
mod variables;

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use godot::prelude::*;
use theatre_engine::object_ids;
use theatre_engine::script_classes::class_name;
use theatre_gdscript::Index;
use theatre_state::{ObjectId, parse_object_id};

pub(crate) use self::describe::{
    Changes, add_holder_counts, describe, describe_arguments, edited_resource, read_variables,
};
pub(crate) use self::files::differences_from_file;
pub(crate) use self::places::{follow, holders_of, place_of};
pub(crate) use self::references::{find, label, resolve};
pub(crate) use self::survey::add_to_survey;
use crate::globals::SHARED;

/// `statics` has the path of each script that has static variables, and their names.
pub(crate) fn start(index: Arc<Index>, statics: &[(String, Vec<String>)], refuses_ids: bool) {
    variables::start(index, statics);
    SHARED.refuses_object_ids.store(refuses_ids, Relaxed);
}

pub(crate) fn id_of(object: &Gd<Object>) -> ObjectId {
    object_ids::id_of(object.instance_id())
}

pub(crate) fn by_id(id: ObjectId) -> Option<Gd<Object>> {
    Gd::try_from_instance_id(object_ids::instance_of(id)?).ok()
}

/// Gives `None` for a node's path, and for an object that has been freed.
pub(crate) fn class_of(printed_id: &str) -> Option<String> {
    parse_object_id(printed_id).and_then(by_id).map(|object| class_name(&object))
}
