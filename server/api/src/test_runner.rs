//! Finds scenario files and runs them as tests.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use theatre_schema::{CommonParams, Error, Result, ScenarioFailure};
use theatre_storage::attempts::{Action, Kind};

use crate::call::CallContext;
use crate::isolation;
use crate::project::Project;
use crate::replay::coverage::{CoverageCounter, CoverageReport};
use crate::replay::scenario::{SUFFIX, Scenario, ScenarioOutcome};
use crate::server::Server;

/// Runs scenarios one after another, each in a headless game of its own.
pub struct TestRunner<'a> {
    call: CallContext<'a>,
    project: Project,
    coverage: Option<CoverageCounter>,
}

/// The result of one scenario.
pub struct TestResult {
    /// The scenario's path, relative to the project if it is inside.
    pub name: String,
    pub duration: Duration,
    /// An error means that the scenario could not be run.
    pub outcome: Result<TestOutcome>,
    /// A line for each thing that the game tried to do outside itself and that may have changed the outcome.
    pub attempts: Vec<String>,
}

/// What a scenario that ran has shown. It passed if there are no failures.
pub struct TestOutcome {
    pub failures: Vec<ScenarioFailure>,
    pub notes: Vec<String>,
    /// The clip of a run that failed. The clip of a run that passed is deleted.
    pub clip: Option<PathBuf>,
}

impl<'a> TestRunner<'a> {
    pub async fn new(server: &'a Server, counts_coverage: bool) -> Result<Self> {
        let project = server.project()?;
        let coverage = if counts_coverage { Some(CoverageCounter::new(&project).await?) } else { None };
        Ok(Self {
            call: CallContext::new(server, CommonParams::default(), Arc::new(|_progress| ())),
            project,
            coverage,
        })
    }

    pub async fn run(&mut self, file: &Path) -> TestResult {
        let name = file.strip_prefix(&self.project.root).unwrap_or(file).to_string_lossy().replace('\\', "/");
        let began = Instant::now();
        let outcome = self.play(file).await;
        // Most scenarios save something, and a redirected write does not change what a game does.
        let mut attempts = self.call.games.take_attempts();
        attempts.retain(|it| (it.kind, it.action) != (Kind::File, Action::Redirected));
        let attempts = attempts.iter().map(isolation::describe).collect();
        TestResult { name, duration: began.elapsed(), outcome, attempts }
    }

    /// The coverage of all scenarios that were run, if it was counted.
    pub fn coverage(self) -> Option<CoverageReport> {
        self.coverage.map(CoverageCounter::report)
    }

    async fn play(&mut self, file: &Path) -> Result<TestOutcome> {
        let (games, clips) = (&self.call.games, self.call.clips());
        let ScenarioOutcome { clip_id, failures, notes, .. } = match &mut self.coverage {
            Some(counter) => counter.run(games, clips, file).await?,
            None => Scenario::load(file, &self.project)?.run(games, clips).await?,
        };
        let library = clips.library()?;
        let clip =
            if failures.is_empty() { library.delete(&clip_id).map(|()| None)? } else { Some(library.find(&clip_id)?) };
        Ok(TestOutcome { failures, notes, clip })
    }
}

/// The given scenario files, and those in the given folders. With no path given, all of the project's scenarios.
pub fn find_scenarios(project: Project, given: Vec<PathBuf>) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for path in if given.is_empty() { vec![project.root] } else { given } {
        let path = dunce::canonicalize(&path).map_err(Error::io(&path))?;
        let before = files.len();
        files.extend(if path.is_dir() { list_scenario_files(&path) } else { vec![path.clone()] });
        if files.len() == before {
            return Err(Error::invalid(format!("There is no *{SUFFIX} in {}.", path.display()))
                .suggest("`replay` export_test writes one from a clip."));
        }
    }
    Ok(files)
}

fn list_scenario_files(folder: &Path) -> Vec<PathBuf> {
    let is_visible =
        |entry: &walkdir::DirEntry| entry.depth() == 0 || !entry.file_name().to_string_lossy().starts_with('.');
    let entries = walkdir::WalkDir::new(folder).sort_by_file_name().into_iter().filter_entry(is_visible).flatten();
    entries.map(walkdir::DirEntry::into_path).filter(|path| path.to_string_lossy().ends_with(SUFFIX)).collect()
}
