//! Starts a game or an editor that has the extension in it, and watches for its exit.

use std::path::Path;
use std::process::{ExitStatus, Stdio};

use theatre_schema::{Error, ErrorCode, Launch, Result};
use theatre_storage::run::LAUNCH_VARIABLE;
use tokio::process::Command;
use tokio::sync::{oneshot, watch};

use super::output::OutputFile;
use super::places::sandbox_advice;
use crate::project::Project;

/// Holds the process's exit status once it has ended.
pub(crate) type Exit = watch::Receiver<Option<ExitStatus>>;

/// A process that is starting. Dropping this kills it, unless [`Self::keep_running`] was called.
pub(crate) struct Process {
    pub(crate) exit: Exit,
    output: OutputFile,
    sandbox_advice: &'static str,
    keep: oneshot::Sender<()>,
}

impl Process {
    /// `command` runs `godot`, and has all of its arguments.
    pub(crate) fn start(mut command: Command, godot: &Path, project: &Project, launch: &Launch) -> Result<Self> {
        command.env(LAUNCH_VARIABLE, serde_json::to_string(launch).map_err(Error::internal)?);
        command.stdin(if launch.tethered { Stdio::piped() } else { Stdio::null() });
        let output = OutputFile::of(project, &launch.id);
        output.attach(project, &mut command)?;
        let mut child = command.spawn().map_err(Error::io(godot))?;
        let ((keep, kept), (exited, exit)) = (oneshot::channel(), watch::channel(None));
        tokio::spawn(async move {
            // A tethered process quits when its standard input closes, which `wait` would do at once.
            let _stdin = child.stdin.take();
            tokio::select! {
                _ = child.wait() => {}
                Err(_) = kept => drop(child.start_kill()),
            }
            exited.send_replace(Some(child.wait().await.unwrap_or_default()));
        });
        Ok(Self { exit, output, sandbox_advice: sandbox_advice(godot), keep })
    }

    pub(crate) fn keep_running(self) {
        let _ = self.keep.send(());
    }

    /// The error for a start that failed. It quotes `details`, or else the errors in the process's output.
    pub(crate) fn failure(&self, message: &str, details: Option<String>, advice: &str) -> Error {
        let details = details.unwrap_or_else(|| self.output.error_excerpt());
        Error::new(ErrorCode::LaunchFailed, format!("{message}\n{details}").trim_end()).suggest(format!(
            "{advice} All of its output is in {}.{}",
            self.output.0.display(),
            self.sandbox_advice
        ))
    }
}
