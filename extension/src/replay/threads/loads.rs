//! Loads resources for tasks. On any other thread than the main one, the engine ends most loads by waiting until the main
//! thread has run its deferred calls. That never happens during a task's turn, so the main thread does the load itself.

use std::sync::mpsc;

use godot::prelude::*;

use super::context::{current_task, replace_context, with_context};
use super::messages::Sent;
use super::scheduler::{Permit, scheduler};

/// Calls `load`, which is one of the engine's functions with its arguments bound.
pub(super) fn load(load: Callable) -> Variant {
    // The scripts that run during a load may be on either thread, so they pass no points.
    let was_loading = with_context(|context| std::mem::replace(&mut context.is_loading, true));
    let resource = if was_loading == Some(false) { load_in_turn(load) } else { load.callv(&varray![]) };
    with_context(|context| context.is_loading = was_loading == Some(true));
    resource
}

fn load_in_turn(load: Callable) -> Variant {
    let mut state = scheduler();
    let task = current_task().filter(|id| !state.runs_in_parallel(*id)).and_then(|id| state.tasks.get_mut(&id));
    let Some(task) = task.filter(|task| !matches!(task.permit, Permit::None)) else {
        drop(state);
        return load.callv(&varray![]);
    };
    let (sender, receiver) = mpsc::channel();
    // The task's context goes along, so that those scripts read and draw what they would on its thread.
    let request = Sent::new((load, replace_context(None)));
    task.load = Some(Box::new(move || {
        let (load, context) = request.into_inner();
        let own = replace_context(context);
        let resource = load.callv(&varray![]);
        let _ = sender.send(Sent::new((resource, replace_context(own))));
    }));
    state.wake_main();
    drop(state);
    let (resource, context) = receiver.recv().map(Sent::into_inner).unwrap_or_default();
    replace_context(context);
    resource
}
