//! What a game has printed, without the parts that say only where and when it ran.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;
use similar::TextDiff;

use crate::Project;

const MAX_SHOWN_LINES: usize = 12;

/// An object's id or a resource's RID, and the number in the name of an unnamed node.
static IDS: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(#|RID\(|@\w+@)-?\d+").unwrap());
static NUMBERS: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"-?\d+(\.\d+)?").unwrap());

#[derive(Debug, PartialEq)]
pub enum Likeness {
    /// Every line is the same as in a plain run.
    Same,
    /// The plain runs differ from each other. The output has every message that all of them have, and no new one.
    SameMessages,
    Different(String),
}

#[derive(PartialEq)]
pub(super) struct Output(Vec<String>);

impl Output {
    pub(super) fn of(project: &Project, printed: &str) -> Self {
        let scratch = project.scratch().to_string_lossy().replace('\\', "/");
        // A launched game runs from a private copy, so only the name of a file can be compared.
        let without_folders = |line: &str| match line.split_once(&scratch) {
            Some((before, path)) => format!("{before}{}", path.rsplit('/').next().unwrap_or_default()),
            None => line.to_owned(),
        };
        // The library that connects Rust to Godot names its version when it is loaded, as the engine does.
        let lines = printed.lines().filter(|line| !line.starts_with("Initialize godot-rust ("));
        Self(lines.map(|line| IDS.replace_all(&without_folders(line), "$1").into_owned()).collect())
    }

    pub(super) fn len(&self) -> usize {
        self.0.len()
    }

    pub(super) fn likeness_to(&self, plain: &[Self]) -> Likeness {
        if plain.contains(self) {
            return Likeness::Same;
        }
        let differences = if plain.iter().all(|other| *other == plain[0]) {
            let (was, now) = (plain[0].0.join("\n") + "\n", self.0.join("\n") + "\n");
            let diff = TextDiff::from_lines(&was, &now).unified_diff().context_radius(0).to_string();
            diff.lines().map(String::from).collect()
        } else {
            self.message_differences(plain)
        };
        match differences.len() {
            0 => Likeness::SameMessages,
            count => Likeness::Different(differences[..count.min(MAX_SHOWN_LINES)].join("\n")),
        }
    }

    fn message_differences(&self, plain: &[Self]) -> Vec<String> {
        let (own, plain): (_, Vec<_>) = (self.messages(), plain.iter().map(Self::messages).collect());
        let missing = plain[0].difference(&own).filter(|line| plain.iter().all(|other| other.contains(*line)));
        let new = own.iter().filter(|line| !plain.iter().any(|other| other.contains(*line)));
        missing.map(|line| format!("-{line}")).chain(new.map(|line| format!("+{line}"))).collect()
    }

    fn messages(&self) -> BTreeSet<String> {
        self.0.iter().map(|line| NUMBERS.replace_all(line, "N").into_owned()).collect()
    }
}
