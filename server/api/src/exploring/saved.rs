//! Saves an exploration in `.theatre/explore/<id>/`, which holds its state and the scenarios of its findings.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use theatre_explore::Exploration;
use theatre_schema::{Error, ErrorCode, Result, VERSION};
use theatre_storage::files::{list_folder, replace_file};
use theatre_storage::id::new_id;

use crate::project::Project;

const FOLDER: &str = "explore";
const STATE: &str = "state.json";
const LOCK: &str = "lock";
const LATEST: &str = "latest";
const MAX_EXPLORATIONS: usize = 20;
/// How long to wait for the lock, which a call that was just cancelled may still hold.
const LOCK_WAIT: Duration = Duration::from_secs(10);

/// The folder of a new exploration is created only after the call's arguments have been accepted.
pub(super) struct ExplorationFolder {
    id: String,
    folder: PathBuf,
    lock: Option<File>,
}

/// An exploration and its folder. Dropping it saves it, so that a cancelled call keeps its work.
pub(crate) struct SavedExploration {
    location: ExplorationFolder,
    pub(crate) exploration: Exploration,
}

/// Opens the exploration with this id. If the id is empty, it deletes the oldest ones and names a new folder.
pub(super) async fn open(project: &Project, typed: &str) -> Result<(ExplorationFolder, Option<Exploration>)> {
    let (all, typed) = (project.state_folder(FOLDER)?, typed.trim());
    let known = newest_first(&all);
    if typed.is_empty() {
        known
            .iter()
            .skip(MAX_EXPLORATIONS - 1)
            .filter(|old| lock(old).is_ok())
            .for_each(|old| drop(fs::remove_dir_all(old)));
        let id = new_id(FOLDER);
        return Ok((ExplorationFolder { folder: all.join(&id), id, lock: None }, None));
    }
    let id_of = |folder: &PathBuf| folder.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let folder = known.iter().find(|folder| typed == LATEST || id_of(folder) == typed).ok_or_else(|| {
        let newest: Vec<_> = known.iter().take(3).map(id_of).collect();
        Error::new(ErrorCode::FileNotFound, format!("There is no exploration `{typed}`.")).suggest(match newest[..] {
            [] => "Leave out `explore_id`.".into(),
            _ => format!("Theatre keeps the last {MAX_EXPLORATIONS}, and the newest are: {}.", newest.join(", ")),
        })
    })?;
    let began = Instant::now();
    while lock(folder).is_err() && began.elapsed() < LOCK_WAIT {
        tokio::time::sleep(LOCK_WAIT / 100).await;
    }
    let (lock, file) = (lock(folder)?, folder.join(STATE));
    let exploration = serde_json::from_slice(&fs::read(&file).map_err(Error::io(&file))?).map_err(|cause| {
        Error::new(ErrorCode::InvalidFile, format!("Theatre {VERSION} cannot read {}: {cause}.", file.display()))
            .suggest("Leave out `explore_id`. Its scenarios and clips can still be used.")
    })?;
    Ok((ExplorationFolder { id: id_of(folder), folder: folder.clone(), lock: Some(lock) }, Some(exploration)))
}

fn newest_first(all: &Path) -> Vec<PathBuf> {
    let saved_at = |folder: &PathBuf| folder.join(STATE).metadata().and_then(|file| file.modified()).ok();
    let mut folders: Vec<_> = list_folder(all).filter(|folder| saved_at(folder).is_some()).collect();
    folders.sort_by_cached_key(|folder| std::cmp::Reverse(saved_at(folder)));
    folders
}

fn lock(folder: &Path) -> Result<File> {
    let file = File::create(folder.join(LOCK)).map_err(Error::io(folder))?;
    file.try_lock().map_err(|_| {
        Error::new(ErrorCode::Conflict, "Another call is using that exploration.").suggest("Wait for it to end.")
    })?;
    Ok(file)
}

impl SavedExploration {
    pub(super) fn of(mut location: ExplorationFolder, exploration: Exploration) -> Result<Self> {
        if location.lock.is_none() {
            fs::create_dir_all(&location.folder).map_err(Error::io(&location.folder))?;
            location.lock = Some(lock(&location.folder)?);
        }
        let saved = Self { location, exploration };
        // Saving at once makes this the exploration that `latest` refers to.
        saved.save().map(|()| saved)
    }

    pub(crate) fn id(&self) -> &str {
        &self.location.id
    }

    /// The folder's path, relative to the project.
    pub(super) fn folder(&self) -> String {
        format!(".theatre/{FOLDER}/{}", self.id())
    }

    pub(super) fn save(&self) -> Result<()> {
        let (file, state) = (self.location.folder.join(STATE), serde_json::to_vec(&self.exploration));
        replace_file(&file, &state.map_err(Error::internal)?).map_err(Error::io(file))
    }
}

impl Drop for SavedExploration {
    fn drop(&mut self) {
        if let Err(error) = self.save() {
            tracing::warn!("An exploration could not be saved: {error}");
        }
    }
}
