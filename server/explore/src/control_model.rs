//! Learns which controls move the player and which make it jump, from trials that hold one control at a time.

use glam::Vec3;
use serde::{Deserialize, Serialize};

use crate::random::best;
use crate::route::{Held, indices_of};

/// A wall can hide a control's effect, so each gets two trials, and more until every movement has an opposite.
const TRIALS: u32 = 2;
const MAX_TRIALS: u32 = 6;
/// A trial that moves or raises the player by fewer cells than these had no effect.
const MIN_PUSH: f32 = 0.12;
const MIN_JUMP_HEIGHT: f32 = 0.3;

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct ControlModel {
    effects: Vec<Effect>,
    /// How often a jump in mid-air has failed, or `None` once one has worked.
    #[serde(rename = "vain_air_jumps")]
    failed_air_jumps: Option<u32>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct Effect {
    #[serde(rename = "probes")]
    trials: u32,
    /// `push` sums the control's displacements in camera space, and `effort` sums their lengths.
    push: [f32; 3],
    effort: f32,
    #[serde(rename = "lifts")]
    jumps: u32,
    /// The top speed that the control gave, and the seconds that the player lost in accelerating to it.
    pace: (f32, f32),
}

/// The measured effect of holding one control briefly.
pub(crate) struct Trial {
    pub(crate) seconds: f32,
    /// The displacement and the final velocity are in camera space.
    pub(crate) push: Vec3,
    pub(crate) velocity: Vec3,
    pub(crate) jump_height: f32,
}

impl ControlModel {
    pub(crate) fn of(controls: usize) -> Self {
        Self { effects: vec![Effect::default(); controls], failed_air_jumps: Some(0) }
    }

    pub(crate) fn forget(&mut self) {
        *self = Self::of(self.effects.len());
    }

    pub(crate) fn untried(&self) -> Option<usize> {
        let movement = self.movement();
        let has_opposite =
            |one| indices_of(movement).any(|other| self.direction_of(one).dot(self.direction_of(other)) < -0.7);
        let wanted = if movement != 0 && indices_of(movement).all(has_opposite) { TRIALS } else { MAX_TRIALS };
        let (least_tried, effect) = self.effects.iter().enumerate().min_by_key(|(_, effect)| effect.trials)?;
        (effect.trials < wanted).then_some(least_tried)
    }

    pub(crate) fn count_trial(&mut self, control: usize) {
        self.effects[control].trials += 1;
    }

    pub(crate) fn learn(&mut self, control: usize, &Trial { seconds, push, velocity, jump_height }: &Trial) {
        let effect = &mut self.effects[control];
        if push.length() > MIN_PUSH {
            effect.push = (Vec3::from(effect.push) + push).into();
            effect.effort += push.length();
            if velocity.length() > effect.pace.0 {
                effect.pace = (velocity.length(), (seconds - push.length() / velocity.length()).max(0.0));
            }
        } else if jump_height > MIN_JUMP_HEIGHT {
            effect.jumps += 1;
        }
    }

    /// The controls that always move the player in one direction. A dash, which follows its facing, is not one.
    pub(crate) fn movement(&self) -> Held {
        let hardest = self.effects.iter().map(|it| it.effort / it.trials.max(1) as f32).fold(0.0, f32::max);
        self.controls_where(|it| {
            it.effort / it.trials.max(1) as f32 > hardest / 6.0 && Vec3::from(it.push).length() > 0.8 * it.effort
        })
    }

    pub(crate) fn count_air_jump(&mut self, has_worked: bool) {
        self.failed_air_jumps = self.failed_air_jumps.filter(|_| !has_worked).map(|count| count + 1);
    }

    /// The chance of trying a jump in mid-air. It never reaches zero, because a game may unlock that ability later.
    pub(crate) fn odds_of_air_jump(&self) -> f32 {
        self.failed_air_jumps.map_or(1.0, |count| (2.0 / (1.0 + count as f32)).max(0.03))
    }

    /// The player's top speed, and the seconds by which its velocity lags behind the controls.
    pub(crate) fn pace(&self) -> (f32, f32) {
        let paces = indices_of(self.movement()).map(|index| self.effects[index].pace);
        paces.max_by(|one, other| one.0.total_cmp(&other.0)).unwrap_or_default()
    }

    pub(crate) fn jumps(&self) -> Held {
        let most = self.effects.iter().map(|effect| effect.jumps).max().unwrap_or(0);
        self.controls_where(|effect| effect.jumps * 2 > most) & !self.movement()
    }

    /// The one or two movement controls that best match a direction in camera space.
    pub(crate) fn toward(&self, direction: Vec3) -> Held {
        let (movement, direction) = (indices_of(self.movement()), direction.normalize_or_zero());
        let pairs_with = |one: usize| movement.clone().filter(move |other| one <= *other).map(move |it| (one, it));
        let pairs = movement.clone().flat_map(pairs_with);
        let fit = |(one, other): (usize, usize)| {
            let is_valid = one == other || self.direction_of(one).dot(self.direction_of(other)).abs() < 0.5;
            let fit = (self.direction_of(one) + self.direction_of(other)).normalize_or_zero().dot(direction);
            // When two controls have the same effect, the small penalty makes the first always win.
            is_valid.then_some((1 << one | 1 << other, (fit * 50.0).round() - (one + other) as f32 / 200.0))
        };
        best(pairs.filter_map(fit)).filter(|(_, fit)| *fit > 10.0).map_or(0, |(held, _)| held)
    }

    fn direction_of(&self, control: usize) -> Vec3 {
        Vec3::from(self.effects[control].push).normalize_or_zero()
    }

    fn controls_where(&self, matches: impl Fn(&Effect) -> bool) -> Held {
        self.effects.iter().enumerate().filter(|(_, effect)| matches(effect)).map(|(index, _)| 1 << index).sum()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_dash_is_not_movement_and_a_diagonal_takes_two_controls() {
        let mut model = ControlModel::of(5);
        let trial = |push: Vec3, jump_height| Trial { seconds: 0.5, push, velocity: push * 4.0, jump_height };
        for (control, push, jump_height) in
            [(0, Vec3::X, 0.0), (1, -Vec3::X, 0.0), (2, Vec3::Z, 0.0), (3, Vec3::ZERO, 2.0)]
        {
            model.learn(control, &trial(push, jump_height));
        }
        [Vec3::X, -Vec3::X].into_iter().for_each(|push| model.learn(4, &trial(push, 0.0)));
        assert_eq!([model.movement(), model.jumps()], [0b111, 0b1000]);
        assert_eq!(model.pace(), (4.0, 0.25));
        let directions = [Vec3::new(3.0, 0.0, 0.5), Vec3::new(-1.0, 0.0, 1.0), -Vec3::Z];
        assert_eq!(directions.map(|direction| model.toward(direction)), [0b1, 0b110, 0]);
    }
}
