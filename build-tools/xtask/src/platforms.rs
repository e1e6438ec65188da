//! Runs Clippy for the other platforms: Windows on x86-64, macOS on x86-64 and ARM, and Linux on ARM.

use std::env;
use std::path::Path;
use std::process::Command;

use anyhow::Result;
use theatre_fetch::process;

use crate::cargo;
use crate::fetch::Fetcher;

const TARGETS: [&str; 4] =
    ["x86_64-pc-windows-msvc", "aarch64-apple-darwin", "x86_64-apple-darwin", "aarch64-unknown-linux-gnu"];

/// Uses the installed toolchain if it has the standard library of each target, and fetches one otherwise.
pub(crate) fn lint(fetcher: &Fetcher) -> Result<()> {
    let mut clippy = if TARGETS.into_iter().all(is_installed) {
        cargo::command("clippy")
    } else {
        let bin_folder = fetcher.fetch_toolchain(&TARGETS)?.join("bin");
        let inherited = env::var_os("PATH").unwrap_or_default();
        let mut clippy = cargo::command_with_program(&bin_folder.join("cargo"), "clippy");
        clippy.env("PATH", env::join_paths([bin_folder].into_iter().chain(env::split_paths(&inherited)))?);
        clippy
    };
    // The tests, xtask and theatre-fetch are left out, because their C dependencies need a compiler for each platform.
    clippy.args(["--workspace", "--exclude", "xtask", "--exclude", "theatre-fetch"]);
    clippy.args(TARGETS.into_iter().flat_map(|target| ["--target", target]));
    process::run(clippy.args(["--", "-D", "warnings"]))
}

fn is_installed(target: &str) -> bool {
    let folder = process::read(Command::new("rustc").args(["--print", "target-libdir", "--target", target]));
    folder.is_ok_and(|folder| Path::new(&folder).is_dir())
}
