//! `game_step`: a run of ticks with input, a condition to stop at, and values to follow. The game
//! logs all that happens in it, and the server makes that brief.

use std::mem::take;

use theatre_schema::engine::{GameStepHandler, Responder};
use theatre_schema::step_log::{Change, Doubt};
use theatre_schema::{Click, Error, ErrorCode, RecentEvent, Result, StepLog, StepRequest, Stepped, StoppedBy};

use super::Driver;
use super::code::{Formula, UnknownName};
use super::input::Delivery;
use super::outbox::Outbox;
use super::sample::Sample;
use super::schedule::Schedule;
use crate::capture::Capture;
use crate::clock::frame;

const MAX_INPUTS: usize = 10_000;

pub(super) struct Step {
    plan: Plan,
    pub(super) inputs: Schedule,
    pub(super) from: i32,
    /// The last frame that was looked at. Not every process frame has a tick.
    seen: i32,
    changes: Outbox<Change>,
    events: Outbox<RecentEvent>,
    pub(super) clicks: Outbox<Click>,
    /// What was known before the first tick.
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
        let mut formula = Formula::parse(expression, None)?;
        Ok(Self { was_true: formula.evaluate()?.booleanize(), unknown_at_start: formula.unknown_names(), formula })
    }

    /// To wait for a node to go is no unknown.
    fn doubts(&self) -> Vec<Doubt> {
        let at_start = self
            .unknown_at_start
            .iter()
            .map(|unknown| Doubt { at_start: true, ..self.formula.doubt(unknown.error.clone()) });
        let is_new = |unknown: &UnknownName| {
            !unknown.may_appear_later() && !self.unknown_at_start.iter().any(|first| first.is_same_as(unknown))
        };
        at_start
            .chain(
                self.formula
                    .unknown_names()
                    .into_iter()
                    .filter(is_new)
                    .map(|unknown| self.formula.doubt(unknown.error)),
            )
            .collect()
    }
}

impl Step {
    /// How the step has ended, if it has.
    pub(super) fn observe(&mut self, capture: &Capture) -> Option<Result<StoppedBy>> {
        if self.responder.is_cancelled() {
            return Some(Ok(StoppedBy::Frames));
        }
        if std::mem::replace(&mut self.seen, frame()) == frame() {
            return None;
        }
        self.events.extend(capture.take_step_events());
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
            sounds: self.drive.sounds.that_ran_on(),
            ..StepLog::default()
        };
        let (mut changes, events, clicks) = (Outbox::default(), Outbox::default(), Outbox::default());
        changes.extend(plan.samples.iter().zip(0..).map(|(sample, place)| change(sample, place)));
        self.clock.begin_step();
        self.capture.step_begins();
        let (from, seen) = (frame(), frame());
        self.drive.step = Some(Step { plan, inputs, from, seen, changes, events, clicks, opening, responder });
    }
}

impl Driver<'_> {
    /// Finds every mistake that it can before a tick has run, since there is no way back.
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
        let mut doubts = Vec::new();
        // At exit the tree may be gone.
        if outcome != Ok(StoppedBy::Exit) {
            doubts.extend(step.plan.until.iter().flat_map(Until::doubts));
            doubts.extend(step.plan.samples.iter().flat_map(Sample::doubts));
            releases.into_iter().for_each(|release| drop(self.drive.injector.deliver(release, Delivery::AtOnce)));
        }
        step.events.extend(self.capture.step_ends());
        let (log, frames_run) = (StepLog { inputs_unsent, doubts, ..step.take_log() }, (frame() - step.from) as u32);
        let stepped = |stopped_by: StoppedBy| Stepped {
            frame: frame(),
            frames_run,
            stopped_by: stopped_by.into(),
            samples: step.plan.samples.into_iter().map(Sample::finish).collect(),
            failed_inputs: take(&mut self.drive.failed_inputs),
            log: Some(log),
            ..Stepped::default()
        };
        step.responder.send(outcome.map(stepped).map_err(|error| Error {
            message: format!("{} The step stopped at frame {}, after {frames_run} ticks.", error.message, frame()),
            ..error
        }));
    }
}
