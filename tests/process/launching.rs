use theatre_harness::{Project, eventually, is_running, json, kill};

const IDLE: &str = "extends Node\n";

fn pid(launched: &theatre_harness::Value) -> u32 {
    launched["pid"].as_u64().unwrap() as u32
}

#[test]
fn a_game_is_launched_stepped_restarted_and_stopped_and_its_files_stay_as_they_were() {
    let project = Project::game("swarm");
    project.write("named.gd", "class_name Named\nextends Node\n");
    let before = project.files();
    let agent = project.agent();
    let launched = agent.launch();
    assert_eq!((&launched["frame"], &launched["seed"], &launched["tick_rate"]), (&json!(1), &json!(1), &json!(60)));
    assert!(agent.take_progress().iter().any(|message| message.starts_with("Importing")));
    let stepped = agent.step(60);
    assert_eq!((&stepped["frame"], &stepped["frames_run"]), (&json!(61), &json!(60)));

    let again = agent.call("game", json!({"action": "restart"}));
    assert_eq!(again["frame"], 1);
    assert!(!is_running(pid(&launched)));
    let games = agent.call("game", json!({"action": "list"}))["games"].take();
    assert_eq!(
        (&games[0]["game_id"], &games[0]["state"], &games[1]),
        (&again["game_id"], &json!("frozen"), &json!(null))
    );

    assert_eq!(agent.call("game", json!({"action": "stop"}))["result"], "stopped");
    assert_eq!(agent.fail("game_step", json!({"frames": 1}))["code"], "not_connected");
    assert_eq!(project.files(), before);
    assert_eq!(project.read(".theatre/.gitignore"), "*\n");
}

#[test]
fn a_launched_game_goes_with_its_server() {
    let project = Project::scripted(IDLE);
    let agent = project.agent();
    let game = pid(&agent.launch());
    drop(agent);
    eventually("the game to quit after its server's input closed", || (!is_running(game)).then_some(()));

    let agent = project.agent();
    let game = pid(&agent.launch());
    kill(agent.server_pid());
    eventually("the game to quit after its server was killed", || (!is_running(game)).then_some(()));
}

#[test]
fn a_game_launched_on_the_command_line_outlives_the_command() {
    let project = Project::scripted(IDLE);
    project.cli_call("game", json!({"action": "launch"}));
    assert_eq!(project.cli_call("game_step", json!({"frames": 5}))["frame"], 6);
    assert_eq!(project.cli_call("game", json!({"action": "stop"}))["result"], "stopped");
    assert_eq!(project.cli(&["game_step", r#"{"frames": 5}"#]).status.code(), Some(1));
    assert_eq!(project.cli(&["game_step", r#"{"frams": 5}"#]).status.code(), Some(2));
}

#[test]
fn a_parse_error_at_start_names_its_file_and_line() {
    let project = Project::scripted("extends Node\n\nfunc _ready():\n    var x = = 1\n");
    project.expect_error("Parse");
    let error = project.agent().fail("game", json!({"action": "launch"}));
    assert_eq!(error["code"], "launch_failed");
    assert!(error["message"].as_str().unwrap().contains("res://main.gd:4"), "{error}");
    assert_eq!(project.engine_pids(), [0; 0]);
}

#[test]
fn only_the_engines_parsers_say_that_a_file_does_not_parse() {
    let talker = "extends Node\nfunc _ready():\n    print('SCRIPT Parse Error: in my own level format')\n    push_error('Parse Error: mine')\n";
    let project = Project::scripted(talker);
    let agent = project.expect_error("Parse").expect_error("Failed loading").agent();
    assert_eq!(agent.launch()["frame"], 1);
    agent.call("game", json!({"action": "stop"}));

    project.write("torn.tscn", "[gd_scene format=3]\n\n[node name=\"Torn\" type=\"Node2D\"]\nposition = Vector2(1,\n");
    project.write("main.gd", "extends Node\nfunc _ready():\n    load('res://torn.tscn')\n");
    let error = agent.fail("game", json!({"action": "launch"}));
    assert_eq!(error["code"], "launch_failed");
    assert!(error["message"].as_str().unwrap().contains("res://torn.tscn:"), "{error}");
}

#[test]
fn a_main_scene_is_found_by_its_uid_and_a_stale_uid_is_no_launch() {
    let project = Project::scripted(IDLE);
    project
        .write("main.tscn", project.read("main.tscn").replacen("format=3", "format=3 uid=\"uid://tfo5rj2k5npm\"", 1));
    project.write("project.godot", project.read("project.godot").replace("res://main.tscn", "uid://tfo5rj2k5npm"));
    let agent = project.expect_error("Unrecognized UID").agent();
    assert_eq!(agent.launch()["scene"], "res://main.tscn");
    agent.call("game", json!({"action": "stop"}));

    let stale = agent.fail("game", json!({"action": "launch", "scene": "uid://b15ro0v2x7n5t"}));
    assert_eq!(stale["message"], "No scene of the project has the id `uid://b15ro0v2x7n5t`.");
    assert_eq!(project.engine_pids(), [0; 0]);
}

#[test]
fn no_godot_no_project_and_no_scene_each_name_the_next_step() {
    let project = Project::scripted(IDLE);
    let no_scene = project.agent().fail("game", json!({"action": "launch", "scene": "mian.tscn"}));
    assert_eq!(no_scene["suggestion"], "Did you mean `main.tscn`?");

    let no_godot = project.set_env("GODOT_PATH", "missing").agent().fail("game", json!({"action": "launch"}));
    assert_eq!(no_godot["code"], "godot_not_found");
    assert!(no_godot["suggestion"].as_str().unwrap().contains("GODOT_PATH"), "{no_godot}");

    std::fs::remove_file(project.root().join("project.godot")).unwrap();
    let no_project = project.agent().fail("game", json!({"action": "launch"}));
    assert_eq!(no_project["code"], "project_not_found");
    assert!(no_project["suggestion"].as_str().unwrap().contains("--project"), "{no_project}");
}
