//! What only the game's scripts are told by the engine, on its way from adapted scripts to the recording.

use godot::classes::Engine;
use godot::prelude::*;
use parking_lot::Mutex;
use theatre_engine::value::{Limits, encode};
use theatre_schema::Variant as Value;

/// In one tick.
const MOST_WAITING: usize = 4096;

static WAITING: Mutex<Vec<Sighting>> = Mutex::new(Vec::new());

pub(crate) enum Sighting {
    /// A timer or a tween.
    Made {
        object: InstanceId,
        line: String,
    },
    Met {
        body: InstanceId,
        other: InstanceId,
        place: Value,
    },
}

pub(crate) fn take() -> Vec<Sighting> {
    std::mem::take(&mut WAITING.lock())
}

pub(crate) fn made(object: &Variant) {
    add(|| Some(Sighting::Made { object: object.object_id_unchecked()?, line: running_line() }));
}

pub(crate) fn met(body: &Variant, collision: &Variant) {
    add(|| {
        collision.object_id_unchecked()?;
        let ask = |method: &str| collision.call(method, &[]);
        let place = vdict! {"position" => &ask("get_position"), "normal" => &ask("get_normal")};
        let other = InstanceId::try_from_i64(ask("get_collider_id").try_to().ok()?)?;
        Some(Sighting::Met {
            body: body.object_id_unchecked()?,
            other,
            place: encode(&place.to_variant(), Limits::BRIEF),
        })
    });
}

fn add(see: impl FnOnce() -> Option<Sighting>) {
    if WAITING.lock().len() < MOST_WAITING {
        let sighting = see();
        WAITING.lock().extend(sighting);
    }
}

/// As `script:line`, or empty if no script is running.
pub(crate) fn running_line() -> String {
    let stacks = Engine::singleton().capture_script_backtraces();
    let stack = stacks.iter_shared().find(|stack| !stack.is_empty());
    stack.map_or(String::new(), |stack| format!("{}:{}", stack.get_frame_file(0), stack.get_frame_line(0)))
}
