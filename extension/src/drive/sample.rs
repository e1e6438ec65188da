//! An expression that is evaluated after each tick of a step.

use prost::Message;
use theatre_background::secrets;
use theatre_schema::step_log::Doubt;
use theatre_schema::{Enumeration, Result, SampleTrace, Variant as Value};

use super::code::{Formula, UnknownName};
use crate::clock::frame;
use theatre_engine::value::{Limits, encode};

pub(super) struct Sample {
    formula: Formula,
    pub(super) latest: Value,
    has_changed: bool,
    unknown_at_start: Vec<UnknownName>,
    first_failure: Option<Doubt>,
}

impl Sample {
    pub(super) fn begin(expression: &str) -> Result<Self> {
        let mut formula = Formula::parse(expression, None)?;
        let latest = encode(&formula.evaluate()?, Limits::BRIEF);
        Ok(Self { unknown_at_start: formula.unknown_names(), formula, latest, has_changed: false, first_failure: None })
    }

    /// Whether the value has changed. A failure, as when a node has gone, gives null.
    pub(super) fn update(&mut self) -> bool {
        let value = self.formula.try_evaluate().map(|value| encode(&value, Limits::BRIEF));
        if value.is_none() && self.first_failure.is_none() {
            let doubt = self.formula.doubt(self.formula.failure());
            self.first_failure = Some(Doubt { null_at_frame: Some(frame()), ..doubt });
        }
        let value = value.unwrap_or_default();
        // As bytes, so that NaN is the same as itself.
        let is_new = value != self.latest && value.encode_to_vec() != self.latest.encode_to_vec();
        self.has_changed |= is_new;
        self.latest = value;
        is_new
    }

    /// A node that the expression has seen come or go is no unknown.
    pub(super) fn doubts(&self) -> Vec<Doubt> {
        if let Some(failure) = &self.first_failure {
            return vec![failure.clone()];
        }
        let was_never_there = |unknown: &UnknownName| {
            !self.has_changed && self.unknown_at_start.iter().any(|first| first.is_same_as(unknown))
        };
        let unknown_names = self
            .formula
            .unknown_names()
            .into_iter()
            .filter(|unknown| !unknown.may_appear_later() || was_never_there(unknown));
        unknown_names.map(|unknown| self.formula.doubt(unknown.error)).collect()
    }

    pub(super) fn enumeration(&self) -> Option<Enumeration> {
        self.formula.enumeration()
    }

    /// The server fills in the rest.
    pub(super) fn finish(self) -> SampleTrace {
        let expression = secrets::mask(self.formula.text().into());
        SampleTrace { expression, value: Some(self.latest), ..SampleTrace::default() }
    }
}
