//! The project's settings, as the editor has them in memory.

use godot::classes::ProjectSettings;
use godot::prelude::*;
use theatre_engine::value::{entry_name, res_path};
use theatre_schema::{Property, Variant as Value};

pub(super) fn setting(key: &str) -> Variant {
    ProjectSettings::singleton().get_setting(key)
}

pub(super) fn all_keys(prefix: &str) -> Vec<String> {
    let list = ProjectSettings::singleton().get_property_list();
    list.iter_shared()
        .map(|info| entry_name(&info))
        .filter(|key| key.contains('/') && key.starts_with(prefix))
        .collect()
}

pub(super) fn autoloads() -> Vec<Property> {
    let path = |key: &String| {
        let stored = setting(key).to_string().trim_start_matches('*').to_owned();
        Property::new(&key["autoload/".len()..], Value::text(res_path(&stored).unwrap_or(stored)))
    };
    all_keys("autoload/").iter().map(path).collect()
}
