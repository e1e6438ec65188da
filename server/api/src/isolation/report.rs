//! Tells the caller what isolated games tried to do outside themselves.

use serde_json::{Value, json};
use theatre_schema::Result;
use theatre_storage::attempts::{Action, Attempt, AttemptLog, summarise};
use theatre_storage::state_dir::StateDir;

use crate::work_folder::WorkFolder;

/// The limit is for each kind and action, so that a game's many files do not crowd out its one program.
const MOST_LISTED: usize = 5;
const MOST_CHARS: usize = 160;

/// The attempts of the games that one call has started.
#[derive(Default)]
pub(crate) struct Attempts {
    /// The folder of each game's attempt log, with the game's id.
    logs: Vec<(String, WorkFolder)>,
    read: Vec<Attempt>,
}

impl Attempts {
    /// Makes the folder for the log of a game that is about to start.
    pub(crate) fn open_log(&mut self, state: &StateDir, game_id: &str) -> Result<()> {
        self.logs.push((game_id.into(), WorkFolder::create(state, game_id)?));
        Ok(())
    }

    /// Reads the log of a game that has ended, and deletes it at once, because an exploration starts hundreds of games.
    pub(crate) fn close_log(&mut self, state: &StateDir, game_id: &str) {
        self.read = summarise(self.read.drain(..).chain(AttemptLog::of(state, game_id).take_new()));
        self.logs.retain(|(id, _)| id != game_id);
    }

    /// The attempts of these games that have been blocked so far. [`Self::take`] still returns them afterwards.
    pub(crate) fn blocked(&mut self, state: &StateDir) -> Vec<Attempt> {
        let new = self.logs.iter().flat_map(|(id, _)| AttemptLog::of(state, id).take_new());
        self.read = summarise(self.read.drain(..).chain(new));
        self.read.iter().filter(|attempt| attempt.action == Action::Blocked).cloned().collect()
    }

    /// Returns the attempts that have not been reported yet, of these games and of the games whose ids are in `others`.
    pub(crate) fn take(&mut self, state: &StateDir, others: impl Iterator<Item = String>) -> Vec<Attempt> {
        let Self { logs, read } = std::mem::take(self);
        let ids = logs.iter().map(|(id, _)| id.clone()).chain(others);
        summarise(read.into_iter().chain(ids.flat_map(|id| AttemptLog::of(state, &id).take_new())))
    }
}

/// Returns the value of an answer's `outside`, or `None` if there were no attempts.
pub(crate) fn to_json(attempts: Vec<Attempt>) -> Option<Value> {
    // The end of a path says more than its start.
    let end = |text: &str| text.chars().skip(text.chars().count().saturating_sub(MOST_CHARS)).collect();
    let errors =
        |it: &Attempt| it.errors.iter().take(MOST_LISTED).map(|text| text.chars().take(MOST_CHARS).collect()).collect();
    let mut entries = Vec::new();
    for alike in attempts.chunk_by(|first, second| (first.action, first.kind) == (second.action, second.kind)) {
        let (listed, rest) = alike.split_at(alike.len().min(MOST_LISTED));
        let shortened = |it: &Attempt| Attempt { target: end(&it.target), errors: errors(it), ..it.clone() };
        entries.extend(listed.iter().map(shortened));
        let counted =
            |it: &Attempt| Attempt { target: format!("{} more", rest.len()), errors: errors(it), ..it.clone() };
        entries.extend(summarise(rest.iter().map(counted)));
    }
    Some(json!(entries)).filter(|_| !entries.is_empty())
}

/// Describes an attempt in one line of text.
pub(crate) fn describe(attempt: &Attempt) -> String {
    let kind = format!("{:?}", attempt.kind).to_lowercase();
    let times = if attempt.count > 1 { format!("{} times from", attempt.count) } else { "in".into() };
    let errors: String = attempt.errors.iter().map(|error| format!(" The engine then logged: {error}")).collect();
    format!("{:?}: {kind} {}, {times} frame {}.{errors}", attempt.action, attempt.target, attempt.frame)
}
