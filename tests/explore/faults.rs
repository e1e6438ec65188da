use theatre_harness::{Project, Value, eventually, json};

use crate::{explore, run_scenario, steady, walking};

/// A game that runs `statement` after the keys A, B and C in that order.
fn combination_lock(statement: &str) -> Project {
    Project::scripted(&format!(
        "extends Node\nvar step = 0\nvar level = 1.0\nfunc _unhandled_key_input(event):\n    if event.pressed:\n        \
         step = step + 1 if event.keycode == [KEY_A, KEY_B, KEY_C, KEY_D][step % 4] else 0\n        if step == 3:\n            {statement}\n"
    ))
}

#[track_caller]
fn only_finding(answer: &Value) -> &Value {
    assert_eq!(answer["findings"].as_array().unwrap().len(), 1, "{answer}");
    &answer["findings"][0]
}

#[test]
fn an_error_comes_with_its_three_inputs_a_clip_for_trace_and_a_scenario_that_passes_once_it_is_mended() {
    let project = combination_lock("print([1][step])");
    project.expect_error("Invalid access of index");
    let agent = project.agent();
    let answer = explore(&agent, "faults", json!({"ticks": 6000}));
    insta::assert_json_snapshot!(steady(&answer));
    let finding = only_finding(&answer);
    assert_eq!(finding["inputs"], 3);
    let line = json!({"action": "line", "clip_id": finding["clip_id"], "script": "main.gd", "line": 8, "expressions": ["step"]});
    assert_eq!(agent.call("trace", line)["identical"], true);
    assert_eq!(run_scenario(&project, &finding["scenario"]).0, 1);

    project.write("main.gd", project.read("main.gd").replace("[1][step]", "step"));
    assert_eq!(run_scenario(&project, &finding["scenario"]).0, 0);
    let again = explore(&agent, "faults", json!({"explore_id": "latest", "ticks": 100}));
    assert!(again["findings"] == json!([]) && again["notes"].to_string().contains("has changed"), "{again}");
}

#[test]
fn a_crash_a_hang_a_nan_and_a_broken_invariant_are_each_found_once() {
    for (statement, kind, line) in [
        ("OS.crash('planted')", "crash", json!(8)),
        ("while level > 0: level += 1", "hang", json!(8)),
        ("level = sqrt(-level)", "nan", Value::Null),
        ("level = -1.0", "invariant", Value::Null),
    ] {
        let project = combination_lock(statement);
        project.expect_error("planted").expect_error("handle_crash");
        let answer = explore(&project.agent(), "faults", json!({"ticks": 3000, "invariants": ["not level < 0"]}));
        let finding = only_finding(&answer);
        assert_eq!([&finding["kind"], &finding["line"]], [&json!(kind), &line], "{answer}");
        assert!(finding["inputs"].as_u64().unwrap() <= 6, "{answer}");
        if kind != "hang" {
            assert_eq!(run_scenario(&project, &finding["scenario"]).0, 1, "{kind}");
        }
    }
}

#[test]
fn an_infinity_is_a_fault_only_in_a_variable_that_no_script_stores_it_in() {
    let project = Project::scripted(
        "extends Node\nconst INFO = 0.0\nvar limit = INF\nvar best = 0.0\nvar ratio = 1.0\nfunc _physics_process(_delta):\n    \
         if Engine.get_physics_frames() == 20: best = INF\n    if Engine.get_physics_frames() == 200: ratio /= INFO\n",
    );
    let answer = explore(&project.agent(), "faults", json!({"ticks": 400}));
    assert_eq!(only_finding(&answer)["message"], "`ratio` of the scene's root became infinite.");
}

#[test]
fn what_a_fresh_start_does_not_repeat_is_no_finding_and_the_clock_is_the_games() {
    let seen = "OS.get_environment('SEEN')";
    let project = combination_lock(&format!(
        "if not FileAccess.file_exists({seen}): FileAccess.open({seen}, FileAccess.WRITE); push_error('once')"
    ));
    project.set_env("SEEN", project.scratch().join("seen")).write("stage.toml", "[isolation]\nallow = ['files']\n");
    let answer = explore(&project.agent(), "faults", json!({"ticks": 3000}));
    assert!(answer["findings"] == json!([]) && answer["notes"].to_string().contains("did not repeat"), "{answer}");

    let project =
        Project::scripted("extends Node\nfunc _process(_delta):\n    assert(Time.get_ticks_msec() < 10000)\n");
    project.expect_error("Assertion failed");
    let answer = explore(&project.agent(), "faults", json!({"ticks": 1000}));
    assert_eq!([&only_finding(&answer)["frame"], &only_finding(&answer)["inputs"]], [600, 0]);
}

#[test]
fn a_pit_and_an_open_edge_are_findings_until_the_game_deals_with_them() {
    let project = Project::game("keep");
    let opening = "func _ready():\n\t$Trapdoor.free()\n\t$Rubble.free()";
    project.write("level.gd", project.read("level.gd").replace("func _ready():", opening));
    let agent = project.agent();
    let answer = explore(&agent, "faults", walking(json!({"ticks": 60_000})));
    let findings = answer["findings"].as_array().unwrap();
    let mut kinds: Vec<_> = findings.iter().map(|finding| finding["kind"].as_str().unwrap()).collect();
    kinds.sort_unstable();
    assert_eq!(kinds, ["fell_out", "stuck"], "{answer}");
    assert!(findings.iter().all(|finding| run_scenario(&project, &finding["scenario"]).0 == 1));

    let rescue = "move_and_slide()\n\tif position.y > 200:\n\t\tposition = Vector2(0, -15)";
    project.write("player.gd", project.read("player.gd").replace("move_and_slide()", rescue));
    assert!(findings.iter().all(|finding| run_scenario(&project, &finding["scenario"]).0 == 0));
    assert_eq!(explore(&agent, "faults", walking(json!({"ticks": 30_000})))["findings"], json!([]));
}

#[test]
fn a_fault_that_there_is_no_time_to_confirm_is_named_and_is_no_finding() {
    // Only the run that confirms a fault is recorded, and in that one each tick takes seconds.
    let project = Project::scripted(
        "extends Node\nfunc _physics_process(_delta):\n    if Engine.get_physics_frames() == 100: push_error('late')\n    \
         if Engine.get_physics_frames() > 1 and ClassDB.class_call_static('TheatreStage', 'status').recording: OS.delay_msec(2000)\n",
    );
    let answer = explore(&project.expect_error("late").agent(), "faults", json!({"seconds": 5}));
    let expected = "Time ran out before 1 possible fault could be confirmed, the first at res://main.gd:3: \"late\".";
    assert!(answer["findings"] == json!([]) && answer["verdict"].as_str().unwrap().starts_with(expected), "{answer}");
    eventually("the confirming game to end", || project.engine_pids().is_empty().then_some(()));
}
