//! Working beside a person.

use theatre_harness::{Project, eventually, json};

use crate::checks::checks;
use crate::fixtures::PLAIN;
use crate::nodes::wired;
use crate::studio::Studio;

checks!(in_an_open_editor: editor_opened_after_a_headless_one => [
    an_edit_is_one_undo_step,
    unsaved_changes_are_never_overwritten,
    a_closed_file_is_undone_too,
    a_scene_in_another_tab_is_edited,
    another_project_gets_its_own_editor,
]);

fn editor_opened_after_a_headless_one() -> Studio {
    let mut studio = Studio::headless();
    assert_eq!(studio.call("editor_status", json!({}))["editor_connected"], false);
    let headless = studio.project.engine_pids()[0];
    studio.open_editor();
    eventually("the headless editor to quit", || (!studio.project.engine_pids().contains(&headless)).then_some(()));
    studio
}

fn an_edit_is_one_undo_step(studio: &Studio) {
    wired(studio, "undo.tscn");
    let read = || studio.call("scene_read", json!({"scene_path": "undo.tscn"}))["root"].take();
    let connections = || studio.call("signal_list", json!({"scene_path": "undo.tscn"}))["connections"].take();
    let before = (read(), connections());
    let result = studio.batch(json!([
        ["node_add", {"scene_path": "undo.tscn", "node_type": "Label", "node_name": "Sign", "properties": {"text": "Hi"}}],
        ["node_reparent", {"scene_path": "undo.tscn", "node_path": "Hero", "new_parent_path": "Sign"}],
        ["node_remove", {"scene_path": "undo.tscn", "node_path": "Stage"}],
        ["node_set_properties", {"scene_path": "undo.tscn", "node_path": ".", "properties": {"position": [7, 8]}}],
    ]));
    assert_eq!((&result["saved"], &result["undoable"]), (&json!(true), &json!(true)));
    assert_eq!(studio.person("root.get_node(\"Sign\").text"), "Hi");
    let unsaved = || studio.call("editor_status", json!({}))["unsaved_scenes"].take();
    assert_eq!(unsaved(), json!(null));
    let after = (read(), connections());
    assert_eq!(studio.person("choose(\"Undo\")"), true);
    assert_eq!((read(), connections()), before);
    assert_eq!(unsaved(), json!(["res://undo.tscn"]));
    studio.person("choose(\"Redo\")");
    assert_eq!((read(), connections()), after);
}

fn unsaved_changes_are_never_overwritten(studio: &Studio) {
    studio.scene("theirs.tscn", PLAIN);
    studio.person("change(root, \"z_index\", 9)");
    let result = studio.set("theirs.tscn", "A", json!({"z_index": 2}));
    assert_eq!(result["saved"], false);
    assert!(result["notes"][0].as_str().unwrap().contains("unsaved changes"), "{result}");
    assert_eq!(studio.project.read("theirs.tscn"), PLAIN);
    studio.person("editor.save_scene_as(\"res://theirs.tscn\", false)");
    assert_eq!(studio.stored("theirs.tscn", ".")["z_index"], 9);
    assert_eq!(studio.stored("theirs.tscn", "A")["z_index"], 2);
    assert_eq!(studio.set("theirs.tscn", "A", json!({"z_index": 3}))["saved"], true);
    // Their save has not cost them their history.
    (0..3).for_each(|_| drop(studio.person("choose(\"Undo\")")));
    assert_eq!(studio.person("[root.z_index, root.get_node(\"A\").z_index]"), json!([0, 0]));
}

fn a_closed_file_is_undone_too(studio: &Studio) {
    studio.project.write("closed.tscn", PLAIN);
    assert_eq!(studio.set("closed.tscn", "A", json!({"z_index": 2}))["undoable"], true);
    studio.person("choose(\"Undo\")");
    assert_eq!(studio.project.read("closed.tscn"), PLAIN);

    studio.scene("user.tscn", PLAIN);
    studio.call("material_create", json!({"resource_path": "ink.tres", "material_type": "CanvasItemMaterial"}));
    studio.set("user.tscn", ".", json!({"material": "ink.tres"}));
    let blend = |mode| json!({"resource_path": "ink.tres", "properties": {"blend_mode": mode}});
    studio.call("resource_set_properties", blend("add"));
    assert_eq!(studio.person("root.material.blend_mode"), 1);
    studio.person("change(root.material, \"light_mode\", 1)");
    studio.refuses("resource_set_properties", blend("mix"), "unsaved changes");
    let is_marked = "not editor.has_method(\"is_object_edited\") or editor.is_object_edited(root.material)";
    assert_eq!(studio.person(is_marked), true, "their Ctrl+S still saves it");
    studio.person("save(root.material)");
    studio.person("change(root.material, \"light_mode\", 2)");
    studio.refuses("resource_set_properties", blend("mix"), "unsaved changes");
    assert_eq!(studio.person("root.material.light_mode"), 2);
}

fn a_scene_in_another_tab_is_edited(studio: &Studio) {
    studio.scene("behind.tscn", PLAIN);
    studio.scene("front.tscn", PLAIN);
    assert_eq!(studio.set("behind.tscn", "A", json!({"z_index": 2}))["saved"], true);
    assert_eq!(studio.call("editor_status", json!({}))["active_scene"], "res://front.tscn");
    studio.show("behind.tscn");
    assert_eq!(studio.person("root.get_node(\"A\").z_index"), 2);
    studio.person("choose(\"Undo\")");
    assert_eq!(studio.person("root.get_node(\"A\").z_index"), 0);
}

fn another_project_gets_its_own_editor(studio: &Studio) {
    studio.scene("same.tscn", PLAIN);
    let other = Project::blank();
    other.write("same.tscn", PLAIN);
    studio.call("node_remove", json!({"project_path": other.root(), "scene_path": "same.tscn", "node_path": "B"}));
    assert!(!other.read("same.tscn").contains("Timer"));
    assert_eq!(studio.project.read("same.tscn"), PLAIN);
    assert_eq!(studio.person("root.has_node(\"B\")"), true);
}
