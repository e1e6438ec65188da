//! What to say of a headless editor that has ended itself because it hung.

use std::fs;

use theatre_schema::{Error, ErrorCode, Hang, decode};

use super::Operation;
use crate::engine;
use crate::project::Project;

pub(super) fn of(project: &Project, editor: &str) -> Option<Hang> {
    decode(&fs::read(project.state.hang_file()).ok()?).ok().filter(|hang: &Hang| hang.editor == editor)
}

/// The engine cannot say where another thread's script stands, so this names the scripts that can have run.
pub(super) fn error(project: &Project, hang: &Hang, operations: &[&Operation]) -> Error {
    let named = operations.iter().flat_map(|operation| operation.files.iter().cloned());
    let roots: Vec<_> = [hang.file.clone()].into_iter().chain(named).collect();
    let mut suspects = engine::tool_scripts(project, engine::loaded_with(project, &roots));
    if suspects.is_empty() {
        suspects = engine::tool_scripts(project, engine::sources(project, &["gd"]).into_iter().map(|(path, _)| path));
    }
    let place = if hang.file.is_empty() { String::new() } else { format!(" on {}", hang.file) };
    let mut message = format!("The headless editor hung{place}, and was ended after {} s.", hang.seconds);
    let mut advice = "";
    if !suspects.is_empty() {
        message += &format!(" {}", engine::blame(&suspects));
        advice = " Mend the script, or take its @tool away.";
    }
    Error::new(ErrorCode::Timeout, message)
        .suggest(format!("No file was changed.{advice} If the work just takes longer, raise THEATRE_EDITOR_HANG_SEC."))
}
