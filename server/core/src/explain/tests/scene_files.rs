use serde_json::json;
use theatre_schema::{Explanation, Finding};

use super::Fixture;
use crate::causes::NOT_CONNECTED;
use crate::explain::add_scene_files;
use crate::explain::wording::FindingExt;

const SCENES: [(&str, &str); 4] = [
    (
        "res://coin.tscn",
        "[gd_scene format=3]\n[node name=\"Coin\" type=\"Area2D\"]\ncollision_mask = 4\n\
         [node name=\"Shape\" type=\"CollisionShape2D\" parent=\".\"]\ndisabled = true\n",
    ),
    (
        "res://gold/gold.tscn",
        "\u{feff}[gd_scene format=3]\r\n[ext_resource type=\"PackedScene\" path=\"../coin.tscn\" id=\"1\"]\r\n\
         [node name=\"Gold\" instance=ExtResource(\"1\")]\r\nmodulate = Color(1, 1, 0, 0)\r\n",
    ),
    (
        "res://level.tscn",
        "[gd_scene format=3]\n[ext_resource type=\"PackedScene\" path=\"res://coin.tscn\" id=\"1\"]\n\
         [ext_resource type=\"PackedScene\" path=\"res://gold/gold.tscn\" id=\"2\"]\n\
         [node name=\"Level\" type=\"Node2D\"]\n[node name=\"Pit\" type=\"Area2D\" parent=\".\"]\n\
         [node name=\"Plain\" parent=\".\" instance=ExtResource(\"1\")]\n\
         [node name=\"Odd\" parent=\".\" instance=ExtResource(\"1\")]\ncollision_mask = 8\n\
         [node name=\"Shape\" parent=\"Odd\" index=\"0\"]\ndisabled = true\n\
         [node name=\"Gold\" parent=\".\" instance=ExtResource(\"2\")]\n",
    ),
    (
        "res://loop.tscn",
        "[gd_scene format=3]\n[ext_resource type=\"PackedScene\" path=\"res://loop.tscn\" id=\"1\"]\n\
         [node name=\"Loop\" instance=ExtResource(\"1\")]\n",
    ),
];

fn level() -> Fixture {
    let from = |fixture: Fixture, path: &str, scene: &str| fixture.change(path, |node| node.scene = Some(scene.into()));
    let mut fixture = from(Fixture::live(), ".", "res://level.tscn");
    for (path, scene, mask) in [
        ("Plain", "coin.tscn", 4),
        ("Odd", "coin.tscn", 8),
        ("Gold", "gold/gold.tscn", 4),
        ("@Area2D@7", "coin.tscn", 4),
        ("Loop", "loop.tscn", 1),
        ("Binary", "coin.scn", 4),
    ] {
        fixture = fixture.with(path, "Area2D", json!({"collision_mask": mask, "modulate": [1, 1, 0, 0]}));
        fixture = from(fixture, path, &format!("res://{scene}"));
        fixture = fixture.with(&format!("{path}/Shape"), "CollisionShape2D", json!({"disabled": true}));
    }
    fixture.with("Pit", "Area2D", json!({"collision_mask": 1})).with("Made", "Area2D", json!({"collision_mask": 2}))
}

fn located(fixture: &Fixture, path: &str, property: &str) -> Finding {
    let findings = vec![NOT_CONNECTED.finding(path, "").with_property(property).with_fix("Mend it.")];
    let mut explanation = Explanation { findings, ..Explanation::default() };
    let read = |scene: &str| SCENES.iter().find(|(path, _)| *path == scene).map(|(_, text)| (*text).to_owned());
    add_scene_files(&mut explanation, &fixture.world, &read);
    explanation.findings.remove(0)
}

#[test]
fn a_fix_names_the_scene_whose_value_is_in_force() {
    let shared = "Mend it. Do so in res://coin.tscn, for all of its instances.";
    let overriding = "Mend it. Do so in res://level.tscn, which overrides res://coin.tscn.";
    for (path, property, wanted) in [
        ("Plain", "collision_mask", ["res://coin.tscn", ".", shared]),
        ("Plain", "", ["res://coin.tscn", ".", shared]),
        ("Plain/Shape", "disabled", ["res://coin.tscn", "Shape", shared]),
        ("@Area2D@7/Shape", "disabled", ["res://coin.tscn", "Shape", shared]),
        ("Gold/Shape", "disabled", ["res://coin.tscn", "Shape", shared]),
        ("Odd", "collision_mask", ["res://level.tscn", "Odd", overriding]),
        ("Odd/Shape", "disabled", ["res://level.tscn", "Odd/Shape", overriding]),
        (
            "Gold",
            "modulate",
            ["res://gold/gold.tscn", ".", "Mend it. Do so in res://gold/gold.tscn, which overrides res://coin.tscn."],
        ),
        ("Pit", "collision_mask", ["res://level.tscn", "Pit", "Mend it. Do so in res://level.tscn."]),
        ("Made", "collision_mask", ["", "", "Mend it."]),
        ("Binary", "collision_mask", ["", "", "Mend it."]),
    ] {
        let Finding { scene_path, node_path, fix, .. } = located(&level(), path, property);
        assert_eq!([scene_path, node_path, fix], wanted, "{path}.{property}");
    }
    assert_eq!(located(&level(), "Loop", "").scene_path, "res://loop.tscn");
}

#[test]
fn a_value_that_no_scene_has_is_laid_to_a_script() {
    let changed = level().set("Plain", json!({"collision_mask": 2, "monitoring": false}));
    for (property, stored) in
        [("collision_mask", "4"), ("monitoring", "true"), ("visible", "true"), ("modulate", "Color(1, 1, 1, 1)")]
    {
        let Finding { scene_path, fix, .. } = located(&changed, "Plain", property);
        assert_eq!(scene_path, "");
        assert!(fix.contains(&format!("In res://coin.tscn its {property} is {stored}, so a script")), "{fix}");
    }
}
