//! A write must store exactly the given value or be refused, and its notes and errors must be accurate.

use theatre_harness::{Value, json};

use crate::checks::checks;
use crate::fixtures::{PLAIN, scripted};
use crate::session::Session;

checks!(in_a_headless_editor: Session::headless => [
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

fn read(session: &Session, path: &str) -> Value {
    session.call("resource_read", json!({"resource_path": path, "depth": 3}))
}

fn node(scene: &str, class: &str, properties: Value) -> Value {
    json!({"scene_path": scene, "node_type": class, "node_name": class, "properties": properties})
}

fn a_resource_is_made_at_any_depth(session: &Session) {
    session.png("sheet.png", 8, 8);
    let frames = |path, frame: Value| {
        let animations = json!([
            {"name": "run", "loop": true, "speed": 5, "frames": [frame]},
            {"name": "idle", "loop": false, "speed": 1, "frames": []},
        ]);
        resource(path, "SpriteFrames", json!({"animations": animations}))
    };
    let atlas = json!({"type": "AtlasTexture", "atlas": "sheet.png", "region": [0, 0, 4, 4]});
    let made = session.call("resource_create", frames("frames.tres", json!({"duration": 1, "texture": atlas})));
    assert_eq!(made["notes"], Value::Null);
    assert_eq!(
        read(session, "frames.tres")["properties"]["animations"][1]["frames"][0]["texture"],
        json!({"type": "AtlasTexture", "properties": {"atlas": "res://sheet.png", "region": [0, 0, 4, 4]}})
    );
    for (frame, words) in [
        (json!({"duration": 1, "texture": {"type": "AtlasTextur"}}), "animations[0][frames][0][texture]: Given"),
        (json!({"duration": 1, "texture": "shet.png"}), "would store null"),
        (json!({"duration": 1, "texture": {"type": "BoxMesh"}}), "Given <BoxMesh>"),
        (json!({"duration": 1, "texture": "sheet.png", "flip": true}), "[flip]: Given true, Godot would leave it out"),
    ] {
        session.refuses("resource_create", frames("wrong.tres", frame), words);
    }

    let clip = |name| json!({"type": "AnimationNodeAnimation", "animation": name});
    let transitions =
        |mode| json!(["Start", "a", {"type": "AnimationNodeStateMachineTransition", "advance_mode": mode}]);
    let machine = json!({"transitions": transitions("auto"), "states/a/node": clip("a")});
    assert_eq!(
        session.call("resource_create", resource("machine.tres", "AnimationNodeStateMachine", machine))["notes"],
        Value::Null
    );
    assert!(session.project.read("machine.tres").contains("advance_mode = 2"));
    session.call(
        "resource_set_properties",
        json!({"resource_path": "machine.tres", "properties": {"transitions": transitions("disabled")}}),
    );
    assert_eq!(read(session, "machine.tres")["properties"]["transitions"][2]["properties"], json!({"advance_mode": 0}));

    let points = json!({"blend_point_0/node": clip("a"), "blend_point_0/pos": -1, "blend_point_1/node": clip("b"), "blend_point_1/pos": 1});
    session.call("resource_create", resource("blend.tres", "AnimationNodeBlendSpace1D", points));
    let stored = read(session, "blend.tres")["properties"].take();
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

fn what_does_not_load_is_neither_lost_nor_left(session: &Session) {
    for text in ["res://gone.", "Cannot set object script", "Cannot get class ''"] {
        session.project.expect_error(text);
    }
    session.project.write("bereft.tscn", BEREFT).write("other.gd", "extends Node2D\n");
    let on = |node: &str| json!({"scene_path": "bereft.tscn", "node_path": node});
    assert_eq!(session.call("scene_read", on("Group/Instance"))["root"]["instance"], "res://gone.tscn");
    assert_eq!(session.stored("bereft.tscn", "Scripted"), json!({"script": "res://gone.gd"}));
    for (node, file) in
        [("Group/Instance", "gone.tscn"), ("Group", "gone.tscn"), ("Scripted", "gone.gd"), ("Sprite", "gone.png")]
    {
        session.refuses("node_duplicate", on(node), &format!("res://{file} does not load"));
    }
    session.refuses(
        "resource_duplicate",
        json!({"source_path": "bereft.tscn", "dest_path": "twin.tscn"}),
        "does not load",
    );
    session.call("node_duplicate", on("Whole"));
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
        session.project.write("bereft.tscn", BEREFT);
        session.call(operation, arguments);
        let text = session.project.read("bereft.tscn");
        assert!(!text.contains(file) && text.matches("res://gone.").count() == 2, "{text}");
        assert_eq!(text.matches("[ext_resource").count(), text.matches("ExtResource(").count(), "{text}");
    }
}

fn a_mistyped_choice_is_refused(session: &Session) {
    let stretch = |key: &str, mode| json!({"settings": {format!("display/window/stretch/{key}"): mode}});
    session.refuses("project_settings_set", stretch("mode", "canvas_item"), "Did you mean `canvas_items`");
    session.refuses("project_settings_set", stretch("aspect.mobile", "expanded"), "Did you mean `expand`");
    session.call("project_settings_set", stretch("mode", "canvas_items"));
    session.call("project_settings_set", json!({"settings": {"rendering/rendering_device/driver.windows": "d3d12"}}));

    session.scene("choices.tscn", PLAIN);
    let player = |name| node("choices.tscn", "AnimationPlayer", json!({"autoplay": name}));
    session.refuses("node_add", player("walk"), "has no animation `walk`");
    let sprite = json!({"sprite_frames": {"type": "SpriteFrames"}, "autoplay": "defalt"});
    session.refuses("node_add", node("choices.tscn", "AnimatedSprite2D", sprite), "Did you mean `default`");
    let walk = json!({"resource_path": "walk.tres", "length": 1, "scene_path": "choices.tscn", "node_path": "AnimationPlayer"});
    session.batch(json!([["node_add", player("walk")], ["animation_create", walk]]));
}

fn a_curve_has_the_points_that_it_was_given(session: &Session) {
    let points = || {
        let data = read(session, "curve.tres")["properties"]["_data"].take();
        data.as_array().unwrap().iter().filter_map(Value::as_str).collect::<Vec<_>>().join(" ").replace("Vector2", "")
    };
    let three = json!({"point_count": 3, "point_0/position": [0, 1], "point_1/position": [0.5, 0.25], "point_2/position": [1, 0]});
    session.call("resource_create", resource("curve.tres", "Curve", three));
    assert_eq!(points(), "(0, 1) (0.5, 0.25) (1, 0)");
    let change = |properties| resource("curve.tres", "Curve", properties);
    let more = json!({"max_domain": 4, "point_count": 4, "point_1/position:x": 2, "point_2/position": [3, 0], "point_3/position": [4, 1], "point_2/right_mode": 1});
    session.call("resource_set_properties", change(more));
    assert_eq!(points(), "(0, 1) (2, 0.25) (3, 0) (4, 1)");
    assert!(session.project.read("curve.tres").contains("Vector2(3, 0), 0.0, 1.0, 0, 1"));
    session.refuses("resource_set_properties", change(json!({"point_1/position": [3.5, 0]})), "out of order");
    session.refuses("resource_set_properties", change(json!({"point_3/position": [5, 0]})), "max_domain");
}

fn a_value_that_would_not_be_stored_as_given_is_refused(session: &Session) {
    session.project.write("item.gd", "@tool\nclass_name Item\nextends Resource\nvar worn := false\n");
    for (class, properties, words) in [
        ("CapsuleShape2D", json!({"radius": 30, "height": 10}), "radius: Given 30.0, Godot would store 5.0"),
        ("Gradient", json!({"offsets": [0, 1], "colors": ["red", "blue", "green"]}), "offsets: Given"),
        ("Resource", json!({"metadata/item": {"type": "Item", "properties": {"worn": true}}}), "does not store `worn`"),
    ] {
        session.refuses("resource_create", resource("wrong.tres", class, properties), words);
    }
    session.call("resource_create", resource("box.tres", "BoxMesh", json!({"size": [2, 2, 2], "size:y": 3})));
    assert!(session.project.read("box.tres").contains("size = Vector3(2, 3, 2)"));
}

fn buses_and_uids_follow_their_files(session: &Session) {
    session.scene("sounds.tscn", PLAIN);
    let player = |class, bus| node("sounds.tscn", class, json!({"bus": bus}));
    session.refuses("node_add", player("AudioStreamPlayer", "Music"), "Give one of Master");
    let layout = "[gd_resource type=\"AudioBusLayout\" format=3]\n\n[resource]\nbus/1/name = &\"Music\"\n";
    session.project.write("default_bus_layout.tres", layout);
    session.call("node_add", player("AudioStreamPlayer", "Music"));
    let add_bus = json!({"resource_path": "default_bus_layout.tres", "properties": {"bus/2/name": "Steps"}});
    let mut trial = add_bus.clone();
    trial["dry_run"] = true.into();
    session.call("resource_set_properties", trial);
    session.refuses("node_add", player("AudioStreamPlayer2D", "Steps"), "Master,Music");
    session.batch(json!([["resource_set_properties", add_bus], ["node_add", player("AudioStreamPlayer2D", "Steps")]]));
    assert_eq!(session.project.read("sounds.tscn").matches("bus = &").count(), 2);

    let file_of = |uid| session.reply("uid_get", json!({"file_path": uid})).json["file_path"].take();
    session.project.write("named.gd", "extends Node2D\n").write("named.gd.uid", "uid://bfirst\n");
    assert_eq!(file_of("uid://bfirst"), "res://named.gd");
    session.project.write("named.gd.uid", "uid://bsecond\n");
    assert_eq!((file_of("uid://bfirst"), file_of("uid://bsecond")), (Value::Null, json!("res://named.gd")));
    session.call("node_set_script", json!({"scene_path": "sounds.tscn", "node_path": "A", "script_path": "named.gd"}));
    assert!(session.project.read("sounds.tscn").contains("uid=\"uid://bsecond\""));
}

#[cfg(unix)]
fn a_path_may_lead_through_a_link(session: &Session) {
    let link = session.project.scratch().join("link");
    std::os::unix::fs::symlink(session.project.root(), &link).unwrap();
    let create = |path: &str| json!({"scene_path": link.join(path), "root_type": "Node"});
    assert_eq!(session.call("scene_create", create("new/linked.tscn"))["path"], "res://new/linked.tscn");
    session.refuses("scene_create", create("../out.tscn"), "outside the project");
}

fn notes_and_errors_speak_of_the_project(session: &Session) {
    session.scene("noted.tscn", PLAIN);
    let camera = json!({"attributes": {"type": "CameraAttributesPractical"}, "environment": {"type": "Environment", "volumetric_fog_detail_spread": 99}});
    let words = "environment: volumetric_fog_detail_spread: Given 99.0, Godot would store 6.0.";
    session.refuses("node_add", node("noted.tscn", "Camera3D", camera), words);
    session.project.expect_error("does not specify its parent").expect_error("Failed to instantiate");
    session.project.write("orphan.tscn", format!("{PLAIN}\n[node name=\"Orphan\" type=\"Node\"]\n"));
    let error = session.fail("scene_read", json!({"scene_path": "orphan.tscn"})).to_string();
    assert!(error.contains("cannot load res://orphan.tscn") && !error.contains(".theatre"), "{error}");
}

fn numbers_keep_their_types_and_get_their_names(session: &Session) {
    let script = "extends Area2D\nenum Mood { CALM, ANGRY }\n@export var mood := Mood.CALM\n\
                  @export_flags(\"Fire\", \"Ice\", \"Wind\") var harm := 0\n@export var stats := {}\n";
    session.project.write("beast.gd", script).write("beast.tscn", scripted("beast.gd", "Area2D", ""));
    session.call("physics_set_layer_names", json!({"layer_type": "2d_physics", "layers": {"2": "world"}}));
    let names = json!({"process_mode": "Always", "material:blend_mode": "Add", "collision_mask": "world | layer 3", "mood": "Angry", "harm": "Fire | Wind"});
    let stats = json!({"hp": 2.0, "lives": 2, "list": [1.0, 1]});
    session.set("beast.tscn", ".", json!({"material": {"type": "CanvasItemMaterial"}, "stats": stats}));
    session.project.write("tame.tscn", session.project.read("beast.tscn"));
    session.set("beast.tscn", ".", names.clone());
    let root = session.call("scene_read", json!({"scene_path": "beast.tscn"}))["root"].take();
    assert_eq!((&root["value_names"], &root["properties"]["collision_mask"]), (&names, &json!(6)));
    assert_eq!(root["properties"]["stats"], stats);
    let diff = session.call("scene_diff", json!({"scene_a": "tame.tscn", "scene_b": "beast.tscn"}));
    let mood = diff["changed"].as_array().unwrap().iter().find(|change| change["property"] == "mood").unwrap();
    assert_eq!((&mood["old_name"], &mood["new_name"]), (&json!("Calm"), &json!("Angry")));

    session.call("resource_create", resource("add.tres", "CanvasItemMaterial", json!({"blend_mode": 1})));
    assert_eq!(read(session, "add.tres")["value_names"], json!({"blend_mode": "Add"}));
    let mode = session.call("project_settings_get", json!({"keys": ["display/window/size/mode"]}));
    assert_eq!(mode["value_names"], json!({"display/window/size/mode": "Windowed"}));
}
