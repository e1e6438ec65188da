//! Remembers the adapted scripts that have been checked, so that a later start does not check them again.

use std::collections::HashSet;
use std::path::PathBuf;
use std::{fs, io};

use super::{Store, digest_of, write_whole};

const MOST_KEPT: usize = 8192;

pub struct Checks {
    file: PathBuf,
    /// The oldest comes first.
    digests: Vec<String>,
    known: HashSet<String>,
}

impl Store {
    pub fn checks(&self) -> Checks {
        let file = self.root.join("checked_scripts");
        let digests: Vec<_> = fs::read_to_string(&file).unwrap_or_default().lines().map(String::from).collect();
        Checks { file, known: digests.iter().cloned().collect(), digests }
    }
}

impl Checks {
    /// `subject` is all that the result of the check rests on.
    pub fn has(&self, subject: &[&str]) -> bool {
        self.known.contains(&digest(subject))
    }

    pub fn add(&mut self, subject: &[&str]) {
        if self.known.insert(digest(subject)) {
            self.digests.push(digest(subject));
        }
    }

    pub fn save(&self) -> io::Result<()> {
        write_whole(&self.file, self.digests[self.digests.len().saturating_sub(MOST_KEPT)..].join("\n").as_bytes())
    }
}

fn digest(subject: &[&str]) -> String {
    digest_of(subject.join("\0").as_bytes())
}
