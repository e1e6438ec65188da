//! Chooses which events and values to show when they do not all fit, so that the unusual ones are kept.

mod events;
mod series;

pub use events::{Repeated, Tally, by_priority, is_routine, label, thin_events, without_parts};
pub use series::{PointLimits, select_points, thin_points};

/// Returns `count` evenly spaced indices below `length`, including the first and the last.
fn spread(length: usize, count: usize) -> impl Iterator<Item = usize> {
    let count = count.min(length);
    (0..count).map(move |index| index * (length - 1) / (count - 1).max(1))
}

/// Removes and returns the items whose indices are not in `kept`.
fn split_off_all_but<T>(items: &mut Vec<T>, kept: impl IntoIterator<Item = usize>) -> Vec<T> {
    let mut is_kept = vec![false; items.len()];
    kept.into_iter().for_each(|place| is_kept[place] = true);
    let mut flags = is_kept.into_iter();
    items.extract_if(.., |_| flags.next() == Some(false)).collect()
}
