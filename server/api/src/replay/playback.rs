//! Runs one hidden game that plays given input by itself, as fast as the engine can.

use theatre_clips::{Info, ScratchRun};
use theatre_core::step::click_notes;
use theatre_schema::{
    Code, DescribeRequest, Error, ErrorCode, KeepRequest, Keeping, Launch, PlaybackRequest, Randomized, Replayed,
    Result, StepRequest, StoppedBy, TapeMismatch,
};
use theatre_storage::id::new_id;
use theatre_storage::spool::REPLAY;

use super::causes::{NO_CAUSE, mismatch_cause};
use super::setup::ReplaySetup;
use crate::call_games::CallGames;
use crate::clips::Clips;
use crate::games::GameHandle;

pub(crate) struct Playback<'a> {
    games: &'a CallGames<'a>,
    pub(crate) game: GameHandle,
    /// Whether dropping this ends the game, as happens when the call is cancelled.
    ends_on_drop: bool,
    /// The frame that the game has reached. It can be past the requested one, when a process frame has several ticks.
    pub(crate) frame: i32,
    /// The error that says how the game ended, if it has quit, crashed or hung.
    pub(crate) ending: Option<Error>,
    /// The inputs that could not be delivered.
    pub(crate) failed_inputs: Vec<String>,
    pub(crate) notes: Vec<String>,
    tape_mismatch: Option<TapeMismatch>,
    /// For a replay of a recorded run, the part of the answer that says which code ran.
    code_report: Replayed,
    /// The clip that a replay plays.
    source: Option<Info>,
}

impl<'a> Playback<'a> {
    /// Starts a game that plays these inputs and frame lengths.
    pub(crate) async fn begin(games: &'a CallGames<'a>, launch: Launch, played: PlaybackRequest) -> Result<Self> {
        let launch = Launch { id: new_id(&format!("game_{}", launch.mode_name())), tethered: true, ..launch };
        let playback = Self::launch(games, launch).await?;
        playback.game.ask(played).await?;
        Ok(playback)
    }

    /// Starts a game that replays a recorded run. Its clips are temporary unless the caller keeps the `ScratchRun`.
    pub(crate) async fn replay(games: &'a CallGames<'a>, setup: ReplaySetup) -> Result<(ScratchRun, Self)> {
        let scratch = ScratchRun::begin(&games.project()?.state, &setup.launch.id)?;
        // The game has read the setup's files by the time that it has started, so they can then be deleted.
        let mut playback = Self::launch(games, setup.launch()).await?;
        playback.code_report = setup.code_report();
        playback.source = Some(setup.source.clone());
        Ok((scratch, playback))
    }

    async fn launch(games: &'a CallGames<'a>, launch: Launch) -> Result<Self> {
        let (game, state) = games.launch(launch).await?;
        let (frame, ends_on_drop) = (state.frame, true);
        let (ending, failed_inputs, notes, tape_mismatch, code_report, source) = Default::default();
        Ok(Self { games, game, ends_on_drop, frame, ending, failed_inputs, notes, tape_mismatch, code_report, source })
    }

    /// Plays to frame `last`, and returns the id of a clip from `first` to `last`, or to the game's end if that comes
    /// sooner.
    pub(crate) async fn record(&mut self, clips: Clips<'_>, label: &str, first: i32, last: i32) -> Result<String> {
        self.play_to(first).await?;
        if let Some(ending) = self.ending.take() {
            return Err(ending.with_prefix(format!("The replay did not reach frame {first}.")));
        }
        let keep = |what: Keeping| KeepRequest { what: what.into(), reason: REPLAY.into(), label: String::new() };
        let start = KeepRequest { label: label.into(), ..keep(Keeping::Start) };
        let clip_id = self.game.ask(start).await?.clip_id;
        self.play_to(last).await?;
        match self.ending {
            None => {
                let state = self.game.ask(DescribeRequest {}).await?;
                self.source
                    .iter()
                    .try_for_each(|source| require_same_seeds(source, state.randomized.unwrap_or_default()))?;
                self.tape_mismatch = state.tape_mismatch;
                self.game.ask(keep(Keeping::Stop)).await?;
            }
            // The clip of a game that has ended is closed at its last frame.
            Some(_) => drop(self.game.stop().await?),
        }
        Ok(clips.collect_one(clip_id).await?.clip_id)
    }

    pub(crate) async fn play_to(&mut self, frame: i32) -> Result<()> {
        if frame <= self.frame {
            return Ok(());
        }
        let step = StepRequest { frames: (frame - self.frame) as u32, ..StepRequest::default() };
        match self.game.ask(step).await {
            Ok(stepped) => {
                self.frame = stepped.frame;
                if stepped.stopped_by() == StoppedBy::Exit {
                    let quit = Error::new(ErrorCode::GameExited, format!("The game quit at frame {}.", stepped.frame));
                    self.ending =
                        Some(quit.suggest("`replay` run to an earlier frame shows where it began to differ."));
                }
                self.failed_inputs.extend(stepped.failed_inputs);
                self.notes.extend(stepped.log.iter().flat_map(click_notes));
            }
            Err(ending) if matches!(ending.code(), ErrorCode::GameCrashed | ErrorCode::GameHung) => {
                self.ending = Some(ending)
            }
            Err(error) => return Err(error),
        }
        // A game that has ended cannot say whether it called `randomize()`.
        if let Some(ending) = self.ending.as_mut().filter(|_| self.source.as_ref().is_some_and(Info::has_old_seeding)) {
            ending.message +=
                " An earlier release recorded the clip, so `randomize()` may have given other numbers now.";
        }
        Ok(())
    }

    /// Adds what happened in this replay to its comparison with the clip: which code ran, what went wrong, and what
    /// may have caused a difference. `last` is the frame that the replay was meant to reach.
    pub(crate) fn complete_report(&mut self, mut replayed: Replayed, last: i32) -> Replayed {
        let mut code_report = std::mem::take(&mut self.code_report);
        let is_same_code = code_report.changed_files.is_empty() || code_report.code() == Code::Recorded;
        let differs_at = replayed.first_divergence.as_ref().map(|first| first.latest_frame.unwrap_or(first.frame));
        let tape_mismatch =
            self.tape_mismatch.as_ref().filter(|tape_mismatch| is_same_code && Some(tape_mismatch.frame) <= differs_at);
        replayed.likely_causes.extend(tape_mismatch.map(mismatch_cause));
        let blocked = self.games.blocked_calls().into_iter().filter(|call| Some(call.frame) <= differs_at);
        replayed.likely_causes.extend(blocked.max_by_key(|call| call.frame).map(|call| {
            format!("A replay is isolated, so its attempt on {} in frame {} was blocked.", call.target, call.frame)
        }));
        if differs_at.is_some() && replayed.likely_causes.is_empty() {
            replayed.notes.push(NO_CAUSE.into());
        }
        replayed.notes.append(&mut code_report.notes);
        (replayed.code, replayed.changed_files) = (code_report.code, code_report.changed_files);
        replayed.notes.append(&mut self.failed_inputs);
        replayed.notes.extend(self.ending.take().map(|ending| ending.message));
        if replayed.frame_range.last().is_some_and(|reached| *reached < last) {
            (replayed.identical, replayed.same_state) = (Some(false), Some(false));
        }
        replayed
    }

    /// Leaves the game running as the client's default game, and returns its id.
    pub(crate) async fn hand_over(&mut self) -> String {
        self.ends_on_drop = false;
        self.games.adopt(&self.game).await;
        self.game.run.id.clone()
    }

    pub(crate) async fn end(&mut self) -> Result<()> {
        self.game.stop().await?;
        self.ends_on_drop = false;
        self.games.forget(&self.game);
        Ok(())
    }
}

impl Drop for Playback<'_> {
    fn drop(&mut self) {
        if self.ends_on_drop {
            let game = self.game.clone();
            let stopping = async move { drop(game.stop().await) };
            // A command exits as soon as its call has failed, so it has to wait here for the game to stop.
            if self.games.client().transient {
                tokio::task::block_in_place(|| tokio::runtime::Handle::current().block_on(stopping));
            } else {
                tokio::spawn(stopping);
            }
        }
    }
}

/// Refuses a replay whose random numbers are not those of the clip that it plays.
fn require_same_seeds(source: &Info, randomized: Randomized) -> Result<()> {
    let Some(frame) = source.first_wrong_seed(randomized) else { return Ok(()) };
    let message = format!(
        "`{}` cannot be replayed from frame {frame} on. Its game calls `randomize()` in frame {frame}, and the earlier \
        release that recorded it chose that seed in a way that Theatre no longer has.",
        source.clip_id
    );
    Err(Error::new(ErrorCode::Unavailable, message).suggest(
        "Record the run again, or replay it to an earlier frame. `clips` and `clips_sql` still read the clip.",
    ))
}
