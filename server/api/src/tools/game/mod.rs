//! The `game` tool.

mod diagnostics;

use std::time::Duration;

use theatre_core::lists::first_few;
use theatre_schema::game_list::Entry;
use theatre_schema::launch::{Mode, Play};
use theatre_schema::tools::GameTool;
use theatre_schema::{
    DescribeRequest, Error, ErrorCode, GameList, GameLogs, GamePerformance, GameState, Launch, LaunchRequest, Launched,
    ListGamesRequest, LogsRequest, PerformanceRequest, RestartRequest, Result, SavesMode, StopRequest, Stopped,
};
use theatre_storage::id::new_id;
use theatre_storage::run::RunFile;

use crate::call_games::CallGames;
use crate::clips::Clips;
use crate::games::{self, Games};
use crate::isolation;

const CSHARP_NOTE: &str = "This runs the C# as last built. After an edit, run `dotnet build`.";
const MOST_PRIVATE_FILES: usize = 8;
const LIST_DEADLINE: Duration = Duration::from_secs(2);

pub(super) struct Handler<'a> {
    pub(super) games: &'a CallGames<'a>,
    pub(super) clips: Clips<'a>,
}

impl GameTool for Handler<'_> {
    async fn launch(&self, request: LaunchRequest) -> Result<Launched> {
        let headless = request.headless.unwrap_or(!games::has_display());
        let launch = Launch {
            mode: Some(Mode::Play(Play { frozen: request.frozen, headless, saves: request.saves().into() })),
            seed: request.seed.unwrap_or_else(|| fastrand::i64(0..1_000_000)),
            scene: request.scene,
            args: request.args,
            fps: request.fps,
            window_size: games::window_size(&request.window_size)?,
            ..Launch::default()
        };
        start(self.games, launch).await
    }

    async fn stop(&self, _: StopRequest) -> Result<Stopped> {
        let run = self.games.selected_run().await?;
        let quit = self.games.all.end(&run).await?;
        Ok(Stopped { result: if quit { "stopped" } else { "killed" }.into(), game_id: run.id })
    }

    async fn restart(&self, _: RestartRequest) -> Result<Launched> {
        let run = match (self.games.selected_run().await, self.games.all.last_launch()) {
            (Err(_), Some(launch)) if self.games.may_select(&launch.id) => {
                return start(self.games, for_restart(launch)).await;
            }
            (run, _) => run?,
        };
        let launch = run.launch.clone().ok_or_else(|| {
            Error::new(ErrorCode::Unavailable, "The user started this game, so Theatre cannot restart it.")
                .suggest("Ask the user to restart it, or `launch` another game.")
        })?;
        self.games.all.end(&run).await?;
        start(self.games, for_restart(launch)).await
    }

    async fn logs(&self, request: LogsRequest) -> Result<GameLogs> {
        diagnostics::logs(self.games, request).await
    }

    async fn performance(&self, request: PerformanceRequest) -> Result<GamePerformance> {
        diagnostics::performance(self.games, self.clips, request).await
    }

    async fn list(&self, _: ListGamesRequest) -> Result<GameList> {
        let runs = self.games.all.running()?;
        let default = self.games.all.choose(None, &runs).map(|run| &run.id);
        let mut games = Vec::new();
        for run in &runs {
            let described = describe(self.games.all, run).await;
            games.push(Entry {
                game_id: run.id.clone(),
                pid: run.pid,
                started_by: if run.launch.is_some() { "theatre" } else { "user" }.into(),
                default: default == Some(&run.id),
                ..described.unwrap_or(Entry { state: "unresponsive".into(), ..Entry::default() })
            });
        }
        Ok(GameList { games })
    }
}

/// A restart keeps what the game has saved since its launch. A rewound game restarts as a launched one.
fn for_restart(launch: Launch) -> Launch {
    let saves = if launch.saves() == SavesMode::Real { SavesMode::Real } else { SavesMode::Private };
    let play = Play { frozen: launch.starts_frozen(), headless: launch.is_headless(), saves: saves.into() };
    Launch { mode: Some(Mode::Play(play)), ..launch }
}

async fn start(games: &CallGames<'_>, launch: Launch) -> Result<Launched> {
    let launch = Launch { id: new_id("game"), tethered: !games.client().transient, ..launch };
    let seed = launch.seed;
    let (game, GameState { frame, tick_rate, frozen, headless, scene, unadapted_scripts, .. }) =
        games.launch(launch).await?;
    games.adopt(&game).await;
    let mut notes = Vec::from_iter(game.project.uses_csharp().then(|| CSHARP_NOTE.to_owned()));
    notes.extend(unadapted_scripts.iter().map(|path| theatre_instrument::not_adapted(path)));
    let (game_id, pid, note) = (game.run.id.clone(), game.run.pid, notes.join(" "));
    let private_files = game.run.launch.iter().flat_map(|it| isolation::private_files(&game.project, it)).collect();
    let private_files = first_few(private_files, MOST_PRIVATE_FILES);
    Ok(Launched { private_files, game_id, pid, frame, seed, tick_rate, scene, frozen, headless, note })
}

/// The state, frame and scene of a game, if it answers.
async fn describe(games: &Games, run: &RunFile) -> Option<Entry> {
    let game = games.connect(run, None).await.ok()?;
    let (state, frame, scene) = match game.ask_within(DescribeRequest {}, LIST_DEADLINE).await {
        Ok(GameState { frozen, frame, scene, .. }) => (if frozen { "frozen" } else { "running" }, frame, scene),
        Err(_) => ("at_breakpoint", game.frame_at_breakpoint(LIST_DEADLINE).await?, String::new()),
    };
    Some(Entry { state: state.into(), frame: Some(frame), scene, ..Entry::default() })
}
