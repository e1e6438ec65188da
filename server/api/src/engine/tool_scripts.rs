//! Finds the project's `@tool` scripts. They run inside an editor, so an endless loop in one hangs that editor.

use theatre_gdscript::{Node, Script, Syntax};

use crate::project::Project;

const MAX_SUSPECTS: usize = 5;

pub(crate) struct ToolScript {
    path: String,
    /// The line on which each `while` loop of the script starts.
    pub(super) loops: Vec<usize>,
}

/// Returns the `@tool` scripts among `files`, the likeliest to hang first: scripts with a loop come before those
/// without, and the project's own come before those of addons.
pub(crate) fn tool_scripts(project: &Project, files: impl IntoIterator<Item = String>) -> Vec<ToolScript> {
    let mut scripts = Vec::new();
    for path in files.into_iter().filter(|path| path.ends_with(".gd")) {
        let script = Script::new(&path, project.read(&path));
        if script.source().contains("@tool") && script.root().has_annotation("tool") {
            let loops =
                script.nodes().filter(|node| matches!(node.syntax(), Syntax::While { .. })).map(Node::line).collect();
            scripts.push(ToolScript { path, loops });
        }
    }
    scripts.sort_by_key(|script| (script.loops.is_empty(), script.path.starts_with("res://addons/")));
    scripts
}

/// Returns a sentence that names the places where a hung editor may be stuck.
pub(crate) fn hang_suspects(scripts: &[ToolScript]) -> String {
    let places = scripts.iter().flat_map(|ToolScript { path, loops }| match loops.as_slice() {
        [] => vec![path.clone()],
        lines => lines.iter().map(|line| format!("{path}:{line}")).collect(),
    });
    let places: Vec<_> = places.take(MAX_SUSPECTS).collect();
    format!("It runs @tool scripts, and one of these may never return: {}.", places.join(", "))
}
