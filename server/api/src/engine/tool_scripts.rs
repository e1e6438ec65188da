//! The scripts that run in an editor, and so can hang one.

use theatre_gdscript::{Node, Script, Syntax};

use crate::project::Project;

const MOST_NAMED: usize = 5;

pub(crate) struct ToolScript {
    path: String,
    /// The lines of its `while` loops.
    pub(super) loops: Vec<usize>,
}

/// The `@tool` scripts among `files`. Scripts with a loop come first, and then the project's own come before addons.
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

/// A sentence that names the places where a hung editor may be stuck.
pub(crate) fn blame(scripts: &[ToolScript]) -> String {
    let places = scripts.iter().flat_map(|ToolScript { path, loops }| match loops.as_slice() {
        [] => vec![path.clone()],
        lines => lines.iter().map(|line| format!("{path}:{line}")).collect(),
    });
    let places: Vec<_> = places.take(MOST_NAMED).collect();
    format!("It runs @tool scripts, and one of these may never return: {}.", places.join(", "))
}
