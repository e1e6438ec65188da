//! Playing a game: steps, input, actions, windows, and the ways in which a game goes wrong.

mod actions;
mod faults;
mod findings;
mod input;
mod sharing;
mod stepping;
mod windowed;

use theatre_harness::{Agent, Value, json};

#[track_caller]
fn play(agent: &Agent, frames: u32, inputs: Value) -> Value {
    agent.call("game_step", json!({"frames": frames, "inputs": inputs}))
}

/// The value of an expression, one tick from now.
#[track_caller]
fn sample(agent: &Agent, expression: &str) -> Value {
    agent.call("game_step", json!({"frames": 1, "sample": [expression]}))["samples"][expression]["value"].take()
}

/// What the game `controls` has noticed since this was last asked.
#[track_caller]
fn noticed(agent: &Agent) -> Value {
    let counts = sample(agent, "Tally.counts");
    sample(agent, "Tally.counts.clear()");
    counts
}
