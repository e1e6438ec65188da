//! Marks something under `.theatre/` as in use, by a file that its owner keeps locked. The system releases the lock however
//! the owner ends, so another process can find what a cancelled call or a killed server has left behind.

use std::fs::File;
use std::io;
use std::path::PathBuf;

use crate::files::list_folder;
use crate::state_dir::StateDir;

/// Dropping this releases the lock and leaves the file, which [`abandoned`] then lists.
pub struct InUseMark {
    pub path: PathBuf,
    _lock: File,
}

impl InUseMark {
    /// Makes the locked file `name` in one of the folders of `.theatre/`.
    pub fn create(state: &StateDir, folder: &str, name: &str) -> io::Result<Self> {
        let path = state.create(folder)?.join(name);
        // The file gets its name only once it is locked, since another process would take it to be abandoned.
        let draft = tempfile::NamedTempFile::new_in(state.path(""))?;
        draft.as_file().lock()?;
        Ok(Self { _lock: draft.persist(&path)?, path })
    }
}

/// The marks in a folder of `.theatre/` whose owners have gone.
pub fn abandoned(state: &StateDir, folder: &str) -> impl Iterator<Item = PathBuf> + use<> {
    let is_unlocked = |path: &PathBuf| File::open(path).is_ok_and(|file| file.try_lock_shared().is_ok());
    list_folder(state.path(folder)).filter(|path| path.is_file()).filter(is_unlocked)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mark_is_abandoned_once_its_owner_drops_it() {
        let project = tempfile::tempdir().unwrap();
        let state = StateDir::of(project.path());
        let [_kept, dropped] = ["a", "b"].map(|name| InUseMark::create(&state, "work", name).unwrap());
        state.create("work/folder").unwrap();
        assert_eq!(abandoned(&state, "work").count(), 0);
        drop(dropped);
        assert_eq!(Vec::from_iter(abandoned(&state, "work")), [state.path("work").join("b")]);
    }
}
