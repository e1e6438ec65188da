//! `project_reload`.

use theatre_harness::json;

use crate::fixtures::{PLAIN, scripted};
use crate::studio::Studio;

#[test]
fn every_fault_is_placed_and_none_is_invented() {
    let studio = Studio::headless();
    let project = &studio.project;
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
        let result = studio.call("project_reload", json!({}));
        assert_eq!(result["warnings"], json!([]));
        assert_eq!(result["result"] == "ok", result["errors"] == json!([]));
        let errors = result["errors"].as_array().unwrap().iter();
        errors.map(|error| format!("{}:{}", error["file"].as_str().unwrap(), error["line"])).collect::<Vec<_>>()
    };
    assert_eq!(faults(), [""; 0]);

    // A class and an autoload that the running editor has not seen.
    project.write("boss.gd", "class_name Boss\nextends Hero\nfunc lose() -> void:\n\tLate.boss = self\n");
    project.write("late.gd", "extends Node\nvar boss: Boss\n");
    studio.call("autoload_add", json!({"name": "Late", "script_path": "late.gd"}));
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
