//! `theatre test`: runs scenario files, and reports to a person and to CI.

use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Instant;

use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};
use theatre_clips::Table;
use theatre_schema::{CommonParams, Error, Result, ScenarioFailure};
use theatre_storage::attempts::{Action, Kind};

use super::clips::drawn;
use super::coverage::Counting;
use theatre_api::call::Call;
use theatre_api::clips::Clips;
use theatre_api::isolation;
use theatre_api::replay::scenario::{SUFFIX, Scenario};
use theatre_api::server::Server;
use theatre_storage::files::replace_file;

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

/// 0 if all pass, 1 if any fails or cannot run, and 2 if there is nothing to run.
pub(crate) async fn run(server: Server, options: Options) -> anyhow::Result<ExitCode> {
    let call = Call::new(&server, CommonParams::default(), Arc::new(drop));
    let files = match files(&call, options.files) {
        Ok(files) => files,
        Err(error) => {
            eprintln!("{error}");
            return Ok(ExitCode::from(2));
        }
    };
    let (root, mut suite) = (call.project()?.root, TestSuite::new("scenarios"));
    let mut counting = None;
    if options.coverage.is_some() {
        counting = Some(Counting::begin(call.clips()).await?);
    }
    for file in &files {
        let (name, began) =
            (file.strip_prefix(&root).unwrap_or(file).to_string_lossy().replace('\\', "/"), Instant::now());
        let (kind, mut account) = try_one(call.clips(), file, counting.as_mut())
            .await
            .unwrap_or_else(|error| (Some(NonSuccessKind::Error), format!("{error}\n")));
        // Most scenarios save something, so only the attempts that may have changed the outcome are printed.
        let blocked = call
            .games
            .take_attempts()
            .into_iter()
            .filter(|it| (it.kind, it.action) != (Kind::File, Action::Redirected));
        account.extend(blocked.map(|attempt| isolation::describe(&attempt) + "\n"));
        let mut status = kind.map_or(TestCaseStatus::success(), TestCaseStatus::non_success);
        status.set_message(account.lines().next().unwrap_or_default()).set_description(account.as_str());
        println!(
            "{} {name} ({:.1} s)",
            if kind.is_none() { "ok    " } else { "FAILED" },
            began.elapsed().as_secs_f64()
        );
        account.lines().for_each(|line| println!("    {line}"));
        let mut case = TestCase::new(name, status);
        case.set_time(began.elapsed());
        suite.add_test_case(case);
    }
    let failed = suite.failures + suite.errors;
    println!("{} passed, {failed} failed", files.len() - failed);
    if let Some(path) = options.junit {
        let mut report = Report::new("theatre");
        report.add_test_suite(suite);
        write(&path, &report.to_string()?)?;
    }
    if let Some((path, counting)) = options.coverage.zip(counting) {
        write(&path, &counting.finish())?;
    }
    Ok(ExitCode::from(u8::from(failed > 0)))
}

pub(super) fn write(path: &Path, text: &str) -> Result<()> {
    // A pipe or a device, such as /dev/stdout, must be written to and not replaced.
    let is_stream = path.starts_with("/dev") || path.metadata().is_ok_and(|existing| !existing.is_file());
    if is_stream { fs::write(path, text) } else { replace_file(path, text.as_bytes()) }.map_err(Error::io(path))
}

fn files(call: &Call, given: Vec<PathBuf>) -> Result<Vec<PathBuf>> {
    let project = call.project()?;
    let mut files = Vec::new();
    for path in if given.is_empty() { vec![project.root] } else { given } {
        let path = dunce::canonicalize(&path).map_err(Error::io(&path))?;
        let before = files.len();
        files.extend(if path.is_dir() { scenarios_in(&path) } else { vec![path.clone()] });
        if files.len() == before {
            return Err(Error::invalid(format!("There is no *{SUFFIX} in {}.", path.display()))
                .suggest("`replay` export_test writes one from a clip."));
        }
    }
    Ok(files)
}

fn scenarios_in(folder: &Path) -> Vec<PathBuf> {
    let is_visible =
        |entry: &walkdir::DirEntry| entry.depth() == 0 || !entry.file_name().to_string_lossy().starts_with('.');
    let entries = walkdir::WalkDir::new(folder).sort_by_file_name().into_iter().filter_entry(is_visible).flatten();
    entries.map(walkdir::DirEntry::into_path).filter(|path| path.to_string_lossy().ends_with(SUFFIX)).collect()
}

/// How it failed, if it did, and what there is to say.
async fn try_one(
    clips: Clips<'_>,
    file: &Path,
    counting: Option<&mut Counting>,
) -> Result<(Option<NonSuccessKind>, String)> {
    let verdict = match counting {
        Some(counting) => counting.run(clips, file).await?,
        None => Scenario::load(file, &clips.client.project()?)?.run(clips).await?,
    };
    let mut account: String = verdict.failures.iter().map(described).collect();
    verdict.notes.iter().for_each(|note| account += &format!("Note: {note}\n"));
    if verdict.failures.is_empty() {
        return clips.library()?.delete(&verdict.clip_id).map(|()| (None, account));
    }
    let _ = writeln!(account, "The run is kept in {}", clips.library()?.find(&verdict.clip_id)?.display());
    Ok((Some(NonSuccessKind::Failure), account))
}

fn described(failure: &ScenarioFailure) -> String {
    let heading = format!("{}: {}\n", failure.name, failure.message);
    if failure.rows.is_empty() {
        return heading;
    }
    let rows = failure.rows.iter().map(|row| serde_json::from_str(&row.text).unwrap_or_default()).collect();
    format!("{heading}{}\n", drawn(&Table { columns: failure.columns.clone(), rows, ..Table::default() }))
}
