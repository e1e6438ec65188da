//! Thins a value's history. It keeps the changes and extremes first, then the corners, and then evenly spaced points.

use std::collections::{BTreeSet, BinaryHeap};
use std::hash::{Hash, Hasher};

use rustc_hash::{FxHashSet, FxHasher};
use theatre_schema::Variant;
use theatre_schema::variant::Kind;

use super::{split_off_all_but, spread};

/// A point is a corner if it is more than this share of the range from the line between its neighbours.
const LEAST_CORNER: f64 = 0.02;

/// Limits on the number of points. The first and the last point are always kept.
#[derive(Clone, Copy)]
pub struct PointLimits {
    /// The limit for changes, extremes and corners.
    pub most: usize,
    /// Evenly spaced points are added only until there are this many in all.
    pub usual: usize,
}

/// A value split into its numbers and a hash of everything else.
struct Reading {
    frame: i32,
    numbers: Vec<f64>,
    state: u64,
}

struct Selection {
    places: BTreeSet<usize>,
    most: usize,
}

/// Thins `points`, and returns how many it has left out.
pub fn thin_points(points: &mut Vec<(i32, Variant)>, limits: PointLimits) -> usize {
    let kept = select_points(points.iter().map(|(frame, value)| (*frame, value)), limits);
    split_off_all_but(points, kept).len()
}

/// Returns the indices of the points to keep, in order. `points` are frames and values, in order of time. For a row of
/// several values, give a list of them.
pub fn select_points<'a>(points: impl IntoIterator<Item = (i32, &'a Variant)>, limits: PointLimits) -> Vec<usize> {
    let readings: Vec<_> = points.into_iter().map(|(frame, value)| Reading::of(frame, value)).collect();
    let (length, most) = (readings.len(), limits.most.max(2));
    let usual = limits.usual.clamp(2, most);
    if length <= usual {
        return (0..length).collect();
    }
    let mut selection = Selection { places: [0, length - 1].into(), most };
    let mut seen = FxHashSet::from_iter([readings[0].state, readings[length - 1].state]);
    let new_states: Vec<_> = (0..length).filter(|place| seen.insert(readings[*place].state)).collect();
    selection.add(spread(new_states.len(), selection.left().div_ceil(2)).map(|nth| new_states[nth]));
    let ranges = ranges(&readings);
    selection.add(ranges.iter().flat_map(|range| range.places));
    add_changes(&mut selection, &readings, !ranges.is_empty());
    add_corners(&mut selection, &readings, &ranges);
    let fillers = usual.saturating_sub(selection.places.len());
    selection.add(spread(length, fillers + 2));
    selection.places.into_iter().collect()
}

/// The indices at which a number among `values` is least or greatest.
pub(super) fn extremes<'a>(values: impl Iterator<Item = &'a Variant>) -> Vec<usize> {
    let readings: Vec<_> = values.map(|value| Reading::of(0, value)).collect();
    ranges(&readings).iter().flat_map(|range| range.places).collect()
}

impl Selection {
    fn left(&self) -> usize {
        self.most - self.places.len()
    }

    fn add(&mut self, places: impl IntoIterator<Item = usize>) {
        for place in places {
            if self.left() > 0 {
                self.places.insert(place);
            }
        }
    }
}

impl Reading {
    fn of(frame: i32, value: &Variant) -> Self {
        let (mut numbers, mut rest) = (Vec::new(), FxHasher::default());
        split_value(value, &mut numbers, &mut rest);
        // Becoming infinite or NaN counts as a change of state.
        numbers.iter().for_each(|number| number.is_finite().hash(&mut rest));
        Self { frame, numbers, state: rest.finish() }
    }

    fn number(&self, channel: usize) -> Option<f64> {
        self.numbers.get(channel).copied().filter(|number| number.is_finite())
    }
}

fn split_value(value: &Variant, numbers: &mut Vec<f64>, rest: &mut FxHasher) {
    value.kind.as_ref().map(std::mem::discriminant).hash(rest);
    match &value.kind {
        None => {}
        Some(Kind::Integer(_) | Kind::Real(_)) => numbers.extend(value.as_number()),
        Some(Kind::Tuple(tuple)) => numbers.extend(&tuple.numbers),
        Some(Kind::Boolean(boolean)) => boolean.hash(rest),
        Some(Kind::Text(text) | Kind::Cut(text)) => text.hash(rest),
        Some(Kind::Object(object)) => (&object.class, &object.path).hash(rest),
        Some(Kind::List(list)) => list.items.iter().for_each(|item| split_value(item, numbers, rest)),
        Some(Kind::Map(map)) => {
            let parts = map.entries.iter().flat_map(|entry| entry.key.iter().chain(&entry.value));
            parts.for_each(|part| split_value(part, numbers, rest));
        }
    }
}

/// The range of one of the numbers in a value. A number that never changes has none.
struct Range {
    channel: usize,
    width: f64,
    /// The indices of the minimum and the maximum. A tie goes to an end of the series, or else to the earliest point.
    places: [usize; 2],
}

fn ranges(readings: &[Reading]) -> Vec<Range> {
    let channels = readings.iter().map(|reading| reading.numbers.len()).max().unwrap_or(0);
    let range = |channel: usize| {
        let ends_first = [0, readings.len() - 1].into_iter().chain(0..readings.len());
        let numbers = ends_first.filter_map(|place| Some((readings[place].number(channel)?, place)));
        let least = numbers.clone().reduce(|best, next| if next.0 < best.0 { next } else { best })?;
        let greatest = numbers.reduce(|best, next| if next.0 > best.0 { next } else { best })?;
        Some(Range { channel, width: greatest.0 - least.0, places: [least.1, greatest.1] })
    };
    (0..channels).filter_map(range).filter(|range| range.width > 0.0).collect()
}

/// Adds the points at which the state changes, or at which a number changes after it has been constant.
fn add_changes(selection: &mut Selection, readings: &[Reading], has_numbers: bool) {
    let where_pair = |holds: &dyn Fn(&Reading, &Reading) -> bool| -> Vec<usize> {
        (1..readings.len()).filter(|place| holds(&readings[place - 1], &readings[*place])).collect()
    };
    let fits = |selection: &Selection, places: &[usize]| {
        places.iter().filter(|place| !selection.places.contains(place)).count() <= selection.left()
    };
    let of_state = where_pair(&|before, after| before.state != after.state);
    if fits(selection, &of_state) {
        selection.add(of_state);
    } else {
        // Changes are kept in pairs, or a value that alternates could seem constant.
        let pairs = selection.left().div_ceil(if has_numbers { 4 } else { 2 });
        let starts = spread(of_state.len() - 1, pairs + 2).skip(1).take(pairs);
        selection.add(starts.flat_map(|nth| [of_state[nth], of_state[nth + 1]]));
    }
    let jumps = where_pair(&|before, after| after.frame - before.frame > 1 && before.numbers != after.numbers);
    if fits(selection, &jumps) {
        selection.add(jumps);
    }
}

/// Repeatedly adds the point that is furthest from the lines through the chosen points.
fn add_corners(selection: &mut Selection, readings: &[Reading], ranges: &[Range]) {
    let corner = |from: usize, to: usize| {
        let (start, end) = (&readings[from], &readings[to]);
        let score = |place: usize| {
            let share = f64::from(readings[place].frame - start.frame) / f64::from((end.frame - start.frame).max(1));
            let off = |range: &Range| {
                let [start, here, end] = [start, &readings[place], end].map(|reading| reading.number(range.channel));
                Some((here? - (start? + (end? - start?) * share)).abs() / range.width)
            };
            let distance = ranges.iter().filter_map(off).fold(0.0, f64::max);
            // Among equal peaks, those far from any chosen point win, so that the points do not bunch up.
            let remoteness = (place - from).min(to - place) as f64 / readings.len() as f64;
            // The bits of positive numbers sort as the numbers do.
            Some(((distance * (1.0 + 2.0 * remoteness)).to_bits(), place, from, to)).filter(|_| distance > LEAST_CORNER)
        };
        (from + 1..to).filter_map(score).max()
    };
    let stretches = selection.places.iter().zip(selection.places.iter().skip(1));
    let mut corners: BinaryHeap<_> = stretches.filter_map(|(from, to)| corner(*from, *to)).collect();
    while let Some((_, place, from, to)) = corners.pop().filter(|_| selection.left() > 0) {
        selection.add([place]);
        corners.extend(corner(from, place).into_iter().chain(corner(place, to)));
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn real(number: f64) -> Variant {
        Kind::Real(number).into()
    }

    fn kept_frames(points: impl IntoIterator<Item = (i32, Variant)>, most: usize, usual: usize) -> Vec<i32> {
        let mut points: Vec<_> = points.into_iter().collect();
        let all = points.len();
        assert_eq!(thin_points(&mut points, PointLimits { most, usual }), all - points.len());
        points.into_iter().map(|(frame, _)| frame).collect()
    }

    #[test]
    fn a_straight_line_gets_only_the_usual_points() {
        assert_eq!(kept_frames((0..=100).map(|frame| (frame, real(frame.into()))), 50, 5), [0, 25, 50, 75, 100]);
    }

    #[test]
    fn changes_go_beyond_the_usual_points() {
        let frames = [0, 10, 11, 40, 41, 90, 95];
        let flips = frames.iter().zip(0..).map(|(frame, nth)| (*frame, Variant::boolean(nth % 2 == 0)));
        assert_eq!(kept_frames(flips.clone(), 20, 2), frames);
        assert_eq!(kept_frames(flips, 3, 2), [0, 10, 95], "the other value is shown");
        let lives = (0..6).map(|lost| (lost * 60, Kind::Integer((5 - lost).into()).into()));
        assert_eq!(kept_frames(lives, 20, 2), [0, 60, 120, 180, 240, 300]);
    }

    #[test]
    fn a_value_that_flickers_is_seen_to_flicker_all_along() {
        let kept = kept_frames((0..=1000).map(|frame| (frame, Variant::boolean(frame % 2 == 0))), 11, 2);
        assert!(kept.iter().any(|frame| frame % 2 == 1 && *frame > 700), "{kept:?}");
    }

    #[test]
    fn a_spike_a_corner_and_a_nan_of_one_tick_are_kept() {
        let height = |frame: i32| match frame {
            137 => 900.0,
            421 => f32::NAN,
            _ => frame.min(700) as f32,
        };
        let kept = kept_frames((0..1000).map(|frame| (frame, Variant::vector(&[frame as f32, height(frame)]))), 12, 2);
        assert!([137, 421, 422, 700].iter().all(|frame| kept.contains(frame)), "{kept:?}");
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn the_room_is_held_and_the_ends_and_extremes_are_kept(
            numbers in prop::collection::vec(-50i32..50, 0..200),
            most in 4usize..30,
            usual in 0usize..40,
        ) {
            let kept = kept_frames((0..).zip(numbers.iter().map(|number| real((*number).into()))), most, usual);
            prop_assert!(kept.len() <= most && kept.is_sorted());
            let shown: Vec<_> = kept.iter().map(|frame| numbers[*frame as usize]).collect();
            let outline = |all: &[i32]| [all.first(), all.last(), all.iter().min(), all.iter().max()].map(Option::<&_>::copied);
            prop_assert_eq!(outline(&shown), outline(&numbers));
        }
    }
}
