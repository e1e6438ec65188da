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
/// How many times as long the editor's own work may take. It runs no frames meanwhile.
const SCAN_FACTOR: u64 = 3;
const IMPORT_FACTOR: u64 = 20;

static BEATS: AtomicU64 = AtomicU64::new(0);
static IS_SCANNING: AtomicBool = AtomicBool::new(true);
static IS_IMPORTING: AtomicBool = AtomicBool::new(false);
/// The id of the running request, and the file in hand.
static DOING: Mutex<(String, String)> = Mutex::new((String::new(), String::new()));

/// The main thread is getting on.
pub(crate) fn beat() {
    BEATS.fetch_add(1, Ordering::Relaxed);
}

pub(crate) fn turn_to(file: &str) {
    DOING.lock().1 = file.into();
    beat();
}

pub(crate) fn set_scanning(is_scanning: bool) {
    IS_SCANNING.store(is_scanning, Ordering::Relaxed);
}

/// A request, for as long as this lives.
pub(crate) struct Running;

impl Running {
    pub fn start(request_id: &str) -> Self {
        *DOING.lock() = (request_id.into(), String::new());
        Self
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        *DOING.lock() = Default::default();
    }
}

pub(crate) fn follow_imports(mut file_system: Gd<Node>) {
    for (signal, is_importing) in [("resources_reimporting", true), ("resources_reimported", false)] {
        let note = move |_: &[&Variant]| {
            beat();
            IS_IMPORTING.store(is_importing, Ordering::Relaxed);
        };
        file_system.connect(signal, &Callable::from_fn(signal, note));
    }
}

/// Before `exit` is called, the cause is written down for the servers.
pub(crate) fn start(editor: String, state: StateDir, patience: Duration, exit: fn() -> !) {
    // The count starts once the editor has been built. Autoloads run after that, before its first frame has ended.
    Callable::from_fn("beat", |_| beat()).call_deferred(&[]);
    theatre_background::stay_loaded();
    thread::spawn(move || {
        let seconds = await_hang(patience.as_secs());
        let (request_id, file) = DOING.lock().clone();
        let hang = Hang { editor, seconds: seconds as u32, request_id, file };
        let _ = fs::write(state.hang_file(), hang.encode_to_vec());
        exit()
    });
}

/// It counts its own ticks and not the clock's, so time in which the whole process stood still is no hang.
fn await_hang(patience: u64) -> u64 {
    let (mut seen, mut ticks) = (0, 0);
    loop {
        thread::sleep(Duration::from_millis(1000 / TICKS_A_SECOND));
        let beats = BEATS.load(Ordering::Relaxed);
        ticks = if beats == seen && beats > 0 { ticks + 1 } else { 0 };
        seen = beats;
        if ticks / TICKS_A_SECOND >= patience.saturating_mul(factor()) {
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
