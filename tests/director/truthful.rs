//! A write stores what it was given or is refused, and what it says of that is true.

use theatre_harness::{Value, json};

use crate::checks::checks;
use crate::fixtures::{PLAIN, scripted};
use crate::studio::Studio;

checks!(in_a_headless_editor: Studio::headless => [
    a_resource_is_made_at_any_depth,
    what_does_not_load_is_neither_lost_nor_left,
    a_mistyped_choice_is_refused,
    a_curve_has_the_points_that_it_was_given,
    a_value_that_would_not_be_stored_as_given_is_refused,
    buses_and_uids_follow_their_files,
    #[cfg(unix)]
    a_path_may_lead_through_a_link,
    notes_and_errors_speak_of_the_project,
    numbers_keep_their_types_and_get_their_names,
]);

fn resource(path: &str, class: &str, properties: Value) -> Value {
    json!({"resource_path": path, "resource_type": class, "properties": properties})
}

fn read(studio: &Studio, path: &str) -> Value {
    studio.call("resource_read", json!({"resource_path": path, "depth": 3}))
}

fn node(scene: &str, class: &str, properties: Value) -> Value {
    json!({"scene_path": scene, "node_type": class, "node_name": class, "properties": properties})
}

fn a_resource_is_made_at_any_depth(studio: &Studio) {
    studio.png("sheet.png", 8, 8);
    let frames = |path, frame: Value| {
        let animations = json!([
            {"name": "run", "loop": true, "speed": 5, "frames": [frame]},
            {"name": "idle", "loop": false, "speed": 1, "frames": []},
        ]);
        resource(path, "SpriteFrames", json!({"animations": animations}))
    };
    let atlas = json!({"type": "AtlasTexture", "atlas": "sheet.png", "region": [0, 0, 4, 4]});
    let made = studio.call("resource_create", frames("frames.tres", json!({"duration": 1, "texture": atlas})));
    assert_eq!(made["notes"], Value::Null);
    assert_eq!(
        read(studio, "frames.tres")["properties"]["animations"][1]["frames"][0]["texture"],
        json!({"type": "AtlasTexture", "properties": {"atlas": "res://sheet.png", "region": [0, 0, 4, 4]}})
    );
    for (frame, words) in [
        (json!({"duration": 1, "texture": {"type": "AtlasTextur"}}), "animations[0][frames][0][texture]: Given"),
        (json!({"duration": 1, "texture": "shet.png"}), "would store null"),
        (json!({"duration": 1, "texture": {"type": "BoxMesh"}}), "Given <BoxMesh>"),
        (json!({"duration": 1, "texture": "sheet.png", "flip": true}), "[flip]: Given true, Godot would leave it out"),
    ] {
        studio.refuses("resource_create", frames("wrong.tres", frame), words);
    }

    let clip = |name| json!({"type": "AnimationNodeAnimation", "animation": name});
    let transitions =
        |mode| json!(["Start", "a", {"type": "AnimationNodeStateMachineTransition", "advance_mode": mode}]);
    let machine = json!({"transitions": transitions("auto"), "states/a/node": clip("a")});
    assert_eq!(
        studio.call("resource_create", resource("machine.tres", "AnimationNodeStateMachine", machine))["notes"],
        Value::Null
    );
    assert!(studio.project.read("machine.tres").contains("advance_mode = 2"));
    studio.call(
        "resource_set_properties",
        json!({"resource_path": "machine.tres", "properties": {"transitions": transitions("disabled")}}),
    );
    assert_eq!(read(studio, "machine.tres")["properties"]["transitions"][2]["properties"], json!({"advance_mode": 0}));

    let points = json!({"blend_point_0/node": clip("a"), "blend_point_0/pos": -1, "blend_point_1/node": clip("b"), "blend_point_1/pos": 1});
    studio.call("resource_create", resource("blend.tres", "AnimationNodeBlendSpace1D", points));
    let stored = read(studio, "blend.tres")["properties"].take();
    assert_eq!(
        (&stored["blend_point_1/pos"], &stored["blend_point_1/node"]["properties"]["animation"]),
        (&json!(1.0), &json!("b"))
    );
}

const BEREFT: &str = r#"[gd_scene format=3]

[ext_resource type="PackedScene" path="res://gone.tscn" id="1"]
[ext_resource type="Script" path="res://gone.gd" id="2"]
[ext_resource type="Texture2D" path="res://gone.png" id="3"]

[node name="Root" type="Node2D"]

[node name="Group" type="Node2D" parent="."]

[node name="Instance" parent="Group" instance=ExtResource("1")]

[node name="Scripted" type="Node2D" parent="."]
script = ExtResource("2")

[node name="Sprite" type="Sprite2D" parent="."]
texture = ExtResource("3")

[node name="Whole" type="Node2D" parent="."]
"#;

fn what_does_not_load_is_neither_lost_nor_left(studio: &Studio) {
    for text in ["res://gone.", "Cannot set object script", "Cannot get class ''"] {
        studio.project.expect_error(text);
    }
    studio.project.write("bereft.tscn", BEREFT).write("other.gd", "extends Node2D\n");
    let on = |node: &str| json!({"scene_path": "bereft.tscn", "node_path": node});
    assert_eq!(studio.call("scene_read", on("Group/Instance"))["root"]["instance"], "res://gone.tscn");
    assert_eq!(studio.stored("bereft.tscn", "Scripted"), json!({"script": "res://gone.gd"}));
    for (node, file) in
        [("Group/Instance", "gone.tscn"), ("Group", "gone.tscn"), ("Scripted", "gone.gd"), ("Sprite", "gone.png")]
    {
        studio.refuses("node_duplicate", on(node), &format!("res://{file} does not load"));
    }
    studio.refuses(
        "resource_duplicate",
        json!({"source_path": "bereft.tscn", "dest_path": "twin.tscn"}),
        "does not load",
    );
    studio.call("node_duplicate", on("Whole"));
    let mut attach = on("Scripted");
    attach["script_path"] = "other.gd".into();
    for (file, operation, arguments) in [
        ("gone.gd", "node_set_script", attach),
        ("gone.gd", "node_set_script", on("Scripted")),
        ("gone.tscn", "node_remove", on("Group")),
        (
            "gone.png",
            "node_set_properties",
            json!({"scene_path": "bereft.tscn", "node_path": "Sprite", "properties": {"texture": null}}),
        ),
    ] {
        studio.project.write("bereft.tscn", BEREFT);
        studio.call(operation, arguments);
        let text = studio.project.read("bereft.tscn");
        assert!(!text.contains(file) && text.matches("res://gone.").count() == 2, "{text}");
        assert_eq!(text.matches("[ext_resource").count(), text.matches("ExtResource(").count(), "{text}");
    }
}

fn a_mistyped_choice_is_refused(studio: &Studio) {
    let stretch = |key: &str, mode| json!({"settings": {format!("display/window/stretch/{key}"): mode}});
    studio.refuses("project_settings_set", stretch("mode", "canvas_item"), "Did you mean `canvas_items`");
    studio.refuses("project_settings_set", stretch("aspect.mobile", "expanded"), "Did you mean `expand`");
    studio.call("project_settings_set", stretch("mode", "canvas_items"));
    studio.call("project_settings_set", json!({"settings": {"rendering/rendering_device/driver.windows": "d3d12"}}));

    studio.scene("choices.tscn", PLAIN);
    let player = |name| node("choices.tscn", "AnimationPlayer", json!({"autoplay": name}));
    studio.refuses("node_add", player("walk"), "has no animation `walk`");
    let sprite = json!({"sprite_frames": {"type": "SpriteFrames"}, "autoplay": "defalt"});
    studio.refuses("node_add", node("choices.tscn", "AnimatedSprite2D", sprite), "Did you mean `default`");
    let walk = json!({"resource_path": "walk.tres", "length": 1, "scene_path": "choices.tscn", "node_path": "AnimationPlayer"});
    studio.batch(json!([["node_add", player("walk")], ["animation_create", walk]]));
}

fn a_curve_has_the_points_that_it_was_given(studio: &Studio) {
    let points = || {
        let data = read(studio, "curve.tres")["properties"]["_data"].take();
        data.as_array().unwrap().iter().filter_map(Value::as_str).collect::<Vec<_>>().join(" ").replace("Vector2", "")
    };
    let three = json!({"point_count": 3, "point_0/position": [0, 1], "point_1/position": [0.5, 0.25], "point_2/position": [1, 0]});
    studio.call("resource_create", resource("curve.tres", "Curve", three));
    assert_eq!(points(), "(0, 1) (0.5, 0.25) (1, 0)");
    let change = |properties| resource("curve.tres", "Curve", properties);
    let more = json!({"max_domain": 4, "point_count": 4, "point_1/position:x": 2, "point_2/position": [3, 0], "point_3/position": [4, 1], "point_2/right_mode": 1});
    studio.call("resource_set_properties", change(more));
    assert_eq!(points(), "(0, 1) (2, 0.25) (3, 0) (4, 1)");
    assert!(studio.project.read("curve.tres").contains("Vector2(3, 0), 0.0, 1.0, 0, 1"));
    studio.refuses("resource_set_properties", change(json!({"point_1/position": [3.5, 0]})), "out of order");
    studio.refuses("resource_set_properties", change(json!({"point_3/position": [5, 0]})), "max_domain");
}

fn a_value_that_would_not_be_stored_as_given_is_refused(studio: &Studio) {
    studio.project.write("item.gd", "@tool\nclass_name Item\nextends Resource\nvar worn := false\n");
    for (class, properties, words) in [
        ("CapsuleShape2D", json!({"radius": 30, "height": 10}), "radius: Given 30.0, Godot would store 5.0"),
        ("Gradient", json!({"offsets": [0, 1], "colors": ["red", "blue", "green"]}), "offsets: Given"),
        ("Resource", json!({"metadata/item": {"type": "Item", "properties": {"worn": true}}}), "does not store `worn`"),
    ] {
        studio.refuses("resource_create", resource("wrong.tres", class, properties), words);
    }
    studio.call("resource_create", resource("box.tres", "BoxMesh", json!({"size": [2, 2, 2], "size:y": 3})));
    assert!(studio.project.read("box.tres").contains("size = Vector3(2, 3, 2)"));
}

fn buses_and_uids_follow_their_files(studio: &Studio) {
    studio.scene("sounds.tscn", PLAIN);
    let player = |class, bus| node("sounds.tscn", class, json!({"bus": bus}));
    studio.refuses("node_add", player("AudioStreamPlayer", "Music"), "Give one of Master");
    let layout = "[gd_resource type=\"AudioBusLayout\" format=3]\n\n[resource]\nbus/1/name = &\"Music\"\n";
    studio.project.write("default_bus_layout.tres", layout);
    studio.call("node_add", player("AudioStreamPlayer", "Music"));
    let add_bus = json!({"resource_path": "default_bus_layout.tres", "properties": {"bus/2/name": "Steps"}});
    let mut trial = add_bus.clone();
    trial["dry_run"] = true.into();
    studio.call("resource_set_properties", trial);
    studio.refuses("node_add", player("AudioStreamPlayer2D", "Steps"), "Master,Music");
    studio.batch(json!([["resource_set_properties", add_bus], ["node_add", player("AudioStreamPlayer2D", "Steps")]]));
    assert_eq!(studio.project.read("sounds.tscn").matches("bus = &").count(), 2);

    let file_of = |uid| studio.reply("uid_get", json!({"file_path": uid})).json["file_path"].take();
    studio.project.write("named.gd", "extends Node2D\n").write("named.gd.uid", "uid://bfirst\n");
    assert_eq!(file_of("uid://bfirst"), "res://named.gd");
    studio.project.write("named.gd.uid", "uid://bsecond\n");
    assert_eq!((file_of("uid://bfirst"), file_of("uid://bsecond")), (Value::Null, json!("res://named.gd")));
    studio.call("node_set_script", json!({"scene_path": "sounds.tscn", "node_path": "A", "script_path": "named.gd"}));
    assert!(studio.project.read("sounds.tscn").contains("uid=\"uid://bsecond\""));
}

#[cfg(unix)]
fn a_path_may_lead_through_a_link(studio: &Studio) {
    let link = studio.project.scratch().join("link");
    std::os::unix::fs::symlink(studio.project.root(), &link).unwrap();
    let create = |path: &str| json!({"scene_path": link.join(path), "root_type": "Node"});
    assert_eq!(studio.call("scene_create", create("new/linked.tscn"))["path"], "res://new/linked.tscn");
    studio.refuses("scene_create", create("../out.tscn"), "outside the project");
}

fn notes_and_errors_speak_of_the_project(studio: &Studio) {
    studio.scene("noted.tscn", PLAIN);
    let camera = json!({"attributes": {"type": "CameraAttributesPractical"}, "environment": {"type": "Environment", "volumetric_fog_detail_spread": 99}});
    let words = "environment: volumetric_fog_detail_spread: Given 99.0, Godot would store 6.0.";
    studio.refuses("node_add", node("noted.tscn", "Camera3D", camera), words);
    studio.project.expect_error("does not specify its parent").expect_error("Failed to instantiate");
    studio.project.write("orphan.tscn", format!("{PLAIN}\n[node name=\"Orphan\" type=\"Node\"]\n"));
    let error = studio.fail("scene_read", json!({"scene_path": "orphan.tscn"})).to_string();
    assert!(error.contains("cannot load res://orphan.tscn") && !error.contains(".theatre"), "{error}");
}

fn numbers_keep_their_types_and_get_their_names(studio: &Studio) {
    let script = "extends Area2D\nenum Mood { CALM, ANGRY }\n@export var mood := Mood.CALM\n\
                  @export_flags(\"Fire\", \"Ice\", \"Wind\") var harm := 0\n@export var stats := {}\n";
    studio.project.write("beast.gd", script).write("beast.tscn", scripted("beast.gd", "Area2D", ""));
    studio.call("physics_set_layer_names", json!({"layer_type": "2d_physics", "layers": {"2": "world"}}));
    let names = json!({"process_mode": "Always", "material:blend_mode": "Add", "collision_mask": "world | layer 3", "mood": "Angry", "harm": "Fire | Wind"});
    let stats = json!({"hp": 2.0, "lives": 2, "list": [1.0, 1]});
    studio.set("beast.tscn", ".", json!({"material": {"type": "CanvasItemMaterial"}, "stats": stats}));
    studio.project.write("tame.tscn", studio.project.read("beast.tscn"));
    studio.set("beast.tscn", ".", names.clone());
    let root = studio.call("scene_read", json!({"scene_path": "beast.tscn"}))["root"].take();
    assert_eq!((&root["value_names"], &root["properties"]["collision_mask"]), (&names, &json!(6)));
    assert_eq!(root["properties"]["stats"], stats);
    let diff = studio.call("scene_diff", json!({"scene_a": "tame.tscn", "scene_b": "beast.tscn"}));
    let mood = diff["changed"].as_array().unwrap().iter().find(|change| change["property"] == "mood").unwrap();
    assert_eq!((&mood["old_name"], &mood["new_name"]), (&json!("Calm"), &json!("Angry")));

    studio.call("resource_create", resource("add.tres", "CanvasItemMaterial", json!({"blend_mode": 1})));
    assert_eq!(read(studio, "add.tres")["value_names"], json!({"blend_mode": "Add"}));
    let mode = studio.call("project_settings_get", json!({"keys": ["display/window/size/mode"]}));
    assert_eq!(mode["value_names"], json!({"display/window/size/mode": "Windowed"}));
}
