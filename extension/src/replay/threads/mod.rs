//! Makes the game's own threads and worker tasks repeat. Both are called tasks here.
//!
//! Adapted scripts report each *synchronization point* of a task: its start and end, a deferred call, a signal, a lock,
//! a wait, a sleep, and some accesses to shared variables. Every run logs the order in which the tasks and the main
//! thread pass these points.
//!
//! In real time the tasks run in parallel, and nobody waits for the log. In a stepped game or a replay, a task stops at
//! a point until the main thread gives it a turn, so only one thread runs at a time. A replay takes the turns from the
//! log. A stepped game runs each task at the end of a frame, until the task ends or blocks.

mod context;
mod dispatch;
mod jobs;
mod loads;
mod messages;
mod playback;
mod points;
mod pool;
mod random_numbers;
mod readings;
mod scheduler;
mod script_calls;
mod waits;

use std::sync::atomic::Ordering::Release;
use std::thread;
use std::time::{Duration, Instant};

use godot::classes::SceneTree;
use godot::prelude::*;
use prost::Message;
use theatre_background::Recorder;
use theatre_schema::{ReplayPlan, TapeEntry};
use theatre_storage::turns::MAIN;

use self::context::{Context, replace_context};
use self::playback::{Playback, UNLOGGED_MAIN_POINTS};
pub(super) use self::random_numbers::{randomize, seed, seed_on_task};
pub(super) use self::readings::read_on_task;
use self::scheduler::{Scheduler, scheduler};
use super::tape::with_tape;
use crate::globals::SHARED;
use crate::{clock, fixed_step, paths};

/// How long a game that quits waits for its worker tasks.
const EXIT_WAIT: Duration = Duration::from_secs(2);

/// Follows the game's tasks until this value is dropped.
pub(super) struct Threads;

/// Whether the run's tasks can be followed. The tape of an earlier release has to be played as it was recorded.
pub(super) fn can_follow(plan: Option<&ReplayPlan>) -> bool {
    let Some(plan) = plan.filter(|plan| !plan.tape.is_empty()) else { return true };
    plan.tape.iter().any(|row| TapeEntry::decode(row.data.as_slice()).is_ok_and(|entry| entry.follows_tasks))
}

impl Threads {
    pub(super) fn new(recorder: &Recorder, plan: Option<&ReplayPlan>, is_stepped: bool, has_game_clock: bool) -> Self {
        *scheduler() = Scheduler::new(recorder.clone(), plan.map(Playback::of), is_stepped, has_game_clock);
        replace_context(Some(Context::new(MAIN)));
        Self
    }

    /// Makes the start of each tick and of `_process` a point, so that they see in a replay what tasks had done by then.
    pub(super) fn listen(&self, tree: &Gd<SceneTree>) {
        for signal in ["physics_frame", "process_frame"] {
            tree.clone().connect(signal, &Callable::from_fn("Theatre", |_| points::pass_work(|_| ())));
        }
        // Where ticks and frames do not line up, a tick is sampled by a timer at its end. This timer fires just before it.
        let on_tick = |_: &[&Variant]| {
            let is_timed = clock::is_frame_long() || fixed_step::fps() != Some(clock::tick_rate());
            if let Some(mut tree) = is_timed.then(paths::scene_tree).flatten() {
                let timer = tree.create_timer_ex(0.0).process_in_physics(true).done();
                let at_end =
                    Callable::from_fn("Theatre", |_| points::pass_work(|_| SHARED.is_sample_due.store(true, Release)));
                timer.map(|mut timer| timer.connect("timeout", &at_end));
            }
        };
        tree.clone().connect("physics_frame", &Callable::from_fn("Theatre", on_tick));
    }

    /// Tasks run on while a real-time game waits for its next frame, so a replay gives them those turns now.
    pub(super) fn frame_begins(&self, is_stepped: bool) {
        let is_playing = with_tape(|tape| tape.playing.is_some()) == Some(true);
        let mut state = scheduler();
        state.playback.take_if(|_| !is_playing);
        state.set_serial(is_stepped || is_playing);
        state.is_in_frame = true;
        drop(state);
        points::pass_work(|_| ());
    }

    /// Call this before the frame's part of the tape is written.
    pub(super) fn frame_ended(&self) {
        let length = fixed_step::fps().and(with_tape(|tape| tape.frame_usec)).map(fixed_step::seconds);
        dispatch::finish_frame(Duration::from_secs_f64(length.unwrap_or(1.0 / f64::from(clock::tick_rate()))));
        let mut state = scheduler();
        SHARED.is_sample_due.store(true, Release);
        let (mut log, code) = (std::mem::take(&mut state.log), state.take_parallel_code());
        // A replay needs no entry for the points that the main thread passed after the frame's last task.
        let is_idle = state.tasks.is_empty();
        log.turns.pop_if(|last| last.task == MAIN && (is_idle || last.points <= UNLOGGED_MAIN_POINTS));
        points::deliver_messages(state);
        with_tape(|tape| {
            log.write_to(&mut tape.written);
            tape.written.parallel_code = code;
        });
    }
}

impl Drop for Threads {
    fn drop(&mut self) {
        replace_context(None);
        let mut state = scheduler();
        state.close();
        points::deliver_messages(state);
        // The engine waits for its pool before it shuts down, but it does not know the threads that stand in for it.
        let began = Instant::now();
        while scheduler().tasks.values().any(|task| task.has_own_thread) && began.elapsed() < EXIT_WAIT {
            thread::sleep(Duration::from_millis(1));
        }
    }
}

/// Describes the unfinished jobs. A worker that waits on a semaphore has nothing to do, so it is left out.
pub(crate) fn unfinished_jobs() -> Vec<String> {
    let state = scheduler();
    let mut busy: Vec<_> = state.tasks.values().filter(|task| !task.is_idle()).map(|task| task.job).collect();
    busy.sort_unstable();
    busy.dedup();
    let jobs = busy.iter().filter_map(|job| state.jobs.get(job));
    jobs.map(|job| format!("a {} started at {}", job.noun, job.started_at)).collect()
}
