use crate::*;

/// As Godot 4.3 saved it, with a comment and a property that the engine does not know.
pub(crate) const ORIGINAL: &str = r#"[gd_scene load_steps=3 format=3 uid="uid://scene"]

[ext_resource type="Script" uid="uid://script" path="res://moved.gd" id="7_old"]

[sub_resource type="CircleShape2D" id="1"]
radius = 5

[node name="Root" type="Node2D"]
script = ExtResource("7_old")
unknown = "a ; \"[b]
[node]"

; The hero.
[node name="A" type="Area2D" parent="."]
position = Vector2( 1, 2 ) ; tuned

[node name="Shape" type="CollisionShape2D" parent="A"]
shape = SubResource("1")

[node name="B" type="Node" parent="."]

[connection signal="ready" from="A" to="." method="go"]
"#;

pub(crate) const BASE: &str = r#"[gd_scene format=3]

[ext_resource type="Script" uid="uid://script" path="res://root.gd" id="1_new"]

[sub_resource type="CircleShape2D" id="1"]
radius = 5.0

[node name="Root" type="Node2D" unique_id=1]
script = ExtResource("1_new")

[node name="A" type="Area2D" parent="." unique_id=2]
position = Vector2(1, 2)

[node name="Shape" type="CollisionShape2D" parent="A" unique_id=3]
shape = SubResource("1")

[node name="B" type="Node" parent="." unique_id=4]

[connection signal="ready" from="A" to="." method="go"]
"#;

fn parse(text: &str) -> Document {
    Document::parse(text).unwrap()
}

fn merged(original: &str, base: &str, edits: &[(&str, &str)], moves: &[(&str, Option<&str>)]) -> String {
    let edited = edits.iter().fold(base.to_owned(), |text, (from, to)| {
        assert!(text.contains(from), "{from}");
        text.replace(from, to)
    });
    let moves = moves.iter();
    let moves = moves.map(|(from, to)| (from.to_string(), to.map(str::to_owned)));
    let [original, base, edited] = [original, base, &edited].map(parse);
    let moves = Moves(moves.collect());
    merge(&original, &base, &edited, "res://a.tscn", &moves, Granularity::Keys).text()
}

#[track_caller]
fn check(edits: &[(&str, &str)], moves: &[(&str, Option<&str>)], expected: &str) {
    let result = merged(ORIGINAL, BASE, edits, moves);
    assert_eq!(unified_diff(ORIGINAL, &result), expected.trim_start());
}

#[test]
fn text_survives_parsing() {
    let windows = format!("\u{feff}{}", ORIGINAL.replace('\n', "\r\n"));
    for text in [ORIGINAL, ORIGINAL.trim_end(), &windows, "", "; only\n"] {
        assert_eq!(parse(text).text(), text);
    }
}

#[test]
fn a_cut_file_is_kept_or_refused() {
    for (end, _) in ORIGINAL.char_indices() {
        if let Ok(document) = Document::parse(&ORIGINAL[..end]) {
            assert_eq!(document.text(), ORIGINAL[..end]);
        }
    }
    let conflict = Document::parse("[gd_scene]\n<<<<<<< HEAD\n").unwrap_err();
    assert_eq!(conflict.to_string(), "line 2: a merge conflict is not resolved");
    let nameless = Document::parse("[gd_scene]\n[ node name=\"A\"]\n").unwrap_err();
    assert_eq!(nameless.to_string(), "line 2: a section's name must come right after its `[`");
}

#[test]
fn no_edit_changes_nothing() {
    check(&[], &[], "");
}

#[test]
fn a_value_changes_in_place() {
    check(
        &[("Vector2(1, 2)", "Vector2(3, 4)\nz_index = 1")],
        &[],
        r#"
@@ 15 node name="A" type="Area2D" parent="."
-position = Vector2( 1, 2 ) ; tuned
+position = Vector2(3, 4) ; tuned
+z_index = 1
"#,
    );
}

#[test]
fn a_new_dependency_leaves_the_other_ids_alone() {
    let result = merged(
        ORIGINAL,
        BASE,
        &[
            ("1_new", "2_new"),
            ("[ext_resource", "[ext_resource type=\"Material\" path=\"res://m.tres\" id=\"1_new\"]\n[ext_resource"),
            ("script = ", "material = ExtResource(\"1_new\")\nscript = "),
        ],
        &[],
    );
    let expected = ORIGINAL
        .replace("load_steps=3", "load_steps=4")
        .replace("script = ", "material = ExtResource(\"2_new\")\nscript = ")
        .replace(
            "id=\"7_old\"]\n",
            "id=\"7_old\"]\n[ext_resource type=\"Material\" path=\"res://m.tres\" id=\"2_new\"]\n",
        );
    assert_eq!(result, expected);
}

#[test]
fn a_renamed_node_keeps_its_lines() {
    let result = merged(ORIGINAL, BASE, &[("\"A\"", "\"Z\"")], &[("A", Some("Z"))]);
    assert_eq!(result, ORIGINAL.replace("\"A\"", "\"Z\""));
}

#[test]
fn a_removed_node_takes_what_only_it_used() {
    let between = |from, to| &BASE[BASE.find(from).unwrap()..BASE.find(to).unwrap()];
    let edits = [
        (between("[sub_resource", "[node name=\"Root"), ""),
        (between("[node name=\"A", "[node name=\"B"), ""),
        (&BASE[BASE.find("\n[connection").unwrap()..], ""),
    ];
    let result = merged(ORIGINAL, BASE, &edits, &[("A", None)]);
    assert!(result.starts_with("[gd_scene load_steps=2 "), "{result}");
    assert!(result.ends_with("[node]\"\n\n[node name=\"B\" type=\"Node\" parent=\".\"]\n"));
    assert!(!result.contains("Shape"));
}

#[test]
fn nodes_are_reordered_whole() {
    let b = "[node name=\"B\" type=\"Node\" parent=\".\" unique_id=4]\n\n";
    let first = format!("{b}[node name=\"A\"");
    let result = merged(ORIGINAL, BASE, &[(b, ""), ("[node name=\"A\"", &first)], &[]);
    let b = b.replace(" unique_id=4", "");
    let expected = ORIGINAL.replace(&b, "");
    assert_eq!(result, expected.replace("; The", &format!("{b}; The")));
}

#[test]
fn windows_line_ends_stay_out_of_strings() {
    let windows = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let edit = ("unique_id=4]\n", "unique_id=4]\nnote = {\n1: \"a\nb\"\n}\n");
    let result = merged(&windows(ORIGINAL), BASE, &[edit], &[]);
    let added = "note = {\r\n1: \"a\nb\"\r\n}\r\n";
    assert_eq!(result.replace(added, ""), windows(ORIGINAL));
    assert!(result.contains(added));
}

#[test]
fn settings_keep_comments_and_spacing() {
    let original = "; Mine.\nconfig_version=5\n\n[application]\n\nname=\"A\" ; why\n\n[old]\n\nx=1";
    let base = "; Engine.\n\nconfig_version=5\n\n[application]\n\nname=\"A\"\nv=2\n\n[old]\n\nx=1\n";
    let edits = [("name=", "icon=1\nname="), ("[old]\n\nx=1", "[input]\n\njump={\n}")];
    assert_eq!(
        merged(original, base, &edits, &[]),
        "; Mine.\nconfig_version=5\n\n[application]\n\nicon=1\nname=\"A\" ; why\n\n[input]\n\njump={\n}\n"
    );
}

#[test]
fn content_ignores_ids_and_sees_into_sub_resources() {
    let content = |text: &str| Content::of(&parse(text));
    let renumbered = BASE.replace("1_new", "9").replace("\"1\"", "\"x\"");
    assert!(content(BASE) == content(&renumbered.replace("unique_id=", "unique_id=7")));
    let differences = content(BASE).differences(&content(&BASE.replace("5.0", "6.0")));
    assert_eq!(Vec::from_iter(differences), [("node A/Shape".to_owned(), "shape".to_owned())]);
}

#[test]
fn relative_dependencies_are_resolved() {
    let document = parse(&ORIGINAL.replace("res://moved.gd", "../x/./y.gd"));
    let relocated = document.relocated("res://a/b/c.tscn");
    assert!(relocated.contains("path=\"res://a/x/y.gd\""));
}
