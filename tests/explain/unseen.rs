//! `explain` claims nothing about code and facts that it has not seen.

use std::fs;

use theatre_harness::{Agent, Project, Value, json};

use crate::causes;

const JUMP: &str =
    "\n[input]\n\njump={\n\"deadzone\": 0.2,\n\"events\": [Object(InputEventKey,\"physical_keycode\":32)]\n}\n";

fn launched(project: &Project) -> Agent {
    let agent = project.agent();
    agent.launch();
    agent.call("game_step", json!({"frames": 10, "inputs": [{"key": "Space"}]}));
    agent
}

fn asking_for(action: &str) -> Project {
    let project =
        Project::scripted(&format!("extends Node\nfunc _process(_d):\n\tInput.is_action_pressed({action})\n"));
    project.write("project.godot", project.read("project.godot") + JUMP);
    project
}

#[test]
fn a_run_is_explained_by_the_code_that_it_ran() {
    let project = asking_for("\"jump\"");
    let agent = launched(&project);
    for file in ["main.gd", "project.godot"] {
        project.write(file, project.read(file).replace("jump", "leap"));
    }
    let ask = || agent.call("explain", json!({"question": "input", "name": "jump"}));
    let read = "`jump` was pressed at frame 2, and the scene's root reads it at res://main.gd:3.";
    assert_eq!(ask()["verdict"], read);
    agent.call("clips", json!({"action": "save"}));
    agent.call("game", json!({"action": "stop"}));
    let answer = ask();
    assert_eq!(
        json!([answer["verdict"], answer["changed_files"]]),
        json!([read, ["res://main.gd", "res://project.godot"]])
    );

    fs::remove_dir_all(project.root().join(".theatre/store")).unwrap();
    let answer = ask();
    assert!(
        causes(&answer).is_empty() && answer["verdict"].to_string().contains("What reads it is not known"),
        "{answer}"
    );
}

#[test]
fn an_action_whose_name_is_worked_out_is_not_called_unread() {
    let answer = launched(&asking_for("\"ju\" + \"mp\"")).call("explain", json!({"question": "input", "name": "jump"}));
    let verdict = "`jump` was pressed at frame 2. What reads it is not known. res://main.gd:3 reads an action whose name is computed at run time.";
    assert_eq!(answer["verdict"], verdict);
}

const ZONES: &str = "extends Node2D
func _ready():
    for kind in [['Near', Area2D], ['Held', Area2D], ['Deaf', Area2D], ['Player', CharacterBody2D]]:
        var body: Node = kind[1].new()
        var shape := CollisionShape2D.new()
        shape.shape = CircleShape2D.new()
        body.name = kind[0]
        body.add_child(shape)
        add_child(body)
    add_child(load('res://rules.gd').new())
";

#[test]
fn an_area_that_any_script_polls_is_not_called_unconnected() {
    let rules = "extends Node\n@onready var held = $\"../Held\"\nfunc _physics_process(_d):\n\
                 \t$\"../Near\".get_overlapping_bodies()\n\theld.has_overlapping_bodies()\n";
    let project = Project::scripted(ZONES);
    let ask =
        |agent: &Agent, area| agent.call("explain", json!({"question": "collision", "node": area, "other": "Player"}));
    let says = |answer: Value, text: &str| {
        assert!(causes(&answer).is_empty() && answer["verdict"].as_str().unwrap().ends_with(text), "{answer}");
    };
    let agent = launched(project.write("rules.gd", rules));
    says(ask(&agent, "Near"), "res://rules.gd:4 asks Near for its overlaps.");
    says(ask(&agent, "Held"), "res://rules.gd:5 asks Held for its overlaps.");
    assert_eq!(causes(&ask(&agent, "Deaf")), ["not_connected"]);

    agent.call("game", json!({"action": "stop"}));
    let agent =
        launched(project.write("rules.gd", format!("{rules}\tget_parent().get_child(2).get_overlapping_bodies()\n")));
    says(ask(&agent, "Deaf"), "res://rules.gd:6 asks some area for its overlaps, which may be this one.");
}

#[test]
fn one_object_in_several_places_of_an_array_is_an_anomaly_and_a_short_clip_rules_out_no_leak() {
    let script = "extends Node\nclass Slot:\n\tvar count := 0\nvar slots := [Slot.new(), Slot.new()]\n\
                  func _physics_process(_d):\n\tslots[0].count += 1\n";
    let ask = |script: &str| launched(&Project::scripted(script)).call("explain", json!({"question": "anomalies"}));
    let shared = ask(&format!("{script}func _ready():\n\tslots.fill(Slot.new())\n"));
    assert_eq!(causes(&shared), ["shared_resource"]);
    let apart = ask(script);
    let has = |key: &str, cause: &str| apart[key].to_string().contains(cause);
    assert!(
        has("ruled_out", "shared_resource") && !has("ruled_out", "node_leak") && has("not_checked", "node_leak"),
        "{apart}"
    );
}

const ROWS: &str = "extends VBoxContainer
func _ready():
    size = Vector2(300, 300)
    for ware in ['Rope', 'Shield']:
        var row := Control.new()
        var buy := Button.new()
        row.name = ware
        buy.name = 'Buy'
        buy.size = Vector2(90, 40)
        buy.pressed.connect(print)
        row.add_child(buy)
        add_child(row)
";

#[test]
fn a_button_under_another_is_not_mended_by_making_that_one_ignore_the_mouse() {
    let ask = |agent: &Agent| agent.call("explain", json!({"question": "click", "node": "Rope/Buy"}));
    let brief = |answer: Value| json!(["cause", "node", "property"].map(|key| &answer["findings"][0][key]));
    let agent = launched(&Project::scripted(ROWS));
    let collapsed = ask(&agent);
    assert!(collapsed["findings"][0]["fix"].to_string().contains("at least (0, 40)"), "{collapsed}");
    assert_eq!(brief(collapsed), json!(["collapsed", "Rope", "custom_minimum_size"]));
    let script = "for row in node.get_children(): row.custom_minimum_size.y = 40";
    agent.call("spatial_action", json!({"action": "eval", "script": script}));
    agent.step(2);
    assert_eq!(ask(&agent)["findings"], json!([]));

    let piled = ask(&launched(&Project::scripted(&ROWS.replace("VBoxContainer", "Control"))));
    assert_eq!(brief(piled), json!(["covered", "Shield/Buy", null]));
}

#[test]
fn a_signal_that_is_passed_on_to_another_is_connected() {
    let script =
        "extends Button\nsignal chosen\nfunc _ready():\n\tsize = Vector2(90, 40)\n\tpressed.connect(chosen.emit)\n";
    let answer = launched(&Project::scripted(script)).call("explain", json!({"question": "click", "node": "."}));
    assert_eq!(answer["findings"], json!([]));
}
