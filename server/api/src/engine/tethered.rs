//! Runs an engine without the extension so that it ends when this process does, even if this process is killed. A
//! second `theatre` process starts the engine, and kills it when its own standard input closes.

use std::ffi::OsString;
use std::io;
use std::process::{ExitCode, Stdio};

use tokio::process::Command;

pub(crate) const SUBCOMMAND: &str = "tethered";

/// Returns a command that runs the program of `engine`, with its arguments and its environment. The program ends when
/// the child's `stdin` is dropped. `Child::wait` drops it, so take it out first.
pub(super) fn command(engine: &std::process::Command) -> io::Result<Command> {
    // The link still leads to this program after an update has replaced its file.
    let executable = if cfg!(target_os = "linux") { "/proc/self/exe".into() } else { std::env::current_exe()? };
    let mut command = Command::new(executable);
    command.arg(SUBCOMMAND).arg(engine.get_program()).args(engine.get_args()).stdin(Stdio::piped());
    command.envs(engine.get_envs().filter_map(|(name, value)| Some((name, value?))));
    Ok(command)
}

/// Runs in the second `theatre` process.
pub(crate) fn run(program: OsString, arguments: Vec<OsString>) -> anyhow::Result<ExitCode> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let outcome = runtime.block_on(async {
        let mut child = Command::new(program).args(arguments).stdin(Stdio::null()).spawn()?;
        let (mut input, mut nowhere) = (tokio::io::stdin(), tokio::io::sink());
        tokio::select! {
            status = child.wait() => Ok(if status?.success() { ExitCode::SUCCESS } else { ExitCode::FAILURE }),
            _ = tokio::io::copy(&mut input, &mut nowhere) => child.kill().await.map(|()| ExitCode::FAILURE),
        }
    });
    // A blocked read of standard input must not keep the process alive.
    runtime.shutdown_background();
    Ok(outcome?)
}
