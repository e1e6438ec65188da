//! Converts the game's values and objects to the form that the log stores.

use godot::prelude::*;
use rustc_hash::FxHashMap;
use theatre_engine::logger;
use theatre_engine::value::{Limits, encode};
use theatre_schema::probe_log::Emission;
use theatre_schema::variant::Kind;
use theatre_schema::{LogLevel, Variant as Value};

use crate::globals::Local;
use crate::{paths, replay};

/// Paths are cached, because working one out costs more than all the rest of a probe.
fn with_cached_paths<T>(work: impl FnOnce(&mut FxHashMap<InstanceId, String>) -> T) -> T {
    Local::NodePaths.with_default(work)
}

pub(super) fn brief(value: &Variant) -> Value {
    encode(value, Limits::BRIEF)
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

pub(super) fn emission(signal: &Signal) -> Emission {
    let mut emitter = path_of(signal.object_id());
    if emitter.is_empty() {
        emitter = signal.object().map_or(String::new(), |object| format!("<{}>", object.get_class()));
    }
    Emission { signal: signal.name().to_string(), emitter }
}
