//! Installs a Rust toolchain with the standard libraries of other platforms, for a machine whose own lacks them.

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};
use theatre_fetch::{Cache, process};

use super::conda;

/// This is the oldest version that the workspace supports, so the check also tests that claim.
const VERSION: &str = concat!(env!("CARGO_PKG_RUST_VERSION"), ".0");

pub(super) fn toolchain(cache: &Cache, targets: &[&str]) -> Result<PathBuf> {
    let host = process::read(Command::new("rustc").args(["--print", "host-tuple"]))?;
    // The only dependency is a C compiler, which the machine already has.
    let mut arguments = vec!["--no-deps".into(), format!("rust={VERSION}")];
    arguments.extend(targets.iter().chain([&&*host]).map(|target| format!("rust-std-{target}={VERSION}")));
    let root = conda::environment(cache, &format!("rust-{VERSION}"), &arguments);
    root.with_context(|| format!("run `rustup target add {}`", targets.join(" ")))
}
