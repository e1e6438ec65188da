//! The error for a headless editor that has ended itself because it hung.

use std::fs;

use theatre_schema::{Error, ErrorCode, Hang, decode};

use super::Operation;
use crate::engine;
use crate::project::Project;

pub(super) fn of(project: &Project, editor: &str) -> Option<Hang> {
    decode(&fs::read(project.state.hang_file()).ok()?).ok().filter(|hang: &Hang| hang.editor == editor)
}

/// Godot cannot tell which line another thread is running, so the error names the tool scripts that could have run.
pub(super) fn error(project: &Project, hang: &Hang, operations: &[&Operation]) -> Error {
    let named = operations.iter().flat_map(|operation| operation.files.iter().cloned());
    let roots: Vec<_> = [hang.file.clone()].into_iter().chain(named).collect();
    let mut scripts = engine::tool_scripts(project, engine::loaded_with(project, &roots));
    if scripts.is_empty() {
        scripts = engine::tool_scripts(project, engine::sources(project, &["gd"]).into_iter().map(|(path, _)| path));
    }
    let place = if hang.file.is_empty() { String::new() } else { format!(" on {}", hang.file) };
    let mut message = format!("The headless editor hung{place}, and was ended after {} s.", hang.seconds);
    let mut advice = "";
    if !scripts.is_empty() {
        message += &format!(" {}", engine::hang_suspects(&scripts));
        advice = " Fix the script, or remove its @tool.";
    }
    Error::new(ErrorCode::Timeout, message)
        .suggest(format!("No file was changed.{advice} If the work just takes longer, raise THEATRE_EDITOR_HANG_SEC."))
}
