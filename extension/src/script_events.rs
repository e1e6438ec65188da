//! What only the game's scripts are told by the engine, on its way from adapted scripts to the recording.

use godot::classes::Engine;
use godot::prelude::*;
use theatre_engine::value::{Limits, encode};
use theatre_schema::Variant as Value;

use crate::globals::{Guard, SHARED};

/// In one tick.
const MOST_PENDING: usize = 4096;

fn pending() -> Guard<Vec<ScriptEvent>> {
    SHARED.script_events.lock()
}

pub(crate) enum ScriptEvent {
    /// A timer or a tween.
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
        let place = vdict! {"position" => &ask("get_position"), "normal" => &ask("get_normal")};
        let other = InstanceId::try_from_i64(ask("get_collider_id").try_to().ok()?)?;
        Some(ScriptEvent::Collided {
            body: body.object_id_unchecked()?,
            other,
            place: encode(&place.to_variant(), Limits::BRIEF),
        })
    });
}

fn add(describe: impl FnOnce() -> Option<ScriptEvent>) {
    if pending().len() < MOST_PENDING {
        let event = describe();
        pending().extend(event);
    }
}

/// As `script:line`, or empty if no script is running.
pub(crate) fn running_line() -> String {
    let stacks = Engine::singleton().capture_script_backtraces();
    let stack = stacks.iter_shared().find(|stack| !stack.is_empty());
    stack.map_or(String::new(), |stack| format!("{}:{}", stack.get_frame_file(0), stack.get_frame_line(0)))
}
