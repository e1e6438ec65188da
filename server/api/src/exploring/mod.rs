//! One call's work on an exploration: outings and inquiries on every core, until the time or the ticks are spent.

mod confirm;
mod game_pool;
mod saved;

use std::collections::HashSet;
use std::num::NonZero;
use std::time::{Duration, Instant};
use std::{env, thread};

use futures_util::StreamExt;
use futures_util::future::{BoxFuture, FutureExt};
use futures_util::stream::{FuturesOrdered, FuturesUnordered};
use theatre_explore::{
    Candidate, Confirmation, EpisodeReport, Exploration, Finding, Game, InputSpace, Objective, Outcome, Search, Setup,
    Status, Symptom,
};
use theatre_schema::observation::ConditionStatus;
use theatre_schema::{Error, ErrorCode, Observation, Result};
use theatre_storage::store::{Folder, Store};

use self::confirm::Confirmer;
pub(crate) use self::game_pool::GamePool;
use self::saved::SavedExploration;
use crate::call_games::CallGames;
use crate::clips::Clips;
use crate::configuration::Configuration;
use crate::work::{Progress, blocking};

const USUAL_SECONDS: f64 = 60.0;
const SECONDS_FOR_TICKS: f64 = 3600.0;
/// With a budget of ticks, so many pieces of work are under way whatever the machine, so that the result is the same.
const FIXED_WIDTH: usize = 4;
const SAVE_PERIOD: Duration = Duration::from_secs(10);
/// How long after the time limit a fault may still be confirmed. That takes a recorded run, which lasts 20 s for a
/// hang, and many minutes in a game with tens of thousands of nodes.
const OVERTIME: Duration = Duration::from_secs(45);
/// For the benchmark.
const RANDOM_ONLY: &str = "THEATRE_EXPLORE_AT_RANDOM";

/// The services that an exploration uses.
#[derive(Clone, Copy)]
pub(crate) struct Services<'a> {
    pub(crate) games: &'a CallGames<'a>,
    pub(crate) clips: Clips<'a>,
    pub(crate) configuration: &'a Configuration,
    pub(crate) progress: &'a Progress,
}

/// What every action takes.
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
    pub(crate) pool: GamePool<'a>,
    pub(crate) search: Search,
    /// For each lookout, why it has never been possible to look.
    pub(crate) errors: Vec<Option<Error>>,
    pub(crate) notes: Vec<String>,
}

enum Done {
    Episode(EpisodeReport),
    Shrink(usize, Option<(Finding, Confirmation)>),
    /// An inquiry ran out of time, and its case stays open.
    Unfinished,
}

/// Work under way. In order, a result waits for all that began before it.
struct JobQueue<'a> {
    is_ordered: bool,
    ordered: FuturesOrdered<BoxFuture<'a, Result<Done>>>,
    unordered: FuturesUnordered<BoxFuture<'a, Result<Done>>>,
}

impl<'a> Campaign<'a> {
    pub(crate) async fn run(services: Services<'a>, options: Options, objective: Objective) -> Result<Self> {
        let Services { games, clips, configuration, .. } = services;
        let project = games.project()?;
        if !configuration.settings()?.dashcam.enabled && objective != Objective::Map {
            return Err(Error::new(
                ErrorCode::Unavailable,
                "What `explore` finds comes as clips, and recording is off.",
            )
            .suggest("Set `enabled = true` under [dashcam] in stage.toml."));
        }
        let (folder, earlier) = saved::open(&project, &options.explore_id).await?;
        let setup = options.setup(earlier.as_ref())?;
        let search = Search::new(objective, options.ticks.is_some(), env::var_os(RANDOM_ONLY).is_some());
        let (mut pool, first_game, first_observation) =
            GamePool::open(games, setup.clone(), search.conditions()).await?;
        first_game.end().await;
        let reading = move || {
            let store = Store::of(&project.state);
            let (digest, listing) = store.keep(Folder::Project, &project.root).map_err(Error::io(&project.root))?;
            Ok((digest, store.read_code(&listing)))
        };
        let (digest, code) = blocking(reading).await?;
        check_names(&search, &setup, &first_observation, &code)?;
        let scripts =
            code.iter().filter(|(path, _)| !path.starts_with("addons/stage/") && !path.starts_with("addons/director/"));
        let input_space =
            InputSpace::of(&first_observation, scripts.map(|(_, text)| text.as_str()), &setup.input_actions)?;

        let mut notes = Vec::new();
        let mut exploration = match earlier {
            Some(earlier) if earlier.code == digest => earlier,
            Some(earlier) => {
                notes.push(
                    "The project has changed, so it was explored afresh, and earlier findings were tried again.".into(),
                );
                earlier.after_edit(digest, input_space)
            }
            None => Exploration::new(setup, digest, input_space),
        };
        exploration.forget_goal();
        let library = clips.library()?;
        // One whose clip has been deleted gets a new one, and one that time cut short is shrunk further.
        for candidate in exploration.candidates.iter_mut().filter(|candidate| search.covers(candidate)) {
            if let Status::Confirmed(confirmation) = &candidate.status
                && (!confirmation.is_shrunk || library.find(&confirmation.clip_id).is_err())
            {
                candidate.status = Status::Open;
            }
        }
        let seconds =
            options.seconds.unwrap_or(if options.ticks.is_some() { SECONDS_FOR_TICKS } else { USUAL_SECONDS });
        pool.set_time_limit(Duration::from_secs_f64(seconds));
        let errors = first_observation.statuses.into_iter().map(|status| status.error).collect();
        let mut campaign = Self { saved: SavedExploration::of(folder, exploration)?, pool, search, errors, notes };
        campaign.work(services, options.ticks).await?;
        Ok(campaign)
    }

    async fn work(&mut self, services: Services<'a>, mut ticks_left: Option<u32>) -> Result<()> {
        let Self { saved, pool, search, errors, notes } = self;
        let (pool, is_ordered) = (&*pool, ticks_left.is_some());
        let width = if is_ordered { FIXED_WIDTH } else { thread::available_parallelism().map_or(2, NonZero::get) };
        let mut jobs = JobQueue { is_ordered, ordered: FuturesOrdered::new(), unordered: FuturesUnordered::new() };
        let (mut in_progress, mut saved_at) = (HashSet::new(), Instant::now());
        loop {
            let is_reached = |candidate: &Candidate| {
                search.covers(candidate)
                    && candidate.finding.symptom.kind().is_none()
                    && !matches!(candidate.status, Status::Unrepeatable)
            };
            let is_reached = saved.exploration.candidates.iter().any(is_reached);
            pool.set_found(is_reached && !is_ordered);
            while jobs.ordered.len() + jobs.unordered.len() < width {
                let confirmer = Confirmer::of(services.games, services.clips, saved);
                let exploration = &mut saved.exploration;
                let is_due = |(number, candidate): &(usize, &Candidate)| {
                    matches!(candidate.status, Status::Open)
                        && search.covers(candidate)
                        && !in_progress.contains(number)
                };
                let job = if let Some((number, _)) = exploration.candidates.iter().enumerate().find(is_due) {
                    in_progress.insert(number);
                    let shrink_job = exploration.shrink_job(number, search);
                    let is_fault = exploration.candidates[number].finding.symptom.kind().is_some();
                    let shrinking = async move {
                        Ok(Done::Shrink(
                            number,
                            match shrink_job.run(pool).await? {
                                Outcome::Repeats { finding, is_shrunk } => {
                                    confirmer.confirm(number, *finding, is_shrunk).await?
                                }
                                Outcome::Unrepeatable => None,
                            },
                        ))
                    };
                    match pool.deadline().filter(|_| is_fault) {
                        Some(deadline) => tokio::time::timeout_at((deadline + OVERTIME).into(), shrinking)
                            .map(|done| done.unwrap_or(Ok(Done::Unfinished)))
                            .boxed(),
                        None => shrinking.boxed(),
                    }
                } else if !is_reached && ticks_left != Some(0) && !pool.is_late() {
                    let (episode, ticks) = exploration.next_episode(search, ticks_left.unwrap_or(u32::MAX));
                    ticks_left = ticks_left.map(|left| left - ticks);
                    async move { episode.play(pool).await.map(Done::Episode) }.boxed()
                } else {
                    break;
                };
                if is_ordered { jobs.ordered.push_back(job) } else { jobs.unordered.push(job) }
            }
            let done = if jobs.is_ordered { jobs.ordered.next().await } else { jobs.unordered.next().await };
            let exploration = &mut saved.exploration;
            match done.transpose()? {
                Some(Done::Episode(report)) => {
                    errors
                        .iter_mut()
                        .zip(report.evaluated())
                        .filter(|(_, has_looked)| *has_looked)
                        .for_each(|(it, _)| *it = None);
                    let unused = exploration.absorb(report);
                    ticks_left = ticks_left.map(|left| left + unused);
                }
                Some(Done::Shrink(number, confirmed)) => {
                    // It was a long load.
                    if confirmed.is_none() && exploration.candidates[number].finding.symptom == Symptom::Hang {
                        pool.allow_long_frames();
                    }
                    in_progress.remove(&number);
                    exploration.close(number, confirmed);
                    saved.save()?;
                }
                Some(Done::Unfinished) => {}
                None => break,
            }
            if saved_at.elapsed() > SAVE_PERIOD {
                saved.save()?;
                saved_at = Instant::now();
            }
            (services.progress)(progress(saved, search));
        }
        if is_ordered && pool.is_late() {
            notes.push("The time limit came before the work was done, so this result may not repeat.".into());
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
            Some((name, _)) => Err(Error::invalid(format!("`{name}` is not what that exploration began with."))
                .suggest("Leave it out, or leave out `explore_id`.")),
            None => Ok(setup.clone()),
        }
    }
}

/// Refuses at once what no later scene can make right. A node may yet come if the project's text has its name.
fn check_names(
    search: &Search,
    setup: &Setup,
    first_observation: &Observation,
    code: &[(String, String)],
) -> Result<()> {
    let is_written = |path: &str| {
        let name = path.rsplit('/').next().unwrap_or_default().trim_start_matches(['$', '%']);
        code.iter().any(|(_, text)| text.contains(name.trim_end_matches(|it: char| it.is_ascii_digit())))
    };
    if !setup.player.is_empty() && first_observation.player.is_none() && !is_written(&setup.player) {
        return Err(
            Error::node_not_found(&setup.player, []).suggest("Give the path of a Node2D or a Node3D as `player`.")
        );
    }
    let may_move_on = code.iter().any(|(_, text)| text.contains("change_scene"));
    for (symptom, ConditionStatus { error, missing_member, .. }) in
        search.symptoms().iter().zip(&first_observation.statuses)
    {
        let is_hopeless = |error: &&Error| match symptom {
            Symptom::Touch(node) => !is_written(node),
            _ => match missing_member {
                Some(member) => member.is_empty() || !may_move_on || !is_written(member),
                None => !error.missing_node.is_empty() && !is_written(&error.missing_node),
            },
        };
        error.as_ref().filter(is_hopeless).cloned().map_or(Ok(()), Err)?;
    }
    Ok(())
}

fn progress(saved: &SavedExploration, search: &Search) -> String {
    let exploration = &saved.exploration;
    let is_found =
        |candidate: &&Candidate| search.covers(candidate) && matches!(candidate.status, Status::Confirmed(_));
    let (ticks, places, found) =
        (exploration.ticks_run, exploration.places(), exploration.candidates.iter().filter(is_found));
    format!("{}: {ticks} ticks, {places} places, {} found", saved.id(), found.count())
}
