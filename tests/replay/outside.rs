//! What a launched game takes from outside, and what no tape can hold.

use theatre_harness::{Project, json, tool};

use crate::{assert_identical, eval, replay, restless, save};

#[test]
fn the_clock_and_chance_replay_and_go_on_at_the_games_pace_after_the_tape() {
    let project = restless();
    let agent = project.agent();
    agent.launch_with(json!({"fps": 144, "window_size": [500, 300]}));
    let inputs = json!([{"action": "ui_accept", "frame": 5}, {"action": "ui_accept", "frame": 9}, {"mouse_motion": [3, 4], "frame": 9}]);
    agent.call("game_step", json!({"frames": 599, "inputs": inputs, "until": "get_viewport_rect().size.x < 0"}));
    assert_eq!(
        eval(&agent, "[presses, window, roundi(elapsed), get_process_delta_time() < 0.007]"),
        json!([2, [500, 300], 10, true])
    );
    agent.call("spatial_action", json!({"action": "action_press", "input_action": "ui_accept"}));
    agent.step(1);
    assert_eq!(eval(&agent, "presses"), 3, "`_process` finds an action just pressed");
    let clip_id = save(&agent);
    assert_identical(&replay(&agent, "run", json!({"clip_id": clip_id})));

    assert_identical(&replay(&agent, "rewind", json!({"clip_id": clip_id, "to_frame": 601})));
    assert!(agent.sql("SELECT min(frame) FROM frames")[0][0].as_i64() > Some(200), "the way there is not sampled");
    let before = eval(&agent, "clock").as_i64().unwrap();
    agent.step(3600);
    assert!(eval(&agent, "clock").as_i64().unwrap() - before > 59_000_000);
}

#[test]
fn every_adapted_call_compiles_with_its_type_and_the_games_own_seed_holds() {
    let script = "extends Node2D
var drawn := []
var listed := []
func _ready():
    var whole := Time.get_ticks_msec() + DisplayServer.screen_get_dpi()
    var hour: int = Time.get_datetime_dict_from_system().hour
    var mode := Input.get_mouse_mode()
    var pads := Input.get_connected_joypads()
    var size := DisplayServer.window_get_size() + DisplayServer.screen_get_usable_rect().size
    var title := Time.get_time_string_from_system().to_upper()
    var window_mode := DisplayServer.window_get_mode()
    Input.mouse_mode = mode
    DirAccess.make_dir_absolute('res://made')
    FileAccess.open('res://made/new.txt', FileAccess.WRITE).close()
    listed = [DirAccess.get_files_at('res://made'), FileAccess.get_modified_time('res://main.gd') > 0, pads.is_typed()]
    seed(42)
func _process(_delta):
    if Engine.get_process_frames() in [1, 200]:
        drawn.append(randi())
";
    let project = Project::scripted(script);
    let agent = project.agent();
    agent.launch();
    agent.step(210);
    assert_eq!(eval(&agent, "[drawn, listed]"), json!([[492_690_617, 1_919_685_028], [["new.txt"], true, true]]));
    assert_eq!(project.read("main.gd"), script);
}

/// The sound plays only if the environment says so. A replay is not given what `call` returns, so without that variable
/// it has to follow the tape.
fn game_with_a_sound(reads: &str) -> Project {
    let project = Project::scripted(&format!(
        "extends Node
var heard := []
var player = AudioStreamPlayer.new()
var state = {{playing = 'intro'}}
func _ready():
    player.name = 'Music'
    player.stream = AudioStreamGenerator.new()
    add_child(player)
    if OS.call('get_environment', 'SOUND') == 'on': player.play()
func any_player(): return player
func _physics_process(_delta):
{reads}"
    ));
    project.expect_error("ObjectDB instances leaked").set_env("SOUND", "on");
    project
}

#[test]
fn whether_a_sound_plays_is_on_the_tape_whatever_its_player_is_called() {
    let project = game_with_a_sound(
        "    var typed: AudioStreamPlayer = player
    var inferred := typed.playing
    heard = [inferred, player.playing, any_player().is_playing(), get_child(0).playing, state.playing, [state][0].playing]
",
    );
    let agent = project.agent();
    assert_eq!(agent.launch()["note"], json!(null));
    agent.step(3);
    assert_eq!(eval(&agent, "heard"), json!([true, true, true, true, "intro", "intro"]));
    let clip_id = save(&agent);
    assert_identical(&replay(&project.set_env("SOUND", "off").agent(), "run", json!({"clip_id": clip_id})));
}

#[test]
fn a_tape_that_chose_its_sounds_by_name_still_replays() {
    // An earlier release left the first read off the tape, so it must not take the reading of the second.
    let project = game_with_a_sound(
        "    if OS.call('get_environment', 'SOUND') == 'off' and player.playing: pass\n    if $Music.playing: heard.append(1)\n",
    );
    let agent = project.agent();
    agent.launch();
    agent.step(3);
    assert_eq!(eval(&agent, "heard.size()"), 4);
    let (saved, old) = (agent.call("clips", json!({"action": "save"})), project.scratch().join("old.duckdb"));
    std::fs::copy(project.root().join(saved["path"].as_str().unwrap()), &old).unwrap();
    // These are the ids of `playing` as varints, today and in that release.
    let to_old_id = "UPDATE tape SET data = unhex(replace(hex(data), '94A85E', 'EBFB38'))";
    assert!(project.program(tool("duckdb_cli")).arg(&old).arg(to_old_id).status().unwrap().success());
    assert_identical(&replay(&project.set_env("SOUND", "off").agent(), "run", json!({"clip_id": old})));
}

#[test]
fn what_does_not_repeat_is_named_with_its_line_and_a_stepped_thread_is_not() {
    let script = "extends Node
var worker := Thread.new()
var drawn := ''
func _ready():
    worker.start(func(): return Crypto.new().call('generate_random_bytes', 16).hex_encode())
func _physics_process(_delta):
    if Engine.get_physics_frames() == 5:
        drawn = worker.wait_to_finish()
";
    let project = Project::scripted(script);
    project.write("elsewhere.gd", "extends Node\nvar peer := StreamPeerTCP.new()\n");
    let agent = project.agent();
    agent.launch();
    agent.step(10);
    let replayed = replay(&agent, "run", json!({}));
    assert_eq!(
        (&replayed["first_divergence"]["frame"], &replayed["first_divergence"]["property"]),
        (&json!(5), &json!("drawn"))
    );
    let causes = [
        "Another program or the operating system is asked for data in res://main.gd:5.",
        "The network is used in res://elsewhere.gd:2.",
    ];
    assert_eq!(replayed["likely_causes"], json!(causes));
}

#[test]
fn the_projects_own_main_loop_runs() {
    let project = Project::scripted("extends Node\n");
    let script = "class_name Loop\nextends SceneTree\nvar calls := [0, 0]\nfunc _initialize():\n\tcalls[0] += 1\n\
        func _physics_process(_delta):\n\tcalls[1] += 1\n";
    project
        .write("loop.gd", script)
        .write("project.godot", project.read("project.godot") + "run/main_loop_type=\"Loop\"\n");
    let agent = project.agent();
    agent.launch();
    agent.step(4);
    assert_eq!(eval(&agent, "get_tree().calls"), json!([1, 5]));
}

#[test]
fn fingers_touch_and_drag_and_replay() {
    let script = "extends Node2D
var heard := []
func _input(event):
    if event is InputEventScreenTouch:
        heard.append([event.index, event.pressed, event.position.x])
    elif event is InputEventScreenDrag:
        position += event.relative
";
    let agent = Project::scripted(script).agent();
    agent.launch();
    let inputs = json!([{"touch": 0, "position": [10, 10], "to": [70, 40], "hold": 6}, {"touch": 1, "position": [200, 5], "frame": 2}]);
    agent.call("game_step", json!({"frames": 10, "inputs": inputs}));
    let touches = json!([[0, true, 10.0], [1, true, 200.0], [1, false, 200.0], [0, false, 70.0]]);
    assert_eq!(eval(&agent, "[heard, position.round()]"), json!([touches, [60, 30]]));
    assert_identical(&replay(&agent, "run", json!({})));
    assert_eq!(agent.fail("game_step", json!({"frames": 1, "inputs": [{"touch": 0}]}))["code"], "invalid_argument");
}

#[test]
fn a_damaged_or_missing_input_log_is_refused() {
    let project = restless();
    let agent = project.agent();
    agent.launch();
    agent.call("game_step", json!({"frames": 40, "inputs": [{"key": "A", "frame": 20}]}));
    let whole = agent.call("clips", json!({"action": "save"}))["path"].take();
    agent.call("game", json!({"action": "stop"}));
    project.expect_error("input log is damaged");
    for (damage, words) in [
        ("DELETE FROM inputs WHERE pressed", "is missing or incomplete from frame 21 on"),
        ("DELETE FROM tape", "is missing or incomplete from frame 1 on"),
        ("UPDATE tape SET data = '\\xFF' WHERE frame = 30", "is damaged from frame 30 on"),
        ("UPDATE inputs SET data = 'Obj' WHERE pressed", "input log is damaged. The input for frame 22"),
    ] {
        let copy = project.scratch().join("damaged.duckdb");
        std::fs::copy(project.root().join(whole.as_str().unwrap()), &copy).unwrap();
        assert!(project.program(tool("duckdb_cli")).arg(&copy).arg(damage).status().unwrap().success());
        let refusal = agent.fail("replay", json!({"action": "run", "clip_id": copy}));
        assert!(refusal["message"].as_str().unwrap().contains(words), "{damage}: {refusal}");
    }
}
