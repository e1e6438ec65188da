//! Records which frames were drawn. A headless game gets the signals of drawing in those frames of a replay, and
//! otherwise in every frame.

use std::collections::VecDeque;

use godot::classes::{Engine, RenderingServer, SceneTree};
use godot::init::is_main_thread;
use godot::prelude::*;

use super::signal_sources::take_due;
use super::tape::{is_playing_tape, is_same_code, with_tape};
use super::{notifiers, random, virtual_window};
use crate::globals::Local;

const BEFORE: &str = "frame_pre_draw";
const AFTER: &str = "frame_post_draw";

#[derive(Default)]
struct Drawing {
    /// The game's callbacks for the next drawn frame. The engine's own list would also run after Theatre's draws.
    callbacks: VecDeque<Callable>,
    /// The frames that were drawn only for the game's logic.
    virtual_frames: i32,
    /// A replay has told the engine not to draw this frame.
    is_skipping: bool,
}

pub(super) struct Draws {
    headless: bool,
    /// The names of the two signals, which take long to make in every frame.
    signals: [StringName; 2],
    listeners: [(&'static str, Callable); 2],
    /// The engine's count of drawn frames when the last frame ended.
    frames_drawn: i32,
    /// What the tape that is being written says about the last frame.
    was_drawn: Option<bool>,
}

impl Draws {
    pub(super) fn listen(tree: &Gd<SceneTree>, headless: bool) -> Self {
        Local::Drawing.set(Drawing::default());
        let before = move |_: &[&Variant]| {
            if !headless && is_main_thread() {
                window_drawing_begins();
            }
        };
        let listeners = [
            (BEFORE, Callable::from_fn("Theatre", before)),
            (AFTER, Callable::from_fn("Theatre", |_| drawing_ended())),
        ];
        listeners.iter().for_each(|(signal, listener)| _ = RenderingServer::singleton().connect(*signal, listener));
        if !headless && is_playing_tape() {
            tree.clone().connect("process_frame", &Callable::from_fn("Theatre", |_| draw_as_recorded()));
        }
        Self { headless, signals: [BEFORE, AFTER].map(StringName::from), listeners, frames_drawn: 0, was_drawn: None }
    }

    pub(super) fn frame_ended(&mut self) {
        let frames_drawn = Engine::singleton().get_frames_drawn();
        let has_window_drawn = std::mem::replace(&mut self.frames_drawn, frames_drawn) != frames_drawn;
        // Earlier releases recorded a draw only as a signal, and only if the game was listening for it.
        let has_old_draw = !take_due(|_, recorded| recorded.signal == AFTER).is_empty();
        let is_due = has_old_draw || taped_draw().unwrap_or_else(virtual_window::is_in_use);
        let (is_virtual, is_drawn) = (is_due && !has_window_drawn, is_due || has_window_drawn);
        if is_virtual {
            RenderingServer::singleton().emit_signal(&self.signals[0], &[]);
            // No renderer runs, so nothing has to be kept from the game.
            notifiers::end_silence();
        }
        notifiers::update(is_drawn);
        if is_virtual {
            RenderingServer::singleton().emit_signal(&self.signals[1], &[]);
            Local::Drawing.with(|drawing: &mut Drawing| drawing.virtual_frames += 1);
        }
        // The tape of a headless game that never draws says nothing about draws.
        if self.was_drawn.or(self.headless.then_some(false)) != Some(is_drawn) {
            self.was_drawn = Some(is_drawn);
            with_tape(|tape| tape.written.is_drawn = Some(is_drawn));
        }
    }
}

impl Drop for Draws {
    fn drop(&mut self) {
        // The rendering server outlives this library, so it must not keep its callables.
        self.listeners.iter().for_each(|(signal, listener)| RenderingServer::singleton().disconnect(*signal, listener));
        Local::Drawing.take::<Drawing>();
    }
}

/// Draws the window between two frames, without the game noticing.
pub(crate) fn draw_without_signals() {
    let mut server = RenderingServer::singleton();
    let was_blocking = server.is_blocking_signals();
    server.set_block_signals(true);
    notifiers::silence();
    random::keeping_state(|| server.force_draw());
    notifiers::end_silence();
    server.set_block_signals(was_blocking);
}

pub(super) fn request_callback(callback: &Callable) {
    if Local::Drawing.with(|drawing: &mut Drawing| drawing.callbacks.push_back(callback.clone())).is_none() {
        RenderingServer::singleton().request_frame_drawn_callback(callback);
    }
}

pub(super) fn frames_drawn() -> i32 {
    let virtual_frames = Local::Drawing.with(|drawing: &mut Drawing| drawing.virtual_frames);
    Engine::singleton().get_frames_drawn() + virtual_frames.unwrap_or(0)
}

/// Whether the recorded run drew this frame. It is `None` if no tape is playing.
fn taped_draw() -> Option<bool> {
    with_tape(|tape| Some(tape.playing.as_ref()?.is_drawn == Some(true))).flatten()
}

/// Makes a replay's window skip the frames that the recorded window skipped.
fn draw_as_recorded() {
    let taped = with_tape(|tape| tape.playing.as_ref()?.is_drawn).flatten();
    let is_skipped = taped == Some(false);
    let was_skipped =
        Local::Drawing.with(|drawing: &mut Drawing| std::mem::replace(&mut drawing.is_skipping, is_skipped));
    if is_skipped || was_skipped == Some(true) {
        RenderingServer::singleton().set_render_loop_enabled(!is_skipped);
    }
}

fn window_drawing_begins() {
    random::drawing_begins();
    if is_same_code() {
        notifiers::silence();
    }
}

fn drawing_ended() {
    notifiers::end_silence();
    while let Some(callback) = Local::Drawing.with(|drawing: &mut Drawing| drawing.callbacks.pop_front()).flatten() {
        callback.callv(&VarArray::new());
    }
}
