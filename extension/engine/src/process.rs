//! What this process of the engine was started with.

use std::env;
use std::path::PathBuf;

use godot::classes::{Os, ProjectSettings};
use godot::prelude::*;
use theatre_schema::Launch;
use theatre_storage::run::LAUNCH_VARIABLE;

/// The server's launch message, if it started this process. Child processes do not inherit the message.
pub fn take_launch() -> Option<Launch> {
    let launch = serde_json::from_str(&env::var(LAUNCH_VARIABLE).ok()?).ok();
    Os::singleton().unset_environment(LAUNCH_VARIABLE);
    launch
}

pub fn project_dir() -> PathBuf {
    ProjectSettings::singleton().globalize_path("res://").to_string().into()
}
