//! The frame rate and the deltas of a game that runs in real time, and their replay.

use theatre_harness::{Agent, Project, Started, eventually, json};

use crate::{assert_identical, change, eval, replay, save, save_and_stop};

/// Counts the frames that a second of game time takes. `SETUP` and `WORK` stand for a test's own lines.
const GAME: &str = "extends Node2D
var frames := 0
var ticks := 0
var latest_delta := 0.0
var shortest := 1.0
var longest := 0.0
var elapsed := 0.0
var roll := 0.0
var most_ticks := 0
var frames_in_a_second := 0
var real_msec := 0
var tick_deltas := {}
var ticks_before := 0
func _ready():
    SETUP
    var began := Time.get_ticks_msec()
    get_tree().create_timer(1.0, true, false, true).timeout.connect(end_second.bind(began))
func end_second(began):
    real_msec = Time.get_ticks_msec() - began
    frames_in_a_second = frames
func _physics_process(delta):
    ticks += 1
    tick_deltas[var_to_bytes(delta)] = true
func _process(delta):
    frames += 1
    latest_delta = delta
    shortest = min(shortest, delta)
    longest = max(longest, delta)
    elapsed += delta
    position.x += delta * 100
    roll = randf()
    most_ticks = max(most_ticks, ticks - ticks_before)
    ticks_before = ticks
    WORK
";

fn game(setup: &str, work: &str) -> Project {
    Project::scripted(&GAME.replace("SETUP", setup).replace("WORK", work))
}

/// Starts the game as the editor's plugin does.
fn start_with_addon(project: &Project) -> (Started, Agent) {
    project.cli_text(&["init", "--yes"]);
    let game = project.start_godot(&["--headless", "--fixed-fps", "60"]);
    eventually("the game to listen", || project.engine_pids().pop());
    (game, project.agent())
}

fn launch(project: &Project) -> Agent {
    let agent = project.agent();
    agent.launch_with(json!({"frozen": false}));
    agent
}

fn number(agent: &Agent, expression: &str) -> f64 {
    eval(agent, expression).as_f64().unwrap()
}

fn frames_in_a_second(agent: &Agent) -> f64 {
    eventually("a second of game time", || Some(number(agent, "frames_in_a_second")).filter(|frames| *frames > 0.0))
}

#[test]
fn a_limit_on_the_frame_rate_holds_and_replays() {
    let low_usage = "OS.low_processor_usage_mode = true; OS.low_processor_usage_mode_sleep_usec = 50000";
    let (limited, resting, by_setting) = (game("Engine.max_fps = 20", ""), game(low_usage, ""), game("pass", ""));
    change(&by_setting, "project.godot", "[application]\n", "[application]\n\nrun/max_fps=20");
    let check = |agent: Agent| {
        // A slow machine has fewer frames, and takes longer.
        assert!(frames_in_a_second(&agent) <= 23.0 && number(&agent, "real_msec") > 900.0);
        assert_identical(&replay(&agent, "run", json!({})));
    };
    let (game, agent) = start_with_addon(&limited);
    check(agent);
    drop(game);
    check(launch(&resting));
    check(launch(&by_setting));
}

#[test]
fn a_higher_limit_or_no_vsync_gives_shorter_frames() {
    for setup in ["Engine.max_fps = 140", "DisplayServer.window_set_vsync_mode(DisplayServer.VSYNC_DISABLED)"] {
        let agent = launch(&game(setup, ""));
        eventually("a short frame", || (number(&agent, "shortest") < 0.008).then_some(()));
        frames_in_a_second(&agent);
        assert!(number(&agent, "real_msec") > 900.0, "the game does not outrun real time");
        assert_identical(&replay(&agent, "run", json!({})));
    }
}

#[test]
fn slow_frames_get_larger_deltas_and_a_step_is_exact_afterwards() {
    let project = game("Engine.time_scale = 0.5", "OS.delay_msec(400 if frames == 12 else 40)");
    let (_game, agent) = start_with_addon(&project);
    assert!(frames_in_a_second(&agent) <= 27.0, "a timer that ignores the time scale follows real time");
    eventually("the hitch", || (number(&agent, "frames") > 14.0).then_some(()));
    agent.call("spatial_action", json!({"action": "pause", "paused": true}));
    let longest_in_ticks = number(&agent, "longest") * 120.0;
    assert!((7.0..9.0).contains(&longest_in_ticks), "{longest_in_ticks}");
    assert!((7.0..=8.0).contains(&number(&agent, "most_ticks")));
    assert!(number(&agent, "abs(elapsed * 120 - ticks)") <= 1.001, "frames and ticks cover the same time");
    let untouched = "[tick_deltas.size(), Engine.time_scale, Engine.physics_ticks_per_second]";
    assert_eq!(eval(&agent, untouched), json!([1, 0.5, 60]));

    let frames = number(&agent, "frames");
    for _ in 0..3 {
        assert_eq!(agent.step(1)["frames_run"], 1);
        assert!(number(&agent, "abs(latest_delta * 120 - 1) * 1e9") < 1.0);
    }
    assert_eq!(number(&agent, "frames"), frames + 3.0);
    assert_identical(&replay(&agent, "run", json!({})));
}

#[test]
fn frames_of_other_lengths_are_repeated_by_a_rewind_a_trace_a_scenario_and_edited_code() {
    let project = game("pass", "if frames < 9: OS.delay_msec(150 if frames == 1 else 40)");
    let agent = launch(&project);
    frames_in_a_second(&agent);
    let clip_id = save_and_stop(&agent);

    // The second process frame has the ticks from 2 on, because the first one took long.
    let rewound = replay(&agent, "rewind", json!({"clip_id": clip_id, "to_frame": 3}));
    assert_identical(&rewound);
    assert_eq!(eval(&agent, "[frames, ticks]"), json!([2, rewound["frame"]]));
    assert!(rewound["notes"].to_string().contains("within one process frame"), "{rewound}");
    agent.call("game", json!({"action": "stop"}));

    let traced =
        agent.call("trace", json!({"action": "writes", "clip_id": clip_id, "node": ".", "property": "longest"}));
    assert_eq!(traced["identical"], true, "{traced}");

    // A scenario has no tape, so it cannot repeat the clock's reading.
    let exported = replay(&agent, "export_test", json!({"clip_id": clip_id, "to_frame": 50, "path": "slow"}));
    assert_identical(&exported);
    assert!(project.read("slow.scenario.toml").contains("frame_lengths = [\n  [2, 1"));

    change(&project, "main.gd", "if frames < 9", "if frames < 0");
    assert_identical(&replay(&agent, "run", json!({"clip_id": clip_id, "code": "current"})));

    agent.launch();
    agent.step(20);
    let compared = replay(&agent, "compare", json!({"clip_id": clip_id, "other_clip_id": save(&agent)}));
    assert!(compared["likely_causes"].to_string().contains("frames had different lengths"), "{compared}");
}

#[test]
fn the_game_clock_of_a_scenario_follows_its_frame_lengths() {
    let project = game("pass", "");
    let scenario = "frames = 70\ngame_clock = true\nframe_lengths = [[2, 50000]]\n\n[[assert]]\n\
                    eventually = 'frames_in_a_second == 21 and abs(real_msec - 1000) <= 1'\n";
    project.write("long.scenario.toml", scenario).cli_text(&["test"]);
    change(&project, "long.scenario.toml", "[[2, 50000]]", "[[9, 50000], [2, 0]]");
    let refused = project.cli(&["test"]);
    assert!(String::from_utf8_lossy(&refused.stdout).contains("not in the order"), "{refused:?}");
}
