//! Tests edits in an editor that a person has open.

use theatre_harness::{Project, eventually, json};

use crate::checks::checks;
use crate::fixtures::PLAIN;
use crate::nodes::wired;
use crate::session::Session;

checks!(in_an_open_editor: editor_opened_after_a_headless_one => [
    an_edit_is_one_undo_step,
    unsaved_changes_are_never_overwritten,
    a_closed_file_is_undone_too,
    a_scene_in_another_tab_is_edited,
    another_project_gets_its_own_editor,
]);

fn editor_opened_after_a_headless_one() -> Session {
    let mut session = Session::headless();
    assert_eq!(session.call("editor_status", json!({}))["editor_connected"], false);
    let headless = session.project.engine_pids()[0];
    session.open_editor();
    eventually("the headless editor to quit", || (!session.project.engine_pids().contains(&headless)).then_some(()));
    session
}

fn an_edit_is_one_undo_step(session: &Session) {
    wired(session, "undo.tscn");
    let read = || session.call("scene_read", json!({"scene_path": "undo.tscn"}))["root"].take();
    let connections = || session.call("signal_list", json!({"scene_path": "undo.tscn"}))["connections"].take();
    let before = (read(), connections());
    let result = session.batch(json!([
        ["node_add", {"scene_path": "undo.tscn", "node_type": "Label", "node_name": "Sign", "properties": {"text": "Hi"}}],
        ["node_reparent", {"scene_path": "undo.tscn", "node_path": "Hero", "new_parent_path": "Sign"}],
        ["node_remove", {"scene_path": "undo.tscn", "node_path": "Stage"}],
        ["node_set_properties", {"scene_path": "undo.tscn", "node_path": ".", "properties": {"position": [7, 8]}}],
    ]));
    assert_eq!((&result["saved"], &result["undoable"]), (&json!(true), &json!(true)));
    assert_eq!(session.person("root.get_node(\"Sign\").text"), "Hi");
    let unsaved = || session.call("editor_status", json!({}))["unsaved_scenes"].take();
    assert_eq!(unsaved(), json!(null));
    let after = (read(), connections());
    assert_eq!(session.person("choose(\"Undo\")"), true);
    assert_eq!((read(), connections()), before);
    assert_eq!(unsaved(), json!(["res://undo.tscn"]));
    session.person("choose(\"Redo\")");
    assert_eq!((read(), connections()), after);
}

fn unsaved_changes_are_never_overwritten(session: &Session) {
    session.scene("theirs.tscn", PLAIN);
    session.person("change(root, \"z_index\", 9)");
    let result = session.set("theirs.tscn", "A", json!({"z_index": 2}));
    assert_eq!(result["saved"], false);
    assert!(result["notes"][0].as_str().unwrap().contains("unsaved changes"), "{result}");
    assert_eq!(session.project.read("theirs.tscn"), PLAIN);
    session.person("editor.save_scene_as(\"res://theirs.tscn\", false)");
    assert_eq!(session.stored("theirs.tscn", ".")["z_index"], 9);
    assert_eq!(session.stored("theirs.tscn", "A")["z_index"], 2);
    assert_eq!(session.set("theirs.tscn", "A", json!({"z_index": 3}))["saved"], true);
    // The person's undo history survives their save.
    (0..3).for_each(|_| drop(session.person("choose(\"Undo\")")));
    assert_eq!(session.person("[root.z_index, root.get_node(\"A\").z_index]"), json!([0, 0]));
}

fn a_closed_file_is_undone_too(session: &Session) {
    session.project.write("closed.tscn", PLAIN);
    assert_eq!(session.set("closed.tscn", "A", json!({"z_index": 2}))["undoable"], true);
    session.person("choose(\"Undo\")");
    assert_eq!(session.project.read("closed.tscn"), PLAIN);

    session.scene("user.tscn", PLAIN);
    session.call("material_create", json!({"resource_path": "ink.tres", "material_type": "CanvasItemMaterial"}));
    session.set("user.tscn", ".", json!({"material": "ink.tres"}));
    let blend = |mode| json!({"resource_path": "ink.tres", "properties": {"blend_mode": mode}});
    session.call("resource_set_properties", blend("add"));
    assert_eq!(session.person("root.material.blend_mode"), 1);
    session.person("change(root.material, \"light_mode\", 1)");
    session.refuses("resource_set_properties", blend("mix"), "unsaved changes");
    let is_marked = "not editor.has_method(\"is_object_edited\") or editor.is_object_edited(root.material)";
    assert_eq!(session.person(is_marked), true, "their Ctrl+S still saves it");
    session.person("save(root.material)");
    session.person("change(root.material, \"light_mode\", 2)");
    session.refuses("resource_set_properties", blend("mix"), "unsaved changes");
    assert_eq!(session.person("root.material.light_mode"), 2);
}

fn a_scene_in_another_tab_is_edited(session: &Session) {
    session.scene("behind.tscn", PLAIN);
    session.scene("front.tscn", PLAIN);
    assert_eq!(session.set("behind.tscn", "A", json!({"z_index": 2}))["saved"], true);
    assert_eq!(session.call("editor_status", json!({}))["active_scene"], "res://front.tscn");
    session.show("behind.tscn");
    assert_eq!(session.person("root.get_node(\"A\").z_index"), 2);
    session.person("choose(\"Undo\")");
    assert_eq!(session.person("root.get_node(\"A\").z_index"), 0);
}

fn another_project_gets_its_own_editor(session: &Session) {
    session.scene("same.tscn", PLAIN);
    let other = Project::blank();
    other.write("same.tscn", PLAIN);
    session.call("node_remove", json!({"project_path": other.root(), "scene_path": "same.tscn", "node_path": "B"}));
    assert!(!other.read("same.tscn").contains("Timer"));
    assert_eq!(session.project.read("same.tscn"), PLAIN);
    assert_eq!(session.person("root.has_node(\"B\")"), true);
}
