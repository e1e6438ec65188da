//! Opens the files that a launched game prints to, so that its secrets are masked there too.

use std::fs::File;
use std::io;
use std::path::Path;

use godot::classes::ProjectSettings;
use godot::prelude::*;
use theatre_background::secrets;
use theatre_storage::state_dir::StateDir;

/// Call this before the game's `user://` is redirected, because the engine has opened its log in the original one.
pub(crate) fn watch_output(state: &StateDir, game_id: &str) {
    let settings = ProjectSettings::singleton();
    let own_log = settings.globalize_path(&settings.get_setting("debug/file_logging/log_path").to_string());
    let files = [standard_output(&state.output_file(game_id)), open(own_log.to_string().as_ref())];
    files.into_iter().flatten().for_each(secrets::watch_output);
}

fn open(path: &Path) -> io::Result<File> {
    File::options().read(true).write(true).open(path)
}

/// An isolated game may not open the file, but has inherited it.
#[cfg(unix)]
fn standard_output(_: &Path) -> io::Result<File> {
    std::os::fd::AsFd::as_fd(&io::stdout()).try_clone_to_owned().map(File::from)
}

/// On Windows, reading the inherited file would move the place at which the engine writes.
#[cfg(not(unix))]
fn standard_output(path: &Path) -> io::Result<File> {
    open(path)
}
