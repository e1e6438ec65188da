//! The scripts that run in an editor, and so can hang one.

use theatre_text::gdscript::{Token, tokens};

use crate::project::Project;

const MOST_NAMED: usize = 5;

pub(crate) struct ToolScript {
    path: String,
    /// The lines of its `while` loops.
    pub(super) loops: Vec<usize>,
}

/// Those among `files`: first those with a loop, and of each sort the project's own before addons.
pub(crate) fn tool_scripts(project: &Project, files: impl IntoIterator<Item = String>) -> Vec<ToolScript> {
    let mut scripts = Vec::new();
    for path in files.into_iter().filter(|path| path.ends_with(".gd")) {
        let source = project.read(&path);
        let code: Vec<_> = tokens(&source).filter(Token::is_code).collect();
        if code.windows(2).any(|pair| pair[0].text == "@" && pair[1].text == "tool") {
            let loops = code.iter().filter(|token| token.text == "while").map(|token| token.line).collect();
            scripts.push(ToolScript { path, loops });
        }
    }
    scripts.sort_by_key(|script| (script.loops.is_empty(), script.path.starts_with("res://addons/")));
    scripts
}

/// A sentence on an editor that has hung.
pub(crate) fn blame(scripts: &[ToolScript]) -> String {
    let places = scripts.iter().flat_map(|ToolScript { path, loops }| match loops.as_slice() {
        [] => vec![path.clone()],
        lines => lines.iter().map(|line| format!("{path}:{line}")).collect(),
    });
    let places: Vec<_> = places.take(MOST_NAMED).collect();
    format!("It runs @tool scripts, and one of these may never return: {}.", places.join(", "))
}
