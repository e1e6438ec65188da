//! Moves the player between known places. It steers by feedback, so it needs no exact starting state.

use glam::Vec3;

use super::{Bot, Played};
use crate::game_state::SteeredMove;
use crate::graph::{Flight, PlaceId};
use crate::launcher::GameLauncher;
use crate::model::ModelUpdate;
use crate::route::{Held, Move};

/// These four durations are in seconds.
pub(super) const STEP: f32 = 0.1;
pub(super) const SHORT_STEP: f32 = 0.05;
const LANDING_TIMEOUT: f32 = 2.5;
const EDGE_TIMEOUT: f32 = 1.0;
/// How far ahead the bot predicts the player's motion, as a multiple of the player's lag.
const BRAKING: f32 = 1.3;
const MAX_REPLANS: usize = 5;

impl<S: GameLauncher> Bot<'_, S> {
    /// Holds `buttons` and the movement controls that match a direction.
    pub(super) async fn steer(&mut self, direction: Vec3, buttons: Held, ticks: u32) -> Played {
        let movement =
            self.level_and_player().map_or(0, |(level, body)| level.controls.toward(body.to_camera_space(direction)));
        let heading = if movement == 0 { Vec3::ZERO } else { direction.normalize_or_zero() };
        self.play_steered(SteeredMove { step: Move::holding(movement | buttons, ticks), heading }).await
    }

    /// The offset to a point and the player's velocity, both without the part that steering cannot change.
    pub(super) fn offset_to(&self, to: Vec3) -> Option<(Vec3, Vec3)> {
        self.level_and_player()
            .map(|(level, body)| (level.steerable_part(to - body.position), level.steerable_part(body.velocity)))
    }

    /// The direction to steer in so that the player comes to rest at a point.
    pub(super) fn stop_at(&self, to: Vec3, braking: f32) -> Vec3 {
        let (speed, lag) = self.pace();
        let wanted = self.offset_to(to).map_or(Vec3::ZERO, |(offset, velocity)| offset - velocity * lag * braking);
        // The shortest step would overshoot a smaller distance.
        if wanted.length() < (speed * SHORT_STEP * 0.7).max(0.1) { Vec3::ZERO } else { wanted }
    }

    fn pace(&self) -> (f32, f32) {
        self.level_and_player().map(|(level, _)| level.controls.pace()).unwrap_or_default()
    }

    /// Waits a short while for the player to land, and returns its place.
    pub(super) async fn land(&mut self) -> Played<Option<PlaceId>> {
        let began = self.state.frame;
        while self.level_and_player().is_some() && self.place().is_none() && self.seconds_since(began) < LANDING_TIMEOUT
        {
            self.hold(0, STEP).await?;
        }
        Ok(self.level_and_player().and(self.place()))
    }

    /// Follows the shortest path to a place, replanning after a failure, and returns whether the player arrived.
    pub(super) async fn go_to(&mut self, end: PlaceId) -> Played<bool> {
        let scene = self.state.scene.clone();
        for _ in 0..MAX_REPLANS {
            let Some(here) = self.land().await?.filter(|_| self.state.scene == scene) else { break };
            let Some(path) = self.steerable().and_then(|(level, _)| level.graph.shortest_paths(here).to(end)) else {
                break;
            };
            if self.follow(&path).await? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    async fn follow(&mut self, path: &[PlaceId]) -> Played<bool> {
        let Some((level, _)) = self.level_and_player() else { return Ok(false) };
        let points: Vec<_> = path.iter().map(|place| level.graph.at(*place)).collect();
        let flight = |pair: &[PlaceId]| level.graph.edge(pair[0], pair[1]).and_then(|edge| edge.flight.clone());
        let flights: Vec<_> = path.windows(2).map(flight).collect();
        let (scene, mut done, mut since) = (self.state.scene.clone(), 0, self.state.frame);
        while done < flights.len() {
            let crossed = |has_worked| ModelUpdate::Crossed { from: points[done], to: points[done + 1], has_worked };
            if let Some(flight) = &flights[done] {
                self.repeat_flight(flight, points[done + 1]).await?;
            } else if let Some((offset, velocity)) = self.offset_to(points[done + 1]) {
                let is_last = flights.get(done + 1).is_none_or(Option::is_some);
                // Steering against the sideways drift keeps a sluggish player from circling the point.
                let direction = offset - velocity.reject_from(offset.normalize_or(Vec3::X)) * self.pace().1 * BRAKING;
                self.steer(direction, 0, self.ticks(if is_last { SHORT_STEP } else { STEP })).await?;
            }
            let Some((level, body)) = self.level_and_player().filter(|_| self.state.scene == scene) else {
                return Ok(false);
            };
            let is_at = |index: usize, reach: f32| {
                let offset = points[index] - body.position;
                body.place == Some(path[index])
                    || body.place.is_some() && level.steerable_part(offset).length() < reach && offset.y.abs() < 1.0
            };
            let walks = flights[done..].iter().take(4).take_while(|flight| flight.is_none()).count();
            let reached = match walks {
                0 => Some(done + 1).filter(|next| is_at(*next, 1.6)),
                _ => (done + 1..=done + walks).rfind(|index| is_at(*index, 0.55)),
            };
            let has_fallen = body.position.y < points[done].y.min(points[done + 1].y) - 1.5 || body.has_teleported;
            match reached {
                Some(index) => {
                    self.learn(crossed(true));
                    (done, since) = (index, self.state.frame);
                }
                None if walks == 0 || has_fallen || self.seconds_since(since) > EDGE_TIMEOUT => {
                    self.learn(crossed(false));
                    return Ok(false);
                }
                None => {}
            }
        }
        Ok(true)
    }

    /// Repeats the presses of a recorded flight, and steers to stay on its path.
    async fn repeat_flight(&mut self, flight: &Flight, landing: Vec3) -> Played {
        let Some(first) = flight.0.first() else { return Ok(()) };
        self.line_up(first.position.into(), first.velocity.into()).await?;
        for step in &flight.0 {
            let Some((level, body)) = self.level_and_player() else { return Ok(()) };
            let lag = Vec3::from(step.position) - body.position
                + (Vec3::from(step.velocity) - body.velocity) * self.pace().1 * 2.0;
            let wanted = Vec3::from(step.heading) + level.steerable_part(lag) * 1.5;
            self.steer(if wanted.length() < 0.45 { Vec3::ZERO } else { wanted }, step.buttons, step.ticks).await?;
        }
        let began = self.state.frame;
        while self.level_and_player().is_some() && self.place().is_none() && self.seconds_since(began) < EDGE_TIMEOUT {
            self.steer(self.stop_at(landing, BRAKING), 0, self.ticks(SHORT_STEP)).await?;
        }
        Ok(())
    }

    /// Brings the player to a point nearby at about this velocity, with a run-up if there is ground for one.
    pub(super) async fn line_up(&mut self, start: Vec3, velocity: Vec3) -> Played {
        let Some((level, body)) = self.level_and_player() else { return Ok(()) };
        let (heading, speed) = level.steerable_part(velocity).normalize_and_length();
        let heading = if speed > 1.0 { heading } else { Vec3::ZERO };
        let run_up = speed * self.pace().1 * 2.5;
        if run_up > 0.3 && body.velocity.dot(heading) < 0.6 * speed {
            let run_ups = [2.0, 1.2, 0.6].map(|length: f32| start - heading * length.min(run_up));
            let has_ground = |point: &&Vec3| {
                [**point, point.midpoint(start)].iter().all(|it| level.graph.place_under(*it).is_some())
            };
            if let Some(back) = run_ups.iter().find(has_ground) {
                self.approach(*back, Vec3::ZERO).await?;
            }
        }
        self.approach(start, heading).await
    }

    /// Passes through the point in the direction `heading`, or stops at it if `heading` is zero.
    async fn approach(&mut self, point: Vec3, heading: Vec3) -> Played {
        let began = self.state.frame;
        while let Some((offset, velocity)) = self.offset_to(point).filter(|_| self.seconds_since(began) < 1.2) {
            let is_there = match heading {
                Vec3::ZERO => {
                    self.stop_at(point, 0.0) == Vec3::ZERO || offset.length() < 0.3 && velocity.length() < 2.0
                }
                _ => offset.dot(heading) < velocity.length() * SHORT_STEP * 0.5,
            };
            if is_there || self.place().is_none() {
                break;
            }
            let direction = if heading == Vec3::ZERO { self.stop_at(point, BRAKING) } else { offset + heading * 0.5 };
            self.steer(direction, 0, self.ticks(SHORT_STEP)).await?;
        }
        Ok(())
    }
}
