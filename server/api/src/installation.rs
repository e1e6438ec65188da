//! What the set-up commands need in order to install Theatre in a project and to check the installation.

use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, ensure};
use theatre_schema::Result;
use theatre_storage::isolation::DATA_HOME;
use theatre_storage::run::Role;
use tokio::process::Command;

pub use crate::autoload_users::autoload_users;
use crate::engine;
pub use crate::engine::{LIBRARY as EXTENSION_LIBRARY, find as find_godot, first_settings};
use crate::link::{self, Link};
use crate::project::Project;

const LOAD_DEADLINE: Duration = Duration::from_secs(60);

/// Checks that a Godot loads the extension, and returns a line that names that Godot. The check runs in an empty project
/// under the `.theatre/` of `project`, so that no game's code runs.
pub(crate) async fn check_godot(godot: &Path, project: &Project) -> anyhow::Result<String> {
    let empty = tempfile::tempdir_in(project.state_folder("")?)?;
    std::fs::write(empty.path().join("project.godot"), "config_version=5\n")?;
    let mut command = Command::new(godot);
    // Godot makes a `user://` for every project that it runs.
    command.envs([DATA_HOME, "XDG_CACHE_HOME"].map(|variable| (variable, empty.path())));
    command.args(["--headless", "--quit", "--path"]).arg(empty.path());
    command.arg("--script").arg(engine::unpack(project)?.join("boot.gd")).stdin(Stdio::null()).kill_on_drop(true);
    let output = tokio::time::timeout(LOAD_DEADLINE, command.output()).await;
    let output = output.with_context(|| format!("{} hangs. Set GODOT_PATH to another.", godot.display()))??;
    let (stdout, stderr) = (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
    ensure!(
        output.status.success(),
        "{} cannot load Theatre's library. Use a Godot and a Theatre that are built for the same processor.{} {}",
        godot.display(),
        engine::sandbox_advice(godot),
        stderr.lines().find(|line| line.contains("ERROR")).unwrap_or_default()
    );
    let version = stdout.split_whitespace().find(|word| word.starts_with("v4")).unwrap_or_default();
    Ok(format!("{version}, {}; it loads Theatre's library", godot.display()))
}

/// Connects to each running game. The result for each is a line that names it, or the reason why it does not answer.
pub async fn check_games(project: &Project) -> Vec<Result<String>> {
    let mut results = Vec::new();
    for run in link::running(project, Role::Game) {
        let reached = Link::connect(&run, true).await;
        results.push(reached.map(|_| format!("{} (pid {}) answers on port {}", run.id, run.pid, run.port)));
    }
    results
}

/// Whether a game or an editor with the extension is running in the project.
pub fn is_in_use(project: &Project) -> bool {
    [Role::Game, Role::Editor].into_iter().any(|role| !link::running(project, role).is_empty())
}
