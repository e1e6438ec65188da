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
    let mut skipped: Vec<InstanceId> = Vec::new();
    let on_tick = move |_: &[&Variant]| {
        let alive = skipped.drain(..).filter_map(|id| Gd::<Viewport>::try_from_instance_id(id).ok());
        alive.filter(|it| it.get_physics_object_picking()).for_each(|mut it| it.add_to_group(PICKING_GROUP));
        let (tick, has_event) = (clock::frame(), pointer::take_event());
        let is_taped = with_tape(|tape| Some(tape.playing.as_ref()?.unpicked_ticks.contains(&tick))).flatten();
        if is_taped == Some(true) || !headless && !has_event && is_real_pointer_elsewhere() {
            with_tape(|tape| tape.written.unpicked_ticks.push(tick));
            for mut viewport in
                paths::scene_tree().iter().flat_map(|it| Vec::from(&it.get_nodes_in_group(PICKING_GROUP)))
            {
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
