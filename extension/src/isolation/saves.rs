//! Fills an isolated game's `user://`. Only the engine knows where a project's is, so the server cannot do it.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use godot::classes::Os;
use godot::prelude::*;
use theatre_schema::launch::Isolation;
use theatre_schema::{Launch, SavesMode};
use theatre_storage::isolation::{CopyDir, DATA_HOME, copy_with_time};
use theatre_storage::store::{Store, is_engine_file};
use walkdir::{DirEntry, WalkDir};

/// Returns the game's own `user://`.
pub(super) fn prepare(launch: &Launch, isolation: &Isolation, store: &Store) -> io::Result<PathBuf> {
    let home = CopyDir::of(isolation).data_home();
    // A Flatpak sets `DATA_HOME` itself, and so overrides the value that the server gave.
    let at_start = user_dir();
    let real = if at_start.starts_with(&home) { user_dir_under(isolation.real_data_home.as_deref()) } else { at_start };
    let isolated = user_dir_under(home.to_str());
    if !isolated.starts_with(&home) {
        return Err(io::Error::other(format!("the engine still uses {}", isolated.display())));
    }
    fs::create_dir_all(&isolated)?;
    // The lock makes a game that is launched at the same moment wait for the saves that it shares.
    let mut filled = File::options().read(true).append(true).create(true).open(CopyDir::of(isolation).filled_file())?;
    filled.lock()?;
    let (name, mut names) = (isolated.strip_prefix(&home).unwrap_or(&isolated).to_string_lossy(), String::new());
    filled.read_to_string(&mut names)?;
    if !names.lines().any(|line| line == name) {
        match launch.replay().and_then(|replay| replay.saved_data.as_ref()) {
            Some(digest) => store.restore_user_saves(store.listing(digest)?, &isolated)?,
            None if launch.saves() != SavesMode::Empty && real.is_dir() => copy(&real, &isolated)?,
            None => {}
        }
        writeln!(filled, "{name}")?;
    }
    Ok(isolated.clone())
}

fn user_dir() -> PathBuf {
    Os::singleton().get_user_data_dir().to_string().into()
}

/// Sets or removes the environment variable `DATA_HOME`, and returns where `user://` then is.
fn user_dir_under(data_home: Option<&str>) -> PathBuf {
    match data_home {
        Some(folder) => Os::singleton().set_environment(DATA_HOME, folder),
        None => Os::singleton().unset_environment(DATA_HOME),
    }
    user_dir()
}

/// Links are followed, so that no write to the copy can go through one.
fn copy(from: &Path, to: &Path) -> io::Result<()> {
    let is_save = |entry: &DirEntry| !is_engine_file(entry.path().strip_prefix(from).unwrap_or(entry.path()));
    let copy_one = |entry: walkdir::Result<DirEntry>| {
        let entry = entry?;
        let target = to.join(entry.path().strip_prefix(from).map_err(io::Error::other)?);
        if entry.file_type().is_dir() {
            return fs::create_dir_all(target);
        }
        // A game may choose which save to load by its modification time.
        copy_with_time(entry.path(), &target)
    };
    let outcomes = WalkDir::new(from).follow_links(true).min_depth(1).into_iter().filter_entry(is_save).map(copy_one);
    // A game that is still running may delete a file meanwhile.
    outcomes.filter(|outcome| !outcome.as_ref().is_err_and(|cause| cause.kind() == io::ErrorKind::NotFound)).collect()
}
