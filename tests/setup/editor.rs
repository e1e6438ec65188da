//! The real editor and a real keyboard, on a virtual display.
#![cfg(target_os = "linux")]

use std::fs;

use theatre_harness::{Display, Project, eventually, json};

use crate::{initialised, markers_of_newest_clip};

const GAME: &str = "extends Node2D
var ticks := 0
var keys := []
var clock := 0
func _physics_process(_delta):
    ticks += 1
    clock = Time.get_ticks_usec()
func _input(event):
    if event is InputEventKey and event.pressed and event.keycode:
        keys.append(event.as_text())
";

/// An editor plugin that keeps a copy of all that the dock says.
const READER: &str = "@tool
extends EditorPlugin
func _enter_tree():
    var timer = Timer.new()
    timer.timeout.connect(read)
    add_child(timer)
    timer.start(0.2)
func read():
    if EditorInterface.get_edited_scene_root() == null:
        return
    var dock = EditorInterface.get_base_control().find_child('Stage', true, false)
    var lines = dock.find_children('', 'Label', true, false).map(func(label): return label.text)
    var item = dock.find_children('', 'Tree', true, false)[0].get_root()
    while item:
        lines.append(item.get_text(0))
        item = item.get_next_in_tree()
    lines.append('plugins: %s' % [['stage', 'director'].filter(EditorInterface.is_plugin_enabled)])
    FileAccess.open('res://../dock.txt', FileAccess.WRITE).store_string('\\n'.join(lines))
";

fn windowed(settings: &str, display: &Display) -> Project {
    let project = initialised(GAME);
    let rest = "\n[audio]\n\ndriver/driver=\"Dummy\"\n\n[display]\n\nwindow/size/viewport_width=400\n\
                window/size/viewport_height=200\n\n[rendering]\n\nrenderer/rendering_method=\"gl_compatibility\"\n";
    let base = project.read("project.godot").replace("[application]\n", "[application]\n\nrun/max_fps=30");
    project.write("project.godot", base + rest + settings).use_display(display);
    project
}

fn focus(display: &Display, title: &str) {
    eventually(title, || {
        let window = display.xdotool(&["search", "--onlyvisible", "--name", title]).lines().last()?.to_owned();
        display.xdotool(&["windowfocus", &window]);
        (display.xdotool(&["getwindowfocus"]) == window).then_some(())
    });
}

#[test]
fn the_editor_loads_both_plugins_and_f5_then_f9_gives_a_clip_with_a_human_marker() {
    play_from_the_editor(&Display::start(), false);
}

#[test]
fn a_game_that_is_embedded_in_the_editor_is_recorded_marked_and_replayed_as_well() {
    play_from_the_editor(&Display::start().with_window_manager(), true);
}

fn play_from_the_editor(display: &Display, is_embedded: bool) {
    let project = windowed("", display);
    project.write("addons/reader/plugin.gd", READER);
    project.write(
        "addons/reader/plugin.cfg",
        "[plugin]\nname=\"Reader\"\ndescription=\"\"\nauthor=\"\"\nversion=\"1\"\nscript=\"plugin.gd\"\n",
    );
    let with_reader = "stage/plugin.cfg\", \"res://addons/reader/plugin.cfg\"";
    project.write("project.godot", project.read("project.godot").replace("stage/plugin.cfg\"", with_reader));
    let game_view = format!("[game_view]\nembed_on_play={is_embedded}\nmake_floating_on_play=false\n");
    project.write(".godot/editor/project_metadata.cfg", game_view);
    let dock_says = |text: &str| {
        let dock = || fs::read_to_string(project.scratch().join("dock.txt")).ok().filter(|dock| dock.contains(text));
        eventually(&format!("the dock to say {text}"), dock)
    };
    let _editor = project.start_godot(&["--editor", "--lsp-port", "0", "--dap-port", "0"]);
    assert!(dock_says("No game running").contains(r#"plugins: ["stage", "director"]"#));

    focus(display, "Godot Engine");
    display.xdotool(&["key", "F5"]);
    assert!(dock_says("Recording, no agent yet").contains(" ms a tick"));
    focus(display, "DEBUG");
    display.xdotool(&["key", "F9"]);
    dock_says("clip_");

    let agent = project.agent();
    let ticks =
        || agent.call("spatial_action", json!({"action": "eval", "expression": "ticks"}))["details"]["value"].as_i64();
    assert_eq!(agent.sql("SELECT fps FROM clip"), json!([[30]]), "the plugin has fixed the step, within `max_fps`");
    let embedding = json!({"action": "eval", "expression": "Engine.is_embedded_in_editor()"});
    assert_eq!(agent.call("spatial_action", embedding)["details"]["value"], is_embedded);
    let at_marker = ticks().unwrap();
    eventually("the game to run on, though F9 is also the editor's key to suspend it", || {
        ticks().filter(|now| *now > at_marker + 30)
    });
    agent.call("spatial_watch", json!({"action": "add", "watch": {"node": ".", "conditions": [{"property": "ticks", "operator": "gt", "value": 5}]}}));
    display.xdotool(&["key", "F11"]);
    dock_says("Paused, agent connected");
    dock_says("spatial_watch add");
    dock_says("w_001");

    focus(display, "Godot Engine");
    display.xdotool(&["key", "F8"]);
    dock_says("No game running");
    assert_eq!(markers_of_newest_clip(&project.agent())[0], json!(["human", "deliberate", "F9 pressed"]));
    let replayed = agent.call("replay", json!({"action": "run", "code": "recorded"}));
    assert_eq!(replayed["identical"], true, "{replayed}");
}

#[test]
fn the_keys_can_be_changed_and_work_while_paused_and_the_agents_changes_are_shown() {
    for notices in [true, false] {
        let display = Display::start();
        let settings = format!(
            "\n[theatre]\n\nstage/shortcuts/marker_key=\"Ctrl+M\"\nstage/shortcuts/pause_key=\"p\"\n\
             stage/display/show_agent_notifications={notices}\n"
        );
        let project = windowed(&settings, &display);
        let _game = project.start_godot(&[]);
        let agent = project.agent();
        let game = || agent.call("game", json!({"action": "list"}))["games"][0].clone();
        let reach = |state: &str| eventually(state, || Some(game()).filter(|game| game["state"] == state));
        let eval = |expression: &str| {
            agent.call("spatial_action", json!({"action": "eval", "expression": expression}))["details"]["value"].take()
        };
        reach("running");
        focus(&display, "DEBUG");
        display.xdotool(&["key", "F9", "m", "p"]);
        let frame = reach("frozen")["frame"].take();
        display.xdotool(&["key", "x", "ctrl+m"]);
        let marked = eventually("the marker", || agent.sql("SELECT frame, source, label FROM markers").get(0).cloned());
        assert_eq!(marked, json!([frame, "human", "Ctrl+M pressed"]));
        assert_eq!(eval("keys"), json!(["F9", "M"]), "the game hears neither Stage's keys nor any while paused");

        agent.call("spatial_action", json!({"action": "teleport", "node": ".", "position": [5, 5]}));
        let lines = eval("StageRuntime._session._overlay._lines").to_string();
        assert_eq!(lines.contains("Agent: teleport . [5,5]"), notices, "{lines}");
        display.xdotool(&["key", "p"]);
        reach("running");
    }
}
