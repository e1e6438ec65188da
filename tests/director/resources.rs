//! Resources, tiles and animations.

use theatre_harness::{Value, json};

use crate::session::Session;

pub fn resources_are_made_read_and_copied(session: &Session) {
    session
        .project
        .write("item.gd", "class_name Item\nextends Resource\n@export var price := 1\n@export var look: Material\n");
    session.project.write("glow.gdshader", "shader_type spatial;\nuniform vec4 tint : source_color;\n");
    let read = |path: &str| session.call("resource_read", json!({"resource_path": path}));
    session.batch(json!([
        ["material_create", {"resource_path": "glow.tres", "material_type": "ShaderMaterial", "shader_path": "glow.gdshader", "properties": {"shader_parameter/tint": "red"}}],
        ["resource_create", {"resource_path": "sword.tres", "resource_type": "Item", "properties": {"price": 5, "look": "glow.tres"}}],
        ["resource_duplicate", {"source_path": "sword.tres", "dest_path": "axe.res", "property_overrides": {"price": 6}}],
        ["style_box_create", {"resource_path": "box.tres", "style_type": "StyleBoxFlat", "properties": {"bg_color": "#00f"}}],
        ["scene_create", {"scene_path": "shaped.tscn", "root_type": "CollisionShape3D"}],
        ["shape_create", {"shape_type": "BoxShape3D", "shape_params": {"size": [1, 2, 3]}, "save_path": "crate.tres", "scene_path": "shaped.tscn", "node_path": "."}],
    ]));
    assert_eq!(read("glow.tres")["properties"]["shader_parameter/tint"], json!([1, 0, 0, 1]));
    assert_eq!(read("axe.res")["type"], "Item");
    assert_eq!(
        read("axe.res")["properties"],
        json!({"script": "res://item.gd", "price": 6, "look": "res://glow.tres"})
    );
    assert_eq!(read("box.tres")["properties"], json!({"bg_color": [0, 0, 1, 1]}));
    assert_eq!(session.stored("shaped.tscn", "."), json!({"shape": "res://crate.tres"}));
    let raise =
        || session.call("resource_set_properties", json!({"resource_path": "sword.tres", "properties": {"price": 7}}));
    assert_eq!(session.lines_changed("sword.tres", raise), ["-price = 5", "+price = 7"]);
    session
        .call("resource_duplicate", json!({"source_path": "sword.tres", "dest_path": "own.tres", "deep_copy": true}));
    assert_eq!(read("own.tres")["properties"]["look"]["type"], "ShaderMaterial");
    assert_eq!(read("own.tres")["properties"]["script"], "res://item.gd");
    let shared = json!({"scene_path": "shaped.tscn", "node_path": ".", "properties": {"shape:size": [2, 2, 2]}});
    session.refuses("node_set_properties", shared, "stored in res://crate.tres");
    session.refuses(
        "material_create",
        json!({"resource_path": "m.tres", "material_type": "BoxMesh"}),
        "not a Material",
    );
    session.refuses(
        "shape_create",
        json!({"shape_type": "CircleShape2D", "scene_path": "shaped.tscn", "node_path": "."}),
        "CollisionShape2D",
    );
}

fn with(mut base: Value, more: Value) -> Value {
    base.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    base
}

pub fn tiles_are_set_by_the_rectangle(session: &Session) {
    session.png("atlas.png", 32, 16);
    let map = |more| with(json!({"scene_path": "map.tscn", "node_path": "."}), more);
    let floor = json!({"coords": [-50, 0], "source_id": 0, "atlas_coords": [1, 0], "size": [200, 100]});
    let made = session.batch(json!([
        ["tileset_create", {"resource_path": "atlas.tres", "texture": "atlas.png", "tile_size": [16, 16], "solid": [[1, 0]]}],
        ["scene_create", {"scene_path": "map.tscn", "root_type": "TileMapLayer"}],
        ["node_set_properties", map(json!({"properties": {"tile_set": "atlas.tres"}}))],
        ["tilemap_set_cells", map(json!({"cells": [floor]}))],
    ]));
    assert_eq!(
        (&made["results"][0]["data"]["tiles"], &made["results"][3]["data"]["cells_set"]),
        (&json!(2), &json!(20_000))
    );
    assert!(session.project.read("atlas.tres").contains("1:0/0/physics_layer_0/polygon_0/points"));
    assert_eq!(session.call("tilemap_get_cells", map(json!({})))["cells"], json!([floor]));
    let corner = json!({"region": {"position": [-60, -1], "size": [12, 2]}});
    assert_eq!(
        session.call("tilemap_get_cells", map(corner.clone()))["cells"][1],
        json!({"coords": [-49, 0], "source_id": 0, "atlas_coords": [1, 0]})
    );
    assert_eq!(session.call("tilemap_clear", map(corner))["cells_cleared"], 2);
    assert_eq!(session.call("tilemap_get_cells", map(json!({})))["cell_count"], 19_998);
    session.refuses(
        "tilemap_set_cells",
        map(json!({"cells": [with(floor.clone(), json!({"size": [30_000, 30_000]}))]})),
        "limit_exceeded",
    );
    session.refuses(
        "tilemap_set_cells",
        map(json!({"cells": [with(floor, json!({"atlas_coords": [2, 0]}))]})),
        "no tile (2, 0)",
    );
    session.call("tilemap_clear", map(json!({})));
    assert_eq!(session.stored("map.tscn", "."), json!({"tile_set": "res://atlas.tres"}));
}

pub fn a_grid_map_is_built_from_meshes(session: &Session) {
    let add = |class, name, parent, properties| json!(["node_add", {"scene_path": "kit.tscn", "node_type": class, "node_name": name, "parent_path": parent, "properties": properties}]);
    let grid = |more| with(json!({"scene_path": "grid.tscn", "node_path": "."}), more);
    let wall = json!({"position": [0, 0, -2], "item": 1, "orientation": 10, "size": [5, 5, 5]});
    session.batch(json!([
        ["scene_create", {"scene_path": "kit.tscn", "root_type": "Node3D"}],
        add("MeshInstance3D", "Floor", ".", json!({"mesh": "PlaneMesh"})),
        add("MeshInstance3D", "Wall", ".", json!({"mesh": "BoxMesh"})),
        add("StaticBody3D", "Body", "Wall", json!({})),
        add("CollisionShape3D", "Shape", "Wall/Body", json!({"shape": "BoxShape3D"})),
        ["export_mesh_library", {"scene_path": "kit.tscn", "output_path": "kit.tres"}],
        ["scene_create", {"scene_path": "grid.tscn", "root_type": "GridMap"}],
        ["node_set_properties", grid(json!({"properties": {"mesh_library": "kit.tres"}}))],
        ["gridmap_set_cells", grid(json!({"cells": [wall]}))],
    ]));
    let again = session
        .call("export_mesh_library", json!({"scene_path": "kit.tscn", "output_path": "kit.tres", "items": ["Wall"]}));
    let library = session.project.read("kit.tres");
    assert!(
        again["items_exported"] == 1
            && library.contains("item/1/name = \"Wall\"")
            && library.contains("item/1/shapes = [SubResource("),
        "{library}"
    );
    assert_eq!(session.call("gridmap_get_cells", grid(json!({"item": 1})))["cells"], json!([wall]));
    assert_eq!(
        session.call("gridmap_clear", grid(json!({"bounds": {"min": [0, 0, -2], "max": [4, 4, -2]}})))["cells_cleared"],
        25
    );
    assert_eq!(session.call("gridmap_get_cells", grid(json!({})))["cell_count"], 100);
    session.refuses("gridmap_set_cells", grid(json!({"cells": [{"position": [0, 0, 0], "item": 7}]})), "no item 7");
}

pub fn animations_have_every_kind_of_track(session: &Session) {
    let tracks = [
        ("value", "Sprite:position", json!({"time": 0.5, "value": [1, 2], "transition": 2})),
        ("value", "Sprite:modulate", json!({"time": 0, "value": [1, 0, 0, 1]})),
        ("value", "Sprite:frame", json!({"time": 0, "value": 3})),
        ("value", ".:cell", json!({"time": 0, "value": "Vector2i(1, 2)"})),
        ("position_3d", "Arm", json!({"time": 0, "value": [1, 2, 3]})),
        ("rotation_3d", "Arm", json!({"time": 0, "value": [0, 1, 0, 0]})),
        ("scale_3d", "Arm", json!({"time": 0, "value": [2, 2, 2]})),
        ("blend_shape", "Face:smile", json!({"time": 0, "value": 0.5})),
        ("method", ".", json!({"time": 1, "method": "step", "args": [1, "left"]})),
        (
            "bezier",
            "Arm:position:x",
            json!({"time": 0, "value": 1.5, "in_handle": [-0.25, 0], "out_handle": [0.25, 1]}),
        ),
    ];
    let file = |more| with(json!({"resource_path": "walk.tres"}), more);
    session.call("animation_create", file(json!({"length": 2, "loop_mode": "pingpong"})));
    for (kind, path, key) in &tracks {
        session.call("animation_add_track", file(json!({"track_type": kind, "node_path": path, "keyframes": [key]})));
    }
    let read = session.call("animation_read", file(json!({})));
    assert_eq!((&read["length"], &read["loop_mode"], &read["step"]), (&json!(2), &json!("pingpong"), &json!(0.033333)));
    for (track, (kind, path, key)) in read["tracks"].as_array().unwrap().iter().zip(&tracks) {
        assert_eq!((&track["type"], &track["node_path"], &track["keyframes"][0]), (&json!(kind), &json!(path), key));
    }
    let text = session.project.read("walk.tres");
    assert!(text.contains("[Vector2(1, 2)]") && text.contains("[Color(1, 0, 0, 1)]") && text.contains("[3]"), "{text}");
    let wrong =
        json!({"track_type": "value", "node_path": "Sprite:position", "keyframes": [{"time": 0, "value": "abc"}]});
    session.refuses("animation_add_track", file(wrong), "keyframes[0]");
    assert_eq!(session.call("animation_remove_track", file(json!({"node_path": "Arm"})))["tracks_removed"], 4);
    session.call("animation_remove_track", file(json!({"track_index": 0})));
    assert_eq!(session.call("animation_read", file(json!({})))["tracks"].as_array().unwrap().len(), 5);
}

pub fn properties_that_are_not_listed_yet_are_set(session: &Session) {
    session.png("frame.png", 16, 16);
    let create = |path: &str, class: &Value, properties: &Value| {
        session
            .call("resource_create", json!({"resource_path": path, "resource_type": class, "properties": properties}));
        session.call("resource_read", json!({"resource_path": path}))["properties"].take()
    };
    let style = json!({"type": "StyleBoxFlat", "properties": {"bg_color": [0, 0, 1, 1]}});
    let theme = json!({"Button/colors/font_color": [1, 0, 0, 1], "Button/font_sizes/font_size": 20, "Button/styles/normal": style});
    assert_eq!(create("theme.tres", &json!("Theme"), &theme), theme);
    session.refuses(
        "resource_set_properties",
        json!({"resource_path": "theme.tres", "properties": {"Button/colours/x": 1}}),
        "no such",
    );
    let run = json!({"name": "run", "loop": true, "speed": 5, "frames": [{"duration": 1, "texture": "frame.png"}]});
    let frames = create("frames.tres", &json!("SpriteFrames"), &json!({"animations": [run]}));
    assert_eq!(frames["animations"][0]["frames"][0]["texture"], "Resource(\"res://frame.png\")");
    session.call(
        "tileset_create",
        json!({"resource_path": "set.tres", "texture": "frame.png", "tile_size": [8, 16], "solid": "all"}),
    );
    let printed = session.call("resource_read", json!({"resource_path": "set.tres"}));
    assert_eq!(create("set_again.tres", &printed["type"], &printed["properties"]), printed["properties"]);

    session.call("animation_create", json!({"resource_path": "idle.tres", "length": 1}));
    create("moves.tres", &json!("AnimationLibrary"), &json!({"_data": {"idle": "idle.tres"}}));
    session.call("scene_create", json!({"scene_path": "mixer.tscn", "root_type": "AnimationPlayer"}));
    session.set("mixer.tscn", ".", json!({"libraries/moves": "moves.tres"}));
    assert_eq!(session.call("animation_read", json!({"resource_path": "mixer.tscn::moves/idle"}))["length"], 1);
}

pub fn a_visual_shader_is_wired(session: &Session) {
    let shader = |path, port| {
        json!({
            "resource_path": path,
            "shader_mode": "spatial",
            "nodes": [
                {"node_id": 2, "type": "VisualShaderNodeColorConstant", "shader_function": "fragment", "properties": {"constant": "red"}},
                {"node_id": 3, "type": "Input", "shader_function": "fragment", "position": [0, 90], "properties": {"input_name": "time"}},
            ],
            "connections": [{"from_node": 2, "from_port": 0, "to_node": 0, "to_port": port, "shader_function": "fragment"}],
        })
    };
    session.call("visual_shader_create", shader("graph.tres", 0));
    let text = session.project.read("graph.tres");
    assert!(
        text.contains("constant = Color(1, 0, 0, 1)") && text.contains("connections = PackedInt32Array(2, 0, 0, 0)"),
        "{text}"
    );
    session.refuses("visual_shader_create", shader("bad.tres", 99), "port 99");
}
