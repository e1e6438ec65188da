//! A project's saved clips: the files in `.theatre/clips/`.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use duckdb::Connection;
use parking_lot::Mutex;
use serde::Deserialize;
use theatre_schema::{Error, ErrorCode, Result, did_you_mean};
use theatre_storage::files::list_folder;
use theatre_storage::owner_only;
use theatre_storage::settings::Dashcam;
use theatre_storage::spool::SYSTEM;
use theatre_storage::state_dir::StateDir;
use theatre_storage::store::Store;

use crate::reader::{self, unreadable};
use crate::stamp::FileStamp;
use crate::{connection_cache, database, old_formats, sql};

/// This folder has an empty file for each run that a call plays for its own use, named by the game's id.
/// The call holds a lock on that file.
pub(crate) const SCRATCH_RUNS: &str = "scratch_runs";

const EXTENSION: &str = "duckdb";

/// Caches the summaries, because every call that names no clip lists them, and opening a file takes milliseconds.
static LISTED: Mutex<BTreeMap<PathBuf, (FileStamp, Summary)>> = Mutex::new(BTreeMap::new());

#[derive(Clone)]
pub struct Library {
    pub(crate) state: StateDir,
    cap_bytes: u64,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Summary {
    pub clip_id: String,
    pub path: PathBuf,
    pub bytes: u64,
    pub name: String,
    pub reason: String,
    pub tier: String,
    pub game_id: String,
    pub first_frame: i32,
    pub last_frame: i32,
    pub tick_rate: i32,
    pub created_unix_ms: i64,
    pub frames: u32,
    pub duration_ms: i64,
    pub markers: u32,
    format_version: i32,
    mode: Option<String>,
}

impl Summary {
    /// Whether a person or an agent played the clip's game, as opposed to a hidden run such as a replay.
    pub fn was_played(&self) -> bool {
        self.mode.as_deref().unwrap_or_else(|| old_formats::mode(&self.game_id)) == "play"
    }
}

#[derive(Default)]
pub struct Listing {
    /// The newest clip comes first.
    pub clips: Vec<Summary>,
    pub unreadable: Vec<Error>,
}

impl Library {
    pub fn new(state: StateDir, settings: &Dashcam) -> Self {
        Self { state, cap_bytes: (settings.disk_cap_mb * f64::from(1 << 20)) as u64 }
    }

    pub(crate) fn folder(&self) -> PathBuf {
        self.state.path("clips")
    }

    pub(crate) fn file(&self, clip_id: &str) -> PathBuf {
        self.folder().join(format!("{clip_id}.{EXTENSION}"))
    }

    fn files(&self) -> Vec<PathBuf> {
        list_folder(self.folder()).filter(|path| path.extension() == Some(EXTENSION.as_ref())).collect()
    }

    pub fn list(&self) -> Result<Listing> {
        let mut listing = self.list_all()?;
        listing.clips.retain(|clip| !is_scratch_run(&self.state, &clip.game_id));
        Ok(listing)
    }

    pub(crate) fn list_all(&self) -> Result<Listing> {
        let mut earlier = std::mem::take(&mut *LISTED.lock());
        let (mut listing, mut connection) = (Listing::default(), None);
        for file in self.files() {
            let stamp = FileStamp::of(&file);
            let summary = match (earlier.remove(&file), &mut connection) {
                (Some((known, summary)), _) if Some(known) == stamp => Ok(summary),
                (_, Some(connection)) => summarise(connection, &file),
                (_, none) => summarise(none.insert(database::open_empty().map_err(Error::internal)?), &file),
            };
            match summary {
                Ok(summary) => {
                    LISTED.lock().extend(stamp.map(|stamp| (file, (stamp, summary.clone()))));
                    listing.clips.push(summary);
                }
                Err(error) if file.exists() => listing.unreadable.push(error),
                Err(_) => {}
            }
        }
        listing.clips.sort_by(|a, b| (b.created_unix_ms, &b.clip_id).cmp(&(a.created_unix_ms, &a.clip_id)));
        Ok(listing)
    }

    pub fn summary(&self, clip_id: &str) -> Result<Summary> {
        summarise(&database::open_empty().map_err(Error::internal)?, &self.find(clip_id)?)
    }

    /// Finds a clip by its id, or by the path of its file, which may be anywhere.
    pub fn find(&self, typed: &str) -> Result<PathBuf> {
        let path = Path::new(typed.trim());
        let is_clip_file = path.extension().is_some_and(|extension| extension == EXTENSION) && path.is_file();
        if is_clip_file { Ok(path.into()) } else { self.own_file(typed) }
    }

    fn own_file(&self, typed: &str) -> Result<PathBuf> {
        let files = self.files();
        let (typed, name) = (typed.trim(), Some(typed.trim().as_ref()));
        let found =
            files.iter().find(|file| file.file_stem() == name || file.file_name() == name || *file == Path::new(typed));
        found.cloned().ok_or_else(|| {
            let hint = did_you_mean(typed, files.iter().filter_map(|file| file.file_stem()?.to_str()));
            Error::new(ErrorCode::ClipNotFound, format!("There is no clip `{typed}`."))
                .suggest(hint.unwrap_or("`clips` list has their ids; `live` is the running game.".into()))
        })
    }

    pub fn delete(&self, clip_id: &str) -> Result<()> {
        let file = self.own_file(clip_id)?;
        self.remove(&file).map_err(Error::io(file))
    }

    fn remove(&self, file: &Path) -> std::io::Result<()> {
        // A full disk may have no room for the lock, and must not keep a clip from being deleted.
        let _lock = self.lock_files();
        connection_cache::close(file);
        fs::remove_file(file)?;
        Store::of(&self.state).release(&file.file_stem().unwrap_or_default().to_string_lossy());
        Ok(())
    }

    /// Whether a file is one of the project's saved clips, as opposed to a copy that someone keeps elsewhere.
    pub fn holds(&self, file: &Path) -> bool {
        let folder = file.canonicalize().ok().and_then(|file| Some(file.parent()?.to_owned()));
        folder.is_some() && folder == self.folder().canonicalize().ok()
    }

    /// Moves `filled` into the place of a saved clip in one step, unless that has changed or been deleted since `stamp`.
    /// Readers that have the clip open go on reading the old file, except on Windows, where this then fails.
    pub fn replace(&self, clip: &Path, stamp: FileStamp, filled: &Path) -> Result<()> {
        let replace = || {
            // Otherwise a power failure could keep the new name and lose the new contents.
            fs::File::options().write(true).open(filled)?.sync_all()?;
            let _lock = self.lock_files()?;
            connection_cache::close(clip);
            if FileStamp::of(clip) == Some(stamp) { fs::rename(filled, clip) } else { Ok(()) }
        };
        replace().map_err(Error::io(clip))
    }

    /// Keeps other processes from deleting or replacing a clip.
    fn lock_files(&self) -> std::io::Result<fs::File> {
        let lock = owner_only::create(self.state.path("clips.lock"))?;
        lock.lock().map(|()| lock)
    }

    /// Deletes the oldest clips that nobody asked for, but never the newest clip.
    pub(crate) fn keep_under_cap(&self) {
        let mut total: u64 = self.files().iter().filter_map(|file| file.metadata().ok()).map(|file| file.len()).sum();
        if total <= self.cap_bytes {
            return;
        }
        for clip in self.list().unwrap_or_default().clips.iter().skip(1).rev() {
            if total > self.cap_bytes && clip.tier == SYSTEM && self.remove(&clip.path).is_ok() {
                total = total.saturating_sub(clip.bytes);
            }
        }
    }
}

fn summarise(connection: &Connection, path: &Path) -> Result<Summary> {
    database::attach(connection, path, "listed").map_err(unreadable(path))?;
    let summary = reader::clip_row(connection, sql::SUMMARY, path);
    connection.execute_batch("DETACH listed").map_err(Error::internal)?;
    let summary: Summary = summary?;
    old_formats::check_version(summary.format_version, path)?;
    let clip_id = path.file_stem().unwrap_or_default().to_string_lossy().into();
    Ok(Summary { clip_id, path: path.into(), bytes: path.metadata().map_err(Error::io(path))?.len(), ..summary })
}

pub fn is_scratch_run(state: &StateDir, game_id: &str) -> bool {
    state.path(SCRATCH_RUNS).join(game_id).is_file()
}
