//! One call's work on an exploration: outings and inquiries on every core, until the time or the ticks are spent.

mod dossier;
mod proving;
mod scouts;

use std::collections::HashSet;
use std::num::NonZero;
use std::time::{Duration, Instant};
use std::{env, thread};

use futures_util::StreamExt;
use futures_util::future::{BoxFuture, FutureExt};
use futures_util::stream::{FuturesOrdered, FuturesUnordered};
use theatre_explore::{
    Aim, Case, Exploration, Outcome, Proof, Quest, Repertoire, Report, Scout, Setup, Standing, Suspect, Symptom,
};
use theatre_schema::sighting::Outlook;
use theatre_schema::{Error, ErrorCode, Result, Sighting};
use theatre_storage::store::{Folder, Store};

use self::dossier::Dossier;
use self::proving::Prover;
pub(crate) use self::scouts::Stable;
use crate::clips::Clips;
use crate::work::blocking;

const USUAL_SECONDS: f64 = 60.0;
const SECONDS_FOR_TICKS: f64 = 3600.0;
/// With a budget of ticks, so many pieces of work are under way whatever the machine, so that the result is the same.
const FIXED_WIDTH: usize = 4;
const SAVE_PERIOD: Duration = Duration::from_secs(10);
/// How long after the time limit a fault may still be confirmed. That takes a recorded run, which lasts 20 s for a
/// hang, and many minutes in a game with tens of thousands of nodes.
const OVERTIME: Duration = Duration::from_secs(45);
/// For the benchmark.
const AT_RANDOM: &str = "THEATRE_EXPLORE_AT_RANDOM";

/// What every action takes.
pub(crate) struct Terms {
    pub(crate) player: String,
    pub(crate) input_actions: Vec<String>,
    pub(crate) scene: String,
    pub(crate) seed: Option<i64>,
    pub(crate) seconds: Option<f64>,
    pub(crate) ticks: Option<u32>,
    pub(crate) explore_id: String,
}

pub(crate) struct Campaign<'a> {
    pub(crate) dossier: Dossier,
    pub(crate) stable: Stable<'a>,
    pub(crate) quest: Quest,
    /// For each lookout, why it has never been possible to look.
    pub(crate) obstacles: Vec<Option<Error>>,
    pub(crate) notes: Vec<String>,
}

enum Done {
    Outing(Report),
    Inquiry(usize, Option<(Suspect, Proof)>),
    /// An inquiry ran out of time, and its case stays open.
    Unfinished,
}

/// Work under way. In order, a result waits for all that began before it.
struct Pool<'a> {
    is_ordered: bool,
    ordered: FuturesOrdered<BoxFuture<'a, Result<Done>>>,
    unordered: FuturesUnordered<BoxFuture<'a, Result<Done>>>,
}

impl<'a> Campaign<'a> {
    pub(crate) async fn run(clips: Clips<'a>, terms: Terms, aim: Aim) -> Result<Self> {
        let project = clips.client.project()?;
        if !clips.configuration.settings()?.dashcam.enabled && aim != Aim::Map {
            return Err(Error::new(
                ErrorCode::Unavailable,
                "What `explore` finds comes as clips, and recording is off.",
            )
            .suggest("Set `enabled = true` under [dashcam] in stage.toml."));
        }
        let (shelf, earlier) = dossier::open(&project, &terms.explore_id).await?;
        let setup = terms.setup(earlier.as_ref())?;
        let quest = Quest::new(aim, terms.ticks.is_some(), env::var_os(AT_RANDOM).is_some());
        let (mut stable, scout, briefing) = Stable::open(clips, setup.clone(), quest.lookouts()).await?;
        scout.end().await;
        let reading = move || {
            let store = Store::of(&project.state);
            let (digest, listing) = store.keep(Folder::Project, &project.root).map_err(Error::io(&project.root))?;
            Ok((digest, store.read_code(&listing)))
        };
        let (digest, code) = blocking(reading).await?;
        check_names(&quest, &setup, &briefing, &code)?;
        let scripts =
            code.iter().filter(|(path, _)| !path.starts_with("addons/stage/") && !path.starts_with("addons/director/"));
        let repertoire = Repertoire::of(&briefing, scripts.map(|(_, text)| text.as_str()), &setup.input_actions)?;

        let mut notes = Vec::new();
        let mut exploration = match earlier {
            Some(earlier) if earlier.code == digest => earlier,
            Some(earlier) => {
                notes.push(
                    "The project has changed, so it was explored afresh, and earlier findings were tried again.".into(),
                );
                earlier.renewed(digest, repertoire)
            }
            None => Exploration::new(setup, digest, repertoire),
        };
        exploration.forget_goal();
        let library = clips.library()?;
        // One whose clip has been deleted gets a new one, and one that time cut short is shrunk further.
        for case in exploration.cases.iter_mut().filter(|case| quest.is_about(case)) {
            if let Standing::Confirmed(proof) = &case.standing
                && (!proof.is_shrunk || library.find(&proof.clip_id).is_err())
            {
                case.standing = Standing::Open;
            }
        }
        let seconds = terms.seconds.unwrap_or(if terms.ticks.is_some() { SECONDS_FOR_TICKS } else { USUAL_SECONDS });
        stable.set_time_limit(Duration::from_secs_f64(seconds));
        let obstacles = briefing.outlooks.into_iter().map(|outlook| outlook.obstacle).collect();
        let mut campaign = Self { dossier: Dossier::of(shelf, exploration)?, stable, quest, obstacles, notes };
        campaign.work(clips, terms.ticks).await?;
        Ok(campaign)
    }

    async fn work(&mut self, clips: Clips<'a>, mut ticks_left: Option<u32>) -> Result<()> {
        let Self { dossier, stable, quest, obstacles, notes } = self;
        let (stable, is_ordered) = (&*stable, ticks_left.is_some());
        let width = if is_ordered { FIXED_WIDTH } else { thread::available_parallelism().map_or(2, NonZero::get) };
        let mut pool = Pool { is_ordered, ordered: FuturesOrdered::new(), unordered: FuturesUnordered::new() };
        let (mut taken_up, mut saved_at) = (HashSet::new(), Instant::now());
        loop {
            let is_won = |case: &Case| {
                quest.is_about(case)
                    && case.suspect.symptom.kind().is_none()
                    && !matches!(case.standing, Standing::Unrepeatable)
            };
            let is_won = dossier.exploration.cases.iter().any(is_won);
            stable.set_found(is_won && !is_ordered);
            while pool.ordered.len() + pool.unordered.len() < width {
                let prover = Prover::of(clips, dossier);
                let exploration = &mut dossier.exploration;
                let is_due = |(number, case): &(usize, &Case)| {
                    matches!(case.standing, Standing::Open) && quest.is_about(case) && !taken_up.contains(number)
                };
                let job = if let Some((number, _)) = exploration.cases.iter().enumerate().find(is_due) {
                    taken_up.insert(number);
                    let inquiry = exploration.inquiry(number, quest);
                    let is_fault = exploration.cases[number].suspect.symptom.kind().is_some();
                    let inquiring = async move {
                        Ok(Done::Inquiry(
                            number,
                            match inquiry.pursue(stable).await? {
                                Outcome::Repeats { suspect, is_shrunk } => {
                                    prover.prove(number, *suspect, is_shrunk).await?
                                }
                                Outcome::Unrepeatable => None,
                            },
                        ))
                    };
                    match stable.deadline().filter(|_| is_fault) {
                        Some(deadline) => tokio::time::timeout_at((deadline + OVERTIME).into(), inquiring)
                            .map(|done| done.unwrap_or(Ok(Done::Unfinished)))
                            .boxed(),
                        None => inquiring.boxed(),
                    }
                } else if !is_won && ticks_left != Some(0) && !stable.is_late() {
                    let (outing, ticks) = exploration.next_outing(quest, ticks_left.unwrap_or(u32::MAX));
                    ticks_left = ticks_left.map(|left| left - ticks);
                    async move { outing.play(stable).await.map(Done::Outing) }.boxed()
                } else {
                    break;
                };
                if is_ordered { pool.ordered.push_back(job) } else { pool.unordered.push(job) }
            }
            let done = if pool.is_ordered { pool.ordered.next().await } else { pool.unordered.next().await };
            let exploration = &mut dossier.exploration;
            match done.transpose()? {
                Some(Done::Outing(report)) => {
                    obstacles
                        .iter_mut()
                        .zip(report.looked())
                        .filter(|(_, has_looked)| *has_looked)
                        .for_each(|(it, _)| *it = None);
                    let unused = exploration.take_in(report);
                    ticks_left = ticks_left.map(|left| left + unused);
                }
                Some(Done::Inquiry(number, confirmed)) => {
                    // It was a long load.
                    if confirmed.is_none() && exploration.cases[number].suspect.symptom == Symptom::Hang {
                        stable.be_patient();
                    }
                    taken_up.remove(&number);
                    exploration.close(number, confirmed);
                    dossier.save()?;
                }
                Some(Done::Unfinished) => {}
                None => break,
            }
            if saved_at.elapsed() > SAVE_PERIOD {
                dossier.save()?;
                saved_at = Instant::now();
            }
            (clips.progress)(progress(dossier, quest));
        }
        if is_ordered && stable.is_late() {
            notes.push("The time limit came before the work was done, so this result may not repeat.".into());
        }
        dossier.save()
    }
}

impl Terms {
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
fn check_names(quest: &Quest, setup: &Setup, briefing: &Sighting, code: &[(String, String)]) -> Result<()> {
    let is_written = |path: &str| {
        let name = path.rsplit('/').next().unwrap_or_default().trim_start_matches(['$', '%']);
        code.iter().any(|(_, text)| text.contains(name.trim_end_matches(|it: char| it.is_ascii_digit())))
    };
    if !setup.player.is_empty() && briefing.player.is_none() && !is_written(&setup.player) {
        return Err(
            Error::node_not_found(&setup.player, []).suggest("Give the path of a Node2D or a Node3D as `player`.")
        );
    }
    let may_move_on = code.iter().any(|(_, text)| text.contains("change_scene"));
    for (symptom, Outlook { obstacle, mistake, .. }) in quest.symptoms().iter().zip(&briefing.outlooks) {
        let is_hopeless = |obstacle: &&Error| match symptom {
            Symptom::Touch(node) => !is_written(node),
            _ => match mistake {
                Some(member) => member.is_empty() || !may_move_on || !is_written(member),
                None => !obstacle.missing_node.is_empty() && !is_written(&obstacle.missing_node),
            },
        };
        obstacle.as_ref().filter(is_hopeless).cloned().map_or(Ok(()), Err)?;
    }
    Ok(())
}

fn progress(dossier: &Dossier, quest: &Quest) -> String {
    let exploration = &dossier.exploration;
    let is_found = |case: &&Case| quest.is_about(case) && matches!(case.standing, Standing::Confirmed(_));
    let (ticks, places, found) =
        (exploration.ticks_run, exploration.places(), exploration.cases.iter().filter(is_found));
    format!("{}: {ticks} ticks, {places} places, {} found", dossier.id(), found.count())
}
