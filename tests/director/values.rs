//! Values, in the forms that agents send them.

use fastrand::Rng;
use theatre_harness::{Value, json};

use crate::fixtures::scripted;
use crate::session::Session;

const SPATIAL: &str = "[gd_scene format=3]\n\n[node name=\"Root\" type=\"Node3D\"]\n\n[node name=\"Timer\" type=\"Timer\" parent=\".\"]\n";

pub fn a_position_is_understood_in_every_form(session: &Session) {
    session.scene("forms.tscn", SPATIAL);
    let (list, object) = (json!([5, 5, 5]), json!({"x": 5, "y": 5, "z": 5}));
    for form in [list.to_string().into(), object.to_string().into(), list, object, json!("Vector3(5,5,5)")] {
        let added = session.lines_changed("forms.tscn", || session.set("forms.tscn", ".", json!({"position": form})));
        assert_eq!(added, ["+transform = Transform3D(1, 0, 0, 0, 1, 0, 0, 0, 1, 5, 5, 5)"]);
        session.set("forms.tscn", ".", json!({"position": [0, 0, 0]}));
    }
}

pub fn a_wrong_value_or_name_is_refused(session: &Session) {
    session.scene("wrong.tscn", SPATIAL);
    let set = |node, properties: Value, words| {
        session.refuses(
            "node_set_properties",
            json!({"scene_path": "wrong.tscn", "node_path": node, "properties": properties}),
            words,
        );
    };
    for wrong in [json!("abc"), json!([1]), json!({"r": 1, "g": 0, "b": 0}), json!(null)] {
        set(".", json!({"visible": false, "position": wrong}), "[x, y, z]");
    }
    set(".", json!({"positon": [1, 2, 3]}), "Did you mean `position`");
    set(".", json!({"process_mode": "sometimes"}), "When Paused");
    set("Timr", json!({"one_shot": true}), "Did you mean `Timer`");
    set("Timer", json!({"paused": true}), "does not store");
    let connect = |signal, method, words| {
        let ends = json!({"scene_path": "wrong.tscn", "source_path": "Timer", "signal_name": signal, "target_path": ".", "method_name": method});
        session.refuses("signal_connect", ends, words);
    };
    connect("timout", "hide", "`timeout`");
    connect("timeout", "hyde", "`hide`");
    connect("timeout", "rotate_x", "takes 1 arguments, and would be given 0");
    assert_eq!(session.call("scene_read", json!({"scene_path": "wrong.tscn"}))["root"]["properties"], Value::Null);
}

pub fn values_are_decoded_by_their_target(session: &Session) {
    session.png("dot.png", 4, 4);
    session.call("scene_create", json!({"scene_path": "kinds.tscn", "root_type": "Control"}));
    session.show("kinds.tscn");
    let uid = session.call("uid_get", json!({"file_path": "dot.png"}))["uid"].take();
    let (red, square) = (json!([1, 0, 0, 1]), json!([[0, 0], [4, 0], [4, 4]]));
    let circle = json!({"type": "CircleShape2D", "properties": {"radius": 8.0}});
    let cases = [
        ("Sprite2D", "modulate", json!("red"), red.clone()),
        ("Sprite2D", "modulate", json!("#f00"), red.clone()),
        ("Sprite2D", "modulate", json!([1, 0, 0]), red.clone()),
        ("Sprite2D", "texture", json!("res://dot.png"), json!("res://dot.png")),
        ("Sprite2D", "texture", json!("dot.png"), json!("res://dot.png")),
        ("Sprite2D", "texture", uid, json!("res://dot.png")),
        ("Node", "process_mode", json!("PROCESS_MODE_ALWAYS"), json!(3)),
        ("Label", "horizontal_alignment", json!("center"), json!(1)),
        ("Label", "text", json!("[1]"), json!("[1]")),
        ("Label", "text", json!("\"]\n[node name=\"X\"] \\ é世"), json!("\"]\n[node name=\"X\"] \\ é世")),
        ("Label", "theme_override_colors/font_color", json!("red"), red),
        ("Panel", "anchors_preset", json!(15), json!(15)),
        ("Area2D", "collision_mask", json!([1, 3]), json!(5)),
        ("Polygon2D", "polygon", square.clone(), square),
        ("CollisionShape2D", "shape", json!({"type": "CircleShape2D", "radius": 8}), circle.clone()),
        ("CollisionShape2D", "shape", circle.clone(), circle),
    ];
    for (index, (class, property, given, _)) in cases.iter().enumerate() {
        let node = json!({"scene_path": "kinds.tscn", "node_type": class, "node_name": format!("N{index}"), "properties": {*property: given}});
        session.call("node_add", node);
    }
    let anchored = json!({"scene_path": "kinds.tscn", "node_path": "N11", "properties": {"size": [9, 9]}});
    session.refuses("node_set_properties", anchored, "offset_left");
    session.project.write("kinds_copy.tscn", session.project.read("kinds.tscn").replacen(" uid=", " was=", 1));
    let read = session.call("scene_read", json!({"scene_path": "kinds_copy.tscn", "token_budget": 5000}));
    for (index, (_, property, given, expected)) in cases.iter().enumerate() {
        assert_eq!(read["root"]["children"][index]["properties"][property], *expected, "{property} = {given}");
    }
}

/// The types that consist of a fixed count of numbers.
const TUPLES: [(&str, usize); 16] = [
    ("Vector2", 2),
    ("Vector2i", 2),
    ("Vector3", 3),
    ("Vector3i", 3),
    ("Vector4", 4),
    ("Vector4i", 4),
    ("Rect2", 4),
    ("Rect2i", 4),
    ("Plane", 4),
    ("Quaternion", 4),
    ("Color", 4),
    ("AABB", 6),
    ("Transform2D", 6),
    ("Basis", 9),
    ("Transform3D", 12),
    ("Projection", 16),
];

/// These and the tuples cover every type except RID, Callable and Signal, which no file can hold.
const OTHERS: [&str; 25] = [
    "bool",
    "int",
    "float",
    "String",
    "StringName",
    "NodePath",
    "Variant",
    "Gradient",
    "Array",
    "Dictionary",
    "Array[int]",
    "Array[Vector2]",
    "Array[String]",
    "Array[Gradient]",
    "Dictionary[String, Color]",
    "PackedByteArray",
    "PackedInt32Array",
    "PackedInt64Array",
    "PackedFloat32Array",
    "PackedFloat64Array",
    "PackedStringArray",
    "PackedVector2Array",
    "PackedVector3Array",
    "PackedVector4Array",
    "PackedColorArray",
];

/// A value other than the type's default, in the form that Director prints.
fn random(kind: &str, rng: &mut Rng) -> Value {
    let sign = if rng.bool() { 1 } else { -1 };
    let list = |element: &str, rng: &mut Rng| (0..rng.usize(1..4)).map(|_| random(element, rng)).collect();
    match kind {
        "bool" => json!(true),
        "int" | "Int64" => json!(sign * rng.i64(1..=i64::MAX)),
        "Int32" => json!(sign * rng.i64(1..=i32::MAX.into())),
        "Byte" => json!(rng.u8(..)),
        // Godot's own parser can miss the last bit of a number with more than 15 digits.
        "float" | "Float64" => json!((sign * rng.i64(1..1_000_000_000_000)) as f64 / 10f64.powi(rng.i32(0..18))),
        "Float32" => json!((sign * (10 * rng.i64(0..9999) + 1)) as f64 / 100.0),
        "String" | "StringName" => {
            let pieces = ["a", "\"", "\\", "\n", "\t", "é", "世", "🙂", "[1]", " ; ", "=", "{", "null"];
            json!(format!("x{}", String::from_iter((0..rng.usize(..6)).map(|_| pieces[rng.usize(..pieces.len())]))))
        }
        "NodePath" => json!(format!("../Ü {}:position:x", rng.u8(..))),
        "Gradient" => json!({"type": "Gradient", "properties": {"interpolation_mode": rng.u8(1..3)}}),
        "Variant" => {
            let spelt =
                ["Vector2i(1, -2)", "Color(0.5, 0, 1, 1)", "&\"name\"", "NodePath(\"a/b\")", "PackedInt32Array(1, 2)"];
            match ["bool", "int", "float", "String", "spelt", "spelt"][rng.usize(..6)] {
                "spelt" => json!(spelt[rng.usize(..spelt.len())]),
                plain => random(plain, rng),
            }
        }
        "Array" => json!([random("Variant", rng), null, list("Variant", rng)]),
        "Dictionary" => json!({"int(7)": random("Array", rng), "key": random("Variant", rng)}),
        "Dictionary[String, Color]" => json!({random("String", rng).as_str().unwrap(): random("Color", rng)}),
        _ => match TUPLES.iter().find(|(name, _)| *name == kind) {
            Some((_, length)) => {
                (0..*length).map(|_| random(if kind.ends_with('i') { "Int32" } else { "Float32" }, rng)).collect()
            }
            None => list(
                kind.trim_start_matches("Packed")
                    .trim_matches(|c| c == ']')
                    .replace("Array[", "")
                    .trim_end_matches("Array"),
                rng,
            ),
        },
    }
}

pub fn every_type_reads_back_equal(session: &Session) {
    const SEEDS: u64 = 12;
    let kinds: Vec<_> = TUPLES.iter().map(|(name, _)| *name).chain(OTHERS).collect();
    let exports = kinds.iter().enumerate().map(|(index, kind)| format!("@export var v{index}: {kind}\n"));
    session.project.write("types.gd", format!("extends Node\n{}", String::from_iter(exports)));
    session.scene("types.tscn", &scripted("types.gd", "Node", ""));
    for seed in 0..SEEDS {
        let rng = &mut Rng::with_seed(seed);
        let mut values = json!({"script": "res://types.gd"});
        for (index, kind) in kinds.iter().enumerate() {
            values[format!("v{index}")] = random(kind, rng);
        }
        session.set("types.tscn", ".", values.clone());
        let stored = session.stored("types.tscn", ".");
        for (index, kind) in kinds.iter().enumerate() {
            assert_eq!(stored[format!("v{index}")], values[format!("v{index}")], "{kind}, seed {seed}");
        }
    }
    // The file has Godot's types, and not just values that print alike.
    let text = session.project.read("types.tscn");
    for kind in kinds
        .iter()
        .filter(|kind| kind.starts_with("Packed") || kind.contains('[') || TUPLES.iter().any(|t| t.0 == **kind))
    {
        assert!(text.contains(&format!(" = {kind}(")), "no {kind} in {text}");
    }
}
