//! Tests changes to the scene tree, and to the groups, scripts and connections of nodes.

use theatre_harness::json;

use crate::fixtures::{COIN, PLAIN, scripted};
use crate::session::Session;

const WIRED: &str = r#"[gd_scene format=3]

[ext_resource type="Script" path="res://wired.gd" id="1"]
[ext_resource type="PackedScene" path="res://coin.tscn" id="2"]

[sub_resource type="Animation" id="Animation_a"]
tracks/0/type = "value"
tracks/0/imported = false
tracks/0/enabled = true
tracks/0/path = NodePath("Hero/Hat:position")
tracks/0/interp = 1
tracks/0/loop_wrap = true
tracks/0/keys = {
"times": PackedFloat32Array(0),
"transitions": PackedFloat32Array(1),
"update": 0,
"values": [Vector2(0, 0)]
}

[sub_resource type="AnimationLibrary" id="AnimationLibrary_a"]
_data = {
&"bob": SubResource("Animation_a")
}

[node name="Root" type="Node2D" node_paths=PackedStringArray("hero")]
script = ExtResource("1")
hero = NodePath("Hero")
paths = Array[NodePath]([NodePath("Hero/Hat"), NodePath("Stage")])

[node name="Hero" type="Area2D" parent="." node_paths=PackedStringArray("hero")]
script = ExtResource("1")
hero = NodePath("../Stage")

[node name="Hat" type="Node2D" parent="Hero"]

[node name="Coin" parent="Hero" instance=ExtResource("2")]

[node name="Stage" type="Node2D" parent="."]

[node name="Player" type="AnimationPlayer" parent="."]
libraries = {
&"": SubResource("AnimationLibrary_a")
}

[connection signal="mouse_entered" from="Hero" to="." method="set_visible" binds= [false]]
[connection signal="hidden" from="Stage" to="Hero/Hat" method="hide"]
"#;

pub fn wired(session: &Session, path: &str) {
    session.project.write("wired.gd", "extends Node2D\n@export var hero: Node2D\n@export var paths: Array[NodePath]\n");
    session.project.write("coin.tscn", COIN);
    session.scene(path, WIRED);
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    parts.iter().for_each(|part| assert!(text.contains(part), "no {part} in {text}"));
}

pub fn references_follow_a_node(session: &Session) {
    wired(session, "follow.tscn");
    let before = session.project.read("follow.tscn");
    session.call("node_rename", json!({"scene_path": "follow.tscn", "node_path": "Hero", "new_name": "Héro 世"}));
    assert_eq!(session.project.read("follow.tscn"), before.replace("Hero", "Héro 世"));
    session.batch(json!([
        ["animation_create", {"resource_path": "spin.tres", "length": 1, "scene_path": "follow.tscn", "node_path": "Player"}],
        ["animation_add_track", {"resource_path": "spin.tres", "node_path": "Héro 世:rotation", "track_type": "value", "keyframes": [{"time": 0, "value": 0}]}],
    ]));
    let moved =
        json!({"scene_path": "follow.tscn", "node_path": "Héro 世", "new_parent_path": "Stage", "new_name": "Star"});
    assert_eq!(session.call("node_reparent", moved)["new_path"], "Stage/Star");
    let expected = [
        "hero = NodePath(\"Stage/Star\")",
        "hero = NodePath(\"..\")",
        "[NodePath(\"Stage/Star/Hat\"), NodePath(\"Stage\")]",
        "NodePath(\"Stage/Star/Hat:position\")",
        "from=\"Stage/Star\" to=\".\"",
        "from=\"Stage\" to=\"Stage/Star/Hat\"",
        "[node name=\"Coin\" parent=\"Stage/Star\" instance=ExtResource(\"2\")]",
    ];
    assert_has(&session.project.read("follow.tscn"), &expected);
    assert_has(&session.project.read("spin.tres"), &["NodePath(\"Stage/Star:rotation\")"]);
}

pub fn a_removed_node_leaves_nothing_behind(session: &Session) {
    wired(session, "remove.tscn");
    let result = session.call("node_remove", json!({"scene_path": "remove.tscn", "node_path": "Hero"}));
    assert_eq!(result["children_removed"], 3);
    assert_has(&result["notes"].to_string(), &["`hero` of .", "`bob`"]);
    let text = session.project.read("remove.tscn");
    assert!(!text.contains("[connection") && !text.contains("coin.tscn") && !text.contains("hero"), "{text}");
}

pub fn references_that_cannot_be_updated_are_reported(session: &Session) {
    session
        .project
        .write("named.gd", "extends Node2D\n@onready var hat: Node2D = $Hat\n@onready var other: Node = $Hatch\n");
    session
        .scene("named.tscn", &scripted("named.gd", "Node2D", "\n[node name=\"Hat\" type=\"Node2D\" parent=\".\"]\n"));
    session.call("scene_create", json!({"scene_path": "heir.tscn", "inherits": "named.tscn"}));
    session.set("heir.tscn", "Hat", json!({"z_index": 1}));
    let result =
        session.call("node_rename", json!({"scene_path": "named.tscn", "node_path": "Hat", "new_name": "Cap"}));
    assert_eq!(result["notes"], json!(["These may still name `Hat`: res://named.gd:2, res://heir.tscn:7."]));
}

pub fn a_built_in_animation_is_edited(session: &Session) {
    wired(session, "inner.tscn");
    let before = session.project.read("inner.tscn");
    let keyframes = json!([{"time": 0, "value": false}]);
    let track = json!({"resource_path": "inner.tscn::bob", "node_path": "Stage:visible", "track_type": "value", "keyframes": keyframes});
    session.call("animation_add_track", track);
    assert_has(&session.project.read("inner.tscn"), &["tracks/1/path = NodePath(\"Stage:visible\")"]);
    assert_eq!(
        session.call("animation_read", json!({"resource_path": "inner.tscn::Player/bob"}))["tracks"][1]["keyframes"],
        keyframes
    );
    session.refuses("animation_read", json!({"resource_path": "inner.tscn"}), "Player/bob");
    session.call("animation_remove_track", json!({"resource_path": "inner.tscn::bob", "track_index": 1}));
    assert_eq!(session.project.read("inner.tscn"), before);
}

pub fn a_duplicate_has_its_children_and_connections(session: &Session) {
    wired(session, "twice.tscn");
    let copy = || session.call("node_duplicate", json!({"scene_path": "twice.tscn", "node_path": "Hero"}));
    let lines = session.lines_changed("twice.tscn", copy).join("\n");
    assert_has(
        &lines,
        &["+hero = NodePath(\"../Stage\")", "name=\"Coin\" parent=\"Hero2\"", "from=\"Hero2\" to=\".\"", "[false]"],
    );
    assert!(!lines.contains("\n-") && !lines.contains("z_index") && !lines.contains("Sprite"), "{lines}");
    session.call("node_move", json!({"scene_path": "twice.tscn", "node_path": "Hero", "index": -1}));
    let order: Vec<_> = session
        .project
        .read("twice.tscn")
        .lines()
        .filter(|line| line.contains("parent=\".\""))
        .map(|line| line.split('"').nth(1).unwrap().to_owned())
        .collect();
    assert_eq!(order, ["Hero2", "Stage", "Player", "Hero"]);
}

pub fn groups_scripts_and_connections_are_stored(session: &Session) {
    let scene = "hung.tscn";
    session
        .project
        .write("hung.gd", "extends Node2D\n@export var speed := 1\nfunc hit(at: Vector2) -> void:\n\tposition = at\n");
    session.scene(scene, PLAIN);
    let ends = json!({"scene_path": scene, "source_path": "B", "signal_name": "timeout", "target_path": "A", "method_name": "hit"});
    let mut bound = ends.clone();
    (bound["binds"], bound["flags"]) = (json!([[3, 4]]), json!(1));
    session.batch(json!([
        ["node_set_script", {"scene_path": scene, "node_path": "A", "script_path": "hung.gd"}],
        ["node_set_properties", {"scene_path": scene, "node_path": "A", "properties": {"speed": 4}}],
        ["node_set_groups", {"scene_path": scene, "node_path": "A", "add": ["foes", "loud"]}],
        ["node_set_meta", {"scene_path": scene, "node_path": "A", "meta": {"tier": 2}}],
        ["signal_connect", bound],
    ]));
    let expected = ["groups=[\"foes\", \"loud\"]", "speed = 4", "metadata/tier = 2", "flags=3 binds= [Vector2(3, 4)]"];
    assert_has(&session.project.read(scene), &expected);
    let listed = session.call("signal_list", json!({"scene_path": scene, "node_path": "A"}));
    assert_eq!(listed["connections"][0]["binds"], json!(["Vector2(3, 4)"]));
    let wanted = json!({"scene_path": scene, "class_name": "CanvasItem", "group": "foes", "property": "speed", "property_value": 4});
    assert_eq!(session.call("node_find", wanted)["results"][0]["node_path"], "A");
    session.batch(json!([
        ["signal_disconnect", ends],
        ["node_set_meta", {"scene_path": scene, "node_path": "A", "meta": {"tier": null}}],
        ["node_set_groups", {"scene_path": scene, "node_path": "A", "remove": ["foes", "loud"]}],
        ["node_set_script", {"scene_path": scene, "node_path": "A"}],
    ]));
    assert_eq!(session.project.read(scene), PLAIN);
}
