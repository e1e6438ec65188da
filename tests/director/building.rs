//! The two games of tests/director/building.md, each from an empty folder.

use std::fs;

use theatre_harness::{Agent, Project, json, repository};

use crate::assets::{gltf_box, sheet, wav};

fn empty_folder() -> Project {
    let project = Project::blank();
    fs::remove_file(project.root().join("project.godot")).unwrap();
    project
}

/// Makes the calls and writes the files of one part of the page, and runs its scenario.
fn follow(project: &Project, part: usize) -> Agent {
    let page = fs::read_to_string(repository().join("tests/director/building.md")).unwrap().replace("\r\n", "\n");
    let (agent, mut answer) = (project.agent(), String::new());
    for block in page.split("\n# ").nth(part).unwrap().split("```").skip(1).step_by(2) {
        let (heading, body) = block.split_once('\n').unwrap();
        match heading.split_once(' ').unwrap() {
            ("json", operation) => answer = agent.call(operation, serde_json::from_str(body).unwrap()).to_string(),
            ("text", _) => assert!(answer.contains(body.trim()), "{answer} lacks {body}"),
            (_, file) => drop(project.write(file, body)),
        }
    }
    assert!(project.cli_text(&["test"]).contains("1 passed"));
    agent
}

#[test]
fn a_platformer_is_built_tidied_and_won() {
    let project = empty_folder();
    project.write("hero.png", sheet(4, 1, 4)).write("tiles.png", sheet(5, 4, 4)).write("sketch.png", sheet(1, 1, 1));
    project.write("music.wav", wav()).write("step.wav", wav());
    // Godot reports a leak for a sound that is still playing when it quits.
    project.expect_error("leaked at exit").expect_error("still in use at exit");
    let agent = follow(&project, 0);
    let tile = |x, y| {
        let area = json!({"scene_path": "levels/first.tscn", "node_path": "Ground", "region": {"position": [x, y], "size": [1, 1]}});
        agent.call("tilemap_get_cells", area)["cells"][0]["atlas_coords"].take()
    };
    let tiles = [tile(0, 5), tile(1, 6), tile(23, 7), tile(6, 3), tile(6, 4), tile(6, 5)];
    assert_eq!(json!(tiles), json!([[0, 0], [1, 1], [2, 2], [3, 0], [3, 1], [1, 1]]));
    agent.launch();
    let facts = "[$Music.stream.loop_mode, $Music.bus, AudioServer.get_bus_effect_count(1), \
                 $Player/Sprite.sprite_frames.get_animation_speed(\"run\"), $Player.collision_layer]";
    let value = agent.call("spatial_action", json!({"action": "eval", "expression": facts}))["details"]["value"].take();
    assert_eq!(value, json!([1, "Music", 1, 12.0, 2]));
}

#[test]
fn an_enemy_finds_its_way_through_a_baked_level() {
    let project = empty_folder();
    project.write("wall.gltf", gltf_box([1.0, 2.0, 8.0]));
    let agent = follow(&project, 1);
    agent.launch();
    agent.step(2);
    let ray = agent.call("spatial_query", json!({"query_type": "raycast", "from": [-3, 1, 0], "to": [3, 1, 0]}));
    assert!(ray["result"]["blocked_by"].as_str().unwrap().contains("Box"), "{ray}");
}

#[test]
fn a_project_is_made_once_and_only_where_there_is_none() {
    let project = empty_folder();
    let agent = project.agent();
    assert_eq!(agent.call("project_create", json!({"dry_run": true}))["saved"], false);
    assert!(project.files().is_empty());
    project.cli_text(&["init", "--yes"]);
    let settings = project.read("project.godot");
    assert!(settings.contains("config/name=\"my game's földer\"") && settings.contains("StageRuntime"), "{settings}");
    for arguments in [json!({}), json!({"project_path": "inner"})] {
        assert_eq!(agent.fail("project_create", arguments)["code"], "conflict");
    }
    project.cli_text(&["remove", "--yes"]);
    assert_eq!(Vec::from_iter(project.files().into_keys()), ["project.godot"]);

    let other = project.scratch().join("new/game");
    agent.call("project_create", json!({"project_path": other, "name": "A \"B\"", "renderer": "mobile"}));
    let keys = ["application/config/name", "rendering/renderer/rendering_method"];
    let read = agent.call("project_settings_get", json!({"project_path": other, "keys": keys}));
    assert_eq!(read["settings"], json!({keys[0]: "A \"B\"", keys[1]: "mobile"}));
}

#[test]
fn an_edit_costs_the_next_launch_no_import() {
    let project = Project::scripted("extends Node\nvar seen := []\n");
    project.write("hero.png", sheet(1, 1, 1));
    let agent = project.agent();
    agent.call("editor_status", json!({}));
    project.write("stats.gd", "class_name Stats\nextends Resource\n@export var life := 1\n");
    agent.call(
        "resource_create",
        json!({"resource_path": "a.tres", "resource_type": "Stats", "properties": {"life": 7}}),
    );
    let uid = agent.call("uid_get", json!({"file_path": "a.tres"}))["uid"].take();
    agent.call("file_move", json!({"source_path": "a.tres", "dest_path": "data/b.tres"}));
    project.write("by_hand.tres", "[gd_resource type=\"Curve\" format=3 uid=\"uid://bhand1\"]\n\n[resource]\n");
    project.write("main.gd", format!("extends Node\nvar stats: Stats = load({uid})\nvar seen := [stats.life, load(\"uid://bhand1\").resource_path]\n"));
    agent.take_progress();
    agent.launch();
    assert!(!agent.take_progress().iter().any(|message| message.starts_with("Importing")));
    let seen = agent.call("spatial_action", json!({"action": "eval", "expression": "seen"}));
    assert_eq!(seen["details"]["value"], json!([7, "res://by_hand.tres"]));
}
