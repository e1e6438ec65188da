//! The values that one expression takes during a step, in bounded memory.

use theatre_schema::variant::Kind;
use theatre_schema::{Error, Result, SampleTrace, Variant as Value};
use theatre_shared::value::{Limits, encode};

use super::code::Formula;
use crate::clock::frame;

const MAX_POINTS: usize = 512;

pub(super) struct Trace {
    formula: Formula,
    /// The first value, and every `stride`-th change.
    points: Vec<(i32, Value)>,
    stride: u32,
    changes: u32,
    latest: (i32, Value),
    range: Option<(f64, f64)>,
    failure: Option<(i32, Error)>,
}

impl Trace {
    pub(super) fn begin(expression: &str) -> Result<Self> {
        let mut formula = Formula::parse(expression, None)?;
        let latest = (frame(), encode(&formula.evaluate()?, Limits::BRIEF));
        let range = latest.1.as_number().map(|number| (number, number));
        Ok(Self { formula, points: vec![latest.clone()], stride: 1, changes: 0, latest, range, failure: None })
    }

    /// A failure, as when a node has gone, gives null.
    pub(super) fn sample(&mut self) {
        let value = match self.formula.try_evaluate() {
            Some(value) => encode(&value, Limits::BRIEF),
            None => {
                self.failure.get_or_insert_with(|| (frame(), self.formula.failure()));
                Value::default()
            }
        };
        if value == self.latest.1 {
            return;
        }
        if let Some(number) = value.as_number() {
            let (min, max) = self.range.unwrap_or((number, number));
            self.range = Some((min.min(number), max.max(number)));
        }
        self.latest = (frame(), value);
        self.changes += 1;
        if self.changes.is_multiple_of(self.stride) {
            self.points.push(self.latest.clone());
        }
        if self.points.len() > MAX_POINTS {
            self.points = std::mem::take(&mut self.points).into_iter().step_by(2).collect();
            self.stride *= 2;
        }
    }

    pub(super) fn finish(mut self, notes: &mut Vec<String>) -> SampleTrace {
        let expression = self.formula.text().to_owned();
        if let Some((frame, error)) = self.failure {
            notes.push(format!("`{expression}` is null at frame {frame}: {}", error.message));
        }
        if !self.changes.is_multiple_of(self.stride) {
            self.points.push(self.latest.clone());
        }
        let changed = self.changes > 0;
        let (min, max) = self.range.filter(|_| changed).unzip();
        let point = |(frame, value): (i32, Value)| Value::list([Kind::Integer(frame.into()).into(), value]);
        let series = self.points.into_iter().filter(|_| changed).map(point).collect();
        SampleTrace { expression, value: Some(self.latest.1), min, max, series, changes: self.changes }
    }
}
