//! Converts the game's values and objects to the form that the log stores.

use godot::prelude::*;
use rustc_hash::FxHashMap;
use theatre_engine::value::{Limits, encode};
use theatre_engine::{logger, object_ids};
use theatre_schema::probe_log::Emission;
use theatre_schema::variant::Kind;
use theatre_schema::{LogLevel, ObjectRef, Variant as Value};

use super::log;
use crate::globals::Local;
use crate::{objects, paths, replay};

/// The most members that are read to describe the objects in one value.
const MOST_MEMBERS_READ: usize = 512;

/// Paths are cached, because working one out costs more than all the rest of a probe.
fn with_cached_paths<T>(work: impl FnOnce(&mut FxHashMap<InstanceId, String>) -> T) -> T {
    Local::NodePaths.with_default(work)
}

/// An object is shown with its most telling members, as they are at this moment.
pub(super) fn brief(value: &Variant) -> Value {
    let mut encoded = encode(value, Limits::BRIEF);
    if godot::sys::is_main_thread() {
        objects::describe_arguments(&mut encoded, &mut { MOST_MEMBERS_READ });
    }
    encoded
}

pub(super) fn failed(why: &str) -> Value {
    Kind::Cut(format!("failed: {why}")).into()
}

/// Calls a lambda, and gives its error if it fails. An error ends only the lambda, so the probed function goes on.
pub(super) fn evaluate(lambda: &Variant) -> Result<Variant, String> {
    let (value, lines) = logger::divert(|| replay::without_taping(|| lambda.to::<Callable>().call(&[])));
    lines.into_iter().find(|line| line.level == LogLevel::Error).map_or(Ok(value), |error| Err(error.message))
}

pub(super) fn evaluate_and_encode(lambda: &Variant) -> Value {
    evaluate(lambda).map_or_else(|why| failed(&why), |value| brief(&value))
}

/// Skips reference-counted objects, because a reference to one that is being deleted would bring it back to life.
fn node_of(id: InstanceId) -> Option<Gd<Node>> {
    if id.is_ref_counted() { None } else { Gd::try_from_instance_id(id).ok() }
}

/// Gives a node's path, or its name in angle brackets if it is outside the tree. Any other object gives an empty
/// string.
pub(super) fn path_of(object: Option<InstanceId>) -> String {
    // The engine refuses to give a path on another thread.
    let Some(id) = object.filter(|_| godot::sys::is_main_thread()) else { return String::new() };
    if let Some(path) = with_cached_paths(|paths| paths.get(&id).cloned()) {
        return path;
    }
    let Some(node) = node_of(id) else { return String::new() };
    if !node.is_inside_tree() {
        let name = node.get_name().to_string();
        return format!("<{}>", if name.is_empty() { node.get_class().to_string() } else { name });
    }
    let path = paths::path_of(&node);
    with_cached_paths(|paths| paths.insert(id, path.clone()));
    path
}

pub(super) fn forget_paths() {
    with_cached_paths(FxHashMap::clear);
}

/// Gives the node's path or the object's id. A static function has no owner, which gives null.
pub(super) fn owner(object: Option<InstanceId>) -> Value {
    match (path_of(object), object) {
        (path, _) if !path.is_empty() => Value::text(path),
        (_, Some(id)) if node_of(id).is_none() => {
            Kind::Object(ObjectRef { id: object_ids::id_of(id), ..ObjectRef::default() }).into()
        }
        _ => Value::default(),
    }
}

pub(super) fn emission(signal: &Signal) -> Emission {
    let path = path_of(signal.object_id());
    let object = Some(signal).filter(|_| path.is_empty()).map(object_of);
    let emitter = match object.and_then(|object| object.try_to::<Gd<Object>>().ok()) {
        None => Value::text(path),
        Some(object) if object.get_script().is_none() => Value::text(format!("<{}>", object.get_class())),
        Some(object) => encode(&object.to_variant(), Limits::BRIEF),
    };
    Emission { signal: signal.name().to_string(), emitter: log::value_index(&emitter) }
}

/// Gives null for an object that is being deleted, on which `Signal::object` would fail.
pub(super) fn object_of(signal: &Signal) -> Variant {
    signal.to_variant().call("get_object", &[])
}
