//! Collects the coverage, errors and blocked calls of a game that `explore` plays, from any thread, for the monitor.

use std::sync::atomic::Ordering::Relaxed;

use theatre_background::{LAST_SITE, LogLine};
use theatre_schema::LogLevel;

use crate::globals::{Guard, SHARED};

const MAX_ERRORS: usize = 64;

fn pending() -> Guard<ExploreEvents> {
    SHARED.exploration_events.lock()
}

#[derive(Default)]
pub(crate) struct ExploreEvents {
    /// The probes that have run for the first time.
    pub(crate) sites: Vec<u32>,
    pub(crate) errors: Vec<LogLine>,
    pub(crate) blocked_calls: Vec<String>,
}

pub(crate) fn open() {
    SHARED.is_explored.store(true, Relaxed);
}

pub(crate) fn take() -> ExploreEvents {
    std::mem::take(&mut pending())
}

/// Records that a probe has run. It returns false, and does nothing, unless `explore` is playing this game.
pub(crate) fn probe_ran(site: u32) -> bool {
    if !SHARED.is_explored.load(Relaxed) {
        return false;
    }
    LAST_SITE.store(site + 1, Relaxed);
    let (mut has_run, index) = (SHARED.covered_sites.lock(), site as usize);
    if index >= has_run.len() {
        has_run.resize(index + 1, false);
    }
    if !std::mem::replace(&mut has_run[index], true) {
        pending().sites.push(site);
    }
    true
}

pub(crate) fn logged(line: &LogLine) {
    if SHARED.is_explored.load(Relaxed) && line.level == LogLevel::Error && !line.from_headless {
        let errors = &mut pending().errors;
        if errors.len() < MAX_ERRORS && !errors.contains(line) {
            errors.push(line.clone());
        }
    }
}

pub(crate) fn call_blocked(call: &str) {
    let blocked_calls = &mut pending().blocked_calls;
    if !blocked_calls.iter().any(|known| known == call) {
        blocked_calls.push(call.into());
    }
}
