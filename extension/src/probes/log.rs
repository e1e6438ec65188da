//! Buffers what the probes report, and writes it to the log file after each frame. Any thread may add to it.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;
use std::sync::atomic::Ordering::Relaxed;

use prost::Message;
use rustc_hash::FxHashMap;
use theatre_background::LogLine;
use theatre_engine::object_ids;
use theatre_schema::probe_log::{Hit, Operand, ScriptFailure, Tally};
use theatre_schema::probe_plan::{Statement, Task};
use theatre_schema::{LogLevel, ProbeLog, ProbePlan, Variant as Value};

use crate::clock;
use crate::globals::{Guard, Local, SHARED};

/// The limit on changes, hits, calls and spans together.
const MAX_ENTRIES: usize = 500_000;
const MAX_BYTES: usize = 48 << 20;
/// The limits for the frames before the clip, which would otherwise fill the log of a long run.
const MAX_EARLY_ENTRIES: usize = 20_000;
const MAX_EARLY_BYTES: usize = 8 << 20;
const DISTINCT_VALUES: usize = 4;
/// Counts are written once in this many frames. They are also written after each of the last frames, because a recorded
/// crash happens in one of those.
const TALLY_PERIOD: i32 = 60;

#[derive(Default)]
struct LogWriter {
    file: Option<File>,
    batch: ProbeLog,
    entries: usize,
    bytes: usize,
    /// The index of each encoded value that has been logged.
    value_indices: FxHashMap<Vec<u8>, u32>,
    is_full: bool,
    main_frame: i32,
    has_used_early_quota: bool,
    tallies: Vec<Tally>,
    operands: Vec<Operand>,
    statement: Option<Statement>,
    /// Whether the last of the batch's hits is the statement's latest run, to which an error then belongs.
    is_in_hit: bool,
}

fn writer() -> Guard<Option<LogWriter>> {
    SHARED.probe_log.lock()
}

pub(super) fn open(path: &Path, plan: &ProbePlan) -> io::Result<()> {
    let statement = if let Some(Task::Statement(statement)) = &plan.task { Some(statement.clone()) } else { None };
    let (file, main_frame) = (Some(File::create(path)?), plan.main_frame);
    *writer() = Some(LogWriter { file, main_frame, statement, ..LogWriter::default() });
    SHARED.probed_frames.0.store(plan.from_frame, Relaxed);
    SHARED.probed_frames.1.store(plan.to_frame, Relaxed);
    Ok(())
}

pub(super) fn close() {
    if let Some(mut writer) = writer().take() {
        writer.flush(Some(frame()));
    }
}

/// The first frame whose state will include what happens now. Between two frames, that is the later one.
pub(super) fn frame() -> i32 {
    clock::frame().max(SHARED.last_ended_frame.load(Relaxed) + 1)
}

pub(super) fn is_wanted(frame: i32) -> bool {
    (SHARED.probed_frames.0.load(Relaxed)..=SHARED.probed_frames.1.load(Relaxed)).contains(&frame)
}

pub(super) fn is_logging() -> bool {
    is_wanted(frame())
}

fn with<T>(work: impl FnOnce(&mut LogWriter) -> T) -> Option<T> {
    writer().as_mut().map(work)
}

pub(super) fn write(work: impl FnOnce(&mut ProbeLog)) {
    with(|writer| work(&mut writer.batch));
}

/// Adds a value to the log unless it is there already, and gives its index.
pub(super) fn value_index(value: &Value) -> u32 {
    let bytes = value.encode_to_vec();
    let index = with(|writer| {
        let next = writer.value_indices.len() as u32;
        *writer.value_indices.entry(bytes).or_insert_with_key(|bytes| {
            // A value counts at once, because a single frame may pass the limit many times over.
            writer.bytes += bytes.len();
            writer.batch.values.push(bytes.clone());
            next
        })
    });
    index.unwrap_or_default()
}

/// Reserves room for one more change, hit, call or span. It gives false if the log is full.
pub(super) fn reserve_entry() -> bool {
    let has_room = with(|writer| {
        if !writer.has_room() {
            return false;
        }
        writer.entries += 1;
        if frame() < writer.main_frame && (writer.entries > MAX_EARLY_ENTRIES || writer.bytes > MAX_EARLY_BYTES) {
            writer.has_used_early_quota = true;
            writer.batch.skipped_from_frame = Some(frame());
        } else if writer.entries > MAX_ENTRIES || writer.bytes > MAX_BYTES {
            writer.is_full = true;
            writer.batch.full_at_frame = Some(frame());
        }
        writer.has_room()
    });
    has_room == Some(true)
}

pub(super) fn end_frame() {
    let frame = clock::frame();
    SHARED.last_ended_frame.store(frame, Relaxed);
    let is_due = frame + TALLY_PERIOD >= SHARED.probed_frames.1.load(Relaxed) || frame % TALLY_PERIOD == 0;
    with(|writer| writer.flush(is_due.then_some(frame)));
}

/// Gives the item at `index`, and grows the list if it is too short.
pub(super) fn entry_at<T: Default>(list: &mut Vec<T>, index: u32) -> &mut T {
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
    with(|writer| tallies.into_iter().for_each(|tally| entry_at(&mut writer.tallies, tally.site).add(&tally)));
}

pub(super) fn saw(id: u32, value: Value) {
    with(|writer| {
        let operand = entry_at(&mut writer.operands, id);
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

/// Runs an agent's expressions. If they call the probed statement, that does not count as a hit.
pub(super) fn evaluating<T>(work: impl FnOnce() -> T) -> T {
    let set_evaluating = |now: bool| Local::IsEvaluating.with_default(|is_evaluating| *is_evaluating = now);
    set_evaluating(true);
    let result = work();
    set_evaluating(false);
    result
}

/// Says whether this run of the probed statement is to be logged.
pub(super) fn begin_hit() -> bool {
    if Local::IsEvaluating.with_default(|is_evaluating: &mut bool| *is_evaluating) {
        return false;
    }
    let has_room = with(|writer| {
        writer.is_in_hit = false;
        writer.has_room()
    });
    has_room == Some(true) && is_logging()
}

pub(super) fn hit(owner: &Value, values: &[Value]) {
    if reserve_entry() {
        let (owner, values) = (value_index(owner), values.iter().map(value_index).collect());
        let hit = Hit { frame: frame(), owner, values, error: String::new() };
        with(|writer| {
            writer.batch.hits.push(hit);
            writer.is_in_hit = true;
        });
    }
}

pub(super) fn note_error(line: LogLine) {
    let LogLine { level: LogLevel::Error, file: Some(script), line: Some(number), message, .. } = line else { return };
    with(|writer| {
        let is_here = |statement: &Statement| {
            statement.script == script && (statement.first_line..=statement.last_line).contains(&number)
        };
        if line.from_parser {
            writer.batch.compile_errors.push(ScriptFailure { script, line: number, message });
            // The server is about to end this game.
            writer.flush(None);
        } else if writer.is_in_hit
            && writer.statement.as_ref().is_some_and(is_here)
            && let Some(hit) = writer.batch.hits.last_mut().filter(|hit| hit.error.is_empty())
        {
            hit.error = message;
        }
    });
}

impl LogWriter {
    fn has_room(&self) -> bool {
        !(self.is_full || self.has_used_early_quota && frame() < self.main_frame)
    }

    /// Writes the batch, with the counts if `complete_to` is given. It runs on the game's own thread, so that a crash
    /// loses at most one frame. The delay does no harm, because a traced game is hidden.
    fn flush(&mut self, complete_to: Option<i32>) {
        if complete_to.is_some() {
            self.batch.complete_to_frame = complete_to;
            let counted = self.tallies.iter_mut().filter(|tally| tally.last_frame > 0);
            self.batch.tallies.extend(counted.map(std::mem::take));
            self.batch.operands.extend(self.operands.iter().filter(|operand| !operand.values.is_empty()).cloned());
        }
        self.batch.renumbered = object_ids::take_renumbered();
        let batch = std::mem::take(&mut self.batch);
        if batch == ProbeLog::default() {
            return;
        }
        let bytes = batch.encode_length_delimited_to_vec();
        self.bytes += bytes.len() - batch.values.iter().map(Vec::len).sum::<usize>();
        if let Some(Err(cause)) = self.file.as_mut().map(|file| file.write_all(&bytes)) {
            // Aborting makes the server report a crash, so that it does not mistake a part of the log for the whole.
            eprintln!("Theatre could not write what its probes saw: {cause}");
            std::process::abort();
        }
    }
}
