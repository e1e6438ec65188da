//! Makes a run's random numbers follow from its seed, without changing those of a generator that the game has seeded.
//!
//! Until the game calls `seed()`, the global generator's numbers are arbitrary, so Theatre may seed it and take new
//! seeds from it. From then until the next `randomize()` the game can predict them, and Theatre takes none.

use godot::global::{randi, seed as seed_engine};
use theatre_schema::Randomized;
use theatre_state::random::State;

use super::engine_random::{read_state, set_state};
use super::random_checkpoints;
use super::tape::with_tape;
use crate::clock;
use crate::globals::{Guard, SHARED};

const FRAMES_BETWEEN_CHECKS: i32 = 64;
/// No game draws this many numbers. A state that is further from Theatre's last seed comes from another seed.
const MAX_DRAWS: u64 = 1 << 40;

#[derive(Default)]
struct Random {
    run_seed: i64,
    derived_seeds: u64,
    /// The state that Theatre last seeded the global generator to. `None` if the game may have seeded it since.
    arbitrary_start: Option<State>,
    before_drawing: Option<State>,
    randomized: Randomized,
}

fn random() -> Guard<Random> {
    SHARED.random.lock()
}

/// `is_late` says that some of the game's scripts have already run, and so may have seeded the global generator.
pub(super) fn open(run_seed: i64, is_late: bool) {
    let taped = with_tape(|tape| tape.playing.as_ref()?.random_at_load).flatten().map(State);
    let kept = if is_late { read_state() } else { taped };
    let start = kept.unwrap_or(State::after_seed(run_seed));
    *random() = Random { run_seed, arbitrary_start: kept.is_none().then_some(start), ..Random::default() };
    set_state(start);
    with_tape(|tape| tape.written.random_at_load = kept.map(|state| state.0));
}

/// Stands in for the game's `seed()`.
pub(super) fn seed(seed: i64) {
    random().arbitrary_start = None;
    seed_engine(seed);
}

/// Stands in for the game's `randomize()`.
pub(super) fn randomize() {
    let seed = fresh_seed();
    random().seed_arbitrarily(seed);
}

/// Returns the seed for a generator that the game randomizes.
pub(super) fn fresh_seed() -> i64 {
    random_checkpoints::pass();
    let mut random = random();
    let is_arbitrary = random.is_arbitrary();
    let first = if is_arbitrary { &mut random.randomized.from_global } else { &mut random.randomized.from_run_seed };
    first.get_or_insert(clock::frame().max(1));
    drop(random);
    if is_arbitrary { randi() } else { derived_seed() }
}

pub(super) fn run_seed() -> i64 {
    random().run_seed
}

/// Whether the game may be able to predict the global generator's numbers.
pub(super) fn is_seeded_by_game() -> bool {
    random().arbitrary_start.is_none()
}

pub(crate) fn randomized() -> Randomized {
    random().randomized
}

/// Returns a seed that follows from the run's, and leaves the global generator alone.
pub(super) fn derived_seed() -> i64 {
    let mut random = random();
    random.derived_seeds += 1;
    State::derived_seed(random.run_seed, random.derived_seeds)
}

/// Call this when the scenes have been loaded. `skips_loading` makes the run's numbers independent of how many the
/// loading drew, unless the game has seeded the generator.
pub(super) fn begin_run(skips_loading: bool) {
    with_tape(random_checkpoints::end_frame);
    let mut random = random();
    let is_arbitrary = random.is_arbitrary();
    if skips_loading && is_arbitrary {
        let seed = random.run_seed;
        random.seed_arbitrarily(seed);
    }
    with_tape(|tape| {
        // Edited code may have another seed of its own, which the tape must not override.
        let playing = tape.playing.as_ref().filter(|playing| playing.is_same_code || is_arbitrary);
        playing.and_then(|playing| playing.random_state).map(State).into_iter().for_each(set_state);
        // A state from the tape also counts as arbitrary, since the recorded run may have randomized while it loaded.
        let state = read_state();
        random.arbitrary_start = state.filter(|_| is_arbitrary);
        tape.written.chance = state.map(|state| state.0);
        tape.flush_as(0);
    });
}

/// Runs `work`, and puts back the numbers that it takes from the global generator.
pub(super) fn keeping_state(work: impl FnOnce()) {
    let state = read_state();
    work();
    state.into_iter().for_each(set_state);
}

pub(super) fn drawing_begins() {
    random().before_drawing = read_state();
}

/// A window takes numbers from the global generator while it draws, and a headless replay does not. So the tape has
/// the state after each frame in which the window took any.
pub(super) fn frame_ended() {
    let before_drawing = random().before_drawing.take();
    let is_check = clock::process_frame() % FRAMES_BETWEEN_CHECKS == 0;
    with_tape(|tape| {
        let Some(playing) = &tape.playing else {
            let state = if is_check || before_drawing.is_some() { read_state() } else { None };
            tape.written.chance =
                state.filter(|state| before_drawing.is_some_and(|before| before != *state)).map(|it| it.0);
            tape.written.chance_check = state.filter(|_| is_check).map(|state| state.0);
            return random_checkpoints::end_frame(tape);
        };
        let (taped, check) = (playing.random_state, playing.random_check);
        // The numbers that a replay's own window has taken are put back.
        taped.map(State).or(before_drawing).into_iter().for_each(set_state);
        random_checkpoints::end_frame(tape);
        let state = check.and_then(|_| read_state()).map(|state| state.0);
        if state.is_some() && state != check {
            tape.note_mismatch(String::new());
        }
        (tape.written.chance, tape.written.chance_check) = (taped, state);
    });
}

impl Random {
    fn seed_arbitrarily(&mut self, seed: i64) {
        self.arbitrary_start = Some(State::after_seed(seed));
        seed_engine(seed);
    }

    /// This asks the generator too, because C# and scripts that were not adapted seed it without telling Theatre.
    fn is_arbitrary(&self) -> bool {
        self.arbitrary_start.is_some_and(|start| read_state().is_some_and(|now| start.draws_until(now) < MAX_DRAWS))
    }
}
