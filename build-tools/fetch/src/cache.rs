//! A cache on disk, in which each downloaded program or library has a folder of its own.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

pub struct Cache {
    folder: PathBuf,
}

impl Cache {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder }
    }

    /// Returns the folder of an entry, and calls `fill` to create its contents the first time.
    ///
    /// An entry counts only once it has a `ready` file, so an interrupted one starts over. It is
    /// filled in place, because patched binaries and Python environments hold their own path.
    pub fn entry(&self, name: &str, fill: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
        let entry = self.folder.join(name);
        let ready = entry.join("ready");
        let fill_once = || {
            fs::create_dir_all(&self.folder)?;
            let lock = File::create(self.folder.join(format!("{name}.lock")))?;
            if lock.try_lock().is_err() {
                eprintln!("Waiting for another process that is fetching {name}");
                lock.lock()?;
            }
            if !ready.exists() {
                eprintln!("Fetching {name} into {}", entry.display());
                if entry.exists() {
                    fs::remove_dir_all(&entry)?;
                }
                fs::create_dir(&entry)?;
                fill(&entry)?;
                File::create(&ready)?;
            }
            anyhow::Ok(())
        };
        if !ready.exists() {
            fill_once().with_context(|| format!("cannot fetch {}", entry.display()))?;
        }
        Ok(entry)
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering};
    use std::thread;

    use anyhow::bail;

    use super::*;
    use crate::files;

    #[test]
    fn an_interrupted_entry_starts_over_and_is_filled_once() -> Result<()> {
        let scratch = tempfile::tempdir()?;
        let cache = Cache::new(scratch.path().join("cache"));
        let interrupted = cache.entry("tool", |folder| {
            fs::write(folder.join("half"), "")?;
            bail!("interrupted")
        });
        assert!(interrupted.is_err());

        let fills = AtomicUsize::new(0);
        let fill = |folder: &Path| {
            fills.fetch_add(1, Ordering::Relaxed);
            files::write(&folder.join("whole"), "")
        };
        thread::scope(|scope| {
            for _ in 0..4 {
                scope.spawn(|| cache.entry("tool", fill).unwrap());
            }
        });
        let entry = cache.entry("tool", fill)?;
        assert_eq!(fills.into_inner(), 1);
        assert_eq!(files::list(&entry)?, ["ready", "whole"].map(PathBuf::from));
        Ok(())
    }
}
