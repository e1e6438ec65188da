//! Holds back the tasks that the engine adds to its `WorkerThreadPool` for a moment, and then tells when they are done.
//!
//! The engine does not reveal the ids of its own tasks, but the pool starts tasks in order. A gate adds one *blocker*
//! for each of the pool's threads, so nothing that is added later starts until the gate opens. Each blocker then waits
//! for a *sentinel*, an empty task at the end of the queue. A pool thread that waits runs queued tasks meanwhile, so the
//! held tasks run inside the blockers, and are done when the blockers are.

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};

use godot::classes::{Os, ProjectSettings, WorkerThreadPool};
use godot::prelude::*;
use parking_lot::{Condvar, Mutex};

/// If the blockers time out this many times in a row, a script is probably waiting for a held task in every tick.
/// Further gates would only slow the game.
const MAX_FORCED_GATES: u32 = 4;

/// How long a gate may keep the pool's threads from their work.
#[derive(Clone, Copy)]
pub(super) struct Limits {
    /// Blockers give up after this long, because a script may be waiting for a task that the gate holds back.
    pub(super) closed: Duration,
    /// If the gate has held a task, its blockers wait this long for the threads that have not reached it.
    pub(super) gathering: Duration,
}

pub(super) struct Pool {
    threads: usize,
    /// How many threads are likely to reach a gate. The others are busy with long tasks of the game.
    free_threads: Arc<AtomicUsize>,
    forced_gates: u32,
    /// The pool keeps a finished task until somebody waits for it.
    uncollected: Vec<i64>,
}

pub(super) struct Gate {
    shared: Arc<(Mutex<State>, Condvar)>,
    blockers: Vec<i64>,
    limits: Limits,
}

/// The tasks that a gate has held back.
pub(super) struct HeldTasks {
    blockers: Vec<i64>,
    pub(super) released: Instant,
}

#[derive(Default)]
struct State {
    is_open: bool,
    was_forced: bool,
    arrived: HashSet<ThreadId>,
    sentinels: Vec<i64>,
    /// The blockers wait for each other until this time, because a thread without a blocker could run a held task
    /// unnoticed.
    gather_until: Option<Instant>,
}

impl Pool {
    pub(super) fn new() -> Self {
        let setting = ProjectSettings::singleton().get_setting_with_override("threading/worker_pool/max_threads");
        let threads = usize::try_from(setting.try_to::<i64>().unwrap_or(-1))
            .unwrap_or_else(|_| Os::singleton().get_processor_count() as usize);
        Self { threads, free_threads: Arc::new(threads.into()), forced_gates: 0, uncollected: Vec::new() }
    }

    /// Gives `None` if the pool has no threads, or if blockers keep giving up.
    pub(super) fn close_gate(&mut self, limits: Limits) -> Option<Gate> {
        if self.threads == 0 || self.forced_gates >= MAX_FORCED_GATES {
            return None;
        }
        self.uncollected.retain(|task| !collect(*task));
        let shared = Arc::new((Mutex::default(), Condvar::new()));
        let add_blocker = |_| {
            let (shared, free_threads) = (Arc::clone(&shared), self.free_threads.clone());
            add_task(move || block(&shared, &free_threads, limits.closed))
        };
        let blockers = (0..self.threads).map(add_blocker).collect();
        Some(Gate { shared, blockers, limits })
    }

    /// Gives `None` if no task was added while the gate was closed.
    pub(super) fn open_gate(&mut self, gate: Gate) -> Option<HeldTasks> {
        let Gate { shared, blockers, limits } = gate;
        let has_held_tasks = Some(next_id() - 1) != blockers.last().copied();
        let mut state = shared.0.lock();
        self.forced_gates = if state.was_forced { self.forced_gates + 1 } else { 0 };
        // A blocker that has given up takes no sentinel.
        let is_followed = has_held_tasks && !state.was_forced;
        if is_followed {
            state.sentinels = blockers.iter().map(|_| add_task(|| ())).collect();
            state.gather_until = Some(Instant::now() + limits.gathering);
        }
        state.is_open = true;
        shared.1.notify_all();
        if is_followed {
            return Some(HeldTasks { blockers, released: Instant::now() });
        }
        self.uncollected.extend(blockers);
        None
    }

    pub(super) fn forget(&mut self, tasks: HeldTasks) {
        self.uncollected.extend(tasks.blockers);
    }

    /// Call this before the engine shuts down, since no callable of this library may stay in the pool.
    pub(super) fn collect_all(self) {
        self.uncollected.into_iter().for_each(|task| _ = WorkerThreadPool::singleton().wait_for_task_completion(task));
    }
}

impl HeldTasks {
    pub(super) fn are_done(&mut self) -> bool {
        self.blockers.retain(|task| !collect(*task));
        self.blockers.is_empty()
    }
}

fn block((state, changed): &(Mutex<State>, Condvar), free_threads: &AtomicUsize, longest_closed: Duration) {
    let mut state = state.lock();
    state.arrived.insert(thread::current().id());
    free_threads.fetch_max(state.arrived.len(), Relaxed);
    changed.wait_while_for(&mut state, |state| !state.is_open, longest_closed);
    state.was_forced |= !state.is_open;
    if let Some(deadline) = state.gather_until {
        let is_gathering =
            |state: &mut State| state.gather_until.is_some() && state.arrived.len() < free_threads.load(Relaxed);
        changed.wait_while_until(&mut state, is_gathering, deadline);
        if state.gather_until.take().is_some() {
            free_threads.store(state.arrived.len(), Relaxed);
            changed.notify_all();
        }
    }
    let sentinel = state.sentinels.pop();
    drop(state);
    sentinel.into_iter().for_each(|sentinel| _ = WorkerThreadPool::singleton().wait_for_task_completion(sentinel));
}

fn add_task(work: impl Fn() + Send + Sync + 'static) -> i64 {
    let action = Callable::from_sync_fn("Theatre", move |_| work());
    WorkerThreadPool::singleton().add_task_ex(&action).high_priority(true).done()
}

/// Returns false if the task is not finished.
fn collect(task: i64) -> bool {
    let is_finished = WorkerThreadPool::singleton().is_task_completed(task);
    if is_finished {
        let _ = WorkerThreadPool::singleton().wait_for_task_completion(task);
    }
    is_finished
}

/// Tasks and groups take their ids from one counter, and a group with no elements wakes no thread.
fn next_id() -> i64 {
    let group = WorkerThreadPool::singleton().add_group_task(&Callable::invalid(), 0);
    WorkerThreadPool::singleton().wait_for_group_task_completion(group);
    group
}
