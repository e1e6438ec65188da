//! `game_step`: a run of ticks with input, a condition to stop at, and values to follow.

use std::mem::take;

use theatre_schema::engine::{GameStepHandler, Responder};
use theatre_schema::{Error, ErrorCode, RecentEvent, Result, StepEvent, StepRequest, Stepped, StoppedBy};

use super::Driver;
use super::code::Formula;
use super::schedule::Schedule;
use super::trace::Trace;
use crate::clock::frame;

const MAX_INPUTS: usize = 10_000;

pub(super) struct Step {
    plan: Plan,
    pub(super) inputs: Schedule,
    from: i32,
    /// The last frame that was looked at. In a game that the user started, not every drawn frame has a tick.
    seen: i32,
    responder: Responder<Stepped>,
}

struct Plan {
    frames: u32,
    until: Option<Formula>,
    traces: Vec<Trace>,
}

impl Step {
    /// How the step has ended, if it has.
    pub(super) fn observe(&mut self) -> Option<Result<StoppedBy>> {
        if self.responder.is_cancelled() {
            return Some(Ok(StoppedBy::Frames));
        }
        if std::mem::replace(&mut self.seen, frame()) == frame() {
            return None;
        }
        self.plan.traces.iter_mut().for_each(Trace::sample);
        match self.plan.until.as_mut().map(Formula::evaluate) {
            Some(Err(error)) => Some(Err(error)),
            Some(Ok(value)) if value.booleanize() => Some(Ok(StoppedBy::Until)),
            _ => (frame() - self.from >= self.plan.frames as i32).then_some(Ok(StoppedBy::Frames)),
        }
    }
}

impl GameStepHandler for Driver<'_> {
    fn step(&mut self, request: StepRequest, responder: Responder<Stepped>) {
        match self.plan(&request) {
            Ok((plan, inputs)) => {
                if !request.inputs.is_empty() {
                    self.drive.take_over();
                }
                self.clock.begin_step();
                self.drive.step = Some(Step { plan, inputs, from: frame(), seen: frame(), responder });
            }
            Err(error) => responder.send(Err(error)),
        }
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
        let traces = request.sample.iter().map(|text| Trace::begin(text)).collect::<Result<_>>()?;
        let mut until = (!request.until.trim().is_empty()).then(|| Formula::parse(&request.until, None)).transpose()?;
        self.drive.notes.clear();
        if let Some(until) = &mut until {
            if until.evaluate()?.booleanize() {
                self.drive.note("`until` was true before the first tick.".into());
            }
            if let Some(missing) = until.missing_node() {
                self.drive.note(format!("When the step began: {missing}"));
            }
        }
        Ok((Plan { frames: request.frames, until, traces }, inputs))
    }

    pub(super) fn end_step(&mut self, outcome: Result<StoppedBy>) {
        let Some(Step { plan, inputs, from, responder, .. }) = self.drive.step.take() else { return };
        self.clock.end_step();
        let (releases, any_unsent) = inputs.abandon();
        // At exit the tree may be gone.
        if outcome != Ok(StoppedBy::Exit) {
            releases.into_iter().for_each(|release| drop(self.drive.injector.deliver(release)));
        }
        if any_unsent {
            self.drive.note("The step ended before every input was sent.".into());
        }
        let frames_run = (frame() - from) as u32;
        let events = self.events_after(from);
        let mut notes = take(&mut self.drive.notes);
        let samples = plan.traces.into_iter().map(|trace| trace.finish(&mut notes)).collect();
        let stepped = |stopped_by: StoppedBy| Stepped {
            frame: frame(),
            frames_run,
            stopped_by: stopped_by.into(),
            samples,
            notes,
            failed_inputs: take(&mut self.drive.failed_inputs),
            events,
            unlisted_events: 0,
        };
        responder.send(outcome.map(stepped).map_err(|error| Error {
            message: format!("{} The step stopped at frame {}, after {frames_run} ticks.", error.message, frame()),
            ..error
        }));
    }

    /// Also those of the releases at the step's end, which belong to the frame after it.
    fn events_after(&mut self, from: i32) -> Vec<StepEvent> {
        let mut events = self.capture.events_since(from, usize::MAX);
        let coming = (frame() + 1, events.iter().filter(|event| event.frame > frame()).count());
        let (told_frame, told) = std::mem::replace(&mut self.drive.told, coming);
        events.drain(..events.iter().take(told).take_while(|event| event.frame == told_frame).count());
        if !self.capture.remembers_since(from) {
            self.drive.note("Only the latest events are listed; `clips_sql` has them all.".into());
        }
        let reported = |event: RecentEvent| StepEvent {
            frame: event.frame,
            kind: event.kind,
            node: event.node,
            name: event.name,
            other: event.other,
            data: event.data,
            ..StepEvent::default()
        };
        events.into_iter().map(reported).collect()
    }
}
