//! A route is all of the input since a game's start, as a list of moves.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use theatre_schema::play_moves_request::InputStep;
use theatre_schema::{Gesture, PlayMovesRequest, PointerButton};

/// The first frame that can get input, because a game runs one tick before the explorer connects.
const FIRST_FRAME: i32 = 2;

/// A set of controls, with one bit for each index into the input space.
pub(crate) type Held = u64;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Control {
    Action(String),
    Key(String),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum MouseInput {
    Click(String),
    ClickAt([i32; 2]),
    Look([i32; 2]),
}

/// The input during some ticks. A move that uses the mouse lasts at least two, so that its click can finish.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Move {
    pub(crate) ticks: u32,
    pub(crate) held: Held,
    #[serde(rename = "pointing")]
    pub(crate) mouse: Option<MouseInput>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Route(pub(crate) Vec<Move>);

pub(crate) fn indices_of(held: Held) -> impl Iterator<Item = usize> + Clone {
    (0..Held::BITS as usize).filter(move |index| held >> index & 1 == 1)
}

impl Control {
    pub(crate) fn name(&self) -> &str {
        let (Self::Action(name) | Self::Key(name)) = self;
        name
    }
}

impl Move {
    pub(crate) fn holding(held: Held, ticks: u32) -> Self {
        Self { ticks, held, mouse: None }
    }

    /// Splits the move into moves of at most `ticks`, which must be at least two.
    pub(crate) fn in_parts(&self, ticks: u32) -> impl Iterator<Item = Self> {
        (0..self.ticks).step_by(ticks as usize).map(move |start| Self {
            ticks: ticks.min(self.ticks - start),
            held: self.held,
            mouse: self.mouse.clone().filter(|_| start == 0),
        })
    }

    fn to_step(&self, controls: &[Control]) -> InputStep {
        let none = Gesture::default;
        let held = indices_of(self.held).map(|index| match controls[index].clone() {
            Control::Action(action) => Gesture { action, ..none() },
            Control::Key(key) => Gesture { key, ..none() },
        });
        let once = self.mouse.clone().map(|mouse| match mouse {
            MouseInput::Click(click) => Gesture { click, ..none() },
            MouseInput::ClickAt(at) => {
                Gesture { mouse_button: PointerButton::Left.into(), position: at.map(f64::from).into(), ..none() }
            }
            MouseInput::Look(by) => Gesture { mouse_motion: by.map(f64::from).into(), ..none() },
        });
        InputStep { ticks: self.ticks, held: held.collect(), once }
    }
}

impl Route {
    pub(crate) fn ticks(&self) -> u32 {
        self.0.iter().map(|step| step.ticks).sum()
    }

    pub fn last_frame(&self) -> i32 {
        FIRST_FRAME - 1 + self.ticks() as i32
    }

    /// Counts the presses and clicks.
    pub fn inputs(&self) -> u32 {
        let before = [0].into_iter().chain(self.0.iter().map(|step| step.held));
        let count =
            |(step, before): (&Move, Held)| (step.held & !before).count_ones() + u32::from(step.mouse.is_some());
        self.0.iter().zip(before).map(count).sum()
    }

    pub(crate) fn up_to(&self, frame: i32) -> Self {
        let mut left = (frame + 1 - FIRST_FRAME).max(0) as u32;
        let cut = |step: &Move| {
            let ticks = step.ticks.min(left);
            left -= ticks;
            (ticks > 0).then(|| Move { ticks: ticks.max(if step.mouse.is_some() { 2 } else { 0 }), ..step.clone() })
        };
        Self(self.0.iter().map_while(cut).collect())
    }

    pub(crate) fn then(&self, rest: &[Move]) -> Self {
        Self([&self.0, rest].concat())
    }

    /// Removes a range of inputs. They are numbered by control and then by time, so a range holds similar inputs.
    pub(crate) fn without_inputs(&self, dropped: Range<usize>) -> Self {
        let (mut moves, mut count) = (self.0.clone(), 0);
        for bit in indices_of(self.0.iter().fold(0, |used, step| used | step.held)).map(|index| 1 << index) {
            for press in moves.split_mut(|step| step.held & bit == 0).filter(|press| !press.is_empty()) {
                press.iter_mut().filter(|_| dropped.contains(&count)).for_each(|step| step.held &= !bit);
                count += 1;
            }
        }
        for step in moves.iter_mut().filter(|step| step.mouse.is_some()) {
            step.mouse.take_if(|_| dropped.contains(&count));
            count += 1;
        }
        Self(moves)
    }

    /// Merges consecutive moves that hold the same controls.
    pub(crate) fn joined(mut self) -> Self {
        self.0.dedup_by(|next, step| {
            let is_same = next.held == step.held && next.mouse.is_none();
            step.ticks += if is_same { next.ticks } else { 0 };
            is_same
        });
        self
    }

    pub(crate) fn request(&self, controls: &[Control]) -> PlayMovesRequest {
        let steps = self.0.iter().map(|step| step.to_step(controls)).collect();
        PlayMovesRequest { steps, ..PlayMovesRequest::default() }
    }

    /// Converts the route into the `inputs` of a scenario.
    pub fn entries(&self, controls: &[Control]) -> Vec<Value> {
        let (mut entries, mut frame, mut before) = (Vec::new(), FIRST_FRAME as u32, 0);
        for (place, step) in self.0.iter().enumerate() {
            for index in indices_of(step.held & !before) {
                let during = self.0[place..].iter().take_while(|later| later.held >> index & 1 == 1);
                let hold: u32 = during.map(|later| later.ticks).sum();
                entries.push(match &controls[index] {
                    Control::Action(action) => json!({"frame": frame, "action": action, "hold": hold}),
                    Control::Key(key) => json!({"frame": frame, "key": key, "hold": hold}),
                });
            }
            entries.extend(step.mouse.iter().map(|mouse| match mouse {
                MouseInput::Click(node) => json!({"frame": frame, "click": node}),
                MouseInput::ClickAt(at) => json!({"frame": frame, "mouse_button": "left", "position": at}),
                MouseInput::Look(by) => json!({"frame": frame, "mouse_motion": by}),
            }));
            (frame, before) = (frame + step.ticks, step.held);
        }
        entries
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn routes() -> impl Strategy<Value = Route> {
        let step = (2..9u32, 0..8u64, prop::option::weighted(0.2, Just(MouseInput::Look([1, 2]))));
        let step = step.prop_map(|(ticks, held, mouse)| Move { ticks, held, mouse });
        prop::collection::vec(step, 0..20).prop_map(Route)
    }

    fn controls() -> Vec<Control> {
        ["0", "1", "2"].map(|name| Control::Action(name.into())).into()
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_scenario_holds_each_control_for_the_same_ticks_as_its_route(route in routes()) {
            let mut held = vec![0; route.ticks() as usize];
            let entries = route.entries(&controls());
            for entry in entries.iter().filter(|entry| entry["action"].is_string()) {
                let [frame, hold] = ["frame", "hold"].map(|key| entry[key].as_u64().unwrap() as usize);
                let bit = 1 << entry["action"].as_str().unwrap().parse::<u32>().unwrap();
                held[frame - 2..][..hold].iter_mut().for_each(|tick| *tick += bit);
            }
            let expected: Vec<Held> = route.0.iter().flat_map(|step| vec![step.held; step.ticks as usize]).collect();
            prop_assert_eq!(held, expected);
            prop_assert_eq!(entries.len() as u32, route.inputs());
            prop_assert_eq!(route.joined().entries(&controls()), entries);
        }

        #[test]
        fn dropping_inputs_leaves_the_others_as_they_were(route in routes(), first in 0..9usize, count in 0..9usize) {
            let (all, left) = (route.entries(&controls()), route.without_inputs(first..first + count).entries(&controls()));
            prop_assert_eq!(all.len() - left.len(), count.min(all.len().saturating_sub(first)));
            prop_assert!(left.iter().all(|entry| all.contains(entry)));
        }

        #[test]
        fn a_cut_route_ends_at_its_frame_or_with_the_click_that_began_there(route in routes(), frame in 1..100) {
            let (cut, wanted) = (route.up_to(frame), frame.min(route.last_frame()));
            let is_click = cut.0.last().is_some_and(|last| last.mouse.is_some());
            prop_assert!(cut.last_frame() == wanted || is_click && cut.last_frame() == wanted + 1);
        }
    }
}
