//! Starts an engine under a supervisor, on the systems that have one.

use std::path::Path;

use theatre_schema::Launch;
use tokio::process::Command;

use super::detached::detached;

/// The detached command that starts the engine, to which the caller adds the engine's arguments.
#[cfg(target_os = "linux")]
pub(crate) fn sandboxed(godot: &Path, launch: &Launch) -> Command {
    use crate::supervisor::{OWN_PROGRAM, POLICY_VARIABLE, SUBCOMMAND};

    if !is_wanted(godot) {
        return detached(godot);
    }
    let mut command = detached(OWN_PROGRAM.as_ref());
    command.arg(SUBCOMMAND).arg(godot).env(POLICY_VARIABLE, serde_json::to_string(launch).unwrap_or_default());
    command
}

/// Whether a supervisor will see the system calls of this engine.
#[cfg(target_os = "linux")]
pub(crate) fn can_supervise(godot: &Path) -> bool {
    is_wanted(godot) && crate::supervisor::is_available()
}

/// A Flatpak or a Snap has to set up a sandbox of its own, which it cannot do inside this one.
#[cfg(target_os = "linux")]
fn is_wanted(godot: &Path) -> bool {
    std::env::var_os("THEATRE_NO_SANDBOX").is_none_or(|value| value.is_empty())
        && !super::places::is_flatpak(godot)
        && !godot.iter().any(|part| part == "snap")
}

#[cfg(not(target_os = "linux"))]
pub(crate) fn sandboxed(godot: &Path, _: &Launch) -> Command {
    detached(godot)
}

#[cfg(not(target_os = "linux"))]
pub(crate) fn can_supervise(_: &Path) -> bool {
    false
}
