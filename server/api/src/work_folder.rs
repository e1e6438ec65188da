//! The folders under `.theatre/work/`, each of which a call needs only while it runs. A server holds a lock beside
//! each of its own, so another can tell those that a killed server has left.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use theatre_schema::{Error, Result};
use theatre_storage::state_dir::StateDir;

/// It is deleted when this is dropped, unless it is named after a game that is still running.
pub(crate) struct WorkFolder {
    state: StateDir,
    path: PathBuf,
    _lock: File,
}

impl WorkFolder {
    pub(crate) fn create(state: &StateDir, name: &str) -> Result<Self> {
        let create = || -> io::Result<Self> {
            let path = state.create(StateDir::WORK)?.join(name);
            let lock = File::create(path.with_extension("lock"))?;
            lock.lock()?;
            fs::create_dir(&path)?;
            Ok(Self { state: state.clone(), path, _lock: lock })
        };
        create().map_err(Error::io(state.path(StateDir::WORK)))
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }
}

impl Drop for WorkFolder {
    fn drop(&mut self) {
        delete_unless_running(&self.state, &self.path);
    }
}

/// Deletes the folders that no server and no game needs any longer.
pub(crate) fn delete_abandoned(state: &StateDir) {
    let entries = fs::read_dir(state.path(StateDir::WORK)).into_iter().flatten().flatten().map(|entry| entry.path());
    for lock in entries.filter(|path| path.extension().is_some_and(|kind| kind == "lock")) {
        if let Some(_held) = File::open(&lock).ok().filter(|file| file.try_lock().is_ok()) {
            delete_unless_running(state, &lock.with_extension(""));
        }
    }
}

/// The lock goes last, so that a folder which cannot be deleted yet is found again.
fn delete_unless_running(state: &StateDir, folder: &Path) {
    if !state.is_alive(&folder.file_name().unwrap_or_default().to_string_lossy()) {
        let _ = fs::remove_dir_all(folder);
        if !folder.exists() {
            let _ = fs::remove_file(folder.with_extension("lock"));
        }
    }
}
