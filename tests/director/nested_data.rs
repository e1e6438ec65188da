//! Tests edits of lists, graphs, tile sets, audio buses, classes and navigation meshes that building.md does not cover.

use theatre_harness::{Value, json};

use crate::assets::{sheet, wav};
use crate::checks::checks;
use crate::fixtures::PLAIN;
use crate::session::Session;

checks!(in_a_headless_editor: Session::headless, in_an_open_editor: open_editor => [
    a_property_path_reaches_into_lists,
    the_parts_of_a_graph_are_changed_and_removed,
    tiles_are_given_as_cells,
    buses_are_ordered_changed_and_removed,
    a_sound_and_an_animation_are_keys,
    a_node_gets_another_class,
    a_region_in_2d_is_baked_around_its_walls,
    import_settings_are_checked,
]);

fn open_editor() -> Session {
    let session = Session::with_open_editor();
    // A headless editor cannot draw the thumbnail of a scene that the person saves.
    session.project.expect_error("texture_2d_get");
    session
}

#[test]
fn a_headless_editor_is_restarted_on_request() {
    let session = Session::headless();
    session.call("editor_status", json!({}));
    let first = session.project.engine_pids();
    session.call("editor_status", json!({"restart": true}));
    let second = session.project.engine_pids();
    assert!(first.len() == 1 && second.len() == 1 && second != first);
}

/// Runs `work`. In an open editor, checks that Undo restores what `read` returned before it, and Redo what it returned after.
#[track_caller]
fn undoably<T>(session: &Session, read: impl Fn() -> Value, work: impl FnOnce() -> T) -> T {
    let before = read();
    let (result, after) = (work(), read());
    assert_ne!(before, after);
    if session.has_open_editor() {
        for (item, expected) in [("Undo", before), ("Redo", after)] {
            session.person(&format!("choose(\"{item}\")"));
            assert_eq!(read(), expected, "after {item}");
        }
        session.person("editor.save_all_scenes()");
    }
    result
}

fn a_property_path_reaches_into_lists(session: &Session) {
    session.project.write("run.png", sheet(4, 1, 3));
    let animations = json!([{"name": "a", "frames": [0, 1, 2]}, {"name": "b", "frames": [3], "loop": false}]);
    let mut arguments =
        json!({"resource_path": "run.tres", "texture": "run.png", "frame_size": [16, 16], "animations": animations});
    assert!(session.call("sprite_frames_create", arguments.clone())["notes"][0].as_str().unwrap().contains("Frame 3"));
    let on = |properties| json!({"resource_path": "run.tres", "properties": properties});
    let set = |properties| session.call("resource_set_properties", on(properties));
    assert_eq!(
        session.lines_changed("run.tres", || set(json!({"animations:0:speed": 4}))),
        ["-\"speed\": 10.0", "+\"speed\": 4.0"]
    );
    set(
        json!({"animations:0:frames:1": null, "animations:0:frames:0:texture:region:position:y": 1, "animations:1": null}),
    );
    let text = session.project.read("run.tres");
    assert!(
        text.matches("[sub_resource").count() == 2 && text.contains("Rect2(0, 1, 16") && !text.contains("&\"b\""),
        "{text}"
    );
    session.refuses("resource_set_properties", on(json!({"animations:3:speed": 1})), "has 1 items");
    session.refuses("resource_set_properties", on(json!({"animations:0:sped": 1})), "sped");
    arguments["animations"][0]["frames"] = json!([4]);
    session.refuses("sprite_frames_create", arguments, "no frame 4");

    session.scene("lines.tscn", PLAIN);
    session.call("node_add", json!({"scene_path": "lines.tscn", "node_type": "Line2D", "node_name": "L", "properties": {"points": [[0, 0], [1, 1]]}}));
    session.set("lines.tscn", "L", json!({"points:1:y": 5, "points:2": [7, 8], "points:0": null}));
    assert_eq!(session.stored("lines.tscn", "L")["points"], json!([[1, 5], [7, 8]]));
}

fn the_parts_of_a_graph_are_changed_and_removed(session: &Session) {
    session.scene("graph.tscn", PLAIN);
    let clip = |name| json!({"type": "AnimationNodeAnimation", "animation": name});
    let step = json!({"type": "AnimationNodeStateMachineTransition"});
    let blend = json!({"type": "AnimationNodeBlendSpace1D", "blend_point_0/node": clip("slow"), "blend_point_1/node": clip("fast"), "blend_point_1/pos": 1});
    let mix = json!({"type": "AnimationNodeBlendTree", "nodes/In/node": clip("inner"), "node_connections": ["output", 0, "In"]});
    let machine = json!({
        "type": "AnimationNodeStateMachine", "states/A/node": clip("a"), "states/B/node": blend, "states/C/node": mix,
        "transitions": ["A", "B", step, "B", "C", step, "C", "A", step],
    });
    session.call("node_add", json!({"scene_path": "graph.tscn", "node_type": "AnimationTree", "node_name": "T", "properties": {"tree_root": machine}}));
    let read = || session.call("scene_read", json!({"scene_path": "graph.tscn", "node_path": "T"}))["root"].take();
    let set = |properties| session.lines_changed("graph.tscn", || session.set("graph.tscn", "T", properties));
    assert_eq!(set(json!({"tree_root:transitions:5:xfade_time": 0.5})), ["+xfade_time = 0.5"]);
    set(json!({
        "tree_root:states/A/node": clip("new"),
        "tree_root:states/B/node:blend_point_0": null,
        "tree_root:states/C/node:nodes/In/node": clip("other"),
    }));
    let text = session.project.read("graph.tscn");
    let has = |words| text.contains(words);
    assert!(["&\"new\"", "&\"fast\"", "&\"other\"", "0, &\"In\"]", "\"C\", \"A\""].map(has) == [true; 5], "{text}");
    assert!(["&\"a\"", "&\"slow\"", "&\"inner\""].map(has) == [false; 3], "{text}");
    set(json!({"tree_root:transitions:8": null}));
    undoably(session, read, || set(json!({"tree_root:states/A": null})));
    let text = session.project.read("graph.tscn");
    assert!(
        text.contains("transitions = [\"B\", \"C\", Sub") && text.matches("Transition\" id").count() == 1,
        "{text}"
    );
    let start = json!({"scene_path": "graph.tscn", "node_path": "T", "properties": {"tree_root:states/Start": null}});
    session.refuses("node_set_properties", start, "Every such graph");
}

fn tiles_are_given_as_cells(session: &Session) {
    session.project.write("strip.png", sheet(6, 1, 4));
    session.scene("tiled.tscn", PLAIN);
    let terrains = json!([{"name": "rail", "tiles": [{"coords": [0, 0], "size": [3, 1]}, {"coords": [3, 0]}]}]);
    let made = session.batch(json!([
        ["tileset_create", {"resource_path": "strip.tres", "texture": "strip.png", "tile_size": [16, 16], "terrains": terrains}],
        ["node_add", {"scene_path": "tiled.tscn", "node_type": "TileMapLayer", "node_name": "M", "properties": {"tile_set": "strip.tres"}}],
    ]));
    assert_eq!(made["results"][0]["data"]["tiles"], 4);
    let paint = |terrain, x, width| json!({"scene_path": "tiled.tscn", "node_path": "M", "terrain": terrain, "cells": [{"coords": [x, 0], "size": [width, 1]}]});
    let diff = |arguments| {
        Vec::from_iter(
            session.call("tilemap_paint_terrain", arguments)["diff"]
                .as_str()
                .unwrap()
                .lines()
                .skip(2)
                .map(String::from),
        )
    };
    let painted = [
        "+cell [0, 0]: source 0 tile [0, 0]",
        "+cells [1, 0] size [2, 1]: source 0 tile [1, 0]",
        "+cell [3, 0]: source 0 tile [2, 0]",
    ];
    assert_eq!(diff(paint(json!("rail"), 0, 4)), painted);
    let mended = ["+cell [1, 0]: source 0 tile [2, 0]", "+cell [3, 0]: source 0 tile [3, 0]"];
    assert_eq!(diff(paint(json!(-1), 2, 1))[2..], mended);
    session.refuses("tilemap_paint_terrain", paint(json!("rial"), 0, 1), "`rail`");
}

fn buses_are_ordered_changed_and_removed(session: &Session) {
    let set = |arguments| session.call("audio_bus_set", arguments)["buses"].take();
    set(json!({"name": "Steps", "effects": [{"type": "AudioEffectChorus"}, {"type": "AudioEffectDelay"}]}));
    set(json!({"name": "World"}));
    let buses = set(json!({"name": "Steps", "send": "World"}));
    assert_eq!(
        buses[2],
        json!({"name": "Steps", "send": "World", "volume_db": 0, "effects": ["AudioEffectChorus", "AudioEffectDelay"]})
    );
    let file = "default_bus_layout.tres";
    let changed = session.lines_changed(file, || set(json!({"name": "Steps", "volume_db": -3})));
    assert_eq!(changed, ["-bus/2/volume_db = 0.0", "+bus/2/volume_db = -3.0"]);
    session.refuses("audio_bus_set", json!({"name": "World", "send": "Steps"}), "circle");
    session.refuses("audio_bus_set", json!({"name": "World", "effects": [{"type": "Curve"}]}), "AudioEffect");
    session.refuses("audio_bus_set", json!({"name": "Master", "remove": true}), "cannot go");
    set(json!({"name": "World", "remove": true}));
    assert_eq!(
        set(json!({"name": "Steps", "effects": []}))[1],
        json!({"name": "Steps", "send": "Master", "volume_db": -3})
    );
    assert!(!session.project.read(file).contains("Effect") && !session.project.read(file).contains("bus/2"));
}

fn a_sound_and_an_animation_are_keys(session: &Session) {
    session.project.write("ding.wav", wav());
    session.scene("cue.tscn", PLAIN);
    let create = json!({"resource_path": "cue.tscn::intro", "length": 1});
    session.refuses("animation_create", create.clone(), "no AnimationPlayer");
    let track = |kind, value| json!({"resource_path": "cue.tscn::intro", "track_type": kind, "node_path": "P", "keyframes": [{"time": 0, "value": value}]});
    session.batch(json!([
        ["node_add", {"scene_path": "cue.tscn", "node_type": "AnimationPlayer", "node_name": "P"}],
        ["animation_create", create],
        ["animation_add_track", track("audio", json!({"stream": "ding.wav", "start_offset": 0.05}))],
        ["animation_add_track", track("animation", json!("intro"))],
    ]));
    let values = || {
        let tracks = session.call("animation_read", json!({"resource_path": "cue.tscn::intro"}))["tracks"].take();
        Vec::from_iter(tracks.as_array().unwrap().iter().map(|track| track["keyframes"][0]["value"].clone()))
    };
    let [sound, name] = &values()[..] else { panic!("not two tracks") };
    assert!(sound.to_string().contains("res://ding.wav") && name == "intro", "{sound} {name}");
    session.call("animation_add_track", track("audio", sound.clone()));
    assert_eq!(values()[2], *sound);
}

fn a_node_gets_another_class(session: &Session) {
    session.scene("typed.tscn", PLAIN);
    let shape = json!({"z_index": 2, "shape": {"type": "CircleShape2D"}, "disabled": true});
    session.batch(json!([
        ["node_add", {"scene_path": "typed.tscn", "node_type": "CollisionShape2D", "node_name": "S", "parent_path": "A", "properties": shape}],
        ["signal_connect", {"scene_path": "typed.tscn", "source_path": "B", "signal_name": "timeout", "target_path": "A", "method_name": "hide"}],
    ]));
    let change = |node, class| json!({"scene_path": "typed.tscn", "node_path": node, "node_type": class});
    let read = || session.call("scene_read", json!({"scene_path": "typed.tscn"}))["root"].take();
    let lines = undoably(session, read, || {
        session.lines_changed("typed.tscn", || session.call("node_change_type", change(".", "Area2D")))
    });
    assert!(lines.len() == 2 && lines[1] == lines[0].replace('-', "+").replace("Node2D", "Area2D"), "{lines:?}");
    assert_eq!(session.call("node_change_type", change("A/S", "Sprite2D"))["dropped"], json!(["shape", "disabled"]));
    assert_eq!(session.stored("typed.tscn", "A/S"), json!({"z_index": 2}));
    assert!(session.call("node_change_type", change("B", "Node"))["notes"][0].as_str().unwrap().contains("`timeout`"));
    let text = session.project.read("typed.tscn");
    assert!(!text.contains("Shape2D") && !text.contains("[connection"), "{text}");
    session.refuses("node_change_type", change("A", "Curve"), "not a Node");
}

fn a_region_in_2d_is_baked_around_its_walls(session: &Session) {
    session.scene("walk.tscn", PLAIN);
    let add = |class, name, parent, properties| json!(["node_add", {"scene_path": "walk.tscn", "node_type": class, "node_name": name, "parent_path": parent, "properties": properties}]);
    let region = json!({"scene_path": "walk.tscn", "node_path": "R"});
    session.batch(json!([add("NavigationRegion2D", "R", ".", json!({}))]));
    session.refuses("navigation_bake", region.clone(), "outlines");
    let outline = json!({"type": "NavigationPolygon", "outlines": [[[0, 0], [640, 0], [640, 360], [0, 360]]]});
    session.set("walk.tscn", "R", json!({"navigation_polygon": outline}));
    assert_eq!(session.call("navigation_bake", region.clone())["polygons"], 1);
    session.batch(json!([
        add("StaticBody2D", "Wall", "R", json!({"position": [300, 200]})),
        add("CollisionShape2D", "Shape", "R/Wall", json!({"shape": {"type": "RectangleShape2D"}})),
    ]));
    let read = || session.call("scene_read", region.clone())["root"].take();
    assert_eq!(undoably(session, read, || session.call("navigation_bake", region.clone()))["polygons"], 4);
    session.refuses("navigation_bake", json!({"scene_path": "walk.tscn", "node_path": "A"}), "not a navigation region");
}

fn import_settings_are_checked(session: &Session) {
    session.project.write("far.png", sheet(2, 2, 2));
    let on = |settings| json!({"file_path": "far.png", "settings": settings});
    session.refuses("import_settings_set", on(json!({"filter": false})), "texture_filter");
    session.refuses("import_settings_set", on(json!({"mipmaps/generat": true})), "`mipmaps/generate`");
    session.refuses("import_settings_set", on(json!({"process/size_limit": "small"})), "whole number");
    let read = || session.call("resource_read", json!({"resource_path": "far.png"}))["hint"].take();
    let set = || {
        session.lines_changed("far.png.import", || {
            session.call("import_settings_set", on(json!({"process/size_limit": 8})))
        })
    };
    assert_eq!(undoably(session, read, set), ["-process/size_limit=0", "+process/size_limit=8"]);
    assert_eq!(read(), "It has 8 by 8 pixels.");
}
