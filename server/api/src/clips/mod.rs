//! The service that reads clips: it finds the clip that a call names, has its gaps filled, and opens it. It asks a
//! running game only for its ring, which is the clip `live`.

mod live;
mod opening;
mod results;

use std::path::PathBuf;

use theatre_clips::{Collected, Cores, Library, Reader, Summary};
use theatre_schema::{Error, ErrorCode, Result};

use live::LiveClip;
pub(crate) use live::LiveClips;
pub(crate) use results::{MAY_BE_IN_GAP, context, entries, gap_warnings, moment, rounded_rows, trace_suggestions};

use crate::call_games::CallGames;
use crate::configuration::Configuration;
use crate::filling::CallFills;
use crate::games::GameHandle;
use crate::work::{Progress, blocking};

pub(crate) const LIVE: &str = "live";

#[derive(Clone, Copy)]
pub(crate) struct Clips<'a> {
    pub(crate) configuration: &'a Configuration,
    pub(crate) live: &'a LiveClips,
    pub(crate) games: &'a CallGames<'a>,
    pub(crate) fills: &'a CallFills,
    pub(crate) progress: &'a Progress,
}

struct Located {
    path: PathBuf,
    live: Option<LiveClip>,
    /// The error that kept a possibly newer clip from being made.
    problem: Option<Error>,
}

impl Clips<'_> {
    pub(crate) fn library(self) -> Result<Library> {
        Ok(Library::new(self.games.project()?.state, &self.configuration.settings()?.dashcam))
    }

    pub(crate) async fn cores(self) -> Cores {
        if self.games.all.is_any_playing().await { Cores::AllButOne } else { Cores::All }
    }

    /// Converts every closed claim into a clip, and returns an error for each conversion that failed.
    pub(crate) async fn collect(self) -> Result<Vec<Error>> {
        self.collect_with(None).await
    }

    /// Converts the closed claims, and returns the clip with this id. The caller decides whether that one is filled.
    pub(crate) async fn collect_one(self, clip_id: String) -> Result<Summary> {
        let failure = self.collect_with(Some(clip_id.clone())).await?.pop();
        let library = self.library()?;
        blocking(move || library.summary(&clip_id).map_err(|missing| failure.unwrap_or(missing))).await
    }

    async fn collect_with(self, wanted: Option<String>) -> Result<Vec<Error>> {
        let (library, cores, progress, id) =
            (self.library()?, self.cores().await, self.progress.clone(), wanted.clone());
        let Collected { deliberate, failures } =
            blocking(move || Ok(library.collect(id.as_deref(), cores, &*progress))).await?;
        let others = deliberate.into_iter().filter(|(clip_id, _)| Some(clip_id) != wanted.as_ref());
        others.for_each(|(_, path)| self.fills.all.fill_later(path));
        failures.iter().for_each(|failure| tracing::warn!("A clip could not be made: {failure}"));
        Ok(failures)
    }

    /// Returns `live` if `clip_id` is empty and a game is running, and `clip_id` otherwise.
    pub(crate) fn live_by_default(self, clip_id: &str) -> Result<&str> {
        let runs = self.games.all.running()?;
        let is_running = self.games.all.choose(self.games.requested_id.as_deref(), &runs).is_some();
        Ok(if clip_id.is_empty() && is_running { LIVE } else { clip_id })
    }

    async fn locate(self, clip_id: &str) -> Result<Located> {
        if clip_id.trim().eq_ignore_ascii_case(LIVE) {
            return self.of_game(self.games.selected().await?).await;
        }
        let library = self.library()?;
        if let Ok(path) = library.find(clip_id) {
            return Ok(Located { path, live: None, problem: None });
        }
        let failure = self.collect().await?.pop();
        let mut open = library.open_claims();
        let game_id = self.games.requested_id.clone();
        let is_selected = move |of_game: &String| game_id.as_ref().is_none_or(|id| id == of_game);
        open.retain(
            |(of_game, claim)| if clip_id.is_empty() { is_selected(of_game) } else { claim.clip_id == clip_id },
        );
        let typed = clip_id.to_owned();
        let saved = blocking(move || match typed.as_str() {
            "" => {
                let newest = library.list()?.clips.into_iter().find(|clip| is_selected(&clip.game_id));
                Ok(newest.map(|clip| (clip.created_unix_ms, clip.path)))
            }
            typed => library.find(typed).map(|path| Some((i64::MAX, path))),
        });
        let saved = saved.await;
        // The newest clip may be one that the game is still adding to, as just after F9.
        let created = saved.as_ref().ok().and_then(|saved| Some(saved.as_ref()?.0));
        if let Some((game_id, _)) = open.iter().rfind(|(_, claim)| created < Some(claim.created_unix_ms)) {
            return self.of_game(&self.games.by_id(game_id).await?).await;
        }
        match saved.map_err(|missing| failure.clone().unwrap_or(missing))? {
            Some((_, path)) => Ok(Located { path, live: None, problem: failure.filter(|_| clip_id.is_empty()) }),
            None if self.games.is_any_running()? => self.of_game(self.games.selected().await?).await,
            None => Err(failure.unwrap_or_else(|| {
                Error::new(ErrorCode::ClipNotFound, "There are no clips, and no game is running.")
                    .suggest("Start one with `game` launch. `clips` save keeps the end of one that has quit.")
            })),
        }
    }

    async fn of_game(self, game: &GameHandle) -> Result<Located> {
        let live = self.live.refresh(game, self.cores().await).await?;
        Ok(Located { path: live.file.path().into(), live: Some(live), problem: None })
    }
}

/// Runs queries on a thread of their own. Cancelling the call interrupts them.
pub(crate) async fn read<T: Send + 'static>(
    reader: Reader,
    work: impl FnOnce(&Reader) -> Result<T> + Send + 'static,
) -> Result<T> {
    let _interrupter = reader.interrupter();
    blocking(move || work(&reader)).await
}
