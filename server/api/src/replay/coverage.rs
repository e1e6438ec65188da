//! Runs scenarios with a counter on every statement, to find which lines they reach.

use std::path::Path;
use std::sync::Arc;

use theatre_core::trace::coverage::{Coverage, coverage};
use theatre_core::trace::{Probing, Program};
use theatre_schema::{ErrorCode, ProbeLog, ProbePlan, Result};

use super::scenario::{Scenario, ScenarioOutcome};
use crate::call_games::CallGames;
use crate::clips::Clips;
use crate::probed_run::{ProbedRun, run_with_probes};
use crate::probes::{Probes, read_program};
use crate::project::Project;
use crate::sources::Sources;

/// Which lines of the project's scripts the scenarios ran.
pub struct CoverageReport {
    pub coverage: Coverage,
    /// Each script without counters, and each scenario whose last counts were lost, with the reason.
    pub not_counted: Vec<String>,
}

pub(crate) struct CoverageCounter {
    program: Program,
    /// The counts of all scenarios so far.
    log: ProbeLog,
    /// A line for each scenario whose last counts were lost.
    lost: Vec<String>,
}

impl CoverageCounter {
    pub(crate) async fn new(project: &Project) -> Result<Self> {
        let program = read_program(Sources::current(project.clone())).await?;
        Ok(Self { program, log: ProbeLog::default(), lost: Vec::new() })
    }

    /// Runs the scenario in `file`, and adds its counts to the earlier ones.
    pub(crate) async fn run(
        &mut self,
        games: &CallGames<'_>,
        clips: Clips<'_>,
        file: &Path,
    ) -> Result<ScenarioOutcome> {
        let project = &games.project()?;
        let plan =
            ProbePlan { from_frame: 1, to_frame: Scenario::load(file, project)?.last_frame(), ..ProbePlan::default() };
        let play = |probes: Arc<Probes>| async move {
            Scenario::load(file, project)?.run_with_probes(games, clips, Some(probes.files())).await
        };
        let delete_clip =
            |run: ProbedRun<ScenarioOutcome>| run.outcome.map_or(Ok(()), |it| clips.library()?.delete(&it.clip_id));
        let ProbedRun { outcome, log, .. } =
            run_with_probes(project, &mut self.program, &Probing::Coverage, &plan, play, delete_clip).await?;
        self.program.note_unprobed(&log);
        if outcome.as_ref().is_ok_and(|it| it.ending.is_some_and(|ending| ending != ErrorCode::GameExited)) {
            let (file, counted_to) = (file.display(), log.complete_to_frame.unwrap_or(0));
            self.lost.push(format!("{file}: what ran after frame {counted_to}, since its game crashed or hung"));
        }
        self.log.tallies.extend(log.tallies);
        outcome
    }

    pub(crate) fn report(self) -> CoverageReport {
        let not_counted = [self.program.not_probed(), self.lost].concat();
        CoverageReport { coverage: coverage(&self.program, &self.log), not_counted }
    }
}
