//! Makes hovering over physics objects follow the mouse's events, which a replay repeats.
//!
//! In a tick that has no mouse event, the engine picks objects where the real pointer is. That pointer may have moved on
//! since its last event, or may not be the game's pointer at all. Theatre leaves out the picking of such a tick.

use godot::classes::input::MouseMode;
use godot::classes::{SceneTree, Viewport};
use godot::prelude::*;

use super::pointer;
use super::tape::with_tape;
use crate::{clock, paths};

/// The engine picks objects in the viewports of this group, right after `physics_frame`.
const PICKING_GROUP: &str = "_picking_viewports";
/// Some systems give an event's position in fractions of a pixel, and the pointer's in whole pixels.
const TOLERANCE_PIXELS: f32 = 1.5;

pub(super) fn listen(tree: &Gd<SceneTree>, headless: bool) {
    let (mut skipped, mut last_process_frame, mut is_event_waiting) = (Vec::<InstanceId>::new(), 0, false);
    let on_tick = move |_: &[&Variant]| {
        let is_later_tick =
            std::mem::replace(&mut last_process_frame, clock::process_frame()) == clock::process_frame();
        let alive = skipped.drain(..).filter_map(|id| Gd::<Viewport>::try_from_instance_id(id).ok());
        alive.filter(|it| it.get_physics_object_picking()).for_each(|mut it| it.add_to_group(PICKING_GROUP));
        let (tick, has_event) = (clock::frame(), pointer::take_event());
        let is_taped = with_tape(|tape| Some(tape.playing.as_ref()?.unpicked_ticks.contains(&tick))).flatten();
        // The game may have consumed the event, so it is no proof that the engine leaves the real pointer alone. But a click
        // must not wait for more than one tick.
        let must_pick = is_event_waiting || has_event && pointer::virtual_position().is_some();
        // On a busy machine the pointer can move between this check and the engine's, so a long frame picks only once.
        let is_needless = is_later_tick && clock::is_frame_long();
        let skips = is_taped == Some(true) || !headless && !must_pick && (is_needless || is_real_pointer_elsewhere());
        is_event_waiting = skips && has_event;
        if skips {
            with_tape(|tape| tape.written.unpicked_ticks.push(tick));
            // gdext's conversion of an array to a `Vec` panics if the array is empty.
            let viewports = paths::scene_tree().map(|it| it.get_nodes_in_group(PICKING_GROUP)).unwrap_or_default();
            for mut viewport in viewports.iter_shared() {
                viewport.remove_from_group(PICKING_GROUP);
                skipped.push(viewport.instance_id());
            }
        }
    };
    tree.clone().connect("physics_frame", &Callable::from_fn("Theatre", on_tick));
}

fn is_real_pointer_elsewhere() -> bool {
    let Some(root) = paths::root_window().filter(|_| pointer::mode() != MouseMode::CAPTURED) else { return false };
    let real = root.get_final_transform() * root.get_mouse_position();
    // The engine picks nothing once the real pointer has left the window.
    let may_pick = pointer::virtual_position().is_some()
        || Rect2::new(Vector2::ZERO, root.get_size().to_vector2()).contains_point(real);
    may_pick && real.distance_to(pointer::position()) > TOLERANCE_PIXELS
}
