//! `trace`, and `theatre test --coverage`.

mod actions;
mod faults;
mod folding;
mod next_calls;
mod objects;
mod syntax;
mod unseen;
mod values;
mod writes;

use theatre_harness::{Agent, Project, Value, json};

/// The frame in which the runner of the game `culprits` steps into the mud.
const MUD: i32 = 38;

/// One of its coroutines awaits another that is stuck, and Godot never frees such a one.
fn culprits() -> Project {
    let project = Project::game("culprits");
    project.expect_error("ObjectDB instances leaked");
    project
}

/// Plays so many frames after the first, and leaves their clip as the newest.
fn recorded(project: &Project, frames: u32) -> Agent {
    let agent = project.agent();
    agent.launch();
    agent.step(frames);
    agent.call("clips", json!({"action": "save"}));
    agent.call("game", json!({"action": "stop"}));
    agent
}

/// An answer whose replay matched the clip, with probes in every script.
#[track_caller]
fn trace(agent: &Agent, action: &str, mut arguments: Value) -> Value {
    arguments["action"] = action.into();
    let answer = agent.call("trace", arguments);
    assert!(answer["identical"] == true && answer["not_probed"].is_null(), "{answer}");
    answer
}

/// Without what differs from run to run.
fn steady(mut answer: Value) -> Value {
    answer.as_object_mut().unwrap().retain(|key, _| !["clip_id", "trace_id", "budget"].contains(&key.as_str()));
    answer
}

#[track_caller]
fn rows(agent: &Agent, answer: &Value, sql: &str) -> Value {
    agent.call("clips_sql", json!({"sql": sql, "trace_id": answer["trace_id"]}))["rows"].take()
}
