//! The bot plays one episode: it starts a game, returns to a moment from the archive, and explores from there.

mod effective_inputs;
mod faults;
mod interaction;
mod navigation;
mod player_search;
mod steering;

use std::collections::BTreeSet;

use fastrand::Rng;
use glam::Vec3;
use theatre_schema::observation::ConditionStatus;
use theatre_schema::{Condition, Error, Observation, PlayMovesRequest, Result, StartMonitorRequest};

pub(crate) use self::effective_inputs::EffectiveInput;
use crate::finding::{Finding, Symptom};
use crate::game_state::{GameState, PlayerState, SteeredMove};
use crate::graph::PlaceId;
use crate::input_space::InputSpace;
use crate::launcher::{Game, GameFailure, GameLauncher};
use crate::level::Level;
use crate::model::{GameModel, ModelUpdate};
use crate::random::best;
use crate::route::{Held, Move, Route};
use crate::search::{Objective, Search};
use crate::value_faults;

/// A return route is sent in parts of this many ticks, so that the bot can stop at the time limit.
const RETURN_PART: u32 = 2000;

#[derive(Clone)]
pub struct Episode {
    pub(crate) number: u64,
    pub(crate) seed: u64,
    pub(crate) search: Search,
    pub(crate) input_space: InputSpace,
    pub(crate) model: GameModel,
    /// The findings of earlier episodes, which need not be reported again.
    pub(crate) known: Vec<Finding>,
    pub(crate) return_route: Route,
    /// The episode's budget, which includes the return route.
    pub(crate) ticks: u32,
    pub(crate) is_shrinking: bool,
}

#[derive(Default)]
pub struct EpisodeReport {
    pub(crate) number: u64,
    pub(crate) allowed_ticks: u32,
    pub(crate) ticks: u32,
    pub(crate) route: Route,
    /// Each update comes with the number of moves that had been made before it.
    pub(crate) updates: Vec<(usize, ModelUpdate)>,
    pub(crate) findings: Vec<Finding>,
    pub statuses: Vec<ConditionStatus>,
}

/// Ends the episode through `?`. It holds an error if Theatre itself failed.
pub(crate) struct EpisodeEnd(Option<Error>);
pub(crate) type Played<T = ()> = Result<T, EpisodeEnd>;

pub(crate) struct Bot<'a, S: GameLauncher> {
    launcher: &'a S,
    game: S::Game,
    episode: Episode,
    rng: Rng,
    state: GameState,
    report: EpisodeReport,
    /// The value of the most recent targets, which shows how much ground is left to explore.
    target_value: f32,
    /// The last frame in which the player was known not to be stuck.
    free_at: i32,
    has_seen_nan: bool,
    /// The scenes in which this episode has searched for a player.
    searched_scenes: BTreeSet<String>,
}

#[derive(Clone, Copy)]
enum Tactic {
    ExploreGround,
    ApproachGoal,
    VisitLandmark,
    AdvanceVariable,
    RandomInput,
    RepeatInput,
}

impl Episode {
    pub(crate) fn monitor(&self, conditions: Vec<Condition>) -> StartMonitorRequest {
        let mut player = self.search.facts.player_selector(&self.search.player);
        player.paths.extend(self.model.players.iter().cloned());
        StartMonitorRequest { player: Some(player), conditions }
    }

    pub async fn play<S: GameLauncher>(self, launcher: &S) -> Result<EpisodeReport> {
        let mut bot = Bot::start(launcher, self).await?;
        let ending = bot.explore().await;
        Ok(bot.finish(ending).await?.0)
    }
}

impl<'a, S: GameLauncher> Bot<'a, S> {
    pub(crate) async fn start(launcher: &'a S, episode: Episode) -> Result<Self> {
        let (game, first) = launcher.start(episode.monitor(episode.search.conditions())).await?;
        let report = EpisodeReport { number: episode.number, allowed_ticks: episode.ticks, ..EpisodeReport::default() };
        let mut bot = Self {
            launcher,
            game,
            rng: Rng::with_seed(episode.seed),
            episode,
            state: GameState::default(),
            report,
            target_value: 1.0,
            free_at: 0,
            has_seen_nan: false,
            searched_scenes: BTreeSet::new(),
        };
        // A call that is blocked during start-up is noted, but must not end every episode.
        for call in &first.blocked_calls {
            bot.learn(ModelUpdate::Ended(Some(call.clone())));
        }
        let _ = bot.observe(SteeredMove::default(), Observation { blocked_calls: Vec::new(), ..first });
        Ok(bot)
    }

    /// Ends the game. It also returns the episode, whose model now includes what the bot has learnt.
    pub(crate) async fn finish(self, ending: Played) -> Result<(EpisodeReport, Episode)> {
        self.game.end().await;
        ending.err().and_then(|end| end.0).map_or(Ok((self.report, self.episode)), Err)
    }

    /// Steers the player straight to a point, and there repeats the last moves of a route.
    pub(crate) async fn go_straight_to(&mut self, point: Vec3, ending: &[Move]) -> Played {
        self.play_return_route().await?;
        while matches!(self.episode.search.objective, Objective::Node(_)) && self.steerable().is_some() {
            self.explore_ground().await?;
            self.hold(0, 0.0).await?;
        }
        self.travel_to(point).await?;
        self.steer(self.stop_at(point, 0.0), 0, self.ticks(0.2)).await?;
        let movement = self.level_and_player().map_or(0, |(level, _)| level.controls.movement());
        for step in ending.iter().filter(|step| step.mouse.is_none()) {
            self.play_move(Move { held: step.held & !movement, ..step.clone() }).await?;
        }
        self.hold(0, 0.5).await
    }

    async fn explore(&mut self) -> Played {
        use Tactic::*;
        self.play_return_route().await?;
        let tactics = [ExploreGround, ApproachGoal, VisitLandmark, AdvanceVariable, RandomInput, RepeatInput];
        // A random head start makes episodes begin with different tactics.
        let mut spent = tactics.map(|tactic| (tactic, self.rng.f32()));
        loop {
            if self.episode.search.is_random {
                self.play_randomly().await?;
                continue;
            }
            self.search_for_player().await?;
            self.check_fall().await?;
            self.check_stuck().await?;
            if self.leave_pause().await? || self.try_control().await? {
                continue;
            }
            let due = spent.iter().map(|(tactic, seconds)| self.share(*tactic) / (0.5 + seconds));
            let (index, began) = (best(due.enumerate()).map_or(0, |(index, _)| index), self.state.frame);
            match spent[index].0 {
                ExploreGround => self.explore_ground().await?,
                ApproachGoal => self.approach_goal().await?,
                VisitLandmark => self.visit_landmark().await?,
                AdvanceVariable => self.advance_variable().await?,
                RandomInput => self.play_randomly().await?,
                RepeatInput => self.repeat_input().await?,
            }
            if self.state.frame == began {
                self.play_randomly().await?;
            }
            spent[index].1 += self.seconds_since(began);
        }
    }

    /// The share of game time that a tactic should get, relative to the others.
    fn share(&self, tactic: Tactic) -> f32 {
        let can_steer = self.steerable().is_some();
        let ground_share = if self.episode.search.wants_places() { 80.0 } else { 12.0 };
        match tactic {
            Tactic::ExploreGround | Tactic::VisitLandmark if !can_steer => 0.0,
            Tactic::ExploreGround => ground_share * (0.1 + self.target_value.min(1.0).sqrt()),
            Tactic::ApproachGoal if can_steer && matches!(self.episode.search.objective, Objective::Goal(_)) => 3.0,
            Tactic::ApproachGoal => 0.0,
            Tactic::VisitLandmark | Tactic::AdvanceVariable => 3.0,
            Tactic::RandomInput => 2.0,
            Tactic::RepeatInput => 1.0,
        }
    }

    async fn play_return_route(&mut self) -> Played {
        let moves = std::mem::take(&mut self.episode.return_route).0;
        let mut rest = moves.as_slice();
        while !rest.is_empty() {
            let mut total = 0;
            let fits = |step: &&Move| {
                total += step.ticks;
                total <= RETURN_PART
            };
            let (part, later) = rest.split_at(rest.iter().take_while(fits).count().max(1));
            let mut observation = self.play_moves(part, 0.0).await?;
            // An earlier episode has already learnt this trajectory, so only its last two ticks are kept.
            observation.trajectory.drain(..observation.trajectory.len().saturating_sub(8));
            self.learn(ModelUpdate::Skipped);
            self.observe(SteeredMove { step: part[part.len() - 1].clone(), heading: Vec3::ZERO }, observation)?;
            rest = later;
        }
        Ok(())
    }

    async fn hold(&mut self, held: Held, seconds: f32) -> Played {
        self.play_move(Move::holding(held, self.ticks(seconds))).await
    }

    async fn play_move(&mut self, step: Move) -> Played {
        self.play_steered(SteeredMove { step, heading: Vec3::ZERO }).await
    }

    async fn play_steered(&mut self, mut steered: SteeredMove) -> Played {
        steered.step.ticks = steered.step.ticks.min(self.episode.ticks.saturating_sub(self.report.ticks));
        if steered.step.ticks < 2 {
            steered.step.mouse = None;
        }
        let needs_scan =
            |(level, body): &(&Level, &PlayerState)| body.place.is_some() && level.needs_ground_scan(body.position);
        let scan = self.level_and_player().filter(needs_scan).map(|(level, body)| (body.position, level.cell));
        let scan = scan.filter(|_| !self.episode.search.is_random);
        scan.iter().for_each(|(point, _)| self.learn(ModelUpdate::GroundScanned(*point)));
        let observation = self.play_moves(&[steered.step.clone()], scan.map_or(0.0, |(_, step)| step)).await?;
        self.observe(steered, observation)
    }

    async fn play_moves(&mut self, moves: &[Move], ground_scan_step: f32) -> Played<Observation> {
        let is_over =
            if self.episode.is_shrinking { self.launcher.is_time_up() } else { self.launcher.is_search_over() };
        if is_over || self.report.ticks >= self.episode.ticks {
            return Err(EpisodeEnd(None));
        }
        self.report.route.0.extend_from_slice(moves);
        self.report.ticks += moves.iter().map(|step| step.ticks).sum::<u32>();
        let request =
            PlayMovesRequest { ground_scan_step, ..Route(moves.into()).request(&self.episode.input_space.controls) };
        let (symptom, message, origin, frame) = match self.game.play(request).await {
            Ok(observation) => return Ok(observation),
            Err(GameFailure::Internal(error)) => return Err(EpisodeEnd(Some(error))),
            Err(GameFailure::Crash(origin)) => {
                (Symptom::Crash, "The game crashed.", origin, self.report.route.last_frame())
            }
            Err(GameFailure::Hang(origin, frame)) => {
                (Symptom::Hang, "The game hung, because one frame never ended.", origin, frame)
            }
        };
        let mut finding = self.finding(symptom, message.into(), frame);
        finding.locate(&origin);
        self.add_finding(finding);
        let steered = SteeredMove { step: moves[moves.len() - 1].clone(), heading: Vec3::ZERO };
        self.learn(ModelUpdate::Observed(steered, Observation { has_quit: true, ..Observation::default() }.into()));
        self.learn(ModelUpdate::Ended(None));
        Err(EpisodeEnd(None))
    }

    fn observe(&mut self, steered: SteeredMove, observation: Observation) -> Played {
        let exit = observation.blocked_calls.first().cloned().or(observation.has_quit.then(|| "quit".into()));
        let faults = value_faults::judge(&observation, &self.episode.search.facts, &mut self.has_seen_nan);
        let has_failed_input = observation.has_failed_input;
        let had_body =
            self.state.body.is_some() && observation.player.is_some() && observation.scene == self.state.scene;
        self.report.statuses.clone_from(&observation.statuses);
        self.learn(ModelUpdate::Observed(steered, observation.into()));
        if has_failed_input {
            return Err(EpisodeEnd(None));
        }
        let is_done = self.record_findings(faults);
        if exit.is_some() {
            self.learn(ModelUpdate::Ended(exit));
            return Err(EpisodeEnd(None));
        }
        // A player whose position is no longer finite will not recover.
        if is_done || had_body && self.state.body.is_none() { Err(EpisodeEnd(None)) } else { Ok(()) }
    }

    fn learn(&mut self, update: ModelUpdate) {
        self.episode.model.learn(&update, &mut self.state, &self.episode.input_space);
        self.report.updates.push((self.report.route.0.len(), update));
    }

    fn place(&self) -> Option<PlaceId> {
        self.state.body.as_ref()?.place
    }

    /// The current level and player, unless there is no player or the game is paused.
    fn level_and_player(&self) -> Option<(&Level, &PlayerState)> {
        let level = self.episode.model.levels.get(&self.state.scene);
        level.zip(self.state.body.as_ref()).filter(|_| !self.state.is_paused)
    }

    /// The current level and player, if some control is known to move the player.
    fn steerable(&self) -> Option<(&Level, &PlayerState)> {
        self.level_and_player().filter(|(level, _)| level.controls.movement() != 0)
    }

    fn ticks(&self, seconds: f32) -> u32 {
        self.episode.input_space.ticks(seconds)
    }

    fn seconds_since(&self, frame: i32) -> f32 {
        self.episode.input_space.seconds(self.state.frame - frame)
    }
}
