//! Finds a project's games and editors by their run files.

use std::fs;

use theatre_storage::files::list_folder;
use theatre_storage::run::{Role, RunFile};

use crate::project::Project;

/// The running games or editors, oldest first. This also deletes the run files of processes that have died.
pub(crate) fn running(project: &Project, role: Role) -> Vec<RunFile> {
    let state = &project.state;
    let mut runs: Vec<RunFile> = list_folder(state.path("run"))
        .filter(|path| path.extension().is_some_and(|extension| extension == "json"))
        .filter_map(|path| {
            serde_json::from_slice(&fs::read(&path).ok()?).ok().filter(|run: &RunFile| state.run_file(&run.id) == path)
        })
        .collect();
    runs.retain(|run| {
        let alive = state.is_alive(&run.id);
        if !alive {
            let _ = fs::remove_file(state.run_file(&run.id));
            let _ = fs::remove_file(state.lock_file(&run.id));
        }
        alive && run.role == role
    });
    runs.sort_by_key(|run| run.started_unix_ms);
    runs
}
