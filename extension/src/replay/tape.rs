//! The tape holds what scripts read from outside the game. Every run writes one, and a replay also plays its clip's
//! tape.

use std::collections::{HashSet, VecDeque};
use std::mem::discriminant;
use std::time::Instant;

use prost::Message;
use theatre_background::{Note, Recorder};
use theatre_instrument::sources::{CLIPBOARD, TICKS_MSEC, TICKS_USEC, UNIX_TIME, is_of_object, name_of};
use theatre_schema::{InputRow, RandomCheckpoint, RecordedSignal, ReplayPlan, TapeEntry, TapeMismatch, TapeRow};
use theatre_storage::readings::{Reading, Readings};
use theatre_storage::spool::TAPE;

use crate::globals::Local;
use crate::{clock, fixed_step, script_events};

/// The Unix time at which the game clock starts. It is fixed, because games seed their generators with the date.
pub(super) const GAME_CLOCK_EPOCH: f64 = 1.7e9;
pub(super) const SECONDS_PER_READ: f64 = 1e-5;

pub(super) struct Tape {
    recorder: Recorder,
    readings: Readings,
    /// The clipboard's readings are kept apart, because only the private store may hold the clipboard.
    clipboard_readings: Readings,
    pub(super) written: TapeEntry,
    /// The length of the running process frame.
    pub(super) frame_usec: u32,
    pub(super) is_suspended: bool,
    pub(super) playing: Option<Playback>,
    /// Answers a script that reads a clock when the tape has no reading for it.
    game_time: Option<GameTime>,
    mismatch: Option<TapeMismatch>,
}

#[derive(Default)]
pub(super) struct Playback {
    rows: VecDeque<TapeRow>,
    last_frame: i32,
    pub(super) is_same_code: bool,
    has_readings: bool,
    /// The sources that have a reading anywhere on the tape.
    sources: HashSet<u32>,
    /// Whether the recorded run drew the current process frame. It is `None` if the tape says nothing about draws.
    pub(super) is_drawn: Option<bool>,
    /// This field and the following ones belong to the current process frame.
    readings: Readings,
    frame_usec: u32,
    /// The signals that are due, each with the tick in which it was recorded.
    pub(super) signals: Vec<(i32, RecordedSignal)>,
    pub(super) random_at_load: Option<u64>,
    pub(super) random_state: Option<u64>,
    pub(super) random_check: Option<u64>,
    pub(super) random_checkpoints: VecDeque<RandomCheckpoint>,
    pub(super) unpicked_ticks: Vec<i32>,
    pub(super) pointer_at_scene_change: Vec<f32>,
}

/// Clocks that continue from their last readings and advance with the game's frames.
struct GameTime {
    frame_began: Instant,
    /// How much longer than the fixed step all frames so far have been, in seconds.
    extra: f64,
    /// How often a clock was read in this frame. If it is set, the count replaces the real time within the frame.
    reads: Option<u32>,
    /// The last reading of each clock in seconds, and the game time at which it was taken.
    ticks: (f64, f64),
    unix: Option<(f64, f64)>,
    latest_ticks: f64,
}

pub(super) fn with_tape<T>(work: impl FnOnce(&mut Tape) -> T) -> Option<T> {
    Local::Tape.with(work)
}

/// Whether a tape is playing on the code that recorded it.
pub(super) fn is_same_code() -> bool {
    with_tape(|tape| tape.playing.as_ref().is_some_and(|playing| playing.is_same_code)).unwrap_or(false)
}

/// Whether the tape is of a run that had neither a window nor a virtual one, or is from an earlier release.
pub(super) fn is_playing_undrawn_run() -> bool {
    with_tape(|tape| tape.playing.as_ref().is_some_and(|playing| playing.is_drawn.is_none())).unwrap_or(false)
}

pub(super) fn is_playing_tape() -> bool {
    with_tape(|tape| tape.playing.is_some()).unwrap_or(false)
}

pub(super) fn record_signal(recorded: RecordedSignal) {
    with_tape(|tape| tape.written.echoes.push(recorded));
}

pub(super) fn decode_sources(plan: &ReplayPlan) -> HashSet<u32> {
    let entries = plan.tape.iter().filter_map(|row| TapeEntry::decode(row.data.as_slice()).ok());
    entries.flat_map(|entry| entry.readings).map(|readings| readings.source).collect()
}

/// `has_readings` says that both the recorded run and this one have adapted scripts.
pub(super) fn open(
    recorder: &Recorder,
    plan: Option<ReplayPlan>,
    sources: HashSet<u32>,
    has_readings: bool,
    has_game_clock: bool,
) {
    let mut playing = plan.map(|ReplayPlan { tape, last_frame, is_same_code, .. }| {
        let is_same_code = is_same_code && has_readings;
        Playback { rows: tape.into(), last_frame, is_same_code, has_readings, sources, ..Playback::default() }
    });
    let (reads, unix) = has_game_clock.then_some((0, (GAME_CLOCK_EPOCH, 0.0))).unzip();
    let game_time =
        GameTime { frame_began: Instant::now(), extra: 0.0, reads, ticks: (0.0, 0.0), unix, latest_ticks: 0.0 };
    let game_time = Some(game_time).filter(|_| playing.is_some() || has_game_clock);
    playing.iter_mut().for_each(|playing| playing.load(0));
    Local::Tape.set(Tape {
        recorder: recorder.clone(),
        readings: Readings::default(),
        clipboard_readings: Readings::default(),
        written: TapeEntry::default(),
        frame_usec: fixed_step::FIXED_LENGTH,
        is_suspended: false,
        playing,
        game_time,
        mismatch: None,
    });
}

pub(super) fn close() {
    Local::Tape.take::<Tape>();
}

/// Moves the tape on to the next process frame.
pub(super) fn advance() {
    let is_over = with_tape(|tape| {
        if let Some(time) = &mut tape.game_time {
            (time.frame_began, time.reads) = (Instant::now(), time.reads.and(Some(0)));
        }
        let playing = tape.playing.as_mut()?;
        let unread = playing.readings.unread_source();
        playing.load(clock::process_frame());
        let is_over = clock::frame() >= playing.last_frame;
        unread.into_iter().for_each(|source| tape.note_mismatch(name_of(source).unwrap_or_default()));
        Some(is_over)
    });
    if is_over.flatten() == Some(true) {
        leave_tape();
    }
}

/// The length that the coming process frame had in the recorded run.
pub(crate) fn taped_frame_length() -> Option<u32> {
    with_tape(|tape| Some(tape.playing.as_ref()?.frame_usec)).flatten()
}

/// Records the length of the process frame that is about to run.
pub(crate) fn note_frame_length(usec: u32) {
    with_tape(|tape| {
        tape.written.frame_usec = (std::mem::replace(&mut tape.frame_usec, usec) != usec).then_some(usec);
        tape.game_time.iter_mut().for_each(|time| time.extra += fixed_step::extra_seconds(usec));
    });
}

/// Stops playing the tape, so that the game reads the real clock and devices from now on.
pub(crate) fn leave_tape() {
    with_tape(|tape| tape.playing = None);
}

/// Sends the new entries to the recorder. Call this before each sample, so that no frame of a clip lacks its tape.
pub(crate) fn flush() {
    with_tape(|tape| tape.flush_as(clock::process_frame()));
}

/// Runs `work` without reading or writing the tape. Use it when an agent inspects the game, which a replay does not
/// repeat.
pub(crate) fn without_taping<T>(work: impl FnOnce() -> T) -> T {
    with_tape(|tape| tape.is_suspended = true);
    let result = work();
    with_tape(|tape| tape.is_suspended = false);
    result
}

pub(crate) fn tape_mismatch() -> Option<TapeMismatch> {
    with_tape(|tape| tape.mismatch.clone()).flatten()
}

impl Tape {
    /// Returns the value that the script gets, where `real` is what the engine returned.
    pub(super) fn read(&mut self, source: u32, real: Reading) -> Reading {
        let mut taped = None;
        if let Some(playing) = self.playing.as_mut().filter(|playing| playing.has_readings && !self.is_suspended) {
            taped = playing.readings.pop(source).filter(|taped| discriminant(taped) == discriminant(&real));
            // A tape of an earlier release may lack a member that the game did read.
            if taped.is_none() && (playing.sources.contains(&source) || !is_of_object(source)) {
                self.note_mismatch(name_of(source).unwrap_or_default());
            }
        }
        let value = match &mut self.game_time {
            Some(time) => time.read(source, taped, real, self.is_suspended),
            None => real,
        };
        if !self.is_suspended {
            let readings = if source == CLIPBOARD { &mut self.clipboard_readings } else { &mut self.readings };
            readings.push(source, value.clone());
        }
        value
    }

    pub(super) fn note_mismatch(&mut self, source: String) {
        self.mismatch.get_or_insert_with(|| TapeMismatch {
            frame: clock::frame().max(1),
            source,
            place: script_events::running_line(),
        });
    }

    /// The entries that are still to be played, each with its process frame.
    pub(super) fn entries_ahead(&self) -> impl Iterator<Item = (i32, TapeEntry)> {
        let rows = self.playing.iter().flat_map(|playing| &playing.rows);
        rows.filter_map(|row| Some((row.process_frame, TapeEntry::decode(row.data.as_slice()).ok()?)))
    }

    /// Is false while a tape is played that has no reading of the source, as that of an earlier release may not.
    pub(super) fn may_have(&self, source: u32) -> bool {
        self.playing.as_ref().is_none_or(|playing| playing.sources.contains(&source))
    }

    pub(super) fn flush_as(&mut self, process_frame: i32) {
        self.written.readings = self.readings.take();
        let row = |entry: TapeEntry| {
            let (data, process_frame) = (entry.encode_to_vec(), Some(process_frame));
            (!data.is_empty()).then(|| InputRow { kind: TAPE.into(), data, process_frame, ..InputRow::default() })
        };
        let public = row(std::mem::take(&mut self.written)).map(Note::Input);
        let secret = row(TapeEntry { readings: self.clipboard_readings.take(), ..TapeEntry::default() });
        public.into_iter().chain(secret.map(Note::SecretInput)).for_each(|note| self.recorder.note(note));
    }
}

impl Playback {
    /// The signals of the frames after the current one, each with its process frame.
    pub(super) fn later_signals(&self) -> impl Iterator<Item = (i32, RecordedSignal)> {
        let entries = self.rows.iter().filter_map(|row| Some((row, TapeEntry::decode(row.data.as_slice()).ok()?)));
        entries.flat_map(|(row, entry)| entry.echoes.into_iter().map(|recorded| (row.process_frame, recorded)))
    }

    fn load(&mut self, process_frame: i32) {
        (self.readings, self.random_state, self.random_check) = (Readings::default(), None, None);
        self.signals.clear();
        self.random_checkpoints.clear();
        self.unpicked_ticks.clear();
        self.pointer_at_scene_change.clear();
        while let Some(row) = self.rows.pop_front_if(|row| row.process_frame <= process_frame) {
            // The server has checked that every row decodes.
            let entry = TapeEntry::decode(row.data.as_slice()).unwrap_or_default();
            self.random_at_load = entry.random_at_load.or(self.random_at_load);
            self.frame_usec = entry.frame_usec.unwrap_or(self.frame_usec);
            self.is_drawn = entry.is_drawn.or(self.is_drawn);
            self.readings.extend(entry.readings);
            self.random_checkpoints.extend(entry.random_checkpoints);
            self.unpicked_ticks.extend(entry.unpicked_ticks);
            self.pointer_at_scene_change.extend(entry.pointer_at_scene_change);
            self.signals.extend(entry.echoes.into_iter().map(|recorded| (row.frame, recorded)));
            (self.random_state, self.random_check) =
                (entry.chance.or(self.random_state), entry.chance_check.or(self.random_check));
        }
    }
}

impl GameTime {
    fn read(&mut self, source: u32, taped: Option<Reading>, real: Reading, is_suspended: bool) -> Reading {
        let fps = fixed_step::fps().unwrap_or(clock::tick_rate());
        let now = f64::from(clock::process_frame()) / f64::from(fps) + self.extra;
        // Time passes within a frame, or a loop that waits for the clock would never end.
        self.reads = self.reads.map(|reads| reads.saturating_add(u32::from(!is_suspended)));
        let by_reads = self.reads.map(|reads| f64::from(reads) * SECONDS_PER_READ);
        let within = by_reads.unwrap_or_else(|| self.frame_began.elapsed().as_secs_f64());
        let later = |(seconds, then): (f64, f64)| seconds + now - then + within;
        let per_second = if source == TICKS_MSEC { 1e3 } else { 1e6 };
        match (source, taped, real) {
            (TICKS_MSEC | TICKS_USEC, Some(Reading::Integer(ticks)), _) => {
                self.ticks = (ticks as f64 / per_second, now);
                self.latest_ticks = self.ticks.0;
                Reading::Integer(ticks)
            }
            (TICKS_MSEC | TICKS_USEC, ..) => {
                let seconds = later(self.ticks).max(self.latest_ticks);
                if !is_suspended {
                    self.latest_ticks = seconds;
                }
                Reading::Integer((seconds * per_second) as i64)
            }
            (UNIX_TIME, Some(Reading::Real(seconds)), _) => Reading::Real(self.unix.insert((seconds, now)).0),
            (UNIX_TIME, _, Reading::Real(seconds)) => Reading::Real(later(*self.unix.get_or_insert((seconds, now)))),
            (_, taped, real) => taped.unwrap_or(real),
        }
    }
}
