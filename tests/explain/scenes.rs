//! A fix, carried out as it is given, mends the game.

use theatre_harness::{Project, Value, json};

use crate::causes;

const COIN: &str = r#"[gd_scene format=3]

[sub_resource type="CircleShape2D" id="ball"]

[node name="Coin" type="Area2D"]
collision_mask = 4

[node name="Shape" type="CollisionShape2D" parent="."]
shape = SubResource("ball")

[connection signal="body_entered" from="." to="." method="hide" unbinds=1]
"#;

const MAIN: &str = r#"[gd_scene format=3]

[ext_resource type="PackedScene" path="res://coin.tscn" id="1"]
[ext_resource type="Script" path="res://main.gd" id="2"]

[sub_resource type="CircleShape2D" id="ball"]

[node name="Main" type="Node2D"]
script = ExtResource("2")

[node name="Player" type="CharacterBody2D" parent="."]

[node name="Shape" type="CollisionShape2D" parent="Player"]
shape = SubResource("ball")

[node name="Plain" parent="." instance=ExtResource("1")]

[node name="Odd" parent="." instance=ExtResource("1")]
collision_mask = 8
"#;

const SCRIPT: &str = r#"extends Node2D

func _ready():
	for title in ["Spawned", "Spoilt"]:
		var coin = load("res://coin.tscn").instantiate()
		coin.name = title
		add_child(coin)
	$Spoilt.collision_mask = 16
"#;

#[test]
fn a_fix_names_the_scene_that_holds_the_value_live_and_in_a_clip() {
    let project = Project::blank();
    let agent = project.write("coin.tscn", COIN).write("main.tscn", MAIN).write("main.gd", SCRIPT).agent();
    agent.launch();
    agent.step(5);
    let ask = |coin: &str, at_frame: Option<i32>| {
        agent.call("explain", json!({"question": "collision", "node": "Player", "other": coin, "at_frame": at_frame}))
    };
    let place = |finding: &Value| json!([finding["scene_path"], finding["node_path"], finding["property"]]);
    for at_frame in [None, Some(3)] {
        for (coin, scene_path, node_path) in [
            ("Plain", json!("res://coin.tscn"), json!(".")),
            ("Spawned", json!("res://coin.tscn"), json!(".")),
            ("Odd", json!("res://main.tscn"), json!("Odd")),
            ("Spoilt", Value::Null, Value::Null),
        ] {
            let answer = ask(coin, at_frame);
            assert_eq!(place(&answer["findings"][0]), json!([scene_path, node_path, "collision_mask"]), "{answer}");
        }
    }
    let by_script = ask("Spoilt", None)["findings"][0]["fix"].take();
    assert!(by_script.as_str().unwrap().contains("its collision_mask is 4, so a script"), "{by_script}");

    for coin in ["Plain", "Odd"] {
        let finding = ask(coin, None)["findings"][0].take();
        let (scene_path, node_path) = (&finding["scene_path"], &finding["node_path"]);
        let properties = json!({finding["property"].as_str().unwrap(): 5});
        let edit = json!({"scene_path": scene_path, "node_path": node_path, "properties": properties});
        agent.call("node_set_properties", edit);
    }
    agent.call("game", json!({"action": "restart"}));
    agent.step(5);
    for coin in ["Plain", "Spawned", "Odd"] {
        assert_eq!(
            ask(coin, None)["verdict"],
            format!("Player and {coin} collide as they should, and have touched since frame 2.")
        );
    }
    assert_eq!(causes(&ask("Spoilt", None)), ["layer_mismatch"]);
}
