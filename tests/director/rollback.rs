//! A failed edit must change nothing, and an edit must store only what was asked for.

use theatre_harness::json;

use crate::fixtures::{PLAIN, scripted};
use crate::nodes::wired;
use crate::session::{Session, operations};

pub fn a_failed_step_leaves_animations_and_files_as_they_were(session: &Session) {
    wired(session, "taken.tscn");
    let track = |value| json!({"resource_path": "taken.tscn::bob", "node_path": "Stage", "track_type": "position_3d", "keyframes": [{"time": 0, "value": value}]});
    let steps = operations(json!([
        ["animation_add_track", track(json!([1, 2, 3]))],
        ["animation_add_track", track(json!("abc"))],
        ["resource_create", {"resource_path": "kept.tres", "resource_type": "CircleShape2D", "properties": {"radius": 3}}],
        ["resource_create", {"resource_path": "kept.tres", "resource_type": "BoxMesh", "overwrite": true, "properties": {"sise": 1}}],
    ]));
    let tracks = || {
        session.call("animation_read", json!({"resource_path": "taken.tscn::bob"}))["tracks"]
            .as_array()
            .map_or(0, Vec::len)
    };
    session.call("batch", json!({"operations": steps, "stop_on_error": false, "dry_run": true}));
    assert_eq!(tracks(), 1);
    assert_eq!(session.call("batch", json!({"operations": steps, "stop_on_error": false}))["failed"], 2);
    assert_eq!(tracks(), 2);
    assert!(session.project.read("kept.tres").contains("radius = 3.0"));
}

pub fn the_helpers_of_a_tool_script_are_not_stored(session: &Session) {
    session.project.write("maker.gd", "@tool\nextends Node2D\nfunc _init() -> void:\n\tadd_child(Marker2D.new())\n");
    session.project.write("maker.tscn", scripted("maker.gd", "Node2D", ""));
    session.scene("helped.tscn", PLAIN);
    session.batch(json!([
        ["scene_add_instance", {"scene_path": "helped.tscn", "instance_scene": "maker.tscn", "node_name": "It's a maker"}],
        ["node_duplicate", {"scene_path": "helped.tscn", "node_path": "It's a maker"}],
    ]));
    let text = session.project.read("helped.tscn");
    assert!(text.matches("instance=").count() == 2 && !text.contains("Marker2D"), "{text}");
}

pub fn a_change_that_a_file_cannot_store_is_refused(session: &Session) {
    let values = "theme_override_constants/outline_size = 2\nmetadata/mood = 1\n";
    session.project.write("sign.tscn", format!("[gd_scene format=3]\n\n[node name=\"Sign\" type=\"Label\"]\n{values}"));
    session.scene("unsaid.tscn", PLAIN);
    session.call("scene_add_instance", json!({"scene_path": "unsaid.tscn", "instance_scene": "sign.tscn"}));
    let on = |node: &str, key: &str, value| json!({"scene_path": "unsaid.tscn", "node_path": node, key: value});
    session.refuses("node_set_meta", on("Sign", "meta", json!({"mood": null})), "another scene");
    let outline = json!({"theme_override_constants/outline_size": null});
    session.refuses("node_set_properties", on("Sign", "properties", outline), "another scene");
    let timer = json!({"paused": true, "wait_time": 2});
    session.refuses("node_set_properties", on("B", "properties", timer), "does not store `paused`");
}
