//! What becomes of a game whose call is blocked.

use theatre_harness::{Project, eventually, is_running, json};

use crate::{finish, outside};

#[test]
fn explore_reports_the_games_own_error_and_not_those_that_a_block_causes() {
    let project = Project::scripted(
        "extends Node
var http = HTTPRequest.new()
var ticks = 0
func _ready():
    add_child(http)
    http.request_completed.connect(func(_result, _code, _headers, body): print(JSON.parse_string(body.get_string_from_utf8()).score))
func _physics_process(_delta):
    ticks += 1
    if ticks == 5:
        FileAccess.open(OS.get_environment('BESIDE'), FileAccess.WRITE).store_8(1)
    if ticks == 10:
        http.request(OS.get_environment('SCORES'))
    if ticks == 40:
        push_error('its own')
",
    );
    let server = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let address = server.local_addr().unwrap();
    project.set_env("BESIDE", project.scratch().join("beside.txt")).set_env("SCORES", format!("http://{address}/a"));
    project.expect_error("its own").expect_error("main.gd").expect_error(".cpp:");
    let answer = project.agent().call("explore", json!({"action": "faults", "ticks": 300}));
    let messages: Vec<_> = answer["findings"].as_array().unwrap().iter().map(|it| &it["message"]).collect();
    assert_eq!(messages, ["its own"], "{answer}");
    let (file, network) = (&answer["outside"][0], &answer["outside"][1]);
    assert!(file["frame"] == 5 && file["errors"][0].as_str().unwrap().starts_with("res://main.gd:10: "), "{answer}");
    assert_eq!((&network["frame"], &network["target"]), (&json!(10), &json!(address.to_string())));
}

#[test]
fn a_bug_beside_a_blocked_request_counts_and_an_error_over_its_late_reply_does_not() {
    let project = Project::scripted(
        "extends Node
var http = HTTPRequest.new()
var items = []
func _ready():
    add_child(http)
    await get_tree().create_timer(0.1).timeout
    fetch()
func _physics_process(_delta):
    if Engine.get_physics_frames() == 40:
        http.request(OS.get_environment('SCORES'))
        print(items[3])
func fetch():
    if http.request(OS.get_environment('SCORES')) != OK: push_error('no request')
    var reply = await http.request_completed
    await get_tree().create_timer(0.2).timeout
    print(JSON.parse_string(reply[3].get_string_from_utf8()).rank)
",
    );
    let server = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    project.set_env("SCORES", format!("http://{}/a", server.local_addr().unwrap()));
    project.expect_error("main.gd").expect_error(".cpp:").write("a.scenario.toml", "frames = 60\n");
    let printed = String::from_utf8(project.cli(&["test"]).stdout).unwrap();
    assert!(printed.contains("Invalid access of index '3'") && printed.ends_with("0 passed, 1 failed\n"), "{printed}");
    assert!(!printed.contains("Connection to remote host"), "{printed}");

    let answer = project.agent().call("explore", json!({"action": "faults", "ticks": 300}));
    let lines: Vec<_> = answer["findings"].as_array().unwrap().iter().map(|it| &it["line"]).collect();
    assert_eq!(lines, [11], "{answer}");
    assert!(
        answer["verdict"].as_str().unwrap().contains("leaves out 3 errors that followed a blocked call"),
        "{answer}"
    );
}

#[test]
fn a_name_or_a_comment_does_not_put_an_error_down_to_a_blocked_request() {
    let project = Project::scripted(
        "extends Node
var http = HTTPRequest.new()
var settings = {}
func _ready():
    add_child(http)
func _physics_process(_delta):
    if Engine.get_physics_frames() == 10:
        http.request(OS.get_environment('SCORES'))
        # We do not await the reply.
        print(settings.nullable)
func _process(_delta):
    if Engine.get_process_frames() == 30:
        var outcome = http.request(OS.get_environment('SCORES'))
        var is_sent = outcome == OK
        assert(is_sent and false)
",
    );
    let server = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    project.set_env("SCORES", format!("http://{}/a", server.local_addr().unwrap()));
    project.expect_error("main.gd").expect_error(".cpp:");
    let answer = project.agent().call("explore", json!({"action": "faults", "ticks": 300}));
    let lines: Vec<_> = answer["findings"].as_array().unwrap().iter().map(|it| &it["line"]).collect();
    assert_eq!(lines, [10], "{answer}");
}

#[test]
fn a_replay_that_differs_after_a_blocked_call_names_it() {
    let project = Project::scripted(
        "extends Node\nvar stream := StreamPeerTCP.new()\nvar status = stream.connect_to_host('127.0.0.1', int(OS.get_environment('PORT')))\n",
    );
    let server = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let agent = project.set_env("PORT", server.local_addr().unwrap().port().to_string()).expect_error(".cpp:").agent();
    agent.launch();
    let replayed = agent.call("replay", json!({"action": "run", "clip_id": finish(&agent)}));
    assert!(replayed["likely_causes"].to_string().contains("in frame 1 was blocked"), "{replayed}");
}

#[cfg(target_os = "linux")]
#[test]
fn an_import_lets_a_tool_script_reach_nothing() {
    let project = Project::scripted("class_name Main\nextends Node\n");
    let (server, file) = (std::net::TcpListener::bind("127.0.0.1:0").unwrap(), project.scratch().join("beside.txt"));
    let script = format!(
        "@tool\nextends Node\nfunc _init():\n    if Engine.is_editor_hint():\n        print('the tool script ran')\n        \
         FileAccess.open('{}', FileAccess.WRITE)\n        StreamPeerTCP.new().connect_to_host('127.0.0.1', {})\n",
        file.display(),
        server.local_addr().unwrap().port()
    );
    project
        .write("tool.gd", script)
        .write("project.godot", project.read("project.godot") + "[autoload]\nTool=\"*res://tool.gd\"\n");
    project.expect_error("Connection to remote host").agent().launch();
    server.set_nonblocking(true).unwrap();
    assert!(project.read(".theatre/logs/import.log").contains("the tool script ran"));
    assert!(!file.exists() && server.accept().is_err());
}

#[test]
fn a_rewound_game_that_kills_itself_ends_alone() {
    let project = Project::scripted(
        "extends Node\nvar pid := OS.get_process_id()\nfunc _unhandled_key_input(_event):\n    OS.kill(pid)\n",
    );
    let agent = project.agent();
    let original = agent.launch();
    agent.step(5);
    let rewound = agent.call("replay", json!({"action": "rewind", "to_frame": 3}))["game_id"].take();
    let ended = agent.fail("game_step", json!({"game_id": rewound, "frames": 3, "inputs": [{"key": "Q"}]}));
    assert_eq!(ended["code"], "game_crashed");
    assert!(is_running(original["pid"].as_u64().unwrap() as u32));
    assert_eq!(agent.call("game_step", json!({"game_id": original["game_id"], "frames": 1}))["frame"], 7);
}

#[test]
fn the_answer_of_a_game_that_crashed_lists_its_attempts() {
    let project = Project::scripted(
        "extends Node\nfunc _unhandled_key_input(_event):\n    FileAccess.open('user://last', FileAccess.WRITE)\n    \
         OS.kill(OS.get_process_id())\n",
    );
    let agent = project.agent();
    agent.launch();
    let reply = agent.reply("game_step", json!({"frames": 3, "inputs": [{"key": "Q"}]}));
    assert_eq!((reply.is_error, outside(&reply.json)), (true, vec!["redirected file user://last".into()]));
}

#[cfg(target_os = "linux")]
#[test]
fn a_program_that_a_launched_game_started_outlives_it_and_stays_held() {
    let project = Project::scripted("extends Node\nfunc _ready():\n    OS.create_process('sh', ['later.txt'])\n");
    let [go, escaped] = ["go", "escaped"].map(|name| project.scratch().join(name));
    let wait = format!("for i in $(seq 900); do [ -e {} ] && break; sleep 0.1; done", go.display());
    project.write("later.txt", format!("{wait}\necho > {}\necho > done.txt\n", escaped.display()));
    let agent = project.agent();
    agent.launch();
    let copy = crate::eval(&agent, "ProjectSettings.globalize_path('res://done.txt')");
    finish(&agent);
    project.write(&go, "");
    eventually("the program to write", || std::fs::read(copy.as_str().unwrap()).ok());
    assert!(!escaped.exists());
}

#[cfg(target_os = "linux")]
#[test]
fn a_script_that_wraps_the_engine_still_starts_a_hidden_game() {
    use std::os::unix::fs::PermissionsExt;

    let project = Project::scripted("extends Node\n");
    let wrapper = project.scratch().join("godot");
    let engine = theatre_harness::tool("godot");
    project.write(&wrapper, format!("#!/bin/sh\nenv true && exec '{}' \"$@\"\n", engine.display()));
    std::fs::set_permissions(&wrapper, PermissionsExt::from_mode(0o755)).unwrap();
    project.set_env("GODOT_PATH", wrapper).write("a.scenario.toml", "frames = 2\n");
    let printed = project.cli_text(&["test"]);
    assert!(printed.ends_with("1 passed, 0 failed\n") && !printed.contains("Blocked"), "{printed}");
}

#[cfg(target_os = "linux")]
#[test]
fn a_rewound_game_in_a_window_draws_and_is_held_and_the_engines_own_calls_are_not_listed() {
    let display = theatre_harness::Display::start();
    let project = Project::scripted(
        "extends Node2D\nfunc _unhandled_key_input(event):\n    \
         if event.pressed: Engine.get_singleton('OS').call('execute', 'true', [], [])\n",
    );
    let agent = project.expect_error("Cannot create pipe").use_display(&display).agent();
    assert_eq!(outside(&agent.launch()), [""; 0]);
    assert_eq!(outside(&agent.step(5)), [""; 0]);
    assert_eq!(outside(&agent.call("replay", json!({"action": "rewind", "to_frame": 3}))), [""; 0]);
    assert_eq!(agent.reply("game", json!({"action": "screenshot"})).images.len(), 1);
    let stepped = agent.call("game_step", json!({"frames": 3, "inputs": [{"key": "Q"}]}));
    assert_eq!(outside(&stepped), ["blocked program true"]);
}
