//! Tests Director on unusual scene files, and the operations that need no open editor.

use theatre_harness::{Value, json};

use crate::checks::checks;
use crate::fixtures::{PLAIN, level};
use crate::resources::*;
use crate::session::Session;
use crate::settings::*;

checks!(in_a_headless_editor: Session::headless => [
    windows_files_keep_their_form,
    damaged_files_are_not_made_worse,
    a_binary_scene_is_edited,
    a_diff_sees_everything,
    a_large_scene_is_read_in_pages,
    a_batch_builds_on_its_own_files,
    resources_are_made_read_and_copied,
    tiles_are_set_by_the_rectangle,
    a_grid_map_is_built_from_meshes,
    animations_have_every_kind_of_track,
    properties_that_are_not_listed_yet_are_set,
    a_visual_shader_is_wired,
    settings_change_line_by_line,
    uids_are_given_on_request,
    classes_are_described,
]);

#[test]
fn the_tools_keep_to_their_share_of_the_list() {
    let session = Session::headless();
    let mut command = session.project.program(theatre_harness::theatre());
    command.args(["serve", "--only", "director"]);
    let sizes: Vec<_> = theatre_harness::Agent::start(&session.project, command)
        .tools()
        .iter()
        .map(|tool| tool.to_string().len())
        .collect();
    assert!(
        sizes.len() <= 8 && sizes.iter().sum::<usize>() <= 19_000 && sizes.iter().all(|size| *size < 5000),
        "{sizes:?}"
    );
}

fn windows_files_keep_their_form(session: &Session) {
    let path = "my levels/é 世's.tscn";
    session.project.write(path, PLAIN.replace('\n', "\r\n"));
    let changed = session.lines_changed(path, || session.set("my levels\\é 世's.tscn", "A", json!({"z_index": 1})));
    assert_eq!(changed, ["+z_index = 1\r"]);
    // Godot itself cannot read a scene that starts with a byte order mark.
    session.project.expect_error("marked.tscn").write("marked.tscn", format!("\u{feff}{PLAIN}"));
    assert_eq!(
        session.lines_changed("marked.tscn", || session.set("marked.tscn", "A", json!({"z_index": 1}))),
        ["+z_index = 1"]
    );
    std::fs::remove_file(session.project.root().join("marked.tscn")).unwrap();
}

fn damaged_files_are_not_made_worse(session: &Session) {
    session.project.expect_error("gone.png").expect_error("damaged.tscn").expect_error("get_dependencies");
    let missing = "[ext_resource type=\"Texture2D\" path=\"res://gone.png\" id=\"1\"]";
    let text = format!(
        "[gd_scene format=3]\n\n{missing}\n\n[node name=\"Root\" type=\"Sprite2D\"]\ntexture = ExtResource(\"1\")\nfuture = 1\n"
    );
    session.project.write("damaged.tscn", text);
    assert_eq!(
        session.lines_changed("damaged.tscn", || session.set("damaged.tscn", ".", json!({"z_index": 1}))),
        ["+z_index = 1"]
    );
    session.project.write("damaged.tscn", PLAIN.replace("position", "<<<<<<< HEAD\nposition"));
    let error = session.fail("node_remove", json!({"scene_path": "damaged.tscn", "node_path": "B"}));
    assert_eq!(error["message"], "res://damaged.tscn, line 6: a merge conflict is not resolved.");
    std::fs::remove_file(session.project.root().join("damaged.tscn")).unwrap();
}

fn a_binary_scene_is_edited(session: &Session) {
    let uid = session.call("scene_create", json!({"scene_path": "packed.scn", "root_type": "Node2D"}))["uid"].take();
    assert!(
        session.set("packed.scn", ".", json!({"z_index": 2}))["diff"].as_str().unwrap().ends_with("+z_index = 2\n")
    );
    assert_eq!(session.call("scene_read", json!({"scene_path": uid}))["root"]["properties"], json!({"z_index": 2}));
    assert_eq!(session.call("uid_get", json!({"file_path": "packed.scn"}))["uid"], uid);
    let listed = session.call("scene_list", json!({"pattern": "*.scn"}));
    assert_eq!(listed["scenes"], json!([{"path": "res://packed.scn", "root_type": "Node2D", "node_count": 1}]));
}

fn a_diff_sees_everything(session: &Session) {
    let scene = "git.tscn";
    level(session, scene);
    for arguments in ["init -q", "add git.tscn", "-c user.name=a -c user.email=a@example.com commit -qm level"] {
        assert!(session.project.program("git").args(arguments.split(' ')).status().unwrap().success());
    }
    session.batch(json!([
        ["node_add", {"scene_path": scene, "node_type": "Timer", "node_name": "Clock"}],
        ["node_reparent", {"scene_path": scene, "node_path": "Coin", "new_parent_path": "Clock"}],
        ["node_set_groups", {"scene_path": scene, "node_path": ".", "add": ["levels"]}],
        ["node_set_properties", {"scene_path": scene, "node_path": ".", "properties": {"z_index": 1, "material:shader_parameter/glow": 0.5}}],
        ["signal_connect", {"scene_path": scene, "source_path": "Clock", "signal_name": "timeout", "target_path": ".", "method_name": "show"}],
    ]));
    let mut diff = session.call("scene_diff", json!({"scene_a": "HEAD:res://git.tscn", "scene_b": scene}));
    diff["budget"].take();
    insta::assert_json_snapshot!("scene_diff", diff);
    assert_eq!(
        session.fail("scene_diff", json!({"scene_a": "nope:git.tscn", "scene_b": scene}))["code"],
        "file_not_found"
    );
}

fn a_large_scene_is_read_in_pages(session: &Session) {
    let nodes = (0..10_000).map(|n| format!("\n[node name=\"N{n}\" type=\"Node\" parent=\".\"]\n"));
    session.project.write("large.tscn", format!("{PLAIN}{}", String::from_iter(nodes)));
    let (mut arguments, mut names) = (json!({"scene_path": "large.tscn", "properties": false}), Vec::<Value>::new());
    for _ in 0..3 {
        let page = session.reply("scene_read", arguments.clone());
        assert!(page.tokens() <= 1500 && page.json["pagination"]["total"] == 10_002);
        names.extend(page.json["root"]["children"].as_array().unwrap().iter().map(|child| child["name"].clone()));
        arguments["cursor"] = page.json["pagination"]["cursor"].clone();
    }
    assert!(names[2..].iter().enumerate().all(|(n, name)| *name == format!("N{n}")));
    let steps = (0..1000).map(|n| json!({"operation": "node_set_meta", "params": {"scene_path": "large.tscn", "node_path": format!("N{n}"), "meta": {"n": n}}}));
    let reply = session.reply("batch", json!({"operations": Vec::from_iter(steps)}));
    assert!(reply.json["completed"] == 1000 && reply.tokens() <= 5000, "{} tokens", reply.tokens());
}

fn a_batch_builds_on_its_own_files(session: &Session) {
    session.batch(json!([
        ["scene_create", {"scene_path": "part.tscn", "root_type": "Area2D"}],
        ["scene_create", {"scene_path": "whole.tscn", "root_type": "Node2D"}],
        ["scene_add_instance", {"scene_path": "whole.tscn", "instance_scene": "part.tscn", "property_overrides": {"z_index": 1}}],
        ["node_add", {"scene_path": "part.tscn", "node_type": "Timer", "node_name": "Late"}],
        ["physics_set_layers", {"scene_path": "part.tscn", "node_path": ".", "collision_layer": 4294967295u32}],
        ["node_set_properties", {"scene_path": "whole.tscn", "node_path": "Part/Late", "properties": {"one_shot": true}}],
    ]));
    assert_eq!(session.stored("whole.tscn", "Part"), json!({"z_index": 1}));
    assert_eq!(session.stored("whole.tscn", "Part/Late"), json!({"one_shot": true}));
    assert_eq!(session.stored("part.tscn", "."), json!({"collision_layer": 4294967295u32}));
    session.refuses(
        "scene_add_instance",
        json!({"scene_path": "part.tscn", "instance_scene": "whole.tscn"}),
        "contain itself",
    );
}
