//! What is to be done before which frame.

use std::collections::VecDeque;

use theatre_schema::play_moves_request::InputStep;
use theatre_schema::timed_input::What;
use theatre_schema::{Error, Gesture, Request, Result, TimedInput};

use super::input::{self, Delivery, Input};
use crate::clock::{frame, process_frame};

pub(super) enum Move {
    Input(Input),
    Action(Request),
}

pub(super) struct Due {
    /// The first frame that it acts on.
    frame: i64,
    /// The same, for the first move of its gesture.
    begins: i64,
    /// What is exactly known of a recorded input.
    process_frame: Option<i32>,
    pub(super) delivery: Delivery,
    pub(super) what: Move,
}

#[derive(Default)]
pub(super) struct Schedule(VecDeque<Due>);

impl Schedule {
    /// Counts from the coming frame.
    pub(super) fn of_gestures(gestures: &[Gesture]) -> Result<Self> {
        let mut moves = Vec::new();
        for (index, gesture) in gestures.iter().enumerate() {
            let begins = i64::from(frame()) + 1 + i64::from(gesture.frame);
            moves.extend(expand(gesture, begins).map_err(at(format!("inputs[{index}]")))?);
        }
        Ok(Self::sorted(moves))
    }

    pub(super) fn of_timed_inputs(timed_inputs: Vec<TimedInput>) -> Result<Self> {
        let mut moves = Vec::new();
        for timed_input in timed_inputs {
            let frame = i64::from(timed_input.frame);
            let delivery = if timed_input.queued { Delivery::Queued } else { Delivery::AtOnce };
            let single =
                |what| vec![Due { frame, begins: frame, process_frame: timed_input.process_frame, delivery, what }];
            let expanded = match timed_input.what {
                Some(What::Gesture(gesture)) => expand(&gesture, frame),
                Some(What::Event(text)) => input::parse(&text).map(|input| {
                    single(Move::Input(if timed_input.process_frame.is_some() { input.into_recorded() } else { input }))
                }),
                Some(What::Action(request)) => Ok(single(Move::Action(request))),
                None => Ok(Vec::new()),
            };
            moves.extend(expanded.map_err(at(format!("The input for frame {frame}")))?);
        }
        Ok(Self::sorted(moves))
    }

    /// In the order that the same input has as timed_inputs. `down` is what has been pressed, each with its release.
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
            let due = |input| Due { frame, begins, process_frame: None, delivery, what: Move::Input(input) };
            moves.extend(inputs.into_iter().map(due));
            moves.extend(step.once.as_ref().map(|once| expand(once, frame)).transpose()?.unwrap_or_default());
            frame += i64::from(step.ticks);
        }
        Ok(Self(moves.into()))
    }

    /// A key that is let go and pressed again before the same frame ends up pressed.
    fn sorted(mut moves: Vec<Due>) -> Self {
        moves.sort_by_key(|due| (due.frame, due.begins));
        Self(moves.into())
    }

    pub(super) fn next_due(&mut self) -> Option<Due> {
        self.0.pop_front_if(|due| match due.process_frame {
            Some(own) => own <= process_frame(),
            None => due.frame <= i64::from(frame()) + 1,
        })
    }

    /// The releases of what is still held, and whether any gesture never began.
    pub(super) fn abandon(self) -> (Vec<Input>, bool) {
        let (begun, unsent): (Vec<_>, Vec<_>) = self.0.into_iter().partition(|due| due.begins <= i64::from(frame()));
        let release = |due: Due| match due.what {
            Move::Input(input) if input.is_release() => Some(input),
            _ => None,
        };
        (begun.into_iter().filter_map(release).collect(), !unsent.is_empty())
    }
}

fn expand(gesture: &Gesture, begins: i64) -> Result<Vec<Due>> {
    let due = |(delay, input): (u32, Input)| {
        let (frame, what) = (begins + i64::from(delay), Move::Input(input));
        Due { frame, begins, process_frame: None, delivery: Delivery::Queued, what }
    };
    Ok(input::expand(gesture)?.into_iter().map(due).collect())
}

fn at(place: String) -> impl Fn(Error) -> Error {
    move |error| Error { message: format!("{place}: {}", error.message), ..error }
}
