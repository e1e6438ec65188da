//! Runs cargo on the workspace.

use std::env;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result};
use serde_json::Value;
use theatre_fetch::process;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Profile {
    Dev,
    Release,
}

pub(crate) fn command(subcommand: &str) -> Command {
    command_with_program(Path::new(&env::var_os("CARGO").unwrap_or("cargo".into())), subcommand)
}

pub(crate) fn command_with_program(program: &Path, subcommand: &str) -> Command {
    let mut cargo = Command::new(program);
    cargo.current_dir(crate::root()).arg(subcommand);
    // `cargo run` has set these variables for xtask. Some build scripts watch them, so passing them on
    // would rebuild dependencies at each switch between `cargo xtask` and plain `cargo`.
    let prefixes = ["CARGO_PKG_", "CARGO_MANIFEST_", "__CARGO_"];
    for (name, _) in env::vars_os() {
        if prefixes.iter().any(|prefix| name.to_string_lossy().starts_with(prefix)) {
            cargo.env_remove(&name);
        }
    }
    cargo
}

/// Builds binaries and returns their paths.
pub(crate) fn build<const N: usize>(binaries: [&str; N], profile: Profile) -> Result<[PathBuf; N]> {
    // With `--package` the dependencies would get other features than in a plain `cargo build`,
    // and be compiled twice.
    let mut cargo = command("build");
    cargo.args(binaries.iter().flat_map(|binary| ["--bin", binary]));
    cargo.args((profile == Profile::Release).then_some("--release"));
    cargo.arg("--message-format=json-render-diagnostics");
    let messages = process::read(cargo.stderr(Stdio::inherit()))?;

    let mut paths = binaries.map(PathBuf::from);
    for (path, binary) in paths.iter_mut().zip(binaries) {
        *path = executable(&messages, binary).with_context(|| format!("cargo built no binary named {binary}"))?;
    }
    Ok(paths)
}

fn executable(messages: &str, binary: &str) -> Option<PathBuf> {
    messages
        .lines()
        .filter_map(|line| serde_json::from_str::<Value>(line).ok())
        .filter(|message| message["target"]["name"] == binary)
        .find_map(|message| message["executable"].as_str().map(PathBuf::from))
}
