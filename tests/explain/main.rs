//! `explain` on the planted bugs of `tests/games/bugs`, and on their mended twins.

mod anomalies;
mod causes;
mod conduct;
mod moments;
mod names;
mod objects;
mod reported;
mod scenes;
mod stories;
mod unseen;

use theatre_harness::{Agent, Project, Value, json};

const DIMENSIONS: [&str; 2] = ["2D", "3D"];

fn agent() -> Agent {
    Project::game("bugs").agent()
}

/// Stops the game before it. `kit.gd` explains the arguments.
fn play(agent: &Agent, topic: &str, args: &[&str], frames: u32) {
    agent.reply("game", json!({"action": "stop"}));
    agent.launch_with(json!({"scene": format!("{topic}.tscn"), "args": args}));
    agent.step(frames);
}

fn causes(answer: &Value) -> Vec<&str> {
    answer["findings"].as_array().unwrap().iter().map(|finding| finding["cause"].as_str().unwrap()).collect()
}

/// For a snapshot.
fn prose(answer: &Value) -> String {
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let first = &answer["findings"][0];
    format!(
        "{}\n    {}: {}\n    {}\n",
        text(&answer["verdict"]),
        text(&first["node"]),
        text(&first["evidence"]),
        text(&first["fix"])
    )
}
