//! Keeps the global random generator of a replay in step with a run that had a window, or the other way round.
//!
//! A renderer takes a number from that generator for each GPU particle system that is made, and the headless one does not.
//! That can happen between any two draws of a script. The engine gives no notice of it, but it makes a RID at the same
//! time. So the tape gets the generator's state at each checkpoint before which a RID was made.

use godot::classes::DisplayServer;
use godot::global::rid_allocate_id;
use godot::prelude::*;
use theatre_schema::RandomCheckpoint;
use theatre_state::random::State;

use super::engine_random::{read_state, set_state};
use super::tape::{Tape, with_tape};
use crate::globals::Local;

/// Two states that are further apart than this many numbers come from different seeds, as they do if the code was edited.
const MAX_CORRECTION: u64 = 1 << 24;

/// The ordinal of the checkpoint at the end of a process frame.
const END_OF_FRAME: u32 = 0;

#[derive(Default)]
struct Checkpoints {
    /// How many checkpoints the current process frame has passed.
    count: u32,
    last_rid: i64,
    last_state: Option<State>,
}

#[derive(GodotClass)]
#[class(no_init, base = Object)]
struct TheatreRandom;

#[godot_api]
impl TheatreRandom {
    #[func]
    fn checkpoint() {
        pass();
    }

    #[func]
    fn true_after_checkpoint() -> bool {
        pass();
        true
    }
}

/// Without this call, checkpoints do nothing.
pub(super) fn open() {
    Local::RandomCheckpoints.set(Checkpoints::default());
}

/// Call this before numbers are taken from the global generator for the game.
pub(super) fn pass() {
    with_tape(|tape| pass_as(tape, |count| count + 1));
}

/// The engine draws numbers for the game too, so the next frame has to start from the right state.
pub(super) fn end_frame(tape: &mut Tape) {
    pass_as(tape, |_| END_OF_FRAME);
}

fn pass_as(tape: &mut Tape, next_ordinal: fn(u32) -> u32) {
    if tape.is_suspended {
        return;
    }
    let passed = Local::RandomCheckpoints.with(|checkpoints: &mut Checkpoints| {
        checkpoints.count = next_ordinal(checkpoints.count);
        let Some(playing) = &mut tape.playing else { return checkpoints.record() };
        // Edited code may pass fewer checkpoints in a frame than the recorded run did.
        let is_due =
            |taped: &mut RandomCheckpoint| checkpoints.count == END_OF_FRAME || taped.ordinal == checkpoints.count;
        let due = std::iter::from_fn(|| playing.random_checkpoints.pop_front_if(is_due)).last();
        due.filter(|taped| taped.ordinal == checkpoints.count).inspect(correct)
    });
    tape.written.random_checkpoints.extend(passed.flatten());
}

impl Checkpoints {
    fn record(&mut self) -> Option<RandomCheckpoint> {
        let rid = rid_allocate_id();
        (std::mem::replace(&mut self.last_rid, rid) + 1 != rid).then_some(())?;
        let state = read_state()?;
        let is_idle_frame = self.last_state.replace(state) == Some(state) && self.count == END_OF_FRAME;
        (!is_idle_frame).then(|| RandomCheckpoint { ordinal: self.count, state: state.0, has_window: has_window() })
    }
}

fn correct(taped: &RandomCheckpoint) {
    let was = State(taped.state);
    let is_near = |now: State| now.draws_until(was).min(was.draws_until(now)) < MAX_CORRECTION;
    // Between two headless runs there is nothing to correct, and a correction would hide a real difference.
    if (taped.has_window || has_window()) && read_state().is_some_and(is_near) {
        set_state(was);
    }
}

fn has_window() -> bool {
    DisplayServer::singleton().get_name() != "headless"
}
