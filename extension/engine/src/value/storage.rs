//! Checks that a file would keep a property that was set. Some unstored properties change a stored one.

use godot::prelude::*;
use godot::register::info::PropertyUsageFlags as Usage;
use theatre_schema::{Error, Result};

use super::{Target, alike, curves, entry_name};

/// These properties of a node are views of a stored one, and are too common to be checked each time.
const STORED_ELSEWHERE: [&str; 5] = ["position", "rotation", "rotation_degrees", "scale", "size"];

/// Each property that is meant for storage, also if it has its default value.
pub fn stored_values(object: &Object) -> Vec<(StringName, Variant)> {
    let list = object.get_property_list();
    let stored = list.iter_shared().filter(|info| {
        let usage = info.get_or_nil("usage").try_to().unwrap_or(0_i64);
        usage as u64 & Usage::STORAGE.ord() != 0
    });
    let names = stored.map(|info| StringName::from(&entry_name(&info)));
    names.map(|name| (name.clone(), object.get(&name))).collect()
}

/// An override is stored once its checkbox is on, and setting it turns the checkbox on.
fn is_unstored(target: &Target) -> bool {
    !target.usage.is_set(Usage::STORAGE | Usage::CHECKABLE)
}

/// Runs `set`. Returns the property's old value if the new one has not shown in what is stored.
pub(super) fn watch(object: &Gd<Object>, name: &str, target: &Target, set: impl FnOnce()) -> Option<Variant> {
    let is_view = STORED_ELSEWHERE.contains(&name) && object.is_class("Node") || curves::is_position(object, name);
    let before = (is_unstored(target) && !is_view && !name.starts_with("metadata/")).then(|| stored_values(object));
    set();
    before.filter(|before| *before == stored_values(object)).map(|_| target.current.clone())
}

/// Checks a value that `watch` did not see stored. It runs last, since a later property may have enabled it.
pub(super) fn check(object: &Gd<Object>, name: &str, old: &Variant) -> Result<()> {
    let value = object.get(name);
    // Some properties are stored once they are in use, as the points of a blend space are.
    if alike(old, &value) || !Target::named(object, name).is_some_and(|target| is_unstored(&target)) {
        return Ok(());
    }
    let stored = stored_values(object);
    object.clone().set(name, old);
    let affects_file = stored != stored_values(object);
    object.clone().set(name, &value);
    if affects_file {
        return Ok(());
    }
    Err(Error::invalid(format!("Godot does not store `{name}` in a file."))
        .suggest("Set it from a script, or on the running game with spatial_action."))
}
