//! Finds the object that an agent names: by its id as `#12`, or by its place as `#{Bag:slots:3}`.

use std::sync::atomic::Ordering::Relaxed;

use godot::prelude::*;
use theatre_engine::object_ids;
use theatre_engine::script_classes::class_name;
use theatre_schema::{Error, ErrorCode, Result};
use theatre_state::{is_object_reference, parse_object_id, parse_object_place};

use super::{by_id, places};
use crate::globals::SHARED;
use crate::paths;

/// Finds the object that a reference names.
pub(crate) fn find(reference: &str) -> Result<Gd<Object>> {
    if let Some(place) = parse_object_place(reference) {
        return places::object_at(place);
    }
    if SHARED.refuses_object_ids.load(Relaxed) {
        return Err(Error::invalid(format!(
            "{} is an id of another run, since each run numbers its own.",
            reference.trim()
        ))
        .suggest("Name the object by a place that holds it, as in `$Bag.slots[3]` or `#{Bag:slots:3}`."));
    }
    let id = parse_object_id(reference);
    id.and_then(by_id).ok_or_else(|| {
        let reference = reference.trim();
        let (message, suggestion) = if id.is_some_and(object_ids::was_given) {
            (format!("The object {reference} has been freed."), "Read the variable that held it again.")
        } else {
            (format!("This run has no object {reference}."), "Each run numbers its objects anew. A snapshot has ids.")
        };
        Error::new(ErrorCode::NodeNotFound, message).suggest(suggestion)
    })
}

/// Finds what a parameter `node` names: a node, an object, or the object at a place such as `Bag:slots:3`.
pub(crate) fn resolve(typed: &str) -> Result<Gd<Object>> {
    match paths::look_up(typed) {
        Some(node) => Ok(node.upcast()),
        None if is_object_reference(typed) => find(typed),
        None if places::is_place(typed) => places::object_at(typed.trim()),
        None => paths::resolve(typed).map(Gd::upcast),
    }
}

/// Names a node by its path and any other object by its id, for messages.
pub(crate) fn label(object: &Gd<Object>) -> String {
    match object.clone().try_cast::<Node>() {
        Ok(node) if node.is_inside_tree() => paths::path_of(&node),
        Ok(_) => format!("<{}>", class_name(object)),
        Err(_) => format!("#{}", super::id_of(object)),
    }
}
