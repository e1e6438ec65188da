//! `.theatre/copies/shared/`: one copy of each large file, to which all private copies have hard links. No link
//! ever leads to a file of the user's, since a write through it would change that file.

use std::collections::HashSet;
use std::fs::{self, File};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io;
use std::path::{Path, PathBuf};

use parking_lot::Mutex;
use theatre_storage::isolation::{CopyDir, copy_with_time};

use super::wanted::{Item, Tree};
use crate::project::Project;

const LOCK: &str = "lock";

pub(super) struct SharedFiles {
    folder: PathBuf,
    /// Taken before the first use, so that two copies which are made at once do not both copy each file.
    lock: Mutex<Option<File>>,
}

impl SharedFiles {
    pub(super) fn of(project: &Project) -> Self {
        Self { folder: project.state.path(CopyDir::FOLDER).join("shared"), lock: Mutex::default() }
    }

    /// Call [`Self::lock`] first.
    pub(super) fn link(&self, name: &str, item: Item, source: &Path, target: &Path) -> io::Result<()> {
        let shared = self.folder.join(key(name, item));
        if shared.metadata().ok().map(|metadata| Item::of(&metadata)) != Some(item) {
            let _ = fs::remove_file(&shared);
            copy_with_time(source, &shared)?;
        }
        // Not every file system has links.
        fs::hard_link(&shared, target).or_else(|_| fs::rename(&shared, target))
    }

    /// A file that cannot be deleted now is tried again after the next change.
    pub(super) fn delete_all_but(&self, wanted: &Tree) {
        if !self.folder.exists() || self.lock().is_err() {
            return;
        }
        let keys: HashSet<_> = wanted.iter().map(|(name, item)| key(name, *item)).chain([LOCK.into()]).collect();
        let entries = fs::read_dir(&self.folder).into_iter().flatten().flatten();
        for entry in entries.filter(|entry| !keys.contains(&*entry.file_name().to_string_lossy())) {
            let _ = fs::remove_file(entry.path());
        }
    }

    pub(super) fn lock(&self) -> io::Result<()> {
        let mut lock = self.lock.lock();
        if lock.is_none() {
            fs::create_dir_all(&self.folder)?;
            lock.insert(File::create(self.folder.join(LOCK))?).lock()?;
        }
        Ok(())
    }
}

fn key(name: &str, item: Item) -> String {
    format!("{:016x}", BuildHasherDefault::<DefaultHasher>::new().hash_one((name, item)))
}
