//! A clip gives what the running game gave: the same values, under the same paths.

use theatre_harness::{Project, json};

use crate::{clips, save};

const SCRIPT: &str = "extends Node2D
var clip := 'Player/idle'
var whole := 2.0
var stats := {'hp': 2.0, 'lives': 2, 'aim': Vector2(1, 0.5)}
var lost := NAN
var endless := -INF
@onready var sprite := $Sprite
";

const SCENE: &str = r#"[gd_scene format=3]
[ext_resource type="Script" path="res://player.gd" id="1"]
[ext_resource type="Script" path="res://wrapper.gd" id="2"]
[node name="Level" type="Node2D"]
[node name="Player" type="Node2D" parent="."]
position = Vector2(100, 100)
script = ExtResource("1")
[node name="Sprite" type="Sprite2D" parent="Player"]
unique_name_in_owner = true
[node name="Sprite" type="Sprite2D" parent="."]
script = ExtResource("2")
"#;

fn level() -> Project {
    let project = Project::scripted("extends Node\n");
    let wrapper = "extends Sprite2D\nfunc _physics_process(_delta):\n\tposition.x = fmod(position.x + 10, 300)\n";
    project.write("player.gd", SCRIPT).write("wrapper.gd", wrapper).write("level.tscn", SCENE);
    project
}

#[test]
fn a_value_has_the_type_and_the_spelling_that_it_has_live() {
    let agent = level().agent();
    agent.launch_with(json!({"scene": "level.tscn"}));
    let state = |snapshot: theatre_harness::Value| {
        let mut entities = snapshot["entities"].as_array().unwrap().iter();
        entities.find(|entity| entity["path"] == "Player").unwrap()["state"].to_string()
    };
    let live = state(agent.call("spatial_snapshot", json!({})));
    let stats = r#"{"hp":2.0,"lives":2,"aim":[1,0.5]}"#;
    assert_eq!(
        live,
        format!(r#"{{"clip":"Player/idle","whole":2.0,"stats":{stats},"lost":"NaN","endless":"-Infinity"}}"#)
    );
    save(&agent);
    assert_eq!(state(clips(&agent, "snapshot_at", json!({"at_frame": 1}))), live);
    let sample = clips(&agent, "trajectory", json!({"node": "Player", "properties": ["whole", "stats", "lost"]}));
    assert_eq!(
        sample["samples"][0].to_string(),
        format!(r#"{{"frame":1,"time_ms":17,"whole":2.0,"stats":{stats},"lost":"NaN"}}"#)
    );
    assert_eq!(
        agent.sql("SELECT value FROM properties_at(1) WHERE name = 'stats'").to_string(),
        format!("[[{stats}]]")
    );
}

#[test]
fn an_enum_has_its_names_in_a_clip_as_it_has_live() {
    let script = "extends Node2D\nenum Mood {CALM, ANGRY}\nvar mood := Mood.CALM\n\
        func _physics_process(_delta):\n\tif Engine.get_physics_frames() > 5: mood = Mood.ANGRY\n";
    let agent = Project::scripted(script).agent();
    agent.launch();
    agent.step(10);
    save(&agent);
    let changes = clips(&agent, "diff_frames", json!({"frame_a": 1, "frame_b": 10}))["changes"].take();
    assert_eq!(changes[0]["state"], json!({"mood": {"a": 0, "b": 1, "names": ["CALM", "ANGRY"]}}));
    let trajectory = clips(&agent, "trajectory", json!({"node": ".", "properties": ["mood"]}));
    assert_eq!(trajectory["value_names"], json!({"mood": {"0": "CALM", "1": "ANGRY"}}));
}

#[test]
fn every_form_of_a_path_works_live_and_in_a_clip() {
    let agent = level().agent();
    agent.launch_with(json!({"scene": "level.tscn"}));
    save(&agent);
    for (typed, path) in [
        ("/root/Level/Player", "Player"),
        ("/root/Level", "."),
        ("Level/Player/", "Player"),
        ("$\"Player/Sprite\"", "Player/Sprite"),
        ("%Sprite", "Player/Sprite"),
        ("%Sprite/..", "Player"),
        ("./Player/../Sprite", "Sprite"),
    ] {
        assert_eq!(agent.call("spatial_inspect", json!({"node": typed}))["path"], path, "{typed}");
        assert_eq!(clips(&agent, "trajectory", json!({"node": typed}))["node"], path, "{typed}");
    }
}

#[test]
fn a_wrap_is_no_velocity_and_a_trajectory_shows_both_its_ends() {
    let agent = level().agent();
    agent.launch_with(json!({"scene": "level.tscn"}));
    agent.step(100);
    assert_eq!(
        agent.sql("SELECT min(vx), max(vx) FROM motion WHERE path = 'Sprite' AND frame > 1"),
        json!([[600, 600]])
    );
    let thinned = clips(&agent, "trajectory", json!({"node": "Sprite", "token_budget": 500}));
    let places: Vec<_> =
        thinned["samples"].as_array().unwrap().iter().map(|it| it["position"][0].as_i64().unwrap()).collect();
    assert!(places.contains(&0) && places.contains(&290), "{thinned}");
    assert_eq!(thinned["changes_left_out"], json!({"position": 101 - places.len()}));
}
