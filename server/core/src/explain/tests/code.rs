//! The checks that read scripts. What they find must not depend on the user's names, comments or strings.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};
use theatre_schema::Explanation;

use super::{Fixture, summary};
use crate::causes::{NAN, ONLY_GROWS, POOL_DRAINS};
use crate::explain::history::History;
use crate::explain::{
    Variable, animation, anomalies, click, collision, input, motion, prefix_script_variables, signal,
};

const SCRIPT: &str = "res://a.gd";

fn history(mut rows: Value) -> History {
    for (key, value) in [("first_frame", 1), ("frame", 60), ("last_frame", 60), ("tick_rate", 60)] {
        rows[key] = value.into();
    }
    rows["has_states"] = true.into();
    serde_json::from_value(rows).unwrap()
}

/// The node A of this class, which has the id 1 and the script `source`.
fn scripted(class: &str, facts: Value, source: &str) -> Fixture {
    Fixture::live().with("A", class, facts).with_scripts("A", &[(SCRIPT, &format!("extends {class}\n{source}\n"))])
}

fn ask_input(fixture: &Fixture, action: &str) -> Explanation {
    let press = json!({"frame": 5, "kind": "key", "name": "Space", "pressed": true, "actions": [action]});
    let map = [(action.to_owned(), "Object(InputEventKey)".to_owned())].into();
    input::explain(&fixture.context(), &history(json!({"inputs": [press]})), &map, action, None)
}

/// A stays at the origin with this speed.
fn ask_motion(fixture: &Fixture, speed: f32) -> Explanation {
    let pose = json!({"frame": 1, "end_frame": 60, "position": [0, 0, 0], "velocity": [speed, 0, 0], "is_moved_by_agent": false});
    motion::explain(&fixture.context(), &history(json!({"poses": [pose]})), fixture.node("A"))
}

/// The signal `hit` of A is connected to `handler`, and is emitted in frame 9 if an error is logged there.
fn ask_signal(fixture: &Fixture, handler: &str, error: Option<(&str, &str)>) -> Explanation {
    let connection = json!({"frame": 1, "end_frame": 60, "kind": "connection", "node_id": 1, "other_id": 1, "name": "hit", "value": {"handler": handler}});
    let events =
        error.map(|_| json!({"frame": 9, "kind": "signal", "node_id": 1, "name": "hit", "data": [], "listeners": 1}));
    let errors =
        error.map(|(message, call)| json!({"frame": 9, "is_error": true, "message": message, "stack": [call]}));
    let lifetime = json!({"node_id": 1, "last_frame": 60, "signals": ["hit"]});
    let rows = json!({"states": [connection], "lifetimes": [lifetime], "events": events.as_slice(), "errors": errors.as_slice()});
    signal::explain(&fixture.context(), &history(rows), fixture.node("A"), "hit", None).unwrap()
}

fn ask_overlap(fixture: Fixture) -> Explanation {
    let fixture = fixture.with("B", "CharacterBody2D", json!({"live_shapes": 1}));
    collision::between(&fixture.context(), fixture.node("A"), fixture.node("B"), None).unwrap()
}

/// The arguments that the macros get for the variable `name`.
fn macro_arguments(source: &str, name: &str) -> [bool; 3] {
    let (fixture, variables) = (
        scripted("CharacterBody2D", json!({}), source),
        [Variable { script: SCRIPT.into(), name: name.into(), ..Variable::default() }],
    );
    [NAN, POOL_DRAINS, ONLY_GROWS].map(|cause| anomalies::query(&cause, &fixture.code, &variables).contains(":="))
}

#[test]
fn only_the_engines_callbacks_count_as_input_callbacks() {
    let polling_in = |function: &str| {
        let source = format!("func {function}(_event): return Input.is_action_just_pressed('jump')");
        summary(&ask_input(&scripted("Node", json!({}), &source), "jump"))
    };
    assert_eq!(["get_input", "_get_input", "_input"].map(polling_in), ["", "", "polled_in_event A"]);
}

#[test]
fn an_action_is_read_only_by_a_call_that_reads_actions() {
    let ask = |source: &str, action| ask_input(&scripted("Node", json!({}), source), action);
    assert_eq!(summary(&ask("func f(): print('is_action_pressed', 'jump')", "jump")), "never_read ");
    assert_eq!(summary(&ask("", "ui_inventory")), "never_read ");
    assert_eq!(summary(&ask("", "ui_accept")), "");
    let by_constant = ask("const UP = &'jump'\nfunc f():\n\tInput.get_axis(\n'duck', UP)", "jump");
    assert_eq!(by_constant.verdict, "`jump` was pressed at frame 5, and A reads it at res://a.gd:4.");
}

#[test]
fn an_action_is_followed_through_a_suffix_a_variable_a_loop_and_a_helper() {
    for source in [
        "var suffix = ''\nfunc f(): Input.is_action_pressed('jump' + suffix)",
        "@export var action = 'jump'\nfunc f(): Input.is_action_pressed(action)",
        "func f():\n\tfor action in ['duck', 'jump']: Input.is_action_pressed(action)",
        "func f(): held(1, 'jump')\nfunc held(_device, action): return Input.is_action_pressed(action)",
    ] {
        let answer = ask_input(&scripted("Node", json!({}), source), "jump");
        assert_eq!(answer.verdict, "`jump` was pressed at frame 5, and A reads it at res://a.gd:3.", "{source}");
    }
}

#[test]
fn a_node_runs_the_lines_of_its_base_script() {
    let base = "extends Node\nfunc _process(_delta): Input.is_action_pressed('jump')";
    let scripts = [(SCRIPT, "extends 'base.gd'"), ("res://base.gd", base)];
    let fixture = Fixture::live().with("A", "Node", json!({"processing": false})).with_scripts("A", &scripts);
    assert_eq!(summary(&ask_input(&fixture, "jump")), "processing_off A");
}

#[test]
fn only_code_counts_in_csharp_and_only_an_action_property_in_a_scene() {
    let ask = |path, text| {
        let fixture =
            Fixture::live().with("A", "Node", json!({})).with_scripts("A", &[(SCRIPT, "extends Node"), (path, text)]);
        summary(&ask_input(&fixture, "jump"))
    };
    assert_eq!(
        [ask("res://B.cs", "Input.IsActionPressed(\"jump\");"), ask("res://b.tres", "action = &\"jump\"")],
        [""; 2]
    );
    assert_eq!(
        [ask("res://B.cs", "// \"jump\"\nint jump;"), ask("res://b.tscn", "[node name=\"jump\"]")],
        ["never_read "; 2]
    );
}

#[test]
fn a_rigid_bodys_position_is_set_only_by_an_assignment_to_it_in_a_frame_callback() {
    let ask = |source| summary(&ask_motion(&scripted("RigidBody2D", json!({}), source), 0.0));
    assert_eq!(ask("func _process(_delta):\n\tif true: self.position.x += 1"), "position_set A");
    assert_eq!(ask("func post_process():\n\tposition = Vector2.ZERO"), "");
    assert_eq!(ask("func _process(_delta):\n\tvar position\n\tposition = 1\n\t$Look.position.x = 1"), "");
}

#[test]
fn a_handler_fails_only_by_an_error_in_it_or_in_the_call_to_it() {
    let fixture = scripted("Node", json!({}), "signal hit");
    let ask = |message, call| summary(&ask_signal(&fixture, "die", Some((message, call))));
    assert_eq!(ask("Invalid access", "res://a.gd:3 in die"), "handler_failed A");
    assert_eq!(ask("No more soldiers", "res://audience.gd:3 in count_soldiers"), "");
}

#[test]
fn a_variable_is_judged_by_its_uses() {
    assert_eq!(macro_arguments("var a = 0.0\nconst FAR = -INF\nfunc f(): a = FAR", "a"), [true, false, false]);
    assert_eq!(macro_arguments("var a = []\nfunc f(): a.append(a.pop_back())", "a"), [false, true, false]);
    assert_eq!(macro_arguments("var a = 0.0\nfunc f():\n\tvar b = a * 2\n\tvelocity.y = b", "a"), [false, false, true]);
    let unrelated = "enum { INFO }\nvar free_speed = INFO\nfunc f():\n\tvelocity.x = sin(free_speed)\n\tprint(INF)";
    assert_eq!(macro_arguments(unrelated, "free_speed"), [false; 3]);
}

/// Names that look like a callback, a method, a constant or a property of the engine, and are none for these classes.
const NAMES: &[&str] = &[
    "get_input",
    "post_process",
    "_unhandled_thing",
    "is_action_ready",
    "emitter",
    "reconnect",
    "awaited",
    "INFO",
    "NANO",
    "health",
    "player",
    "pool",
    "speed",
    "animation_name",
    "overlaps_wall",
    "active",
    "enabled",
    "camera",
    "connected",
    "callbacks",
    "can_move",
    "processing",
    "live_shapes",
    "toggle",
    "mouse_mode",
    "driven_by",
];
const WORDS: &[&str] = &[
    "jump",
    "hit",
    "await hit",
    "hit.emit()",
    "hit.connect(f)",
    "move_and_slide()",
    "get_overlapping_bodies()",
    "INF",
    "Input.is_action_just_pressed(name)",
    "position = 1",
    "is_pressed()",
    "extends Base",
    "add_action",
    "animation",
];

/// Asks each question that reads code. `names` are the user's function and variable. `noise` goes into comments and strings.
fn answers([function, variable]: [&str; 2], noise: &str, value: &Value) -> Vec<(String, Vec<String>)> {
    let source = |body: &str| {
        format!(
            "signal hit # {noise}\nvar {variable} = 0.0\nfunc {function}(zone):\n\tprint('{noise}')\n\t{body} # {noise}"
        )
    };
    let game = |class: &str, facts: Value, body: &str| {
        let mut fixture = scripted(class, json!({variable: value}), &source(body))
            .change("A", |node| std::sync::Arc::make_mut(&mut node.kind).variables = vec![variable.into()]);
        prefix_script_variables(&mut fixture.world);
        fixture.set("A", facts)
    };
    let area = |body| game("Area2D", json!({"connected": [], "live_shapes": 1}), body);
    let button = game("Button", json!({"connected": [], "callbacks": [], "toggle_mode": false}), "pass");
    let player = game("AnimatedSprite2D", json!({}), "pass");
    let error = json!({"frame": 9, "is_error": true, "message": format!("Invalid access to '{variable}': {noise}"), "stack": []});
    let explanations = [
        ask_input(&game("Node", json!({}), "Input.is_action_just_pressed('jump')"), "jump"),
        ask_input(&game("Node", json!({}), "pass"), "jump"),
        ask_motion(&game("CharacterBody2D", json!({}), "pass"), 100.0),
        ask_motion(&game("CharacterBody2D", json!({}), "move_and_slide()"), 100.0),
        ask_motion(&game("RigidBody2D", json!({}), "position = Vector2.ZERO"), 0.0),
        ask_signal(&game("Node", json!({}), "pass"), function, None),
        ask_signal(&game("Node", json!({}), "hit.emit()"), function, Some((variable, "res://b.gd:1 in f"))),
        ask_overlap(area("pass")),
        ask_overlap(area("zone.get_overlapping_bodies()")),
        click::explain(&button.context(), button.node("A"), None, None).unwrap(),
        animation::explain(&player.context(), &history(json!({"errors": [error]})), player.node("A"), "").unwrap(),
    ];
    let uses = ["pass".into(), format!("{variable} = INF"), format!("velocity.x = {variable}")];
    let arguments = uses.map(|body: String| (format!("{:?}", macro_arguments(&source(&body), variable)), Vec::new()));
    explanations.into_iter().map(|it| (summary(&it), it.ruled_out)).chain(arguments).collect()
}

#[test]
fn the_plainly_named_game_has_causes_to_lose() {
    let found: Vec<_> = answers(["f1", "v1"], "", &json!(0)).into_iter().map(|(causes, _)| causes).take(11).collect();
    let expected = [
        "",
        "never_read ",
        "never_moved A",
        "overridden A",
        "",
        "never_emitted A",
        "",
        "not_connected A",
        "",
        "not_connected A",
        "",
    ];
    assert_eq!(found, expected);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 128, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn names_comments_and_strings_change_no_cause(
        names in proptest::sample::subsequence(NAMES, 2).prop_shuffle(),
        words in proptest::sample::subsequence(WORDS, 0..3),
        value in proptest::sample::select(vec![json!(false), json!(true), json!(2), json!("text")]),
    ) {
        prop_assert_eq!(answers([names[0], names[1]], &words.join(" "), &value), answers(["f1", "v1"], "", &value));
    }
}
