//! An expression that is evaluated after each tick of a step.

use prost::Message;
use theatre_background::secrets;
use theatre_schema::step_log::ExpressionWarning;
use theatre_schema::{Enumeration, Result, SampleTrace, Variant as Value};

use super::code::{Formula, UnknownName};
use crate::clock::frame;
use crate::objects::Changes;
use theatre_engine::value::{Limits, encode};

pub(super) struct Sample {
    formula: Formula,
    pub(super) latest: Value,
    /// The latest value without the members of its objects.
    bare: Value,
    changes: Changes,
    has_changed: bool,
    unknown_at_start: Vec<UnknownName>,
    first_failure: Option<ExpressionWarning>,
}

impl Sample {
    pub(super) fn begin(expression: &str) -> Result<Self> {
        let mut formula = Formula::parse_for_now(expression, None)?;
        let (bare, mut changes) = (encode(&formula.evaluate()?, Limits::BRIEF), Changes::default());
        let latest = changes.with_members(bare.clone(), false);
        Ok(Self {
            unknown_at_start: formula.unknown_names(),
            formula,
            latest,
            bare,
            changes,
            has_changed: false,
            first_failure: None,
        })
    }

    /// Evaluates the expression, and says whether its value has changed. A failure gives the value null.
    pub(super) fn update(&mut self) -> bool {
        let value = self.formula.try_evaluate().map(|value| encode(&value, Limits::BRIEF));
        if value.is_none() && self.first_failure.is_none() {
            let warning = self.formula.warning(self.formula.failure());
            self.first_failure = Some(ExpressionWarning { null_at_frame: Some(frame()), ..warning });
        }
        self.bare = value.unwrap_or_default();
        let value = self.changes.with_members(self.bare.clone(), false);
        // The encoded bytes are compared too, so that NaN equals itself.
        let is_new = value != self.latest && value.encode_to_vec() != self.latest.encode_to_vec();
        self.has_changed |= is_new;
        self.latest = value;
        is_new
    }

    /// Gives the warnings about this sample. A node that appeared or disappeared during the step causes none.
    pub(super) fn warnings(&self) -> Vec<ExpressionWarning> {
        if let Some(failure) = &self.first_failure {
            return vec![failure.clone()];
        }
        let is_suspect = |unknown: &UnknownName| {
            !unknown.may_appear_later() || !self.has_changed && unknown.is_among(&self.unknown_at_start)
        };
        let suspects = self.formula.unknown_names().into_iter().filter(is_suspect);
        suspects.map(|unknown| self.formula.warning(unknown.error)).collect()
    }

    pub(super) fn enumeration(&self) -> Option<Enumeration> {
        self.formula.enumeration()
    }

    /// Gives the sample's result. The server fills in the other fields.
    pub(super) fn finish(mut self) -> SampleTrace {
        let expression = secrets::mask(self.formula.text().into());
        SampleTrace { expression, value: Some(self.changes.with_members(self.bare, true)), ..SampleTrace::default() }
    }
}
