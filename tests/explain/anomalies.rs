use theatre_harness::{Agent, Value, json};

use crate::{DIMENSIONS, agent, causes, play};

const FRAMES: u32 = 480;

/// Each bug with its anomaly, and the frames in which that begins.
const BUGS: [(&str, &str, std::ops::RangeInclusive<i64>); 12] = [
    ("division_by_zero", "nan", 100..=100),
    ("dash_through_a_wall", "tunnelling", 100..=100),
    ("ball_through_the_floor", "tunnelling", 17..=20),
    ("floor_on_another_layer", "fell_out", 1..=3),
    ("never_slides", "stuck", 1..=1),
    ("floats_but_never_slides", "stuck", 1..=1),
    ("chaser_behind_a_wall", "stuck", 18..=23),
    ("overshoots", "jitter", 11..=13),
    ("local_for_global", "teleport", 100..=100),
    ("sparks_never_freed", "node_leak", 5..=5),
    ("removed_but_not_freed", "orphan_leak", 1..=1),
    ("blocking_load", "hitch", 100..=100),
];

fn anomalies(agent: &Agent, mut arguments: Value) -> Value {
    arguments["question"] = "anomalies".into();
    arguments["token_budget"] = 5000.into();
    agent.call("explain", arguments)
}

#[test]
fn each_planted_anomaly_comes_first_with_its_frame_and_sql_that_finds_it_and_the_twins_have_none() {
    let agent = agent();
    for dimensions in DIMENSIONS {
        for (bug, cause, frames) in BUGS {
            play(&agent, "anomalies", &[dimensions, bug], FRAMES);
            let answer = anomalies(&agent, json!({"at_frame": frames.end()}));
            let first = &answer["findings"][0];
            assert!(
                first["cause"] == cause && frames.contains(&first["frame"].as_i64().unwrap()),
                "{dimensions} {bug}: {answer}"
            );
            let again = agent.sql(&format!("SELECT frame {}", first["sql"].as_str().unwrap()));
            assert!(again.as_array().unwrap().contains(&json!([first["frame"]])), "{again}");
        }
        play(&agent, "anomalies", &[dimensions, "mended"], FRAMES);
        let answer = anomalies(&agent, json!({}));
        // A busy machine has hitches of its own.
        assert!(causes(&answer).iter().all(|cause| *cause == "hitch"), "{dimensions}: {answer}");
    }
}

#[test]
fn a_saved_clip_is_ranked_by_gravity_and_by_its_markers_also_in_the_plain_duckdb_cli() {
    let agent = agent();
    play(&agent, "anomalies", &["3D", "never_slides", "local_for_global", "sparks_never_freed"], 1000);
    let saved = agent.call("clips", json!({"action": "save"}));
    agent.call("game", json!({"action": "stop"}));
    let order = |arguments: Value| {
        causes(&anomalies(&agent, arguments))
            .into_iter()
            .filter(|cause| *cause != "hitch")
            .collect::<Vec<_>>()
            .join(" ")
    };
    assert_eq!(order(json!({})), "stuck node_leak teleport");
    assert_eq!(order(json!({"at_frame": 680})), "stuck teleport node_leak");
    assert_eq!(order(json!({"node": "local_for_global"})), "teleport");
    assert_eq!(
        agent.fail("explain", json!({"question": "anomalies", "node": "local_for_globl"}))["code"],
        "node_not_found"
    );

    let mut duckdb = std::process::Command::new(theatre_harness::tool("duckdb_cli"));
    let sql = "SELECT path FROM anomaly_teleport() UNION ALL SELECT path FROM anomaly_tunnelling()";
    let output =
        duckdb.args(["-readonly", "-noheader", "-list", saved["path"].as_str().unwrap(), sql]).output().unwrap();
    assert_eq!(String::from_utf8_lossy(&output.stdout).trim(), "local_for_global/A", "{output:?}");
}

#[test]
fn a_short_stall_that_keeps_coming_and_a_game_that_is_always_slow_are_odd() {
    let agent = agent();
    play(&agent, "anomalies", &["2D", "autosave_every_second"], FRAMES);
    let answer = anomalies(&agent, json!({}));
    let stall = &answer["findings"][0];
    assert!(stall["cause"] == "hitch" && stall["evidence"].as_str().unwrap().contains("about every"), "{answer}");
    // A busy machine adds stalls of its own, and takes none away.
    assert_eq!(agent.sql("SELECT count(*) FROM anomaly_hitch() WHERE frame % 60 = 40"), json!([[8]]));

    play(&agent, "anomalies", &["2D", "heavy_for_a_while"], FRAMES);
    let answer = anomalies(&agent, json!({}));
    let slow = answer["findings"].as_array().unwrap().iter().find(|finding| finding["cause"] == "slow");
    assert_eq!(slow.map(|slow| &slow["frame"]), Some(&json!(300)), "{answer}");
}

#[test]
fn what_the_agent_did_is_not_laid_to_the_game() {
    let agent = agent();
    for (dimensions, metre) in DIMENSIONS.into_iter().zip([50.0, 1.0]) {
        let place = |x: f64, y: f64| if dimensions == "2D" { json!([x * metre, -y * metre]) } else { json!([x, y, 0]) };
        let act = |action: Value, frames| {
            agent.call("spatial_action", action);
            agent.step(frames);
        };
        let odd = || {
            let answer = anomalies(&agent, json!({}));
            let findings = answer["findings"].as_array().unwrap().iter();
            findings.filter(|finding| finding["cause"] != "hitch").cloned().collect::<Vec<_>>()
        };
        // A character through a wall and back, and a rigid body through a floor.
        for (bug, obstacle, before, behind) in [
            ("dash_through_a_wall", "Wall", place(-3.0, 0.0), place(1.5, 0.0)),
            ("ball_through_the_floor", "Floor", place(0.0, 1.0), place(0.0, -1.5)),
        ] {
            play(&agent, "anomalies", &[dimensions, bug, "mended"], 400);
            let node = format!("{bug}/A");
            act(json!({"action": "teleport", "node": node, "position": behind}), 10);
            act(json!({"action": "set_property", "node": node, "property": "position", "value": before}), 10);
            assert_eq!(odd(), [Value::Null; 0], "{dimensions} {bug}");
            let question = json!({"question": "collision", "node": node, "other": format!("{bug}/{obstacle}")});
            let answer = agent.call("explain", question);
            assert!(!causes(&answer).contains(&"tunnelling"), "{dimensions}: {answer}");
        }
        play(&agent, "anomalies", &[dimensions, "floor_on_another_layer", "mended"], 60);
        act(json!({"action": "teleport", "node": "floor_on_another_layer/A", "position": place(0.0, -3.0)}), 200);
        let [fall] = odd().try_into().unwrap();
        assert!(fall["evidence"].as_str().unwrap().ends_with("An agent's teleport put it in the air."), "{fall}");
    }
}
