//! What is to be done before which frame.

use std::collections::VecDeque;

use theatre_schema::cue::What;
use theatre_schema::{Cue, Error, Gesture, Request, Result};

use super::input::{self, Input};
use crate::clock::frame;

pub(super) enum Move {
    Input(Input),
    Action(Request),
}

pub(super) struct Due {
    /// The first frame that it acts on.
    frame: i64,
    /// The same, for the first move of its gesture.
    begins: i64,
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

    pub(super) fn of_cues(cues: Vec<Cue>) -> Result<Self> {
        let mut moves = Vec::new();
        for cue in cues {
            let frame = i64::from(cue.frame);
            let single = |what| vec![Due { frame, begins: frame, what }];
            let expanded = match cue.what {
                Some(What::Gesture(gesture)) => expand(&gesture, frame),
                Some(What::Event(text)) => input::parse(&text).map(|input| single(Move::Input(input))),
                Some(What::Action(request)) => Ok(single(Move::Action(request))),
                None => Ok(Vec::new()),
            };
            moves.extend(expanded.map_err(at(format!("The input for frame {frame}")))?);
        }
        Ok(Self::sorted(moves))
    }

    /// A key that is let go and pressed again before the same frame ends up pressed.
    fn sorted(mut moves: Vec<Due>) -> Self {
        moves.sort_by_key(|due| (due.frame, due.begins));
        Self(moves.into())
    }

    pub(super) fn next_due(&mut self) -> Option<Due> {
        self.0.pop_front_if(|due| due.frame <= i64::from(frame()) + 1)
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
    let due = |(delay, input): (u32, Input)| Due { frame: begins + i64::from(delay), begins, what: Move::Input(input) };
    Ok(input::expand(gesture)?.into_iter().map(due).collect())
}

fn at(place: String) -> impl Fn(Error) -> Error {
    move |error| Error { message: format!("{place}: {}", error.message), ..error }
}
