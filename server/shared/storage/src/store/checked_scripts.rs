//! Remembers which rewritten scripts the compiler has checked, so that later games need not compile them twice.

use std::collections::HashSet;
use std::path::PathBuf;
use std::{fs, io};

use super::{Store, compute_digest, write_whole};

const MAX_DIGESTS: usize = 8192;

pub struct CheckedScripts {
    file: PathBuf,
    /// The digests in `known`, from the oldest to the newest, so that `save` can drop the oldest.
    digests: Vec<String>,
    known: HashSet<String>,
}

impl Store {
    pub fn checked_scripts(&self) -> CheckedScripts {
        let file = self.root.join("checked_scripts");
        let digests: Vec<_> = fs::read_to_string(&file).unwrap_or_default().lines().map(String::from).collect();
        CheckedScripts { file, known: digests.iter().cloned().collect(), digests }
    }
}

impl CheckedScripts {
    /// Whether a check has been made with these inputs, which must include everything that can change its result.
    pub fn contains(&self, inputs: &[&str]) -> bool {
        self.known.contains(&digest(inputs))
    }

    pub fn add(&mut self, inputs: &[&str]) {
        if self.known.insert(digest(inputs)) {
            self.digests.push(digest(inputs));
        }
    }

    pub fn save(&self) -> io::Result<()> {
        write_whole(&self.file, self.digests[self.digests.len().saturating_sub(MAX_DIGESTS)..].join("\n").as_bytes())
    }
}

fn digest(inputs: &[&str]) -> String {
    compute_digest(inputs.join("\0").as_bytes())
}
