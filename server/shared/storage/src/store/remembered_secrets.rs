//! The texts that secret fields have had in a project's runs, which later runs mask from their start.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::{fs, io};

use serde::{Deserialize, Serialize};

use super::folders::project_files;
use super::{Store, write_whole};
use crate::owner_only;

const MAX_SECRETS: usize = 64;
/// A script that fills a field anew in every frame must not push out the secrets of other runs.
const MAX_SECRETS_PER_RUN: usize = 8;
/// The kinds of files that hold the game's own text. A game may save a password into a file of another kind.
const SOURCE_KINDS: [&str; 7] = ["gd", "cs", "tscn", "godot", "csv", "dialogue", "dtl"];

#[derive(Serialize, Deserialize)]
struct Remembered {
    run: String,
    text: String,
}

impl Store {
    /// Replaces the texts that `run` stored before, since those may have been half typed. `texts` has the newest last.
    pub fn remember_secrets(&self, run: &str, texts: &[String]) -> io::Result<()> {
        let lock = owner_only::create(self.state.create("store")?.join("remembered_secrets.lock"))?;
        lock.lock()?;
        let newest = texts.iter().rev().take(MAX_SECRETS_PER_RUN);
        let of_this_run = newest.map(|text| Remembered { run: run.into(), text: text.clone() });
        // An equal text of another run is kept, since this run may still replace its own.
        let mut seen = HashSet::new();
        let others = self.remembered().into_iter().filter(|it| it.run != run && seen.insert(it.text.clone()));
        let all: Vec<_> = of_this_run.chain(others).take(MAX_SECRETS).collect();
        write_whole(&self.remembered_file(), &serde_json::to_vec(&all)?)
    }

    pub fn remembered_secrets(&self) -> Vec<String> {
        self.remembered().into_iter().map(|it| it.text).collect()
    }

    /// Leaves out a test password such as "player" that is also in the source, since masking it would garble the game.
    pub fn read_secrets_not_in_source(&self, project: &Path) -> Vec<String> {
        let mut texts = self.remembered_secrets();
        if texts.is_empty() {
            return texts;
        }
        let is_source = |name: &str| name.rsplit_once('.').is_some_and(|(_, kind)| SOURCE_KINDS.contains(&kind));
        for file in project_files(project).into_iter().filter(|file| is_source(&file.name)) {
            let source = fs::read_to_string(file.path).unwrap_or_default().to_lowercase();
            texts.retain(|text| !source.contains(&text.to_lowercase()));
        }
        texts
    }

    /// Reads the stored secrets, the newest first.
    fn remembered(&self) -> Vec<Remembered> {
        serde_json::from_slice(&fs::read(self.remembered_file()).unwrap_or_default()).unwrap_or_default()
    }

    fn remembered_file(&self) -> PathBuf {
        self.root.join("remembered_secrets")
    }
}
