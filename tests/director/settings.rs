//! `project.godot`, uids and the class reference.

use theatre_harness::json;

use crate::fixtures::PLAIN;
use crate::session::Session;

pub fn settings_change_line_by_line(session: &Session) {
    let original = "\u{feff}; Mine.\r\nconfig_version=5\r\n\r\n[application]\r\n\r\nconfig/name=\"A\" ; why\r\nconfig/features=PackedStringArray(\"4.2\")\r\n";
    session.project.write("project.godot", original).write("state.gd", "extends Node\n");
    let get = |keys| session.call("project_settings_get", json!({"keys": keys}))["settings"].take();
    assert_eq!(get(json!(["application/config/name"])), json!({"application/config/name": "A"}));
    let rename = || session.call("project_settings_set", json!({"settings": {"application/config/name": "B"}}));
    assert_eq!(
        session.lines_changed("project.godot", rename),
        ["-config/name=\"A\" ; why\r", "+config/name=\"B\" ; why\r"]
    );
    session.batch(json!([
        ["project_settings_set", {"settings": {"physics/2d/default_gravity_vector": [0, -1], "game/lives": 3}}],
        ["autoload_add", {"name": "State", "script_path": "state.gd"}],
        ["physics_set_layer_names", {"layer_type": "2d_physics", "layers": {"2": "foes"}}],
        ["input_action_set", {"name": "jump", "events": ["KEY_SPACE", "Ctrl+s", "mouse:left", "joy:a", "axis:left_y-"]}],
    ]));
    let text = session.project.read("project.godot");
    let expected = [
        "Vector2(0, -1)",
        "lives=3",
        "State=\"*res://state.gd\"",
        "2d_physics/layer_2=\"foes\"",
        "\"physical_keycode\":32",
        "\"ctrl_pressed\":true",
        "\"axis_value\":-1.0",
    ];
    assert!(expected.iter().all(|part| text.contains(part)) && !text.replace("\r\n", "").contains('\n'), "{text}");
    let printed = get(json!(["input/jump"]));
    assert_eq!(session.call("project_settings_set", json!({"settings": printed}))["diff"], "");
    session.refuses(
        "project_settings_set",
        json!({"settings": {"display/window/size/viewport_widht": 9}}),
        "viewport_width",
    );
    session.refuses(
        "project_settings_set",
        json!({"settings": {"display/window/size/viewport_width": "wide"}}),
        "whole number",
    );
    session.refuses("input_action_set", json!({"name": "jump", "events": ["KEY_NOPE"]}), "KEY_NOPE");
    session.refuses("physics_set_layer_names", json!({"layer_type": "2d_physics", "layers": {"33": "x"}}), "1 to 32");
    session.refuses(
        "project_settings_set",
        json!({"settings": {"application/run/main_scene": "nope.tscn"}}),
        "file_not_found",
    );
    session.refuses("autoload_remove", json!({"name": "Stat"}), "State");
    session.batch(json!([
        ["project_settings_set", {"settings": {"physics/2d/default_gravity_vector": null, "game/lives": null, "application/config/name": "A"}}],
        ["autoload_remove", {"name": "State"}],
        ["physics_set_layer_names", {"layer_type": "2d_physics", "layers": {"2": ""}}],
        ["input_action_set", {"name": "jump", "events": []}],
    ]));
    assert_eq!(session.project.read("project.godot"), original);
}

pub fn uids_are_given_on_request(session: &Session) {
    session.project.write("ids/a.tscn", PLAIN).write("ids/a.gd", "extends Node\n");
    session.refuses("uid_get", json!({"file_path": "ids/a.gd"}), "uid_update_project");
    let update = || session.call("uid_update_project", json!({"directory": "ids"}));
    let lines = session.lines_changed("ids/a.tscn", || assert_eq!(update()["uids_registered"], 2));
    let uid = |path: &str| session.call("uid_get", json!({"file_path": path}))["uid"].as_str().unwrap().to_owned();
    assert_eq!(
        lines,
        ["-[gd_scene format=3]".to_owned(), format!("+[gd_scene format=3 uid=\"{}\"]", uid("ids/a.tscn"))]
    );
    assert_eq!(session.project.read("ids/a.gd.uid").trim(), uid("ids/a.gd"));
    assert_eq!(update()["uids_registered"], 0);
}

pub fn classes_are_described(session: &Session) {
    let script = "class_name Foe\nextends Timer\nsignal died(by: Node)\nenum Mood {CALM, CROSS}\n@export var mood := Mood.CROSS\nfunc hurt(amount := 1) -> bool:\n\treturn amount > 0\n";
    session.project.write("foe.gd", script);
    let describe = |class, member| {
        let mut described = session.call("class_describe", json!({"class_name": class, "member": member}));
        described["budget"].take();
        described
    };
    insta::assert_json_snapshot!("class_describe", describe("Foe", ""));
    assert_eq!(describe("Foe", "wait")["properties"], json!(["wait_time: float = 1.0"]));
    session.refuses("class_describe", json!({"class_name": "KinematicBody2D"}), "Body2D");
}
