//! Runs other programs, with errors that name them.

use std::io;
use std::process::{Command, ExitCode, ExitStatus, Stdio};

use anyhow::{Context, Result, ensure};

/// Runs a step that must succeed. Its output goes to standard error, since standard output
/// carries only results.
pub fn run(command: &mut Command) -> Result<()> {
    let status = wait(command.stdout(io::stderr()))?;
    ensure!(status.success(), "`{}` failed ({status})", name(command));
    Ok(())
}

/// Runs a program with this process's own input and output, and returns its exit code.
pub fn run_in_foreground(command: &mut Command) -> Result<ExitCode> {
    let status = wait(command)?;
    let code = status.code().with_context(|| format!("`{}` was ended ({status})", name(command)))?;
    Ok(u8::try_from(code).map_or(ExitCode::FAILURE, ExitCode::from))
}

/// Returns the standard output of a program that must succeed.
pub fn read(command: &mut Command) -> Result<String> {
    let output = command.stdin(Stdio::null()).output();
    let output = output.with_context(|| cannot_start(command))?;
    let errors = String::from_utf8_lossy(&output.stderr);
    let failure = format!("`{}` failed ({})\n{errors}", name(command), output.status);
    ensure!(output.status.success(), "{}", failure.trim_end());
    Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned())
}

fn wait(command: &mut Command) -> Result<ExitStatus> {
    command.status().with_context(|| cannot_start(command))
}

fn cannot_start(command: &Command) -> String {
    format!("cannot start `{}`", name(command))
}

fn name(command: &Command) -> String {
    command.get_program().display().to_string()
}
