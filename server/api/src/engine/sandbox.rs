//! Starts an engine under a supervisor, on the systems that have one.

use std::ffi::OsString;
use std::path::Path;

use theatre_schema::Launch;

/// The program and its first arguments, and what they need in the environment.
pub(crate) struct Invocation {
    pub(crate) program: OsString,
    pub(crate) arguments: Vec<OsString>,
    pub(crate) environment: Vec<(&'static str, String)>,
}

impl Invocation {
    pub(crate) fn plain(godot: &Path) -> Self {
        Self { program: godot.into(), arguments: Vec::new(), environment: Vec::new() }
    }
}

#[cfg(target_os = "linux")]
pub(crate) fn sandboxed(godot: &Path, launch: &Launch) -> Invocation {
    use crate::supervisor::{OWN_PROGRAM, POLICY_VARIABLE, SUBCOMMAND};

    if !is_wanted(godot) {
        return Invocation::plain(godot);
    }
    let environment = vec![(POLICY_VARIABLE, serde_json::to_string(launch).unwrap_or_default())];
    Invocation { program: OWN_PROGRAM.into(), arguments: vec![SUBCOMMAND.into(), godot.into()], environment }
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
pub(crate) fn sandboxed(godot: &Path, _: &Launch) -> Invocation {
    Invocation::plain(godot)
}

#[cfg(not(target_os = "linux"))]
pub(crate) fn can_supervise(_: &Path) -> bool {
    false
}
