//! Logs the files that the game reads, and its questions about them. A replay puts each file back just before the game
//! reads it, unless that would undo an edit.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{fs, io};

use godot::prelude::*;
use prost::Message;
use theatre_background::Recorder;
use theatre_instrument::files::{LOAD, MAKE_FOLDER, OPEN_FOLDER, READ, READ_WRITE, REMOVE, RENAME, WRITE};
use theatre_schema::{FileState, OutsideRead};
use theatre_storage::store::{
    FILE_CONTENTS, MAX_FILE_BYTES, Store, file_state, has_contents, is_of_kept_kind, names_in,
};
use theatre_storage::time::unix_ms;

use super::accesses;
use super::log::{self, Call, Order};
use super::places::{Place, Places, RES};
use crate::globals::{Guard, SHARED};

/// A file that changes within this time after the game opened it for writing was changed by the game.
const LONGEST_WRITE: Duration = Duration::from_secs(1);
/// A file that is younger than this can change again without getting a new modification time.
const TIME_RESOLUTION_MS: u64 = 20;

/// The facts about the game's files that stay the same during a run.
pub(super) struct RunFiles {
    pub(super) places: Places,
    pub(super) store: Store,
    /// It is absent if the run is not recorded.
    pub(super) recorder: Option<Recorder>,
    /// The paths that a replay reads as they are now.
    pub(super) edited: HashSet<String>,
    pub(super) began_unix_ms: i64,
}

#[derive(Default)]
struct Files {
    run_files: Option<Arc<RunFiles>>,
    /// The names of the files that the game has written, and of the folders that contain them.
    written: HashSet<String>,
    /// The paths of the real project that the game may be writing, each with its last state and when it was opened.
    being_written: HashMap<String, (FileState, Instant)>,
}

fn files() -> Guard<Files> {
    SHARED.outside_files.lock()
}

pub(super) fn open(run_files: RunFiles) {
    files().run_files = Some(run_files.into());
}

pub(super) fn run_files() -> Option<Arc<RunFiles>> {
    files().run_files.clone()
}

/// Call this before the game does `access` to a path. Returns the path that it should use instead, if any.
pub(super) fn prepare(place: &Place, named_access: u32) -> Option<PathBuf> {
    let (run_files, access) = (run_files()?, named_access & !(REMOVE | RENAME));
    let mut replacement = None;
    if log::is_active() {
        replacement = match access {
            LOAD if place.name.starts_with(RES) && (is_of_kept_kind(&place.name) || is_imported(&place.path)) => None,
            // A replay repeats the game's own writes. A log that is opened for each line would be stored whole each time.
            READ_WRITE if files().written.contains(&place.name) => None,
            READ | READ_WRITE | LOAD => read_file(&run_files, place, access),
            OPEN_FOLDER => open_folder(&run_files, place),
            _ => None,
        };
    }
    run_files.recorder.iter().for_each(|recorder| accesses::record(recorder, place, named_access));
    if access & WRITE != 0 || access == MAKE_FOLDER && !place.path.is_dir() {
        note_write(&run_files, place);
    }
    replacement.filter(|path| *path != place.path)
}

/// A relative path starts from `folder`.
pub(super) fn find(folder: &GString, path: &GString) -> Option<Place> {
    run_files().filter(|_| !path.is_empty())?.places.find(folder, path)
}

/// A call that asks about a path, such as whether it exists or what it holds.
pub(super) struct Question {
    call: Call,
    path: PathBuf,
    /// The same path in the real project, if it is under `res://`.
    in_project: Option<PathBuf>,
}

impl Question {
    /// Returns `None` if the answer is neither logged nor given back.
    pub(super) fn new(function: &str, place: &Place) -> Option<Self> {
        // The project's resources are restored before a replay starts.
        let is_of_resource = function == "ResourceLoader.exists" && place.name.starts_with(RES);
        let run_files = run_files().filter(|_| log::is_active() && !is_of_resource)?;
        let in_project = place.name.strip_prefix(RES).map(|name| run_files.places.project.join(name));
        Some(Self { call: begin(&run_files, function, place), path: place.path.clone(), in_project })
    }

    pub(super) fn is_about_lost_path(&self) -> bool {
        self.call.recorded.is_some() && !self.path.exists()
    }

    /// Returns the recorded answer or else the real one, and logs it.
    pub(super) fn answer(mut self, real: Variant) -> Variant {
        let value = self.call.recorded_value().unwrap_or(real);
        if let Some((state, folder)) = self.call.read.in_project.as_mut().zip(self.in_project)
            && self.call.recorded.is_none()
            && value.get_type() == VariantType::PACKED_STRING_ARRAY
        {
            state.names = names_in(&folder);
        }
        self.call.log_value(&value, None);
        value
    }
}

pub(super) fn answer(function: &str, place: &Place, real: Variant) -> Variant {
    match Question::new(function, place) {
        Some(question) => question.answer(real),
        None => real,
    }
}

/// Remembers what the game has changed in the real project. Call it after each frame, and when the game has ended.
pub(super) fn settle_writes() {
    let mut files = files();
    let Some(run_files) = files.run_files.clone().filter(|_| !files.being_written.is_empty()) else { return };
    let mut changed = Vec::new();
    files.being_written.retain(|name, (state, opened_at)| {
        let now = file_state(&run_files.places.project.join(name));
        if std::mem::replace(state, now.clone()) != now {
            changed.push(name.clone());
        }
        opened_at.elapsed() < LONGEST_WRITE
    });
    drop(files);
    if !changed.is_empty() {
        // Without this note, a replay takes the change for an edit, and says so.
        let _ = run_files.store.add_game_writes(&run_files.places.project, changed);
    }
}

/// Writes a new file, because the old one may be a link to a file that other copies share.
pub(super) fn replace_file(path: &Path, contents: &[u8]) -> io::Result<()> {
    path.parent().map(fs::create_dir_all).transpose()?;
    let _ = fs::remove_file(path);
    fs::write(path, contents)
}

/// Counts a call about a path. It gets no recorded result if the developer's edit may have changed that result.
fn begin(run_files: &RunFiles, function: &str, place: &Place) -> Call {
    let mut call = log::call(function, &place.name, Order::ByTime(0));
    let is_written = files().written.contains(&place.name);
    let follows_from_code =
        |read: &OutsideRead| (read.is_written_by_game || is_written) && !function.ends_with("_time");
    call.recorded.take_if(|read| run_files.edited.contains(&place.name) || follows_from_code(read) && !log::is_exact());

    // A private copy lacks an edit that was made since the run began, and a later replay must count that as an edit.
    let is_earlier = |state: &FileState| (state.modified_nsec / 1_000_000) as i64 <= run_files.began_unix_ms;
    let state = |name| {
        let in_project = Some(file_state(&run_files.places.project.join(name)));
        in_project.filter(is_earlier).unwrap_or_else(|| file_state(&place.path))
    };
    call.read.in_project = match &call.recorded {
        Some(recorded) => recorded.in_project.clone(),
        None => place.name.strip_prefix(RES).map(state),
    };
    (call.read.is_written_by_game, call.read.absolute_path) = (is_written, place.absolute_path.clone());
    call
}

/// Returns the path that holds the version to read.
fn read_file(run_files: &RunFiles, place: &Place, access: u32) -> Option<PathBuf> {
    // This lock makes a second thread wait until the file is back.
    let mut restored = log::is_replay().then(|| SHARED.restored_files.lock::<HashMap<PathBuf, PathBuf>>());
    let mut call = begin(run_files, FILE_CONTENTS, place);
    let mut path = place.path.clone();
    if let Some((restored, recorded)) = restored.as_mut().zip(call.recorded.as_ref()) {
        if call.is_new {
            restored.insert(path.clone(), restore(run_files, recorded, &path).unwrap_or_else(|| path.clone()));
        }
        // A write must not go to the restored copy, where it would succeed although the isolation has to block it.
        path = restored.get(&path).filter(|_| access != READ_WRITE).cloned().unwrap_or(path);
    }
    drop(restored);

    let state = file_state(&path);
    let is_settled = (state.modified_nsec / 1_000_000).abs_diff(unix_ms() as u64) > TIME_RESOLUTION_MS;
    let signature = is_settled.then(|| [&state.encode_to_vec(), place.absolute_path.as_bytes()].concat());
    if (state.is_file || !path.exists()) && call.note_signature(signature) {
        call.read.is_too_large = state.bytes > MAX_FILE_BYTES;
        // If this fails, the game cannot read the file either.
        if let Ok(contents) = (state.is_file && !call.read.is_too_large).then(|| fs::read(&path)).transpose() {
            call.log(contents);
        }
    }
    Some(path)
}

/// Returns the path that now has the recorded version. A read without contents found no file.
fn restore(run_files: &RunFiles, recorded: &OutsideRead, path: &Path) -> Option<PathBuf> {
    let now = file_state(path);
    let is_same = match recorded.contents {
        Some(_) => {
            now.is_file && now.bytes <= MAX_FILE_BYTES && fs::read(path).is_ok_and(|it| has_contents(recorded, &it))
        }
        None => !now.is_file,
    };
    let target = run_files.places.writable(path).filter(|_| !is_same)?;
    match recorded.contents {
        Some(_) => replace_file(&target, &run_files.store.contents_of(recorded).ok()?).ok()?,
        None => drop(fs::remove_file(&target)),
    }
    Some(target)
}

/// Returns a path that opens as a folder if the recorded one did, and otherwise one that does not.
fn open_folder(run_files: &RunFiles, place: &Place) -> Option<PathBuf> {
    let exists = place.path.is_dir();
    let existed = answer("DirAccess.open", place, exists.to_variant()).booleanize();
    if existed == exists {
        return None;
    }
    if !existed {
        return Some(run_files.places.copy.as_ref()?.lock_file().join("missing"));
    }
    run_files.places.writable(&place.path).filter(|folder| fs::create_dir_all(folder).is_ok())
}

fn note_write(run_files: &RunFiles, place: &Place) {
    let root_length = place.name.find("://").map_or(0, |scheme| scheme + "://".len());
    let ends = place.name.match_indices('/').map(|(end, _)| end.max(root_length)).chain([place.name.len()]);
    let mut files = files();
    for name in ends.map(|end| &place.name[..end]) {
        files.written.insert(name.into());
        if let Some(name) = name.strip_prefix(RES).filter(|name| run_files.places.copy.is_none() && !name.is_empty()) {
            let before = || (file_state(&run_files.places.project.join(name)), Instant::now());
            files.being_written.entry(name.into()).or_insert_with(before).1 = Instant::now();
        }
    }
}

fn is_imported(path: &Path) -> bool {
    path.with_added_extension("import").exists()
}
