//! The helper processes that the library starts by running the current program again.

use std::env;
use std::process::ExitCode;

use crate::engine::tethered;

/// If the library has started this process as a helper, does the helper's work and returns its exit code. Every program
/// that uses the library must call this first in `main`.
pub fn run_as_subprocess() -> Option<anyhow::Result<ExitCode>> {
    let mut arguments = env::args_os().skip(1);
    match arguments.next()?.to_str()? {
        #[cfg(target_os = "linux")]
        crate::supervisor::SUBCOMMAND => Some(crate::supervisor::run(arguments.collect())),
        tethered::SUBCOMMAND => Some(tethered::run(arguments.next()?, arguments.collect())),
        _ => None,
    }
}
