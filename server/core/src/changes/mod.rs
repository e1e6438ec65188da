//! `spatial_delta` and `spatial_watch`. Both go through the recording tick by tick, so that nothing
//! between two calls is missed.

mod delta;
mod follower;
mod interval;
mod motion;
mod watch;
mod watcher;

use theatre_schema::Variant;
use theatre_schema::variant::Kind;

pub use delta::compare;
pub use follower::Follower;
pub use interval::Interval;
pub use watch::{describe, is_readable, members, prepare};
pub use watcher::Watcher;

const LEAST_MOVE: f32 = 0.01;
const LEAST_TURN_DEG: f32 = 0.1;
const LEAST_CHANGE: f64 = 0.001;

/// Numbers that are closer than `slack` are the same, and so is NaN to itself.
fn is_same(a: &Variant, b: &Variant, slack: f64) -> bool {
    let close = |a: f64, b: f64| a == b || (a - b).abs() < slack || (a.is_nan() && b.is_nan());
    let same =
        |a: &Option<Variant>, b: &Option<Variant>| a.as_ref().zip(b.as_ref()).is_none_or(|(a, b)| is_same(a, b, slack));
    fn all<T>(a: &[T], b: &[T], same: impl Fn(&T, &T) -> bool) -> bool {
        a.len() == b.len() && a.iter().zip(b).all(|(a, b)| same(a, b))
    }
    match (&a.kind, &b.kind) {
        (Some(Kind::Integer(a)), Some(Kind::Integer(b))) => a == b,
        (Some(Kind::Tuple(a)), Some(Kind::Tuple(b))) => all(&a.numbers, &b.numbers, |a, b| close(*a, *b)),
        (Some(Kind::List(a)), Some(Kind::List(b))) => all(&a.items, &b.items, |a, b| is_same(a, b, slack)),
        (Some(Kind::Map(a)), Some(Kind::Map(b))) => {
            all(&a.entries, &b.entries, |a, b| same(&a.key, &b.key) && same(&a.value, &b.value))
        }
        _ => a.as_number().zip(b.as_number()).map_or(a == b, |(a, b)| close(a, b)),
    }
}
