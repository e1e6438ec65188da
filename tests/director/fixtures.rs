//! Scenes that many tests start from.

use crate::session::Session;

pub const PLAIN: &str = r#"[gd_scene format=3]

[node name="Root" type="Node2D"]

[node name="A" type="Node2D" parent="."]
position = Vector2(1, 2)

[node name="B" type="Timer" parent="."]
"#;

pub const COIN: &str = r#"[gd_scene format=3 uid="uid://bcoin1"]

[node name="Coin" type="Area2D" groups=["loot"]]
z_index = 3

[node name="Sprite" type="Sprite2D" parent="."]

[connection signal="ready" from="." to="Sprite" method="show"]
"#;

/// A scene in the format that Godot 4.4 saves.
pub const LEVEL: &str = r#"[gd_scene load_steps=4 format=3 uid="uid://blevel1"]

[ext_resource type="PackedScene" uid="uid://bcoin1" path="res://coin.tscn" id="1_coin"]

[sub_resource type="Shader" id="Shader_a"]
code = "shader_type canvas_item;
uniform float glow = 0.0;
"

[sub_resource type="ShaderMaterial" id="ShaderMaterial_a"]
shader = SubResource("Shader_a")
shader_parameter/glow = 0.75

[node name="Level" type="Node2D"]
material = SubResource("ShaderMaterial_a")

; The first one.
[node name="Coin" parent="." instance=ExtResource("1_coin")]
position = Vector2(10, 20)

[connection signal="mouse_entered" from="Coin" to="." method="hide"]
"#;

pub fn level(session: &Session, path: &str) {
    session.project.write("coin.tscn", COIN);
    session.scene(path, &LEVEL.replace("blevel1", &format!("b{}", &path[..3])));
}

pub fn scripted(script: &str, class: &str, values: &str) -> String {
    format!(
        "[gd_scene format=3]\n\n[ext_resource type=\"Script\" path=\"res://{script}\" id=\"1\"]\n\n\
         [node name=\"Root\" type=\"{class}\"]\nscript = ExtResource(\"1\")\n{values}"
    )
}
