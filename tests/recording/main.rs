//! The dashcam and its clips, from the game's tick to SQL.

mod actions;
mod budgets;
mod cookbook;
mod crashes;
mod fidelity;
mod file_accesses;
mod filling;
mod formats;
mod harmless;
mod internal_children;
mod long_steps;
mod object_answers;
mod objects;
mod one_model;
mod shared_values;
mod sql;
mod triggers;
mod whole_game;

use theatre_harness::{Agent, Project, Value, json};

/// The player of the yard lands, walks through the coin and the bat to the wall, and jumps.
fn walk_the_yard() -> (Project, Agent) {
    let project = Project::game("yard");
    let agent = project.agent();
    agent.launch();
    let inputs = json!([{"frame": 20, "action": "ui_right", "hold": 130}, {"frame": 160, "key": "Space"}]);
    agent.call("game_step", json!({"frames": 100, "inputs": [{"frame": 20, "action": "ui_right", "hold": 80}]}));
    clips(&agent, "add_marker", json!({"marker_label": "that hurt"}));
    agent.call("game_step", json!({"frames": 210, "inputs": inputs}));
    (project, agent)
}

#[track_caller]
fn clips(agent: &Agent, action: &str, mut arguments: Value) -> Value {
    arguments["action"] = action.into();
    agent.call("clips", arguments)
}

#[track_caller]
fn save(agent: &Agent) -> Value {
    clips(agent, "save", json!({}))
}

/// The saved clips, the newest first.
#[track_caller]
fn listed(agent: &Agent) -> Vec<Value> {
    clips(agent, "list", json!({"token_budget": 5000}))["clips"].as_array().unwrap().clone()
}

fn number(value: &Value) -> i64 {
    value.as_i64().unwrap_or_else(|| panic!("{value} is no integer"))
}
