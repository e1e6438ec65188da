//! Starts and ends jobs, and stands in for the methods of `Thread`. A *job* is one run of a `Thread`, a worker task or
//! a group task.

use godot::global::Error;
use godot::prelude::*;
use theatre_storage::turns::TaskId;

use super::context::{Context, replace_context, with_context};
use super::dispatch::{POLLS_PER_FRAME, start_watchdog};
use super::messages::{Sent, argument_list};
use super::points::{pass, pass_work, poll};
use super::scheduler::{Handle, Job, Kind, Scheduler, TURN_LIMIT, Task, scheduler};
use super::waits::Wait;
use crate::script_events;

/// The highest value of `Thread.Priority`.
const HIGHEST_PRIORITY: i64 = 2;

/// A job that the running script is about to start.
pub(super) struct NewJob {
    noun: &'static str,
    started_at: String,
    /// The ids of the job's tasks. The first is also the job's id.
    pub(super) tasks: Vec<TaskId>,
}

impl NewJob {
    /// Gives `None` if Theatre does not follow the running thread.
    pub(super) fn new(noun: &'static str, task_count: usize) -> Option<Self> {
        let started_at = script_events::running_line();
        let tasks = with_context(|context| (0..task_count).map(|_| context.next_child(&started_at)).collect())?;
        Some(Self { noun, started_at, tasks })
    }

    pub(super) fn id(&self) -> TaskId {
        self.tasks[0]
    }

    /// `complete` fills in what depends on the kind of job.
    pub(super) fn add_to(&self, state: &mut Scheduler, complete: impl Fn(TaskId, &mut Task)) {
        let (noun, started_at, unfinished_tasks) = (self.noun, self.started_at.clone(), self.tasks.len());
        state.jobs.insert(self.id(), Job { noun, started_at, unfinished_tasks, ..Job::default() });
        for id in &self.tasks {
            state.started_tasks += 1;
            let (job, order, is_parked, time) = (self.id(), state.started_tasks, state.is_serial, state.now);
            let mut task = Task { job, order, is_parked, time, time_left: TURN_LIMIT, ..Task::default() };
            complete(*id, &mut task);
            state.tasks.insert(*id, task);
        }
        start_watchdog(state);
    }
}

pub(super) fn set_handle(state: &mut Scheduler, job: TaskId, handle: Handle) {
    if let Some(earlier) = state.handles.insert(handle, job).filter(|earlier| state.has_ended(*earlier)) {
        state.jobs.remove(&earlier);
    }
    state.jobs.entry(job).and_modify(|job| job.handle = Some(handle));
}

pub(super) fn job_of(handle: Handle) -> Option<TaskId> {
    scheduler().handles.get(&handle).copied()
}

/// Waits for the job's end, and forgets the job.
pub(super) fn join(job: TaskId) {
    pass(Kind::Poll, Wait::Job(job), |state| {
        let handle = state.jobs.remove(&job).and_then(|job| job.handle);
        handle.map(|handle| state.handles.remove(&handle));
    });
}

/// Runs `body` as the task, on the thread that calls this.
pub(super) fn run_task<T>(id: TaskId, body: impl FnOnce() -> T) -> T {
    // A thread of the pool runs other tasks while its own waits for one.
    let outer = replace_context(Some(Context::new(id)));
    pass_work(|_| ());
    let result = body();
    replace_context(outer);
    let mut state = scheduler();
    state.tasks.entry(id).and_modify(|task| (task.has_returned, task.kind) = (true, Kind::Work));
    state.try_end(id);
    result
}

/// Gives a group's task the next of `elements`. `has_processed` says that the task has just finished another.
pub(super) fn claim_element(state: &mut Scheduler, id: TaskId, elements: i32, has_processed: bool) -> Option<i32> {
    let task = state.tasks.get_mut(&id)?;
    // A task that finishes an element is not waiting for the main thread, however often it has polled.
    task.polls_left = POLLS_PER_FRAME;
    let job = state.jobs.get_mut(&task.job)?;
    job.processed_elements += i32::from(has_processed);
    (job.claimed_elements < elements).then(|| {
        job.claimed_elements += 1;
        job.claimed_elements - 1
    })
}

pub(super) fn start_thread(thread: &mut Gd<RefCounted>, arguments: &[&Variant]) -> Variant {
    let start = thread.callable("start");
    let has_priority = |it: &&Variant| it.try_to::<i64>().is_ok_and(|it| (0..=HIGHEST_PRIORITY).contains(&it));
    let can_start = !is_started(thread) && arguments.len() <= 2 && arguments.get(1).is_none_or(has_priority);
    let body = arguments.first().and_then(|it| it.try_to::<Callable>().ok()).filter(|it| can_start && it.is_valid());
    // The engine reports what is wrong with a call that cannot succeed.
    let Some((body, job)) = body.and_then(|body| Some((Sent::new(body), NewJob::new("thread", 1)?))) else {
        return start.callv(&argument_list(arguments));
    };
    let (id, handle) = (job.id(), Handle::Thread(thread.instance_id()));
    pass_work(|state| {
        job.add_to(state, |_, _| ());
        set_handle(state, id, handle);
    });
    let run = Callable::from_sync_fn("Theatre", move |_| run_task(id, || body.call_as_thread())).to_variant();
    let result = start.callv(&argument_list(&[&[&run], &arguments[1..]].concat()));
    if result != Error::OK.to_variant() {
        let mut state = scheduler();
        state.tasks.remove(&id);
        state.jobs.remove(&id);
    }
    result
}

pub(super) fn is_thread_alive(thread: &mut Gd<RefCounted>) -> Variant {
    match job_of(Handle::Thread(thread.instance_id())) {
        Some(job) => (poll(|state| !state.has_ended(job)) && is_started(thread)).to_variant(),
        None => thread.call("is_alive", &[]),
    }
}

pub(super) fn finish_thread(thread: &mut Gd<RefCounted>) -> Variant {
    // The engine refuses to let a thread wait for itself.
    let is_other = |job: &TaskId| with_context(|context| context.id) != Some(*job);
    job_of(Handle::Thread(thread.instance_id())).filter(is_other).into_iter().for_each(join);
    thread.call("wait_to_finish", &[])
}

fn is_started(thread: &mut Gd<RefCounted>) -> bool {
    thread.call("is_started", &[]).booleanize()
}
