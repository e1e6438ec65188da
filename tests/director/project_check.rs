//! Tests the errors and warnings that `project_reload` reports.

use theatre_harness::json;

use crate::fixtures::{PLAIN, scripted};
use crate::session::Session;

#[test]
fn every_fault_is_placed_and_none_is_invented() {
    let session = Session::headless();
    let project = &session.project;
    project.expect_error("");
    project.write("project.godot", "config_version=5\n\n[autoload]\n\nState=\"*res://state.gd\"\n");
    project.write("state.gd", "extends Node\nvar score := 0\nvar hero: Hero\n");
    project.write("hero.gd", "class_name Hero\nextends Node2D\nfunc win() -> void:\n\tState.score += 1\n");
    project.write(
        "hero.tscn",
        scripted("hero.gd", "Node2D", "\n[connection signal=\"ready\" from=\".\" to=\".\" method=\"win\"]\n"),
    );
    project.write("fine.gdshader", "shader_type canvas_item;\n");
    let faults = || {
        let result = session.call("project_reload", json!({}));
        assert_eq!(result["warnings"], json!([]));
        assert_eq!(result["result"] == "ok", result["errors"] == json!([]));
        let errors = result["errors"].as_array().unwrap().iter();
        errors.map(|error| format!("{}:{}", error["file"].as_str().unwrap(), error["line"])).collect::<Vec<_>>()
    };
    assert_eq!(faults(), [""; 0]);

    // The running editor has not yet seen this class and this autoload.
    project.write("boss.gd", "class_name Boss\nextends Hero\nfunc lose() -> void:\n\tLate.boss = self\n");
    project.write("late.gd", "extends Node\nvar boss: Boss\n");
    session.call("autoload_add", json!({"name": "Late", "script_path": "late.gd"}));
    assert_eq!(faults(), [""; 0]);

    project.write("syntax.gd", "extends Node\n\nfunc (:\n");
    project.write("types.gd", "extends Node\nvar a: int = \"a\"\nvar b := preload(\"res://gone.png\")\n");
    project.write("bad.gdshader", "shader_type canvas_item;\nvoid fragment() {\n\tCOLOR = nope;\n}\n");
    project.write("lost.tscn", scripted("gone.gd", "Node", ""));
    project.write("garbled.tscn", PLAIN.replace("Vector2", "Vektor2"));
    project.write("hero.gd", "class_name Hero\nextends Node2D\n");
    project.write(
        "project.godot",
        project.read("project.godot") + "\n[application]\n\nrun/main_scene=\"res://gone.tscn\"\n",
    );
    let mut found = faults();
    found.dedup();
    let expected = [
        "bad.gdshader:3",
        "garbled.tscn:6",
        "hero.tscn:8",
        "lost.tscn:3",
        "project.godot:10",
        "syntax.gd:3",
        "types.gd:2",
        "types.gd:3",
    ];
    assert_eq!(found, expected.map(|place| format!("res://{place}")));

    project.write("syntax.gd", "extends Node\n");
    assert!(!faults().iter().any(|place| place.contains("syntax")));
}

const ACTOR: &str = "extends CharacterBody2D
@export_file var next: String
@export var friend: NodePath
@onready var sprite := $Sprit
@onready var label := %Sprite
func _process(_delta: float) -> void:
	Input.get_axis(&\"ui_left\", &\"ui_rigt\")
	get_tree().call_group(\"enemys\", \"hide\")
	get_tree().get_nodes_in_group(\"late\")
	add_to_group(\"late\")
	print($Sprite, $\"../Sibling\", $Made, get_node_or_null(\"Maybe\"), $Maybe)
	var made := Node.new()
	made.name = \"Made\"
";

const ACTOR_SCENE: &str = r#"[gd_scene format=3]

[ext_resource type="Script" path="res://actor.gd" id="1"]

[sub_resource type="Animation" id="walk"]
tracks/0/type = "value"
tracks/0/path = NodePath("Sprit:fram")
tracks/1/type = "value"
tracks/1/path = NodePath("Sprite:fram")
tracks/2/type = "value"
tracks/2/path = NodePath("Sprite:position:x")

[sub_resource type="AnimationLibrary" id="all"]
_data = {&"walk": SubResource("walk")}

[node name="Actor" type="CharacterBody2D" groups=["enemies"]]
script = ExtResource("1")
next = "res://gone.tscn"
friend = NodePath("Nobody")

[node name="Sprite" type="Sprite2D" parent="."]

[node name="Shape" type="CollisionShape2D" parent="."]

[node name="Bare" type="StaticBody2D" parent="."]

[node name="Moves" type="AnimationPlayer" parent="."]
libraries = {&"": SubResource("all")}
"#;

fn what_will_go_wrong_is_a_warning(session: &Session) {
    session.scene("plain.tscn", PLAIN);
    session.project.write("actor.gd", ACTOR).write("actor.tscn", ACTOR_SCENE);
    let result = session.call("project_reload", json!({}));
    assert_eq!((&result["result"], &result["errors"]), (&json!("warnings"), &json!([])));
    let expected = [
        ("actor.gd", 4, "`Sprite`?"),
        ("actor.gd", 5, "unique_name_in_owner"),
        ("actor.gd", 7, "`ui_right`"),
        ("actor.gd", 8, "`enemies`?"),
        ("actor.tscn", 7, "no node `Sprit`"),
        ("actor.tscn", 9, "no property `fram`"),
        ("actor.tscn", 18, "res://gone.tscn"),
        ("actor.tscn", 19, "`Nobody`"),
        ("actor.tscn", 23, "A shape must be provided"),
        ("actor.tscn", 25, "has no shape"),
    ];
    let warnings = result["warnings"].as_array().unwrap();
    assert_eq!(warnings.len(), expected.len(), "{warnings:#?}");
    for (warning, (file, line, words)) in warnings.iter().zip(expected) {
        assert_eq!((&warning["file"], &warning["line"]), (&json!(format!("res://{file}")), &json!(line)));
        assert!(warning["message"].as_str().unwrap().contains(words), "{warning}");
    }
}

#[test]
fn warnings_are_found_headless() {
    what_will_go_wrong_is_a_warning(&Session::headless());
}

#[test]
fn warnings_are_found_without_disturbing_a_person() {
    let session = Session::with_open_editor();
    what_will_go_wrong_is_a_warning(&session);
    assert_eq!(session.person("[root.name, root == get_tree().edited_scene_root]"), json!(["Root", true]));
    assert_eq!(session.call("editor_status", json!({}))["unsaved_scenes"], json!(null));
}
