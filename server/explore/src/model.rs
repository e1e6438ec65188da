//! Everything that the explorer has learnt about a game. Each episode updates a copy, and its updates are then applied
//! to the original.

use std::collections::{BTreeMap, BTreeSet};

use glam::Vec3;
use serde::{Deserialize, Serialize};
use theatre_schema::{NodeKind, Observation};

use crate::control_model::Trial;
use crate::game_state::{GameState, PlayerState, SteeredMove};
use crate::graph::cell_of;
use crate::input_space::InputSpace;
use crate::level::Level;
use crate::route::{MouseInput, Move, indices_of};
use crate::value_history::ValueHistory;

const MAX_NOVELTY_SPOTS: usize = 200;
/// An exit is blamed on an input for this many seconds, because a game may fade out before it acts on a button.
const CAUSE_WINDOW: f32 = 3.0;

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct GameModel {
    /// The key is the path of the scene's file.
    pub(crate) levels: BTreeMap<String, Level>,
    #[serde(rename = "stages")]
    pub(crate) history: ValueHistory,
    /// The nodes that were found to be the player because they follow the input.
    #[serde(default)]
    pub(crate) players: BTreeSet<String>,
    pub(crate) sites: BTreeSet<u32>,
    /// The key is a control's name or a button's path.
    #[serde(rename = "uses")]
    pub(crate) input_stats: BTreeMap<String, InputStats>,
    /// Each way in which the game quit or made a blocked call, with the input that came just before.
    pub(crate) exits: BTreeMap<String, Option<String>>,
    /// The least distance to the goal so far, and the player's position at that time, in the game's coordinates.
    pub(crate) nearest: Option<(f64, Vec<f32>)>,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct InputStats {
    pub(crate) clicks: u32,
    /// Grows when the input pauses the game, teleports the player or ends the run, so that the bot uses it less.
    #[serde(rename = "harm")]
    pub(crate) penalty: u32,
}

/// One change to the model. It names places by position, because their numbers differ between copies of the model.
pub(crate) enum ModelUpdate {
    Observed(SteeredMove, Box<Observation>),
    /// The next observation comes after many moves, so the player's motion is not continuous.
    Skipped,
    /// The run ended, by the given exit or else by a crash or hang.
    Ended(Option<String>),
    TrialStarted(usize),
    TrialEnded(usize, Trial),
    JumpedInAir(bool),
    GroundScanned(Vec3),
    TargetTried(u64),
    Crossed {
        from: Vec3,
        to: Vec3,
        has_worked: bool,
    },
    VariableChosen(u64),
    PlayerFound(String),
}

/// How much a move revealed that no episode had seen before.
#[derive(Default)]
pub(crate) struct Novelty {
    pub(crate) weight: f32,
    pub(crate) is_nearest: bool,
}

impl GameModel {
    pub(crate) fn learn(&mut self, update: &ModelUpdate, state: &mut GameState, input_space: &InputSpace) -> Novelty {
        match (update, self.levels.get_mut(&state.scene)) {
            (ModelUpdate::Observed(steered, observation), _) => {
                return self.observe(steered, observation, state, input_space);
            }
            (ModelUpdate::Ended(exit), _) => {
                let is_recent = input_space.seconds(state.frame - state.input_frame) < CAUSE_WINDOW;
                let causes = if is_recent { names(&state.input, input_space) } else { Vec::new() };
                let penalty = if exit.is_some() && state.input.mouse.is_some() { 1000 } else { 4 };
                causes.iter().for_each(|name| self.input_stats.entry(name.clone()).or_default().penalty += penalty);
                if let Some(exit) = exit {
                    let known = self.exits.entry(exit.clone()).or_default();
                    *known = known.take().or(causes.first().filter(|_| causes.len() == 1).cloned());
                }
            }
            (ModelUpdate::PlayerFound(path), _) => _ = self.players.insert(path.clone()),
            (ModelUpdate::Skipped, _) => state.body = None,
            (ModelUpdate::VariableChosen(key), _) => self.history.count_attempt(*key),
            (ModelUpdate::TrialStarted(control), Some(level)) => level.controls.count_trial(*control),
            (ModelUpdate::TrialEnded(control, trial), Some(level)) => level.controls.learn(*control, trial),
            (ModelUpdate::JumpedInAir(has_worked), Some(level)) => level.controls.count_air_jump(*has_worked),
            (ModelUpdate::GroundScanned(point), Some(level)) => level.mark_scanned(*point),
            (ModelUpdate::TargetTried(key), Some(level)) => level.count_try(*key),
            (ModelUpdate::Crossed { from, to, has_worked }, Some(level)) => {
                if let [Some(from), Some(to)] = [from, to].map(|point| level.graph.place_in(cell_of(*point))) {
                    level.graph.record_crossing(from, to, *has_worked);
                }
            }
            (_, None) => {}
        }
        Novelty::default()
    }

    fn observe(
        &mut self,
        steered: &SteeredMove,
        observation: &Observation,
        state: &mut GameState,
        input_space: &InputSpace,
    ) -> Novelty {
        let step = &steered.step;
        let input = Move { held: step.held & !state.held, ..step.clone() };
        let is_new_input = input.held != 0 || input.mouse.is_some();
        if is_new_input {
            state.input_position = state.body.as_ref().map(|body| body.position.into());
            (state.input, state.input_frame) = (input, state.frame);
        }
        if let Some(MouseInput::Click(path)) = &step.mouse {
            self.input_stats.entry(path.clone()).or_default().clicks += 1;
        }
        let mut novelty = Novelty::default();
        // Each statement that ran for the first time is new. A game that has quit reports nothing else.
        novelty.weight += observation.sites.iter().filter(|site| self.sites.insert(**site)).count().min(3) as f32;
        if observation.has_quit {
            return novelty;
        }
        for value in &observation.values {
            let change = (state.values.insert(value.key, value.value), value.value);
            novelty.weight += self.history.learn(value.key, change, &state.input, state.input_position);
        }
        let is_new_scene = observation.scene != state.scene;
        if is_new_scene {
            (state.scene, state.body) = (observation.scene.clone(), None);
        }
        self.observe_level(steered, observation, state, input_space, &mut novelty);
        let has_teleported = state.body.as_ref().is_some_and(|body| body.has_teleported);
        if is_new_input && step.mouse.is_none() && (has_teleported || observation.is_paused && !state.is_paused) {
            for name in names(&state.input, input_space) {
                self.input_stats.entry(name).or_default().penalty += 1;
            }
        }
        if observation.has_ui_changed {
            state.ui_changed_at = observation.frame;
        }
        (state.frame, state.is_paused, state.held) = (observation.frame, observation.is_paused, step.held);
        state.buttons.clone_from(&observation.buttons);
        novelty
    }

    fn observe_level(
        &mut self,
        steered: &SteeredMove,
        observation: &Observation,
        state: &mut GameState,
        input_space: &InputSpace,
        novelty: &mut Novelty,
    ) {
        let goal = observation.statuses.first().filter(|_| observation.statuses.len() == 1);
        if let Some((goal, distance)) = goal.and_then(|goal| Some((goal, goal.distance?))) {
            novelty.is_nearest = self.nearest.as_ref().is_none_or(|(least, _)| distance < *least);
            if novelty.is_nearest {
                self.nearest = Some((distance, goal.nearest.clone()));
            }
        }
        let is_valid =
            observation.trajectory.len() >= 4 && observation.trajectory.iter().all(|number| number.abs() < 1e9);
        let Some(player) = observation.player.as_ref().filter(|_| is_valid) else {
            state.body = None;
            return;
        };
        let new_level = || Level::of(player, input_space.controls.len());
        let level = self.levels.entry(state.scene.clone()).or_insert_with(new_level);
        state.body.take_if(|body| body.path != player.path);
        let new_body = || PlayerState::new(&player.path, level.in_cells(&observation.trajectory));
        let body = state.body.get_or_insert_with(new_body);
        body.follow(level, steered, observation, input_space.tick_rate as f32);
        for ground in observation.ground_points.chunks_exact(3) {
            level.add_ground(level.in_cells(ground));
        }
        for landmark in &observation.landmarks {
            level.add_landmark(&landmark.path, level.in_cells(&landmark.position), landmark.kind() == NodeKind::Area);
        }
        novelty.weight += observation.touched.iter().filter(|path| level.touch(path)).count() as f32;
        match goal {
            Some(goal) if !goal.position.is_empty() => level.set_goal(Some(level.in_cells(&goal.position))),
            Some(goal) if novelty.is_nearest && !goal.nearest.is_empty() => {
                level.attractor = Some(level.in_cells(&goal.nearest).into());
            }
            _ => {}
        }
        let is_apart = |spot: &[f32; 3]| body.position.distance((*spot).into()) > 1.0;
        if novelty.weight >= 1.0
            && level.novelty_spots.len() < MAX_NOVELTY_SPOTS
            && level.novelty_spots.iter().all(is_apart)
        {
            level.novelty_spots.push(body.position.into());
        }
    }

    pub(crate) fn stats_of(&self, name: &str) -> InputStats {
        self.input_stats.get(name).copied().unwrap_or_default()
    }
}

/// The names under which a move is counted in `input_stats`: the button that it clicks, or else its controls.
fn names(input: &Move, input_space: &InputSpace) -> Vec<String> {
    match &input.mouse {
        Some(MouseInput::Click(path)) => vec![path.clone()],
        Some(_) => Vec::new(),
        None => indices_of(input.held).map(|index| input_space.controls[index].name().into()).collect(),
    }
}
