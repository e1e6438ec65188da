//! What a game that `explore` plays has done, from wherever that shows, until its scout collects it.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use parking_lot::Mutex;
use theatre_background::{LAST_SITE, LogLine};
use theatre_schema::LogLevel;

const MOST_ERRORS: usize = 64;

static IS_OPEN: AtomicBool = AtomicBool::new(false);
static HAS_RUN: Mutex<Vec<bool>> = Mutex::new(Vec::new());
static EVENTS: Mutex<ExploreEvents> =
    Mutex::new(ExploreEvents { sites: Vec::new(), errors: Vec::new(), blocked_calls: Vec::new() });

#[derive(Default)]
pub(crate) struct ExploreEvents {
    /// The probes that have run for the first time.
    pub(crate) sites: Vec<u32>,
    pub(crate) errors: Vec<LogLine>,
    pub(crate) blocked_calls: Vec<String>,
}

pub(crate) fn open() {
    IS_OPEN.store(true, Relaxed);
}

pub(crate) fn take() -> ExploreEvents {
    std::mem::take(&mut EVENTS.lock())
}

/// False in any other game.
pub(crate) fn probe_ran(site: u32) -> bool {
    if !IS_OPEN.load(Relaxed) {
        return false;
    }
    LAST_SITE.store(site + 1, Relaxed);
    let (mut has_run, index) = (HAS_RUN.lock(), site as usize);
    if index >= has_run.len() {
        has_run.resize(index + 1, false);
    }
    if !std::mem::replace(&mut has_run[index], true) {
        EVENTS.lock().sites.push(site);
    }
    true
}

pub(crate) fn logged(line: &LogLine) {
    if IS_OPEN.load(Relaxed) && line.level == LogLevel::Error && !line.from_headless {
        let errors = &mut EVENTS.lock().errors;
        if errors.len() < MOST_ERRORS && !errors.contains(line) {
            errors.push(line.clone());
        }
    }
}

pub(crate) fn call_blocked(what: &str) {
    let blocked_calls = &mut EVENTS.lock().blocked_calls;
    if !blocked_calls.iter().any(|known| known == what) {
        blocked_calls.push(what.into());
    }
}
