//! One game that plays given input by itself, as fast as the engine goes.

use theatre_core::step::click_notes;
use theatre_schema::{
    DescribeRequest, Error, ErrorCode, KeepRequest, Keeping, PlaybackRequest, Result, StepRequest, StoppedBy, Stray,
    TimedInput,
};
use theatre_storage::run::{Boot, new_id};
use theatre_storage::spool::REPLAY;

use super::staging::Staging;
use crate::clips::Clips;
use crate::games::GameHandle;

pub(crate) struct Playback<'a> {
    pub(crate) clips: Clips<'a>,
    pub(crate) game: GameHandle,
    /// Unless it is handed over, the game ends with this, also when the call is cancelled.
    is_ours: bool,
    /// It may be past the one asked for, where a process frame has several ticks.
    pub(crate) frame: i32,
    /// How the game ended by itself, if it has.
    pub(crate) ending: Option<Error>,
    /// The inputs that could not be delivered.
    pub(crate) failed_inputs: Vec<String>,
    pub(crate) notes: Vec<String>,
    pub(crate) stray: Option<Stray>,
}

impl<'a> Playback<'a> {
    /// Of written input.
    pub(crate) async fn begin(clips: Clips<'a>, boot: Boot, timed_inputs: Vec<TimedInput>) -> Result<Self> {
        let boot = Boot { id: new_id(&format!("game_{REPLAY}")), ..boot };
        let playback = Self::launch(clips, boot).await?;
        playback.game.ask(PlaybackRequest { timed_inputs }).await?;
        Ok(playback)
    }

    /// Of a recorded run.
    pub(crate) async fn of(clips: Clips<'a>, staging: Staging) -> Result<Self> {
        // The game has read what it needs from the staging folder by the time that it has started.
        Self::launch(clips, staging.boot.clone()).await
    }

    async fn launch(clips: Clips<'a>, boot: Boot) -> Result<Self> {
        let (game, state) = clips.games.launch(Boot { frozen: true, is_hidden: true, ..boot }).await?;
        let (frame, failed_inputs, notes) = (state.frame, Vec::new(), Vec::new());
        Ok(Self { clips, game, is_ours: true, frame, ending: None, failed_inputs, notes, stray: None })
    }

    /// Plays to `last`, and gives the id of a clip from `first` to there or to the game's end.
    pub(crate) async fn record(&mut self, label: &str, first: i32, last: i32) -> Result<String> {
        self.play_to(first).await?;
        if let Some(ending) = self.ending.take() {
            return Err(Error {
                message: format!("The replay did not reach frame {first}. {}", ending.message),
                ..ending
            });
        }
        let keep = |what: Keeping| KeepRequest { what: what.into(), reason: REPLAY.into(), label: String::new() };
        let start = KeepRequest { label: label.into(), ..keep(Keeping::Start) };
        let clip_id = self.game.ask(start).await?.clip_id;
        self.play_to(last).await?;
        match self.ending {
            None => {
                self.stray = self.game.ask(DescribeRequest {}).await?.stray;
                self.game.ask(keep(Keeping::Stop)).await?;
            }
            // The recording of a game that has gone reaches as far as the game did.
            Some(_) => drop(self.game.stop().await?),
        }
        Ok(self.clips.collect_one(clip_id).await?.clip_id)
    }

    async fn play_to(&mut self, frame: i32) -> Result<()> {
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
        Ok(())
    }

    /// Makes the game the client's default one, to go on with.
    pub(crate) async fn hand_over(&mut self) -> String {
        self.is_ours = false;
        self.clips.games.adopt(&self.game).await;
        self.game.run.id.clone()
    }

    pub(crate) async fn end(&mut self) -> Result<()> {
        self.game.stop().await?;
        self.is_ours = false;
        self.clips.games.forget(&self.game);
        Ok(())
    }
}

impl Drop for Playback<'_> {
    fn drop(&mut self) {
        if self.is_ours {
            let game = self.game.clone();
            let stopping = async move { drop(game.stop().await) };
            // A command exits as soon as its call has failed.
            if self.clips.client.transient {
                tokio::task::block_in_place(|| tokio::runtime::Handle::current().block_on(stopping));
            } else {
                tokio::spawn(stopping);
            }
        }
    }
}
