//! Seeds that a replay gets again, and the global generator, on which a window draws as well as the game.

use godot::global::{randi, seed as seed_engine};
use theatre_state::random::State;

use super::tape::with_tape;
use crate::clock;
use crate::globals::{Guard, SHARED};

const FRAMES_BETWEEN_CHECKS: i32 = 64;

fn chance() -> Guard<Chance> {
    SHARED.random.lock()
}

#[derive(Default)]
struct Chance {
    run_seed: i64,
    offshoots: u64,
    reseeds_from_global: bool,
    /// Only while every `seed()` comes through here, since looking for a state that is not to be found changes it.
    is_followed: bool,
    /// The generator is in this state or a later one.
    known: State,
    before_drawing: Option<State>,
}

pub(super) fn open(run_seed: i64, reseeds_from_global: bool, is_followed: bool) {
    let known = State::after_seed(run_seed);
    *chance() = Chance { run_seed, offshoots: 0, reseeds_from_global, is_followed, known, before_drawing: None };
    seed_engine(run_seed);
}

pub(super) fn seed(seed: i64) {
    chance().set(State::after_seed(seed));
}

/// In a person's game it must not follow from a `seed()` of the game's, or it would be the same in every run.
pub(super) fn fresh_seed() -> i64 {
    if chance().reseeds_from_global { randi() } else { offshoot() }
}

pub(super) fn offshoot() -> i64 {
    let mut chance = chance();
    chance.offshoots += 1;
    State::offshoot(chance.run_seed, chance.offshoots)
}

/// An autoload before Theatre's has drawn before the seed was set, and does so after it in a replay.
pub(super) fn begin_run() {
    let mut chance = chance();
    with_tape(|tape| {
        let taped = tape.playing.as_ref().filter(|playing| playing.is_same_code).and_then(|playing| playing.chance);
        taped.into_iter().for_each(|state| chance.set(State(state)));
        tape.written.chance = chance.state().map(|state| state.0);
        tape.flush_as(0);
    });
}

pub(super) fn drawing_begins() {
    let mut chance = chance();
    chance.before_drawing = chance.state();
}

pub(super) fn frame_ended() {
    let mut chance = chance();
    let before_drawing = chance.before_drawing.take();
    let is_check = clock::process_frame() % FRAMES_BETWEEN_CHECKS == 0;
    with_tape(|tape| {
        let Some(playing) = &tape.playing else {
            let state = if is_check || before_drawing.is_some() { chance.state() } else { None };
            tape.written.chance =
                state.filter(|state| before_drawing.is_some_and(|before| before != *state)).map(|it| it.0);
            tape.written.chance_check = state.filter(|_| is_check).map(|state| state.0);
            return;
        };
        let (taped, check) = (playing.chance, playing.chance_check);
        // What a replay's own window has drawn is put back.
        taped.map(State).or(before_drawing).into_iter().for_each(|state| chance.set(state));
        let state = check.and_then(|_| chance.state()).map(|state| state.0);
        if state.is_some() && state != check {
            tape.strays(String::new());
        }
        (tape.written.chance, tape.written.chance_check) = (taped, state);
    });
}

impl Chance {
    fn set(&mut self, state: State) {
        self.known = state;
        seed_engine(state.seed());
    }

    fn state(&mut self) -> Option<State> {
        if !self.is_followed {
            return None;
        }
        let state = self.known.walk_to([randi() as u32, randi() as u32]);
        self.is_followed = state.is_some();
        self.set(state?);
        state
    }
}
