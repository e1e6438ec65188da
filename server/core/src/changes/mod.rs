//! What differs between two states of a game, live or recorded. Deltas and watches also go through
//! the recording tick by tick, so that nothing between two calls is missed.

mod delta;
mod difference;
mod follower;
mod frames;
mod interval;
mod motion;
mod objects;
mod places;
#[cfg(test)]
pub(crate) mod tests;
mod watch;
mod watcher;

pub use delta::compare;
use difference::is_same;
pub use follower::Follower;
pub use frames::{ObjectPlace, diff_frames};
pub use interval::Interval;
pub use watch::{describe, is_readable, members, names_an_object, no_match_note, prepare};
pub use watcher::Watcher;

const LEAST_MOVE: f32 = 0.01;
const LEAST_TURN_DEG: f32 = 0.1;
const LEAST_CHANGE: f64 = 0.001;
