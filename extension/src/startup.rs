//! What the process was started as, and with which settings.

use std::env;

use godot::classes::{Os, ProjectSettings};
use godot::prelude::*;
use theatre_schema::settings::Settings;
pub(crate) use theatre_shared::process::{project_dir, take_boot};

const DEFAULT_PORT: u16 = 9077;

/// Replaces the engine's random seed with one that is just as random but known, for a replay to use.
pub(crate) fn seed_anew() -> i64 {
    let seed = godot::global::randi();
    godot::global::seed(seed);
    seed
}

/// Whether a game that the user started is to listen and record. An export never is.
pub(crate) fn is_stage_wanted() -> bool {
    Os::singleton().has_feature("editor")
        && ProjectSettings::singleton().has_setting("autoload/StageRuntime")
        && project_setting("connection/auto_start").unwrap_or(true)
}

pub(crate) fn preferred_port(settings: &Settings) -> u16 {
    let from_environment = env::var("THEATRE_PORT").ok().and_then(|port| port.trim().parse().ok());
    from_environment
        .or(settings.connection.port.map(u16::from))
        .or_else(|| project_setting("connection/port"))
        .unwrap_or(DEFAULT_PORT)
}

fn project_setting<T: FromGodot>(key: &str) -> Option<T> {
    ProjectSettings::singleton().get_setting(&format!("theatre/stage/{key}")).try_to().ok()
}
