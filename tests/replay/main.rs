//! Replays, rewinds and scenario tests.

mod checksums;
mod code;
mod engine_work;
mod getters;
mod headless;
mod keys;
mod objects;
mod outside;
mod outside_reads;
mod pace;
mod played;
mod replaying;
mod scenarios;
mod scripts;
mod secrets;
mod seeding;
mod sounds;
mod threads;
mod unchanged;

use theatre_harness::{Agent, Project, Value, json};

/// The frame at which `play` first jumps.
const JUMP: i32 = 32;

/// Plays the game `hopper` to frame 202 with every kind of input.
fn play(agent: &Agent) {
    let inputs = json!([
        {"action": "right", "frame": 10, "hold": 40}, {"key": "Space", "frame": JUMP - 2},
        {"click": "Save", "frame": 60}, {"action": "right", "strength": 0.5, "frame": 70, "hold": 10},
        {"text": "hi", "frame": 80}, {"joy_button": "a", "frame": 85}, {"mouse_motion": [5, 5], "frame": 90},
    ]);
    agent.call("game_step", json!({"frames": 100, "inputs": inputs}));
    agent.call("spatial_action", json!({"action": "teleport", "node": "Player", "position": [100.25, 150]}));
    agent.call("spatial_action", json!({"action": "eval", "script": "node.luck = randi()\nprint('it\\'s \"new\"')"}));
    agent.call("spatial_action", json!({"action": "action_press", "input_action": "right"}));
    agent.step(101);
}

/// Launches, plays and stops, and gives the clip's id.
fn record(agent: &Agent) -> Value {
    agent.launch();
    play(agent);
    let clip_id = agent.call("clips", json!({"action": "save"}))["clip_id"].take();
    agent.call("game", json!({"action": "stop"}));
    clip_id
}

fn change(project: &Project, file: &str, from: &str, to: &str) {
    assert!(project.read(file).contains(from));
    project.write(file, project.read(file).replace(from, to));
}

fn replay(agent: &Agent, action: &str, mut arguments: Value) -> Value {
    arguments["action"] = action.into();
    agent.call("replay", arguments)
}

fn eval(agent: &Agent, expression: &str) -> Value {
    agent.call("spatial_action", json!({"action": "eval", "expression": expression}))["details"]["value"].take()
}

fn save(agent: &Agent) -> Value {
    agent.call("clips", json!({"action": "save"}))["clip_id"].take()
}

fn save_and_stop(agent: &Agent) -> Value {
    let clip_id = save(agent);
    agent.call("game", json!({"action": "stop"}));
    clip_id
}

#[track_caller]
fn assert_identical(replayed: &Value) {
    assert_eq!(replayed["identical"], true, "{replayed}");
}

fn restless() -> Project {
    let project = Project::game("restless");
    // The engine says so of any sound that is playing when it quits.
    project.expect_error("ObjectDB instances leaked");
    project
}
