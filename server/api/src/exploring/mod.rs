//! A campaign is one call of `explore`. It plays episodes and shrinks findings on every core until its budget is spent.

mod confirm;
mod hidden_games;
mod saved;

use std::collections::HashSet;
use std::num::NonZero;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};
use std::{env, thread};

use futures_util::stream::{FuturesOrdered, FuturesUnordered};
use futures_util::{FutureExt, StreamExt};
use theatre_explore::{
    Candidate, Confirmation, EpisodeReport, Exploration, Finding, GameLauncher, InputSpace, Objective, ProjectFacts,
    Search, Setup, Status, Symptom, check_names,
};
use theatre_gdscript::Index;
use theatre_schema::{Error, ErrorCode, Result, StartMonitorRequest};
use theatre_storage::store::{Folder, Store};

use self::confirm::Confirmer;
pub(crate) use self::hidden_games::HiddenGames;
use self::saved::SavedExploration;
use crate::call_games::CallGames;
use crate::clips::Clips;
use crate::configuration::Configuration;
use crate::sources::Sources;
use crate::work::{Progress, blocking};

const DEFAULT_SECONDS: f64 = 60.0;
const SECONDS_WITH_TICKS: f64 = 3600.0;
/// With a budget in ticks, this many jobs run at once on any machine, so that the result is the same everywhere.
const FIXED_CONCURRENCY: usize = 4;
const SAVE_PERIOD: Duration = Duration::from_secs(10);
/// How long after the time limit a fault may still be confirmed. That takes a recorded run, which lasts 20 s for a
/// hang, and many minutes in a game with tens of thousands of nodes.
const OVERTIME: Duration = Duration::from_secs(45);
/// The benchmark sets this variable to get its baseline of random input.
const RANDOM_ONLY: &str = "THEATRE_EXPLORE_AT_RANDOM";

/// The services that an exploration uses.
#[derive(Clone, Copy)]
pub(crate) struct Services<'a> {
    pub(crate) games: &'a CallGames<'a>,
    pub(crate) clips: Clips<'a>,
    pub(crate) configuration: &'a Configuration,
    pub(crate) progress: &'a Progress,
}

/// The parameters that all actions of `explore` share.
pub(crate) struct Options {
    pub(crate) player: String,
    pub(crate) input_actions: Vec<String>,
    pub(crate) scene: String,
    pub(crate) seed: Option<i64>,
    pub(crate) seconds: Option<f64>,
    pub(crate) ticks: Option<u32>,
    pub(crate) explore_id: String,
}

pub(crate) struct Campaign<'a> {
    pub(crate) saved: SavedExploration,
    pub(crate) launcher: HiddenGames<'a>,
    pub(crate) search: Search,
    /// For each condition, the error that has so far prevented every game from evaluating it.
    pub(crate) errors: Vec<Option<Error>>,
    pub(crate) notes: Vec<String>,
}

enum JobResult {
    Episode(EpisodeReport),
    Shrink(usize, Option<(Finding, Confirmation)>),
    /// The time ran out before a finding was confirmed, so it stays open.
    Unfinished,
}

impl<'a> Campaign<'a> {
    pub(crate) async fn run(services: Services<'a>, options: Options, objective: Objective) -> Result<Self> {
        let Services { games, clips, configuration, .. } = services;
        let project = games.project()?;
        if !configuration.settings()?.dashcam.enabled && objective != Objective::Map {
            return Err(Error::new(ErrorCode::Unavailable, "`explore` needs recording for its clips, but it is off.")
                .suggest("Set `enabled = true` under [dashcam] in stage.toml."));
        }
        let (folder, earlier) = saved::open(&project, &options.explore_id).await?;
        let setup = options.setup(earlier.as_ref())?;
        let reading = move || {
            let kept = Store::of(&project.state).keep(Folder::Project, &project.root);
            let (digest, _) = kept.map_err(Error::io(&project.root))?;
            let files = Sources::current(project).game_files();
            let index = Index::new(files.iter().cloned());
            Ok((digest, Arc::new(ProjectFacts::of(&index)), index, files))
        };
        let (digest, facts, index, files) = blocking(reading).await?;
        let (counts_ticks, is_random) = (options.ticks.is_some(), env::var_os(RANDOM_ONLY).is_some());
        let player = Some(facts.player_selector(&setup.player));
        let search = Search { objective, player: setup.player.clone(), facts, counts_ticks, is_random };
        let monitor = StartMonitorRequest { player, conditions: search.conditions() };
        let (mut launcher, first) = HiddenGames::open(games, setup.clone(), monitor).await?;
        check_names(&search, &first, &index, &files)?;
        let input_space = InputSpace::of(&first, &search.facts, &setup.input_actions)?;

        let mut notes = Vec::new();
        let mut exploration = match earlier {
            Some(earlier) if earlier.code == digest => earlier,
            Some(earlier) => {
                notes.push("The project has changed, so Theatre started over and retried the earlier findings.".into());
                earlier.after_edit(digest, input_space)
            }
            None => Exploration::new(setup, digest, input_space),
        };
        exploration.forget_goal();
        let library = clips.library()?;
        // A finding is reopened if its clip has been deleted, or if the time ran out while it was being shrunk.
        for candidate in exploration.candidates.iter_mut().filter(|candidate| search.covers(candidate)) {
            if candidate.confirmation().is_some_and(|it| !it.is_shrunk || library.find(&it.clip_id).is_err()) {
                candidate.status = Status::Open;
            }
        }
        let seconds = options.seconds.unwrap_or(if counts_ticks { SECONDS_WITH_TICKS } else { DEFAULT_SECONDS });
        launcher.deadline = Some(Instant::now() + Duration::from_secs_f64(seconds));
        let errors = first.statuses.into_iter().map(|status| status.error).collect();
        let mut campaign = Self { saved: SavedExploration::of(folder, exploration)?, launcher, search, errors, notes };
        campaign.work(services, options.ticks).await?;
        Ok(campaign)
    }

    /// The findings of the kind that this call looks for.
    pub(crate) fn candidates(&self) -> impl Iterator<Item = &Candidate> {
        self.saved.exploration.candidates.iter().filter(|candidate| self.search.covers(candidate))
    }

    async fn work(&mut self, services: Services<'a>, mut ticks_left: Option<u32>) -> Result<()> {
        let Self { saved, launcher, search, errors, notes } = self;
        let (launcher, is_ordered) = (&*launcher, ticks_left.is_some());
        let concurrency =
            if is_ordered { FIXED_CONCURRENCY } else { thread::available_parallelism().map_or(2, NonZero::get) };
        // Only one queue is used. The ordered one gives its results in the order in which their jobs began.
        let (mut ordered, mut unordered) = (FuturesOrdered::new(), FuturesUnordered::new());
        let (mut in_progress, mut saved_at) = (HashSet::new(), Instant::now());
        loop {
            let mut goals = saved.exploration.candidates.iter().filter(|it| search.covers(it) && !it.is_fault());
            let is_reached = goals.any(|goal| !matches!(goal.status, Status::Unrepeatable));
            launcher.is_goal_reached.store(is_reached && !is_ordered, Relaxed);
            while ordered.len() + unordered.len() < concurrency {
                let exploration = &saved.exploration;
                let is_due = |(number, it): &(usize, &Candidate)| {
                    it.is_open() && search.covers(it) && !in_progress.contains(number)
                };
                let job = if let Some((number, candidate)) = exploration.candidates.iter().enumerate().find(is_due) {
                    in_progress.insert(number);
                    let confirmer = Confirmer::of(services.games, services.clips, saved, number);
                    let shrink_job = exploration.shrink_job(number, search);
                    let shrinking = async move {
                        let Some((finding, is_shrunk)) = shrink_job.run(launcher).await? else {
                            return Ok(JobResult::Shrink(number, None));
                        };
                        Ok(JobResult::Shrink(number, confirmer.confirm(number, finding, is_shrunk).await?))
                    };
                    match launcher.deadline.filter(|_| candidate.is_fault()) {
                        Some(deadline) => tokio::time::timeout_at((deadline + OVERTIME).into(), shrinking)
                            .map(|done| done.unwrap_or(Ok(JobResult::Unfinished)))
                            .boxed(),
                        None => shrinking.boxed(),
                    }
                } else if !is_reached && ticks_left != Some(0) && !launcher.is_time_up() {
                    let (episode, ticks) = saved.exploration.next_episode(search, ticks_left.unwrap_or(u32::MAX));
                    ticks_left = ticks_left.map(|left| left - ticks);
                    async move { episode.play(launcher).await.map(JobResult::Episode) }.boxed()
                } else {
                    break;
                };
                if is_ordered { ordered.push_back(job) } else { unordered.push(job) }
            }
            let done = if is_ordered { ordered.next().await } else { unordered.next().await };
            let exploration = &mut saved.exploration;
            match done.transpose()? {
                Some(JobResult::Episode(report)) => {
                    for (error, status) in errors.iter_mut().zip(&report.statuses) {
                        error.take_if(|_| status.error.is_none());
                    }
                    let unused = exploration.merge(report);
                    ticks_left = ticks_left.map(|left| left + unused);
                }
                Some(JobResult::Shrink(number, confirmed)) => {
                    // An unconfirmed hang was only a slow frame, such as a load, so later games wait for those.
                    if confirmed.is_none() && exploration.candidates[number].finding.symptom == Symptom::Hang {
                        launcher.allows_long_frames.store(true, Relaxed);
                    }
                    in_progress.remove(&number);
                    exploration.close(number, confirmed);
                    saved.save()?;
                }
                Some(JobResult::Unfinished) => {}
                None => break,
            }
            if saved_at.elapsed() > SAVE_PERIOD {
                saved.save()?;
                saved_at = Instant::now();
            }
            (services.progress)(progress(saved, search));
        }
        if is_ordered && launcher.is_time_up() {
            notes.push("The time limit came before the ticks were used up, so this result may not repeat.".into());
        }
        saved.save()
    }
}

impl Options {
    fn setup(&self, earlier: Option<&Exploration>) -> Result<Setup> {
        let Self { player, input_actions, scene, seed, .. } = self;
        let (player, input_actions, scene) = (player.trim().to_owned(), input_actions.clone(), scene.trim().to_owned());
        let Some(Exploration { setup, .. }) = earlier else {
            return Ok(Setup { scene, seed: seed.unwrap_or(0), player, input_actions });
        };
        let differences = [
            ("scene", !scene.is_empty() && scene != setup.scene),
            ("seed", seed.is_some_and(|seed| seed != setup.seed)),
            ("player", !player.is_empty() && player != setup.player),
            ("input_actions", !input_actions.is_empty() && input_actions != setup.input_actions),
        ];
        match differences.into_iter().find(|(_, differs)| *differs) {
            Some((name, _)) => {
                Err(Error::invalid(format!("`{name}` differs from the value that this exploration began with."))
                    .suggest("Leave it out, or leave out `explore_id`."))
            }
            None => Ok(setup.clone()),
        }
    }
}

fn progress(saved: &SavedExploration, search: &Search) -> String {
    let exploration = &saved.exploration;
    let confirmed = exploration.candidates.iter().filter(|it| search.covers(it) && it.confirmation().is_some());
    let (ticks, places) = (exploration.ticks_run, exploration.places());
    format!("{}: {ticks} ticks, {places} places, {} found", saved.id(), confirmed.count())
}
