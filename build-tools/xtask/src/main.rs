//! The project's development commands, run as `cargo xtask COMMAND`.

mod archive;
mod cargo;
mod codegen;
mod dist;
mod fetch;
mod lint;
mod platforms;

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::Result;
use clap::{Args, Parser};
use theatre_fetch::process;

use crate::cargo::Profile;
use crate::fetch::{Fetcher, Tool};

/// Theatre's development commands. Each fetches what it needs into the user's cache folder.
///
/// They use the Godot in GODOT_PATH, or else a Godot 4.5 or later on PATH, or else they fetch one.
/// THEATRE_GODOT_VERSION, such as 4.7, makes them fetch and use that official release instead.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Find a planted bug in a sample game over MCP
    Demo(ProgramArguments),
    /// Run every test, the real engine included
    ///
    /// `cargo xtask test NAME` runs the tests with NAME in their names, and can pick one of Director's checks.
    Test {
        /// Passed to `cargo test`
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        arguments: Vec<OsString>,
    },
    /// Run the tests that need no engine
    Unit {
        /// Only the tests with this in their name
        filter: Option<String>,
    },
    /// Check formatting, lints, GDScript types and the generated files
    Lint {
        /// The checks to run [default: all]
        checks: Vec<lint::Check>,
    },
    /// Write the MCP schemas, the DDL, the descriptor set and the reference pages from schema/
    Codegen {
        /// Change nothing, and fail if one is stale, missing or orphaned
        #[arg(long)]
        check: bool,
    },
    /// Make a release build, and print the binary's path as the last line
    Build,
    /// Make a release build, and copy it to the user's bin folder
    Install {
        /// Passed to `theatre install`
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        arguments: Vec<OsString>,
    },
    /// Pack the release archives, the npm packages and the Asset Library zip, and print their paths
    Dist(dist::Options),
    /// Fetch everything that the tests and the linters need, and print where it is
    Fetch,
    /// Run the benchmark on a release build
    Bench(ProgramArguments),
    /// Run a release build against a corpus of Godot projects
    Corpus(ProgramArguments),
    /// Kill servers, games and editors at random, and check that nothing is lost
    Soak(ProgramArguments),
}

#[derive(Args)]
struct ProgramArguments {
    /// Passed to the program, which lists its own with `-- --help`
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    arguments: Vec<OsString>,
}

fn main() -> ExitCode {
    run(Task::parse()).unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::FAILURE
    })
}

fn run(task: Task) -> Result<ExitCode> {
    let fetcher = Fetcher::new()?;
    match task {
        Task::Demo(rest) => return run_harness(&fetcher, "demo", Profile::Dev, rest),
        Task::Soak(rest) => return run_harness(&fetcher, "soak", Profile::Dev, rest),
        Task::Bench(rest) => {
            fetcher.tool(Tool::DuckdbCli)?;
            return run_harness(&fetcher, "bench", Profile::Release, rest);
        }
        Task::Corpus(rest) => return run_harness(&fetcher, "corpus", Profile::Release, rest),
        // The arguments are read again, because clap drops a leading `--`, which cargo needs.
        Task::Test { .. } => return test(&fetcher, env::args_os().skip(2).collect()),
        Task::Unit { filter } => {
            let arguments = ["--no-fail-fast", "--lib", "--bins", "--test", "surface"];
            return process::run_in_foreground(cargo::command("test").args(arguments).args(filter));
        }
        Task::Install { arguments } => {
            let theatre = build_release()?;
            return process::run_in_foreground(Command::new(theatre).arg("install").args(arguments));
        }
        Task::Lint { checks } => lint::run(&fetcher, &checks)?,
        Task::Codegen { check } => codegen::run(check)?,
        Task::Build => println!("{}", build_release()?.display()),
        Task::Dist(options) => dist::run(options)?,
        Task::Fetch => {
            println!("duckdb_library: {}", theatre_fetch::duckdb::library()?.display());
            println!("gdlint: {}", fetcher.gdlint()?.display());
            for tool in Tool::ALL {
                println!("{}: {}", tool.key(), fetcher.tool(tool)?.display());
            }
            fetcher.test_programs()?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

/// The root of the checkout.
fn root() -> PathBuf {
    // Checkouts can share a target folder, so this program may have been built in another checkout.
    let package = env::var_os("CARGO_MANIFEST_DIR").unwrap_or(env!("CARGO_MANIFEST_DIR").into());
    let root = Path::new(&package).ancestors().nth(2);
    root.expect("xtask lies two folders deep").to_owned()
}

fn build_release() -> Result<PathBuf> {
    let [theatre] = cargo::build(["theatre"], Profile::Release)?;
    Ok(theatre)
}

fn run_harness(fetcher: &Fetcher, program: &str, profile: Profile, rest: ProgramArguments) -> Result<ExitCode> {
    fetcher.tool(Tool::Godot)?;
    let [theatre, program] = cargo::build(["theatre", program], profile)?;
    process::run_in_foreground(Command::new(program).args(rest.arguments).env("THEATRE_BIN", theatre))
}

fn test(fetcher: &Fetcher, arguments: Vec<OsString>) -> Result<ExitCode> {
    for tool in Tool::ALL {
        fetcher.tool(tool)?;
    }
    // Most tests need none of these programs, so the run goes on without them.
    let missing = fetcher.test_programs().err();
    let warn = || missing.iter().for_each(|error| eprintln!("warning: some tests will fail: {error:#}"));
    warn();
    let mut command = cargo::command("test");
    let code = process::run_in_foreground(command.arg("--no-fail-fast").args(with_single_checks(arguments)))?;
    // The first warning has scrolled away by now.
    warn();
    Ok(code)
}

/// Each of Director's checks is also a test by itself, which a full run ignores. A name filter includes those tests.
fn with_single_checks(mut arguments: Vec<OsString>) -> Vec<OsString> {
    const TAKE_A_VALUE: [&str; 12] = [
        "--test",
        "--bin",
        "-p",
        "--package",
        "--exclude",
        "-F",
        "--features",
        "-j",
        "--jobs",
        "--profile",
        "--skip",
        "--test-threads",
    ];
    let has = |options: &[&str], arguments: &[OsString]| arguments.iter().any(|it| options.iter().any(|one| it == one));
    let is_filter = |(index, argument): (usize, &OsString)| {
        !argument.to_string_lossy().starts_with('-') && !has(&TAKE_A_VALUE, &arguments[index.saturating_sub(1)..index])
    };
    if arguments.iter().enumerate().any(is_filter) && !has(&["--ignored", "--include-ignored"], &arguments) {
        if !has(&["--"], &arguments) {
            arguments.push("--".into());
        }
        arguments.push("--include-ignored".into());
    }
    arguments
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_name_filter_includes_the_single_checks() {
        for (typed, added) in [
            ("", ""),
            ("--test director -- --skip slow --nocapture", ""),
            ("a_check -- --ignored", ""),
            ("a_check", " -- --include-ignored"),
            ("--release --test director a_check", " -- --include-ignored"),
            ("-- --exact a_check", " --include-ignored"),
        ] {
            let passed = with_single_checks(typed.split_whitespace().map(OsString::from).collect());
            assert_eq!(passed.join(" ".as_ref()), *format!("{typed}{added}"));
        }
    }
}
