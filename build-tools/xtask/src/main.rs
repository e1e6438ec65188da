//! The project's development commands, run as `cargo xtask COMMAND`.

mod archive;
mod cargo;
mod codegen;
mod dist;
mod fetch;
mod files;
mod lint;
mod platforms;
mod process;

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::Result;
use clap::{Args, Parser};

use crate::cargo::Profile;
use crate::fetch::{Fetcher, Tool};

/// Theatre's development commands. Each fetches what it needs into the user's cache folder.
///
/// The engine is GODOT_PATH, else a Godot 4.5 or later on PATH, else a fetched one.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Find a planted bug in a sample game over MCP
    Demo(Forwarded),
    /// Run every test, the real engine included
    ///
    /// On Linux the tests that open a window need Xvfb, xdotool and openbox.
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
    /// Fetch everything, so that plain `cargo build`, `cargo test` and `cargo clippy` work
    Fetch,
    /// Run the benchmark on a release build
    Bench(Forwarded),
    /// Run a release build against a corpus of Godot projects
    Corpus(Forwarded),
    /// Kill servers, games and editors at random, and check that nothing is lost
    Soak(Forwarded),
}

#[derive(Args)]
struct Forwarded {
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
        // Taken as typed, because clap drops a leading `--`, which means something to cargo.
        Task::Test { .. } => return test(&fetcher, env::args_os().skip(2)),
        Task::Unit { filter } => {
            let mut command = cargo_test(&fetcher)?;
            return process::hand_over(command.args(["--lib", "--bins", "--test", "surface"]).args(filter));
        }
        Task::Install { arguments } => {
            let theatre = build_release(&fetcher)?;
            return process::hand_over(Command::new(theatre).arg("install").args(arguments));
        }
        Task::Lint { checks } => lint::run(&fetcher, &checks)?,
        Task::Codegen { check } => codegen::run(check)?,
        Task::Build => println!("{}", build_release(&fetcher)?.display()),
        Task::Dist(options) => dist::run(&fetcher, options)?,
        Task::Fetch => {
            println!("duckdb_library: {}", fetcher.duckdb_library()?.display());
            println!("gdlint: {}", fetcher.gdlint()?.display());
            for tool in Tool::ALL {
                println!("{}: {}", tool.key(), fetcher.tool(tool)?.display());
            }
        }
    }
    Ok(ExitCode::SUCCESS)
}

/// The root of the checkout.
fn root() -> PathBuf {
    // Checkouts can share a target folder, so where cargo runs this outranks where it built it.
    let package = env::var_os("CARGO_MANIFEST_DIR").unwrap_or(env!("CARGO_MANIFEST_DIR").into());
    let root = Path::new(&package).ancestors().nth(2);
    root.expect("xtask lies two folders deep").to_owned()
}

fn build_release(fetcher: &Fetcher) -> Result<PathBuf> {
    let [theatre] = cargo::build(["theatre"], Profile::Release, &fetcher.duckdb_library()?)?;
    Ok(theatre)
}

fn run_harness(fetcher: &Fetcher, program: &str, profile: Profile, rest: Forwarded) -> Result<ExitCode> {
    fetcher.tool(Tool::Godot)?;
    let library = fetcher.duckdb_library()?;
    let [theatre, program] = cargo::build(["theatre", program], profile, &library)?;
    let mut command = Command::new(program);
    process::hand_over(command.args(rest.arguments).env("THEATRE_BIN", theatre))
}

fn cargo_test(fetcher: &Fetcher) -> Result<Command> {
    let library = fetcher.duckdb_library()?;
    let mut command = cargo::command("test");
    command.arg("--no-fail-fast");
    if cfg!(windows) {
        // Windows has no rpath: it looks for libraries on PATH.
        let inherited = env::var_os("PATH").unwrap_or_default();
        let folders = library.parent().map(Path::to_owned).into_iter();
        let path = env::join_paths(folders.chain(env::split_paths(&inherited)))?;
        command.env("PATH", path);
    }
    Ok(command)
}

fn test(fetcher: &Fetcher, arguments: impl Iterator<Item = OsString>) -> Result<ExitCode> {
    for tool in Tool::ALL {
        fetcher.tool(tool)?;
    }
    warn_of_missing_window_tools();
    let code = process::hand_over(cargo_test(fetcher)?.args(arguments))?;
    if code != ExitCode::SUCCESS {
        // The first warning has long scrolled away.
        warn_of_missing_window_tools();
    }
    Ok(code)
}

fn warn_of_missing_window_tools() {
    let mut missing = vec!["Xvfb", "xdotool", "openbox"];
    missing.retain(|program| which::which(program).is_err());
    if cfg!(target_os = "linux") && !missing.is_empty() {
        eprintln!(
            "warning: the tests that open a window fail without {}. On Debian or Ubuntu: \
             sudo apt-get install xvfb xauth xdotool openbox libgl1 libgl1-mesa-dri",
            missing.join(" and ")
        );
    }
}
