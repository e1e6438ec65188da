//! A person's own play, with a real keyboard and mouse.
#![cfg(target_os = "linux")]

use std::io::Write;
use std::net::TcpListener;
use std::{fs, io, thread};

use theatre_harness::{Agent, Display, Person, Project, Value, eventually, json};

use crate::{assert_identical, change, eval, replay, restless, save};

fn with_addons(settings: &str) -> Project {
    let project = restless();
    project.write("project.godot", project.read("project.godot") + settings).cli_text(&["init", "--yes"]);
    project
}

/// By the recording, so that the look is no part of the run.
#[track_caller]
fn wait_for(agent: &Agent, variable: &str, least: i32) {
    let query = format!("SELECT max(number) >= {least} FROM properties WHERE name = '{variable}'");
    eventually(variable, || (agent.sql(&query) == json!([[true]])).then_some(()));
}

fn last_values(agent: &Agent, clip_id: &Value, variables: &[&str]) -> Value {
    let last = variables.iter().map(|name| format!("(SELECT arg_max(number, frame) FROM history('.', '{name}'))"));
    agent.sql_on(clip_id, &format!("SELECT {}", last.collect::<Vec<_>>().join(", ")))[0].take()
}

#[test]
fn whatever_a_game_takes_from_outside_replays_headless_at_any_frame_rate() {
    let (display, project) = (Display::start(), with_addons(""));
    let agent = project.use_display(&display).agent();
    for (earlier_runs, fps) in ["144", "24"].into_iter().enumerate() {
        let person = Person::start(&project, &display, &["--fixed-fps", fps, "--resolution", "400x300"]).unwrap();
        wait_for(&agent, "sounds", 1);
        person.does("windowfocus --sync WINDOW mousemove --window WINDOW 30 20 key space sleep 0.1 click 4");
        wait_for(&agent, "echoes", 1);
        person.does("windowsize --sync WINDOW 500 260 mousemove --window WINDOW 90 70 key c keydown Right");
        wait_for(&agent, "walked", 1);
        // The engine forgets the key, and sends no event.
        display.xdotool(&["windowfocus", &display.xdotool(&["search", "--maxdepth", "0", "--name", ""])]);
        wait_for(&agent, "focus_losses", 2);
        // The key's repeats then press its action again.
        person.does("windowfocus --sync WINDOW sleep 1 keyup Right");
        wait_for(&agent, "sounds", 5);
        wait_for(&agent, "sightings", 11);
        let clip_id = save(&agent);
        drop(person);

        let replayed = replay(&agent, "run", json!({"clip_id": clip_id}));
        assert_identical(&replayed);
        assert_eq!(agent.sql_on(&replayed["clip_id"], "SELECT headless, fps::VARCHAR FROM clip"), json!([[true, fps]]));
        let seen = last_values(&agent, &replayed["clip_id"], &["runs", "presses", "echoes", "wheel", "captured"]);
        assert_eq!(seen, json!([earlier_runs, 1, 1, 1, 1]));
        assert_identical(&replay(&agent, "run", json!({"clip_id": replayed["clip_id"]})));
        assert_identical(&replay(&agent, "run", json!({"clip_id": clip_id, "headless": false})));
    }
    let saves = project.scratch().join("home/godot/app_userdata/restless/runs");
    assert_eq!(fs::read_to_string(saves).unwrap(), "2", "no replay has written to it");
}

#[test]
fn a_marker_long_after_the_ring_has_wrapped_replays_and_chance_is_new_in_each_run() {
    let (display, project) = (Display::start(), with_addons(""));
    let dashcam =
        "[dashcam]\npre_window_deliberate_sec = 1\npre_window_system_sec = 1\npost_window_deliberate_sec = 0.5\n";
    project.write("stage.toml", dashcam);
    let agent = project.agent();
    let rolls = [(); 2].map(|()| {
        // With no flag, as from a terminal.
        let person = Person::start(&project, &display, &[]).unwrap();
        wait_for(&agent, "sounds", 1);
        person.does("windowfocus --sync WINDOW key space");
        wait_for(&agent, "elapsed", 4);
        person.does("key F9");
        let clip_id = eventually("the marker's clip", || {
            let mut clips = agent.call("clips", json!({"action": "list"}))["clips"].take();
            clips
                .as_array_mut()?
                .iter_mut()
                .find(|clip| clip["trigger_label"] == "F9 pressed" && clip["path"].is_string())
                .map(|clip| clip["clip_id"].take())
        });
        drop(person);
        let replayed = replay(&agent, "run", json!({"clip_id": clip_id}));
        assert_identical(&replayed);
        assert_eq!(agent.sql_on(&clip_id, "SELECT first_frame > 120 FROM clip"), json!([[true]]));
        assert_eq!(replayed["frame_range"][0], 1, "{replayed}");
        let values = last_values(&agent, &replayed["clip_id"], &["presses", "first_roll"]);
        assert_eq!(values[0], 1);
        agent.call("clips", json!({"action": "delete", "clip_id": clip_id}));
        values[1].clone()
    });
    assert_ne!(rolls[0], rolls[1]);
}

#[test]
fn without_the_fixed_step_a_game_follows_the_real_clock_and_the_answer_says_so() {
    let (display, project) = (Display::start(), with_addons("\n[theatre]\n\nstage/replay/fixed_step=false\n"));
    let agent = project.agent();
    let _person = Person::start(&project, &display, &[]).unwrap();
    wait_for(&agent, "sounds", 2);
    assert_eq!(agent.step(7)["frames_run"], 7);
    assert_eq!(eval(&agent, "Engine.max_physics_steps_per_frame"), 1, "a freeze is not caught up on");
    assert_eq!(agent.sql("SELECT fps FROM clip"), json!([[null]]));
    let replayed = replay(&agent, "run", json!({}));
    assert!(replayed["likely_causes"][0].as_str().unwrap().starts_with("One run had no fixed step"), "{replayed}");
}

/// The editor's message to reload a script, as the engine encodes it.
fn reload_message(path: &str) -> Vec<u8> {
    let words = |words: &[u32]| words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>();
    let string =
        |text: &str| [words(&[4, text.len() as u32]), text.into(), vec![0; text.len().wrapping_neg() % 4]].concat();
    let body = [words(&[28, 3]), string("reload_scripts"), words(&[2, 1, 28, 1]), string(path)].concat();
    [words(&[body.len() as u32]), body].concat()
}

#[test]
fn the_editor_can_reload_an_adapted_script_in_a_running_game() {
    let (project, editor) = (with_addons(""), TcpListener::bind("127.0.0.1:0").unwrap());
    let address = format!("tcp://{}", editor.local_addr().unwrap());
    let _game = project.start_godot(&["--headless", "--fixed-fps", "60", "--remote-debug", &address]);
    let mut link = editor.accept().unwrap().0;
    let mut incoming = link.try_clone().unwrap();
    thread::spawn(move || io::copy(&mut incoming, &mut io::sink()));
    eventually("the game to listen", || project.engine_pids().pop());
    let agent = project.agent();
    // At once, as when it is saved in the editor, and later, as when the editor finds it changed.
    for (from, to, delay, step) in [("STEP = 3", "STEP = 4", 0, 4), ("STEP = 4", "STEP = 50", 60, 50)] {
        change(&project, "main.gd", from, to);
        if delay > 0 {
            thread::sleep(std::time::Duration::from_millis(500));
            agent.step(delay);
            assert_ne!(eval(&agent, "get_script().STEP"), step, "the editor has not asked for it");
        }
        link.write_all(&reload_message("res://main.gd")).unwrap();
        eventually("the reload", || {
            agent.step(5);
            (eval(&agent, "get_script().STEP") == step).then_some(())
        });
        assert_eq!(eval(&agent, "get_script().source_code.length()"), project.read("main.gd").len());
    }
    project.write("main.gd", project.read("main.gd") + "func added():\n\tcreate_tween().tween_interval(9)\n");
    link.write_all(&reload_message("res://main.gd")).unwrap();
    eventually("the new function", || {
        agent.step(5);
        (eval(&agent, "has_method('added')") == true).then_some(())
    });
    agent.step(2);
    eval(&agent, "added()");
    agent.step(2);
    let made_at = format!("res://main.gd:{}", project.read("main.gd").lines().count());
    let recorded = agent.sql(&format!("SELECT count(*) > 0 FROM tweens WHERE made_at = '{made_at}'"));
    assert_eq!(recorded, json!([[true]]), "the reloaded script is adapted");
}

/// Counts the hovers over an area at the window's corner. Its slow ticks let the pointer get ahead of its events.
const HOVERS: &str = "extends Area2D
var hovers := 0
var ticks_hovered := 0
var is_hovered := false
func _ready():
    var shape := CollisionShape2D.new()
    shape.shape = CircleShape2D.new()
    shape.shape.radius = 60
    add_child(shape)
func _mouse_enter():
    hovers += 1
    is_hovered = true
func _mouse_exit():
    is_hovered = false
func _physics_process(_delta):
    ticks_hovered += int(is_hovered)
    OS.delay_msec(25)
";

#[test]
fn hovering_over_a_physics_object_replays_in_the_same_ticks() {
    let (display, project) = (Display::start(), Project::scripted(HOVERS));
    project.cli_text(&["init", "--yes"]);
    let agent = project.agent();
    let person = Person::start(&project, &display, &["--fixed-fps", "60", "--resolution", "400x300"]).unwrap();
    for hovers in 1..=3 {
        person.does("mousemove --window WINDOW 200 200 sleep 0.5");
        eventually("the pointer to leave", || {
            (agent.sql("SELECT arg_max(number, frame) FROM history('.', 'is_hovered')") != json!([[1]])).then_some(())
        });
        person.does("mousemove --window WINDOW 10 10");
        wait_for(&agent, "hovers", hovers);
    }
    let clip_id = save(&agent);
    drop(person);
    assert_identical(&replay(&agent, "run", json!({"clip_id": clip_id})));
}

/// The second scene takes a second to load, and has a Control at the window's corner.
const SLOW_SCENE: &str = "extends Control
var entries := 0
var exits := 0
var window_exits := 0
func _enter_tree():
    OS.delay_msec(1000)
    size = Vector2(100, 100)
    mouse_entered.connect(func(): entries += 1)
    mouse_exited.connect(func(): exits += 1)
func _notification(what):
    window_exits += int(what == NOTIFICATION_WM_MOUSE_EXIT)
";

#[test]
fn hovering_replays_after_a_change_of_scene_and_when_the_pointer_leaves_the_window() {
    let menu = "extends Node\nvar moves := 0\nfunc _input(event):\n\tmoves += int(event is InputEventMouseMotion)
\tif event is InputEventKey and event.pressed: get_tree().change_scene_to_file('res://level.tscn')\n";
    let level = "[gd_scene format=3]\n[ext_resource type=\"Script\" path=\"res://level.gd\" id=\"1\"]
[node name=\"Level\" type=\"Control\"]\nscript = ExtResource(\"1\")\n";
    let (display, project) = (Display::start(), Project::scripted(menu));
    project.write("level.gd", SLOW_SCENE).write("level.tscn", level).cli_text(&["init", "--yes"]);
    let agent = project.agent();
    let person = Person::start(&project, &display, &["--fixed-fps", "60", "--resolution", "400x300"]).unwrap();
    person.does("mousemove --window WINDOW 300 200");
    wait_for(&agent, "moves", 1);
    person.does("key a sleep 0.5 mousemove --window WINDOW 10 10");
    wait_for(&agent, "entries", 1);
    person.does("sleep 0.3 mousemove --window WINDOW -- -50 -50");
    wait_for(&agent, "exits", 1);
    wait_for(&agent, "window_exits", 1);
    let clip_id = save(&agent);
    drop(person);
    assert_identical(&replay(&agent, "run", json!({"clip_id": clip_id})));
}
