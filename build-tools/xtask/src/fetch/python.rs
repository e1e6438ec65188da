//! Finds or fetches Python, and installs programs from PyPI, each in a virtual environment of its own.

use std::env::consts::EXE_SUFFIX;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use theatre_fetch::{Cache, process};

use super::conda;

/// Installs one version of a package, and returns the path of its program.
pub(super) fn program(cache: &Cache, package: &str, version: &str, name: &str) -> Result<PathBuf> {
    let environment = cache.entry(&format!("{package}-{version}"), |environment| {
        process::run(Command::new(interpreter(cache)?).args(["-m", "venv"]).arg(environment))?;
        let mut pip = Command::new(executable(environment, "python"));
        process::run(pip.args(["-m", "pip", "install", &format!("{package}=={version}")]))
    })?;
    Ok(executable(&environment, name))
}

fn interpreter(cache: &Cache) -> Result<PathBuf> {
    let name = if cfg!(windows) { "python" } else { "python3" };
    // MCP's SDK needs Python 3.10. Debian leaves out `ensurepip`, which `venv` needs, unless python3-venv is installed.
    let check = "import sys, venv, ensurepip; sys.exit(sys.version_info < (3, 10))";
    if process::read(Command::new(name).args(["-c", check])).is_ok() {
        return Ok(name.into());
    }
    let programs = conda::programs(cache, "python=3.12").context("install Python 3.10 or later, with venv")?;
    Ok(programs.join(format!("{name}{EXE_SUFFIX}")))
}

fn executable(environment: &Path, name: &str) -> PathBuf {
    let folder = if cfg!(windows) { "Scripts" } else { "bin" };
    environment.join(folder).join(format!("{name}{EXE_SUFFIX}"))
}
