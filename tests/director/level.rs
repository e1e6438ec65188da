//! A level is built from an empty project, and then won.

use theatre_harness::json;

use crate::session::Session;

const PLAYER: &str = "extends CharacterBody2D
func _physics_process(delta: float) -> void:
	velocity.x = Input.get_axis(&\"left\", &\"right\") * 120.0
	velocity.y += 900.0 * delta
	if is_on_floor() and Input.is_action_just_pressed(&\"jump\"):
		velocity.y = -300.0
	move_and_slide()
";

const LEVEL: &str = "extends Node2D
var won := false
func _on_coin_taken(body: Node2D) -> void:
	if body.is_in_group(&\"players\"):
		$Show.play(&\"fade\")
func celebrate() -> void:
	won = true
";

#[test]
fn a_level_built_from_nothing_is_won() {
    let session = Session::headless();
    session.project.write("player.gd", PLAYER).write("level.gd", LEVEL);
    session.png("tiles.png", 16, 16);
    let add = |scene, class, name, parent, properties| json!(["node_add", {"scene_path": scene, "node_type": class, "node_name": name, "parent_path": parent, "properties": properties}]);
    let tiles =
        |at: [i32; 2], size: [i32; 2]| json!({"coords": at, "size": size, "source_id": 0, "atlas_coords": [0, 0]});
    let track = |kind, path, keys| json!(["animation_add_track", {"resource_path": "fade.tres", "track_type": kind, "node_path": path, "keyframes": keys}]);
    let (player, level) = ("player.tscn", "level.tscn");
    session.batch(json!([
        ["input_action_set", {"name": "left", "events": ["A"]}],
        ["input_action_set", {"name": "right", "events": ["D"]}],
        ["input_action_set", {"name": "jump", "events": ["Space", "joy:a"]}],
        ["tileset_create", {"resource_path": "tiles.tres", "texture": "tiles.png", "tile_size": [16, 16], "solid": "all"}],
        ["scene_create", {"scene_path": player, "root_type": "CharacterBody2D"}],
        ["node_set_script", {"scene_path": player, "node_path": ".", "script_path": "player.gd"}],
        ["node_set_groups", {"scene_path": player, "node_path": ".", "add": ["players"]}],
        add(player, "CollisionShape2D", "Shape", ".", json!({})),
        ["shape_create", {"shape_type": "RectangleShape2D", "shape_params": {"size": [12, 12]}, "scene_path": player, "node_path": "Shape"}],
        ["scene_create", {"scene_path": level, "root_type": "Node2D"}],
        ["node_set_script", {"scene_path": level, "node_path": ".", "script_path": "level.gd"}],
        add(level, "TileMapLayer", "Ground", ".", json!({"tile_set": "tiles.tres"})),
        ["tilemap_set_cells", {"scene_path": level, "node_path": "Ground", "cells": [tiles([0, 5], [40, 1]), tiles([6, 3], [1, 2])]}],
        ["scene_add_instance", {"scene_path": level, "instance_scene": player, "property_overrides": {"position": [24, 60]}}],
        add(level, "Area2D", "Coin", ".", json!({"position": [240, 72]})),
        add(level, "CollisionShape2D", "Shape", "Coin", json!({"shape": {"type": "CircleShape2D", "radius": 6}})),
        ["signal_connect", {"scene_path": level, "source_path": "Coin", "signal_name": "body_entered", "target_path": ".", "method_name": "_on_coin_taken"}],
        add(level, "AnimationPlayer", "Show", ".", json!({})),
        ["animation_create", {"resource_path": "fade.tres", "length": 0.5, "scene_path": level, "node_path": "Show"}],
        track("value", "Coin:modulate", json!([{"time": 0, "value": "white"}, {"time": 0.3, "value": [1, 1, 1, 0]}])),
        track("method", ".", json!([{"time": 0.4, "method": "celebrate"}])),
        ["project_settings_set", {"settings": {"application/run/main_scene": "res://level.tscn"}}],
    ]));
    assert_eq!(session.call("project_reload", json!({}))["errors"], json!([]));

    session.launch();
    let walk = json!({"key": "D", "hold": 300});
    let blocked =
        session.call("game_step", json!({"frames": 120, "until": "$Player.position.x > 96", "inputs": [walk]}));
    assert_eq!(blocked["stopped_by"], "frames", "the wall stops a player who does not jump");
    let jump = json!({"key": "Space", "frame": 1});
    let played = session
        .call("game_step", json!({"frames": 300, "until": "won and $Coin.modulate.a == 0", "inputs": [walk, jump]}));
    assert_eq!(played["stopped_by"], "until", "{played}");
}
