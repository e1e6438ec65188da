//! What each task keeps on its own thread.

use godot::classes::RandomNumberGenerator;
use godot::prelude::*;
use rustc_hash::FxHashMap;
use theatre_instrument::string_hash;
use theatre_state::random::State;
use theatre_storage::turns::{MAIN, TaskId};

use crate::globals::Local;

#[derive(Default)]
pub(super) struct Context {
    pub(super) id: TaskId,
    /// How many tasks this one has started, by the hash of the script that started them.
    started: FxHashMap<u32, u64>,
    /// How often each line has used a shared variable since the last point of another kind.
    pub(super) accesses: FxHashMap<u32, u32>,
    /// Whether the game had seeded the global random generator when this task passed its last point.
    pub(super) uses_global_generator: bool,
    pub(super) generator: Option<Gd<RandomNumberGenerator>>,
    pub(super) is_loading: bool,
    /// The object on which the task emits its next signal in place of the game's. A `Signal` would not keep it alive.
    pub(super) relay: Option<Gd<RefCounted>>,
    pub(super) derived_seeds: u64,
    /// The least that the tick counter and the system's clock may read next, in microseconds.
    pub(super) earliest_readings: [Option<i64>; 2],
}

impl Context {
    pub(super) fn new(id: TaskId) -> Self {
        Self { id, ..Self::default() }
    }

    /// Returns the id for a task that this one starts. The id depends on no line number and on no other script, so that
    /// most edits leave it the same.
    pub(super) fn next_child(&mut self, started_at: &str) -> TaskId {
        let script = string_hash(started_at.rsplit_once(':').map_or(started_at, |(script, _)| script));
        let count = self.started.entry(script).or_default();
        *count += 1;
        State::derived_seed((self.id ^ u64::from(script)) as i64, *count) as TaskId
    }
}

/// Gives `None` on a thread that Theatre does not follow, such as one on which the engine loads a resource.
pub(super) fn with_context<T>(work: impl FnOnce(&mut Context) -> T) -> Option<T> {
    Local::Task.with(work)
}

pub(super) fn replace_context(context: Option<Context>) -> Option<Context> {
    let old = Local::Task.take();
    context.into_iter().for_each(|context| Local::Task.set(context));
    old
}

pub(super) fn current_id() -> Option<TaskId> {
    with_context(|context| context.id)
}

/// The running task, unless that is the main thread.
pub(super) fn current_task() -> Option<TaskId> {
    current_id().filter(|id| *id != MAIN)
}
