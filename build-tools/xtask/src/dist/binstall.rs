//! The package for `cargo binstall`, which installs one file: a program that has Theatre and DuckDB inside it.

use std::env::consts::EXE_SUFFIX;
use std::path::Path;
use std::process::Command;

use anyhow::Result;
use tempfile::TempDir;
use theatre_fetch::{files, process};

use super::VERSION;

const MAIN: &str = r#"mod unpacker;
fn main() -> std::process::ExitCode { unpacker::run(include_bytes!("program"), include_bytes!("library")) }"#;

/// The package's name, which must match `package.metadata.binstall` in server/theatre/Cargo.toml.
pub(super) fn name() -> Result<String> {
    Ok(format!("theatre-binstall-{VERSION}-{}", process::read(Command::new("rustc").args(["--print", "host-tuple"]))?))
}

pub(super) fn folder(program: &Path, library: &Path) -> Result<TempDir> {
    let (source, folder) = (tempfile::tempdir()?, tempfile::tempdir()?);
    files::copy(program, &source.path().join("program"))?;
    files::copy(library, &source.path().join("library"))?;
    files::write(&source.path().join("unpacker.rs"), include_str!("unpacker.rs"))?;
    files::write(&source.path().join("theatre.rs"), MAIN)?;
    let mut rustc = Command::new("rustc");
    rustc.current_dir(source.path()).args(["--edition=2024", "theatre.rs"]);
    if cfg!(target_env = "msvc") {
        rustc.arg("-Ctarget-feature=+crt-static");
    }
    process::run(&mut rustc)?;
    files::copy_into(&source.path().join(format!("theatre{EXE_SUFFIX}")), folder.path())?;
    Ok(folder)
}
