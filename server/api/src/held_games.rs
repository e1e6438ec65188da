//! The games that one call works with. Their new errors ride along on its answer.

use parking_lot::Mutex;
use serde_json::Value;
use theatre_schema::engine::Rpc;
use theatre_schema::{ErrorCode, GameState, Result};
use theatre_storage::attempts::Attempt;
use theatre_storage::run::{Boot, RunFile};
use theatre_storage::spool::SpoolDir;
use tokio::sync::OnceCell;

use crate::games::{GameHandle, Games};
use crate::isolation::Attempts;
use crate::observing::Observing;
use crate::work::Progress;

pub struct HeldGames<'a> {
    /// Every game of the project, whether this call holds it or not.
    pub(crate) all: &'a Games,
    /// The call's `game_id`.
    pub(crate) named: Option<String>,
    observing: &'a Observing,
    progress: Progress,
    meant: OnceCell<GameHandle>,
    held: Mutex<Vec<GameHandle>>,
    attempts: Mutex<Attempts>,
}

impl<'a> HeldGames<'a> {
    pub(crate) fn new(all: &'a Games, observing: &'a Observing, named: Option<String>, progress: Progress) -> Self {
        Self {
            all,
            named,
            observing,
            progress,
            meant: OnceCell::new(),
            held: Mutex::default(),
            attempts: Mutex::default(),
        }
    }

    /// The game that `game_id` names, or the default one.
    pub(crate) async fn meant(&self) -> Result<&GameHandle> {
        self.meant.get_or_try_init(|| self.select(self.named.as_deref())).await
    }

    pub(crate) async fn by_id(&self, id: &str) -> Result<GameHandle> {
        self.select(Some(id)).await
    }

    /// Sends a request to the game that the call means.
    pub(crate) async fn ask<R: Rpc>(&self, request: R) -> Result<R::Reply> {
        self.meant().await?.ask(request).await
    }

    /// The game is not yet held, nor the client's: see [`Self::adopt`].
    pub(crate) async fn launch(&self, boot: Boot) -> Result<(GameHandle, GameState)> {
        self.attempts.lock().open_log(&self.all.client.project()?.state, &boot.id)?;
        let (game, state) = self.all.launch(boot, &self.progress).await?;
        tracing::info!(game_id = game.run.id, pid = game.run.pid, scene = state.scene, "launched");
        Ok((GameHandle::new(game, self.progress.clone()), state))
    }

    /// Makes a launched game the client's default one.
    pub(crate) async fn adopt(&self, game: &GameHandle) {
        self.all.adopt(game);
        self.hold(game).await;
    }

    pub(crate) fn is_any_running(&self) -> Result<bool> {
        Ok(self.all.default_of(&self.all.running()?).is_some())
    }

    /// Whether `game_id` names this game, or none.
    pub(crate) fn may_mean(&self, game_id: &str) -> bool {
        self.named.as_ref().is_none_or(|named| named == game_id)
    }

    /// Needs no connection, so that a game which cannot be reached can still be ended.
    pub(crate) async fn meant_run(&self) -> Result<RunFile> {
        let runs = self.all.running()?;
        let error = match self.meant().await {
            Ok(game) => return Ok(game.run.clone()),
            Err(error) if matches!(error.code(), ErrorCode::GameExited | ErrorCode::GameCrashed) => return Err(error),
            Err(error) => error,
        };
        let run = match &self.named {
            Some(id) => runs.iter().find(|run| run.id == *id),
            None => self.all.default_of(&runs),
        };
        run.cloned().ok_or(error)
    }

    /// The spool of the game that the call means, if that has ended.
    pub(crate) async fn ended_run(&self) -> Result<Option<SpoolDir>> {
        let last_used = self.all.last_used_id();
        let Err(absence) = self.meant().await else { return Ok(None) };
        if !matches!(absence.code(), ErrorCode::NotConnected | ErrorCode::GameExited | ErrorCode::GameCrashed) {
            return Err(absence);
        }
        let state = self.all.client.project()?.state;
        let mut ended = SpoolDir::all(&state).into_iter().filter(|run| !state.is_alive(&run.game_id));
        let meant = self.named.clone().or(last_used);
        ended.rfind(|run| meant.as_ref().is_none_or(|id| *id == run.game_id)).map(Some).ok_or(absence)
    }

    /// In the order of their first use.
    pub(crate) fn held(&self) -> Vec<GameHandle> {
        self.held.lock().clone()
    }

    /// Those of any game but the last that the call came to use say which game they are from.
    pub(crate) async fn new_errors(&self) -> Option<Value> {
        let mut errors = Vec::new();
        for (place, game) in self.held().iter().rev().enumerate() {
            for mut error in game.new_errors(&self.all.client.name).await {
                if place > 0 {
                    error["game_id"] = game.run.id.as_str().into();
                }
                errors.push(error);
            }
        }
        if errors.is_empty() { None } else { Some(errors.into()) }
    }

    /// What the call's games have tried to do outside themselves since that was last reported.
    pub fn take_attempts(&self) -> Vec<Attempt> {
        let held = self.held().into_iter().map(|game| game.run.id.clone());
        self.all.client.project().map_or(Vec::new(), |project| self.attempts.lock().take(&project.state, held))
    }

    /// The calls that have been blocked so far in the games that this call has started.
    pub(crate) fn blocked_calls(&self) -> Vec<Attempt> {
        self.all.client.project().map_or(Vec::new(), |project| self.attempts.lock().blocked(&project.state))
    }

    /// Forgets a hidden game that this call has started and ended.
    pub(crate) fn forget(&self, game: &GameHandle) {
        self.all.forget(&game.run.id);
        self.attempts.lock().close_log(&game.project.state, &game.run.id);
    }

    async fn select(&self, id: Option<&str>) -> Result<GameHandle> {
        let game = GameHandle::new(self.all.select(id).await?, self.progress.clone());
        self.hold(&game).await;
        Ok(game)
    }

    async fn hold(&self, game: &GameHandle) {
        {
            let mut held = self.held.lock();
            if held.iter().any(|other| other.run.id == game.run.id) {
                return;
            }
            held.push(game.clone());
        }
        self.observing.tune(game).await;
    }
}
