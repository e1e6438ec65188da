//! Which controls move the player which way, and which lift it, as trying each alone has shown.

use glam::Vec3;
use serde::{Deserialize, Serialize};

use crate::random::best;
use crate::route::{Held, members};

/// A wall can hide what a control does, so each is tried more than once, and again while little is known.
const TRIALS: u32 = 2;
const MAX_TRIALS: u32 = 6;
/// In cells.
const MIN_PUSH: f32 = 0.12;
const MIN_JUMP_HEIGHT: f32 = 0.3;

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct ControlModel {
    effects: Vec<Effect>,
    /// How often a lifter has been pressed in the air in vain, until it has once worked.
    #[serde(rename = "vain_air_jumps")]
    failed_air_jumps: Option<u32>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct Effect {
    #[serde(rename = "probes")]
    trials: u32,
    /// The sum of its pushes, as the camera sees them, and that of their lengths.
    push: [f32; 3],
    effort: f32,
    #[serde(rename = "lifts")]
    jumps: u32,
    /// At the end of its hardest push: the speed, and how many seconds it had lost in getting up to that.
    pace: (f32, f32),
}

/// What holding one control for a moment has done.
pub(crate) struct Trial {
    pub(crate) seconds: f32,
    /// Both as the camera sees them.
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
            |one| members(movement).any(|other| self.direction_of(one).dot(self.direction_of(other)) < -0.7);
        let wanted = if movement != 0 && members(movement).all(has_opposite) { TRIALS } else { MAX_TRIALS };
        (0..self.effects.len())
            .filter(|index| self.effects[*index].trials < wanted)
            .min_by_key(|index| self.effects[*index].trials)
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

    /// Those that push one way, and not whichever way the player faces.
    pub(crate) fn movement(&self) -> Held {
        let hardest = self.effects.iter().map(|it| it.effort / it.trials.max(1) as f32).fold(0.0, f32::max);
        self.those(|it| {
            it.effort / it.trials.max(1) as f32 > hardest / 6.0 && Vec3::from(it.push).length() > 0.8 * it.effort
        })
    }

    pub(crate) fn count_air_jump(&mut self, has_worked: bool) {
        self.failed_air_jumps = self.failed_air_jumps.filter(|_| !has_worked).map(|count| count + 1);
    }

    /// A game may grant them later, so they are never given up.
    pub(crate) fn odds_of_air_jump(&self) -> f32 {
        self.failed_air_jumps.map_or(1.0, |count| (2.0 / (1.0 + count as f32)).max(0.03))
    }

    /// The player's speed, and the seconds by which it lags behind its controls.
    pub(crate) fn pace(&self) -> (f32, f32) {
        best(members(self.movement()).map(|index| (self.effects[index].pace, self.effects[index].pace.0)))
            .unwrap_or_default()
            .0
    }

    pub(crate) fn jumps(&self) -> Held {
        let most = self.effects.iter().map(|effect| effect.jumps).max().unwrap_or(0);
        self.those(|effect| effect.jumps * 2 > most) & !self.movement()
    }

    /// The one or two movers that come nearest to a direction, as the camera sees it.
    pub(crate) fn toward(&self, direction: Vec3) -> Held {
        let (movement, direction) = (members(self.movement()), direction.normalize_or_zero());
        let pairs = movement
            .clone()
            .flat_map(|one| movement.clone().filter(move |other| one <= *other).map(move |it| (one, it)));
        let fit = |(one, other): (usize, usize)| {
            let is_valid = one == other || self.direction_of(one).dot(self.direction_of(other)).abs() < 0.5;
            let fit = (self.direction_of(one) + self.direction_of(other)).normalize_or_zero().dot(direction);
            // Of twins, always the first.
            is_valid.then_some((1 << one | 1 << other, (fit * 50.0).round() - (one + other) as f32 / 200.0))
        };
        best(pairs.filter_map(fit)).filter(|(_, fit)| *fit > 10.0).map_or(0, |(held, _)| held)
    }

    fn direction_of(&self, control: usize) -> Vec3 {
        Vec3::from(self.effects[control].push).normalize_or_zero()
    }

    fn those(&self, is_meant: impl Fn(&Effect) -> bool) -> Held {
        self.effects.iter().enumerate().filter(|(_, effect)| is_meant(effect)).map(|(index, _)| 1 << index).sum()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_dash_is_no_mover_and_a_diagonal_takes_two() {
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
