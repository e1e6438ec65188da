//! What this process of the engine was started with.

use std::env;
use std::path::PathBuf;

use godot::classes::{Os, ProjectSettings};
use godot::prelude::*;
use theatre_storage::run::{BOOT_VARIABLE, Boot};

/// What the server said, if it started this process. Processes that this one starts do not inherit it.
pub fn take_boot() -> Option<Boot> {
    let boot = serde_json::from_str(&env::var(BOOT_VARIABLE).ok()?).ok();
    Os::singleton().unset_environment(BOOT_VARIABLE);
    boot
}

pub fn project_dir() -> PathBuf {
    ProjectSettings::singleton().globalize_path("res://").to_string().into()
}
