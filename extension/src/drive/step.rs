//! Carries out `game_step`: it runs ticks with input, stops at a condition, and samples values. The game logs
//! everything that happens, and the server summarises the log.

use std::mem::take;

use theatre_schema::engine::{GameStepHandler, Responder};
use theatre_schema::step_log::{Change, ExpressionWarning};
use theatre_schema::{Click, Error, ErrorCode, RecentEvent, Result, StepLog, StepRequest, Stepped, StoppedBy};

use super::Driver;
use super::code::{Formula, UnknownName};
use super::input::Delivery;
use super::outbox::Outbox;
use super::sample::Sample;
use super::schedule::Schedule;
use super::waiting::waiting_for;
use crate::capture::{Capture, StepSpan};
use crate::clock::frame;

const MAX_INPUTS: usize = 10_000;

pub(super) struct Step {
    plan: Plan,
    pub(super) inputs: Schedule,
    pub(super) from: i32,
    /// The last frame that was observed. It is needed because some process frames have no tick.
    seen: i32,
    /// How the step ends, from the evaluation of its last frame until that frame has been recorded.
    outcome: Option<Result<StoppedBy>>,
    changes: Outbox<Change>,
    events: Outbox<RecentEvent>,
    pub(super) clicks: Outbox<Click>,
    /// The part of the log that was known before the first tick.
    opening: StepLog,
    responder: Responder<Stepped>,
}

struct Plan {
    frames: u32,
    until: Option<Until>,
    samples: Vec<Sample>,
}

struct Until {
    formula: Formula,
    was_true: bool,
    unknown_at_start: Vec<UnknownName>,
}

impl Until {
    fn begin(expression: &str) -> Result<Self> {
        let mut formula = Formula::parse_for_now(expression, None)?;
        Ok(Self { was_true: formula.evaluate()?.booleanize(), unknown_at_start: formula.unknown_names(), formula })
    }

    /// Gives the warnings about the condition. A node that disappears causes none, since the step may be waiting for
    /// that.
    fn warnings(&self) -> Vec<ExpressionWarning> {
        let warning = |unknown: &UnknownName, at_start| ExpressionWarning {
            at_start,
            ..self.formula.warning(unknown.error.clone())
        };
        let mut unknown_now = self.formula.unknown_names();
        unknown_now.retain(|unknown| !unknown.may_appear_later() && !unknown.is_among(&self.unknown_at_start));
        let at_start = self.unknown_at_start.iter().map(|unknown| warning(unknown, true));
        at_start.chain(unknown_now.iter().map(|unknown| warning(unknown, false))).collect()
    }
}

impl Step {
    /// Says whether the step ends with this frame.
    pub(super) fn evaluate(&mut self) -> bool {
        self.outcome = self.read_expressions();
        self.outcome.is_some()
    }

    /// Takes the recorded frame's events, and gives how the step has ended, if it has.
    pub(super) fn observe(&mut self, capture: &Capture) -> Option<Result<StoppedBy>> {
        self.events.extend(capture.take_step_events());
        self.outcome.take()
    }

    fn read_expressions(&mut self) -> Option<Result<StoppedBy>> {
        if self.responder.is_cancelled() {
            return Some(Ok(StoppedBy::Frames));
        }
        if std::mem::replace(&mut self.seen, frame()) == frame() {
            return None;
        }
        for (sample, place) in self.plan.samples.iter_mut().zip(0..) {
            if sample.update() {
                self.changes.extend([change(sample, place)]);
            }
        }
        match self.plan.until.as_mut().map(|until| until.formula.evaluate()) {
            Some(Err(error)) => Some(Err(error)),
            Some(Ok(value)) if value.booleanize() => Some(Ok(StoppedBy::Until)),
            _ if frame() - self.from >= self.plan.frames as i32 => Some(Ok(StoppedBy::Frames)),
            _ => None,
        }
    }

    pub(super) fn take_log(&mut self) -> StepLog {
        let ((changes, dropped_changes), (events, dropped_events)) = (self.changes.take(), self.events.take());
        let (from_frame, (clicks, _)) = (Some(self.from), self.clicks.take());
        StepLog { from_frame, changes, dropped_changes, events, dropped_events, clicks, ..take(&mut self.opening) }
    }
}

fn change(sample: &Sample, place: u32) -> Change {
    Change { sample: place, frame: frame(), value: Some(sample.latest.clone()) }
}

impl GameStepHandler for Driver<'_> {
    fn step(&mut self, request: StepRequest, responder: Responder<Stepped>) {
        let (plan, inputs) = match self.plan(&request) {
            Ok(planned) => planned,
            Err(error) => return responder.send(Err(error)),
        };
        if !request.inputs.is_empty() {
            self.drive.take_over();
        }
        let opening = StepLog {
            until_was_true: plan.until.as_ref().is_some_and(|until| until.was_true),
            enumerations: plan.samples.iter().filter_map(Sample::enumeration).collect(),
            ..StepLog::default()
        };
        let (mut changes, events, clicks) = (Outbox::default(), Outbox::default(), Outbox::default());
        changes.extend(plan.samples.iter().zip(0..).map(|(sample, place)| change(sample, place)));
        self.clock.begin_step();
        let (from, seen, outcome) = (frame(), frame(), None);
        let (last, has_condition) = (from.saturating_add_unsigned(plan.frames), plan.until.is_some());
        self.capture.step_begins(StepSpan { from, last, has_condition });
        self.drive.step = Some(Step { plan, inputs, from, seen, outcome, changes, events, clicks, opening, responder });
    }
}

impl Driver<'_> {
    /// Checks the request as far as possible before any tick runs, because ticks cannot be undone.
    fn plan(&mut self, request: &StepRequest) -> Result<(Plan, Schedule)> {
        if self.drive.step.is_some() {
            return Err(Error::invalid("The game is already being stepped.").suggest("Wait for that call to end."));
        }
        if request.inputs.len() > MAX_INPUTS {
            return Err(Error::new(ErrorCode::LimitExceeded, format!("A step takes at most {MAX_INPUTS} inputs."))
                .suggest("Split it into several."));
        }
        if let Some(late) = request.inputs.iter().position(|input| input.frame >= request.frames) {
            return Err(Error::invalid(format!("inputs[{late}] would come after the last tick."))
                .suggest("Its `frame` counts from 0 at the start of this call, and must be less than `frames`."));
        }
        let inputs = Schedule::of_gestures(&request.inputs)?;
        let samples = request.sample.iter().map(|text| Sample::begin(text)).collect::<Result<_>>()?;
        let until = if request.until.trim().is_empty() { None } else { Some(Until::begin(&request.until)?) };
        Ok((Plan { frames: request.frames, until, samples }, inputs))
    }

    pub(super) fn end_step(&mut self, outcome: Result<StoppedBy>) {
        let Some(mut step) = self.drive.step.take() else { return };
        self.clock.end_step();
        let (releases, inputs_unsent) = take(&mut step.inputs).abandon();
        let mut warnings = Vec::new();
        // At exit the tree may be gone.
        if outcome != Ok(StoppedBy::Exit) {
            warnings.extend(step.plan.until.iter().flat_map(Until::warnings));
            warnings.extend(step.plan.samples.iter().flat_map(Sample::warnings));
            releases.into_iter().for_each(|release| drop(self.drive.injector.deliver(release, Delivery::AtOnce)));
        }
        step.events.extend(self.capture.step_ends());
        let (log, frames_run) = (StepLog { inputs_unsent, warnings, ..step.take_log() }, (frame() - step.from) as u32);
        let stepped = |stopped_by: StoppedBy| Stepped {
            frame: frame(),
            frames_run,
            stopped_by: stopped_by.into(),
            samples: step.plan.samples.into_iter().map(Sample::finish).collect(),
            failed_inputs: take(&mut self.drive.failed_inputs),
            log: Some(log),
            waiting_for: if stopped_by == StoppedBy::Exit { Vec::new() } else { waiting_for() },
            ..Stepped::default()
        };
        step.responder.send(outcome.map(stepped).map_err(|error| Error {
            message: format!("{} The step stopped at frame {}, after {frames_run} ticks.", error.message, frame()),
            ..error
        }));
    }
}
