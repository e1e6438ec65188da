//! Takes the running thread through a synchronization point.

use std::hash::BuildHasher;
use std::sync::atomic::Ordering::Acquire;
use std::thread;
use std::time::{Duration, Instant};

use godot::prelude::*;
use rustc_hash::FxBuildHasher;
use theatre_schema::ParallelCode;
use theatre_storage::turns::{MAIN, TaskId};

use super::context::{current_task, with_context};
use super::dispatch::{self, POLLS_PER_FRAME};
use super::scheduler::{Kind, Scheduler, TURN_LIMIT, scheduler};
use super::waits::Wait;
use crate::globals::{Guard, SHARED};
use crate::replay::random;
use crate::replay::tape::with_tape;
use crate::script_events;

/// A main thread that polls without end lets the tasks run after every so many polls.
const POLLS_PER_ROUND: u32 = 16;
/// After this many accesses to shared variables on one line, only every 256th counts as a point, which keeps loops fast.
const ACCESSES_PER_POINT: u32 = 256;
/// A task waits no longer for a sample, because a getter that the sample runs may be waiting for that task.
const LONGEST_SAMPLE: Duration = Duration::from_millis(500);
const SAMPLE_POLL: Duration = Duration::from_micros(100);

/// Returns when the wait is over and it is this thread's turn. No other thread passes a point while `effect` runs.
pub(super) fn pass<T>(kind: Kind, wait: Wait, effect: impl FnOnce(&mut Scheduler) -> T) -> T {
    match with_context(|context| (!context.is_loading).then_some(context.id)).flatten() {
        Some(MAIN) => pass_on_main(kind, wait, effect),
        Some(id) => {
            let mut state = wait_for_turn_and_sample(id, kind, wait);
            state.log_point(id);
            let result = effect(&mut state);
            let uses_global_generator = random::is_seeded_by_game();
            with_context(|context| {
                context.uses_global_generator = uses_global_generator;
                if kind != Kind::Access {
                    context.accesses.clear();
                }
            });
            result
        }
        None => {
            block(wait);
            effect(&mut scheduler())
        }
    }
}

pub(super) fn pass_work<T>(effect: impl FnOnce(&mut Scheduler) -> T) -> T {
    pass(Kind::Work, Wait::Nothing, effect)
}

pub(super) fn poll<T>(effect: impl FnOnce(&mut Scheduler) -> T) -> T {
    pass(Kind::Poll, Wait::Nothing, effect)
}

pub(super) fn wait_for(wait: Wait) {
    pass(Kind::Poll, wait, |_| ());
}

/// Call this before a task uses a variable that other threads can reach. `line` is in the running script.
pub(super) fn access(line: u32, variable: &StringName) {
    let Some(id) = current_task() else { return };
    let count = with_context(|context| {
        let count = context.accesses.entry(line).or_default();
        *count = count.wrapping_add(1);
        *count
    });
    if count.is_some_and(|count| count < ACCESSES_PER_POINT || count.is_multiple_of(ACCESSES_PER_POINT))
        && let Some(started_at) = pass(Kind::Access, Wait::Nothing, |state| first_in_parallel(state, id, line))
    {
        let running = script_events::running_line();
        let place = format!("{}:{line}", running.rsplit_once(':').map_or("", |(script, _)| script));
        scheduler().parallel_code.push(ParallelCode { started_at, place, variable: variable.to_string() });
    }
}

/// Waits for the task's turn. A sample must not see a write that the log places after it, so an access also waits for that.
fn wait_for_turn_and_sample(id: TaskId, kind: Kind, wait: Wait) -> Guard<Scheduler> {
    let mut deadline = None;
    loop {
        let state = wait_for_turn(id, kind, wait);
        let is_held = kind == Kind::Access && SHARED.is_sample_due.load(Acquire) && state.runs_in_parallel(id);
        if !is_held || Instant::now() > *deadline.get_or_insert_with(|| Instant::now() + LONGEST_SAMPLE) {
            return state;
        }
        drop(state);
        thread::sleep(SAMPLE_POLL);
    }
}

/// Returns the line that started the task, if the task runs in parallel and no task from there has been noted at `line`
/// yet.
fn first_in_parallel(state: &mut Scheduler, id: TaskId, line: u32) -> Option<String> {
    let job = state.tasks.get(&id).filter(|_| state.runs_in_parallel(id))?.job;
    let started_at = &state.jobs.get(&job)?.started_at;
    state.known_parallel_code.insert(FxBuildHasher.hash_one((started_at, line))).then(|| started_at.clone())
}

/// Unlocks the state, and hands the tasks' deferred calls to the engine.
pub(super) fn deliver_messages(mut state: Guard<Scheduler>) {
    let messages = std::mem::take(&mut state.messages);
    drop(state);
    messages.into_iter().for_each(|deliver| deliver());
}

fn pass_on_main<T>(kind: Kind, wait: Wait, effect: impl FnOnce(&mut Scheduler) -> T) -> T {
    // A replay does not repeat what an agent only looks at.
    let is_logged = with_tape(|tape| tape.is_suspended) != Some(true);
    let mut state = scheduler();
    state.main_activity += 1;
    state.main_polls = state.main_polls.wrapping_add((kind != Kind::Work && is_logged).into());
    if state.is_serial {
        let polls = state.main_polls;
        drop(state);
        let is_polling = kind != Kind::Work && polls > POLLS_PER_FRAME && polls.is_multiple_of(POLLS_PER_ROUND);
        dispatch::before_main_point(wait, is_polling, is_logged);
        state = scheduler();
    } else if wait != Wait::Nothing {
        drop(state);
        block(wait);
        state = scheduler();
    }
    let result = effect(&mut state);
    if is_logged {
        state.log.add_point(MAIN, false);
        deliver_messages(state);
    }
    result
}

fn wait_for_turn(id: TaskId, kind: Kind, wait: Wait) -> Guard<Scheduler> {
    let mut state = scheduler();
    if let Some(task) = state.tasks.get_mut(&id) {
        (task.kind, task.wait) = (kind, wait);
        task.thread.get_or_insert_with(thread::current);
        if let Wait::Sleep(duration) = wait {
            task.time += duration;
        }
    }
    loop {
        if !state.runs_in_parallel(id) {
            if state.use_permit(id) {
                return state;
            }
            drop(state);
            thread::park();
            state = scheduler();
            continue;
        }
        let wait = state.tasks.get(&id).map_or(Wait::Nothing, |task| task.wait);
        if wait == Wait::Nothing {
            return state;
        }
        // A task that waits for its next piece of work does block after all, so it can take turns again.
        let rejoins = matches!(wait, Wait::Semaphore(_)) && state.parallel_tasks.remove(&id);
        if !rejoins {
            drop(state);
            block(wait);
            state = scheduler();
        }
        match state.tasks.get_mut(&id) {
            Some(task) if rejoins => task.time_left = TURN_LIMIT,
            Some(task) => task.wait = Wait::Nothing,
            None => {}
        }
    }
}

/// Waits as the game would without Theatre.
fn block(wait: Wait) {
    match wait {
        Wait::Sleep(duration) => thread::sleep(duration),
        Wait::Job(job) => loop {
            let mut state = scheduler();
            if state.has_ended(job) {
                break;
            }
            state.joining.push(thread::current());
            drop(state);
            thread::park();
        },
        _ => wait.acquire(),
    }
}
