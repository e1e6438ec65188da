//! Differences before a clip's first frame, and those that are only in layout.

use theatre_harness::{Agent, Project, Value, json};

use crate::{assert_identical, change, replay, save};

const GAME: &str = r#"extends Node2D
var ticks := 0
var charge := 0
var home := ""
var ids := []
var panel := ColorRect.new()
func _ready():
    panel.name = "Panel"
    add_child(panel)
    home = ProjectSettings.globalize_path("user://") + ProjectSettings.globalize_path("res://")
func _physics_process(_delta):
    ticks += 1
    position.x = ticks
    charge = 0
    if ticks == 70:
        charge = 1
    if ticks == 20:
        panel.size.x = 10
    if ticks % 50 == 0:
        var spark := Node2D.new()
        add_child(spark)
        ids = [spark.get_instance_id(), str(spark), RefCounted.new().get_instance_id(), spark]
"#;

/// Records 400 frames, of which the clip holds less than the second half.
fn recorded() -> (Project, Agent, Value) {
    let project = Project::scripted(GAME);
    project.write("stage.toml", "[dashcam]\npre_window_deliberate_sec = 1\npre_window_system_sec = 1\n");
    let agent = project.agent();
    agent.launch();
    agent.step(399);
    let clip_id = save(&agent);
    agent.call("game", json!({"action": "stop"}));
    assert_eq!(agent.sql_on(&clip_id, "SELECT first_frame > 200 FROM clip"), json!([[true]]));
    (project, agent, clip_id)
}

fn brief(difference: &Value) -> Value {
    json!([difference["frame"], difference["node"], difference["property"], difference["layout_only"]])
}

#[test]
fn a_difference_that_healed_before_the_clip_is_found_at_its_frame() {
    let (project, agent, clip_id) = recorded();
    let same = replay(&agent, "run", json!({}));
    assert_eq!(json!([same["identical"], same["frame_range"], same["notes"]]), json!([true, [1, 400], null]), "{same}");

    // A new variable is no difference, and nor are the instance ids that a new object moves.
    change(&project, "main.gd", "var charge", "var added := 0\nvar held := RefCounted.new()\nvar charge");
    change(&project, "main.gd", "    ticks += 1", "    ticks += 1\n    added += 2");
    assert_identical(&replay(&agent, "run", json!({})));

    change(&project, "main.gd", "charge = 1", "charge = 2");
    let healed = replay(&agent, "run", json!({}));
    assert_eq!(brief(&healed["first_divergence"]), json!([70, ".", "charge", null]), "{healed}");
    assert_eq!(json!([healed["identical"], healed["same_state"], healed["later"]]), json!([false, false, null]));
    assert!(healed["notes"][0].as_str().unwrap().starts_with("That difference is gone in frames"), "{healed}");
    assert_identical(&replay(&agent, "run", json!({"ignore": ["charge"]})));

    let rewound = replay(&agent, "rewind", json!({"to_frame": 150}));
    assert_eq!(brief(&rewound["first_divergence"]), json!([70, ".", "charge", null]), "{rewound}");
    let trace = json!({"action": "writes", "clip_id": clip_id, "node": ".", "property": "ticks", "code": "current"});
    let verdict = agent.call("trace", trace)["verdict"].take();
    assert!(verdict.as_str().unwrap().starts_with("The replay differs from the clip from frame 70 on"), "{verdict}");
}

#[test]
fn a_difference_in_layout_is_reported_as_such_and_hides_none_in_state() {
    let (project, agent, _) = recorded();
    change(&project, "main.gd", "size.x = 10", "size.x = 11");
    let wider = replay(&agent, "run", json!({}));
    assert_eq!(json!([wider["identical"], wider["same_state"]]), json!([false, true]), "{wider}");
    assert_eq!(brief(&wider["first_divergence"]), json!([20, "Panel", "size", true]));
    assert_eq!(json!([wider["later"][0]["was"], wider["later"][0]["now"]]), json!([[10, 0], [11, 0]]));

    change(&project, "main.gd", "ticks == 70:", "ticks == 70 or ticks == 390:");
    let both = replay(&agent, "run", json!({}));
    assert_eq!(both["first_divergence"], json!({"frame": 390, "node": ".", "property": "charge", "was": 0, "now": 1}));
    assert_eq!(brief(&both["earlier_layout_divergence"]), json!([20, "Panel", "size", true]), "{both}");
}

#[test]
fn frames_that_were_not_sampled_in_full_are_named_and_make_no_difference() {
    let project = Project::scripted("extends Node\nvar ticks := 0\nfunc _physics_process(_delta):\n    ticks += 1\n");
    project.write(
        "stage.toml",
        "[dashcam]\npre_window_deliberate_sec = 0.5\npre_window_system_sec = 0.5\ncapture_interval = 4\n",
    );
    let agent = project.agent();
    agent.call("game", json!({"action": "launch", "frozen": false}));
    theatre_harness::eventually("the ring to wrap", || {
        (agent.call("clips", json!({"action": "status"}))["frame_range"][0].as_i64() > Some(60)).then_some(())
    });
    let clip_id = save(&agent);
    agent.call("game", json!({"action": "stop"}));
    let same = replay(&agent, "run", json!({"clip_id": clip_id}));
    assert_identical(&same);
    assert!(same["notes"][0].as_str().unwrap().contains("not sampled in full: 2 to 4, 6 to 8, 10 to 12 and"), "{same}");

    change(&project, "main.gd", "ticks += 1", "ticks += 2 if ticks == 10 else 1");
    let first = replay(&agent, "run", json!({"clip_id": clip_id}))["first_divergence"].take();
    assert_eq!(json!([first["frame"], first["latest_frame"], first["property"]]), json!([10, 13, "ticks"]));
}

#[test]
fn a_clip_without_checksums_says_which_frames_were_not_compared() {
    let (project, agent, clip_id) = recorded();
    let file = project.scratch().join("old.duckdb");
    std::fs::copy(project.root().join(format!(".theatre/clips/{}.duckdb", clip_id.as_str().unwrap())), &file).unwrap();
    let mut duckdb = project.program(theatre_harness::tool("duckdb_cli"));
    assert!(duckdb.arg(&file).arg("DELETE FROM checksums").status().unwrap().success());
    let replayed = replay(&agent, "run", json!({"clip_id": file}));
    assert_identical(&replayed);
    let last = replayed["frame_range"][0].as_i64().unwrap() - 1;
    let note = format!("These frames were not compared, because one of the clips has no checksums: 1 to {last}.");
    assert_eq!(replayed["notes"], json!([note]));
}
