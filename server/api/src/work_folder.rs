//! The folders under `.theatre/work/`, which a call needs only while it runs. Each has an in-use mark beside it.

use std::fs;
use std::path::{Path, PathBuf};

use theatre_schema::{Error, Result};
use theatre_storage::in_use::{self, InUseMark};
use theatre_storage::state_dir::StateDir;

/// The folder is deleted when this is dropped, unless it is named after a game that is still running.
pub(crate) struct WorkFolder {
    state: StateDir,
    path: PathBuf,
    _mark: InUseMark,
}

impl WorkFolder {
    pub(crate) fn create(state: &StateDir, name: &str) -> Result<Self> {
        let mark = InUseMark::create(state, StateDir::WORK, &format!("{name}.lock"));
        let mark = mark.map_err(Error::io(state.path(StateDir::WORK)))?;
        let path = mark.path.with_extension("");
        fs::create_dir(&path).map_err(Error::io(&path))?;
        Ok(Self { state: state.clone(), path, _mark: mark })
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
    in_use::abandoned(state, StateDir::WORK).for_each(|mark| delete_unless_running(state, &mark.with_extension("")));
}

/// The mark is deleted last, so that a folder which cannot be deleted yet is found again.
fn delete_unless_running(state: &StateDir, folder: &Path) {
    if !state.is_alive(&folder.file_name().unwrap_or_default().to_string_lossy()) {
        let _ = fs::remove_dir_all(folder);
        if !folder.exists() {
            let _ = fs::remove_file(folder.with_extension("lock"));
        }
    }
}
