//! The run's log of what it read from outside, and in a replay also that of the recorded run.

use std::collections::HashMap;
use std::sync::{Arc, mpsc};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use godot::global::{bytes_to_var, var_to_bytes};
use godot::init::is_main_thread;
use godot::prelude::*;
use prost::Message;
use theatre_schema::OutsideRead;
use theatre_storage::state_dir::StateDir;
use theatre_storage::store::Store;

use crate::clock;
use crate::globals::{Guard, SHARED};
use crate::replay::tape::with_tape;

pub(super) const MAX_RESULT_BYTES: u64 = 64 << 20;
/// Files and replies may take this much, which leaves room for small results.
const MAX_CONTENTS_BYTES: u64 = 224 << 20;
const MAX_LOG_BYTES: u64 = 256 << 20;
/// Edited code that repeats a call for this long within one frame is waiting for a change that the frame does not have.
const LONGEST_WAIT: Duration = Duration::from_secs(1);

/// Which of a series' recorded results a call gets.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Order {
    /// On edited code, a call gets the result that held at the same time. Frames are counted from the given process
    /// frame.
    ByTime(i32),
    ByCount,
    /// Like `ByCount`, but a result that is not empty is given only once.
    Consumed,
}

type Writer = (mpsc::Sender<(OutsideRead, Option<Vec<u8>>)>, JoinHandle<()>);

#[derive(Default)]
struct Log {
    writer: Option<Writer>,
    count: u32,
    bytes: u64,
    series: HashMap<(String, String), Series>,
    is_replay: bool,
    /// The replay runs the recorded code and has not been interfered with, so it makes the same calls.
    is_exact: bool,
}

#[derive(Default)]
struct Series {
    calls: u64,
    /// The process frame of the latest call, when its first call came, and how many it has had.
    frame: Option<(i32, Instant, u64)>,
    /// What identifies the result that was logged last.
    last_signature: Option<Vec<u8>>,
    recorded: Vec<Arc<OutsideRead>>,
    /// How many of the recorded results have become due.
    due: usize,
}

/// One call of a series.
pub(super) struct Call {
    /// What to log for the call. Its place in the series is filled in.
    pub(super) read: OutsideRead,
    pub(super) recorded: Option<Arc<OutsideRead>>,
    /// No earlier call has been given this recorded result.
    pub(super) is_new: bool,
    order: Order,
}

fn log() -> Guard<Log> {
    SHARED.outside_reads.lock()
}

/// The run is logged under `game_id`, if it has one. `recorded` holds the reads that a replay gives back.
pub(super) fn open(state: &StateDir, game_id: Option<String>, recorded: Option<Vec<OutsideRead>>, is_same_code: bool) {
    let start_writer = |game_id: String| {
        let (store, (sender, receiver)) = (Store::of(state), mpsc::channel::<(OutsideRead, Option<Vec<u8>>)>());
        // If a read cannot be stored, the log is shorter than the tape says, and a replay reports that.
        let write = move || {
            let _ =
                receiver.iter().try_for_each(|(read, bytes)| store.add_outside_read(&game_id, read, bytes.as_deref()));
        };
        Some((sender, thread::Builder::new().name("theatre-reads".into()).spawn(write).ok()?))
    };
    let mut log = log();
    (log.writer, log.is_replay, log.is_exact) = (game_id.and_then(start_writer), recorded.is_some(), is_same_code);
    for read in recorded.into_iter().flatten() {
        log.series.entry((read.function.clone(), read.subject.clone())).or_default().recorded.push(read.into());
    }
}

pub(super) fn close() {
    let writer = log().writer.take();
    if let Some((sender, thread)) = writer {
        drop(sender);
        let _ = thread.join();
    }
}

pub(super) fn count() -> u32 {
    log().count
}

pub(super) fn is_replay() -> bool {
    log().is_replay
}

/// Whether calls are logged or given back now. They are not while an agent inspects the game.
pub(super) fn is_active() -> bool {
    let is_suspended = with_tape(|tape| tape.is_suspended) == Some(true);
    let log = log();
    !is_suspended && (log.is_replay || log.writer.is_some())
}

pub(super) fn is_exact() -> bool {
    let has_left_tape = with_tape(|tape| tape.playing.is_none()) == Some(true);
    let mut log = log();
    log.is_exact &= !has_left_tape;
    log.is_exact
}

/// Call this when an agent changes a game. What the game writes and asks for may differ from then on.
pub(crate) fn note_interference() {
    log().is_exact = false;
}

/// Counts a call, and finds its recorded result.
pub(super) fn call(function: &str, subject: &str, order: Order) -> Call {
    let is_exact = is_exact();
    let process_frame = clock::process_frame() - if let Order::ByTime(start) = order { start } else { 0 };
    let mut log = log();
    let series = log.series.entry((function.into(), subject.into())).or_default();
    let this_frame = series.frame.filter(|(frame, ..)| *frame == process_frame);
    let (_, first_call_at, earlier_calls_in_frame) = this_frame.unwrap_or((process_frame, Instant::now(), 0));
    let earlier_calls = series.calls;
    (series.calls, series.frame) =
        (earlier_calls + 1, Some((process_frame, first_call_at, earlier_calls_in_frame + 1)));

    // Another thread may make its call in another frame than before.
    let is_by_time = matches!(order, Order::ByTime(_)) && !is_exact && is_main_thread();
    let is_due = |read: &&Arc<OutsideRead>| match is_by_time {
        true => (read.process_frame, read.earlier_calls_in_frame) <= (process_frame, earlier_calls_in_frame),
        false => read.earlier_calls <= earlier_calls,
    };
    let due_before = series.due;
    series.due = (due_before + series.recorded.iter().skip(due_before).take_while(is_due).count()).max(1);
    if !is_exact && series.due == due_before && earlier_calls_in_frame > 2 && first_call_at.elapsed() > LONGEST_WAIT {
        (series.due, series.frame) =
            (due_before + 1, Some((process_frame, Instant::now(), earlier_calls_in_frame + 1)));
    }
    let (function, subject) = (function.into(), subject.into());
    Call {
        read: OutsideRead {
            function,
            subject,
            process_frame,
            earlier_calls,
            earlier_calls_in_frame,
            ..OutsideRead::default()
        },
        recorded: series.recorded.get(series.due - 1).filter(|read| !read.is_too_large).cloned(),
        is_new: series.due > due_before,
        order,
    }
}

/// Counts a call that reaches `target`, such as a program or an address, with arguments that have this digest.
///
/// Arguments may hold something that does not repeat, such as an object's id. So an exact replay also accepts the call
/// that was made to the same target in the same frame.
pub(super) fn call_to(function: &str, target: &str, arguments: &str) -> Call {
    let (prefix, now) = (format!("{target}\n"), clock::process_frame());
    let subject = format!("{prefix}{arguments}");
    let similar = is_exact().then(log).and_then(|log| {
        let is_next_now =
            |series: &Series| series.recorded.get(series.due).is_some_and(|read| read.process_frame == now);
        let is_known = log.series.get(&(function.into(), subject.clone())).is_some_and(|it| !it.recorded.is_empty());
        let candidates = log.series.iter().take_while(|_| !is_known);
        let mut similar = candidates.filter(|((name, subject), _)| name == function && subject.starts_with(&prefix));
        similar.find(|(_, series)| is_next_now(series)).map(|((_, subject), _)| subject.clone())
    });
    call(function, &similar.unwrap_or(subject), Order::Consumed)
}

/// Returns a call's recorded result or else the real one, and logs it.
pub(super) fn read(function: &str, subject: &str, order: Order, real: impl FnOnce() -> Variant) -> Variant {
    let call = call(function, subject, order);
    let value = call.recorded_value().unwrap_or_else(real);
    call.log_value(&value, None);
    value
}

impl Call {
    pub(super) fn recorded_value(&self) -> Option<Variant> {
        let value = bytes_to_var(&self.recorded.as_ref()?.value.as_slice().into());
        Some(value).filter(|value| self.is_new || self.order != Order::Consumed || !value.booleanize())
    }

    pub(super) fn log_value(mut self, value: &Variant, contents: Option<Vec<u8>>) {
        self.read.value = var_to_bytes(value).to_vec();
        let is_repeatable = self.order != Order::Consumed || !value.booleanize();
        let signature = is_repeatable.then(|| [&self.read.value, self.read.absolute_path.as_bytes()].concat());
        if self.note_signature(signature) {
            self.log(contents);
        }
    }

    /// Says whether the result has to be logged, which is so if its signature differs from the last one, or if it has
    /// none.
    pub(super) fn note_signature(&self, signature: Option<Vec<u8>>) -> bool {
        let mut log = log();
        let is_logging = log.writer.is_some() && log.bytes < MAX_LOG_BYTES;
        let series = log.series.entry((self.read.function.clone(), self.read.subject.clone())).or_default();
        let is_new = signature.is_none() || series.last_signature != signature;
        series.last_signature = signature;
        is_logging && is_new
    }

    pub(super) fn log(self, mut contents: Option<Vec<u8>>) {
        let (mut log, mut read) = (log(), self.read);
        let contents_bytes = contents.as_ref().map_or(0, Vec::len) as u64;
        let bytes = read.encoded_len() as u64 + contents_bytes;
        let limit = if contents_bytes > 0 { MAX_CONTENTS_BYTES } else { MAX_LOG_BYTES };
        if bytes > MAX_RESULT_BYTES || log.bytes + bytes >= limit {
            (read.value, read.is_too_large, contents) = (Vec::new(), true, None);
            log.bytes += read.encoded_len() as u64;
        } else {
            log.bytes += bytes;
        }
        if let Some((sender, _)) = &log.writer {
            let _ = sender.send((read, contents));
            log.count += 1;
        }
    }
}
