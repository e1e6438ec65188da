//! Learns the controls, and moves the player to ground that it has not stood on.

use glam::Vec3;

use super::steering::{SHORT_STEP, STEP};
use super::{Bot, EpisodeEnd, Played};
use crate::control_model::Trial;
use crate::graph::{Paths, cell_of};
use crate::launcher::GameLauncher;
use crate::level::Attempt;
use crate::model::ModelUpdate;
use crate::random::{best, between};
use crate::route::{Held, Move, indices_of};

/// These two durations are in seconds.
const TRIAL_SECONDS: f32 = 0.3;
const LONGEST_ATTEMPT: f32 = 3.5;
/// The episode may end early when a target that is out of reach has this many times the value of any other.
const WORTH_A_RESTART: f32 = 30.0;

impl<S: GameLauncher> Bot<'_, S> {
    /// Holds one control from rest to measure its effect. It returns false if no trial is needed or possible.
    pub(super) async fn try_control(&mut self) -> Played<bool> {
        let untried =
            self.level_and_player().filter(|(_, body)| body.is_active).and_then(|(level, _)| level.controls.untried());
        let Some(control) = untried else { return Ok(false) };
        self.learn(ModelUpdate::TrialStarted(control));
        self.land().await?;
        for _ in 0..6 {
            self.hold(0, SHORT_STEP).await?;
            if self.level_and_player().is_none_or(|(_, body)| body.velocity.length() < 0.1) {
                break;
            }
        }
        let Some(before) = self.level_and_player().map(|(_, body)| body.clone()) else { return Ok(true) };
        self.hold(1 << control, TRIAL_SECONDS).await?;
        if let Some((level, after)) = self.level_and_player().filter(|(_, after)| !after.has_teleported) {
            let moved = after.position - before.position - before.velocity * TRIAL_SECONDS;
            let jump_height =
                if level.has_gravity && before.place.is_some() { after.peak - before.position.y } else { 0.0 };
            let [push, velocity] = [moved, after.velocity].map(|it| before.to_camera_space(level.steerable_part(it)));
            // A push that ends at rest either hit a wall or was a teleport, so it says nothing about direction.
            let push = if level.has_gravity && velocity.dot(push) <= 0.0 { Vec3::ZERO } else { push };
            self.learn(ModelUpdate::TrialEnded(control, Trial { seconds: TRIAL_SECONDS, push, velocity, jump_height }));
        }
        Ok(true)
    }

    /// Tries to reach the target with the best value for its travel time.
    pub(super) async fn explore_ground(&mut self) -> Played {
        let Some(paths) = self.paths().await? else { return Ok(()) };
        let mut rng = self.rng.fork();
        let Some((level, body)) = self.steerable() else { return Ok(()) };
        let next = level.next_target(&paths, level.steerable_part(body.velocity).normalize_or_zero(), &mut rng);
        let cut_off = best(level.target_values().filter(|(place, _)| paths.seconds_to(*place).is_none()));
        let value = next.map_or(0.0, |(.., value)| value);
        // If better targets are cut off, the bot looks for a new edge back to the places near them.
        let way_back = cut_off.filter(|(_, elsewhere)| *elsewhere > 2.0 * value && rng.f32() < 0.5).and_then(|_| {
            let others = (0..40).map(|_| rng.usize(..level.graph.places.len())).collect::<Vec<_>>();
            let others = others.into_iter().filter(|place| paths.seconds_to(*place).is_none());
            let near = best(others.map(|place| (place, -level.graph.at(place).distance(body.position))))?;
            level.attempt(level.graph.at(near.0), 2, &paths, &mut rng)
        });
        self.target_value = value.max(self.target_value * 0.7);
        if cut_off.is_some_and(|(_, elsewhere)| elsewhere > WORTH_A_RESTART * value) && rng.f32() < 0.15 {
            return Err(EpisodeEnd(None));
        }
        match (way_back, next) {
            (Some(attempt), _) => self.make_attempt(attempt, None).await,
            (None, Some((key, attempt, _))) => {
                self.learn(ModelUpdate::TargetTried(key));
                self.make_attempt(attempt, Some(key)).await
            }
            // Something new may happen at a known place, now that the game is in another state.
            (None, None) => match self.rng.choice(paths.reachable().collect::<Vec<_>>()) {
                Some((place, _)) => self.go_to(place).await.map(drop),
                None => Ok(()),
            },
        }
    }

    /// Goes as far as known ground allows in the direction that brought the goal nearer, and a little beyond.
    pub(super) async fn approach_goal(&mut self) -> Played {
        let Some(paths) = self.paths().await? else { return Ok(()) };
        let Some((level, attractor)) = self.steerable().and_then(|(level, _)| Some((level, level.attractor?))) else {
            return Ok(());
        };
        let heading = (Vec3::from(attractor) - level.graph.at(0)).normalize_or_zero();
        let furthest = best(paths.reachable().map(|(place, _)| (place, level.graph.at(place).dot(heading))));
        let onward = level.steerable_part(heading);
        match furthest {
            Some((place, _)) if self.go_to(place).await? => self.steer(onward, 0, self.ticks(0.5)).await,
            _ => Ok(()),
        }
    }

    /// Makes one attempt to reach a point, and returns whether the player came close.
    pub(super) async fn visit(&mut self, point: Vec3, tries: u32) -> Played<bool> {
        let Some(paths) = self.paths().await? else { return Ok(false) };
        let (mut rng, began) = (self.rng.fork(), self.state.frame);
        if let Some(attempt) = self.steerable().and_then(|(level, _)| level.attempt(point, tries, &paths, &mut rng)) {
            self.make_attempt(attempt, None).await?;
        }
        let Some((_, body)) = self.level_and_player() else { return Ok(false) };
        let passed = body.positions_since(began + 1).map(|at| at.distance(point));
        Ok(body.position.distance(point) < 1.0 || passed.fold(f32::MAX, f32::min) < 0.6)
    }

    pub(super) async fn paths(&mut self) -> Played<Option<Paths>> {
        let here = self.land().await?;
        Ok(self.steerable().zip(here).map(|((level, _), here)| level.graph.shortest_paths(here)))
    }

    /// Walks or jumps at the attempt's point. It stops early once the target with `key` has been reached.
    async fn make_attempt(&mut self, attempt: Attempt, key: Option<u64>) -> Played {
        if !self.go_to(attempt.from).await? || !self.is_wanted(key) {
            return Ok(());
        }
        let mut rng = self.rng.fork();
        let Some((level, body)) = self.level_and_player() else { return Ok(()) };
        let (offset, start) = (attempt.to - body.position, level.graph.at(attempt.from));
        let is_a_walk = offset.y < 0.7 && level.steerable_part(offset).length() < 2.2;
        let is_a_drop = offset.y < -1.0 && rng.f32() < 0.5;
        let jump = rng.choice(indices_of(level.controls.jumps()).collect::<Vec<_>>()).map_or(0, |index| 1 << index);
        if jump == 0 || is_a_drop || is_a_walk && (attempt.tries == 0 || rng.f32() < 0.3) {
            return self.walk_at(attempt.to, key).await;
        }
        let (heading, length) = level.steerable_part(attempt.to - start).normalize_and_length();
        if length > 2.5 && rng.f32() < 0.8 {
            let edge = start + heading * between(&mut rng, -0.2, 0.6);
            self.line_up(edge, heading * level.controls.pace().0).await?;
        }
        self.jump_at(attempt.to, jump, key).await
    }

    fn is_wanted(&self, key: Option<u64>) -> bool {
        self.level_and_player().is_some_and(|(level, _)| key.is_none_or(|key| level.is_target(key)))
    }

    async fn walk_at(&mut self, point: Vec3, key: Option<u64>) -> Played {
        let (began, mut slow_steps) = (self.state.frame, 0);
        let mut onward = Vec3::ZERO;
        while let Some((offset, velocity)) =
            self.offset_to(point).filter(|_| self.seconds_since(began) < LONGEST_ATTEMPT)
        {
            let Some((_, body)) = self.level_and_player() else { break };
            let is_above = body.place.is_some() && body.position.y > point.y + 1.2;
            let is_there = offset.length() < 0.25
                || key.is_none() && cell_of(body.position) == cell_of(point) && offset.length() < 0.4;
            slow_steps = if velocity.length() < 0.3 { slow_steps + 1 } else { 0 };
            if body.place.is_some() && (!self.is_wanted(key) || is_there && !is_above || slow_steps > 4) {
                break;
            }
            // To reach a point below, the player keeps going in one direction until it drops off an edge.
            onward = if onward == Vec3::ZERO { offset.normalize_or(Vec3::X) } else { onward };
            let braking = if body.place.is_some() { 0.3 } else { 2.0 };
            let direction = if is_above { onward } else { self.stop_at(point, braking) };
            self.steer(direction, 0, self.ticks(if offset.length() < 2.0 { SHORT_STEP } else { STEP })).await?;
        }
        Ok(())
    }

    /// Holds the jump control while the player rises, and may press it again as it falls, for a double jump.
    pub(super) async fn jump_at(&mut self, point: Vec3, jump: Held, key: Option<u64>) -> Played {
        let odds = self.level_and_player().map_or(0.0, |(level, _)| level.controls.odds_of_air_jump());
        let rng = &mut self.rng;
        let mut may_jump_again = rng.f32() < odds;
        let (pause, braking) = (between(rng, 0.0, 0.35) * rng.f32(), between(rng, 1.0, 3.0));
        // To get around an overhang, the player sometimes delays steering, or first backs away.
        let (steering_delay, backing) = (if rng.f32() < 0.4 { between(rng, 0.1, 0.6) } else { 0.0 }, rng.f32() < 0.5);
        let longest_press = if rng.f32() < 0.15 { between(rng, 0.05, 0.3) } else { LONGEST_ATTEMPT };
        if self.state.held & jump != 0 {
            self.play_move(Move::holding(self.state.held & !jump, 2)).await?;
        }
        let (began, mut released_at) = (self.state.frame, None);
        let mut pressed_at = began;
        while let Some((_, body)) = self.level_and_player().filter(|_| self.seconds_since(began) < LONGEST_ATTEMPT) {
            let (elapsed, rise) = (self.seconds_since(began), point.y - body.position.y);
            if elapsed > 0.15 && body.place.is_some() || body.has_teleported {
                break;
            }
            let gap = self.offset_to(point).map_or(0.0, |(offset, _)| offset.length());
            let is_short = may_jump_again && self.is_wanted(key) && (rise > -0.5 || gap > 1.0 - rise);
            let is_sinking = body.velocity.y <= 0.0;
            let held_for = self.seconds_since(pressed_at);
            match released_at {
                None if is_sinking && held_for > 0.1 || held_for > longest_press => {
                    released_at = Some(self.state.frame)
                }
                Some(frame) if is_sinking && is_short && self.seconds_since(frame) > pause => {
                    (released_at, pressed_at) = (None, self.state.frame);
                }
                _ => {}
            }
            let direction = match self.stop_at(point, if rise > 0.0 { 0.0 } else { braking }) {
                toward if elapsed < steering_delay && rise > 0.0 && gap < 4.0 => -toward * f32::from(backing),
                toward => toward,
            };
            self.steer(direction, if released_at.is_none() { jump } else { 0 }, self.ticks(0.07)).await?;
            if pressed_at > began && self.state.frame == pressed_at + self.ticks(0.07) as i32 {
                may_jump_again = self.level_and_player().is_some_and(|(_, body)| body.velocity.y > 0.0);
                // A jump just after take-off may be an ordinary one, so it is no evidence of a double jump.
                if self.level_and_player().is_some_and(|(_, body)| body.ticks_airborne > self.ticks(0.2)) {
                    self.learn(ModelUpdate::JumpedInAir(may_jump_again));
                }
            }
        }
        Ok(())
    }
}
