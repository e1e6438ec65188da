//! Remembers which files of the real project were last changed by a game, so that a replay does not take such a
//! change for an edit.

use std::collections::BTreeMap;
use std::path::Path;
use std::{fs, io};

use theatre_schema::FileState;

use super::{Entry, Listing, Store, nanoseconds, write_whole};
use crate::files::list_folder;

const FILE: &str = "game_writes.json";

/// The size and time with which a game left each path, relative to the project. A deleted path has `None`.
#[derive(Default)]
pub struct GameWrites(BTreeMap<String, Option<(u64, u64)>>);

impl GameWrites {
    /// Whether the path is as a game left it.
    pub fn covers(&self, project: &Path, name: &str) -> bool {
        self.0.get(name).is_some_and(|left| *left == stamp(&project.join(name)))
    }
}

impl Store {
    pub fn game_writes(&self) -> GameWrites {
        GameWrites(serde_json::from_slice(&fs::read(self.root.join(FILE)).unwrap_or_default()).unwrap_or_default())
    }

    /// Notes that a game has brought these paths into their present state.
    pub fn add_game_writes(&self, project: &Path, names: Vec<String>) -> io::Result<()> {
        let GameWrites(mut writes) = self.game_writes();
        writes.extend(names.into_iter().map(|name| (name.clone(), stamp(&project.join(name)))));
        write_whole(&self.root.join(FILE), &serde_json::to_vec(&writes)?)
    }

    /// Stores a listing that is `now`, except that it has the named files as they were `then`. Returns its digest.
    pub fn keep_with_earlier_files(&self, now: &Listing, then: &Listing, names: &[String]) -> io::Result<String> {
        let unchanged = now.0.iter().filter(|(name, _)| !names.contains(name));
        let earlier = then.0.iter().filter(|(name, _)| names.contains(name));
        let entries = unchanged.chain(earlier).map(|(name, entry): (&String, &Entry)| (name.clone(), entry.clone()));
        self.keep_listing(&Listing(entries.collect()))
    }
}

pub fn file_state(path: &Path) -> FileState {
    match path.metadata() {
        Ok(file) if file.is_file() => {
            let (bytes, modified_nsec) = (file.len(), nanoseconds(file.modified()));
            FileState { is_file: true, bytes, modified_nsec, ..FileState::default() }
        }
        other => FileState { is_folder: other.is_ok_and(|it| it.is_dir()), ..FileState::default() },
    }
}

/// Returns the sorted names in a folder, without the hidden ones and those that the editor makes by itself.
pub fn names_in(folder: &Path) -> Vec<String> {
    let names = list_folder(folder.to_owned()).filter_map(|path| Some(path.file_name()?.to_str()?.to_owned()));
    let is_the_users = |name: &String| !(name.starts_with('.') || name.ends_with(".uid") || name.ends_with(".import"));
    let mut names: Vec<_> = names.filter(is_the_users).collect();
    names.sort();
    names
}

fn stamp(path: &Path) -> Option<(u64, u64)> {
    let state = file_state(path);
    (state.is_file || state.is_folder).then_some((state.bytes, state.modified_nsec))
}
