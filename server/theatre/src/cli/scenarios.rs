//! `theatre test`: runs scenario files, and reports to a person and to CI.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};
use theatre_api::{CoverageReport, Server, TestOutcome, TestResult, TestRunner, find_scenarios};
use theatre_clips::Table;
use theatre_schema::{Error, Result, ScenarioFailure};
use theatre_storage::files::replace_file;

use super::clips::draw_table;

#[derive(clap::Args)]
pub(crate) struct Options {
    /// Scenario files, or folders of them [default: every *.scenario.toml in the project]
    files: Vec<PathBuf>,
    /// Also write the results as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Also write which lines of the scripts ran, as LCOV
    #[arg(long, value_name = "FILE")]
    coverage: Option<PathBuf>,
}

/// The exit code is 0 if all scenarios pass, 1 if any fails or cannot run, and 2 if there is nothing to run.
pub(crate) async fn run(server: &Server, options: Options) -> anyhow::Result<ExitCode> {
    let files = match server.project().and_then(|project| find_scenarios(project, options.files)) {
        Ok(files) => files,
        Err(error) => {
            eprintln!("{error}");
            return Ok(ExitCode::from(2));
        }
    };
    let mut runner = TestRunner::new(server, options.coverage.is_some()).await?;
    let mut suite = TestSuite::new("scenarios");
    for file in &files {
        let result = runner.run(file).await;
        let (word, mut status) = match &result.outcome {
            Ok(outcome) if outcome.failures.is_empty() => ("ok    ", TestCaseStatus::success()),
            Ok(_) => ("FAILED", TestCaseStatus::non_success(NonSuccessKind::Failure)),
            Err(_) => ("FAILED", TestCaseStatus::non_success(NonSuccessKind::Error)),
        };
        let details = details(&result);
        println!("{word} {} ({:.1} s)", result.name, result.duration.as_secs_f64());
        details.lines().for_each(|line| println!("    {line}"));
        status.set_message(details.lines().next().unwrap_or_default()).set_description(details.as_str());
        let mut case = TestCase::new(result.name, status);
        case.set_time(result.duration);
        suite.add_test_case(case);
    }
    let failed = suite.failures + suite.errors;
    println!("{} passed, {failed} failed", files.len() - failed);
    if let Some(path) = options.junit {
        write_junit(&path, suite)?;
    }
    if let Some((path, CoverageReport { coverage, not_counted })) = options.coverage.zip(runner.coverage()) {
        not_counted.iter().for_each(|what| println!("Not counted: {what}"));
        let (lines, lines_run) = (coverage.lines, coverage.lines_run);
        println!("{lines_run} of {lines} lines ran ({}%)", lines_run * 100 / lines.max(1));
        write(&path, &coverage.lcov)?;
    }
    Ok(ExitCode::from(u8::from(failed > 0)))
}

pub(super) fn write_junit(path: &Path, suite: TestSuite) -> anyhow::Result<()> {
    let mut report = Report::new("theatre");
    report.add_test_suite(suite);
    Ok(write(path, &report.to_string()?)?)
}

fn write(path: &Path, text: &str) -> Result<()> {
    // A pipe or a device, such as /dev/stdout, must be written to and not replaced.
    let is_stream = path.starts_with("/dev") || path.metadata().is_ok_and(|existing| !existing.is_file());
    if is_stream { fs::write(path, text) } else { replace_file(path, text.as_bytes()) }.map_err(Error::io(path))
}

/// The lines that are printed under a scenario's name.
fn details(result: &TestResult) -> String {
    let mut lines = Vec::new();
    match &result.outcome {
        Ok(TestOutcome { failures, notes, clip }) => {
            lines.extend(failures.iter().map(describe));
            lines.extend(notes.iter().map(|note| format!("Note: {note}")));
            lines.extend(clip.iter().map(|clip| format!("The run is kept in {}", clip.display())));
        }
        Err(error) => lines.push(error.to_string()),
    }
    lines.iter().chain(&result.attempts).map(|line| format!("{line}\n")).collect()
}

fn describe(failure: &ScenarioFailure) -> String {
    let heading = format!("{}: {}", failure.name, failure.message);
    if failure.rows.is_empty() {
        return heading;
    }
    let rows = failure.rows.iter().map(|row| serde_json::from_str(&row.text).unwrap_or_default()).collect();
    format!("{heading}\n{}", draw_table(&Table { columns: failure.columns.clone(), rows, ..Table::default() }))
}
