//! Passes timers, tweens and `move_and_collide` results from the rewritten scripts to the recorder. The engine reports
//! these only to the script that caused them.

use godot::classes::Engine;
use godot::prelude::*;
use theatre_engine::value::{Limits, encode};
use theatre_schema::Variant as Value;

use crate::globals::{Guard, SHARED};

/// The limit on the events of one tick.
const MOST_PENDING: usize = 4096;

fn pending() -> Guard<Vec<ScriptEvent>> {
    SHARED.script_events.lock()
}

pub(crate) enum ScriptEvent {
    /// A script has created a timer or a tween.
    Created {
        object: InstanceId,
        line: String,
    },
    Collided {
        body: InstanceId,
        other: InstanceId,
        place: Value,
    },
}

pub(crate) fn take() -> Vec<ScriptEvent> {
    std::mem::take(&mut pending())
}

pub(crate) fn created(object: &Variant) {
    add(|| Some(ScriptEvent::Created { object: object.object_id_unchecked()?, line: running_line() }));
}

pub(crate) fn collided(body: &Variant, collision: &Variant) {
    add(|| {
        collision.object_id_unchecked()?;
        let ask = |method: &str| collision.call(method, &[]);
        let place = contact_point(&ask("get_position"), &ask("get_normal"));
        let other = InstanceId::try_from_i64(ask("get_collider_id").try_to().ok()?)?;
        Some(ScriptEvent::Collided { body: body.object_id_unchecked()?, other, place })
    });
}

/// Gives the data of a collision event.
pub(crate) fn contact_point(position: &Variant, normal: &Variant) -> Value {
    encode(&vdict! {"position" => position, "normal" => normal}.to_variant(), Limits::BRIEF)
}

fn add(describe: impl FnOnce() -> Option<ScriptEvent>) {
    if pending().len() < MOST_PENDING {
        let event = describe();
        pending().extend(event);
    }
}

/// Gives the running line as `script:line`, or an empty string if no script is running.
pub(crate) fn running_line() -> String {
    let stacks = Engine::singleton().capture_script_backtraces();
    let stack = stacks.iter_shared().find(|stack| !stack.is_empty());
    stack.map_or(String::new(), |stack| format!("{}:{}", stack.get_frame_file(0), stack.get_frame_line(0)))
}
