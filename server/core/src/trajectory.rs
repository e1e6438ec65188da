//! `clips trajectory`: chooses which frames of a node's histories to show, and builds the samples for them.

use std::collections::BTreeSet;

use theatre_schema::{Enumeration, Property, TrajectorySample, Variant};

use crate::thinning::{PointLimits, select_points};
use crate::value_names::legend;
use crate::world::{Node, coordinates};

pub const POSE_NAMES: [&str; 7] = ["position", "rotation_deg", "rotation", "scale", "velocity", "speed", "visible"];
/// The keys that every sample has.
const OWN_KEYS: [&str; 2] = ["frame", "time_ms"];

/// A value, and the range of frames in which it held.
pub struct Span {
    pub first: i32,
    pub last: i32,
    pub value: Variant,
}

pub struct History {
    pub name: String,
    /// The spans are in order, and none covers a frame in which the node did not exist.
    spans: Vec<Span>,
}

/// `name` is one of [`POSE_NAMES`].
pub fn pose_value(node: &Node, name: &str, dimensions: i32) -> Variant {
    let vector = |vector| Variant::vector(&coordinates(vector, dimensions));
    match name {
        "position" => vector(node.position),
        "rotation_deg" => Variant::measure(if dimensions == 2 { node.rotation.z } else { node.rotation.y }),
        "rotation" => Variant::vector(&node.rotation.to_array()),
        "scale" => vector(node.scale),
        "velocity" => vector(node.velocity),
        "speed" => Variant::measure(node.velocity.length()),
        _ => Variant::boolean(node.visible),
    }
}

impl History {
    pub fn new(name: &str, spans: impl Iterator<Item = Span>) -> Self {
        let mut spans: Vec<_> = spans.collect();
        // A row of `transforms` begins whenever any part of the pose changes.
        spans.dedup_by(|next, span| {
            let goes_on = next.first == span.last + 1 && next.value == span.value;
            if goes_on {
                span.last = next.last;
            }
            goes_on
        });
        Self { name: name.into(), spans }
    }

    fn place_at(&self, frame: i32) -> Option<usize> {
        let place = self.spans.partition_point(|span| span.first <= frame).checked_sub(1)?;
        Some(place).filter(|place| frame <= self.spans[*place].last)
    }

    /// Maps each value that the history has at one of `frames` to its enum name.
    pub fn value_names(&self, enumerations: &[Enumeration], frames: &[i32]) -> Option<Property> {
        let enumeration = enumerations.iter().find(|enumeration| enumeration.property == self.name)?;
        let values = frames.iter().filter_map(|frame| Some(&self.spans[self.place_at(*frame)?].value));
        Some(Property::new(&self.name, Variant::map(legend(enumeration, values))))
    }

    /// The number of changes that none of `frames` shows.
    pub fn changes_left_out(&self, frames: &[i32]) -> usize {
        let shown: BTreeSet<_> = frames.iter().filter_map(|frame| self.place_at(*frame)).collect();
        (1..self.spans.len()).filter(|place| !shown.contains(place)).count()
    }
}

/// Chooses `most` frames: each history's changes and extremes, and then evenly spaced ones. Also returns their spacing.
pub fn select_frames(histories: &[History], (from, to): (i32, i32), most: usize) -> (Vec<i32>, u32) {
    let length = (to - from + 1) as usize;
    if length <= most {
        return ((from..=to).collect(), 1);
    }
    // A quarter is kept for the evenly spaced frames. A history with few changes leaves its share to the others.
    let mut by_activity: Vec<_> = histories.iter().collect();
    by_activity.sort_by_key(|history| history.spans.len());
    let mut frames = BTreeSet::from([from, to]);
    for (done, history) in by_activity.iter().enumerate() {
        let share = (most * 3 / 4).saturating_sub(frames.len()) / (histories.len() - done) + 1;
        let usual = if history.spans.len() <= share { share } else { 2 };
        let points = history.spans.iter().map(|span| (span.first, &span.value));
        let selected = select_points(points, PointLimits { most: share, usual });
        frames.extend(selected.into_iter().map(|place| history.spans[place].first));
    }
    let step = length.div_ceil(most.saturating_sub(frames.len()) + 1);
    frames.extend((from..=to).step_by(step));
    (frames.into_iter().collect(), step as u32)
}

/// A frame in which the node did not exist has no sample.
pub fn samples(histories: &[History], frames: &[i32], time_ms: impl Fn(i32) -> i64) -> Vec<TrajectorySample> {
    let sample = |frame: &i32| {
        let value = |history: &History| {
            let name = &history.name;
            let key = if OWN_KEYS.contains(&name.as_str()) { format!("property:{name}") } else { name.clone() };
            Some(Property::new(key, history.spans[history.place_at(*frame)?].value.clone()))
        };
        let values = histories.iter().filter_map(value).collect();
        TrajectorySample { frame: *frame, time_ms: time_ms(*frame), values }
    };
    frames.iter().map(sample).filter(|sample| !sample.values.is_empty()).collect()
}

#[cfg(test)]
mod tests {
    use theatre_recordings::Literal;

    use super::*;

    fn history(name: &str, value: impl Fn(i32) -> Variant) -> History {
        History::new(name, (1..=1000).map(|frame| Span { first: frame, last: frame, value: value(frame) }))
    }

    #[test]
    fn a_flag_that_is_off_for_single_ticks_shows_each_change_beside_a_busy_value() {
        let on_floor = history("on_floor", |frame| (![101, 333, 777].contains(&frame)).variant());
        let height = history("y", |frame| if frame == 500 { -90.0 } else { f64::from(frame).sin() }.variant());
        let histories = [height, on_floor];
        let (frames, _) = select_frames(&histories, (1, 1000), 40);
        assert!(
            frames.len() <= 40 && [1, 101, 102, 333, 334, 500, 777, 778, 1000].iter().all(|it| frames.contains(it))
        );
        assert_eq!(histories.each_ref().map(|history| history.changes_left_out(&frames)), [1000 - frames.len(), 0]);
    }

    #[test]
    fn the_step_is_the_longest_wait_for_a_sample() {
        let (frames, step) = select_frames(&[history("x", Literal::variant)], (1, 1000), 30);
        assert!((25..=30).contains(&frames.len()), "{frames:?}");
        assert_eq!(frames.windows(2).map(|pair| pair[1] - pair[0]).max(), Some(step as i32));
    }

    #[test]
    fn a_sprites_frame_does_not_replace_the_samples() {
        let sample = &samples(&[history("frame", |_| 7.variant())], &[3], i64::from)[0];
        assert_eq!((sample.frame, &sample.values), (3, &vec![Property::new("property:frame", 7.variant())]));
    }
}
