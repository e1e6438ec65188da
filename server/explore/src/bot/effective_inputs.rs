//! Reduces a route to the inputs that had an effect, and repeats them without the wandering in between.

use glam::Vec3;
use rustc_hash::FxHashMap;

use super::steering::STEP;
use super::{Bot, Played};
use crate::launcher::GameLauncher;
use crate::route::Move;

/// A variable that changes more often than this without any input is treated as a clock.
const MAX_SPONTANEOUS_CHANGES: u32 = 2;
/// The player has arrived when it is within this many cells of a point.
const NEAR_ENOUGH: f32 = 0.4;
const TRIES: u32 = 6;

/// A press, a click or a visit to a position that changed the game's state.
#[derive(Clone)]
pub(crate) struct EffectiveInput {
    step: Move,
    at: Option<Vec3>,
}

impl<S: GameLauncher> Bot<'_, S> {
    /// Plays the moves, and lists the effective inputs of their last scene. The final press is always included.
    pub(crate) async fn find_effective_inputs(&mut self, moves: &[Move], inputs: &mut Vec<EffectiveInput>) -> Played {
        let mut changes = FxHashMap::<u64, u32>::default();
        let mut last_had_no_effect = false;
        for step in moves.iter().flat_map(|step| step.in_parts(self.ticks(STEP))).collect::<Vec<_>>() {
            let locomotion =
                self.level_and_player().map_or(0, |(level, _)| level.controls.movement() | level.controls.jumps());
            let press = Move { held: step.held & !self.state.held & !locomotion, ..step.clone() };
            let is_press = press.held != 0 || press.mouse.is_some();
            if is_press {
                inputs.truncate(inputs.len() - usize::from(last_had_no_effect));
                inputs.push(EffectiveInput { at: self.position().filter(|_| press.mouse.is_none()), step: press });
            }
            let (values, scene) = (self.state.values.clone(), self.state.scene.clone());
            let frame = self.state.frame;
            self.play_move(step).await?;
            let changed =
                self.state.values.iter().filter(|(key, value)| values.get(key).is_some_and(|it| it != *value));
            let changed: Vec<_> = changed.map(|(key, _)| *key).collect();
            if self.state.scene != scene {
                inputs.clear();
                last_had_no_effect = false;
            } else if is_press {
                last_had_no_effect = changed.is_empty() && self.state.ui_changed_at <= frame;
            } else {
                changed.iter().for_each(|key| *changes.entry(*key).or_default() += 1);
                if changed.iter().any(|key| changes[key] <= MAX_SPONTANEOUS_CHANGES) {
                    inputs.push(EffectiveInput { step: Move::default(), at: self.position() });
                    last_had_no_effect = false;
                }
            }
        }
        Ok(())
    }

    /// Steers straight to the position of each input in turn, and repeats the input there.
    pub(crate) async fn play_effective_inputs(&mut self, inputs: &[EffectiveInput]) -> Played {
        self.play_return_route().await?;
        for EffectiveInput { step, at } in inputs {
            let is_far = |at: &Vec3| self.position().is_some_and(|here| here.distance(*at) > NEAR_ENOUGH);
            if let Some(at) = at.filter(is_far) {
                self.travel_to(at).await?;
            }
            self.tap(step, 0.05).await?;
        }
        self.hold(0, 0.5).await
    }

    pub(super) async fn travel_to(&mut self, point: Vec3) -> Played {
        for tries in 0..TRIES {
            if self.visit(point, tries / 2).await? {
                break;
            }
        }
        Ok(())
    }

    fn position(&self) -> Option<Vec3> {
        self.level_and_player().map(|(_, body)| body.position)
    }
}
