//! `theatre test --coverage`: runs scenarios with a counter on every statement.

use std::path::Path;

use theatre_core::trace::coverage::{Coverage, coverage};
use theatre_core::trace::{Probing, Program};
use theatre_schema::{ErrorCode, ProbeLog, ProbePlan, Result};
use theatre_storage::run::Boot;

use theatre_api::clips::Clips;
use theatre_api::probes::{Probes, read_program};
use theatre_api::replay::scenario::{Scenario, Verdict};

pub(super) struct Counting {
    program: Program,
    /// Of all scenarios so far.
    log: ProbeLog,
    /// For each scenario whose last counts are missing, a line that says so.
    lost: Vec<String>,
}

impl Counting {
    pub(super) async fn begin(clips: Clips<'_>) -> Result<Self> {
        let project = clips.client.project()?;
        Ok(Self { program: read_program(&project, &project.root).await?, log: ProbeLog::default(), lost: Vec::new() })
    }

    /// Once more for as long as there are scripts that turn out not to take probes.
    pub(super) async fn run(&mut self, clips: Clips<'_>, file: &Path) -> Result<Verdict> {
        loop {
            let scenario = Scenario::load(file, &clips.client.project()?)?;
            let plan = ProbePlan { from_frame: 1, to_frame: scenario.last_frame(), ..ProbePlan::default() };
            let probes = Probes::write(&clips.client.project()?, &self.program, &Probing::Coverage, &plan)?;
            let verdict = scenario.run_under(clips, probes.added_to(Boot::default())).await;
            let log = probes.log().await?;
            if !self.program.spare_refused(&log.refusals) {
                self.program.note_unprobed(&log);
                let counted_to = log.complete_to_frame.unwrap_or(0);
                if verdict.as_ref().is_ok_and(|it| it.ending.is_some_and(|ending| ending != ErrorCode::GameExited)) {
                    self.lost.push(format!(
                        "{}: what ran after frame {counted_to}, since its game crashed or hung",
                        file.display()
                    ));
                }
                self.log.tallies.extend(log.tallies);
                return verdict;
            }
            if let Ok(void) = verdict {
                clips.library()?.delete(&void.clip_id)?;
            }
        }
    }

    /// Prints the share of lines that ran, and gives the LCOV.
    pub(super) fn finish(self) -> String {
        let Coverage { lcov, lines, lines_run } = coverage(&self.program, &self.log);
        self.program.not_probed().iter().chain(&self.lost).for_each(|what| println!("Not counted: {what}"));
        println!("{lines_run} of {lines} lines ran ({}%)", lines_run * 100 / lines.max(1));
        lcov
    }
}
