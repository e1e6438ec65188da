//! The service that runs games for one call: it finds the game that the call is about, and launches new ones. It
//! remembers each game that the call has used, so that the answer can report their errors and blocked attempts.

use parking_lot::Mutex;
use serde_json::Value;
use theatre_schema::engine::Rpc;
use theatre_schema::{ErrorCode, GameState, Launch, Result};
use theatre_storage::attempts::Attempt;
use theatre_storage::run::RunFile;
use theatre_storage::spool::SpoolDir;
use tokio::sync::OnceCell;

use crate::client::Client;
use crate::games::{GameHandle, Games};
use crate::isolation::{Attempts, to_json};
use crate::observing::Observing;
use crate::project::Project;
use crate::work::Progress;

pub(crate) struct CallGames<'a> {
    /// Every game of the project, whether this call uses it or not.
    pub(crate) all: &'a Games,
    /// The `game_id` that the caller gave.
    pub(crate) requested_id: Option<String>,
    observing: &'a Observing,
    progress: Progress,
    selected: OnceCell<GameHandle>,
    used: Mutex<Vec<GameHandle>>,
    attempts: Mutex<Attempts>,
}

impl<'a> CallGames<'a> {
    pub(crate) fn new(
        all: &'a Games,
        observing: &'a Observing,
        requested_id: Option<String>,
        progress: Progress,
    ) -> Self {
        let (selected, used, attempts) = Default::default();
        Self { all, requested_id, observing, progress, selected, used, attempts }
    }

    pub(crate) fn client(&self) -> &Client {
        &self.all.client
    }

    pub(crate) fn project(&self) -> Result<Project> {
        self.client().project()
    }

    /// The game that `game_id` names, or the default one.
    pub(crate) async fn selected(&self) -> Result<&GameHandle> {
        self.selected.get_or_try_init(|| self.select(self.requested_id.as_deref())).await
    }

    pub(crate) async fn by_id(&self, id: &str) -> Result<GameHandle> {
        self.select(Some(id)).await
    }

    /// Sends a request to the selected game.
    pub(crate) async fn ask<R: Rpc>(&self, request: R) -> Result<R::Reply> {
        self.selected().await?.ask(request).await
    }

    /// Starts a game, without making it the default one. [`Self::adopt`] does that.
    pub(crate) async fn launch(&self, launch: Launch) -> Result<(GameHandle, GameState)> {
        self.attempts.lock().open_log(&self.project()?.state, &launch.id)?;
        let (game, state) = self.all.launch(launch, &self.progress).await?;
        tracing::info!(game_id = game.run.id, pid = game.run.pid, scene = state.scene, "launched");
        Ok((GameHandle::new(game, self.progress.clone()), state))
    }

    /// Makes a launched game the client's default one.
    pub(crate) async fn adopt(&self, game: &GameHandle) {
        self.all.adopt(game);
        self.note_used(game).await;
    }

    pub(crate) fn is_any_running(&self) -> Result<bool> {
        Ok(self.all.choose(None, &self.all.running()?).is_some())
    }

    /// Whether the call's `game_id` is absent or names this game.
    pub(crate) fn may_select(&self, game_id: &str) -> bool {
        self.requested_id.as_ref().is_none_or(|requested| requested == game_id)
    }

    /// The run file of the selected game. This needs no connection, so that an unreachable game can still be ended.
    pub(crate) async fn selected_run(&self) -> Result<RunFile> {
        let runs = self.all.running()?;
        let error = match self.selected().await {
            Ok(game) => return Ok(game.run.clone()),
            Err(error) if matches!(error.code(), ErrorCode::GameExited | ErrorCode::GameCrashed) => return Err(error),
            Err(error) => error,
        };
        self.all.choose(self.requested_id.as_deref(), &runs).cloned().ok_or(error)
    }

    /// The spool of the selected game, if that game has ended.
    pub(crate) async fn ended_run(&self) -> Result<Option<SpoolDir>> {
        let last_used = self.all.last_used_id();
        let Err(not_running) = self.selected().await else { return Ok(None) };
        if !matches!(not_running.code(), ErrorCode::NotConnected | ErrorCode::GameExited | ErrorCode::GameCrashed) {
            return Err(not_running);
        }
        let state = self.project()?.state;
        let mut ended = SpoolDir::all(&state).into_iter().filter(|run| !state.is_alive(&run.game_id));
        let wanted = self.requested_id.clone().or(last_used);
        ended.rfind(|run| wanted.as_ref().is_none_or(|id| *id == run.game_id)).map(Some).ok_or(not_running)
    }

    /// The games that this call has used, in the order of their first use.
    pub(crate) fn used(&self) -> Vec<GameHandle> {
        self.used.lock().clone()
    }

    /// The keys that any answer may have: the new errors and the new attempts of the games that the call has used.
    pub(crate) async fn take_reports(&self) -> Vec<(&'static str, Value)> {
        let reports = [("engine_errors", self.new_errors().await), ("outside", to_json(self.take_attempts()))];
        reports.into_iter().filter_map(|(key, report)| Some((key, report?))).collect()
    }

    /// The engine errors that the client has not seen yet. Each has a `game_id`, unless it is from the last game used.
    async fn new_errors(&self) -> Option<Value> {
        let mut errors = Vec::new();
        for (place, game) in self.used().iter().rev().enumerate() {
            for mut error in game.new_errors(&self.client().name).await {
                if place > 0 {
                    error["game_id"] = game.run.id.as_str().into();
                }
                errors.push(error);
            }
        }
        if errors.is_empty() { None } else { Some(errors.into()) }
    }

    /// What the call's games have tried to do outside themselves since that was last reported.
    pub(crate) fn take_attempts(&self) -> Vec<Attempt> {
        let used = self.used().into_iter().map(|game| game.run.id.clone());
        self.project().map_or(Vec::new(), |project| self.attempts.lock().take(&project.state, used))
    }

    /// The calls that have been blocked so far in the games that this call has started.
    pub(crate) fn blocked_calls(&self) -> Vec<Attempt> {
        self.project().map_or(Vec::new(), |project| self.attempts.lock().blocked(&project.state))
    }

    /// Forgets a hidden game that this call has started and ended.
    pub(crate) fn forget(&self, game: &GameHandle) {
        self.all.forget(&game.run.id);
        self.attempts.lock().close_log(&game.project.state, &game.run.id);
    }

    async fn select(&self, id: Option<&str>) -> Result<GameHandle> {
        let game = GameHandle::new(self.all.select(id).await?, self.progress.clone());
        self.note_used(&game).await;
        Ok(game)
    }

    async fn note_used(&self, game: &GameHandle) {
        {
            let mut used = self.used.lock();
            if used.iter().any(|other| other.run.id == game.run.id) {
                return;
            }
            used.push(game.clone());
        }
        self.observing.tune(game).await;
    }
}
