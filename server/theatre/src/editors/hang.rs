//! What to say of a headless editor that has ended itself because it hung.

use std::fs;

use theatre_schema::{Error, ErrorCode, Hang, decode};
use theatre_text::gdscript::{Token, tokens};

use super::Operation;
use crate::engine;
use crate::project::Project;

const MOST_SUSPECTS: usize = 5;

pub(super) fn of(project: &Project, editor: &str) -> Option<Hang> {
    decode(&fs::read(project.state.hang_file()).ok()?).ok().filter(|hang: &Hang| hang.editor == editor)
}

/// The engine cannot say where another thread's script stands, so this names the scripts that can have run.
pub(super) fn error(project: &Project, hang: &Hang, operations: &[&Operation]) -> Error {
    let named = operations.iter().flat_map(|operation| operation.files.iter().cloned());
    let roots: Vec<_> = [hang.file.clone()].into_iter().chain(named).collect();
    let mut suspects = suspects_among(project, engine::loaded_with(project, &roots));
    if suspects.is_empty() {
        suspects = suspects_among(project, engine::sources(project, &["gd"]).into_iter().map(|(path, _)| path));
    }
    let place = if hang.file.is_empty() { String::new() } else { format!(" on {}", hang.file) };
    let mut message = format!("The headless editor hung{place}, and was ended after {} s.", hang.seconds);
    let mut advice = "";
    if !suspects.is_empty() {
        message += &format!(" It runs @tool scripts, and one of these may never return: {}.", suspects.join(", "));
        advice = " Mend the script, or take its @tool away.";
    }
    Error::new(ErrorCode::Timeout, message)
        .suggest(format!("No file was changed.{advice} If the work just takes longer, raise THEATRE_EDITOR_HANG_SEC."))
}

/// The tool scripts: first those with a `while`, by its line, and of each sort the project's own before addons.
fn suspects_among(project: &Project, files: impl IntoIterator<Item = String>) -> Vec<String> {
    let mut suspects = Vec::new();
    for path in files.into_iter().filter(|path| path.ends_with(".gd")) {
        let source = project.read(&path);
        let code: Vec<_> = tokens(&source).filter(Token::is_code).collect();
        if code.windows(2).any(|pair| pair[0].text == "@" && pair[1].text == "tool") {
            let loops = code.iter().filter(|token| token.text == "while");
            let places: Vec<_> = loops.map(|token| format!("{path}:{}", token.line)).collect();
            let rank = (places.is_empty(), path.starts_with("res://addons/"));
            let places = if places.is_empty() { vec![path] } else { places };
            suspects.extend(places.into_iter().map(|place| (rank, place)));
        }
    }
    suspects.sort_by_key(|(rank, _)| *rank);
    suspects.into_iter().take(MOST_SUSPECTS).map(|(_, place)| place).collect()
}
