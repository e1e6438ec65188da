//! The values that a step's expressions took.

use theatre_schema::variant::Kind;
use theatre_schema::{Enumeration, SampleTrace, Variant};

use crate::budget::count_tokens;
use crate::json::variant_to_json;
use crate::thinning::{PointLimits, thin_points};
use crate::value_names::legend;

/// A series that reaches the first number of points is thinned to the second, which is more than an answer shows.
const MOST_HELD: (usize, usize) = (16_384, 1024);
/// A smoothly changing value gets one point for every this many tokens of the budget, since more would add little.
const BUDGET_PER_SMOOTH_POINT: usize = 120;
/// Several such values get half of the budget together, at about 14 tokens for a point with a vector.
const BUDGET_PER_POINT_OF_EACH: usize = 28;
/// The tokens that the keys `series`, `changes`, `min` and `max` take.
const KEY_TOKENS: usize = 16;

#[derive(Default)]
pub(super) struct Series {
    points: Vec<(i32, Variant)>,
    left_out: usize,
}

impl Series {
    pub(super) fn add(&mut self, frame: i32, value: Variant) {
        self.points.push((frame, value));
        if self.points.len() >= MOST_HELD.0 {
            self.thin(PointLimits { most: MOST_HELD.1, usual: MOST_HELD.1 });
        }
    }

    pub(super) fn has_changed(&self) -> bool {
        self.points.len() > 1
    }

    fn thin(&mut self, limits: PointLimits) {
        self.left_out += thin_points(&mut self.points, limits);
    }

    /// Estimates the size of a point from a few of them.
    fn tokens_per_point(&self) -> usize {
        let some: Vec<_> =
            self.points.iter().rev().step_by(self.points.len().div_ceil(8)).cloned().map(point).collect();
        let count = some.len();
        count_tokens(&variant_to_json(&Variant::list(some), Some(3)).to_string()).div_ceil(count)
    }
}

fn point((frame, value): (i32, Variant)) -> Variant {
    Variant::list([Kind::Integer(frame.into()).into(), value])
}

/// Divides `tokens` among the series. The shortest go first, so that the longer ones get what they do not need.
pub(super) fn fill(traces: &mut [SampleTrace], series: Vec<Series>, mut tokens: usize, budget: usize) {
    let usual = budget / (BUDGET_PER_POINT_OF_EACH * traces.len()).max(BUDGET_PER_SMOOTH_POINT);
    let mut changed: Vec<_> = traces.iter_mut().zip(series).filter(|(_, series)| series.has_changed()).collect();
    changed.sort_by_key(|(_, series)| std::cmp::Reverse(series.points.len()));
    while let Some((trace, mut series)) = changed.pop() {
        let numbers = series.points.iter().filter_map(|(_, value)| value.as_number());
        let (min, max) = (numbers.clone().reduce(f64::min), numbers.reduce(f64::max));
        let (share, each) = (tokens / (changed.len() + 1), series.tokens_per_point());
        series.thin(PointLimits { most: share.saturating_sub(KEY_TOKENS) / each, usual });
        tokens = tokens.saturating_sub(series.points.len() * each + KEY_TOKENS);
        if series.left_out > 0 {
            (trace.changes, trace.min, trace.max) = ((series.points.len() + series.left_out - 1) as u32, min, max);
        }
        trace.series = series.points.into_iter().map(point).collect();
    }
}

pub(super) fn name_values(trace: &mut SampleTrace, enumerations: &[Enumeration]) {
    let Some(enumeration) = enumerations.iter().find(|known| known.property == trace.expression) else { return };
    let in_series = trace.series.iter().filter_map(|point| match &point.kind {
        Some(Kind::List(pair)) => pair.items.last(),
        _ => None,
    });
    trace.value_names = legend(enumeration, in_series.chain(&trace.value));
}
