//! Choosing what to show of more than fits, so that the finding is among it.

mod events;
mod series;

pub use events::{Repeated, Tally, by_worth, is_routine, keep_telling_events, label, without_parts};
pub use series::{Room, keep_telling_points, telling_points};

/// `count` of the places below `length`, evenly apart, with the first and the last.
fn spread(length: usize, count: usize) -> impl Iterator<Item = usize> {
    let count = count.min(length);
    (0..count).map(move |index| index * (length - 1) / (count - 1).max(1))
}

/// Takes the items that are not at the `kept` places out of `items`.
fn split_off_all_but<T>(items: &mut Vec<T>, kept: impl IntoIterator<Item = usize>) -> Vec<T> {
    let mut is_kept = vec![false; items.len()];
    kept.into_iter().for_each(|place| is_kept[place] = true);
    let mut flags = is_kept.into_iter();
    items.extract_if(.., |_| flags.next() == Some(false)).collect()
}
