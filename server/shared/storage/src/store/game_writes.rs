//! Remembers which files of the real project were last changed by a game, so that a replay does not take such a
//! change for an edit.

use std::collections::BTreeMap;
use std::path::Path;
use std::{fs, io};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use theatre_schema::FileState;

use super::{Entry, Listing, Store, nanoseconds, write_whole};
use crate::files::list_folder;

const FILE: &str = "game_writes.json";

/// How a game left each path, relative to the project.
#[derive(Default)]
pub struct GameWrites(BTreeMap<String, Left>);

#[derive(Serialize, Deserialize)]
struct Left {
    /// The size and the time. A deleted path has none.
    stamp: Option<(u64, u64)>,
    /// A game saves a resource without uids. An editor that is open then saves the file again to add them.
    digest_without_uids: Option<Vec<u8>>,
}

impl GameWrites {
    /// Whether the path is as a game left it.
    pub fn covers(&self, project: &Path, name: &str) -> bool {
        let path = project.join(name);
        self.0.get(name).is_some_and(|left| {
            left.stamp == stamp(&path)
                || left.digest_without_uids.is_some() && left.digest_without_uids == digest_without_uids(&path)
        })
    }
}

impl Store {
    pub fn game_writes(&self) -> GameWrites {
        GameWrites(serde_json::from_slice(&fs::read(self.root.join(FILE)).unwrap_or_default()).unwrap_or_default())
    }

    /// Notes that a game has brought these paths into their present state.
    pub fn add_game_writes(&self, project: &Path, names: Vec<String>) -> io::Result<()> {
        let GameWrites(mut writes) = self.game_writes();
        for name in names {
            let path = project.join(&name);
            writes.insert(name, Left { stamp: stamp(&path), digest_without_uids: digest_without_uids(&path) });
        }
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

/// Returns `None` unless the file is a scene or a resource in text form.
fn digest_without_uids(path: &Path) -> Option<Vec<u8>> {
    path.extension().filter(|ending| *ending == "tres" || *ending == "tscn")?;
    let (text, mut digest) = (fs::read_to_string(path).ok()?, Sha256::new());
    for line in text.lines() {
        let is_header = line.starts_with("[gd_") || line.starts_with("[ext_resource ");
        let words = line.split(' ').filter(|word| !(is_header && word.starts_with("uid=\"")));
        words.for_each(|word| digest.update(format!("{} ", if is_header { word.trim_end_matches(']') } else { word })));
        digest.update("\n");
    }
    Some(digest.finalize().to_vec())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::state_dir::StateDir;

    #[test]
    fn a_resource_is_still_the_games_after_the_editor_has_added_uids_but_not_after_an_edit() {
        let project = tempfile::tempdir().unwrap();
        let (root, name) = (project.path(), "items.tres");
        let save = |uid: &str, count: u32| {
            let text =
                format!("[gd_resource format=3{uid}]\n[ext_resource{uid} id=\"1\"]\n[resource]\ncount = {count}\n");
            fs::write(root.join(name), text).unwrap();
        };
        let store = Store::of(&StateDir::of(root));
        fs::create_dir_all(&store.root).unwrap();
        save("", 1);
        store.add_game_writes(root, vec![name.into()]).unwrap();
        save(" uid=\"uid://cv245q0tq65lu\"", 1);
        assert!(store.game_writes().covers(root, name));
        save(" uid=\"uid://cv245q0tq65lu\"", 2);
        assert!(!store.game_writes().covers(root, name));
    }
}
