//! Deletes the stored files that no clip and no spool needs.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use theatre_schema::ClipRow;

use super::{Store, outside_reads, write_whole};
use crate::files::{age, list_folder};
use crate::owner_only;
use crate::spool::SpoolDir;

const HOUR: Duration = Duration::from_secs(3600);
/// People rename and move the clips that they keep, so one that has vanished keeps its files this long.
const GRACE_FOR_A_MISSING_CLIP: Duration = Duration::from_secs(30 * 24 * 3600);

impl Store {
    /// Protects the files of a clip's run from sweeps for as long as the clip exists.
    pub fn hold(&self, clip: &ClipRow) -> io::Result<()> {
        let digests: Vec<_> = stored_names(clip.clone()).collect();
        write_whole(&self.hold_file(&clip.clip_id), digests.join("\n").as_bytes())
    }

    pub fn release(&self, clip_id: &str) {
        let _ = fs::remove_file(self.hold_file(clip_id));
    }

    /// Deletes unneeded files, except within an hour of the last sweep or while a run's files are being stored.
    pub fn sweep(&self) -> io::Result<()> {
        let stamp = self.root.join("swept");
        if stamp.exists() && age(&stamp).unwrap_or_default() < HOUR {
            return Ok(());
        }
        let lock = self.lock()?;
        if lock.try_lock().is_ok() {
            owner_only::create(stamp)?.set_modified(SystemTime::now())?;
            self.sweep_older_than(HOUR)?;
        }
        Ok(())
    }

    pub(super) fn sweep_older_than(&self, least_age: Duration) -> io::Result<()> {
        let runs = SpoolDir::all(&self.state).into_iter().filter_map(|run| run.header()?.clip);
        let mut needed: HashSet<_> = runs.flat_map(stored_names).collect();
        for (clip_id, hold) in files(self.root.join("holds")) {
            if self.state.path("clips").join(format!("{clip_id}.duckdb")).exists() {
                File::options().write(true).open(&hold)?.set_modified(SystemTime::now())?;
            } else if age(&hold) > Some(GRACE_FOR_A_MISSING_CLIP) {
                fs::remove_file(hold)?;
                continue;
            }
            needed.extend(String::from_utf8_lossy(&fs::read(hold)?).lines().map(String::from));
        }
        for (game_id, file) in files(self.root.join("secrets")) {
            if !needed.contains(&game_id) && age(&file).unwrap_or_default() >= least_age {
                fs::remove_file(file)?;
            }
        }
        let mut kept = HashSet::new();
        for (game_id, file) in files(self.root.join(outside_reads::FOLDER)) {
            if needed.contains(&game_id) || age(&file).unwrap_or_default() < least_age {
                kept.extend(self.outside_reads(&game_id).into_iter().filter_map(|read| read.contents));
            } else {
                fs::remove_file(file)?;
            }
        }
        for (digest, file) in files(self.root.join("listings")) {
            if needed.contains(&digest) || age(&file).unwrap_or_default() < least_age {
                let listing = match self.listing(&digest) {
                    // Nothing can be restored from a damaged listing, so it needs no files.
                    Err(cause) if cause.kind() == io::ErrorKind::InvalidData => continue,
                    listing => listing?,
                };
                kept.extend(listing.0.values().filter_map(|entry| Some(entry.digest()?.to_owned())));
            } else {
                fs::remove_file(file)?;
            }
        }
        let mut unneeded = files(self.root.join("files")).filter(|(digest, _)| !kept.contains(digest));
        unneeded.try_for_each(|(_, file)| fs::remove_file(file))
    }

    fn hold_file(&self, clip_id: &str) -> PathBuf {
        self.root.join("holds").join(clip_id)
    }
}

/// The names under which the store has a run's code, its saved data, its secret inputs and its reads.
fn stored_names(clip: ClipRow) -> impl Iterator<Item = String> {
    clip.code.into_iter().chain(clip.saved_data).chain([clip.game_id])
}

fn files(folder: PathBuf) -> impl Iterator<Item = (String, PathBuf)> {
    list_folder(folder).map(|path| (path.file_name().unwrap_or_default().to_string_lossy().into(), path))
}
