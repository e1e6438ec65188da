//! Repeats which Control the pointer is over after a change of scene.
//!
//! The engine then asks the system for the real pointer, which may have moved while the scene loaded. A replay only knows
//! where the pointer's last event was, so the tape keeps the real position.

use std::cell::Cell;
use std::rc::Rc;

use godot::classes::{InputEventMouseMotion, SceneTree};
use godot::prelude::*;

use super::pointer;
use super::tape::with_tape;
use crate::paths;

/// The device of the engine's own events, which no script receives.
const INTERNAL_DEVICE: i32 = -2;

pub(super) fn listen(tree: &Gd<SceneTree>, headless: bool) {
    let Some(mut root) = tree.get_root() else { return };
    let is_input_held = Rc::new(Cell::new(false));

    // This signal is the last one before the engine looks for the pointer. With input disabled, it finds no Control.
    let (is_held, mut had_scene) = (is_input_held.clone(), false);
    let on_root_changed = move |_: &[&Variant]| {
        let has_scene = paths::scene_tree().is_some_and(|tree| tree.get_current_scene().is_some());
        let is_new_scene = !std::mem::replace(&mut had_scene, has_scene) && has_scene;
        if let Some(mut root) = paths::root_window().filter(|root| is_new_scene && !root.is_input_disabled())
            && taped_position().is_some()
        {
            root.set_disable_input(true);
            is_held.set(true);
        }
    };
    root.connect("child_order_changed", &Callable::from_fn("Theatre", on_root_changed));

    let on_scene_changed = move |_: &[&Variant]| {
        let Some(mut root) = paths::root_window() else { return };
        let mut position = None;
        if is_input_held.take() {
            root.set_disable_input(false);
            position = taped_position();
            position
                .into_iter()
                .for_each(|position| root.push_input_ex(&motion_to(position)).in_local_coords(true).done());
        } else if !headless {
            position = Some(root.get_mouse_position())
                .filter(|real| root.get_final_transform() * *real != pointer::position());
        }
        with_tape(|tape| tape.written.pointer_at_scene_change.extend(position.iter().flat_map(Vector2::to_array)));
    };
    tree.clone().connect("scene_changed", &Callable::from_fn("Theatre", on_scene_changed));
}

fn taped_position() -> Option<Vector2> {
    with_tape(|tape| tape.playing.as_ref()?.pointer_at_scene_change.last_chunk().copied().map(Vector2::from_array))?
}

fn motion_to(position: Vector2) -> Gd<InputEventMouseMotion> {
    let mut motion = InputEventMouseMotion::new_gd();
    motion.set_position(position);
    motion.set_global_position(position);
    motion.set_device(INTERNAL_DEVICE);
    motion
}
