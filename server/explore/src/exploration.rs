//! The state of an exploration. It plans each episode, merges the results, and keeps the findings.

use std::collections::BTreeSet;

use fastrand::Rng;
use glam::Vec3;
use serde::{Deserialize, Serialize};
use theatre_schema::PlayMovesRequest;

use crate::archive::{Archive, Moment, SelectionWeights};
use crate::bot::{Episode, EpisodeReport};
use crate::finding::Finding;
use crate::game_state::GameState;
use crate::input_space::InputSpace;
use crate::level::Level;
use crate::model::{GameModel, ModelUpdate};
use crate::random::between;
use crate::route::Route;
use crate::search::{Objective, Search};
use crate::shrink::ShrinkJob;

/// These three durations are in seconds of game time.
const FIRST_EPISODE: f32 = 20.0;
const LONGEST_EPISODE: f32 = 150.0;
const LONGEST_RETURN: f32 = 300.0;
const MAX_CANDIDATES: usize = 100;
/// A finding that has failed to reproduce this many times is not tried again.
const MAX_FAILED_CONFIRMATIONS: u32 = 3;

/// The settings that stay the same for all calls of one exploration.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Setup {
    pub scene: String,
    pub seed: i64,
    pub player: String,
    pub input_actions: Vec<String>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Exploration {
    pub setup: Setup,
    /// The digest of the project's files when they were explored.
    pub code: String,
    pub ticks_run: u64,
    #[serde(rename = "cases")]
    pub candidates: Vec<Candidate>,
    #[serde(rename = "repertoire")]
    pub input_space: InputSpace,
    #[serde(rename = "knowledge")]
    model: GameModel,
    archive: Archive,
    #[serde(rename = "outings")]
    episodes: u64,
}

/// A finding, and how far it has been confirmed.
#[derive(Clone, Serialize, Deserialize)]
pub struct Candidate {
    #[serde(rename = "suspect")]
    pub finding: Finding,
    #[serde(rename = "standing")]
    pub status: Status,
    #[serde(rename = "doubts")]
    failed_confirmations: u32,
}

#[derive(Clone, Serialize, Deserialize)]
pub enum Status {
    Open,
    Unrepeatable,
    Confirmed(Confirmation),
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Confirmation {
    pub clip_id: String,
    pub scenario: String,
    pub is_shrunk: bool,
}

/// What was explored in one scene, in the game's coordinates.
pub struct SceneMap {
    pub scene: String,
    pub player: String,
    pub dimensions: i32,
    pub places: Vec<Vec3>,
    pub untouched: Vec<(String, Vec3)>,
}

impl Search {
    /// Whether a finding is of the kind that this search looks for.
    pub fn covers(&self, candidate: &Candidate) -> bool {
        match self.objective {
            Objective::Faults(_) => candidate.is_fault(),
            _ => self.symptoms().contains(&candidate.finding.symptom),
        }
    }
}

impl Exploration {
    pub fn new(setup: Setup, code: String, input_space: InputSpace) -> Self {
        Self { setup, code, input_space, ..Self::default() }
    }

    /// Starts again after the project has changed. The model may be wrong now, so only the findings are kept, to retry.
    pub fn after_edit(self, code: String, input_space: InputSpace) -> Self {
        let is_playable = self.input_space.controls == input_space.controls;
        let Self { setup, ticks_run, episodes, candidates, .. } = self;
        let kept = candidates.into_iter().filter(|it| is_playable && !matches!(it.status, Status::Unrepeatable));
        let candidates = kept.map(|it| Candidate { status: Status::Open, failed_confirmations: 0, ..it }).collect();
        Self { candidates, ticks_run, episodes, ..Self::new(setup, code, input_space) }
    }

    /// Clears the previous call's goal, because the next call may have another.
    pub fn forget_goal(&mut self) {
        self.model.nearest = None;
        self.model.levels.values_mut().for_each(|level| level.set_goal(None));
        self.archive.forget_goal();
    }

    /// Plans the next episode, and returns it with the ticks that it may run, which are at most `max_ticks`.
    pub fn next_episode(&mut self, search: &Search, max_ticks: u32) -> (Episode, u32) {
        self.episodes += 1;
        let mut rng = Rng::with_seed((self.setup.seed as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15) ^ self.episodes);
        let wants_places = search.wants_places();
        let longest = (FIRST_EPISODE * self.episodes as f32).min(LONGEST_EPISODE);
        // Lengths vary, because a short episode's findings shrink quickly and a long one reaches slow bugs.
        let seconds = if wants_places { longest } else { between(&mut rng, FIRST_EPISODE, longest) };
        let weights = SelectionWeights {
            place_share: if wants_places { 0.9 } else { 0.3 },
            max_ticks: self.input_space.ticks(LONGEST_RETURN).min(max_ticks / 2),
            half_value_ticks: self.input_space.ticks(20.0),
        };
        let returns = !search.is_random && rng.f32() < 0.6;
        let return_route = if returns { self.archive.choose(&self.model, &weights, &mut rng) } else { None };
        let return_route = return_route.unwrap_or_default();
        let ticks = (return_route.ticks() + self.input_space.ticks(seconds)).min(max_ticks);
        (self.episode(search.clone(), rng.u64(..), return_route, ticks), ticks)
    }

    fn episode(&self, search: Search, seed: u64, return_route: Route, ticks: u32) -> Episode {
        let settled = self.candidates.iter().filter(|candidate| !candidate.needs_new_route());
        let known = settled.map(|candidate| Finding { route: Route::default(), ..candidate.finding.clone() }).collect();
        let (input_space, model) = (self.input_space.clone(), self.model.clone());
        Episode {
            number: self.episodes,
            seed,
            search,
            input_space,
            model,
            known,
            return_route,
            ticks,
            is_shrinking: false,
        }
    }

    /// Merges an episode's results, and returns the ticks of its budget that it did not use.
    pub fn merge(&mut self, report: EpisodeReport) -> u32 {
        let (mut state, mut moment) =
            (GameState::default(), Moment { episode: report.number, moves: 0, ticks: 0, returns: 0 });
        for (moves, update) in &report.updates {
            let novelty = self.model.learn(update, &mut state, &self.input_space);
            if let ModelUpdate::Observed(_, observation) = update
                && !observation.has_quit
                && !observation.has_failed_input
                && observation.blocked_calls.is_empty()
            {
                (moment.moves, moment.ticks) = (*moves, observation.frame as u32 - 1);
                self.archive.offer(moment, &novelty, &state.scene, state.body.as_ref().and_then(|body| body.place));
            }
        }
        self.archive.keep(report.number, report.route);
        self.ticks_run += u64::from(report.ticks);
        for finding in report.findings {
            match self.candidates.iter().position(|candidate| candidate.finding.has_same_cause(&finding)) {
                Some(known) if self.candidates[known].needs_new_route() => {
                    (self.candidates[known].finding, self.candidates[known].status) = (finding, Status::Open);
                }
                None if self.candidates.len() < MAX_CANDIDATES || finding.symptom.is_goal() => {
                    self.candidates.push(Candidate { finding, status: Status::Open, failed_confirmations: 0 });
                }
                _ => {}
            }
        }
        // An episode costs at least a second, or a game that quits at once would never use up the budget.
        report.allowed_ticks.saturating_sub(report.ticks.max(self.input_space.tick_rate))
    }

    pub fn shrink_job(&self, candidate: usize, search: &Search) -> ShrinkJob {
        let finding = self.candidates[candidate].finding.clone();
        let objective = if finding.symptom.is_goal() { search.objective.clone() } else { Objective::Map };
        let search = Search { objective, counts_ticks: true, is_random: false, ..search.clone() };
        let entry_route =
            self.archive.route_into(&finding.scene).filter(|route| route.inputs() > 0).unwrap_or_default();
        let ticks = entry_route.ticks() + self.input_space.ticks(LONGEST_EPISODE);
        let episode = Episode { is_shrinking: true, ..self.episode(search, candidate as u64, entry_route, ticks) };
        ShrinkJob { episode, finding }
    }

    pub fn close(&mut self, candidate: usize, confirmed: Option<(Finding, Confirmation)>) {
        let candidate = &mut self.candidates[candidate];
        if let Some((finding, confirmation)) = confirmed {
            candidate.finding = finding;
            candidate.status = Status::Confirmed(confirmation);
        } else {
            candidate.status = Status::Unrepeatable;
            candidate.failed_confirmations += 1;
        }
    }

    /// One map for each scene, starting with the scene that has the most places.
    pub fn scene_maps(&self) -> Vec<SceneMap> {
        let scene_map = |(scene, level): (&String, &Level)| {
            let untouched = level.landmarks.iter().filter(|(_, landmark)| landmark.is_area && !landmark.is_touched);
            let untouched = untouched.map(|(path, landmark)| (path.clone(), level.in_world(landmark.at.into())));
            SceneMap {
                scene: scene.clone(),
                player: level.player.clone(),
                dimensions: if level.is_2d { 2 } else { 3 },
                places: level.graph.places.iter().map(|place| level.in_world(place.at.into())).collect(),
                untouched: untouched.collect(),
            }
        };
        let mut scene_maps: Vec<_> = self.model.levels.iter().map(scene_map).collect();
        scene_maps.sort_by_key(|scene_map| std::cmp::Reverse(scene_map.places.len()));
        scene_maps
    }

    pub fn places(&self) -> usize {
        self.model.levels.values().map(|level| level.graph.places.len()).sum()
    }

    pub fn sites(&self) -> &BTreeSet<u32> {
        &self.model.sites
    }

    /// The least distance to the goal so far, and the player's position at that time.
    pub fn nearest(&self) -> Option<&(f64, Vec<f32>)> {
        self.model.nearest.as_ref()
    }

    pub fn moves_into(&self, scene: &str) -> PlayMovesRequest {
        self.archive.route_into(scene).unwrap_or_default().request(&self.input_space.controls)
    }

    /// The player's path for a finding's scenario. It is empty if the scenario can find the player by itself.
    pub fn player_of(&self, candidate: usize) -> &str {
        let level = self.model.levels.get(&self.candidates[candidate].finding.scene);
        level.map(|level| &level.player).filter(|path| self.model.players.contains(*path)).unwrap_or(&self.setup.player)
    }

    /// Tells the user what limited the exploration.
    pub fn notes(&self) -> Vec<String> {
        let exit = |(exit, cause): (&String, &Option<String>)| {
            let after = cause.as_ref().map_or(String::new(), |name| format!(" after `{name}`"));
            match exit.as_str() {
                "quit" => format!("The game quits{after}, so exploration stopped there."),
                call => format!("Blocked: {call}{after}."),
            }
        };
        let mut notes: Vec<_> = self.model.exits.iter().map(exit).collect();
        if self.model.levels.is_empty() {
            notes.push(
                "No player was found, so Theatre only pressed and clicked. If there is one, give `player`.".into(),
            );
        } else if self.model.levels.values().all(|level| level.controls.movement() == 0) && self.places() > 1 {
            notes.push("No input moved the player in a fixed direction, so Theatre could not steer it.".into());
        }
        if let count @ 1.. = self.input_space.left_out {
            notes.push(format!(
                "{count} more actions and keys were never pressed. Use `input_actions` to choose the ones that matter."
            ));
        }
        notes
    }
}

impl Candidate {
    pub fn is_open(&self) -> bool {
        matches!(self.status, Status::Open)
    }

    pub fn is_fault(&self) -> bool {
        !self.finding.symptom.is_goal()
    }

    pub fn confirmation(&self) -> Option<&Confirmation> {
        if let Status::Confirmed(confirmation) = &self.status { Some(confirmation) } else { None }
    }

    fn needs_new_route(&self) -> bool {
        matches!(self.status, Status::Unrepeatable) && self.failed_confirmations < MAX_FAILED_CONFIRMATIONS
    }
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;

    #[test]
    fn an_exploration_that_an_earlier_release_saved_opens_whole() {
        let saved = include_str!("../../../tests/formats/exploration.json");
        let exploration: Exploration = serde_json::from_str(saved).unwrap();
        assert_eq!((exploration.places(), exploration.candidates.len()), (19, 1));
        let mut saved_again: Value = serde_json::from_str(&serde_json::to_string(&exploration).unwrap()).unwrap();
        saved_again["knowledge"].as_object_mut().unwrap().remove("players");
        // A hash set may come back in another order.
        let sorted = |mut state: Value| {
            let levels = state["knowledge"]["levels"].as_object_mut().unwrap();
            levels.values_mut().for_each(|level| level["sounded"].as_array_mut().unwrap().sort_by_key(Value::as_u64));
            state
        };
        assert_eq!(sorted(saved_again), sorted(serde_json::from_str(saved).unwrap()));
    }
}
