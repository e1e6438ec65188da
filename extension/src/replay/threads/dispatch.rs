//! Gives the tasks their turns while they run one at a time. All of this but the watchdog runs on the main thread.

use std::thread;
use std::time::{Duration, Instant};

use godot::classes::RenderingServer;
use godot::obj::Singleton;
use theatre_storage::turns::{TaskId, Turn};

use super::scheduler::{Action, Permit, Scheduler, TURN_LIMIT, scheduler};
use super::waits::Wait;
use crate::globals::Guard;

/// A task that polls more often in one frame is probably waiting for the main thread, so its turn ends.
pub(super) const POLLS_PER_FRAME: u32 = 1000;
/// A task that runs no longer than this in each frame never reaches `TURN_LIMIT`.
const TIME_PER_FRAME: Duration = Duration::from_millis(2);
/// How long an exact replay waits for a task to reach a point that the log promises.
const EXACT_TURN_LIMIT: Duration = Duration::from_secs(60);
/// Tasks may wake each other without end, so each gets at most this many turns in a frame.
const MAX_ROUNDS: usize = 64;
/// Tasks may also start each other without end, so new ones join only the first rounds.
const ROUNDS_WITH_NEW_TASKS: usize = 3;
const POLL_PERIOD: Duration = Duration::from_millis(1);
/// After this many seconds, a silent main thread is taken to wait for a task in a way that Theatre cannot see.
const STALL_SECONDS: u32 = 8;

pub(super) fn finish_frame(period: Duration) {
    let mut state = scheduler();
    (state.is_in_frame, state.main_polls) = (false, 0);
    state.tasks.values_mut().for_each(|task| task.time_left = TURN_LIMIT.min(task.time_left + TIME_PER_FRAME));
    drop(state);
    follow_log(true);
    run_ready_tasks(period, false);
}

/// Runs the tasks that come before the main thread's point, and returns when `wait` is over.
pub(super) fn before_main_point(wait: Wait, is_polling: bool, is_logged: bool) {
    if is_logged {
        follow_log(false);
    }
    let is_main_ahead = || scheduler().playback.as_ref().is_some_and(|playback| playback.is_main_ahead());
    match wait {
        Wait::Nothing if is_polling => _ = run_ready_tasks(POLL_PERIOD, is_main_ahead()),
        Wait::Sleep(duration) => {
            run_ready_tasks(duration, is_main_ahead());
            thread::sleep(duration);
        }
        _ => {
            while !scheduler().try_finish(wait) {
                // The log cannot be right if it leaves the main thread blocked, so every task may run.
                if !run_ready_tasks(POLL_PERIOD, true) {
                    pause(scheduler());
                }
            }
        }
    }
}

fn follow_log(is_frame_over: bool) {
    let next = || scheduler().playback.as_mut()?.next_turn(is_frame_over);
    while let Some(turn) = next() {
        let points = play_turn(turn);
        let mut state = scheduler();
        let is_parked = state.tasks.get(&turn.task).map(|task| task.is_parked);
        let Some(playback) = state.playback.as_mut().filter(|_| points > 0 && !turn.is_access) else { continue };
        // A replay emits some signals later in the frame than the run did, so their handlers may yet start the task.
        if is_frame_over || !is_parked.unwrap_or(playback.is_exact) {
            playback.abandon(turn.task);
        } else {
            // With edited code, the task may need what the main thread gives it later in this frame.
            return playback.put_back(Turn { points, ..turn });
        }
    }
}

/// Returns how many of the turn's points the task did not pass.
fn play_turn(Turn { task: id, is_access, points }: Turn) -> u32 {
    let mut state = scheduler();
    if state.runs_in_parallel(id) {
        return points;
    }
    state.resume(id, Permit::Logged { is_access, points });
    let (mut left, mut since) = (points, Instant::now());
    loop {
        let is_exact = state.playback.as_ref().is_some_and(|playback| playback.is_exact);
        let Some(task) = state.tasks.get_mut(&id) else { return 0 };
        if let Some(load) = task.load.take() {
            state = run_load(state, load, &mut since);
            continue;
        }
        if let Permit::Logged { points, .. } = task.permit
            && points != left
        {
            (left, since) = (points, Instant::now());
        }
        // After the turn's last point the task runs on to its next one, which it may never reach.
        if task.is_parked || since.elapsed() > if left > 0 && is_exact { EXACT_TURN_LIMIT } else { TURN_LIMIT } {
            task.permit = Permit::None;
            if !task.is_parked && left > 0 {
                state.release(id);
            }
            return left;
        }
        state = pause_for_task(state, true);
    }
}

/// Lets `elapsed` pass for sleeping tasks, and runs each task until it ends or blocks. It leaves out the tasks that
/// follow the log, unless `overrides_log`. Returns whether any task passed a point.
fn run_ready_tasks(elapsed: Duration, overrides_log: bool) -> bool {
    let mut state = scheduler();
    state.now += elapsed;
    if !state.is_serial {
        return false;
    }
    state.tasks.values_mut().for_each(|task| task.polls_left = POLLS_PER_FRAME);
    drop(state);
    let mut ids = Vec::new();
    for round in 0..MAX_ROUNDS {
        if round < ROUNDS_WITH_NEW_TASKS {
            ids = tasks_in_order(&scheduler(), overrides_log);
        }
        if ids.iter().filter(|id| run_if_ready(**id)).count() == 0 {
            return round > 0;
        }
    }
    true
}

fn tasks_in_order(state: &Scheduler, overrides_log: bool) -> Vec<TaskId> {
    let is_free = |id: &TaskId| overrides_log || state.playback.as_ref().is_none_or(|it| !it.controls(*id));
    let mut ids: Vec<_> = state.tasks.keys().copied().filter(is_free).collect();
    ids.sort_by_key(|id| state.tasks[id].order);
    ids
}

/// Returns whether the task passed a point.
fn run_if_ready(id: TaskId) -> bool {
    let mut state = scheduler();
    if !state.is_ready(id) {
        return false;
    }
    let (mut began, points_before) = (Instant::now(), state.tasks[&id].passed_points);
    // A game that starts several endless tasks at one line waits for only the first.
    let place = |id| state.jobs.get(&state.tasks.get(id)?.job).map(|job| &job.started_at);
    let is_endless = state.parallel_tasks.iter().any(|other| *other != id && place(other) == place(&id));
    let time_left = if is_endless { TURN_LIMIT / 100 } else { state.tasks[&id].time_left };
    state.resume(id, Permit::Scheduled);
    let has_passed = loop {
        let Some(task) = state.tasks.get_mut(&id) else { break true };
        if let Some(load) = task.load.take() {
            state = run_load(state, load, &mut began);
            continue;
        }
        if task.is_parked || began.elapsed() > time_left {
            task.time_left = time_left.saturating_sub(began.elapsed());
            let has_passed = task.passed_points > points_before;
            task.permit = Permit::None;
            if task.time_left.is_zero() {
                state.release(id);
            }
            break has_passed;
        }
        let is_bounded = !state.is_in_frame;
        state = pause_for_task(state, is_bounded);
    };
    state.playback.iter_mut().filter(|_| has_passed).for_each(|playback| playback.abandon(id));
    has_passed
}

/// Runs a task's load on the main thread. A load always ends, so `since`, the start of the task's time limit, is moved
/// on by its duration.
fn run_load(state: Guard<Scheduler>, load: Action, since: &mut Instant) -> Guard<Scheduler> {
    state.recorder.iter().for_each(|recorder| recorder.beat(false));
    drop(state);
    let began = Instant::now();
    load();
    *since += began.elapsed();
    scheduler()
}

/// Waits a moment for a task. If the wait has a time limit, this tells the server that the game is alive. A main thread
/// that waits or polls for a task in the middle of a frame has no limit, and may really hang.
fn pause_for_task(state: Guard<Scheduler>, is_bounded: bool) -> Guard<Scheduler> {
    state.recorder.iter().filter(|_| is_bounded).for_each(|recorder| recorder.beat(false));
    pause(state);
    scheduler()
}

fn pause(mut state: Guard<Scheduler>) {
    state.main_activity += 1;
    drop(state);
    let began = Instant::now();
    thread::park_timeout(POLL_PERIOD);
    if began.elapsed() >= POLL_PERIOD {
        // A task that asks the renderer for a value blocks until the main thread has run the renderer's commands.
        RenderingServer::singleton().force_sync();
    }
}

/// Starts a thread that lets all tasks run in parallel for the rest of a frame in which the main thread has stalled.
pub(super) fn start_watchdog(state: &mut Scheduler) {
    let watch = || {
        let (mut activity, mut silent_seconds) = (0, 0);
        loop {
            thread::sleep(Duration::from_secs(1));
            let mut state = scheduler();
            let is_silent = std::mem::replace(&mut activity, state.main_activity) == activity && state.is_in_frame;
            silent_seconds = if is_silent { silent_seconds + 1 } else { 0 };
            if silent_seconds >= STALL_SECONDS {
                state.set_serial(false);
            }
        }
    };
    state.has_watchdog = state.has_watchdog || thread::Builder::new().name("theatre-tasks".into()).spawn(watch).is_ok();
}
