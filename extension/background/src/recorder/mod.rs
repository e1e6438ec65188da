//! The recorder thread, and the handle through which the engine's threads feed it.

mod checksums;
mod claims;
mod mirror;
mod recording;
mod requests;
mod ring;
mod run_log;
mod secret_inputs;
mod spool;
#[cfg(test)]
mod tests;

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicU32, AtomicU64, Ordering};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};
use rustc_hash::FxHashSet;
use theatre_schema::engine::{Job, dispatch_recorder};
use theatre_schema::{
    FileAccessRow, GapRow, InputRow, LogLevel, MarkRequest, RecorderReport, ScreenshotRow, SpoolHeader, Tick,
};
use theatre_storage::settings::Settings;
use theatre_storage::state_dir::StateDir;

pub use self::mirror::rotation_and_scale;
use self::recording::Recording;

/// This period and the next two limits bound what a crash can lose.
const FLUSH_PERIOD: Duration = Duration::from_millis(25);
/// Waking a thread costs as much as sampling dozens of nodes, so not every tick does it.
const TICKS_PER_WAKE: usize = 3;
const STEPPING_BACKLOG: usize = 6;
/// The ticks of a long step hold little and come by the thousand in a second, so they are handed over in larger batches.
const LONG_STEP_BATCH: usize = 24;
/// A new error makes a stepped frame be sampled in full, until errors have come from this many lines.
const MAX_ERROR_SITES: usize = 1024;
/// With this many ticks waiting, the disk has stalled and sampling pauses.
const MAX_BACKLOG: usize = 240;
const MAX_WAITING_NOTES: usize = 10_000;

/// The probe that ran last, plus one. The recorder reports it even if the main thread hangs.
pub static LAST_SITE: AtomicU32 = AtomicU32::new(0);

/// One tick as the main thread saw it. The recorder works out the tick's vector columns from `poses`.
#[derive(Default)]
pub struct Sample {
    pub tick: Tick,
    pub poses: Vec<(i32, Pose)>,
    pub gaps: Vec<GapRow>,
}

/// How fast the game is producing ticks.
#[derive(Clone, Copy, PartialEq)]
pub enum Speed {
    RealTime,
    Step,
    /// A step that is too long to be sampled in full.
    LongStep,
}

#[derive(Clone, Copy, Default)]
pub struct Pose {
    /// The basis by rows, then the origin: Godot's Transform3D. A 2D transform lies in the XY plane.
    pub transform: [f32; 12],
    pub velocity: [f32; 3],
    pub visible: bool,
}

impl Pose {
    /// Compares bit for bit, so that a NaN equals itself.
    #[inline]
    pub fn is_same(&self, other: &Self) -> bool {
        self.transform.map(f32::to_bits) == other.transform.map(f32::to_bits)
            && self.velocity.map(f32::to_bits) == other.velocity.map(f32::to_bits)
            && self.visible == other.visible
    }
}

/// What raised an error.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub enum ErrorSource {
    /// The engine's own code, also when a script has called it.
    #[default]
    Engine,
    /// A statement of a script failed.
    Script,
    PushError,
}

#[derive(Clone, Default, PartialEq)]
pub struct LogLine {
    pub level: LogLevel,
    pub message: String,
    pub file: Option<String>,
    pub line: Option<i32>,
    pub stack: Vec<String>,
    pub source: ErrorSource,
    /// Whether it is a script error or a `push_error`. Such a line starts a clip.
    pub from_script: bool,
    /// Whether the engine's parser of scripts or of scenes raised it.
    pub from_parser: bool,
    /// Whether the headless display or the dummy renderer raised it, so that a player would never see it.
    pub from_headless: bool,
}

pub enum Note {
    Log(LogLine),
    Marker(MarkRequest),
    /// The recorder fills in its frame and sequence.
    Input(InputRow),
    /// An input that only the private store may hold.
    SecretInput(InputRow),
    Screenshot(ScreenshotRow),
    /// The recorder fills in its frame.
    FileAccess(FileAccessRow),
    /// The writer of the run's checksums. It must be sent before the first sample.
    Checksums(Box<theatre_checksum::Writer>),
    /// A failure of Theatre itself, which the next answer reports.
    Fault(String),
}

enum Item {
    Sample(Box<Sample>),
    Note { note: Note, frame: i32, repeats: i32 },
    Job(Job),
}

#[derive(Default)]
struct Queue {
    items: Vec<Item>,
    /// The ticks that have not been written, and those of them that the recorder has not taken yet.
    ticks: usize,
    fresh_ticks: usize,
    /// Whether the recorder is to take the items at once.
    is_urgent: bool,
    /// The files and lines that errors have come from.
    error_sites: FxHashSet<(Option<String>, Option<i32>)>,
    dropped_notes: i32,
    finished: bool,
}

struct Shared {
    queue: Mutex<Queue>,
    filled: Condvar,
    drained: Condvar,
    /// The frame that whatever happens now belongs to.
    coming_frame: AtomicI32,
    started: Instant,
    main_thread_seen_ms: AtomicU64,
    frozen: AtomicBool,
    has_trigger: AtomicBool,
    report: Mutex<RecorderReport>,
    thread: Mutex<Option<JoinHandle<()>>>,
}

#[derive(Clone)]
pub struct Recorder(Arc<Shared>);

impl Recorder {
    /// Makes a recorder that holds its notes until [`Self::start`], so that nothing from start-up is lost.
    pub fn idle() -> Self {
        Self(Arc::new(Shared {
            queue: Mutex::default(),
            filled: Condvar::new(),
            drained: Condvar::new(),
            coming_frame: AtomicI32::new(1),
            started: Instant::now(),
            main_thread_seen_ms: AtomicU64::new(0),
            frozen: AtomicBool::new(false),
            has_trigger: AtomicBool::new(false),
            report: Mutex::default(),
            thread: Mutex::default(),
        }))
    }

    /// Starts the thread. The process must hold its run lock first, or its spool would look like that of a crash.
    pub fn start(&self, state: StateDir, header: SpoolHeader, settings: Settings) -> io::Result<()> {
        let shared = self.0.clone();
        let work = move || run(&shared.clone(), Recording::open(&state, header, settings, shared));
        *self.0.thread.lock() = Some(thread::Builder::new().name("theatre-recorder".into()).spawn(work)?);
        Ok(())
    }

    /// Whether the recorder is too far behind to be given more changes.
    pub fn is_overrun(&self) -> bool {
        self.0.queue.lock().ticks >= MAX_BACKLOG
    }

    /// Queues a sample. A stepped game runs faster than real time, so it may have to wait here for the spool.
    pub fn record(&self, sample: Sample, speed: Speed) {
        let frame = sample.tick.frame.map_or(0, |row| row.frame);
        let sample = Item::Sample(Box::new(sample));
        let mut queue = self.0.queue.lock();
        self.0.coming_frame.store(frame + 1, Ordering::Relaxed);
        queue.items.push(sample);
        queue.ticks += 1;
        queue.fresh_ticks += 1;
        let batch = if speed == Speed::LongStep { LONG_STEP_BATCH } else { 1 };
        if queue.fresh_ticks >= TICKS_PER_WAKE * batch {
            self.wake(&mut queue);
        }
        if speed != Speed::RealTime {
            let is_behind = |queue: &mut Queue| queue.ticks >= STEPPING_BACKLOG * batch;
            self.0.drained.wait_while_for(&mut queue, is_behind, Duration::from_secs(1));
        }
    }

    fn wake(&self, queue: &mut Queue) {
        queue.is_urgent = true;
        self.0.filled.notify_one();
    }

    /// Whether a marker has been set, or an error has come from a new line, since the last call.
    pub fn take_trigger(&self) -> bool {
        self.0.has_trigger.swap(false, Ordering::Relaxed)
    }

    /// Advances the frame without a sample, for a replay that has not reached its first sampled frame.
    pub fn skip_to(&self, coming_frame: i32) {
        self.0.coming_frame.store(coming_frame, Ordering::Relaxed);
    }

    /// Queues a note. Any thread may call this.
    pub fn note(&self, note: Note) {
        let mut queue = self.0.queue.lock();
        let frame = self.0.coming_frame.load(Ordering::Relaxed);
        if let (Note::Log(line), Some(Item::Note { note: Note::Log(last), repeats, .. })) =
            (&note, queue.items.last_mut())
            && line == last
        {
            *repeats += 1;
        } else if queue.items.len() >= MAX_WAITING_NOTES
            && matches!(note, Note::Log(_) | Note::Screenshot(_) | Note::FileAccess(_))
        {
            queue.dropped_notes += 1;
        } else {
            // An error is written at once, because the game may be about to crash.
            let is_trigger = match &note {
                Note::Log(line) if line.level == LogLevel::Error => {
                    self.wake(&mut queue);
                    queue.error_sites.len() < MAX_ERROR_SITES
                        && queue.error_sites.insert((line.file.clone(), line.line))
                }
                note => matches!(note, Note::Marker(_)),
            };
            self.0.has_trigger.fetch_or(is_trigger, Ordering::Relaxed);
            queue.items.push(Item::Note { note, frame, repeats: 1 });
        }
    }

    /// Records that the main thread is still running.
    pub fn beat(&self, frozen: bool) {
        self.0.frozen.store(frozen, Ordering::Relaxed);
        self.0.main_thread_seen_ms.store(self.0.started.elapsed().as_millis() as u64, Ordering::Relaxed);
    }

    /// Gives the recorder's latest report, which may be slightly out of date.
    pub fn report(&self) -> RecorderReport {
        self.0.report.lock().clone()
    }

    pub(crate) fn submit(&self, job: Job) {
        let mut queue = self.0.queue.lock();
        queue.items.push(Item::Job(job));
        self.wake(&mut queue);
    }

    /// Writes what is left, and marks the run as having ended cleanly.
    pub fn finish(&self) {
        self.0.queue.lock().finished = true;
        self.0.filled.notify_one();
        self.0.thread.lock().take().map(JoinHandle::join);
    }
}

fn run(shared: &Shared, mut recording: Recording) {
    loop {
        let (items, ticks, dropped_notes, finished) = {
            let mut queue = shared.queue.lock();
            if !queue.is_urgent && !queue.finished {
                shared.filled.wait_for(&mut queue, FLUSH_PERIOD);
            }
            (queue.is_urgent, queue.fresh_ticks) = (false, 0);
            (std::mem::take(&mut queue.items), queue.ticks, std::mem::take(&mut queue.dropped_notes), queue.finished)
        };
        let idle = items.is_empty();
        for item in items {
            recording.guarded(|recording| match item {
                Item::Sample(sample) => recording.record(*sample),
                Item::Note { note, frame, repeats } => recording.note(note, frame, repeats),
                Item::Job(job) => dispatch_recorder(recording, job),
            });
        }
        recording.guarded(|recording| {
            if dropped_notes > 0 {
                recording.lost("logs", dropped_notes);
            }
            if !idle || recording.is_spool_behind() {
                recording.flush();
                *shared.report.lock() = recording.summary();
            }
        });
        shared.queue.lock().ticks -= ticks;
        shared.drained.notify_one();
        if finished {
            return recording.guarded(Recording::finish);
        }
    }
}
