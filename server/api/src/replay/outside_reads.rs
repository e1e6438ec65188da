//! Checks a run's log of what it read from outside, and finds which of those files have been edited since.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};
use std::{fs, thread};

use theatre_clips::Info;
use theatre_core::lists::first_few_in_words;
use theatre_schema::{FileState, OutsideRead};
use theatre_storage::store::{FILE_CONTENTS, GameWrites, MAX_FILE_BYTES, Store, file_state, has_contents, names_in};

use crate::project::Project;

const RES: &str = "res://";
const NAMED_RESULTS: usize = 3;
/// A game that is still running gets this long to store what it has read.
const LONGEST_WAIT: Duration = Duration::from_secs(20);

pub(super) struct OutsideReads {
    reads: Vec<OutsideRead>,
    /// How many reads the tape says that there are.
    expected: usize,
    game_writes: GameWrites,
}

impl OutsideReads {
    pub(super) fn of(project: &Project, game_id: &str, expected: usize) -> Self {
        let (store, began) = (Store::of(&project.state), Instant::now());
        let mut reads = store.outside_reads(game_id);
        while reads.len() < expected && project.state.is_alive(game_id) && began.elapsed() < LONGEST_WAIT {
            thread::sleep(Duration::from_millis(50));
            reads = store.outside_reads(game_id);
        }
        Self { reads, expected, game_writes: store.game_writes() }
    }

    /// Says what the replay cannot be given.
    pub(super) fn notes(&self, store: &Store) -> Vec<String> {
        let is_missing = self.reads.len() < self.expected || !self.reads.iter().all(|read| store.is_complete(read));
        let missing = is_missing.then(|| {
            "The run read files, HTTP replies, programs' output or its environment. No clip holds those, and this \
             project's .theatre/store lacks some or all of them. The replay read those files and variables as they are \
             now, and those requests and programs were blocked."
                .to_owned()
        });
        let name = |read: &OutsideRead| match read.function.as_str() {
            FILE_CONTENTS => read.subject.clone(),
            // The subject of any other read may hold a secret.
            function => format!("a result of `{function}`"),
        };
        let too_large: BTreeSet<_> = self.reads.iter().filter(|read| read.is_too_large).map(name).collect();
        let too_large = first_few_in_words(too_large.into_iter().collect(), NAMED_RESULTS).map(|names| {
            format!("The run read more than the store keeps, so the replay was not given these: {names}.")
        });
        missing.into_iter().chain(too_large).collect()
    }

    /// Whether a file of the project is as a game left it, or as the run last read it. Then its change is no edit.
    pub(super) fn accounts_for(&self, project: &Project, name: &str, is_code: bool) -> bool {
        let is_of_file =
            |read: &&OutsideRead| read.function == FILE_CONTENTS && read.subject.strip_prefix(RES) == Some(name);
        // The engine compiles a script from the file that the run began with, whatever the game reads from it later.
        let last = self.reads.iter().rfind(is_of_file).filter(|_| !is_code);
        self.game_writes.covers(&project.root, name)
            || last.is_some_and(|read| fs::read(project.root.join(name)).is_ok_and(|now| has_contents(read, &now)))
    }

    /// Returns the paths under `res://` at which the run would now find something else because of an edit. The second
    /// list has the folders in which it would find other names.
    pub(super) fn edits(&self, project: &Project) -> (BTreeSet<String>, BTreeSet<String>) {
        let mut series: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for read in &self.reads {
            if let Some((name, state)) = read.subject.strip_prefix(RES).zip(read.in_project.as_ref()) {
                series.entry((name, read.function.as_str())).or_default().push((read, state));
            }
        }
        let (mut paths, mut folders) = (BTreeSet::new(), BTreeSet::new());
        let is_an_edit = |name: &str| !name.starts_with(".godot/") && !self.game_writes.covers(&project.root, name);
        for ((name, function), reads) in series {
            let path = project.root.join(name);
            let now = file_state(&path);
            let is_as_then = |(_, then): &(&OutsideRead, &FileState)| match function {
                FILE_CONTENTS => **then == now,
                "FileAccess.get_size" => (then.is_file, then.bytes) == (now.is_file, now.bytes),
                _ => (then.is_file, then.is_folder) == (now.is_file, now.is_folder),
            };
            let has_same_contents = || {
                let is_comparable = function == FILE_CONTENTS && now.bytes <= MAX_FILE_BYTES;
                is_comparable && fs::read(&path).is_ok_and(|now| reads.iter().any(|(read, _)| has_contents(read, &now)))
            };
            if !reads.iter().any(is_as_then) && is_an_edit(name) && !has_same_contents() {
                paths.insert(format!("{RES}{name}"));
            }
            if is_listing(function) {
                let present = names_in(&path);
                let differs = |entry: &&String| {
                    reads.iter().all(|(_, then)| then.names.contains(entry) != present.contains(entry))
                };
                for entry in present.iter().chain(&reads[0].1.names).filter(differs) {
                    let entry = if name.is_empty() { entry.clone() } else { format!("{name}/{entry}") };
                    if is_an_edit(&entry) {
                        paths.insert(format!("{RES}{entry}"));
                        folders.insert(format!("{RES}{name}"));
                    }
                }
            }
        }
        (paths, folders)
    }
}

/// The files of the project whose contents differed when each of two runs first read them.
pub(super) fn edits_between(project: &Project, one: &Info, other: &Info) -> BTreeSet<String> {
    let first_contents = |run: &Info| -> BTreeMap<_, _> {
        let reads = Store::of(&project.state).outside_reads(&run.game_id).into_iter().rev();
        let of_project =
            reads.filter(|it| it.function == FILE_CONTENTS && it.in_project.is_some() && !it.is_written_by_game);
        of_project.map(|read| (read.subject, read.contents)).collect()
    };
    let later = first_contents(other);
    let differs = |(name, contents): &(String, _)| later.get(name).is_some_and(|now| now != contents);
    first_contents(one).into_iter().filter(differs).map(|(name, _)| name).collect()
}

fn is_listing(function: &str) -> bool {
    ["DirAccess.get_files", "DirAccess.get_directories", "DirAccess.list_dir_begin"]
        .iter()
        .any(|it| function.starts_with(it))
}
