//! An answer has what decides the matter, and names what went wrong.

use theatre_harness::{Agent, Project, Value, json};

use crate::play;

const GUARD: &str = "extends Node2D
signal hurt(by: int)
signal alarmed
signal ignored
enum State { IDLE, CHASING = 5, FLEEING }
var state: State = State.IDLE
@export var start: State = State.FLEEING
@export_flags('Fire', 'Ice', 'Wind') var harm := 5
var lives := 3
var lit := true
var bag := {'coins': 0}
func _ready():
    add_to_group('guards')
    process_mode = Node.PROCESS_MODE_ALWAYS
    var torch := Node2D.new()
    torch.name = 'Torch'
    add_child(torch)
    torch.add_child(Node2D.new(), true)
func _physics_process(_delta):
    var frame := Engine.get_physics_frames()
    if frame in [20, 21, 50, 90, 91, 92]:
        lit = not lit
    if frame == 30:
        state = State.CHASING
    if frame == 40:
        alarmed.emit()
    if frame == 60:
        $Torch.free()
    elif has_node('Torch'):
        $Torch.position = Vector2(frame, 7)
    hurt.emit(frame % 3 if frame < 10 else frame)
";

fn guard() -> Agent {
    let agent = Project::scripted(GUARD).agent();
    agent.launch();
    agent
}

#[test]
fn a_slip_in_until_or_sample_is_named_with_the_nearest_name() {
    let agent = guard();
    for (expression, slip, meant) in [
        ("$Troch != null", "no node `Troch`", "Torch"),
        ("has_node('Troch')", "no node `Troch`", "Torch"),
        ("get('life') == 0", "no property `life`", "lives"),
        ("lives < 0 and $Torch.visble", "`Torch` has no property `visble`", "visible"),
        ("lives < 0 and get_node('Torch').get('postion')", "`Torch` has no property `postion`", "position"),
        ("has_signal('alarmd')", "no signal `alarmd`", "alarmed"),
        ("is_in_group('guard')", "the group `guard`", "guards"),
    ] {
        for key in ["until", "sample"] {
            let notes = agent.call("game_step", json!({"frames": 1, key: expression}))["notes"].take();
            let note = notes[0].as_str().unwrap_or_default();
            assert!(
                note.contains(slip) && note.contains(&format!("Did you mean `{meant}`")),
                "{key} {expression}: {notes}"
            );
        }
    }
    for (expression, meant) in [
        ("$Torch.postion.x", "position"),
        ("$Torch.is_visible_in_tre()", "is_visible_in_tree"),
        ("bag.coin", "coins"),
        ("self.alarmd", "alarmed"),
    ] {
        for key in ["until", "sample"] {
            let error = agent.fail("game_step", json!({"frames": 1, key: expression}));
            assert!(error["suggestion"].as_str().unwrap().starts_with(&format!("Did you mean `{meant}`")), "{error}");
        }
    }
    let sound = "not (abs(lives) > Vector2(1, 9).length()) and get_node('Torch').position.x < 0 or bag.get('gems') or hurt.is_null()";
    let quiet =
        agent.call("game_step", json!({"frames": 99, "until": "$Torch == null", "sample": ["has_node('Torch')"]}));
    assert_eq!((&quiet["stopped_by"], &quiet["notes"]), (&json!("until"), &Value::Null), "a node that goes is no slip");
    agent.call("game", json!({"action": "restart"}));
    assert_eq!(agent.call("game_step", json!({"frames": 1, "until": sound}))["notes"], Value::Null);
}

#[test]
fn thinning_keeps_changes_and_rare_events_and_counts_the_rest() {
    let agent = guard();
    let first = agent.step(6)["events"].take();
    let rows: Vec<_> = first.as_array().unwrap().iter().map(|event| json!([event["data"], event["count"]])).collect();
    assert_eq!(json!(rows), json!([[[2], 2], [[0], 2], [[1], 2]]), "signals are merged only with the same arguments");

    let reply = agent.reply("game_step", json!({"frames": 6000, "sample": ["lit"], "token_budget": 400}));
    let series = json!([[7, true], [20, false], [21, true], [50, false], [90, true], [91, false], [92, true]]);
    assert_eq!((&reply.json["samples"]["lit"]["series"], &reply.json["pagination"]), (&series, &Value::Null));
    let events = reply.json["events"].as_array().unwrap();
    assert!(events.iter().any(|event| event["name"] == "alarmed"), "{}", reply.text);
    assert!(events.iter().any(|event| event["kind"] == "node_removed"), "{}", reply.text);
    assert_eq!(events.last().unwrap()["frame"], 6007);
    assert_eq!(reply.json["unlisted_by_name"], json!({"hurt": 6002 - events.len()}));
}

#[test]
fn an_inspection_says_that_nothing_listens_and_chatter_hides_no_signal() {
    let agent = guard();
    agent.step(500);
    let signals =
        |node: &str| agent.call("spatial_inspect", json!({"node": node, "include": "signals"}))["signals"].take();
    let found = signals(".");
    assert_eq!((&found["connected"], &found["recent_emissions"][0]["name"]), (&json!({}), &json!("alarmed")));
    assert_eq!((&found["recent_emissions"][4]["frame"], &found["unlisted_emissions"]), (&json!(501), &json!(497)));

    agent.call("spatial_action", json!({"action": "emit_signal", "node": ".", "signal": "ignored"}));
    assert_eq!(signals(".")["recent_emissions"][4], json!({"frame": 502, "kind": "signal", "name": "ignored"}));
}

#[test]
fn enums_and_flags_have_their_names() {
    let agent = guard();
    let inspect = |arguments: Value| agent.call("spatial_inspect", arguments)["value_names"].take();
    assert_eq!(
        inspect(json!({"node": "."})),
        json!({"start": "FLEEING", "harm": "Fire | Wind", "state": "IDLE", "process_mode": "Always"})
    );
    assert_eq!(
        inspect(json!({"node": "Torch", "properties": ["process_mode", "z_index"]})),
        json!({"process_mode": "Inherit"})
    );

    let stepped = agent.call("game_step", json!({"frames": 40, "sample": ["state", "state + 1"]}));
    assert_eq!(stepped["samples"]["state"]["value_names"], json!({"0": "IDLE", "5": "CHASING"}));
    assert_eq!(stepped["samples"]["state + 1"]["value_names"], Value::Null);

    let seen = agent.call("spatial_snapshot", json!({"groups": ["guards"]}));
    assert_eq!(
        seen["entities"][0]["value_names"],
        json!({"state": "CHASING", "start": "FLEEING", "harm": "Fire | Wind"})
    );

    let set =
        json!({"action": "set_property", "node": ".", "property": "state", "value": "fleeing", "return_delta": true});
    let acted = agent.call("spatial_action", set);
    assert_eq!(acted["delta"]["state_changed"][0]["value_names"], json!({"state": ["CHASING", "FLEEING"]}));
    let details = &acted["details"];
    assert_eq!(
        (&details["new_value"], &details["value_names"]),
        (&json!(6), &json!({"previous_value": "CHASING", "new_value": "FLEEING"}))
    );
}

#[test]
fn a_node_that_has_gone_is_said_to_have_been_somewhere() {
    let agent = guard();
    agent.step(400);
    for node in ["Torch", "$Torch", "/root/Main/Torch", "Torch/Node2D"] {
        let error = agent.fail("spatial_inspect", json!({"node": node}));
        assert!(
            error["message"].as_str().unwrap().ends_with("left the tree at frame 60, and was last seen at [59, 7]."),
            "{error}"
        );
    }
    assert_eq!(agent.fail("spatial_inspect", json!({"node": "Troch"}))["message"], "There is no node `Troch`.");

    agent.call("game", json!({"action": "restart"}));
    agent.call("spatial_action", json!({"action": "remove_node", "node": "Torch"}));
    let error = agent.fail("game_step", json!({"frames": 1, "sample": "$Torch.position"}));
    assert!(
        error["message"].as_str().unwrap().ends_with("left the tree after frame 1, and was last seen at [1, 7]."),
        "{error}"
    );
}

const VEILED: &str = "extends Node2D
var heard := 0
func _ready():
    var veil := ColorRect.new()
    veil.name = 'Veil'
    veil.size = Vector2(100, 100)
    add_child(veil)
    var button := Button.new()
    button.name = 'Go'
    button.position = Vector2(200, 0)
    button.size = Vector2(50, 50)
    add_child(button)
    var tint := ColorRect.new()
    tint.name = 'Tint'
    tint.size = button.size
    button.add_child(tint)
func _unhandled_input(event):
    heard += int(event is InputEventMouseButton and event.pressed)
";

#[test]
fn the_control_that_swallows_a_click_is_named() {
    let agent = Project::scripted(VEILED).agent();
    agent.launch();
    let swallowed = json!([
        "The click at [20, 30] was swallowed by `Veil` (ColorRect): `_unhandled_input` and physics picking did not see it."
    ]);
    assert_eq!(play(&agent, 2, json!([{"mouse_button": "left", "position": [20, 30]}]))["notes"], swallowed);
    assert_eq!(play(&agent, 2, json!([{"click": "Go"}]))["notes"], json!(["The click on `Go` landed on `Go/Tint`."]));
    assert_eq!(play(&agent, 2, json!([{"mouse_button": "left", "position": [400, 300]}]))["notes"], Value::Null);
    let press = json!({"action": "inject_mouse_button", "button": "left", "position": [20, 30]});
    assert_eq!(agent.call("spatial_action", press)["notes"], swallowed);
    assert_eq!(crate::sample(&agent, "heard"), 1);
}

#[test]
fn a_held_keys_repeats_are_no_presses_but_are_replayed() {
    let counting = "extends Node\nvar echoes := 0\nfunc _input(event):\n    echoes += int(event.is_echo())\n";
    let agent = Project::scripted(counting).agent();
    agent.launch();
    for (pressed, echo) in [(true, false), (true, true), (true, true), (false, false)] {
        agent.call(
            "spatial_action",
            json!({"action": "inject_key", "keycode": "Space", "pressed": pressed, "echo": echo}),
        );
        agent.step(1);
    }
    assert_eq!(
        agent.sql("SELECT kind, pressed, len(actions) > 0 FROM inputs ORDER BY sequence"),
        json!([["key", true, true], ["key_repeat", false, false], ["key_repeat", false, false], ["key", false, true]])
    );
    let replayed = agent.call("replay", json!({"action": "run"}));
    assert_eq!(replayed["identical"], true, "{replayed}");
}

const STALLING: &str = "extends Node
func _physics_process(_delta):
    if Engine.get_physics_frames() == 20:
        OS.delay_msec(1000)
func _process(_delta):
    if Engine.get_physics_frames() == 40:
        OS.delay_msec(1000)
";

#[test]
fn a_slow_step_is_in_the_row_of_its_own_frame() {
    let slow = "SELECT frame, physics_ms >= 1000, process_ms >= 1000 FROM frames
        WHERE greatest(physics_ms, process_ms) >= 1000 AND frame > 1 ORDER BY frame";
    let agent = Project::scripted(STALLING).agent();
    agent.launch();
    agent.step(200);
    assert_eq!(agent.sql(slow), json!([[20, true, false], [40, false, true]]));

    // Here a tick is sampled before `_process`, so the next row has both its time and what it did.
    let project = Project::scripted(
        &STALLING
            .replace("get_physics_frames() == 40:", "get_physics_frames() >= 40 and visible:\n        hide()")
            .replace("Node", "Node2D"),
    );
    project.cli_text(&["init", "--yes"]);
    let _game = project.start_godot(&["--headless"]);
    theatre_harness::eventually("the game to listen", || project.engine_pids().pop());
    let agent = project.agent();
    agent.step(70);
    let hidden_at = agent.sql("SELECT min(frame) FROM transforms WHERE NOT visible")[0][0].take();
    assert_eq!(agent.sql(slow), json!([[20, true, false], [hidden_at, false, true]]));
}
