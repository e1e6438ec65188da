//! Shrinks a finding by reproducing it in fresh games with less and less input.

use theatre_schema::Result;

use crate::bot::{Bot, EffectiveInput, Episode};
use crate::finding::{Finding, Symptom};
use crate::launcher::{Game, GameFailure, GameLauncher};
use crate::route::{Held, Move, Route, indices_of};

/// The cost of starting a game, in ticks. Effort is counted in ticks instead of time, so that results repeat.
const START_COST: u32 = 1000;
const EFFORT: u32 = 150_000;
const MAX_TRIALS: u32 = 70;
const MAX_FAILURES_IN_A_ROW: u32 = 20;
const DIRECT_ATTEMPTS: u64 = 4;
/// A route with at most this many inputs is too short to gain from `drop_effective_inputs`.
const FEW_INPUTS: u32 = 16;

pub struct ShrinkJob {
    pub(crate) finding: Finding,
    /// The template for episodes that steer the player. Its return route leads into the finding's scene.
    pub(crate) episode: Episode,
}

struct Shrinker<'a, S> {
    launcher: &'a S,
    finding: Finding,
    episode: Episode,
    effort: u32,
    trials: u32,
    failures: u32,
}

impl ShrinkJob {
    /// Returns the finding and whether its shrinking finished in time, or `None` if a fresh game did not reproduce it.
    pub async fn run<S: GameLauncher>(self, launcher: &S) -> Result<Option<(Finding, bool)>> {
        let Self { finding, episode } = self;
        // A hang gets fewer trials because each must be waited out, and a goal because any short route will do.
        let trials =
            if finding.symptom == Symptom::Hang || finding.symptom.is_goal() { MAX_TRIALS / 2 } else { MAX_TRIALS };
        let mut shrinker = Shrinker { launcher, finding, episode, effort: EFFORT, trials, failures: 0 };
        let original = shrinker.finding.route.clone();
        // A shortcut that reproduces the finding also confirms it, so the long original need not be played.
        let repeats = shrinker.try_shortcuts().await?;
        if !repeats && !launcher.is_time_up() && !shrinker.reproduces(original).await? {
            return Ok(None);
        }
        shrinker.drop_controls().await?;
        if shrinker.finding.route.inputs() > FEW_INPUTS && !shrinker.finding.symptom.is_goal() {
            let left = (shrinker.effort.max(EFFORT / 2), shrinker.trials);
            (shrinker.effort, shrinker.trials) = (EFFORT, trials);
            shrinker.drop_effective_inputs().await?;
            ((shrinker.effort, shrinker.trials), shrinker.failures) = (left, 0);
        }
        // The trials are split, because cutting out time is faster but fails on routes that depend on timing.
        let share = shrinker.trials / 2;
        shrinker.trials -= share;
        shrinker.drop_runs().await?;
        (shrinker.trials, shrinker.failures) = (shrinker.trials + share, 0);
        shrinker.drop_presses().await?;
        Ok(Some((shrinker.finding, !launcher.is_time_up())))
    }
}

impl<S: GameLauncher> Shrinker<'_, S> {
    fn is_done(&self) -> bool {
        let is_spent = self.effort == 0 || self.trials == 0 || self.failures >= MAX_FAILURES_IN_A_ROW;
        is_spent || self.launcher.is_time_up()
    }

    /// Replaces the finding's route with this one if it is simpler and reproduces the finding.
    async fn try_route(&mut self, route: Route) -> Result<bool> {
        let (route, size) = (route.joined(), |route: &Route| (route.inputs(), route.ticks()));
        if self.is_done() || size(&route) >= size(&self.finding.route) {
            return Ok(false);
        }
        self.reproduces(route).await
    }

    async fn reproduces(&mut self, route: Route) -> Result<bool> {
        let whole = route.then(&self.finding.tail.0);
        let conditions = self.finding.symptom.condition(route.last_frame()).into_iter().collect();
        let (mut game, first) = self.launcher.start(self.episode.monitor(conditions)).await?;
        let last = game.play(whole.request(&self.episode.input_space.controls)).await;
        game.end().await;
        if let Err(GameFailure::Internal(error)) = last {
            return Err(error);
        }
        self.effort = self.effort.saturating_sub(whole.ticks() + START_COST);
        self.trials = self.trials.saturating_sub(1);
        let reproduced_at = self.finding.reproduced_at(&route, &first, &last);
        self.failures = if reproduced_at.is_some() { 0 } else { self.failures + 1 };
        if let Some(frame) = reproduced_at {
            (self.finding.route, self.finding.frame) = (route.up_to(frame), frame);
        }
        Ok(reproduced_at.is_some())
    }

    /// Tries the last few inputs alone, and then steering straight to where the finding occurred.
    async fn try_shortcuts(&mut self) -> Result<bool> {
        let (moves, entry) = (self.finding.route.0.clone(), self.episode.return_route.clone());
        let is_anywhere = matches!(
            self.finding.symptom,
            Symptom::Error | Symptom::Crash | Symptom::Hang | Symptom::NotANumber(_) | Symptom::BrokenInvariant(_)
        );
        let rest = Move::holding(0, self.episode.input_space.ticks(0.5));
        for count in [3, 12, 48].into_iter().filter(|count| is_anywhere && *count < moves.len()) {
            if self.try_route(entry.then(&moves[moves.len() - count..]).then(std::slice::from_ref(&rest))).await? {
                return Ok(true);
            }
        }
        let Some(at) = self.finding.at else { return Ok(false) };
        let mut has_worked = false;
        for attempt in 0..DIRECT_ATTEMPTS {
            if self.is_done() || self.finding.route.inputs() < 8 {
                break;
            }
            let ticks = self.finding.route.ticks().min(self.episode.ticks);
            let episode = Episode { seed: self.episode.seed.wrapping_add(attempt), ticks, ..self.episode.clone() };
            let mut bot = Bot::start(self.launcher, episode).await?;
            let ending = bot.go_straight_to(at.into(), &moves[moves.len().saturating_sub(6)..]).await;
            let (report, Episode { model, .. }) = bot.finish(ending).await?;
            self.episode.model = model;
            self.effort = self.effort.saturating_sub(report.ticks + START_COST);
            has_worked |= self.try_route(report.route.then(std::slice::from_ref(&rest))).await?;
        }
        self.failures = 0;
        Ok(has_worked)
    }

    /// Removes effective inputs, and steers between the rest. Merely cutting moves would displace all later ones.
    async fn drop_effective_inputs(&mut self) -> Result<()> {
        let (route, mut inputs) = (self.finding.route.clone(), Vec::new());
        let episode = Episode { ticks: route.ticks(), ..self.episode.clone() };
        let mut bot = Bot::start(self.launcher, episode).await?;
        let ending = bot.find_effective_inputs(&route.0, &mut inputs).await;
        bot.finish(ending).await?;
        if !self.try_effective_inputs(&inputs).await? {
            return Ok(());
        }
        let mut length = inputs.len().div_ceil(2);
        while length > 0 && !self.is_done() {
            let mut start = 0;
            while start < inputs.len() && !self.is_done() {
                let fewer = without_run(&inputs, start, length);
                if self.try_effective_inputs(&fewer).await? { inputs = fewer } else { start += length }
            }
            length = next_length(length, inputs.len());
        }
        Ok(())
    }

    async fn try_effective_inputs(&mut self, inputs: &[EffectiveInput]) -> Result<bool> {
        let mut bot = Bot::start(self.launcher, self.episode.clone()).await?;
        let mut ending = bot.play_effective_inputs(inputs).await;
        let needs_position = matches!(self.finding.symptom, Symptom::Fall(_) | Symptom::Trap { .. });
        if let Some(at) = self.finding.at.filter(|_| needs_position && ending.is_ok()) {
            ending = bot.go_straight_to(at.into(), &[]).await;
        }
        let (report, _) = bot.finish(ending).await?;
        self.effort = self.effort.saturating_sub(report.ticks + START_COST);
        self.try_route(report.route).await
    }

    /// Removes all presses of a group of controls, and halves the group when that fails.
    async fn drop_controls(&mut self) -> Result<()> {
        let without = |route: &Route, dropped: Held, keeps_mouse: bool| {
            let mouse = |step: &Move| step.mouse.clone().filter(|_| keeps_mouse);
            let strip = |step: &Move| Move { ticks: step.ticks, held: step.held & !dropped, mouse: mouse(step) };
            Route(route.0.iter().map(strip).collect())
        };
        self.try_route(without(&self.finding.route, 0, false)).await?;
        let used: Vec<_> = indices_of(self.finding.route.0.iter().fold(0, |used, step| used | step.held)).collect();
        let mut groups = vec![used.as_slice()];
        while let Some(group) = groups.pop() {
            let dropped = group.iter().map(|index| 1 << index).sum();
            if !self.try_route(without(&self.finding.route, dropped, true)).await? && group.len() > 1 {
                groups.extend(<[_; 2]>::from(group.split_at(group.len() / 2)));
            }
        }
        self.failures = 0;
        Ok(())
    }

    /// Removes ever smaller groups of presses, while every other input keeps its frame.
    async fn drop_presses(&mut self) -> Result<()> {
        let mut count = self.finding.route.inputs().div_ceil(4) as usize;
        while count > 0 && !self.is_done() {
            let mut first = 0;
            while first < self.finding.route.inputs() as usize && !self.is_done() {
                if !self.try_route(self.finding.route.without_inputs(first..first + count)).await? {
                    first += count;
                }
            }
            count /= 2;
        }
        Ok(())
    }

    /// Removes ever shorter runs of moves, from the start onwards, as delta debugging does.
    async fn drop_runs(&mut self) -> Result<()> {
        let mut length = self.finding.route.0.len().div_ceil(2);
        while length > 0 && !self.is_done() && self.finding.route.inputs() > 0 {
            let mut start = 0;
            while start < self.finding.route.0.len() && !self.is_done() {
                let shorter = Route(without_run(&self.finding.route.0, start, length));
                // A cut that removes no input is not worth a trial.
                if shorter.inputs() >= self.finding.route.inputs() || !self.try_route(shorter).await? {
                    start += length;
                }
            }
            length = next_length(length, self.finding.route.0.len());
        }
        Ok(())
    }
}

fn without_run<T: Clone>(items: &[T], start: usize, length: usize) -> Vec<T> {
    [&items[..start], &items[items.len().min(start + length)..]].concat()
}

/// Halves the length of the runs to remove from `count` items. It returns 0 after runs of one item.
fn next_length(length: usize, count: usize) -> usize {
    if length > 1 { length.min(count).div_ceil(2) } else { 0 }
}
