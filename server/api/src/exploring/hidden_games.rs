//! Starts and plays the hidden games of an exploration, and detects their crashes and hangs.

use std::fs;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use regex::Regex;
use theatre_core::trace::coverage::line_of;
use theatre_core::trace::{Probing, Program};
use theatre_core::world::World;
use theatre_explore::{Game, GameFailure, GameLauncher, Setup, SourceLine};
use theatre_schema::launch::{Exploration, Mode, Scenario};
use theatre_schema::{
    ErrorCode, Launch, Observation, PlayMovesRequest, ProbePlan, RecorderReport, ReportRequest, Result,
    StartMonitorRequest, Terrain, TerrainRequest,
};
use theatre_storage::spool::SpoolDir;

use crate::call_games::CallGames;
use crate::engine::OutputFile;
use crate::games::{GameHandle, kill};
use crate::probed_run::run_with_probes;
use crate::probes::{Probes, read_program};
use crate::replay::playback::Playback;
use crate::sources::Sources;

/// A frame that takes this long is a suspected hang. A later run confirms it by waiting for the full hang timeout.
const SUSPICIOUS_FRAME: Duration = Duration::from_secs(2);
const POLL: Duration = Duration::from_millis(250);

static CRASH_SITE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?s)handle_crash.*?\[0\] [^\n]*\((res://[^\n]+):(\d+)\)").expect("valid"));

/// Starts a fresh hidden game for each episode. No game is reused.
pub(crate) struct HiddenGames<'a> {
    games: &'a CallGames<'a>,
    setup: Setup,
    pub(crate) program: Arc<Program>,
    probes: Arc<Probes>,
    pub(super) deadline: Option<Instant>,
    /// Whether the goal has been reached, which ends the episodes that are still running.
    pub(super) is_goal_reached: AtomicBool,
    /// Set once a suspected hang proves to be a slow frame. From then on, `SUSPICIOUS_FRAME` does not end a game.
    pub(super) allows_long_frames: Arc<AtomicBool>,
}

pub(crate) struct HiddenGame<'a> {
    playback: Playback<'a>,
    /// A second handle to the game, whose requests send no progress reports to the caller.
    game: GameHandle,
    program: Arc<Program>,
    allows_long_frames: Arc<AtomicBool>,
}

impl<'a> HiddenGames<'a> {
    /// Runs one game to find the scripts that still compile with coverage probes, and returns its first observation.
    pub(super) async fn open(
        games: &'a CallGames<'a>,
        setup: Setup,
        monitor: StartMonitorRequest,
    ) -> Result<(Self, Observation)> {
        let project = games.project()?;
        let mut program = read_program(Sources::current(project.clone())).await?;
        let launch = |probes: Arc<Probes>| Playback::begin(games, exploration(&setup, &probes), Default::default());
        let plan = ProbePlan::default();
        let run = run_with_probes(&project, &mut program, &Probing::Coverage, &plan, launch, |_| Ok(())).await?;
        let (playback, probes) = (run.outcome?, run.probes);
        let (is_goal_reached, allows_long_frames) = (AtomicBool::new(false), Arc::new(AtomicBool::new(false)));
        let program = Arc::new(program);
        let launcher = Self { games, setup, program, probes, deadline: None, is_goal_reached, allows_long_frames };
        let (hidden, first_observation) = launcher.start_monitor(playback, monitor).await?;
        hidden.end().await;
        Ok((launcher, first_observation))
    }

    /// Starts the monitor, which is the part of the extension that observes the game for the explorer.
    async fn start_monitor(
        &self,
        playback: Playback<'a>,
        monitor: StartMonitorRequest,
    ) -> Result<(HiddenGame<'a>, Observation)> {
        let game = GameHandle::new(Arc::clone(&playback.game), Arc::new(|_progress| ()));
        let first_observation = game.ask(monitor).await?;
        let (program, allows_long_frames) = (self.program.clone(), self.allows_long_frames.clone());
        Ok((HiddenGame { playback, game, program, allows_long_frames }, first_observation))
    }

    /// Plays some moves in a fresh game, and returns the level's nodes and terrain for a map.
    pub(crate) async fn survey(&self, moves: PlayMovesRequest, dimensions: i32) -> Result<(World, Terrain)> {
        let mode = Mode::Scenario(Scenario { game_clock: true, virtual_screen: true, ..Scenario::default() });
        let playback = Playback::begin(self.games, launch(&self.setup, mode), Default::default()).await?;
        let (hidden, _) = self.start_monitor(playback, StartMonitorRequest::default()).await?;
        hidden.game.ask(moves).await?;
        let level = (hidden.game.read_world().await?, hidden.game.ask(TerrainRequest { dimensions }).await?);
        hidden.end().await;
        Ok(level)
    }
}

fn launch(setup: &Setup, mode: Mode) -> Launch {
    Launch { scene: setup.scene.clone(), seed: setup.seed, mode: Some(mode), ..Launch::default() }
}

fn exploration(setup: &Setup, probes: &Probes) -> Launch {
    launch(setup, Mode::Exploration(Exploration { probes: Some(probes.files()) }))
}

impl<'a> GameLauncher for HiddenGames<'a> {
    type Game = HiddenGame<'a>;

    async fn start(&self, monitor: StartMonitorRequest) -> Result<(HiddenGame<'a>, Observation)> {
        let launch = exploration(&self.setup, &self.probes);
        self.start_monitor(Playback::begin(self.games, launch, Default::default()).await?, monitor).await
    }

    fn is_time_up(&self) -> bool {
        self.deadline.is_some_and(|deadline| Instant::now() >= deadline)
    }

    fn is_search_over(&self) -> bool {
        self.is_time_up() || self.is_goal_reached.load(Relaxed)
    }
}

impl HiddenGame<'_> {
    async fn wait_for_stall(&self) -> RecorderReport {
        loop {
            tokio::time::sleep(POLL).await;
            if let Ok(report) = self.game.ask_within(ReportRequest {}, SUSPICIOUS_FRAME).await
                && u128::from(report.main_thread_silent_ms) > SUSPICIOUS_FRAME.as_millis()
                && !self.allows_long_frames.load(Relaxed)
            {
                return report;
            }
        }
    }

    async fn kill_hung_game(&self, report: RecorderReport) -> GameFailure {
        let _ = kill(&self.game.project, &self.game.run.id, self.game.run.pid).await;
        let origin = report.site.map(|site| line_of(&self.program, site)).map(|(script, line)| (script, line as i32));
        GameFailure::Hang(origin, report.running_frame)
    }

    fn crash_site(&self) -> Option<SourceLine> {
        let output = fs::read(OutputFile::of(&self.game.project, &self.game.run.id).0).ok()?;
        let output = String::from_utf8_lossy(&output);
        let found = CRASH_SITE.captures(&output)?;
        Some((found[1].into(), found[2].parse().ok()?))
    }
}

impl Game for HiddenGame<'_> {
    async fn play(&mut self, request: PlayMovesRequest) -> Result<Observation, GameFailure> {
        let error = tokio::select! {
            biased;
            outcome = self.game.ask(request) => match outcome {
                Ok(observation) => return Ok(observation),
                Err(error) => error,
            },
            report = self.wait_for_stall() => return Err(self.kill_hung_game(report).await),
        };
        Err(match error.code() {
            ErrorCode::GameCrashed => GameFailure::Crash(self.crash_site()),
            ErrorCode::GameHung => {
                self.kill_hung_game(self.game.ask_within(ReportRequest {}, SUSPICIOUS_FRAME).await.unwrap_or_default())
                    .await
            }
            // The game quit between two requests.
            ErrorCode::GameExited => return Ok(Observation { has_quit: true, ..Observation::default() }),
            // The game removed an input action that the request presses.
            ErrorCode::InvalidArgument => return Ok(Observation { has_failed_input: true, ..Observation::default() }),
            _ => GameFailure::Internal(error),
        })
    }

    /// Deletes the game's spool and output, because hundreds of them would displace those of the user's own games.
    async fn end(mut self) {
        let (project, id) = (&self.game.project, &self.game.run.id);
        if self.playback.end().await.is_ok() {
            let _ = fs::remove_dir_all(SpoolDir::of(&project.state, id).path);
            let _ = fs::remove_file(OutputFile::of(project, id).0);
        }
    }
}
