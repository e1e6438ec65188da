//! An expression that is evaluated after each tick of a step.

use prost::Message;
use theatre_background::secrets;
use theatre_schema::step_log::Doubt;
use theatre_schema::{Enumeration, Result, SampleTrace, Variant as Value};

use super::code::{Formula, Slip};
use crate::clock::frame;
use theatre_engine::value::{Limits, encode};

pub(super) struct Sample {
    formula: Formula,
    pub(super) latest: Value,
    has_changed: bool,
    slips_at_start: Vec<Slip>,
    first_failure: Option<Doubt>,
}

impl Sample {
    pub(super) fn begin(expression: &str) -> Result<Self> {
        let mut formula = Formula::parse(expression, None)?;
        let latest = encode(&formula.evaluate()?, Limits::BRIEF);
        Ok(Self { slips_at_start: formula.slips(), formula, latest, has_changed: false, first_failure: None })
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

    /// A node that the expression has seen come or go is no slip.
    pub(super) fn doubts(&self) -> Vec<Doubt> {
        if let Some(failure) = &self.first_failure {
            return vec![failure.clone()];
        }
        let was_never_there =
            |slip: &Slip| !self.has_changed && self.slips_at_start.iter().any(|first| first.is_like(slip));
        let slips = self.formula.slips().into_iter().filter(|slip| !slip.comes_and_goes() || was_never_there(slip));
        slips.map(|slip| self.formula.doubt(slip.error)).collect()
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
