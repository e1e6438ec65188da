//! Chooses which of the private copies under `.theatre/copies/` a game gets. A copy is used again by later games, since
//! bringing one up to date is much quicker than making one.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use theatre_schema::SavesMode;
use theatre_storage::attempts::is_cache;
use theatre_storage::isolation::CopyDir;

use super::mirror::manifest_file;
use crate::project::Project;

/// This file holds the number of the copy in which launched games keep their saves.
const LAUNCHED_FILE: &str = "launched";
const KEPT_UNUSED: Duration = Duration::from_secs(24 * 3600);

/// A reservation of one copy. No other game is given the copy, unless both are launched games that share their saves.
pub(super) struct Lease {
    pub(super) copy: CopyDir,
    _lock: File,
}

/// The folder of the copies, locked so that no other process chooses a copy at the same time.
struct Copies {
    folder: PathBuf,
    launched: Option<u32>,
    _lock: File,
}

impl Lease {
    pub(super) fn for_hidden_game(project: &Project) -> io::Result<Self> {
        let copies = Copies::open(project)?;
        copies.fresh_lease(copies.first_idle(copies.launched)?)
    }

    /// The copy that launched games share. A game that wants new saves gets another one if that is in use, so that
    /// no running game loses its files.
    pub(super) fn for_launched_game(project: &Project, saves: SavesMode) -> io::Result<Self> {
        let copies = Copies::open(project)?;
        if let Some(number) = copies.launched.filter(|_| saves == SavesMode::Private) {
            return copies.lease(number);
        }
        let number = copies.first_idle(None)?;
        let lease = copies.fresh_lease(number)?;
        fs::write(copies.folder.join(LAUNCHED_FILE), number.to_string())?;
        Ok(lease)
    }
}

impl Copies {
    fn open(project: &Project) -> io::Result<Self> {
        let folder = project.state.create(CopyDir::FOLDER)?;
        let lock = File::create(folder.join("lock"))?;
        lock.lock()?;
        let launched = fs::read_to_string(folder.join(LAUNCHED_FILE)).ok().and_then(|text| text.parse().ok());
        Ok(Self { folder, launched, _lock: lock })
    }

    fn copy(&self, number: u32) -> CopyDir {
        CopyDir::new(self.folder.join(number.to_string()))
    }

    fn is_idle(&self, number: u32) -> bool {
        File::open(self.copy(number).lock_file()).map_or(true, |lock| lock.try_lock().is_ok())
    }

    fn first_idle(&self, except: Option<u32>) -> io::Result<u32> {
        let idle = (0..u32::MAX).find(|number| Some(*number) != except && self.is_idle(*number));
        idle.ok_or_else(|| io::Error::other("every copy is in use"))
    }

    /// Reserves a copy, and discards what earlier games wrote in it.
    fn fresh_lease(&self, number: u32) -> io::Result<Lease> {
        let lease = self.lease(number)?;
        let _ = fs::remove_file(manifest_file(&lease.copy));
        clear_home(&lease.copy).map(|()| lease)
    }

    fn lease(&self, number: u32) -> io::Result<Lease> {
        let copy = self.copy(number);
        fs::create_dir_all(&copy.root)?;
        let lock = File::options().read(true).write(true).create(true).truncate(false).open(copy.lock_file())?;
        lock.set_modified(SystemTime::now())?;
        lock.lock_shared()?;
        self.delete_unused();
        Ok(Lease { copy, _lock: lock })
    }

    /// A copy that cannot be deleted now is tried again by the next game.
    fn delete_unused(&self) {
        let entries = fs::read_dir(&self.folder).into_iter().flatten().flatten();
        for number in entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()) {
            let copy = self.copy(number);
            let unused_for = copy.lock_file().metadata().and_then(|lock| lock.modified()).map(|time| time.elapsed());
            let is_recent = unused_for.is_ok_and(|time| time.unwrap_or_default() < KEPT_UNUSED);
            if !is_recent && Some(number) != self.launched && self.is_idle(number) {
                let _ = fs::remove_dir_all(copy.path);
            }
        }
    }
}

/// Deletes the saves and the temporary files of earlier games, and keeps the engine's caches.
fn clear_home(copy: &CopyDir) -> io::Result<()> {
    fn clear(folder: &Path) -> io::Result<()> {
        for entry in fs::read_dir(folder).into_iter().flatten() {
            let entry = entry?;
            if !entry.file_type()?.is_dir() {
                fs::remove_file(entry.path())?;
            } else if !is_cache(&entry.file_name().to_string_lossy()) {
                clear(&entry.path())?;
                // This fails if the folder still holds a cache.
                let _ = fs::remove_dir(entry.path());
            }
        }
        Ok(())
    }
    clear(&copy.home())
}
