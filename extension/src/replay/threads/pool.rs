//! The class that adapted scripts call in place of `WorkerThreadPool`.
//!
//! A task that is parked in the engine's pool would hold one of its few threads, which physics and loading need too. So
//! a task that is added while tasks run one at a time gets a thread of its own.

use std::sync::Arc;
use std::thread;

use godot::classes::{Os, WorkerThreadPool};
use godot::global::Error;
use godot::prelude::*;
use theatre_storage::turns::TaskId;

use super::context::current_task;
use super::jobs::{NewJob, claim_element, job_of, join, run_task, set_handle};
use super::messages::Sent;
use super::points::{pass_work, poll};
use super::readings::{POOL_ID, TASK_COUNT, read_integer};
use super::scheduler::{Handle, scheduler};

/// The ids of the jobs that the engine does not run start here, far from the engine's own.
const FIRST_OWN_ID: i64 = 1_000_000_000;
/// How many tasks a group has by default while they run one at a time. It is the same on every computer.
const SERIAL_GROUP_SIZE: i32 = 4;
/// The largest stack that the engine's threads have on any system.
const STACK_BYTES: usize = 8 << 20;

#[derive(GodotClass)]
#[class(no_init, base = Object)]
struct TheatreWorkerPool;

#[godot_api]
impl TheatreWorkerPool {
    #[func]
    fn add_task(
        action: Callable,
        #[opt(default = false)] high_priority: bool,
        #[opt(default = "")] description: GString,
    ) -> i64 {
        let add =
            |run: &Callable| pool().add_task_ex(run).high_priority(high_priority).description(&description).done();
        let Some(job) = NewJob::new("worker task", 1) else { return add(&action) };
        let action = Sent::new(action);
        start(&job, Handle::Task, move |_| drop(action.call(&[])), add)
    }

    #[func]
    fn add_group_task(
        action: Callable,
        elements: i32,
        #[opt(default = -1)] tasks_needed: i32,
        #[opt(default = false)] high_priority: bool,
        #[opt(default = "")] description: GString,
    ) -> i64 {
        let add = |run: &Callable, elements, tasks| {
            let mut pool = pool();
            let group = pool.add_group_task_ex(run, elements).tasks_needed(tasks);
            group.high_priority(high_priority).description(&description).done()
        };
        let is_serial = scheduler().is_serial;
        let usual = if is_serial { SERIAL_GROUP_SIZE } else { Os::singleton().get_processor_count() };
        let wanted = if tasks_needed < 0 { usual } else { tasks_needed };
        let count = read_integer(TASK_COUNT, wanted.into()).clamp(1, elements.max(1).into()) as i32;
        let Some(job) = (elements > 0).then(|| NewJob::new("group task", count as usize)).flatten() else {
            return add(&action, elements, tasks_needed);
        };
        let action = Sent::new(action);
        let work = move |id| {
            let mut has_processed = false;
            while let Some(element) = pass_work(|state| claim_element(state, id, elements, has_processed)) {
                action.call(&[&element.to_variant()]);
                has_processed = true;
            }
        };
        start(&job, Handle::Group, work, |run| add(run, count, count))
    }

    #[func]
    fn is_task_completed(task_id: i64) -> bool {
        has_ended(Handle::Task(task_id)).unwrap_or_else(|| pool().is_task_completed(task_id))
    }

    #[func]
    fn is_group_task_completed(group_id: i64) -> bool {
        has_ended(Handle::Group(group_id)).unwrap_or_else(|| pool().is_group_task_completed(group_id))
    }

    #[func]
    fn get_group_processed_element_count(group_id: i64) -> i64 {
        match job_of(Handle::Group(group_id)) {
            Some(job) => poll(|state| state.jobs.get(&job).map_or(0, |job| job.processed_elements)).into(),
            None => pool().get_group_processed_element_count(group_id).into(),
        }
    }

    #[func]
    fn wait_for_task_completion(task_id: i64) -> Error {
        let Some(job) = job_of(Handle::Task(task_id)) else { return pool().wait_for_task_completion(task_id) };
        // The engine does not let a worker task wait for an older one that has not ended.
        if Self::get_caller_task_id() >= task_id && !poll(|state| state.has_ended(job)) {
            return Error::ERR_BUSY;
        }
        engine_id(job).map(|id| pool().wait_for_task_completion(id));
        join(job);
        Error::OK
    }

    #[func]
    fn wait_for_group_task_completion(group_id: i64) {
        let Some(job) = job_of(Handle::Group(group_id)) else { return pool().wait_for_group_task_completion(group_id) };
        engine_id(job).into_iter().for_each(|id| pool().wait_for_group_task_completion(id));
        join(job);
    }

    #[func]
    fn get_caller_task_id() -> i64 {
        if let Some(Handle::Task(id)) = own_handle() { id } else { pool().get_caller_task_id() }
    }

    #[func]
    fn get_caller_group_id() -> i64 {
        if let Some(Handle::Group(id)) = own_handle() { id } else { pool().get_caller_group_id() }
    }
}

fn pool() -> Gd<WorkerThreadPool> {
    WorkerThreadPool::singleton()
}

/// Starts the job's tasks, and returns the id that the script gets. `add` gives them to the engine's pool.
fn start(
    job: &NewJob,
    handle: fn(i64) -> Handle,
    work: impl Fn(TaskId) + Send + Sync + 'static,
    add: impl FnOnce(&Callable) -> i64,
) -> i64 {
    let run = Arc::new(move |id| run_task(id, || work(id)));
    let own_id = pass_work(|state| {
        let is_serial = state.is_serial;
        job.add_to(state, |id, task| {
            (task.is_in_pool, task.has_own_thread) = (!is_serial, is_serial);
            if is_serial {
                let (run, builder) = (run.clone(), thread::Builder::new().stack_size(STACK_BYTES));
                task.launch = Some(Box::new(move || {
                    builder.spawn(move || run(id)).expect("the system can start a thread");
                }));
            }
        });
        is_serial.then_some(FIRST_OWN_ID + state.started_tasks as i64)
    });
    let real_id = own_id.unwrap_or_else(|| {
        let tasks = job.tasks.clone();
        // The engine passes a group's callable the number of an element, and each of these elements is a task.
        let place = |arguments: &[&Variant]| arguments.first().map_or(0, |it| it.to::<i32>()) as usize;
        add(&Callable::from_sync_fn("Theatre", move |arguments| run(tasks[place(arguments)])))
    });
    // A script may keep the id in a variable, so a replay has to give the same one.
    let wanted = read_integer(POOL_ID, real_id);
    let mut state = scheduler();
    let id = (wanted..).find(|id| !state.handles.contains_key(&handle(*id))).unwrap_or(wanted);
    set_handle(&mut state, job.id(), handle(id));
    state.jobs.entry(job.id()).and_modify(|job| job.engine_id = own_id.is_none().then_some(real_id));
    id
}

fn has_ended(handle: Handle) -> Option<bool> {
    job_of(handle).map(|job| poll(|state| state.has_ended(job)))
}

fn engine_id(job: TaskId) -> Option<i64> {
    scheduler().jobs.get(&job)?.engine_id
}

fn own_handle() -> Option<Handle> {
    let (id, state) = (current_task()?, scheduler());
    state.jobs.get(&state.tasks.get(&id)?.job)?.handle
}
