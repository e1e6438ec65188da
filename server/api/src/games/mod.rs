//! The project's running games: which one a call means, and the connections to them.

mod debugger;
mod ending;
mod game;
mod handle;
mod history;
mod launch;

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use theatre_clips::is_scratch_run;
use theatre_schema::{Error, ErrorCode, Launch, ReportRequest, Result};
use theatre_storage::run::{Role, RunFile};

pub(crate) use ending::kill;
pub(crate) use game::Game;
pub(crate) use handle::GameHandle;
pub(crate) use launch::{has_display, window_size};

use crate::client::Client;
use crate::engine::Exit;
use crate::link::{self, Link};

const REPORT_DEADLINE: Duration = Duration::from_millis(100);

pub(crate) struct Games {
    pub(crate) client: Arc<Client>,
    known: Mutex<Known>,
}

#[derive(Default)]
struct Known {
    connected: Vec<Arc<Game>>,
    /// The ids of the games that this client launched, in order.
    launched: Vec<String>,
    last_launch: Option<Launch>,
    /// This is kept after the game has ended, so that the next call can say how it ended.
    last_used: Option<Arc<Game>>,
}

impl Games {
    pub(crate) fn new(client: Arc<Client>) -> Self {
        Self { client, known: Mutex::default() }
    }

    /// The running games, oldest first.
    pub(crate) fn running(&self) -> Result<Vec<RunFile>> {
        let mut runs = link::running(&self.client.project()?, Role::Game);
        let mut known = self.known.lock();
        // A connected game counts even if its run file has just been deleted, since it is about to write the file
        // again.
        for game in known.connected.iter().filter(|game| !game.link.is_closed()) {
            if runs.iter().all(|run| run.id != game.run.id) {
                runs.push(game.run.clone());
            }
        }
        runs.sort_by_key(|run| run.started_unix_ms);
        known.connected.retain(|game| runs.iter().any(|run| run.id == game.run.id));
        Ok(runs)
    }

    /// Whether any game may be running in real time. A game without a connection is assumed to be, since connecting
    /// could disturb it.
    pub(crate) async fn is_any_playing(&self) -> bool {
        self.is_any_playing_but(|_| false).await
    }

    pub(crate) async fn is_any_playing_but(&self, is_left_out: impl Fn(&RunFile) -> bool) -> bool {
        let mut runs = self.running().unwrap_or_default();
        runs.retain(|run| !is_left_out(run));
        for run in runs {
            let Some(game) = self.connected(&run.id) else { return true };
            if !game.ask_within(ReportRequest {}, REPORT_DEADLINE).await.is_ok_and(|report| report.frozen) {
                return true;
            }
        }
        false
    }

    /// Whether the game is a replay that only one call or fill uses.
    pub(crate) fn is_scratch(&self, run: &RunFile) -> bool {
        self.client.project().is_ok_and(|project| is_scratch_run(&project.state, &run.id))
    }

    fn connected(&self, id: &str) -> Option<Arc<Game>> {
        self.known.lock().connected.iter().find(|game| game.run.id == id).cloned()
    }

    /// The game with this id. With no id, it is the game that this client launched last, or else the newest.
    pub(crate) fn choose<'a>(&self, id: Option<&str>, runs: &'a [RunFile]) -> Option<&'a RunFile> {
        if let Some(id) = id {
            return runs.iter().find(|run| run.id == id);
        }
        let newest = || runs.iter().rfind(|run| !self.is_scratch(run));
        let known = self.known.lock();
        known.launched.iter().rev().find_map(|id| runs.iter().find(|run| run.id == *id)).or_else(newest)
    }

    pub(crate) async fn select(&self, id: Option<&str>) -> Result<Arc<Game>> {
        let runs = self.running()?;
        let chosen = self.choose(id, &runs);
        let last_used = self.known.lock().last_used.clone().filter(|game| id.is_none_or(|id| id == game.run.id));
        // When the game in use ends, calls must not quietly go to one that was already running beside it.
        let ended = last_used.filter(|game| {
            !runs.iter().any(|run| run.id == game.run.id)
                && chosen.is_none_or(|run| run.started_unix_ms < game.run.started_unix_ms)
        });
        if let Some(game) = ended {
            if chosen.is_some() {
                self.known.lock().last_used = None;
            }
            return Err(game.ending().await);
        }
        let run = chosen.ok_or_else(|| none_running(id, &runs))?;
        let game = self.connect(run, None).await?;
        if id.is_none() {
            self.known.lock().last_used = Some(game.clone());
        }
        Ok(game)
    }

    pub(crate) async fn connect(&self, run: &RunFile, exit: Option<Exit>) -> Result<Arc<Game>> {
        let earlier = self.connected(&run.id);
        if let Some(game) = earlier.as_ref().filter(|game| !game.link.is_closed() && exit.is_none()) {
            return Ok(game.clone());
        }
        let link = match (Link::connect(run, self.client.transient).await, &earlier) {
            // A dying process closes its sockets before it releases its lock, so a refusal may mean that the game has
            // ended.
            (Err(refusal), Some(game)) if refusal.code() == ErrorCode::NotConnected => {
                let ending = game.ending().await;
                return Err(if ending.code() == ErrorCode::NotConnected { refusal } else { ending });
            }
            (link, _) => link?,
        };
        let exit = exit.or(earlier.and_then(|game| game.exit.clone()));
        let game = Arc::new(Game {
            run: run.clone(),
            project: self.client.project()?,
            link,
            exit,
            history: Mutex::default(),
            usage: Default::default(),
        });
        let mut known = self.known.lock();
        known.connected.retain(|other| other.run.id != run.id);
        known.connected.push(game.clone());
        Ok(game)
    }

    /// Ends a game. Returns true if it quit when asked, and false if it had to be killed.
    pub(crate) async fn end(&self, run: &RunFile) -> Result<bool> {
        let quit = match self.connect(run, None).await {
            Ok(game) => game.stop().await?,
            Err(_) => kill(&self.client.project()?, &run.id, run.pid).await.map(|()| false)?,
        };
        self.forget(&run.id);
        Ok(quit)
    }

    /// The id of the game that the client used last, even if that game has ended.
    pub(crate) fn last_used_id(&self) -> Option<String> {
        self.known.lock().last_used.as_ref().map(|game| game.run.id.clone())
    }

    pub(crate) fn last_launch(&self) -> Option<Launch> {
        self.known.lock().last_launch.clone()
    }

    /// Makes a game that this client has launched its default one.
    pub(crate) fn adopt(&self, game: &Arc<Game>) {
        let mut known = self.known.lock();
        known.launched.push(game.run.id.clone());
        known.last_launch.clone_from(&game.run.launch);
        known.last_used = Some(game.clone());
    }

    /// Forgets a game that was stopped on request, so that no later call reports its end.
    pub(crate) fn forget(&self, id: &str) {
        let mut known = self.known.lock();
        known.last_used.take_if(|game| game.run.id == id);
        known.connected.retain(|game| game.run.id != id);
        known.launched.retain(|launched| launched != id);
    }
}

fn none_running(id: Option<&str>, runs: &[RunFile]) -> Error {
    let message = id.map_or("No game is running.".into(), |id| format!("No game `{id}` is running."));
    let ids: Vec<_> = runs.iter().map(|run| run.id.as_str()).collect();
    Error::new(ErrorCode::NotConnected, message).suggest(match ids.as_slice() {
        [] => "Start one with `game` launch, or press F5 in a project that `theatre init` has set up.".into(),
        ids => format!("Running: {}.", ids.join(", ")),
    })
}
