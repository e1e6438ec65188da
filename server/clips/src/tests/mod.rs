//! Each query on a tiny hand-made recording, in the real DuckDB and with no engine.

mod evolving;
mod explain;
mod object_answers;
mod objects;
mod paths;
mod queries;
mod replays;
mod saving;
mod unknown_names;
mod values;
mod views;

use std::ops::Deref;
use std::path::{Path, PathBuf};

use serde_json::Value;
use tempfile::TempDir;
use theatre_recordings::Recording;

use crate::write::Writer;
use crate::{Cores, Reader};

pub(super) struct Clip {
    reader: Reader,
    file: PathBuf,
    _folder: TempDir,
}

impl Clip {
    pub(super) fn of(recording: &Recording) -> Self {
        Self::with_other(recording, None)
    }

    pub(super) fn with_other(recording: &Recording, other: Option<&Path>) -> Self {
        Self::written_by(2, recording, other)
    }

    pub(super) fn written_by(threads: usize, recording: &Recording, other: Option<&Path>) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("clip_test.duckdb");
        Writer::new(recording.clip.clone(), &[]).write(&file, [recording.records()].into_iter(), threads).unwrap();
        Self { reader: Reader::open(&file, other, None, Vec::new(), Cores::AllButOne).unwrap(), file, _folder: folder }
    }

    /// The rows of a user's query, each as a list.
    pub(super) fn sql(&self, query: &str) -> Value {
        self.select(query, 1000).unwrap().rows.into()
    }

    /// The rows of a named query, each as an object without its nulls. `parameters` is an object.
    pub(super) fn ask(&self, query: &str, parameters: Value) -> Value {
        let parameters: Vec<_> =
            parameters.as_object().unwrap().iter().map(|(name, value)| (&**name, value.clone())).collect();
        let mut rows: Vec<Value> = self.rows(query, &parameters).unwrap();
        rows.iter_mut().for_each(|row| row.as_object_mut().unwrap().retain(|_, cell| !cell.is_null()));
        rows.into()
    }
}

impl Deref for Clip {
    type Target = Reader;

    fn deref(&self) -> &Reader {
        &self.reader
    }
}

/// Six frames. The player walks right, is hurt by a bat in frame 3, and takes a coin in frame 5.
fn walk() -> Recording {
    use theatre_schema::EventKind::{AreaEnter, Collision};
    let mut run = Recording::default();
    run.add_scripted("Player", "CharacterBody2D", &["lives", "state"], &["hurt", "died"]);
    run.add("Bat", "Node2D").place("Bat", &[20.0, 4.0]).add("Coin", "Area2D").place("Coin", &[40.0, 0.0]);
    run.add_scripted("/root/Game", "Node", &["score"], &[]).set("/root/Game", "score", 0.0);
    run.set("Player", "lives", 3).set("Player", "state", "idle").tick();
    run.place("Player", &[10.0, 0.0]).velocity("Player", &[600.0, 0.0]).set("Player", "state", "walk").tick();
    run.place("Player", &[20.0, 0.0]).set("Player", "lives", 2).emit("Player", "hurt", &[1]);
    run.event(Collision, "Player", "move_and_slide", "Bat", None).tick();
    run.place("Player", &[30.0, 0.0]).tick();
    run.place("Player", &[40.0, 0.0]).velocity("Player", &[0.0, 0.0]).set("/root/Game", "score", 2.0);
    run.event(AreaEnter, "Coin", "body_entered", "Player", None).remove("Coin").tick().tick();
    run
}

fn format_1() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/formats/1/clips/clip_3640d6d9.duckdb")
}
