//! Makes a stepped game wait for its threaded loads, and puts their progress on the tape.
//!
//! In a stepped game a load is in progress for the rest of the frame that requests it, and has ended in the next.

use std::collections::BTreeMap;
use std::thread;
use std::time::{Duration, Instant};

use godot::classes::ResourceLoader;
use godot::classes::resource_loader::ThreadLoadStatus;
use godot::prelude::*;
use theatre_instrument::sources::LOAD_PROGRESS;
use theatre_storage::readings::Reading;

use super::schedule::{self, LONGEST_WAIT};
use crate::clock;
use crate::globals::{Guard, SHARED};
use crate::replay::tape::with_tape;

/// A script that asks about a load more often than this in one frame is waiting for it in a loop.
const MAX_POLLS: u32 = 100;
/// The engine's thread still holds a load for a moment after it has reported it as done. If a script takes the resource in
/// that moment, the engine leaks an object and warns of it at exit.
const TIME_TO_RELEASE: Duration = Duration::from_millis(2);

/// The loads that may not have ended, by the path that the script gave.
fn loads() -> Guard<BTreeMap<String, Load>> {
    SHARED.threaded_loads.lock()
}

struct Load {
    process_frame: i32,
    /// How many more times the load is reported as just begun.
    polls_left: u32,
    /// The load made no progress for `LONGEST_WAIT`, so the game does not wait for it again.
    has_stalled: bool,
}

#[derive(GodotClass)]
#[class(no_init, base = Object)]
struct TheatreLoads;

#[godot_api]
impl TheatreLoads {
    /// Passes the path on to `load_threaded_request`.
    #[func]
    fn requested(path: GString) -> GString {
        let key = path.to_string();
        if !is_requested(&key) {
            // Whether another load has already put the resource into the cache is a matter of chance.
            let is_alone = || paths().iter().all(|other| !is_requested(other));
            let polls_left = if ResourceLoader::singleton().has_cached(&path) && is_alone() { 0 } else { MAX_POLLS };
            loads().insert(key, Load { process_frame: clock::process_frame(), polls_left, has_stalled: false });
        }
        path
    }

    /// Replaces `load_threaded_get_status`. The script then passes the result through the tape.
    #[func]
    fn status(path: GString) -> i64 {
        let path = path.to_string();
        let status = if counts_as_just_begun(&path) { ThreadLoadStatus::IN_PROGRESS } else { real_status(&path) };
        status.ord().into()
    }

    #[func]
    fn status_and_progress(path: GString, progress: Variant) -> i64 {
        let is_just_begun = counts_as_just_begun(&path.to_string());
        let status =
            ResourceLoader::singleton().call("load_threaded_get_status", &[path.to_variant(), progress.clone()]);
        let real = progress.call("front", &[]).try_to().unwrap_or(0.0);
        let share = if is_just_begun { 0.0 } else { real };
        let taped =
            with_tape(|tape| tape.may_have(LOAD_PROGRESS).then(|| tape.read(LOAD_PROGRESS, Reading::Real(share))));
        let share = if let Some(Some(Reading::Real(taped))) = taped { taped } else { share };
        if share != real {
            progress.call("fill", &[share.to_variant()]);
        }
        if is_just_begun { ThreadLoadStatus::IN_PROGRESS.ord().into() } else { status.try_to().unwrap_or_default() }
    }
}

fn paths() -> Vec<String> {
    loads().keys().cloned().collect()
}

fn real_status(path: &str) -> ThreadLoadStatus {
    ResourceLoader::singleton().load_threaded_get_status(path)
}

/// Whether the path has been requested, and its resource not yet taken.
fn is_requested(path: &str) -> bool {
    real_status(path) != ThreadLoadStatus::INVALID_RESOURCE
}

/// If this returns false in a stepped game, it has waited for the load.
fn counts_as_just_begun(path: &str) -> bool {
    if !schedule::waits_for_work() || !is_requested(path) {
        return false;
    }
    let is_just_begun = loads().get_mut(path).is_some_and(|load| {
        load.polls_left = load.polls_left.saturating_sub(1);
        load.polls_left > 0 && load.process_frame == clock::process_frame()
    });
    if !is_just_begun {
        wait_for(path);
    }
    is_just_begun
}

fn wait_for(path: &str) {
    if loads().get(path).is_none_or(|load| load.has_stalled) {
        return;
    }
    // Repeated polling also makes the engine run the renderer's commands, which a load may be waiting for.
    let poll = || {
        let progress = varray![];
        let status = ResourceLoader::singleton().load_threaded_get_status_ex(path).progress(&progress).done();
        (status == ThreadLoadStatus::IN_PROGRESS).then_some(progress)
    };
    let mut has_waited = false;
    while let Some(progress) = poll() {
        has_waited = true;
        if !schedule::wait_until(Instant::now() + LONGEST_WAIT, || poll().as_ref() != Some(&progress)) {
            loads().entry(path.into()).and_modify(|load| load.has_stalled = true);
            return;
        }
    }
    if has_waited {
        thread::sleep(TIME_TO_RELEASE);
    }
}

pub(super) fn frame_ended() {
    if schedule::waits_for_work() {
        for path in paths() {
            wait_for(&path);
            if real_status(&path) != ThreadLoadStatus::IN_PROGRESS {
                loads().remove(&path);
            }
        }
    }
}

pub(super) fn unfinished() -> Vec<String> {
    let running = paths().into_iter().filter(|path| real_status(path) == ThreadLoadStatus::IN_PROGRESS);
    running.map(|path| format!("the threaded load of {path}")).collect()
}
