//! The settings that make recording cheaper, and the gaps that admit it.

use theatre_harness::{Agent, Project, eventually, json};

use crate::{clips, number};

fn swarm(settings: &str, arguments: &[&str]) -> Agent {
    let agent = Project::game("swarm").write("stage.toml", settings).agent();
    agent.launch_with(json!({"args": arguments}));
    agent
}

/// In real time, up to some frame past `frame`.
fn play_until(agent: &Agent, frame: i64) -> i64 {
    agent.call("spatial_action", json!({"action": "pause", "paused": false}));
    eventually("the frame", || (number(&clips(agent, "status", json!({}))["frame_range"][1]) > frame).then_some(()));
    number(&agent.call("spatial_action", json!({"action": "pause", "paused": true}))["frame"])
}

#[test]
fn past_the_time_budget_nodes_take_turns_and_every_missed_frame_lies_in_a_gap() {
    let agent = swarm("[dashcam]\nsample_budget_ms = 0\n", &["--nodes=1000"]);
    let frozen = play_until(&agent, 40);
    agent.step(20);
    // Every actor moves on every tick, so a row that lasts is a missed sample.
    let stale = "SELECT unnest(range(frame + 1, end_frame + 1)) AS frame, end_frame - frame + 1 AS stride
        FROM transforms JOIN nodes USING (node_id) WHERE path LIKE 'Actors/%'";
    let found = agent.sql_unfilled(&format!(
        "SELECT count(*) > 10000, max(frame) <= {frozen}, count(*) FILTER (NOT EXISTS (
             FROM gaps g WHERE reason = 'budget' AND s.frame BETWEEN g.frame AND g.end_frame
                AND s.stride <= greatest(active_stride, quiet_stride)
         )) FROM ({stale}) s"
    ));
    assert_eq!(found, json!([[true, true, 0]]));
    // A slow frame has up to 8 ticks, so that many may be complete before the game freezes.
    assert!((frozen - 8..frozen).contains(&number(&agent.sql("SELECT max(end_frame) FROM gaps")[0][0])));
    let track = |from: i64| {
        clips(
            &agent,
            "trajectory",
            json!({"clip_id": "live", "node": "Actors/Actor5", "from_frame": from, "fill": false}),
        )
    };
    assert_eq!(track(1)["clip_context"]["gaps"][0]["reason"], "budget");
    assert_eq!(track(frozen + 1)["clip_context"]["gaps"], json!(null));
    assert_eq!(agent.sql(&format!("SELECT count(*) FROM ({stale})")), json!([[0]]), "a replay fills them");
}

#[test]
fn intervals_thin_a_real_time_recording_and_say_so() {
    let settings = "[tracking]\npoll_interval = 10\n[dashcam]\ncapture_interval = 5\nsample_budget_ms = 10\n";
    let agent = swarm(settings, &["--nodes=100"]);
    play_until(&agent, 60);
    let phases = |table: &str, period: u32| agent.sql(&format!("SELECT DISTINCT frame % {period} FROM {table}"));
    assert_eq!((phases("transforms", 5), phases("properties", 10)), (json!([[1]]), json!([[1]])));
    assert_eq!(
        agent.sql("SELECT frame, reason, active_stride, quiet_stride FROM gaps"),
        json!([[2, "interval", 5, 10]])
    );
}

#[test]
fn the_ring_keeps_to_its_byte_cap() {
    let agent = swarm("[dashcam]\nbyte_cap_mb = 0.5\nsample_steps_in_full = true\n", &["--nodes=100"]);
    agent.step(600);
    let status = clips(&agent, "status", json!({}));
    assert!(number(&status["buffer_kb"]) <= 512 && (50..300).contains(&number(&status["buffer_frames"])), "{status}");
    assert_eq!(agent.sql("SELECT count(*) FROM state_at(600) WHERE path LIKE 'Actors/%'"), json!([[100]]));
}

#[test]
fn a_flood_of_signals_is_cut_and_counted() {
    let script = "extends Node\nsignal ping\nfunc _physics_process(_delta):\n    if Engine.get_physics_frames() == 2:\n        for _index in 6000: ping.emit()\n";
    let agent = Project::scripted(script).agent();
    agent.launch();
    agent.step(2);
    assert_eq!(agent.sql("SELECT count(*) FROM events WHERE name = 'ping'"), json!([[5000]]));
    assert_eq!(agent.sql("SELECT frame, reason, count FROM gaps"), json!([[2, "events", 1000]]));
}

#[test]
fn with_the_dashcam_off_a_game_is_still_driven_and_seen() {
    let agent = swarm("[dashcam]\nenabled = false\n", &["--nodes=3"]);
    assert_eq!(agent.step(5)["frame"], 6);
    assert_eq!(clips(&agent, "status", json!({}))["state"], "disabled");
    for (tool, arguments) in [("clips", json!({"action": "save"})), ("clips_sql", json!({"sql": "FROM nodes"}))] {
        assert!(agent.fail(tool, arguments)["suggestion"].as_str().unwrap().contains("enabled = true"));
    }
    let seen = agent.call("spatial_snapshot", json!({"include_offscreen": true}));
    assert!(seen.to_string().contains("\"health\""), "{seen}");
}

#[test]
fn with_the_dashcam_off_a_change_of_scene_starts_no_sampling() {
    let first = "extends Node\nfunc _ready():\n    get_tree().change_scene_to_file.call_deferred('res://next.tscn')\n";
    let next = "extends Node2D
var reads := 0
var counted: int:
    get:
        reads += 1
        return 0
";
    let scene = "[gd_scene format=3]\n[ext_resource type=\"Script\" path=\"res://next.gd\" id=\"1\"]\n[node name=\"Next\" type=\"Node2D\"]\nscript = ExtResource(\"1\")\n";
    let settings = "[dashcam]\nenabled = false\n[tracking]\nstate_properties = { Node2D = [\"counted\"] }\n";
    let project = Project::scripted(first);
    project.write("next.gd", next).write("next.tscn", scene);
    let agent = project.write("stage.toml", settings).agent();
    agent.launch();
    agent.step(5);
    let stepped = agent.call("game_step", json!({"frames": 10, "until": "reads > 0"}));
    assert_eq!(stepped["stopped_by"], "frames");
}
