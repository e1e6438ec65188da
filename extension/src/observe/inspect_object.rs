//! Answers `spatial_inspect` for an object that is not a node.

use godot::prelude::*;
use theatre_engine::script_classes::class_name;
use theatre_schema::Inspection;

use crate::objects;

const MOST_HOLDERS: usize = 12;

/// Gives the keys that name the object.
pub(super) fn identity(object: &Gd<Object>) -> Inspection {
    let resource = object.clone().try_cast::<Resource>().ok();
    Inspection {
        object: objects::label(object),
        class: class_name(object),
        resource_path: resource.map_or(String::new(), |resource| resource.get_path().to_string()),
        instance_id: object.instance_id().to_i64(),
        differs_from_file: objects::differences_from_file(object),
        ..Inspection::default()
    }
}

pub(super) fn add_holders(object: &Gd<Object>, inspection: &mut Inspection) {
    let holders = objects::holders_of(object, MOST_HOLDERS);
    inspection.held_by = holders.places;
    if holders.count > MOST_HOLDERS {
        inspection.held_by.push(format!("<cut: {} more>", holders.count - MOST_HOLDERS));
    }
    if !holders.is_complete {
        inspection.note = "The game has too many values to search them all, so there may be more holders.".into();
    } else if holders.count == 0 {
        inspection.note = "No variable of a node or static variable leads to it. The engine, a lambda or a running \
                           function may hold it."
            .into();
    }
}
