//! From nothing to F9: the set-up commands, the Stage addon, exports and packages.

mod clients;
mod commands;
mod doctor;
mod editor;
mod engines;
mod exports;
mod imports;
mod packages;
mod projects;
mod runtime;

use theatre_harness::{Agent, Project, Value, eventually, json};

/// A game that is one script, set up as a user would set it up.
fn initialised(script: &str) -> Project {
    let project = Project::scripted(script);
    project.cli_text(&["init", "--yes"]);
    project
}

/// What a command that must fail has printed.
#[track_caller]
fn refusal(project: &Project, arguments: &[&str]) -> String {
    let output = project.cli(arguments);
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert_eq!(output.status.code(), Some(1), "{text}");
    text
}

/// The source, tier and label of each marker in the newest clip, once there is one.
fn markers_of_newest_clip(agent: &Agent) -> Value {
    let clip = eventually("a clip", || agent.call("clips", json!({"action": "list"}))["clips"].get(0).cloned());
    agent.sql_on(&clip["clip_id"], "SELECT source, tier, label FROM markers ORDER BY frame, label")
}
