//! Schedules inputs and actions by the frame before which they must happen.

use std::collections::VecDeque;

use theatre_engine::value::within;
use theatre_schema::play_moves_request::InputStep;
use theatre_schema::timed_input::What;
use theatre_schema::{Gesture, Request, Result, TimedInput};

use super::input::{self, Delivery, Input};
use crate::clock::{frame, process_frame};

pub(super) enum Operation {
    Input(Input),
    Action(Request),
}

pub(super) struct Scheduled {
    /// The first frame that it acts on.
    frame: i64,
    /// The first frame of the gesture that it belongs to.
    begins: i64,
    /// The exact process frame of a recorded input.
    process_frame: Option<i32>,
    pub(super) delivery: Delivery,
    pub(super) what: Operation,
}

#[derive(Default)]
pub(super) struct Schedule(VecDeque<Scheduled>);

impl Schedule {
    /// Schedules a step's gestures. Their frames count from the next frame.
    pub(super) fn of_gestures(gestures: &[Gesture]) -> Result<Self> {
        let mut moves = Vec::new();
        for (index, gesture) in gestures.iter().enumerate() {
            let begins = i64::from(frame()) + 1 + i64::from(gesture.frame);
            moves.extend(expand(gesture, begins).map_err(within(format!("inputs[{index}]")))?);
        }
        Ok(Self::sorted(moves))
    }

    pub(super) fn of_timed_inputs(timed_inputs: Vec<TimedInput>) -> Result<Self> {
        let mut moves = Vec::new();
        for timed_input in timed_inputs {
            let frame = i64::from(timed_input.frame);
            let delivery = if timed_input.queued { Delivery::Queued } else { Delivery::AtOnce };
            let single = |what| {
                vec![Scheduled { frame, begins: frame, process_frame: timed_input.process_frame, delivery, what }]
            };
            let expanded = match timed_input.what {
                Some(What::Gesture(gesture)) => expand(&gesture, frame),
                Some(What::Event(text)) => input::parse(&text).map(|input| {
                    single(Operation::Input(if timed_input.process_frame.is_some() {
                        input.into_recorded()
                    } else {
                        input
                    }))
                }),
                Some(What::Action(request)) => Ok(single(Operation::Action(request))),
                None => Ok(Vec::new()),
            };
            moves.extend(expanded.map_err(within(format!("The input for frame {frame}")))?);
        }
        Ok(Self::sorted(moves))
    }

    /// Schedules the steps in the order that their `TimedInput`s would have. `down` has each held input and its
    /// release.
    pub(super) fn of_input_steps(steps: &[InputStep], down: &mut Vec<(Gesture, Input)>) -> Result<Self> {
        let (mut moves, mut frame) = (Vec::new(), i64::from(frame()) + 1);
        for step in steps {
            let released = down.extract_if(.., |(gesture, _)| !step.held.contains(gesture));
            let mut inputs: Vec<_> = released.map(|(_, release)| release).collect();
            for gesture in &step.held {
                if down.iter().all(|(known, _)| known != gesture) {
                    let mut ends = input::expand(gesture)?.into_iter().map(|(_, input)| input);
                    inputs.extend(ends.next());
                    down.extend(ends.next().map(|release| (gesture.clone(), release)));
                }
            }
            let (begins, delivery) = (frame, Delivery::Queued);
            let due = |input| Scheduled { frame, begins, process_frame: None, delivery, what: Operation::Input(input) };
            moves.extend(inputs.into_iter().map(due));
            moves.extend(step.once.as_ref().map(|once| expand(once, frame)).transpose()?.unwrap_or_default());
            frame += i64::from(step.ticks);
        }
        Ok(Self(moves.into()))
    }

    /// Earlier gestures come first, so that a key which is released and pressed before the same frame ends up pressed.
    fn sorted(mut moves: Vec<Scheduled>) -> Self {
        moves.sort_by_key(|due| (due.frame, due.begins));
        Self(moves.into())
    }

    pub(super) fn next_due(&mut self) -> Option<Scheduled> {
        self.0.pop_front_if(|due| match due.process_frame {
            Some(due_frame) => due_frame <= process_frame(),
            None => due.frame <= i64::from(frame()) + 1,
        })
    }

    /// Gives the inputs of a step that are due before the next frame.
    pub(super) fn coming(&self) -> impl Iterator<Item = &Input> {
        self.0.iter().take_while(|due| due.frame <= i64::from(frame()) + 1).filter_map(|due| match &due.what {
            Operation::Input(input) => Some(input),
            Operation::Action(_) => None,
        })
    }

    /// Gives the releases of the inputs that are still held, and says whether any gesture never began.
    pub(super) fn abandon(self) -> (Vec<Input>, bool) {
        let (begun, unsent): (Vec<_>, Vec<_>) = self.0.into_iter().partition(|due| due.begins <= i64::from(frame()));
        let release = |due: Scheduled| match due.what {
            Operation::Input(input) if input.is_release() => Some(input),
            _ => None,
        };
        (begun.into_iter().filter_map(release).collect(), !unsent.is_empty())
    }
}

fn expand(gesture: &Gesture, begins: i64) -> Result<Vec<Scheduled>> {
    let due = |(delay, input): (u32, Input)| {
        let (frame, what) = (begins + i64::from(delay), Operation::Input(input));
        Scheduled { frame, begins, process_frame: None, delivery: Delivery::Queued, what }
    };
    Ok(input::expand(gesture)?.into_iter().map(due).collect())
}
