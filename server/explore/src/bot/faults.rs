//! Detects faults during an episode.

use glam::Vec3;
use theatre_core::causes::{Attempt, ESCAPE_SECONDS, FALL_SECONDS, FailedMove, Fall, RESCUE_SECONDS};
use theatre_schema::observation::GameError;

use super::{Bot, EpisodeEnd, Played};
use crate::finding::{Finding, Symptom};
use crate::launcher::GameLauncher;
use crate::level::Level;
use crate::random::between;
use crate::route::{Held, Move, Route, indices_of};
use crate::value_faults::node_expression;

/// The bot tries to escape once the player has stayed in one spot for this many seconds.
const LONG_STAY: f32 = 12.0;
/// A player that ranges over more cells than this is not stuck.
const WIDEST_TRAP: f32 = 12.0;
const MAX_PLACES_IN_A_TRAP: usize = 24;
const TRAP_MARGIN: f32 = 1.5;

impl<S: GameLauncher> Bot<'_, S> {
    pub(super) fn finding(&self, symptom: Symptom, message: String, frame: i32) -> Finding {
        let at = self.state.body.as_ref().map(|body| body.position.into());
        let (route, scene) = (self.report.route.up_to(frame).joined(), self.state.scene.clone());
        Finding { symptom, message, script: String::new(), line: None, frame, route, tail: Route::default(), scene, at }
    }

    pub(super) fn add_finding(&mut self, finding: Finding) {
        if !self.episode.known.iter().chain(&self.report.findings).any(|known| known.has_same_cause(&finding)) {
            self.report.findings.push(finding);
        }
    }

    /// Records these faults and the conditions that have been met, and returns whether the goal has been reached.
    pub(super) fn record_findings(&mut self, faults: Vec<(Symptom, GameError)>) -> bool {
        for (symptom, GameError { frame, message, script, line }) in faults {
            self.add_finding(Finding { script, line, ..self.finding(symptom, message, frame) });
        }
        let mut is_done = false;
        let frames: Vec<_> = self.report.statuses.iter().map(|status| status.found_in_frame).collect();
        for (symptom, frame) in self.episode.search.symptoms().into_iter().zip(frames) {
            let Some(frame) = frame else { continue };
            is_done |= symptom.is_goal();
            let message = match &symptom {
                Symptom::BrokenInvariant(text) => format!("The invariant `{text}` became false."),
                _ => String::new(),
            };
            if !self.episode.known.iter().chain(&self.report.findings).any(|known| known.symptom == symptom) {
                self.add_finding(self.finding(symptom, message, frame));
            }
        }
        is_done
    }

    /// Lets a long fall continue, to see whether the game reacts to it.
    pub(super) async fn check_fall(&mut self) -> Played {
        let ticks = self.level_and_player().map_or(0, |(_, body)| body.ticks_falling);
        if ticks < self.ticks(FALL_SECONDS) {
            return Ok(());
        }
        let (began, watched_from) = (self.state.frame - ticks as i32, self.state.frame);
        let mut finding = self.finding(Symptom::Fall(String::new()), String::new(), watched_from);
        let is_known = self.episode.known.iter().any(|known| known.has_same_cause(&finding));
        let Some((level, body)) = self.level_and_player() else { return Ok(()) };
        let past = |frame: i32| body.past.iter().find(|(then, _)| *then >= frame).map_or(body.position, |(_, at)| *at);
        let (edge, beyond) = (format_point(level, past(began)), past(began + self.ticks(0.3) as i32));
        let lowest_ground = level.graph.places.iter().map(|place| place.at[1]).fold(past(began).y, f32::min);
        let mut limit = 0.0;
        while self.seconds_since(began) < RESCUE_SECONDS {
            self.hold(0, 0.5).await?;
            let Some((level, body)) = self.level_and_player().filter(|(_, body)| body.ticks_falling > ticks) else {
                return Ok(());
            };
            if self.state.ui_changed_at > watched_from {
                return Ok(());
            } else if is_known && self.seconds_since(began) > 2.0 * FALL_SECONDS {
                return Err(EpisodeEnd(None));
            } else if self.seconds_since(began) < RESCUE_SECONDS * 0.9 {
                limit = level.in_world(body.position).y.round();
            }
        }
        let Some((level, body)) = self.level_and_player() else { return Ok(()) };
        let (depth, dimensions) = ((lowest_ground - body.position.y) * level.cell, if level.is_2d { 2 } else { 3 });
        let fall = Fall { seconds: self.seconds_since(began), depth, dimensions };
        if !fall.is_out_of_the_world() {
            return Ok(());
        }
        let sign = if level.is_2d { '<' } else { '>' };
        finding.symptom = Symptom::Fall(format!("{}.global_position.y {sign} {limit}", node_expression(&body.path)));
        finding.message = format!("{} It fell from {edge}, and the game did not react.", fall.evidence(&body.path));
        finding.tail = Route(vec![Move::holding(0, self.ticks(RESCUE_SECONDS))]);
        (finding.frame, finding.at) = (self.state.frame, Some(beyond.into()));
        self.add_finding(finding);
        Err(EpisodeEnd(None))
    }

    /// After the player has stayed long in one spot, tries every input to get it away.
    pub(super) async fn check_stuck(&mut self) -> Played {
        let since = self.state.frame - self.ticks(LONG_STAY) as i32;
        let Some((level, body)) = self.steerable().filter(|_| self.free_at < since) else { return Ok(()) };
        let is_cut_off = body.place.is_some_and(|here| level.graph.shortest_paths(here).seconds_to(0).is_none());
        if is_cut_off && self.episode.known.iter().any(|known| known.is_trap_at(&self.state.scene, body.position)) {
            return Err(EpisodeEnd(None));
        }
        let mut corners = body.positions_since(since).fold([body.position; 2], widened);
        let is_long = body.past.front().is_some_and(|(frame, _)| *frame <= since);
        let (began, scene, path) = (self.state.frame, self.state.scene.clone(), body.path.clone());
        self.free_at = began;
        if !is_long || !self.is_confined(corners).await? {
            return Ok(());
        }
        // The escape attempt may overrun the episode's budget, unless the user gave the budget in ticks.
        self.episode.ticks += if self.episode.search.counts_ticks { 0 } else { self.ticks(ESCAPE_SECONDS + 10.0) };
        let route = self.report.route.clone().joined();
        while self.seconds_since(began) < ESCAPE_SECONDS {
            let from = self.state.frame;
            self.try_to_escape().await?;
            self.free_at = self.state.frame;
            let Some((_, body)) = self.steerable().filter(|_| self.state.scene == scene) else { return Ok(()) };
            corners = body.positions_since(from).fold(corners, widened);
            if !self.is_confined(corners).await? {
                return Ok(());
            }
        }
        let Some((level, body)) = self.steerable() else { return Ok(()) };
        let corners = [corners[0] - TRAP_MARGIN, corners[1] + TRAP_MARGIN];
        let is_outside = |(_, at): &&(i32, Vec3)| at.cmplt(corners[0]).any() || at.cmpgt(corners[1]).any();
        let entered = body.past.iter().rfind(is_outside).map_or(0, |(frame, _)| *frame);
        // If the game hid the player or changed its text, this is probably an intended ending.
        if body.is_active && entered > 0 && self.state.ui_changed_at < entered - self.ticks(1.0) as i32 {
            let attempt = Attempt::EveryInput { place: &format_point(level, body.position) };
            let message = FailedMove { seconds: self.seconds_since(began), attempt }.evidence(&path);
            let symptom =
                Symptom::Trap { escape_check: escape_check(level, &path, corners), corners: corners.map(Into::into) };
            let tail = self.escape_route(level);
            self.add_finding(Finding { route, tail, ..self.finding(symptom, message, began) });
        }
        Err(EpisodeEnd(None))
    }

    /// Whether the player is in a small region away from its start, and cannot move or has no known path back.
    async fn is_confined(&mut self, [least, most]: [Vec3; 2]) -> Played<bool> {
        let Some(paths) = self.paths().await? else { return Ok(false) };
        let Some((level, _)) = self.steerable() else { return Ok(false) };
        let (home, width) = (level.graph.at(0), level.steerable_part(most - least).max_element());
        let is_home = home.cmpge(least - TRAP_MARGIN).all() && home.cmple(most + TRAP_MARGIN).all();
        let is_small = (most - least).max_element() < WIDEST_TRAP;
        let is_cut_off = paths.seconds_to(0).is_none() && paths.reachable().count() <= MAX_PLACES_IN_A_TRAP;
        Ok(!is_home && is_small && (width < 1.0 || is_cut_off))
    }

    async fn try_to_escape(&mut self) -> Played {
        let mut rng = self.rng.fork();
        let Some((level, body)) = self.steerable() else { return Ok(()) };
        let mut heading = Vec3::from_array([(); 3].map(|()| between(&mut rng, -1.0, 1.0)));
        heading = level
            .steerable_part(if level.is_2d { heading.with_z(0.0) } else { heading.with_y(0.0) })
            .normalize_or(Vec3::X);
        let jump = rng.choice(indices_of(level.controls.jumps()).collect::<Vec<_>>());
        let above = body.position + heading * between(&mut rng, 1.0, 8.0) + Vec3::Y * 6.0;
        match (rng.u32(..6), jump) {
            (0 | 1, Some(jump)) => self.jump_at(above, 1 << jump, None).await,
            (0..=2, _) => self.steer(heading, 0, self.ticks(0.7)).await,
            (3, _) => self.play_randomly().await,
            (4, _) if self.target_value > 0.0 => {
                self.explore_ground().await?;
                self.hold(0, 0.1).await
            }
            _ => {
                // This includes controls with a penalty, because one of them may restart the level.
                let control = rng.usize(..self.episode.input_space.controls.len());
                self.tap(&Move::holding(1 << control, 0), 0.1).await?;
                let input = self.random_input();
                self.tap(&input, 0.1).await
            }
        }
    }

    /// The escape attempt that the scenario plays: each direction once, with two jumps.
    fn escape_route(&self, level: &Level) -> Route {
        let jump: Held = indices_of(level.controls.jumps()).take(1).map(|index| 1 << index).sum();
        let directions = [Vec3::X, Vec3::NEG_X, Vec3::Y, Vec3::NEG_Y, Vec3::Z, Vec3::NEG_Z];
        let movement = directions.into_iter().map(|heading| level.controls.toward(heading)).filter(|held| *held != 0);
        let steps = |movement: Held| {
            [(0, 0.6), (jump, 0.4), (0, 0.05), (jump, 0.4), (0, 1.5)].map(|(it, seconds)| (movement | it, seconds))
        };
        Route(movement.flat_map(steps).map(|(held, seconds)| Move::holding(held, self.ticks(seconds))).collect())
            .joined()
    }
}

fn widened([least, most]: [Vec3; 2], point: Vec3) -> [Vec3; 2] {
    [least.min(point), most.max(point)]
}

fn format_point(level: &Level, point: Vec3) -> String {
    let Vec3 { x, y, z } = level.in_world(point);
    if level.is_2d { format!("({x:.0}, {y:.0})") } else { format!("({x:.1}, {y:.1}, {z:.1})") }
}

/// An expression that is true once the player leaves the box, is removed, or the game pauses.
fn escape_check(level: &Level, path: &str, corners: [Vec3; 2]) -> String {
    let [one, other] = corners.map(|corner| level.in_world(corner));
    let (least, size) = (one.min(other), (one - other).abs());
    let [least, size] = [least, size].map(|Vec3 { x, y, z }| match level.is_2d {
        true => format!("Vector2({x:.0}, {y:.0})"),
        false => format!("Vector3({x:.1}, {y:.1}, {z:.1})"),
    });
    let (player, class) = (node_expression(path), if level.is_2d { "Rect2" } else { "AABB" });
    format!("{player} == null or get_tree().paused or not {class}({least}, {size}).has_point({player}.global_position)")
}
