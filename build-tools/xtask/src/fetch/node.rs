//! Finds or fetches Node.js, and installs packages from npm, each in a folder of its own.

use std::env;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};
use theatre_fetch::{Cache, process};

use super::conda;

/// Returns the folder of a fetched Node.js, or `None` if npm and a recent Node.js are on `PATH`.
pub(super) fn fetch_if_missing(cache: &Cache) -> Result<Option<PathBuf>> {
    let is_recent = process::read(Command::new("node").args(["-p", "parseInt(process.versions.node) >= 18"]));
    if is_recent.is_ok_and(|answer| answer == "true") && which::which("npm").is_ok() {
        return Ok(None);
    }
    conda::programs(cache, "nodejs=22").map(Some).context("install Node.js 18 or later, with npm")
}

/// Installs one version of a package, and returns the `node_modules` that has it.
pub(super) fn modules(cache: &Cache, package: &str, version: &str) -> Result<PathBuf> {
    let name = format!("{}-{version}", package.trim_start_matches('@').replace('/', "-"));
    let entry = cache.entry(&name, |folder| {
        // npm is a script that looks for `node` on PATH.
        let inherited = env::var_os("PATH").unwrap_or_default();
        let path = env::join_paths(fetch_if_missing(cache)?.into_iter().chain(env::split_paths(&inherited)))?;
        let mut npm = Command::new(which::which_in("npm", Some(&path), folder)?);
        npm.args(["install", "--ignore-scripts", "--no-audit", "--no-fund", "--prefix"]).arg(folder);
        process::run(npm.arg(format!("{package}@{version}")).env("PATH", path))
    })?;
    Ok(entry.join("node_modules"))
}
