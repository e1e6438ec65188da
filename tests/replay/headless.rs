//! A headless game's logic gets what it would get in a window, and a window leaves the real pointer alone.

use theatre_harness::{Agent, Display, Project, Value, json};

use crate::{assert_identical, change, eval, replay, save};

/// The log is fetched in parts, because an answer cuts a long text.
fn sights(agent: &Agent) -> Value {
    let part = |from: usize| eval(agent, &format!("' / '.join(seen.slice({from}, {from} + 10))"));
    let log: Vec<_> = (0..60).step_by(10).map(|from| part(from).as_str().unwrap().to_owned()).collect();
    json!([log.join(" / "), eval(agent, "draws"), eval(agent, "pictures")])
}

#[test]
fn draws_and_notifiers_come_in_the_frames_in_which_a_window_sends_them() {
    let (display, project) = (Display::start(), Project::game("sights"));
    let agent = project.use_display(&display).agent();
    let [(windowed, clip_id), (headless, _)] = [false, true].map(|headless| {
        agent.launch_with(json!({"headless": headless}));
        agent.step(69);
        (sights(&agent), save(&agent))
    });
    assert_eq!((&windowed[1], &windowed[2]), (&json!([70, 70, 70]), &json!([[400, 200], [40, 40]])));
    for event in
        ["5 Hidden false", "5 Faded false", "10 Leaver true", "10 Layered false", "12 Inner false", "16 Box0 false"]
    {
        assert!(windowed[0].as_str().unwrap().contains(event), "{event}: {windowed}");
    }
    assert_eq!(headless, windowed);

    for headless in [true, false] {
        assert_identical(&replay(&agent, "rewind", json!({"clip_id": clip_id, "to_frame": 20, "headless": headless})));
        // An input ends the tape.
        agent.call("game_step", json!({"frames": 50, "inputs": [{"key": "A"}]}));
        assert_eq!(sights(&agent), windowed, "headless: {headless}");
    }
    change(&project, "main.gd", "var frame := 0", "var frame := 0 # Edited.");
    assert_identical(&replay(&agent, "run", json!({"clip_id": clip_id})));
    change(&project, "main.gd", "\t\t5:\n", "\t\t6:\n");
    replay(&agent, "rewind", json!({"clip_id": clip_id, "to_frame": 20}));
    assert_eq!(eval(&agent, "['6 Hidden false' in seen, '5 Hidden false' in seen]"), json!([true, false]));
}

#[test]
fn a_draw_between_frames_does_not_reach_the_game() {
    let (display, project) = (Display::start(), Project::game("sights"));
    let agent = project.use_display(&display).agent();
    agent.launch_with(json!({"headless": false}));
    let act = |script: &str| agent.call("spatial_action", json!({"action": "eval", "script": script}));
    act("RenderingServer.render_loop_enabled = false\n$Sleeper.position.x = -200");
    agent.step(2);
    let before = sights(&agent);
    agent.reply("game", json!({"action": "screenshot"}));
    assert_eq!(sights(&agent), before);
    assert_eq!(eval(&agent, "[$Sleeper/Enabler.is_on_screen(), $Sleeper.process_mode]"), json!([false, 4]));
    act("RenderingServer.render_loop_enabled = true");
    agent.step(1);
    assert_eq!(eval(&agent, "['4 Enabler true' in seen, $Sleeper.process_mode, draws]"), json!([true, 0, [2, 2, 4]]));
    assert_identical(&replay(&agent, "run", json!({})));
}

#[test]
fn a_scenario_has_the_virtual_screen_unless_it_turns_it_off() {
    let project = Project::game("sights");
    for (setting, draws) in [("", 10), ("virtual_screen = true", 10), ("virtual_screen = false", 0)] {
        let assertion = format!(
            "name = 'draws'
sql = \"SELECT max(number) = {draws} FROM history('.', 'drawn')\""
        );
        project.write(
            "draws.scenario.toml",
            format!(
                "frames = 10
{setting}
[[assert]]
{assertion}
"
            ),
        );
        let output = project.cli(&["test"]);
        assert!(output.status.success(), "{setting}: {output:?}");
    }
}

const POINTING: &str = "extends Node2D
var turned := Vector2.ZERO
var moves := 0
var pointer := Vector2.ZERO
var modes := []
func _process(_delta):
    pointer = get_global_mouse_position()
    modes = [Input.mouse_mode, DisplayServer.mouse_get_mode()]
func _input(event):
    if event is InputEventMouseMotion:
        moves += 1
        if Input.get_mouse_mode() == Input.MOUSE_MODE_CAPTURED:
            turned += event.relative
    elif event is InputEventKey and event.pressed:
        match event.keycode:
            KEY_C: Input.mouse_mode = Input.MOUSE_MODE_CAPTURED
            KEY_H: Input.call_deferred('set_mouse_mode', Input.MOUSE_MODE_HIDDEN)
            KEY_W: get_viewport().warp_mouse(Vector2(30, 40))
func real_mode():
    var input: Object = Input
    return input.get('mouse_mode')
";

#[test]
#[cfg(target_os = "linux")]
fn a_launched_game_has_a_pointer_of_its_own() {
    let (display, project) = (Display::start(), Project::scripted(POINTING));
    let agent = project.use_display(&display).agent();
    // The corner is outside the game's window.
    display.xdotool(&["mousemove", "1279", "799"]);
    for headless in [true, false] {
        agent.launch_with(json!({"headless": headless, "window_size": [400, 300]}));
        let send = |input: Value| agent.call("game_step", json!({"frames": 3, "inputs": [input]}));
        send(json!({"mouse_motion": [12, 34]}));
        assert_eq!(eval(&agent, "[pointer, moves]"), json!([[12, 34], 1]));
        send(json!({"key": "W"}));
        assert_eq!(eval(&agent, "[pointer, get_local_mouse_position(), moves]"), json!([[30, 40], [30, 40], 2]));
        send(json!({"key": "C"}));
        send(json!({"mouse_motion": [900, 5]}));
        let seen = eval(&agent, "[modes, Input.mouse_mode, real_mode(), turned, pointer]");
        assert_eq!(seen, json!([[2, 2], 2, 0, [900, 5], [200, 150]]));
        assert_eq!(eval(&agent, "get_window().physics_object_picking"), false);
        send(json!({"key": "H"}));
        assert_eq!(eval(&agent, "[modes, real_mode(), get_window().physics_object_picking]"), json!([[1, 1], 0, true]));
        assert_identical(&replay(&agent, "run", json!({"headless": !headless})));
        assert!(display.xdotool(&["getmouselocation"]).starts_with("x:1279 y:799 "));
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_persons_game_has_the_real_pointer_except_while_it_is_frozen() {
    use theatre_harness::{Person, eventually};

    let (display, project) = (Display::start(), Project::scripted(POINTING));
    project.cli_text(&["init", "--yes"]);
    let person = Person::start(&project, &display, &["--resolution", "400x300"]).unwrap();
    let agent = project.agent();
    person.does("windowfocus --sync WINDOW mousemove --window WINDOW 20 20 key c");
    let wait_for_capture =
        || eventually("the capture", || (eval(&agent, "[modes, real_mode()]") == json!([[2, 2], 2])).then_some(()));
    wait_for_capture();
    agent.step(2);
    assert_eq!(eval(&agent, "[modes, real_mode()]"), json!([[2, 2], 0]));
    agent.call("spatial_action", json!({"action": "pause", "paused": false}));
    wait_for_capture();
}

#[test]
fn a_headless_window_answers_as_it_was_set() {
    let script = "extends Node
var seen := []
func look():
    var mode := get_window().mode
    seen.append([DisplayServer.window_get_size(), get_window().size, DisplayServer.window_get_mode(), mode])
func _ready():
    look()
    DisplayServer.window_set_size(Vector2i(640, 360))
    await get_tree().create_timer(0.05).timeout
    look()
    get_window().mode = Window.MODE_FULLSCREEN
    DisplayServer.window_set_vsync_mode(DisplayServer.VSYNC_DISABLED)
    look()
    seen.append([DisplayServer.screen_get_size(), DisplayServer.window_get_vsync_mode(), DisplayServer.get_name()])
";
    let agent = Project::scripted(script).agent();
    assert_eq!(agent.launch_with(json!({"window_size": [500, 300]}))["note"], json!(null));
    agent.step(10);
    let (first, small) = (json!([500, 300]), json!([640, 360]));
    let expected = json!([[first, first, 0, 0], [small, small, 0, 0], [small, small, 3, 3], [small, 0, "headless"]]);
    assert_eq!(eval(&agent, "seen"), expected);
    assert_identical(&replay(&agent, "run", json!({})));
}
