//! One fill: it replays a clip's run in a hidden game, checks the replay, and puts the filled clip in its place.

mod game_lock;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use theatre_clips::{
    Difference, FileStamp, FilledFrames, Frames, Library, Need, ScratchRun, Unfilled, fill_from_replay,
};
use theatre_core::trace::reliability::differing_value;
use theatre_schema::{Code, Error, ErrorCode, GrantRequest, KeepRequest, Keeping, Result};
use theatre_storage::id::new_id;
use theatre_storage::spool::{REPLAY, SpoolDir};
use theatre_storage::state_dir::StateDir;
use theatre_storage::store::Store;

use self::game_lock::GameLock;
use super::compare::{Nodes, first_differences};
use super::playback::Playback;
use super::recorded::RecordedRun;
use super::setup::ReplaySetup;
use crate::call_games::CallGames;
use crate::clips::{Clips, LiveClips, read};
use crate::filling::{CallFills, Fills, Job, Target};
use crate::work::{Progress, blocking};
use crate::work_folder::WorkFolder;

/// A fill in the background looks for a game that has begun to play after each step of this many frames.
const STEP_FRAMES: i32 = 300;
const GRANT_DEADLINE: Duration = Duration::from_secs(2);

struct Filling<'a> {
    job: &'a Job,
    clips: Clips<'a>,
    state: StateDir,
    folder: Arc<WorkFolder>,
    lock: Option<GameLock>,
}

pub(crate) async fn fill(fills: Arc<Fills>, job: Arc<Job>, target: Target) -> Result<()> {
    let (began, reporter) = (Instant::now(), job.clone());
    let progress: Progress = Arc::new(move |stage| reporter.report(format!("Filling gaps by replay. {stage}")));
    let games = CallGames::new(&fills.games, &fills.observing, None, progress.clone());
    let (live, no_fills) = (LiveClips::default(), CallFills::new(fills.clone(), false));
    let clips = Clips {
        configuration: &fills.configuration,
        live: &live,
        games: &games,
        fills: &no_fills,
        progress: &progress,
    };
    let state = games.project()?.state;
    let lock = GameLock::take(&state, &target.game_id, &job, &progress).await;
    let folder = Arc::new(WorkFolder::create(&state, &new_id("fill"))?);
    let outcome = Filling { job: &job, clips, state, folder, lock }.fill(&target).await;
    let (has_agreed, milliseconds) = (matches!(outcome, Ok(false)), began.elapsed().as_secs_f64() * 1000.0);
    tracing::info!(game_id = target.game_id, has_agreed, milliseconds = milliseconds as u64, "fill ended");

    // More questions are likely to follow, and sampling for as long as this took costs no more than one further fill. A
    // game that does not replay has to sample everything itself from now on.
    let extra_ms = if target.live.is_some() { milliseconds } else { 0.0 };
    if (!has_agreed || target.live.is_some())
        && let Ok(game) = fills.games.select(Some(&target.game_id)).await
    {
        let _ = game.ask_within(GrantRequest { extra_ms, in_full: !has_agreed }, GRANT_DEADLINE).await;
    }
    outcome.map(drop)
}

impl Filling<'_> {
    /// Returns whether a replay differed from the run.
    async fn fill(&self, target: &Target) -> Result<bool> {
        let stamp = FileStamp::of(&target.path);
        let known = self.with_earlier_fill(target).await?;
        let (file, run) = (known.clone(), target.path.clone());
        // The replay is compared with the run's own clip, and not with what an earlier replay added. That one may have
        // given an id of its own to an object which the run has sampled since.
        let lacking = move || Unfilled::of(&file)?.map_or(Ok(None), |_| Unfilled::of(&run));
        let Some(unfilled) = self.blocking(lacking).await? else {
            // An earlier fill had all the frames, or another server has filled the clip meanwhile.
            if known != target.path {
                self.put_in_place(target, stamp, known).await?;
            }
            return Ok(false);
        };
        let (filled, differs) = self.replay_and_merge(&target.path, unfilled).await?;
        let (state, file, Target { game_id, frames, live, .. }) = (self.state.clone(), filled.clone(), target.clone());
        self.blocking(move || FilledFrames::keep(&state, &game_id, &file, frames, differs, live.is_some())).await?;
        self.put_in_place(target, stamp, filled).await.map(|()| differs)
    }

    /// Returns the target's file, or else a copy of it with the frames that have been filled while its game runs.
    async fn with_earlier_fill(&self, target: &Target) -> Result<PathBuf> {
        let Some(earlier) = FilledFrames::find(&self.state, &target.game_id, target.frames) else {
            return Ok(target.path.clone());
        };
        let (run, file, cores) =
            (target.path.clone(), self.folder.path().join("known.duckdb"), self.clips.cores().await);
        self.blocking(move || match Unfilled::of(&run)? {
            Some(_) => earlier.apply(&run, &file, cores).map(|()| file),
            None => Ok(run),
        })
        .await
    }

    /// Returns the filled clip's file, and whether the replay differed from the run.
    async fn replay_and_merge(&self, run: &Path, Unfilled { frames, .. }: Unfilled) -> Result<(PathBuf, bool)> {
        let (Clips { games, progress, .. }, source) = (self.clips, run.display().to_string());
        tracing::info!(first_frame = frames.0, last_frame = frames.1, "replaying to fill gaps");
        progress("Starting the game".into());
        let (store, name) = (Store::of(&self.state), source.clone());
        let clip = self.clips.open_for(&source, Need::Nothing).await?;
        let recorded = read(clip, move |clip| RecordedRun::of(clip, name, &store)).await?;
        let setup = ReplaySetup::of(games.project()?, &recorded, Code::Recorded, frames.0, frames.1).await?;
        let (spool, lacking) = (SpoolDir::of(&self.state, &setup.launch.id), setup.code_report().notes);
        let (scratch, mut playback) = Playback::replay(games, setup).await?;
        let _discard = Discard(self.clips.library()?, Some(scratch));
        let failure = self.play(&mut playback, frames).await?;

        progress("Saving the replay".into());
        let (replay, cores) = (self.folder.path().join("replay.duckdb"), self.clips.cores().await);
        let file = replay.clone();
        let written = self.blocking(move || ScratchRun::write(&spool, frames, &file, cores)).await?;
        // A run that crashed just after its last frame has a replay that does so too.
        failure.filter(|_| written.is_none_or(|(_, reached)| reached < frames.1)).map_or(Ok(()), Err)?;
        let (_, reached) = written.ok_or_else(|| Error::new(ErrorCode::Unavailable, "The replay recorded nothing."))?;

        progress("Comparing the replay with the run".into());
        let replayed = replay.display().to_string();
        let (compared, _) =
            first_differences(games.project()?, self.clips, recorded.with_replay(&replayed), reached, Nodes::default())
                .await?;
        let compared = playback.complete_report(compared, reached);
        let difference = match compared.first_divergence.filter(|first| !first.layout_only()) {
            Some(first) => {
                let (frame, value) = (first.latest_frame.unwrap_or(first.frame), differing_value(&first));
                let cause = compared.likely_causes.first().map_or("", String::as_str);
                let message = format!("A replay differs from the run by frame {frame}, in {value}. {cause}");
                Some(Difference { frame: first.frame, message: message.trim_end().into() })
            }
            None => (reached < frames.1).then(|| Difference {
                frame: reached + 1,
                message: format!("A replay quit after frame {reached}, where the run went on."),
            }),
        };
        // The clip is left as it is, because it may fill once the assets or the saves that the replay lacked are back.
        if let Some(Difference { message, .. }) = difference.as_ref().filter(|_| !lacking.is_empty()) {
            return Err(Error::new(ErrorCode::Unavailable, format!("{message} {}", lacking.join(" "))));
        }

        progress("Writing the filled clip".into());
        let (run, differs) = (run.to_owned(), difference.is_some());
        self.blocking(move || fill_from_replay(&replay, &run, difference.as_ref(), cores).map(|()| (replay, differs)))
            .await
    }

    /// Plays the frames, and ends the game. It returns a crash, which may have nothing to do with the run.
    async fn play(&self, playback: &mut Playback<'_>, (first, last): Frames) -> Result<Option<Error>> {
        let fills = &self.clips.fills.all;
        let is_urgent = || self.job.is_awaited() || self.lock.as_ref().is_some_and(GameLock::is_awaited_elsewhere);
        if !is_urgent() {
            lower_priority(playback.game.run.pid);
        }
        // The run may have recorded more properties than stage.toml names.
        fills.observing.tune(&playback.game).await;
        // The claim keeps the frames in the spool.
        let start = KeepRequest { what: Keeping::Start.into(), reason: REPLAY.into(), label: String::new() };
        playback.game.ask(start).await?;
        while playback.frame < last && playback.ending.is_none() {
            fills.wait_until_idle(is_urgent).await;
            (self.clips.progress)(format!("At frame {} of {last}", playback.frame));
            playback.play_to(last.min(playback.frame + STEP_FRAMES)).await?;
        }
        playback.end().await?;
        let is_failure = |ending: &mut Error| ending.code() != ErrorCode::GameExited || playback.frame < first;
        Ok(playback.ending.take_if(is_failure))
    }

    /// A running game's clip needs no place, since [`FilledFrames`] has it.
    async fn put_in_place(&self, target: &Target, stamp: Option<FileStamp>, filled: PathBuf) -> Result<()> {
        let (None, Some(stamp)) = (&target.live, stamp) else { return Ok(()) };
        let (library, clip, file) = (self.clips.library()?, target.path.clone(), filled.clone());
        let replace = move || {
            let outcome = library.holds(&clip).then(|| library.replace(&clip, stamp, &file));
            let warn = |failure: &Error| tracing::warn!("A filled clip could not be saved: {failure}");
            Ok(outcome.is_some_and(|outcome| outcome.inspect_err(warn).is_ok()))
        };
        if !self.blocking(replace).await? {
            self.clips.fills.all.keep_copy((target.path.clone(), stamp), filled, self.folder.clone());
        }
        Ok(())
    }

    /// Work on another thread cannot be cancelled, so it keeps the folder until it has ended.
    async fn blocking<T: Send + 'static>(&self, work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
        let folder = self.folder.clone();
        blocking(move || {
            let _folder = folder;
            work()
        })
        .await
    }
}

/// Deletes what a replay has recorded, however its fill ends.
struct Discard(Library, Option<ScratchRun>);

impl Drop for Discard {
    fn drop(&mut self) {
        self.1.take().into_iter().for_each(|run| self.0.end_scratch_run(run));
    }
}

#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
fn lower_priority(pid: u32) {
    const NICENESS: i32 = 10;
    // A game in a Flatpak has the pid 0, which would mean this process.
    if pid != 0 {
        // SAFETY: the call takes no pointers.
        unsafe { libc::setpriority(libc::PRIO_PROCESS, pid, NICENESS) };
    }
}

#[cfg(not(target_os = "linux"))]
fn lower_priority(_: u32) {}
