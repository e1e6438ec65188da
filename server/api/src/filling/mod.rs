//! Decides when the gaps of clips are filled. Each fill is a task of the server, which calls wait for and which may outlast them.
//! A game has one fill at a time, so that a later one can use its result.

mod waiting;

use std::collections::{HashMap, VecDeque};
use std::path::{Path, PathBuf};
use std::pin::Pin;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use theatre_clips::{FileStamp, Frames, LiveFile, Unfilled};
use theatre_schema::{Error, Result};
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

pub(crate) use self::waiting::{CallFills, Waited};
use crate::configuration::Configuration;
use crate::games::Games;
use crate::observing::Observing;
use crate::work::blocking;
use crate::work_folder::WorkFolder;

/// A fill that failed for a reason outside the clip, such as a full disk, is not tried again for this long.
const RETRY_AFTER: Duration = Duration::from_secs(120);
const KEPT_COPIES: usize = 4;

/// Does one fill. It opens clips itself, so it is given to this module, on which the opening of clips depends.
pub(crate) type Fill = fn(Arc<Fills>, Arc<Job>, Target) -> Pin<Box<dyn Future<Output = Result<()>> + Send>>;

pub(crate) struct Fills {
    pub(crate) configuration: Arc<Configuration>,
    pub(crate) games: Arc<Games>,
    pub(crate) observing: Arc<Observing>,
    fill: Fill,
    state: Mutex<State>,
    /// Lets one fill at a time run in the background.
    background: tokio::sync::Mutex<()>,
}

#[derive(Default)]
struct State {
    /// The keys are game ids.
    jobs: HashMap<String, Arc<Job>>,
    /// The keys are those of [`Target::key`].
    failures: HashMap<PathBuf, (Instant, Error)>,
    copies: VecDeque<FilledCopy>,
}

/// A clip to fill.
#[derive(Clone)]
pub(crate) struct Target {
    pub(crate) path: PathBuf,
    pub(crate) game_id: String,
    pub(crate) frames: Frames,
    /// The file, if the clip is a running game's ring.
    pub(crate) live: Option<Arc<LiveFile>>,
}

/// The filled form of a clip whose own file could not be replaced, or is not Theatre's to replace.
struct FilledCopy {
    original: (PathBuf, FileStamp),
    path: PathBuf,
    _folder: Arc<WorkFolder>,
}

pub(crate) struct Job {
    path: PathBuf,
    status: watch::Sender<Status>,
    cancel: CancellationToken,
    demand: Mutex<Demand>,
}

#[derive(Clone, Default)]
struct Status {
    progress: String,
    has_ended: bool,
}

#[derive(Default)]
struct Demand {
    /// How many calls are waiting for the job.
    calls: usize,
    /// Whether a call has answered that the job goes on.
    is_promised: bool,
    is_in_background: bool,
}

impl Target {
    /// The file of a running game changes from one call to the next.
    fn key(&self) -> PathBuf {
        if self.live.is_some() { self.game_id.clone().into() } else { self.path.clone() }
    }
}

impl Job {
    pub(crate) fn report(&self, progress: String) {
        self.status.send_modify(|status| status.progress = progress);
    }

    pub(crate) fn is_awaited(&self) -> bool {
        let demand = self.demand.lock();
        demand.calls > 0 || demand.is_promised
    }
}

impl Fills {
    pub(crate) fn new(
        configuration: Arc<Configuration>,
        games: Arc<Games>,
        observing: Arc<Observing>,
        fill: Fill,
    ) -> Self {
        Self { configuration, games, observing, fill, state: Mutex::default(), background: Default::default() }
    }

    /// Fills a saved clip once no game is playing, because a later change to an asset may keep it from replaying.
    pub(crate) fn fill_later(self: &Arc<Self>, path: PathBuf) {
        if self.games.client.transient {
            return;
        }
        let fills = self.clone();
        tokio::spawn(async move {
            let (_turn, file) = (fills.background.lock().await, path.clone());
            let Ok(Some(Unfilled { info, .. })) = blocking(move || Unfilled::of(&file)).await else { return };
            let target =
                Target { path, game_id: info.game_id, frames: (info.first_frame, info.last_frame), live: None };
            loop {
                fills.wait_until_idle(|| false).await;
                let (job, _) =
                    fills.job_for(&target, |job| job.demand.lock().is_in_background |= job.path == target.path);
                let _ = job.status.subscribe().wait_for(|status| status.has_ended).await;
                if job.path == target.path {
                    return;
                }
            }
        });
    }

    /// The filled copy of a saved clip, if its own file is not filled.
    pub(crate) fn copy_of(&self, path: &Path) -> Option<PathBuf> {
        let (original, state) = ((path.to_owned(), FileStamp::of(path)?), self.state.lock());
        state.copies.iter().find(|copy| copy.original == original && copy.path.exists()).map(|copy| copy.path.clone())
    }

    /// `path` is in `folder`.
    pub(crate) fn keep_copy(&self, original: (PathBuf, FileStamp), path: PathBuf, folder: Arc<WorkFolder>) {
        let mut state = self.state.lock();
        state.copies.push_front(FilledCopy { original, path, _folder: folder });
        state.copies.truncate(KEPT_COPIES);
    }

    fn recent_failure(&self, target: &Target) -> Option<Error> {
        let mut state = self.state.lock();
        state.failures.retain(|_, (when, _)| when.elapsed() < RETRY_AFTER);
        state.failures.get(&target.key()).map(|(_, failure)| failure.clone())
    }

    /// Returns the job of the target's game, and whether it has just been started. `claim` runs before a new job does.
    fn job_for(self: &Arc<Self>, target: &Target, claim: impl FnOnce(&Job)) -> (Arc<Job>, bool) {
        let mut state = self.state.lock();
        if let Some(job) = state.jobs.get(&target.game_id).filter(|job| !job.cancel.is_cancelled()) {
            claim(job);
            return (job.clone(), false);
        }
        let (status, cancel, demand) = Default::default();
        let job = Arc::new(Job { path: target.path.clone(), status, cancel, demand });
        claim(&job);
        state.jobs.insert(target.game_id.clone(), job.clone());
        tokio::spawn(self.clone().run(job.clone(), target.clone()));
        (job, true)
    }

    async fn run(self: Arc<Self>, job: Arc<Job>, target: Target) {
        let work = {
            let (cancel, fill) = (job.cancel.clone(), (self.fill)(self.clone(), job.clone(), target.clone()));
            async move { cancel.run_until_cancelled(fill).await }
        };
        // The work has a task of its own, so that a panic in it cannot leave a call waiting.
        let failure = tokio::spawn(work).await.map_or_else(|panic| Some(Error::internal(panic)), |it| it?.err());
        let mut state = self.state.lock();
        if let Some(failure) = failure {
            tracing::warn!(game_id = target.game_id, "A clip could not be filled: {failure}");
            state.failures.insert(target.key(), (Instant::now(), failure));
        }
        state.jobs.retain(|_, other| !Arc::ptr_eq(other, &job));
        job.status.send_modify(|status| status.has_ended = true);
    }

    /// Waits while a game is playing, unless the work has become urgent. Replays do not count, or two fills could wait for
    /// each other.
    pub(crate) async fn wait_until_idle(&self, is_urgent: impl Fn() -> bool) {
        const POLL: Duration = Duration::from_millis(200);
        while !is_urgent() && self.games.is_any_playing_but(|run| self.games.is_scratch(run)).await {
            tokio::time::sleep(POLL).await;
        }
    }
}
