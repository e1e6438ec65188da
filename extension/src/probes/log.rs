//! What the probes have seen, on its way to the log file. Any thread may add to it.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;
use std::sync::atomic::Ordering::Relaxed;

use prost::Message;
use theatre_background::LogLine;
use theatre_schema::probe_log::{Hit, Operand, Refusal, Tally};
use theatre_schema::probe_plan::{Look, Task};
use theatre_schema::{LogLevel, ProbeLog, ProbePlan, Variant as Value};

use crate::clock;
use crate::globals::{Guard, Local, SHARED};

/// Of changes, hits, calls and spans together.
const MAX_ENTRIES: usize = 500_000;
const MAX_BYTES: usize = 48 << 20;
/// The share of the frames before the clip, which would otherwise fill the log of a long run.
const MAX_EARLY_ENTRIES: usize = 20_000;
const MAX_EARLY_BYTES: usize = 8 << 20;
const DISTINCT_VALUES: usize = 4;
/// The counts are written once in so many frames, and after each of the last ones, in which a recorded crash comes.
const TALLY_PERIOD: i32 = 60;

#[derive(Default)]
struct Journal {
    file: Option<File>,
    batch: ProbeLog,
    entries: usize,
    bytes: usize,
    is_full: bool,
    main_frame: i32,
    has_spent_early_share: bool,
    tallies: Vec<Tally>,
    operands: Vec<Operand>,
    look: Option<Look>,
    /// The statement's latest run is the last of the batch's hits.
    is_in_hit: bool,
}

fn writer() -> Guard<Option<Journal>> {
    SHARED.probe_log.lock()
}

pub(super) fn open(path: &Path, plan: &ProbePlan) -> io::Result<()> {
    let look = if let Some(Task::Look(look)) = &plan.task { Some(look.clone()) } else { None };
    let (file, main_frame) = (Some(File::create(path)?), plan.main_frame);
    *writer() = Some(Journal { file, main_frame, look, ..Journal::default() });
    SHARED.probed_frames.0.store(plan.from_frame, Relaxed);
    SHARED.probed_frames.1.store(plan.to_frame, Relaxed);
    Ok(())
}

pub(super) fn close() {
    if let Some(mut journal) = writer().take() {
        journal.flush(Some(frame()));
    }
}

/// The first frame whose state will have what happens now. Between two frames, that is the later.
pub(super) fn frame() -> i32 {
    clock::frame().max(SHARED.last_ended_frame.load(Relaxed) + 1)
}

pub(super) fn is_wanted(frame: i32) -> bool {
    (SHARED.probed_frames.0.load(Relaxed)..=SHARED.probed_frames.1.load(Relaxed)).contains(&frame)
}

pub(super) fn is_open() -> bool {
    is_wanted(frame())
}

fn with<T>(work: impl FnOnce(&mut Journal) -> T) -> Option<T> {
    writer().as_mut().map(work)
}

pub(super) fn write(work: impl FnOnce(&mut ProbeLog)) {
    with(|journal| work(&mut journal.batch));
}

/// Whether the log can take one more change, hit, call or span, which then counts as taken.
pub(super) fn take_room() -> bool {
    let has_room = with(|journal| {
        if !journal.has_room() {
            return false;
        }
        journal.entries += 1;
        if frame() < journal.main_frame && (journal.entries > MAX_EARLY_ENTRIES || journal.bytes > MAX_EARLY_BYTES) {
            journal.has_spent_early_share = true;
            journal.batch.skipped_from_frame = Some(frame());
        } else if journal.entries > MAX_ENTRIES || journal.bytes > MAX_BYTES {
            journal.is_full = true;
            journal.batch.full_at_frame = Some(frame());
        }
        journal.has_room()
    });
    has_room == Some(true)
}

pub(super) fn end_frame() {
    let frame = clock::frame();
    SHARED.last_ended_frame.store(frame, Relaxed);
    let is_due = frame + TALLY_PERIOD >= SHARED.probed_frames.1.load(Relaxed) || frame % TALLY_PERIOD == 0;
    with(|journal| journal.flush(is_due.then_some(frame)));
}

/// The item at `index`, for which the list grows if need be.
pub(super) fn slot<T: Default>(list: &mut Vec<T>, index: u32) -> &mut T {
    let index = index as usize;
    if index >= list.len() {
        list.resize_with(index + 1, T::default);
    }
    &mut list[index]
}

pub(super) fn count(site: u32) {
    let frame = frame();
    if is_wanted(frame) {
        add_tallies([Tally { site, count: 1, first_frame: frame, last_frame: frame, ..Tally::default() }]);
    }
}

pub(super) fn add_tallies(tallies: impl IntoIterator<Item = Tally>) {
    with(|journal| tallies.into_iter().for_each(|more| slot(&mut journal.tallies, more.site).add(&more)));
}

pub(super) fn saw(id: u32, value: Value) {
    with(|journal| {
        let operand = slot(&mut journal.operands, id);
        operand.id = id;
        if let Some(number) = value.as_number() {
            if operand.min.as_ref().and_then(Value::as_number).is_none_or(|min| number < min) {
                operand.min = Some(value.clone());
            }
            if operand.max.as_ref().and_then(Value::as_number).is_none_or(|max| number > max) {
                operand.max = Some(value.clone());
            }
        }
        if operand.values.contains(&value) {
            return;
        }
        if operand.values.len() < DISTINCT_VALUES {
            operand.values.push(value);
        } else {
            operand.has_more = true;
        }
    });
}

/// Runs an agent's expressions, which may themselves come by the probed statement.
pub(super) fn muted<T>(work: impl FnOnce() -> T) -> T {
    let set_evaluating = |now: bool| Local::IsEvaluating.with_default(|is_evaluating| *is_evaluating = now);
    set_evaluating(true);
    let outcome = work();
    set_evaluating(false);
    outcome
}

/// Whether this run of the statement is wanted.
pub(super) fn begin_hit() -> bool {
    if Local::IsEvaluating.with_default(|is_evaluating: &mut bool| *is_evaluating) {
        return false;
    }
    let has_room = with(|journal| {
        journal.is_in_hit = false;
        journal.has_room()
    });
    has_room == Some(true) && is_open()
}

pub(super) fn hit(hit: Hit) {
    if take_room() {
        with(|journal| {
            journal.batch.hits.push(hit);
            journal.is_in_hit = true;
        });
    }
}

pub(super) fn hear(line: LogLine) {
    let LogLine { level: LogLevel::Error, file: Some(script), line: Some(number), message, .. } = line else { return };
    with(|journal| {
        let is_here = |look: &Look| look.script == script && (look.first_line..=look.last_line).contains(&number);
        if line.from_parser {
            journal.batch.refusals.push(Refusal { script, line: number, message });
            // The server is about to end this game.
            journal.flush(None);
        } else if journal.is_in_hit
            && journal.look.as_ref().is_some_and(is_here)
            && let Some(hit) = journal.batch.hits.last_mut().filter(|hit| hit.error.is_empty())
        {
            hit.error = message;
        }
    });
}

impl Journal {
    fn has_room(&self) -> bool {
        !(self.is_full || self.has_spent_early_share && frame() < self.main_frame)
    }

    /// On the game's own thread, so that a crash loses no more than a frame. Nobody watches this game's pace.
    /// With `complete_to`, the counts are written too.
    fn flush(&mut self, complete_to: Option<i32>) {
        if complete_to.is_some() {
            self.batch.complete_to_frame = complete_to;
            let counted = self.tallies.iter_mut().filter(|tally| tally.last_frame > 0);
            self.batch.tallies.extend(counted.map(std::mem::take));
            self.batch.operands.extend(self.operands.iter().filter(|operand| !operand.values.is_empty()).cloned());
        }
        let batch = std::mem::take(&mut self.batch);
        if batch == ProbeLog::default() {
            return;
        }
        let bytes = batch.encode_length_delimited_to_vec();
        self.bytes += bytes.len();
        if let Some(Err(cause)) = self.file.as_mut().map(|file| file.write_all(&bytes)) {
            // The server then reports a crash, and does not take a part of the log for the whole.
            eprintln!("Theatre could not write what its probes saw: {cause}");
            std::process::abort();
        }
    }
}
