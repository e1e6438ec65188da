//! Past each limit of docs/limits.md a call is refused, and the next one works.
//! Those of SQL, the ring, the disk and the link's frames are tested with the recording.

use std::fs::File;
use std::time::Duration;

use theatre_harness::{Agent, Project, Value, json, theatre};

#[track_caller]
fn refused(agent: &Agent, tool: &str, arguments: Value, limit: &str) {
    let error = agent.fail(tool, arguments);
    let is_named = error["message"].as_str().unwrap().replace(',', "").contains(limit);
    assert!(is_named && ["limit_exceeded", "invalid_argument"].contains(&error["code"].as_str().unwrap()), "{error}");
}

#[test]
fn stage_names_each_limit_that_a_call_passes() {
    let project = Project::scripted("extends Node2D\nvar anything\n");
    let agent = project.agent();
    agent.launch();
    let set = |value: Value| json!({"action": "set_property", "node": ".", "property": "anything", "value": value});
    let step = |key: &str, value: Value| json!({"frames": 1, key: value});
    let changed = json!({"property": "anything", "operator": "changed"});
    let watch = |count: usize| json!({"action": "add", "watch": {"node": ".", "conditions": vec![&changed; count]}});
    let strips = (0..9).map(|index| format!("{index} AS strip_{index}")).collect::<Vec<_>>().join(", ");
    for (tool, arguments, limit) in [
        ("spatial_action", set((0..25).fold(json!(1), |inner, _| json!([inner]))), "24"),
        ("game_step", json!({"frames": 1_000_001}), "1000000"),
        ("game_step", step("inputs", vec![json!({"key": "A"}); 10_001].into()), "10000"),
        ("game_step", step("inputs", json!([{"text": "x".repeat(10_001)}])), "10000"),
        ("game_step", step("sample", vec!["1"; 17].into()), "16"),
        ("game_step", step("until", format!("{}1", "1+".repeat(1000)).into()), "2000"),
        ("scene_tree", json!({"action": "subtree", "node": ".", "depth": 41}), "40"),
        ("spatial_watch", watch(17), "16"),
        ("plot", json!({"kind": "series", "sql": format!("SELECT frame, {strips} FROM frames")}), "8"),
    ] {
        refused(&agent, tool, arguments, limit);
    }
    let long_text = |mebibytes: usize| format!(r#"{{"action": "eval", "script": "{}"}}"#, "x".repeat(mebibytes << 20));
    let past_mcp = serde_json::from_str(&long_text(16)).unwrap();
    assert!(agent.reply_within("spatial_action", past_mcp, Duration::MAX).is_none(), "the protocol refuses it");
    let past_the_link = File::open(project.write("long.json", long_text(64)).root().join("long.json")).unwrap();
    let output = project.program(theatre()).arg("spatial_action").stdin(past_the_link).output().unwrap();
    assert!(String::from_utf8_lossy(&output.stdout).contains("limit of 64 MiB"));

    (0..64).for_each(|_| drop(agent.call("spatial_watch", watch(1))));
    refused(&agent, "spatial_watch", watch(1), "64");
    agent.call("spatial_watch", json!({"action": "clear"}));

    agent.call("clips", json!({"action": "start"}));
    assert_eq!(agent.step(20_000)["frame"], 20_001, "no refused call ran a tick");
    let clip_id = agent.call("clips", json!({"action": "stop"}))["clip_id"].take();
    let every_frame = json!({"action": "trajectory", "clip_id": clip_id, "node": ".", "sample_interval": 1});
    refused(&agent, "clips", every_frame, "20000");
}

#[test]
fn a_batch_and_a_scenario_past_their_limits_start_no_engine() {
    let project = Project::scripted("extends Node\n");
    let step = json!({"operation": "scene_read", "params": {"scene_path": "main.tscn"}});
    refused(&project.agent(), "batch", json!({"operations": vec![step; 2001]}), "2000");
    let output = project.write("long.scenario.toml", "frames = 10_000_001\n").cli(&["test"]);
    assert!(!output.status.success() && String::from_utf8_lossy(&output.stdout).contains("10000000"), "{output:?}");
    assert!(!project.root().join(".theatre/logs").exists());
}
