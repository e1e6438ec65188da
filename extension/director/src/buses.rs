//! The editor's audio buses, which limit a player's `bus`. The editor reads their file only at startup.

use godot::classes::{AudioBusLayout, AudioServer, ProjectSettings};
use godot::prelude::*;
use theatre_engine::value::named_path;

use crate::scratch;

pub(crate) const SETTING: &str = "audio/buses/default_bus_layout";

pub(crate) fn layout_path() -> String {
    named_path(&ProjectSettings::singleton().get_setting(SETTING).to_string()).unwrap_or_default()
}

pub(crate) fn has_default_path() -> bool {
    let settings = ProjectSettings::singleton();
    settings.get_setting(SETTING) == settings.property_get_revert(SETTING)
}

pub(crate) fn is_layout(path: &str) -> bool {
    path == layout_path()
}

/// If the layout has no file, only the master bus remains.
pub(crate) fn reload() {
    apply(scratch::load_file(&layout_path()).unwrap_or_else(|_| AudioBusLayout::new_gd().upcast()));
}

pub(crate) fn apply(layout: Gd<Resource>) {
    if let Ok(layout) = layout.try_cast::<AudioBusLayout>() {
        AudioServer::singleton().set_bus_layout(&layout);
    }
}
