//! Collects what the probes in a traced game's scripts report, and logs it for the server. In any other game nothing
//! here runs.

mod calls;
mod cells;
mod class;
mod contents;
mod log;
mod named_object;
mod property_path;
mod stack;
mod surroundings;
mod timing;
mod tweens;
mod values;
mod watch;

use std::fs;

use godot::classes::ProjectSettings;
use godot::prelude::*;
use prost::Message;
use rustc_hash::FxHashSet;
use theatre_engine::logger::{self, Listening};
use theatre_schema::ProbePlan;
use theatre_schema::launch::ProbeFiles;
use theatre_schema::probe_log::{Phase, ScriptFailure};
use theatre_schema::probe_plan::Task;

use self::stack::{Stack, Tracer};
use crate::globals::Local;
use crate::{clock, paths};

struct Probes {
    stack: Stack,
    /// The frame after which the suspended coroutines are to be listed.
    waits_due: Option<i32>,
    is_timed: bool,
    _log: Listening,
}

/// Gives `None` on another thread, and while a probe is itself running the game's code, such as a getter.
fn with_probes<T>(work: impl FnOnce(&mut Probes) -> T) -> Option<T> {
    Local::Probes.with(work)
}

fn with_stack<T>(work: impl FnOnce(&mut Stack) -> T) -> Option<T> {
    with_probes(|probes| work(&mut probes.stack))
}

/// Reads the plan and opens the log. It must run before any script is loaded.
pub(crate) fn prepare(files: &ProbeFiles) {
    let opened = fs::read(&files.plan).and_then(|plan| {
        let plan = ProbePlan::decode(plan.as_slice())?;
        log::open(files.log.as_ref(), &plan).map(|()| plan)
    });
    let plan = match opened {
        Ok(plan) => plan,
        Err(cause) => return godot_error!("Theatre's probes are off: {cause}"),
    };
    // A project may treat warnings as errors, and the inserted probes would then fail to compile.
    let mut settings = ProjectSettings::singleton();
    settings.set_setting("debug/gdscript/warnings/enable", &false.to_variant());
    settings.emit_signal("settings_changed", &[]);

    let waits_due = matches!(plan.task, Some(Task::Waits(_))).then_some(plan.to_frame);
    let is_timed = matches!(plan.task, Some(Task::Timing(_)));
    let tracer: Box<dyn Tracer> = match plan.task {
        Some(Task::Watch(watch)) => Box::new(watch::WriteTracer::new(watch)),
        Some(Task::Calls(calls)) => Box::new(calls::CallTracer::new(calls)),
        Some(Task::Timing(timing)) => Box::new(timing::Profiler::new(timing.spans)),
        _ => Box::new(()),
    };
    let _log = logger::listen(log::note_error);
    crate::replay::listen_for_bypasses(note_bypassed);
    Local::Probes.set(Probes { stack: Stack::new(tracer), waits_due, is_timed, _log });
}

/// Notes that the engine runs a script without the probes that were written for it.
fn note_bypassed(script: &str, reason: &str) {
    log::write(|log| log.bypassed.push(ScriptFailure { script: script.into(), line: 0, message: reason.into() }));
}

/// Connects to the scene tree's signals. It must run after the tree exists and before the first scene enters it.
pub(crate) fn start() {
    let (Some(is_timed), Some(mut tree)) = (with_probes(|probes| probes.is_timed), paths::scene_tree()) else {
        return;
    };
    for (signal, phase) in [("physics_frame", Phase::Physics), ("process_frame", Phase::Process)] {
        tree.connect(signal, &Callable::from_fn("Theatre", move |_| _ = with_stack(|stack| stack.enter_phase(phase))));
    }
    for signal in ["node_added", "node_removed", "node_renamed"] {
        let listener = |arguments: &[&Variant]| {
            values::forget_paths();
            let node = arguments.first().and_then(|node| node.try_to::<Gd<Node>>().ok());
            node.map(|node| with_stack(|stack| stack.tracer.tree_changed(&stack.calls, &node)));
        };
        tree.connect(signal, &Callable::from_fn("Theatre", move |arguments| listener(arguments)));
    }
    let mut known = FxHashSet::default();
    let note_script = move |arguments: &[&Variant]| {
        let script = arguments.first().and_then(|node| node.try_to::<Gd<Node>>().ok()?.get_script());
        if let Some(script) = script.filter(|script| known.insert(script.instance_id())) {
            log::write(|log| log.node_scripts.push(script.get_path().to_string()));
        }
    };
    tree.connect("node_added", &Callable::from_fn("Theatre", note_script));
    if is_timed {
        timing::calibrate();
    }
}

pub(crate) fn frame_ended() {
    with_probes(|probes| {
        probes.stack.enter_phase(Phase::BetweenFrames);
        probes.stack.tracer.frame_ended(log::frame());
        if probes.waits_due.take_if(|due| clock::frame() >= *due).is_some() {
            let waits = probes.stack.waits();
            log::write(|log| (log.waits, log.has_waits) = (waits, true));
        }
        log::end_frame();
    });
}

pub(crate) fn frame_begins() {
    with_stack(|stack| stack.enter_phase(Phase::Sync));
}

/// Closes the log. A game that quits by itself may be in the middle of a frame, so that frame is ended first.
pub(crate) fn finish() {
    if let Some(mut probes) = Local::Probes.take::<Probes>() {
        probes.stack.tracer.frame_ended(log::frame());
        log::close();
    }
}
