//! The editor's recent output, which is the only place where the engine says why something failed.

use std::collections::VecDeque;

use parking_lot::Mutex;
use theatre_background::LogLine;
use theatre_engine::logger::{self, Listening};
use theatre_schema::{Error, LogLevel, Problem};

const MOST_ENTRIES: usize = 2000;
const LONGEST_MESSAGE: usize = 500;

#[derive(Clone)]
pub(crate) struct Entry {
    pub level: LogLevel,
    /// The problem's file is empty unless it belongs to the project.
    pub problem: Problem,
}

/// The count of entries ever made, and the latest of them.
static ENTRIES: Mutex<(usize, VecDeque<Entry>)> = Mutex::new((0, VecDeque::new()));

/// The paths of the scratch file that was loaded last, and the path of the project file that it copies.
static SCRATCH_COPY: Mutex<(Vec<String>, String)> = Mutex::new((Vec::new(), String::new()));

pub(crate) fn note_scratch_copy(spellings: Vec<String>, original: &str) {
    *SCRATCH_COPY.lock() = (spellings, original.into());
}

/// Replaces the scratch file's path in `text` with the path of the project file that it copies.
pub(crate) fn with_original_path(text: &str) -> String {
    let (spellings, original) = &*SCRATCH_COPY.lock();
    spellings.iter().fold(text.into(), |text, spelling| text.replace(spelling, original))
}

/// A point in the log.
#[derive(Clone, Copy, Default)]
pub(crate) struct Mark(usize);

impl Mark {
    pub fn now() -> Self {
        Self(ENTRIES.lock().0)
    }

    pub fn entries(self) -> Vec<Entry> {
        let (count, entries) = &*ENTRIES.lock();
        let earlier = entries.len().saturating_sub(count - self.0);
        entries.iter().skip(earlier).cloned().collect()
    }

    pub fn errors(self) -> impl Iterator<Item = Problem> {
        self.entries().into_iter().filter(|entry| entry.level == LogLevel::Error).map(|entry| entry.problem)
    }

    /// Appends the first error that the engine has logged since this mark.
    pub fn explain(self, mut error: Error) -> Error {
        if let Some(problem) = self.errors().next() {
            error.message += &format!(" Godot said: {}", one_line(&problem));
        }
        error
    }
}

pub(crate) fn one_line(problem: &Problem) -> String {
    match problem.file.as_str() {
        "" => problem.message.clone(),
        file => format!("{file}:{}: {}", problem.line, problem.message),
    }
}

pub(crate) fn listen() -> Listening {
    logger::listen(|LogLine { level, message, file, line, .. }| {
        let (file, message) = (file.as_deref().map(with_original_path), with_original_path(&message));
        // A line of the engine's source means nothing to a user. A shader's errors have a line and no file.
        let is_engine = file.as_ref().is_some_and(|file| !file.starts_with("res://"));
        let problem = Problem {
            file: file.filter(|_| !is_engine).unwrap_or_default(),
            line: line.filter(|_| !is_engine).unwrap_or(0) as u32,
            message: message.trim().chars().take(LONGEST_MESSAGE).collect(),
        };
        let (count, entries) = &mut *ENTRIES.lock();
        if entries.len() == MOST_ENTRIES {
            entries.pop_front();
        }
        entries.push_back(Entry { level, problem });
        *count += 1;
    })
}
