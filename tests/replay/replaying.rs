use std::fs;
use std::time::Duration;

use theatre_harness::{Project, eventually, json};

use crate::{JUMP, change, eval, play, record, replay};

#[test]
fn a_run_replays_identically_and_a_changed_jump_is_caught_at_its_frame() {
    let project = Project::game("hopper");
    let agent = project.agent();
    agent.launch();
    play(&agent);
    let save_file = format!("{}/save.txt", eval(&agent, "OS.get_user_data_dir()").as_str().unwrap());
    fs::write(&save_file, "the player's own").unwrap();

    let same = replay(&agent, "run", json!({}));
    assert_eq!((&same["identical"], &same["frame_range"]), (&json!(true), &json!([1, 202])), "{same}");
    assert_eq!(agent.sql_on(&same["clip_id"], "SELECT max(number) FROM history('.', 'saves')"), json!([[1]]));
    assert_eq!(fs::read_to_string(&save_file).unwrap(), "the player's own");
    assert_eq!(project.engine_pids().len(), 1, "the replay's game has gone");
    agent.call("game", json!({"action": "stop"}));

    // The new node moves the numbers of all unnamed ones, which must not count as a difference.
    change(&project, "main.gd", "\trandomize()", "\trandomize()\n\tadd_child(Node.new())");
    change(&project, "player.gd", "300.0", "330.0");
    let ignore = json!(["@Node@*"]);
    let changed = replay(&agent, "run", json!({"ignore": ignore}));
    assert_eq!(changed["source_clip_id"], same["source_clip_id"], "a replay is not the default source");
    assert_eq!(agent.sql_on(&changed["clip_id"], "SELECT mode FROM clip"), json!([["replay"]]));
    assert_eq!(agent.sql_on(&changed["source_clip_id"], "SELECT mode FROM clip"), json!([["play"]]));
    let first = &changed["first_divergence"];
    assert_eq!(
        (&first["frame"], &first["node"], &first["property"]),
        (&json!(JUMP), &json!("Player"), &json!("position"))
    );
    let height = |side: &str| first[side][1].as_f64().unwrap();
    assert!((height("was") - height("now") - 30.0 / 60.0).abs() < 0.001, "{changed}");
    assert_eq!(
        changed["likely_causes"],
        json!(["Changed since the source's run began: res://main.gd, res://player.gd."])
    );

    let both = json!({"clip_id": same["clip_id"], "other_clip_id": changed["clip_id"]});
    let added = replay(&agent, "compare", both.clone());
    assert_eq!(
        added["first_divergence"],
        json!({"frame": 1, "node": "@Node@2", "property": "exists", "was": false, "now": true})
    );
    assert_eq!(added["later"][0], *first);
    let apart = "SELECT max(sqrt((a.x - b.x) ** 2 + (a.y - b.y) ** 2)) FROM motion a JOIN other.motion b USING (frame, path) WHERE path = 'Player'";
    let mut query = both.clone();
    query["sql"] = apart.into();
    let (most, furthest) = (agent.call("clips_sql", query)["rows"][0][0].as_f64().unwrap(), &added["furthest"]);
    assert!(
        most > 1.0 && (furthest["by"].as_f64().unwrap() - most).abs() < 0.01 && furthest["node"] == "Player",
        "{most} {added}"
    );
    assert_eq!(replay(&agent, "run", json!({"ignore": ignore, "to_frame": JUMP - 1}))["identical"], true);
    assert_eq!(replay(&agent, "run", json!({"ignore": ["@Node@*", "Player"]}))["identical"], true);
}

#[test]
fn a_rewound_game_is_the_past_and_plays_on_until_the_agent_takes_over() {
    let project = Project::game("hopper");
    project.write("stage.toml", "[dashcam]\npre_window_deliberate_sec = 1.5\npre_window_system_sec = 1\n");
    let agent = project.agent();
    let clip_id = record(&agent);
    let recorded_x = |frame: i32| {
        agent.sql_on(&clip_id, &format!("SELECT round(x, 2) FROM state_at({frame}) WHERE path = 'Player'"))
    };
    let live_x =
        || json!([[eval(&agent, "snappedf($Player.position.x, 0.01)").as_f64().map(|x| (x * 100.0).round() / 100.0)]]);

    let before_the_clip = replay(&agent, "rewind", json!({"to_frame": JUMP + 5}));
    assert_eq!((&before_the_clip["frame"], &before_the_clip["identical"]), (&json!(JUMP + 5), &json!(true)));
    assert_eq!(eval(&agent, "[$Player.jumps, $Player.is_on_floor()]"), json!([1, false]));

    let rewound = replay(&agent, "rewind", json!({"to_frame": 150}));
    assert_eq!((&rewound["identical"], &rewound["source_clip_id"]), (&json!(true), &clip_id), "{rewound}");
    assert_eq!(project.engine_pids().len(), 1, "the earlier rewind has gone");
    assert_eq!(live_x(), recorded_x(150));
    agent.step(10);
    assert_eq!(live_x(), recorded_x(160));
    agent.call("game_step", json!({"frames": 10, "inputs": [{"key": "Q"}]}));
    assert_eq!(live_x(), recorded_x(160), "what the recording held down has been let go");

    change(&project, "player.gd", "60.0", "61.0");
    let differs = replay(&agent, "rewind", json!({"to_frame": 150}));
    assert_eq!((&differs["identical"], &differs["first_divergence"]["node"]), (&json!(false), &json!("Player")));
    assert_eq!(agent.fail("replay", json!({"action": "rewind", "to_frame": 203}))["code"], "invalid_argument");
}

#[test]
fn with_unadapted_scripts_what_follows_the_real_clock_or_ends_early_is_named() {
    let script = "extends Node\nvar began := 0\nfunc _physics_process(_delta):\n    if Engine.get_physics_frames() == 5:\n        \
        began = Time.get_ticks_usec()\n";
    let project = Project::scripted(script);
    project.write("project.godot", project.read("project.godot") + "[theatre]\nstage/replay/adapt_scripts=false\n");
    let agent = project.agent();
    assert_eq!(agent.fail("replay", json!({"action": "run"}))["code"], "clip_not_found");
    agent.launch();
    agent.step(20);
    let replayed = replay(&agent, "run", json!({}));
    assert_eq!(
        (&replayed["first_divergence"]["frame"], &replayed["first_divergence"]["property"]),
        (&json!(5), &json!("began"))
    );
    assert_eq!(replayed["likely_causes"], json!(["The real clock is read in res://main.gd:5."]));
    assert_eq!(replay(&agent, "run", json!({"ignore": "began"}))["identical"], true);

    change(&project, "main.gd", "began = Time.get_ticks_usec()", "get_tree().quit()");
    let short = replay(&agent, "run", json!({"ignore": "began"}));
    assert_eq!((&short["identical"], &short["notes"]), (&json!(false), &json!(["The game quit at frame 5."])));

    change(&project, "main.gd", "get_tree().quit()", "OS.delay_msec(2000)");
    assert!(agent.reply_within("replay", json!({"action": "run"}), Duration::from_millis(1500)).is_none());
    eventually("a cancelled replay's game to go", || (project.engine_pids().len() == 1).then_some(()));
}

#[test]
#[cfg(target_os = "linux")]
fn what_a_person_played_is_recorded_and_replays() {
    let (display, project) = (theatre_harness::Display::start(), Project::game("hopper"));
    change(&project, "main.gd", "\trandomize()\n\t_dice.randomize()", "\t_dice.seed = 1");
    project.use_display(&display).cli_text(&["init", "--yes"]);
    let _game = project.start_godot(&["--audio-driver", "Dummy"]);
    eventually("the game to listen", || project.engine_pids().pop());
    let agent = project.agent();
    let window = eval(&agent, "DisplayServer.window_get_native_handle(DisplayServer.WINDOW_HANDLE)").to_string();
    eventually("the player to land", || (eval(&agent, "$Player.is_on_floor()") == true).then_some(()));
    display.xdotool(&["windowfocus", "--sync", &window, "keydown", "d", "key", "space", "sleep", "0.3", "keyup", "d"]);
    display.xdotool(&["mousemove", "--window", &window, "30", "20", "sleep", "0.1", "click", "1"]);
    eventually("the click to arrive", || (eval(&agent, "[saves, $Player.jumps]") == json!([1, 1])).then_some(()));
    agent.step(5);
    let presses = agent.sql("SELECT kind, name, actions, x FROM inputs WHERE pressed ORDER BY sequence");
    assert_eq!(
        presses,
        json!([
            ["key", "D", ["right"], null],
            ["key", "Space", ["ui_accept", "ui_select", "jump"], null],
            ["mouse_button", "left", [], 30]
        ])
    );
    let replayed = replay(&agent, "run", json!({}));
    assert_eq!(replayed["identical"], true, "{replayed}");
}

#[test]
fn a_call_that_holds_two_games_tells_the_errors_of_each() {
    let project = Project::scripted(
        "extends Node\nfunc _physics_process(_delta):\n\tif Engine.get_physics_frames() == 5: push_error('on purpose')\n",
    );
    project.expect_error("on purpose");
    let agent = project.agent();
    let source = agent.launch()["game_id"].take();
    // Another client steps it, so that this one has not been told.
    project.cli_call("game_step", json!({"frames": 20}));
    let rewound = agent.call("replay", json!({"action": "rewind", "to_frame": 10}));
    let errors: Vec<_> =
        rewound["engine_errors"].as_array().unwrap().iter().map(|it| json!([it["message"], it["game_id"]])).collect();
    assert_eq!(errors, [json!(["on purpose", null]), json!(["on purpose", source])]);
}
