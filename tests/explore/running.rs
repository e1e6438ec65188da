use theatre_harness::{Project, Value, eventually, json};

use crate::{explore, run_scenario, walking};

#[test]
fn the_command_exits_1_on_a_finding_and_writes_junit() {
    let project =
        Project::scripted("extends Node\nfunc _input(event):\n    if event.is_action('ui_up'): push_error('a < b')\n");
    project.expect_error("a < b");
    let report = project.scratch().join("reports/explore.xml");
    let run = |arguments: &str| {
        let output = project.cli(&["explore", arguments, "--junit", report.to_str().unwrap()]);
        (output.status.code().unwrap(), std::fs::read_to_string(&report).unwrap())
    };
    let (code, xml) = run(r#"{"ticks": 600}"#);
    assert!(code == 1 && xml.contains(r#"name="script_error: res://main.gd:3""#) && xml.contains("a &lt; b"), "{xml}");
    let (code, xml) = run(r#"{"ticks": 600, "input_actions": ["ui_down"]}"#);
    assert!(code == 0 && xml.contains(r#"tests="1""#) && xml.contains(r#"failures="0""#), "{xml}");
    let (code, xml) = run(r#"{"scene": "none.tscn"}"#);
    assert!(code == 2 && xml.contains(r#"errors="1""#), "{xml}");
}

#[test]
fn a_call_that_is_given_up_leaves_no_game_and_keeps_its_work() {
    let project = Project::game("keep");
    let agent = project.agent();
    let endless = walking(json!({"action": "map", "seconds": 3600}));
    // The first episode may end early.
    let ticks = |report: &String| report.split_once(" ticks, ")?.0.rsplit(' ').next()?.parse::<u64>().ok();
    let is_under_way = || agent.take_progress().iter().any(|report| ticks(report) > Some(1000));
    agent.cancel_when("explore", endless, is_under_way);
    eventually("its games to end", || project.engine_pids().is_empty().then_some(()));
    let answer = explore(&agent, "map", json!({"explore_id": "latest", "ticks": 1}));
    assert!(answer["ticks_run"].as_u64() > Some(1000) && answer["places"].as_u64() > Some(3), "{answer}");
}

#[test]
fn a_link_is_not_opened_and_the_players_saves_are_not_touched() {
    let project = Project::scripted(
        "extends Control\nfunc _ready():\n    assert(not FileAccess.file_exists('user://save'))\n    \
         FileAccess.open('user://save', FileAccess.WRITE)\n    var link = LinkButton.new()\n    link.name = 'Site'\n    \
         link.text = 'Site'\n    link.uri = 'no-such-scheme:x'\n    add_child(link)\n",
    );
    // Should the guard fail, there is still no program to start.
    project.set_env("PATH", "");
    let answer = explore(&project.agent(), "faults", json!({"ticks": 600}));
    assert!(
        answer["findings"] == json!([]) && answer["notes"][0] == "Blocked: a LinkButton's address after `Site`.",
        "{answer}"
    );
}

#[test]
fn a_scenario_tests_expressions_after_each_tick() {
    let project = Project::scripted("extends Node\nvar n = 0\nfunc _physics_process(_delta):\n    n += 1\n");
    let outcome = |assertion: &str| {
        project.write("a.scenario.toml", format!("frames = 10\n[[assert]]\n{assertion}\n"));
        let (code, said) = run_scenario(&project, &Value::from("a.scenario.toml"));
        format!("{assertion:?}: {code} {}\n", said.lines().nth(1).unwrap().trim())
    };
    let assertions = [
        "always = 'n != 4'",
        "always = 'n != 4'\nfrom_frame = 5",
        "eventually = 'n == 10'",
        "eventually = 'n == 11'",
        "always = '$Gone.visible'",
        "always = 'true'\nsql = 'SELECT true'",
        "always = 'true'\nfrom_frame = 11",
    ];
    insta::assert_snapshot!(assertions.map(outcome).concat());
}

#[test]
fn notifiers_fire_as_in_a_window_and_the_clip_replays() {
    for (kind, stride, last_frame) in [("2D", "Vector2(100, 0)", 12), ("3D", "Vector3(1, 0, 0)", 7)] {
        let project = Project::scripted(&format!(
            "extends Node\nvar eye = VisibleOnScreenNotifier{kind}.new()\nvar seen = []\nfunc _ready():\n    \
             var camera = Camera3D.new()\n    camera.position.z = 3\n    add_child(camera)\n    add_child(eye)\n    \
             eye.screen_entered.connect(func(): seen += ['in'])\n    eye.screen_exited.connect(func(): seen += ['out'])\n\
             func _physics_process(_delta):\n    eye.position += {stride}\n"
        ));
        let agent = project.agent();
        let way = explore(&agent, "reach", json!({"goal": "seen == ['in', 'out']", "ticks": 100}));
        assert_eq!(way["frame"], last_frame, "{way}");
        assert_eq!(agent.call("replay", json!({"action": "run", "clip_id": way["clip_id"]}))["identical"], true);
        assert_eq!(run_scenario(&project, &way["scenario"]).0, 0);
    }
}
