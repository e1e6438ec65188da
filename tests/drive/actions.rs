use theatre_harness::{Agent, Project, Value, json};

use crate::{noticed, sample};

fn act(agent: &Agent, arguments: Value) -> Value {
    agent.call("spatial_action", arguments)["details"].take()
}

/// Each call with its answer, less the budget.
fn transcript(agent: &Agent, calls: &[Value]) -> String {
    let exchange = |arguments: &Value| {
        let mut answer = agent.reply("spatial_action", arguments.clone()).json;
        answer.as_object_mut().unwrap().shift_remove("budget");
        format!("{arguments}\n  {answer}\n")
    };
    calls.iter().map(exchange).collect()
}

#[test]
fn every_action_does_what_it_says_and_reads_back() {
    let project = Project::game("controls");
    let agent = project.agent();
    agent.launch();
    let calls = transcript(
        &agent,
        &[
            json!({"action": "advance_frames", "frames": 9}),
            json!({"action": "advance_time", "seconds": 0.5}),
            json!({"action": "teleport", "node": "Walker", "position": "Vector2(5, 6)", "rotation_deg": 90}),
            json!({"action": "set_property", "node": ".", "property": "mood", "value": "ANGRY"}),
            json!({"action": "set_property", "node": "Walker", "property": "position:x", "value": "7"}),
            json!({"action": "set_property", "node": "UI/Chest", "property": "color", "value": "#0f0"}),
            json!({"action": "set_property", "node": "UI/Start", "property": "text", "value": "[1]"}),
            json!({"action": "call_method", "node": ".", "method": "damage", "args": ["3", [1, 2]]}),
            json!({"action": "call_method", "node": "Tally", "method": "add", "args": ["called"]}),
            json!({"action": "emit_signal", "node": "UI/Start", "signal": "pressed"}),
            json!({"action": "spawn_node", "scene_path": "res://crate.tscn", "parent": "Target", "position": [50, 60]}),
            json!({"action": "eval", "expression": "[global_position, $Shape.name]", "node": "Target/Crate"}),
            json!({"action": "remove_node", "node": "Target/Crate"}),
            json!({"action": "eval", "expression": "[$Target/Crate, $Walker.rotation_degrees, Tally.counts]"}),
            json!({"action": "eval", "script": "for i in 2:\r\n  print($Walker.name, i % 2)\r\nreturn node.health"}),
            json!({"action": "pause", "paused": true}),
        ],
    );
    insta::assert_snapshot!(calls);

    let hurt = json!({"action": "call_method", "node": ".", "method": "damage", "args": [2], "return_delta": true});
    let delta = agent.call("spatial_action", hurt)["delta"].take();
    assert_eq!(delta["state_changed"], json!([{"path": ".", "changes": {"health": [7, 5]}}]));
    agent.step(1);
    let recorded = agent.sql("SELECT DISTINCT frame, kind, name FROM inputs ORDER BY name");
    let names = ["call_method", "emit_signal", "eval", "remove_node", "set_property", "spawn_node", "teleport"];
    assert_eq!(recorded, json!(names.map(|name| json!([41, "agent", name]))));

    act(&agent, json!({"action": "spawn_node", "scene_path": "crate.tscn", "parent": ".", "name": "Falling"}));
    agent.step(10);
    act(&agent, json!({"action": "teleport", "node": "Falling", "position": [1000, 0]}));
    assert_eq!(sample(&agent, "$Falling.position.x"), 1000.0, "physics keeps a teleported body where it was put");
}

#[test]
fn what_is_pressed_stays_so_until_it_is_released() {
    let project = Project::game("controls");
    let agent = project.agent();
    agent.launch();
    act(&agent, json!({"action": "action_press", "input_action": "jump"}));
    agent.step(3);
    act(&agent, json!({"action": "action_release", "input_action": "jump"}));
    assert_eq!(noticed(&agent), json!({"heard jump": 1, "pressed Jump": 1, "polled jump": 1, "held jump": 3}));

    act(&agent, json!({"action": "action_press", "input_action": "forward"}));
    agent.step(2);
    act(&agent, json!({"action": "action_press", "input_action": "forward", "strength": 0.25}));
    agent.step(4);
    act(&agent, json!({"action": "action_release", "input_action": "forward"}));
    act(&agent, json!({"action": "inject_key", "keycode": "KEY_W"}));
    agent.step(2);
    act(&agent, json!({"action": "inject_key", "keycode": "w", "pressed": false}));
    agent.step(5);
    assert_eq!(sample(&agent, "$Walker.position.x"), 5.0);

    act(&agent, json!({"action": "inject_mouse_button", "button": "left", "position": [50, 30]}));
    let released = act(&agent, json!({"action": "inject_mouse_button", "button": "left", "pressed": false}));
    assert_eq!(released, json!({"button": "left", "pressed": false, "position": [50, 30]}));
    assert_eq!(noticed(&agent)["pressed Start"], 1);
}

#[test]
fn a_mistaken_action_names_the_mistake_and_changes_nothing() {
    let project = Project::game("controls");
    project.expect_error("gdscript://");
    let agent = project.agent();
    agent.launch();
    let state = "[health, mood, $Walker.position, get_child_count(), Tally.counts]";
    let before = sample(&agent, state);
    let calls = transcript(
        &agent,
        &[
            json!({"action": "teleport", "node": "Wlaker", "position": [1, 2]}),
            json!({"action": "teleport", "node": "Walker", "position": [1, 2, 3]}),
            json!({"action": "teleport", "node": "UI", "position": [1, 2]}),
            json!({"action": "set_property", "node": ".", "property": "helth", "value": 1}),
            json!({"action": "set_property", "node": "Walker", "property": "position", "value": "abc"}),
            json!({"action": "call_method", "node": ".", "method": "damge"}),
            json!({"action": "call_method", "node": ".", "method": "damage"}),
            json!({"action": "call_method", "node": ".", "method": "damage", "args": ["much"]}),
            json!({"action": "emit_signal", "node": ".", "signal": "hurt", "args": [1]}),
            json!({"action": "spawn_node", "scene_path": "crates.tscn", "parent": "."}),
            json!({"action": "spawn_node", "scene_path": "crate.tscn", "parent": ".", "name": "Walker"}),
            json!({"action": "spawn_node", "scene_path": "crate.tscn", "parent": ".", "position": [1]}),
            json!({"action": "remove_node", "node": "/root"}),
            json!({"action": "action_release", "input_action": "jmup"}),
            json!({"action": "eval"}),
            json!({"action": "eval", "script": "var a = 1\nreturn a +"}),
            json!({"action": "eval", "script": "var a = null\n\nreturn a.size()"}),
            json!({"action": "eval", "script": "await get_tree().process_frame"}),
            json!({"action": "eval", "expression": "1 + 1"}),
        ],
    );
    insta::assert_snapshot!(calls);
    assert_eq!(sample(&agent, state), before);
}
