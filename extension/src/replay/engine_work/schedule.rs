//! Says whether the main thread waits for the engine's work, and when the recorded run got each result.

use std::collections::{HashMap, HashSet};
use std::thread;
use std::time::{Duration, Instant};

use theatre_background::Recorder;

use crate::clock;
use crate::globals::Local;
use crate::replay::tape::with_tape;

/// How long a stepped game waits for work that may never end, because it may itself be waiting for the main thread.
pub(super) const LONGEST_WAIT: Duration = Duration::from_secs(15);
const POLL_INTERVAL: Duration = Duration::from_micros(100);

struct Schedule {
    recorder: Recorder,
    is_stepped: bool,
    recorded: HashMap<Key, Recorded>,
    postponed_ticks: HashSet<i32>,
}

/// Names a piece of work in the same way in a run and in its replay.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Key(u64);

/// Tapes store these numbers in the last two bits of each key.
#[derive(Clone, Copy)]
pub(super) enum Kind {
    Bake = 0,
    BakeOfOtherThread = 1,
    NoiseTexture = 2,
}

/// What became of a piece of work in the recorded run.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Recorded {
    /// Its result reached the game at the end of this process frame.
    Delivered(i32),
    Unfinished,
}

impl Key {
    /// Tells apart by `ordinal` the pieces of work that have the same `origin`.
    pub(super) fn new(kind: Kind, origin: u32, ordinal: u32) -> Self {
        Self(u64::from(origin) << 32 | u64::from(ordinal << 2) | kind as u64)
    }

    pub(super) fn note_held(self) {
        with_tape(|tape| tape.written.held_work.push(self.0));
    }

    pub(super) fn note_delivered(self) {
        with_tape(|tape| tape.written.delivered_work.push(self.0));
    }

    /// Gives `None` unless a tape that has this work is being played.
    pub(super) fn recorded(self) -> Option<Recorded> {
        with_schedule(|schedule| schedule.recorded.get(&self).copied()).flatten().filter(|_| is_replaying())
    }
}

impl Recorded {
    pub(super) fn is_due(self) -> bool {
        matches!(self, Self::Delivered(frame) if frame <= clock::process_frame())
    }
}

fn with_schedule<T>(work: impl FnOnce(&mut Schedule) -> T) -> Option<T> {
    Local::EngineWorkSchedule.with(work)
}

pub(super) fn open(recorder: &Recorder, is_stepped: bool) {
    let (mut recorded, mut postponed_ticks) = (HashMap::new(), HashSet::new());
    with_tape(|tape| {
        for (process_frame, entry) in tape.entries_ahead() {
            recorded.extend(entry.held_work.iter().map(|key| (Key(*key), Recorded::Unfinished)));
            recorded.extend(entry.delivered_work.iter().map(|key| (Key(*key), Recorded::Delivered(process_frame))));
            postponed_ticks.extend(entry.postponed_navigation_ticks);
        }
    });
    Local::EngineWorkSchedule.set(Schedule { recorder: recorder.clone(), is_stepped, recorded, postponed_ticks });
}

pub(super) fn close() {
    Local::EngineWorkSchedule.take::<Schedule>();
}

pub(in crate::replay) fn set_stepped(is_stepped: bool) {
    with_schedule(|schedule| schedule.is_stepped = is_stepped);
}

fn is_replaying() -> bool {
    with_tape(|tape| tape.playing.is_some()) == Some(true)
}

pub(super) fn is_same_code() -> bool {
    with_tape(|tape| tape.playing.as_ref().is_some_and(|playing| playing.is_same_code)) == Some(true)
}

/// Whether this is the main thread of a stepped game or of a replay.
pub(super) fn waits_for_work() -> bool {
    with_schedule(|schedule| schedule.is_stepped || is_replaying()) == Some(true)
}

pub(super) fn was_navigation_postponed() -> bool {
    with_schedule(|schedule| schedule.postponed_ticks.contains(&clock::frame())) == Some(true) && is_replaying()
}

/// The work of one kind that the recorded run got at the end of this process frame.
pub(super) fn delivered_now(kind: Kind) -> Vec<Key> {
    let now = Recorded::Delivered(clock::process_frame());
    let find = |schedule: &mut Schedule| {
        let of_kind = schedule.recorded.iter().filter(|(key, _)| key.0 & 3 == kind as u64);
        of_kind.filter(|(_, recorded)| **recorded == now).map(|(key, _)| *key).collect()
    };
    with_schedule(find).unwrap_or_default()
}

/// Sleeps for a moment, and shows the server that the game does not hang.
pub(super) fn pause() {
    with_schedule(|schedule| schedule.recorder.beat(false));
    thread::sleep(POLL_INTERVAL);
}

/// Returns false if the deadline came first.
pub(super) fn wait_until(deadline: Instant, mut is_over: impl FnMut() -> bool) -> bool {
    while !is_over() {
        if Instant::now() >= deadline {
            return false;
        }
        pause();
    }
    true
}
