//! Ends a headless editor whose main thread does not come back, as from an endless loop in a `@tool` script.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::Duration;
use std::{fs, thread};

use godot::prelude::*;
use parking_lot::Mutex;
use prost::Message;
use theatre_schema::Hang;
use theatre_storage::state_dir::StateDir;

const TICKS_A_SECOND: u64 = 10;
/// The editor runs no frames during a scan or an import, so the time limit is multiplied by these.
const SCAN_FACTOR: u64 = 3;
const IMPORT_FACTOR: u64 = 20;

static HEARTBEATS: AtomicU64 = AtomicU64::new(0);
static IS_SCANNING: AtomicBool = AtomicBool::new(true);
static IS_IMPORTING: AtomicBool = AtomicBool::new(false);
/// The id of the running request, and the file that is being processed.
static CURRENT_WORK: Mutex<(String, String)> = Mutex::new((String::new(), String::new()));

/// Records that the main thread is making progress.
pub(crate) fn heartbeat() {
    HEARTBEATS.fetch_add(1, Ordering::Relaxed);
}

pub(crate) fn set_current_file(file: &str) {
    CURRENT_WORK.lock().1 = file.into();
    heartbeat();
}

pub(crate) fn set_scanning(is_scanning: bool) {
    IS_SCANNING.store(is_scanning, Ordering::Relaxed);
}

/// Marks a request as running until this is dropped.
pub(crate) struct Running;

impl Running {
    pub fn start(request_id: &str) -> Self {
        *CURRENT_WORK.lock() = (request_id.into(), String::new());
        Self
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        *CURRENT_WORK.lock() = Default::default();
    }
}

pub(crate) fn follow_imports(mut file_system: Gd<Node>) {
    for (signal, is_importing) in [("resources_reimporting", true), ("resources_reimported", false)] {
        let note = move |_: &[&Variant]| {
            heartbeat();
            IS_IMPORTING.store(is_importing, Ordering::Relaxed);
        };
        file_system.connect(signal, &Callable::from_fn(signal, note));
    }
}

/// Starts the watchdog's thread. On a hang, it writes the cause to a file for the servers and calls `exit`.
pub(crate) fn start(editor: String, state: StateDir, limit: Duration, exit: fn() -> !) {
    // The count starts once the editor has been built. Autoloads run after that, before its first frame has ended.
    Callable::from_fn("beat", |_| heartbeat()).call_deferred(&[]);
    theatre_background::stay_loaded();
    thread::spawn(move || {
        let seconds = await_hang(limit.as_secs());
        let (request_id, file) = CURRENT_WORK.lock().clone();
        let hang = Hang { editor, seconds: seconds as u32, request_id, file };
        let _ = fs::write(state.hang_file(), hang.encode_to_vec());
        exit()
    });
}

/// Counts ticks and not clock time, so that a suspended process does not count as hung.
fn await_hang(limit: u64) -> u64 {
    let (mut seen, mut ticks) = (0, 0);
    loop {
        thread::sleep(Duration::from_millis(1000 / TICKS_A_SECOND));
        let beats = HEARTBEATS.load(Ordering::Relaxed);
        ticks = if beats == seen && beats > 0 { ticks + 1 } else { 0 };
        seen = beats;
        if ticks / TICKS_A_SECOND >= limit.saturating_mul(factor()) {
            return ticks / TICKS_A_SECOND;
        }
    }
}

fn factor() -> u64 {
    if IS_IMPORTING.load(Ordering::Relaxed) {
        IMPORT_FACTOR
    } else if IS_SCANNING.load(Ordering::Relaxed) {
        SCAN_FACTOR
    } else {
        1
    }
}
