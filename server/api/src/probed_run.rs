//! Runs a game with probes. A script that does not compile with its probes loses them, and the game is started again.

use std::sync::Arc;

use theatre_core::trace::{Probing, Program};
use theatre_schema::{ProbeLog, ProbePlan, Result};

use crate::probes::Probes;
use crate::project::Project;

/// A run in which every script that had probes compiled.
pub(crate) struct ProbedRun<T> {
    /// What the caller's `play` returned.
    pub(crate) outcome: Result<T>,
    /// What the probes had logged when `play` returned.
    pub(crate) log: ProbeLog,
    /// Further games can be started with these.
    pub(crate) probes: Arc<Probes>,
}

/// Calls `play`, which starts a game with the given probes, until no script refuses its probes. `program` remembers the
/// scripts that did. Each run that has to be repeated is first handed to `discard`, whose error ends the loop.
pub(crate) async fn run_with_probes<T, Play: Future<Output = Result<T>>>(
    project: &Project,
    program: &mut Program,
    probing: &Probing,
    plan: &ProbePlan,
    mut play: impl FnMut(Arc<Probes>) -> Play,
    discard: impl Fn(ProbedRun<T>) -> Result<()>,
) -> Result<ProbedRun<T>> {
    loop {
        let probes = Arc::new(Probes::write(project, program, probing, plan)?);
        let outcome = play(probes.clone()).await;
        let run = ProbedRun { outcome, log: probes.clone().log().await?, probes };
        if !program.exclude_uncompiled(&run.log.compile_errors) {
            return Ok(run);
        }
        discard(run)?;
    }
}
