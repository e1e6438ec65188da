//! Gives a replay a `user://` of its own, so that it cannot overwrite the player's saves.

use std::path::{Path, PathBuf};
use std::{fs, io};

use godot::classes::Os;
use godot::prelude::*;
use tempfile::TempDir;
use theatre_schema::run::UserData;
use walkdir::{DirEntry, WalkDir};

/// Godot looks this up whenever it opens a `user://` path.
const DATA_HOME: &str = if cfg!(windows) {
    "APPDATA"
} else if cfg!(target_os = "macos") {
    "HOME"
} else {
    "XDG_DATA_HOME"
};

/// The folder goes when this is dropped.
pub(crate) struct Sandbox {
    _home: TempDir,
}

impl Sandbox {
    /// Ends the process if it fails, since the game must then not run.
    pub(crate) fn enter(user_data: UserData) -> Option<Self> {
        if user_data == UserData::Real {
            return None;
        }
        Some(Self::make(user_data == UserData::Copied).unwrap_or_else(|cause| {
            eprintln!("ERROR: Theatre could not give the game a user:// folder of its own: {cause}");
            std::process::exit(1)
        }))
    }

    fn make(copied: bool) -> io::Result<Self> {
        let user_dir = || PathBuf::from(Os::singleton().get_user_data_dir().to_string());
        let real = user_dir();
        let home = tempfile::Builder::new().prefix("theatre-user-").tempdir()?;
        Os::singleton().set_environment(DATA_HOME, home.path().to_string_lossy().as_ref());
        let own = user_dir();
        if own == real {
            return Err(io::Error::other(format!("the engine keeps to {}", real.display())));
        }
        fs::create_dir_all(&own)?;
        if copied && real.is_dir() {
            copy(&real, &own)?;
        }
        Ok(Self { _home: home })
    }
}

/// Also the shader cache, whose folders the engine expects to stay.
fn copy(from: &Path, to: &Path) -> io::Result<()> {
    let is_wanted = |entry: &DirEntry| entry.depth() > 1 || entry.file_name() != "logs";
    let copy_one = |entry: walkdir::Result<DirEntry>| {
        let entry = entry?;
        let target = to.join(entry.path().strip_prefix(from).map_err(io::Error::other)?);
        if entry.file_type().is_dir() { fs::create_dir(target) } else { fs::copy(entry.path(), target).map(drop) }
    };
    let outcomes = WalkDir::new(from).follow_links(true).min_depth(1).into_iter().filter_entry(is_wanted).map(copy_one);
    // A game that is still running may delete a file meanwhile.
    outcomes.filter(|outcome| !outcome.as_ref().is_err_and(|cause| cause.kind() == io::ErrorKind::NotFound)).collect()
}
