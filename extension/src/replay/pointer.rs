//! Keeps the mouse mode and the pointer's position that the game sees. They are the real ones only while a person
//! plays.

use godot::classes::input::MouseMode;
use godot::classes::{Input, SubViewport, Viewport, Window, match_class};
use godot::prelude::*;

use super::tape::is_playing_undrawn_run;
use crate::globals::{Guard, SHARED};
use crate::paths;

#[derive(Default)]
struct Pointer {
    is_launched: bool,
    is_frozen: bool,
    /// The mode that the game has asked for through an adapted script. `None` stands for a visible pointer.
    mode: Option<MouseMode>,
    /// A mode that was set by code that is not adapted. Such code reads the real mode, so the mode is restored for each
    /// frame.
    suspended_mode: Option<MouseMode>,
    /// The position in the root window's coordinates.
    position: Vector2,
    /// The position was last changed by something other than the real mouse.
    is_position_virtual: bool,
    /// The game has moved the pointer, and has not yet had the event that a window would send for that.
    is_warped: bool,
    has_event: bool,
    /// Theatre has turned the root window's physics picking off.
    has_stopped_picking: bool,
}

fn pointer() -> Guard<Pointer> {
    SHARED.pointer.lock()
}

impl Pointer {
    /// Whether the game must leave the real pointer alone.
    fn is_detached(&self) -> bool {
        self.is_launched || self.is_frozen
    }
}

pub(super) fn open(is_launched: bool) {
    pointer().is_launched = is_launched;
}

pub(crate) fn mode() -> MouseMode {
    let (real, pointer) = (real_mode(), pointer());
    real.or(pointer.suspended_mode).or(pointer.mode.filter(|_| pointer.is_detached())).unwrap_or(MouseMode::VISIBLE)
}

pub(super) fn set_mode(mode: MouseMode) {
    let (wanted, center) = (Some(mode).filter(|mode| *mode != MouseMode::VISIBLE), window_center());
    let mut pointer = pointer();
    let is_detached = pointer.is_detached();
    if is_detached && mode == MouseMode::CAPTURED && pointer.mode != wanted {
        (pointer.position, pointer.is_position_virtual) = (center, true);
    }
    (pointer.mode, pointer.suspended_mode) = (wanted, None);
    // A change of the real mode can call the game's code.
    drop(pointer);
    set_real_mode(wanted.filter(|_| !is_detached));
    update_picking();
}

/// Call this before each frame. `is_frozen` is true for the frames of a step.
pub(super) fn frame_begins(is_frozen: bool) {
    set_frozen(is_frozen);
    let suspended = pointer().suspended_mode.take();
    suspended.into_iter().for_each(|mode| set_real_mode(Some(mode)));
    update_picking();
}

/// The engine picks no physics objects while the mouse is captured, but it only knows the real mode.
fn update_picking() {
    let must_stop = mode() == MouseMode::CAPTURED && real_mode().is_none() && !is_playing_undrawn_run();
    let mut pointer = pointer();
    if must_stop != pointer.has_stopped_picking
        && let Some(mut root) = paths::root_window().filter(|root| root.get_physics_object_picking() == must_stop)
    {
        pointer.has_stopped_picking = must_stop;
        root.set_physics_object_picking(!must_stop);
    }
}

pub(super) fn while_frozen() {
    set_frozen(true);
    if let Some(mode) = real_mode() {
        pointer().suspended_mode = Some(mode);
        set_real_mode(None);
    }
}

/// Takes the real pointer from a person's game, or gives it back.
fn set_frozen(is_frozen: bool) {
    let mut pointer = pointer();
    if std::mem::replace(&mut pointer.is_frozen, is_frozen) == is_frozen || pointer.is_launched {
        return;
    }
    if is_frozen && pointer.mode != real_mode() {
        pointer.mode = None;
    }
    let mode = pointer.mode;
    drop(pointer);
    if mode.is_some() {
        set_real_mode(mode.filter(|_| !is_frozen));
    }
}

fn real_mode() -> Option<MouseMode> {
    Some(Input::singleton().get_mouse_mode()).filter(|mode| *mode != MouseMode::VISIBLE)
}

fn set_real_mode(mode: Option<MouseMode>) {
    Input::singleton().set_mouse_mode(mode.unwrap_or(MouseMode::VISIBLE));
}

fn window_center() -> Vector2 {
    paths::root_window().map_or(Vector2::ZERO, |root| root.get_size().to_vector2() / 2.0)
}

/// The position in the root window's coordinates, by the last event or warp.
pub(crate) fn position() -> Vector2 {
    pointer().position
}

pub(crate) fn move_to(position: Vector2) {
    let mut pointer = pointer();
    (pointer.position, pointer.has_event) = (position, true);
}

/// Says whether there has been a mouse event since the last call.
pub(super) fn take_event() -> bool {
    std::mem::take(&mut pointer().has_event)
}

/// Notes whether the last mouse event was injected or came from the real mouse.
pub(crate) fn set_virtual(is_virtual: bool) {
    pointer().is_position_virtual = is_virtual;
}

/// Returns `None` if the real pointer's position is the right one.
pub(super) fn virtual_position() -> Option<Vector2> {
    let pointer = pointer();
    (pointer.is_launched || pointer.is_position_virtual).then_some(pointer.position)
}

pub(super) fn warp(to: Vector2) {
    let is_captured = mode() == MouseMode::CAPTURED;
    let mut pointer = pointer();
    pointer.is_position_virtual = pointer.is_detached();
    if !pointer.is_detached() {
        drop(pointer);
        Input::singleton().warp_mouse(to);
    } else if !is_captured {
        // The real pointer can only be on whole pixels.
        let to = to.to_vector2i().to_vector2();
        pointer.is_warped |= std::mem::replace(&mut pointer.position, to) != to;
    }
}

/// Says whether the game has moved its pointer since the last call.
pub(super) fn take_warp() -> bool {
    std::mem::take(&mut pointer().is_warped)
}

/// The position in a viewport's coordinates. It is `None` if the engine's own answer is right.
pub(super) fn position_in(viewport: &Gd<Viewport>) -> Option<Vector2> {
    let position = virtual_position().filter(|_| is_shown_in_root(viewport))?;
    let to_window = viewport.get_screen_transform();
    (to_window.determinant() != 0.0).then(|| to_window.affine_inverse() * position)
}

/// For any other viewport, the engine uses the position of the last event that was pushed into it.
fn is_shown_in_root(viewport: &Gd<Viewport>) -> bool {
    let Some(parent) = viewport.get_parent() else { return viewport.is_inside_tree() };
    let is_embedded = match_class! { viewport.clone(),
        window @ Window => window.is_embedded(),
        _ @ SubViewport => parent.is_class("SubViewportContainer"),
        _ => false,
    };
    is_embedded && parent.get_viewport().is_some_and(|outer| is_shown_in_root(&outer))
}
