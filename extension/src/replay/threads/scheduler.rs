//! The state that the main thread and the tasks share, and the rules for who may pass a point.
//!
//! No code of the game may run while this state is locked, so no engine value is dropped under the lock either.

use std::collections::BTreeSet;
use std::thread::{self, Thread};
use std::time::Duration;

use godot::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use theatre_background::Recorder;
use theatre_schema::ParallelCode;
use theatre_storage::turns::{TaskId, TaskLog};

use super::playback::Playback;
use super::waits::Wait;
use crate::globals::{Guard, SHARED};

/// A stepped game waits this long for a task that keeps running, and then lets it run in parallel.
pub(super) const TURN_LIMIT: Duration = Duration::from_secs(10);

/// Work for another thread.
pub(super) type Action = Box<dyn FnOnce() + Send>;

pub(super) fn scheduler() -> Guard<Scheduler> {
    SHARED.scheduler.lock()
}

#[derive(Default)]
pub(super) struct Scheduler {
    /// The recorder is absent unless tasks are being followed.
    pub(super) recorder: Option<Recorder>,
    /// Whether only one thread runs at a time.
    pub(super) is_serial: bool,
    pub(super) has_game_clock: bool,
    /// The tasks that have not ended.
    pub(super) tasks: FxHashMap<TaskId, Task>,
    pub(super) started_tasks: u64,
    /// The tasks that ran for longer than `TURN_LIMIT` without blocking. Each runs in parallel until it waits on a
    /// semaphore.
    pub(super) parallel_tasks: FxHashSet<TaskId>,
    /// The jobs that nobody has waited for yet, by the id of their first task.
    pub(super) jobs: FxHashMap<TaskId, Job>,
    pub(super) handles: FxHashMap<Handle, TaskId>,
    /// The time that sleeping tasks follow while they run one at a time. It advances with the game's frames.
    pub(super) now: Duration,
    /// The tasks' deferred calls, which the main thread hands to the engine at its next point.
    pub(super) messages: Vec<Action>,
    pub(super) log: TaskLog,
    pub(super) parallel_code: Vec<ParallelCode>,
    /// The hashes of all that has been put into `parallel_code`.
    pub(super) known_parallel_code: FxHashSet<u64>,
    /// The lines that started the tasks that have run in parallel in this frame.
    parallel_starts: BTreeSet<String>,
    pub(super) playback: Option<Playback>,
    /// The threads that wait in parallel for a job to end.
    pub(super) joining: Vec<Thread>,
    main_thread: Option<Thread>,
    pub(super) is_in_frame: bool,
    /// How many points of the kind `Poll` the main thread has passed in this frame.
    pub(super) main_polls: u32,
    /// This count grows whenever the main thread passes a point or waits for a task.
    pub(super) main_activity: u64,
    pub(super) has_watchdog: bool,
}

/// What a script uses to refer to a job.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Handle {
    Thread(InstanceId),
    Task(i64),
    Group(i64),
}

/// One run of a `Thread`, a worker task or a group task. Only a group has several tasks.
#[derive(Default)]
pub(super) struct Job {
    pub(super) noun: &'static str,
    pub(super) started_at: String,
    pub(super) handle: Option<Handle>,
    /// The id that the engine's pool gave the job, if it runs there.
    pub(super) engine_id: Option<i64>,
    pub(super) unfinished_tasks: usize,
    pub(super) claimed_elements: i32,
    pub(super) processed_elements: i32,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Kind {
    /// A point that is a sign of progress, such as a group's next element.
    #[default]
    Work,
    /// A point that a thread may pass without end while it waits for another.
    Poll,
    /// An access to a shared variable.
    Access,
}

/// Which points a task may pass.
#[derive(Clone, Copy, Default)]
pub(super) enum Permit {
    #[default]
    None,
    /// The task may pass the points of one turn in the log.
    Logged { is_access: bool, points: u32 },
    /// The task may pass all points until it blocks.
    Scheduled,
}

#[derive(Default)]
pub(super) struct Task {
    pub(super) job: TaskId,
    /// How many tasks were started before this one.
    pub(super) order: u64,
    /// The kind of the point at which the task is, or which it passed last.
    pub(super) kind: Kind,
    pub(super) wait: Wait,
    /// Whether the task is waiting for a turn.
    pub(super) is_parked: bool,
    /// The task's code has returned and its thread has left, but its last point has yet to be passed.
    pub(super) has_returned: bool,
    pub(super) permit: Permit,
    pub(super) passed_points: u64,
    /// How many more times it may poll in this frame.
    pub(super) polls_left: u32,
    /// The task's own time on the scheduler's clock. While it sleeps, this is when it wakes.
    pub(super) time: Duration,
    /// What is left of `TURN_LIMIT`.
    pub(super) time_left: Duration,
    /// It runs in the engine's pool. Parking it there could stall the engine's own work.
    pub(super) is_in_pool: bool,
    /// It is a worker task on a thread of Theatre's.
    pub(super) has_own_thread: bool,
    /// Starts that thread, which is put off until the task's first turn.
    pub(super) launch: Option<Action>,
    /// A load that the main thread has to do before the task can go on.
    pub(super) load: Option<Action>,
    pub(super) thread: Option<Thread>,
}

impl Task {
    pub(super) fn is_idle(&self) -> bool {
        matches!(self.wait, Wait::Semaphore(_))
    }
}

impl Scheduler {
    /// Call this on the main thread.
    pub(super) fn new(recorder: Recorder, playback: Option<Playback>, is_serial: bool, has_game_clock: bool) -> Self {
        let (recorder, main_thread) = (Some(recorder), Some(thread::current()));
        Self { recorder, main_thread, playback, is_serial, has_game_clock, is_in_frame: true, ..Self::default() }
    }

    pub(super) fn close(&mut self) {
        (self.recorder, self.playback) = (None, None);
        self.set_serial(false);
    }

    pub(super) fn set_serial(&mut self, is_serial: bool) {
        if std::mem::replace(&mut self.is_serial, is_serial) && !is_serial {
            let parked = Vec::from_iter(self.tasks.iter().filter(|(_, task)| task.is_parked).map(|(id, _)| *id));
            parked.into_iter().for_each(|id| self.resume(id, Permit::None));
        }
    }

    pub(super) fn runs_in_parallel(&self, id: TaskId) -> bool {
        !self.is_serial || self.parallel_tasks.contains(&id) || self.tasks.get(&id).is_none_or(|task| task.is_in_pool)
    }

    pub(super) fn release(&mut self, id: TaskId) {
        self.parallel_tasks.insert(id);
        self.resume(id, Permit::None);
    }

    pub(super) fn has_ended(&self, job: TaskId) -> bool {
        self.jobs.get(&job).is_none_or(|job| job.unfinished_tasks == 0)
    }

    /// Ends the wait if that is possible at once. It does not look at the time of a sleep.
    pub(super) fn try_finish(&self, wait: Wait) -> bool {
        if let Wait::Job(job) = wait { self.has_ended(job) } else { wait.try_acquire() }
    }

    /// Whether a parked task may be able to pass its point. A semaphore is taken for it here, which saves waking the
    /// thread in every frame. Only the task's own thread can take a mutex.
    pub(super) fn is_ready(&mut self, id: TaskId) -> bool {
        let Some(task) = self.tasks.get_mut(&id).filter(|task| task.is_parked) else { return false };
        match task.wait {
            _ if task.kind != Kind::Work && task.polls_left == 0 => false,
            Wait::Sleep(_) => task.time <= self.now,
            Wait::Job(job) => self.has_ended(job),
            Wait::Semaphore(_) => task.wait.try_acquire().then(|| task.wait = Wait::Nothing).is_some(),
            Wait::Nothing | Wait::Mutex(_) => true,
        }
    }

    pub(super) fn resume(&mut self, id: TaskId, permit: Permit) {
        let Some(task) = self.tasks.get_mut(&id) else { return };
        // A task that wakes keeps its own time, so that many short sleeps add up correctly.
        if !matches!((task.wait, permit), (Wait::Sleep(_), Permit::Scheduled)) {
            task.time = self.now;
        }
        (task.permit, task.is_parked) = (permit, false);
        task.thread.iter().for_each(Thread::unpark);
        task.launch.take().into_iter().for_each(|launch| launch());
        if task.has_returned {
            self.try_end(id);
        }
    }

    /// Lets the task pass the point at which it is, if its permit and its wait allow that. Otherwise it parks the task.
    pub(super) fn use_permit(&mut self, id: TaskId) -> bool {
        let Some(task) = self.tasks.get(&id).filter(|task| !task.is_parked) else { return false };
        let (is_access, is_poll, mut permit) = (task.kind == Kind::Access, task.kind != Kind::Work, task.permit);
        let is_allowed = match &mut permit {
            Permit::None | Permit::Logged { points: 0, .. } => false,
            // Edited code may have accesses that the log lacks.
            Permit::Logged { is_access: false, .. } if is_access => true,
            Permit::Logged { is_access: is_logged_access, points } => {
                *points -= 1;
                *is_logged_access == is_access
            }
            Permit::Scheduled if matches!(task.wait, Wait::Sleep(_)) && task.time > self.now => false,
            Permit::Scheduled => !is_poll || task.polls_left > 0,
        };
        let passes = is_allowed && self.try_finish(task.wait);
        let Some(task) = self.tasks.get_mut(&id) else { return false };
        if passes {
            (task.permit, task.wait) = (permit, Wait::Nothing);
            task.polls_left = task.polls_left.saturating_sub(is_poll.into());
        } else {
            task.is_parked = true;
            self.wake_main();
        }
        passes
    }

    pub(super) fn log_point(&mut self, id: TaskId) {
        let is_parallel = self.runs_in_parallel(id);
        let Some(task) = self.tasks.get_mut(&id).filter(|_| self.recorder.is_some()) else { return };
        task.passed_points += 1;
        if is_parallel {
            task.time = self.now;
        }
        self.log.add_point(id, task.kind == Kind::Access);
        if let Some(playback) = self.playback.as_mut().filter(|_| is_parallel) {
            playback.abandon(id);
        }
        self.note_if_parallel(id);
    }

    fn note_if_parallel(&mut self, id: TaskId) {
        let task = self.tasks.get(&id).filter(|_| self.runs_in_parallel(id));
        let job = task.and_then(|task| self.jobs.get(&task.job));
        if let Some(job) = job.filter(|job| !self.parallel_starts.contains(&job.started_at)) {
            self.parallel_starts.insert(job.started_at.clone());
        }
    }

    /// Takes what has run in parallel in this frame. A task may run through a whole frame without passing a point.
    pub(super) fn take_parallel_code(&mut self) -> Vec<ParallelCode> {
        let busy = Vec::from_iter(self.tasks.iter().filter(|(_, task)| !task.is_idle()).map(|(id, _)| *id));
        busy.into_iter().for_each(|id| self.note_if_parallel(id));
        let starts = std::mem::take(&mut self.parallel_starts).into_iter();
        let starts = starts.map(|started_at| ParallelCode { started_at, ..ParallelCode::default() });
        self.parallel_code.drain(..).chain(starts).collect()
    }

    /// Passes the last point of a task whose code has returned, or parks the task there.
    pub(super) fn try_end(&mut self, id: TaskId) {
        if self.runs_in_parallel(id) || self.use_permit(id) {
            self.log_point(id);
            if let Some(job) = self.tasks.remove(&id).and_then(|task| self.jobs.get_mut(&task.job)) {
                job.unfinished_tasks -= 1;
            }
            self.parallel_tasks.remove(&id);
            self.joining.drain(..).for_each(|thread| thread.unpark());
            self.wake_main();
        }
    }

    pub(super) fn wake_main(&self) {
        self.main_thread.iter().filter(|_| self.is_serial).for_each(Thread::unpark);
    }
}
