//! A write that succeeds must lose no data, with or without an open editor.

use theatre_harness::json;

use crate::checks::checks;
use crate::fixtures::{COIN, PLAIN, level, scripted};
use crate::nodes::*;
use crate::rollback::*;
use crate::session::{Session, operations};
use crate::values::*;

checks!(in_a_headless_editor: Session::headless, in_an_open_editor: Session::with_open_editor => [
    a_position_is_understood_in_every_form,
    a_wrong_value_or_name_is_refused,
    values_are_decoded_by_their_target,
    every_type_reads_back_equal,
    one_property_is_one_line,
    an_inherited_scene_stays_inherited,
    an_instance_takes_overrides_and_keeps_its_nodes,
    references_follow_a_node,
    a_removed_node_leaves_nothing_behind,
    references_that_cannot_be_updated_are_reported,
    a_built_in_animation_is_edited,
    a_duplicate_has_its_children_and_connections,
    groups_scripts_and_connections_are_stored,
    awkward_scripts_keep_their_values,
    a_change_on_disk_is_seen_and_kept,
    mistakes_are_refused,
    a_batch_is_all_or_nothing,
    a_dry_run_changes_nothing,
    a_failed_step_leaves_animations_and_files_as_they_were,
    the_helpers_of_a_tool_script_are_not_stored,
    a_change_that_a_file_cannot_store_is_refused,
]);

fn one_property_is_one_line(session: &Session) {
    level(session, "one.tscn");
    let change = |node, properties| session.lines_changed("one.tscn", || session.set("one.tscn", node, properties));
    assert_eq!(
        change("Coin", json!({"position": [5, 6]})),
        ["-position = Vector2(10, 20)", "+position = Vector2(5, 6)"]
    );
    assert_eq!(change(".", json!({"visible": false})), ["+visible = false"]);
    assert_eq!(change(".", json!({"visible": true})), ["-visible = false"]);
    let glow = change(".", json!({"material:shader_parameter/glow": 0.5}));
    assert_eq!(glow, ["-shader_parameter/glow = 0.75", "+shader_parameter/glow = 0.5"]);
    let result = session.set("one.tscn", "Coin", json!({"z_index": 4}));
    assert_eq!(result["diff"], "--- res://one.tscn\n@@ 19 node name=\"Coin\" parent=\".\"\n+z_index = 4\n");
    assert_eq!(result["saved"], true);
}

fn an_inherited_scene_stays_inherited(session: &Session) {
    session.project.write("coin.tscn", COIN);
    session.call("scene_create", json!({"scene_path": "kinds/gold_coin.tscn", "inherits": "coin.tscn"}));
    let scene = "kinds/gold_coin.tscn";
    session.show(scene);
    session.call(
        "node_add",
        json!({"scene_path": scene, "node_type": "Timer", "node_name": "Fuse", "parent_path": "Sprite"}),
    );
    session.set(scene, "Sprite", json!({"flip_h": true}));
    let text = session.project.read(scene);
    assert!(text.contains("[node name=\"GoldCoin\"") && text.contains("instance=ExtResource("), "{text}");
    assert!(!text.contains("Area2D") && !text.contains("Sprite2D") && !text.contains("[connection"), "{text}");
    let root = &session.call("scene_read", json!({"scene_path": scene}))["root"];
    let fuse = json!([{"name": "Fuse", "type": "Timer"}]);
    let sprite = json!({"name": "Sprite", "type": "Sprite2D", "properties": {"flip_h": true}, "children": fuse});
    assert_eq!((&root["instance"], &root["children"][0]), (&json!("res://coin.tscn"), &sprite));
    session.refuses("node_remove", json!({"scene_path": scene, "node_path": "Sprite"}), "inherited");
}

fn an_instance_takes_overrides_and_keeps_its_nodes(session: &Session) {
    level(session, "ins.tscn");
    session.refuses("node_remove", json!({"scene_path": "ins.tscn", "node_path": "Coin/Sprite"}), "res://coin.tscn");
    session.refuses(
        "node_set_groups",
        json!({"scene_path": "ins.tscn", "node_path": "Coin", "remove": ["loot"]}),
        "another scene",
    );
    let connection = json!({"scene_path": "ins.tscn", "source_path": "Coin", "signal_name": "ready", "target_path": "Coin/Sprite", "method_name": "show"});
    session.refuses("signal_disconnect", connection, "instanced");
    session.set("ins.tscn", "Coin/Sprite", json!({"flip_v": true}));
    assert_eq!(session.stored("ins.tscn", "Coin/Sprite"), json!({"flip_v": true}));
    assert!(session.project.read("ins.tscn").contains("[editable path=\"Coin\"]"));
    assert_eq!(session.project.read("coin.tscn"), COIN);
}

fn awkward_scripts_keep_their_values(session: &Session) {
    session.project.expect_error("broken.gd").write("globals.gd", "extends Node\nvar score := 0\n");
    session.call("autoload_add", json!({"name": "Globals", "script_path": "globals.gd"}));
    let scripts = [
        ("broken", "@export var speed := 1\nfunc (:\n"),
        ("global", "@export var speed := 1\nfunc _init() -> void:\n\tGlobals.score += 1\n"),
        ("setter", "@export var speed := 1:\n\tset(value):\n\t\tspeed = value * 2\n"),
    ];
    for (name, body) in scripts {
        let scene = format!("{name}.tscn");
        session.project.write(format!("{name}.gd"), format!("extends Node2D\n{body}"));
        session.scene(&scene, &scripted(&format!("{name}.gd"), "Node2D", "speed = 7\n"));
        assert_eq!(session.lines_changed(&scene, || session.set(&scene, ".", json!({"z_index": 1}))), ["+z_index = 1"]);
    }
    for scene in ["global.tscn", "setter.tscn"] {
        assert_eq!(
            session.lines_changed(scene, || session.set(scene, ".", json!({"speed": 9}))),
            ["-speed = 7", "+speed = 9"]
        );
    }
}

fn a_change_on_disk_is_seen_and_kept(session: &Session) {
    session.project.write("disk.gd", "extends Node2D\n");
    session.scene("disk.tscn", &scripted("disk.gd", "Node2D", ""));
    session.set("disk.tscn", ".", json!({"z_index": 1}));
    session
        .project
        .write("disk.tscn", session.project.read("disk.tscn") + "\n[node name=\"New\" type=\"Node2D\" parent=\".\"]\n");
    session.project.write("disk.gd", "extends Node2D\n@export var fresh := 0\n");
    session.set("disk.tscn", "New", json!({"z_index": 2}));
    session.set("disk.tscn", ".", json!({"fresh": 3}));
    assert_eq!(session.stored("disk.tscn", "."), json!({"z_index": 1, "script": "res://disk.gd", "fresh": 3}));
    assert_eq!(session.stored("disk.tscn", "New"), json!({"z_index": 2}));
}

fn mistakes_are_refused(session: &Session) {
    session.project.write("body.gd", "extends CharacterBody3D\n");
    session.scene("mistakes.tscn", PLAIN);
    let scene = "mistakes.tscn";
    session.refuses("scene_create", json!({"scene_path": scene, "root_type": "Node"}), "exists already");
    session.refuses("node_add", json!({"scene_path": scene, "node_type": "Node", "node_name": "A"}), "`A2` is free");
    session.refuses("node_add", json!({"scene_path": scene, "node_type": "Sprit2D", "node_name": "C"}), "Sprite2D");
    session.refuses("node_add", json!({"scene_path": scene, "node_type": "Node", "node_name": "a/b"}), "cannot name");
    session.refuses(
        "node_set_script",
        json!({"scene_path": scene, "node_path": "A", "script_path": "body.gd"}),
        "extends CharacterBody3D",
    );
    session.refuses(
        "node_reparent",
        json!({"scene_path": scene, "node_path": "A", "new_parent_path": "A"}),
        "inside itself",
    );
    session.refuses("scene_add_instance", json!({"scene_path": scene, "instance_scene": scene}), "contain itself");
    for outside in [
        "../out.tscn",
        "res://../out.tscn",
        "user://out.tscn",
        session.project.scratch().join("out.tscn").to_str().unwrap(),
    ] {
        session.refuses("scene_create", json!({"scene_path": outside, "root_type": "Node"}), "outside the project");
    }
    session.png("tiles.png", 32, 16);
    session.batch(json!([
        ["tileset_create", {"resource_path": "tiles.tres", "texture": "tiles.png", "tile_size": [16, 16]}],
        ["node_add", {"scene_path": scene, "node_type": "TileMapLayer", "node_name": "Map", "properties": {"tile_set": "tiles.tres"}}],
    ]));
    let cells = json!([{"coords": [0, 0], "source_id": 0, "atlas_coords": [0, 0]}, {"coords": [1, 0], "source_id": 999, "atlas_coords": [0, 0]}]);
    session.refuses(
        "tilemap_set_cells",
        json!({"scene_path": scene, "node_path": "Map", "cells": cells}),
        "no source 999",
    );
    assert_eq!(session.call("tilemap_get_cells", json!({"scene_path": scene, "node_path": "Map"}))["cell_count"], 0);
}

fn a_batch_is_all_or_nothing(session: &Session) {
    session.scene("batch.tscn", PLAIN);
    let steps = operations(json!([
        ["node_add", {"scene_path": "batch.tscn", "node_type": "Node", "node_name": "C"}],
        ["scene_create", {"scene_path": "second.tscn", "root_type": "Node"}],
        ["node_set_properties", {"scene_path": "batch.tscn", "node_path": "A", "properties": {"z_index": 5, "position": "abc"}}],
        ["scene_add_instance", {"scene_path": "batch.tscn", "instance_scene": "second.tscn"}],
    ]));
    session.refuses("batch", json!({"operations": steps}), "Step 3 (node_set_properties)");
    let result = session.call("batch", json!({"operations": steps, "stop_on_error": false}));
    assert_eq!(
        (&result["completed"], &result["failed"], &result["results"][2]["success"]),
        (&json!(3), &json!(1), &json!(false))
    );
    assert_eq!(session.stored("batch.tscn", "A"), json!({"position": [1, 2]}));
    let found = session.call("node_find", json!({"scene_path": "batch.tscn", "name_pattern": "*c*"}));
    assert_eq!(found["results"], json!([{"node_path": "Second", "type": "Node", "name": "Second"}]));
    let uid = session.call("uid_get", json!({"file_path": "second.tscn"}))["uid"].to_string();
    assert!(session.project.read("batch.tscn").contains(&uid));
}

fn a_dry_run_changes_nothing(session: &Session) {
    session.scene("dry.tscn", PLAIN);
    let read = || {
        [("scene_read", json!({"scene_path": "dry.tscn"})), ("project_settings_get", json!({"prefix": "game/"}))]
            .map(|(tool, arguments)| session.call(tool, arguments))
    };
    let before = (read(), session.project.files());
    let steps = operations(json!([
        ["node_remove", {"scene_path": "dry.tscn", "node_path": "B"}],
        ["node_rename", {"scene_path": "dry.tscn", "node_path": "A", "new_name": "Z"}],
        ["node_set_properties", {"scene_path": "dry.tscn", "node_path": "Z", "properties": {"z_index": 5}}],
        ["material_create", {"resource_path": "new/red.tres", "material_type": "CanvasItemMaterial"}],
        ["project_settings_set", {"settings": {"game/lives": 3}}],
    ]));
    let result = session.call("batch", json!({"operations": steps, "dry_run": true}));
    assert_eq!(result["saved"], false);
    for line in ["+z_index = 5", "-[node name=\"B\"", "--- res://new/red.tres", "+lives=3"] {
        assert!(result["diff"].as_str().unwrap().contains(line), "{result}");
    }
    assert!(before == (read(), session.project.files()) && !session.project.root().join("new").exists());
}
