//! F9 and F11, when both the game and the addon want them.
#![cfg(target_os = "linux")]

use theatre_harness::{Agent, Display, Person, Project, eventually, json};

use crate::{assert_identical, eval, replay, save};

const LOGGING_GAME: &str = "extends Node
var heard := []
func _input(event):
    if event is InputEventKey and event.pressed and event.keycode:
        heard.append(event.as_text())
";

fn with_addon(script: &str) -> Project {
    let project = Project::scripted(script);
    let window = "\n[display]\n\nwindow/size/viewport_width=400\nwindow/size/viewport_height=200\n\n\
                  [rendering]\n\nrenderer/rendering_method=\"gl_compatibility\"\n";
    project.write("project.godot", project.read("project.godot") + window).cli_text(&["init", "--yes"]);
    project
}

fn state(agent: &Agent) -> String {
    agent.call("game", json!({"action": "list"}))["games"][0]["state"].as_str().unwrap().into()
}

fn wait_until(agent: &Agent, condition: &str) {
    eventually(condition, || (eval(agent, condition) == true).then_some(()));
}

fn wait_for_marker(agent: &Agent, label: &str) {
    let labels =
        eventually("the marker", || Some(agent.sql("SELECT label FROM markers")).filter(|it| *it != json!([])));
    assert_eq!(labels, json!([[label]]));
}

#[test]
fn a_game_gets_f9_and_f11_and_its_replay_neither_marks_nor_freezes() {
    let (display, project) = (Display::start(), with_addon(LOGGING_GAME));
    let agent = project.use_display(&display).agent();
    let person = Person::start(&project, &display, &[]).unwrap();
    wait_until(&agent, "Engine.get_physics_frames() > 5");
    person.does("windowfocus --sync WINDOW key F9 F11");
    eventually("the freeze", || (state(&agent) == "frozen").then_some(()));
    wait_for_marker(&agent, "F9 pressed");
    agent.step(2);
    assert_eq!(eval(&agent, "heard"), json!(["F9", "F11"]));
    let clip_id = save(&agent);
    drop(person);

    let replayed = replay(&agent, "run", json!({"clip_id": clip_id, "headless": false}));
    assert_identical(&replayed);
    let marks = agent.sql_on(&replayed["clip_id"], "SELECT count(*) FROM markers WHERE source = 'human'");
    assert_eq!(marks, json!([[0]]));
}

#[test]
fn stage_takes_other_keys_if_the_game_uses_f9_and_f11_in_any_way() {
    let script = "extends Node
var uses := {}
func _ready():
    var event := InputEventKey.new()
    event.physical_keycode = OS.find_keycode_from_string('F' + str(9))
    InputMap.add_action('quick_load')
    InputMap.action_add_event('quick_load', event)
    $Button.pressed.connect(func(): uses['shortcut'] = true)
func _unhandled_input(event):
    if event.is_action_pressed('quick_load'):
        uses['action'] = true
func _process(_delta):
    if Input.is_action_pressed('quick_load'):
        uses['polled action'] = true
    if Input.is_key_pressed(KEY_F7):
        uses['polled key'] = true
";
    let (display, project) = (Display::start(), with_addon(script));
    let shortcut = "[sub_resource type=\"InputEventKey\" id=\"k\"]\nkeycode = 4194342\n\n\
                    [sub_resource type=\"Shortcut\" id=\"s\"]\nevents = [SubResource(\"k\")]\n\n[node";
    let button = "\n[node name=\"Button\" type=\"Button\" parent=\".\"]\nshortcut = SubResource(\"s\")\n";
    project.write("main.tscn", project.read("main.tscn").replace("[node", shortcut) + button);
    project.write("slots.gd", "static func is_slot(key):\n\treturn key >= KEY_F4 and key < KEY_F7\n");
    let agent = project.use_display(&display).agent();
    let person = Person::start(&project, &display, &[]).unwrap();
    wait_until(&agent, "Engine.get_physics_frames() > 5");
    person.does("windowfocus --sync WINDOW key F11 keydown F7 keydown F9");
    wait_until(&agent, "uses.size() == 4");
    person.does("keyup F9 keyup F7");
    assert_eq!((state(&agent).as_str(), agent.sql("SELECT label FROM markers")), ("running", json!([])));
    eventually("the overlay to name the other keys", || {
        person.does("key F9 F11");
        let lines = eval(&agent, "StageRuntime._session._overlay._lines").to_string();
        let hints = ["F2 marks a bug, since the game uses F9", "F3 pauses, since the game uses F11"];
        hints.iter().all(|hint| lines.contains(hint)).then_some(())
    });
    person.does("key F2 F3");
    eventually("the freeze", || (state(&agent) == "frozen").then_some(()));
    wait_for_marker(&agent, "F2 pressed");
    assert_identical(&replay(&agent, "run", json!({})));
}
