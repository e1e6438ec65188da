//! Tests of `explore`, and of the assertions that its scenarios use.

mod faults;
mod player;
mod reaching;
mod running;

use theatre_harness::{Agent, Project, Value, json};

/// The game `keep` without its title screen, and with nothing to press but what moves the player.
fn walking(mut arguments: Value) -> Value {
    arguments["scene"] = "level.tscn".into();
    arguments["input_actions"] = json!(["left", "right", "jump"]);
    arguments
}

#[track_caller]
fn explore(agent: &Agent, action: &str, mut arguments: Value) -> Value {
    arguments["action"] = action.into();
    agent.call("explore", arguments)
}

/// Runs `theatre test` on a scenario, and returns the exit code and the output.
fn run_scenario(project: &Project, scenario: &Value) -> (i32, String) {
    let output = project.cli(&["test", project.root().join(scenario.as_str().unwrap()).to_str().unwrap()]);
    (output.status.code().unwrap(), String::from_utf8_lossy(&output.stdout).into())
}

/// Removes the ids from an answer, because they differ from run to run.
fn steady(answer: &Value) -> Value {
    let mut answer: Value =
        serde_json::from_str(&answer.to_string().replace(answer["explore_id"].as_str().unwrap(), "ID")).unwrap();
    let strip = |part: &mut Value| part.as_object_mut().unwrap().retain(|key, _| key != "clip_id" && key != "budget");
    strip(&mut answer);
    answer.get_mut("findings").into_iter().flat_map(|findings| findings.as_array_mut().unwrap()).for_each(strip);
    answer
}
