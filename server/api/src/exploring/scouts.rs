//! The hidden games that an exploration plays.

use std::fs;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use regex::Regex;
use theatre_core::trace::coverage::line_of;
use theatre_core::trace::{Probing, Program};
use theatre_core::world::World;
use theatre_explore::{Loss, Origin, Scout, Scouts, Setup};
use theatre_schema::{
    BriefRequest, ErrorCode, Lookout, ProbePlan, RecorderReport, ReportRequest, Result, Sighting, Terrain,
    TerrainRequest, WalkRequest,
};
use theatre_storage::run::{Boot, Saves};
use theatre_storage::spool::SpoolDir;

use crate::clips::Clips;
use crate::engine::OutputFile;
use crate::games::{GameHandle, kill};
use crate::probes::{Probes, read_program};
use crate::replay::playback::Playback;

/// A frame that takes this long is suspected of never ending. Its scenario then waits as long as any step does.
const SHORT_PATIENCE: Duration = Duration::from_secs(2);
const POLL: Duration = Duration::from_millis(250);

static CRASH_SITE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?s)handle_crash.*?\[0\] [^\n]*\((res://[^\n]+):(\d+)\)").expect("valid"));

pub(crate) struct Stable<'a> {
    clips: Clips<'a>,
    setup: Setup,
    pub(crate) program: Arc<Program>,
    probes: Probes,
    deadline: Option<Instant>,
    is_found: AtomicBool,
    is_patient: Arc<AtomicBool>,
}

pub(crate) struct HiddenGame<'a> {
    playback: Playback<'a>,
    /// Its requests tell the caller of no progress.
    game: GameHandle,
    program: Arc<Program>,
    is_patient: Arc<AtomicBool>,
}

impl<'a> Stable<'a> {
    /// With a first game, which has shown which scripts take probes.
    pub(super) async fn open(
        clips: Clips<'a>,
        setup: Setup,
        lookouts: Vec<Lookout>,
    ) -> Result<(Self, HiddenGame<'a>, Sighting)> {
        let project = clips.client.project()?;
        let mut program = read_program(&project, &project.root).await?;
        let write = |program: &Program| Probes::write(&project, program, &Probing::Coverage, &ProbePlan::default());
        let playback = loop {
            let probes = write(&program)?;
            let launched = Playback::begin(clips, probes.added_to(boot(&setup, true)), Vec::new()).await;
            if !program.spare_refused(&probes.refusals()) {
                break launched.map(|playback| (playback, probes))?;
            }
        };
        let ((playback, probes), program, (is_found, is_patient)) = (playback, Arc::new(program), Default::default());
        let stable = Self { clips, setup, program, probes, deadline: None, is_found, is_patient };
        let (scout, briefing) = stable.brief(playback, lookouts).await?;
        Ok((stable, scout, briefing))
    }

    async fn brief(&self, playback: Playback<'a>, lookouts: Vec<Lookout>) -> Result<(HiddenGame<'a>, Sighting)> {
        let game = GameHandle::new(Arc::clone(&playback.game), Arc::new(drop));
        let briefing = game.ask(BriefRequest { player: self.setup.player.clone(), lookouts }).await?;
        Ok((
            HiddenGame { playback, game, program: self.program.clone(), is_patient: self.is_patient.clone() },
            briefing,
        ))
    }

    /// The level as it is after a walk, for a map.
    pub(crate) async fn survey(&self, walk: WalkRequest, dimensions: i32) -> Result<(World, Terrain)> {
        let playback = Playback::begin(self.clips, boot(&self.setup, false), Vec::new()).await?;
        let (scout, _) = self.brief(playback, Vec::new()).await?;
        scout.game.ask(walk).await?;
        let level = (scout.game.survey(&mut []).await?, scout.game.ask(TerrainRequest { dimensions }).await?);
        scout.end().await;
        Ok(level)
    }

    pub(super) fn set_time_limit(&mut self, limit: Duration) {
        self.deadline = Some(Instant::now() + limit);
    }

    pub(super) fn set_found(&self, is_found: bool) {
        self.is_found.store(is_found, Relaxed);
    }

    pub(super) fn be_patient(&self) {
        self.is_patient.store(true, Relaxed);
    }

    pub(super) fn deadline(&self) -> Option<Instant> {
        self.deadline
    }

    pub(super) fn is_late(&self) -> bool {
        self.deadline.is_some_and(|deadline| Instant::now() >= deadline)
    }
}

fn boot(setup: &Setup, is_scout: bool) -> Boot {
    Boot {
        scene: setup.scene.clone(),
        seed: setup.seed,
        headless: true,
        tethered: true,
        saves: Saves::Empty,
        is_scout,
        has_game_clock: true,
        has_virtual_screen: true,
        ..Boot::default()
    }
}

impl<'a> Scouts for Stable<'a> {
    type Scout = HiddenGame<'a>;

    async fn start(&self, lookouts: Vec<Lookout>) -> Result<(HiddenGame<'a>, Sighting)> {
        let boot = self.probes.added_to(boot(&self.setup, true));
        self.brief(Playback::begin(self.clips, boot, Vec::new()).await?, lookouts).await
    }

    fn is_time_up(&self) -> bool {
        self.is_late()
    }

    fn is_search_over(&self) -> bool {
        self.is_late() || self.is_found.load(Relaxed)
    }
}

impl HiddenGame<'_> {
    async fn stall(&self) -> RecorderReport {
        loop {
            tokio::time::sleep(POLL).await;
            if let Ok(report) = self.game.ask_within(ReportRequest {}, SHORT_PATIENCE).await
                && u128::from(report.main_thread_silent_ms) > SHORT_PATIENCE.as_millis()
                && !self.is_patient.load(Relaxed)
            {
                return report;
            }
        }
    }

    async fn hang(&self, report: RecorderReport) -> Loss {
        let _ = kill(&self.game.project, &self.game.run.id, self.game.run.pid).await;
        let origin = report.site.map(|site| line_of(&self.program, site)).map(|(script, line)| (script, line as i32));
        Loss::Hang(origin, report.running_frame)
    }

    fn crash_site(&self) -> Origin {
        let output = fs::read(OutputFile::of(&self.game.project, &self.game.run.id).0).ok()?;
        let output = String::from_utf8_lossy(&output);
        let found = CRASH_SITE.captures(&output)?;
        Some((found[1].into(), found[2].parse().ok()?))
    }
}

impl Scout for HiddenGame<'_> {
    async fn walk(&mut self, request: WalkRequest) -> Result<Sighting, Loss> {
        let error = tokio::select! {
            biased;
            outcome = self.game.ask(request) => match outcome {
                Ok(sighting) => return Ok(sighting),
                Err(error) => error,
            },
            report = self.stall() => return Err(self.hang(report).await),
        };
        Err(match error.code() {
            ErrorCode::GameCrashed => Loss::Crash(self.crash_site()),
            ErrorCode::GameHung => {
                self.hang(self.game.ask_within(ReportRequest {}, SHORT_PATIENCE).await.unwrap_or_default()).await
            }
            // It quit between two walks, or has removed an action that was pressed.
            ErrorCode::GameExited => return Ok(Sighting { has_quit: true, ..Sighting::default() }),
            ErrorCode::InvalidArgument => return Ok(Sighting { has_failed_input: true, ..Sighting::default() }),
            _ => Loss::Failure(error),
        })
    }

    /// Hundreds of these would crowd out the output and the spools of the user's own games.
    async fn end(mut self) {
        let (project, id) = (&self.game.project, &self.game.run.id);
        if self.playback.end().await.is_ok() {
            let _ = fs::remove_dir_all(SpoolDir::of(&project.state, id).path);
            let _ = fs::remove_file(OutputFile::of(project, id).0);
        }
    }
}
