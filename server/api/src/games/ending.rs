//! Stops a game, and explains how a game ended by itself.

use std::fs;
use std::process::ExitStatus;
use std::time::Duration;

use sysinfo::{Pid, ProcessesToUpdate, System};
use theatre_schema::{Error, ErrorCode, QuitRequest, Result};
use theatre_storage::spool::SpoolDir;

use super::Game;
use crate::engine::OutputFile;
use crate::project::Project;

const QUIT_DEADLINE: Duration = Duration::from_secs(3);
const POLL: Duration = Duration::from_millis(10);

impl Game {
    /// Ends the game. Returns true if it quit when asked, and false if it had to be killed.
    pub(crate) async fn stop(&self) -> Result<bool> {
        let asked = self.ask_within(QuitRequest {}, QUIT_DEADLINE).await.is_ok() || self.link.is_closed();
        if asked && has_ended(&self.project, &self.run.id).await {
            self.exit_status().await;
            return Ok(true);
        }
        kill(&self.project, &self.run.id, self.run.pid).await.map(|()| false)
    }

    /// The error that explains why the connection to the game has closed.
    pub(super) async fn ending(&self) -> Error {
        let id = &self.run.id;
        if !has_ended(&self.project, id).await {
            return Error::new(ErrorCode::NotConnected, format!("The connection to {id} closed."))
                .suggest("Try again.");
        }
        let status = self.exit_status().await.map_or(String::new(), |status| format!(" ({status})"));
        if fs::read(SpoolDir::of(&self.project.state, id).end_file()).is_ok_and(|note| note.is_empty()) {
            return Error::new(ErrorCode::GameExited, format!("The game {id} has quit{status}.")).suggest(
                "`game` logs has its output, and `clips` save keeps its last minute. `game` launch starts it again.",
            );
        }
        let error_excerpt = OutputFile::of(&self.project, id).error_excerpt();
        let message = format!("The game {id} crashed or was killed{status}.\n{error_excerpt}");
        Error::new(ErrorCode::GameCrashed, message.trim_end()).suggest(
            "`clips` list has a clip of its last minute, and `game` logs its output. `game` launch starts it again.",
        )
    }

    async fn exit_status(&self) -> Option<ExitStatus> {
        let mut exit = self.exit.clone()?;
        *tokio::time::timeout(QUIT_DEADLINE, exit.wait_for(Option::is_some)).await.ok()?.ok()?
    }
}

/// Kills the process only while the game's run lock is held, which proves that the pid has not been reused.
pub(crate) async fn kill(project: &Project, id: &str, pid: u32) -> Result<()> {
    let name = if pid == 0 { "in a Flatpak".into() } else { format!("pid {pid}") };
    let pid = Pid::from_u32(pid);
    let mut system = System::new();
    system.refresh_processes(ProcessesToUpdate::Some(&[pid]), false);
    if project.state.is_alive(id) {
        system.process(pid).map(sysinfo::Process::kill);
    }
    if has_ended(project, id).await {
        return Ok(());
    }
    Err(Error::new(ErrorCode::Timeout, format!("The game ({name}) could not be ended.")).suggest("End it by hand."))
}

async fn has_ended(project: &Project, id: &str) -> bool {
    let waiting = async {
        while project.state.is_alive(id) {
            tokio::time::sleep(POLL).await;
        }
    };
    tokio::time::timeout(QUIT_DEADLINE, waiting).await.is_ok()
}
