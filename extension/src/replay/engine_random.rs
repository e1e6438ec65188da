//! Reads and sets the state of the engine's global random generator, for which the engine has no calls.

use godot::global::{randi, seed};
use theatre_state::random::State;

pub(super) fn set_state(state: State) {
    seed(state.seed());
}

/// Works the state out from three random numbers, and then restores it. This fails only if another thread draws a
/// number at the same moment.
pub(super) fn read_state() -> Option<State> {
    State::giving([(); 3].map(|()| randi() as u32)).inspect(|state| set_state(*state))
}
