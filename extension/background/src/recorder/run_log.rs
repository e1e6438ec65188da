//! The run's log, with each distinct message once and a count.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use rustc_hash::FxHashMap;
use theatre_schema::{LogEntries, LogEntry, LogLevel, LogUpdate};
use theatre_storage::spool::append_framed;

use super::LogLine;

/// The limit applies to each level, so that prints never push an error out.
const MAX_ENTRIES: usize = 1000;
const MAX_PARSE_ERRORS: usize = 8;
const MAX_CLIENTS: usize = 32;

type Identity = (i32, String, Option<String>, Option<i32>);

#[derive(Default)]
pub(super) struct RunLog {
    entries: BTreeMap<u64, LogEntry>,
    ids: FxHashMap<Identity, u64>,
    by_level: [VecDeque<u64>; 3],
    next_id: u64,
    /// The entries that are about Theatre itself.
    faults: BTreeSet<u64>,
    parse_errors: Vec<LogEntry>,
    unwritten: BTreeSet<u64>,
    /// For each client, the count that each error had when it was last reported.
    reported: VecDeque<(String, FxHashMap<u64, i64>)>,
}

impl RunLog {
    /// Adds a line, and says whether its message is new.
    pub(super) fn add(&mut self, line: &LogLine, frame: i32, repeats: i32) -> bool {
        let LogLine { level, message, file, line, stack, from_parser, .. } = line.clone();
        let fresh = LogEntry { frame, level: level.into(), message, file, line, stack, count: 0, last_frame: None };
        let id = *self.ids.entry(identity(&fresh)).or_insert(self.next_id);
        let entry = self.entries.entry(id).or_insert(fresh);
        entry.count += i64::from(repeats);
        entry.last_frame = Some(frame).filter(|frame| *frame > entry.frame);
        self.unwritten.insert(id);
        let new = id == self.next_id;
        if new {
            if from_parser && self.parse_errors.len() < MAX_PARSE_ERRORS {
                self.parse_errors.push(entry.clone());
            }
            self.next_id += 1;
            let peers = &mut self.by_level[level as usize];
            peers.push_back(id);
            if peers.len() > MAX_ENTRIES
                && let Some(oldest) = peers.pop_front().and_then(|id| self.entries.remove(&id))
            {
                self.ids.remove(&identity(&oldest));
            }
        }
        new
    }

    pub(super) fn add_fault(&mut self, message: &str, frame: i32) {
        if self.add(&LogLine { level: LogLevel::Error, message: message.into(), ..LogLine::default() }, frame, 1) {
            self.faults.insert(self.next_id - 1);
        }
    }

    pub(super) fn all(&self) -> LogEntries {
        LogEntries {
            entries: self.entries.values().cloned().collect(),
            forgotten: self.next_id - self.entries.len() as u64,
            parse_errors: self.parse_errors.clone(),
        }
    }

    pub(super) fn take_new_errors(&mut self, client: &str) -> LogEntries {
        let known = self.reported.iter().position(|(name, _)| name == client);
        let reported = known.and_then(|index| self.reported.remove(index)).unwrap_or_default().1;
        let errors = self.by_level[LogLevel::Error as usize].iter().map(|id| (*id, &self.entries[id]));
        // Theatre's own faults come first, because an answer has room for only a few errors.
        let (faults, of_game): (Vec<_>, Vec<_>) = errors.clone().partition(|(id, _)| self.faults.contains(id));
        let news = faults.into_iter().chain(of_game).filter_map(|(id, entry)| {
            let count = entry.count - reported.get(&id).unwrap_or(&0);
            if count > 0 { Some(LogEntry { count, ..entry.clone() }) } else { None }
        });
        let entries = news.collect();
        self.reported.push_front((client.into(), errors.map(|(id, entry)| (id, entry.count)).collect()));
        self.reported.truncate(MAX_CLIENTS);
        LogEntries { entries, ..LogEntries::default() }
    }

    /// Encodes the entries that have changed since the last call, or all of them if `everything` is set.
    pub(super) fn updates(&mut self, everything: bool) -> Vec<u8> {
        if everything {
            self.unwritten.extend(self.entries.keys());
        }
        let mut bytes = Vec::new();
        for id in std::mem::take(&mut self.unwritten) {
            if let Some(entry) = self.entries.get(&id) {
                append_framed(&mut bytes, &LogUpdate { id, entry: Some(entry.clone()) });
            }
        }
        bytes
    }
}

fn identity(entry: &LogEntry) -> Identity {
    (entry.level, entry.message.clone(), entry.file.clone(), entry.line)
}
