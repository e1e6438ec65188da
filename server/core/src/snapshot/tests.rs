//! Snapshots and queries of hand-made recordings.

use serde_json::{Value, json};
use theatre_recordings::{Literal, Recording, object};
use theatre_schema::{Detail, Property, SnapshotRequest, Variant};
use theatre_storage::settings::{BearingFormat, Tracking};

use super::{Page, draft};
use crate::changes::tests::{printed, world_at};
use crate::query::neighbours;
use crate::world::{EntityIndex, Filter, Focus, Observer};

fn snapshot(run: &mut Recording, tracking: &Tracking) -> Value {
    let request = SnapshotRequest { detail: Detail::Standard.into(), ..SnapshotRequest::default() };
    let page = Page { usage: &Default::default(), budget: 1500, is_first: true };
    printed("Snapshot", &draft(&world_at(run.tick(), i32::MAX), &request, tracking, &page).unwrap().snapshot)
}

fn paths(snapshot: &Value) -> Value {
    snapshot["entities"].as_array().unwrap().iter().map(|entity| entity["path"].clone()).collect()
}

/// A first-person game, looking down -Z.
fn corridor() -> Recording {
    let mut run = Recording::default();
    run.add("Player", "CharacterBody3D").add("Player/Eyes", "Camera3D");
    run.place("Player/Eyes", &[0.0, 1.7, 0.0]).set("Player/Eyes", "current", true);
    for (name, place) in [("Ahead", [0.0, 0.0, -9.0]), ("Behind", [0.0, 0.0, 5.0]), ("Far", [0.0, 0.0, -90.0])] {
        run.add(name, "RigidBody3D").place(name, &place);
    }
    run
}

#[test]
fn wiring_is_distinguished_from_state_by_type_and_not_by_looks() {
    let mut run = Recording::default();
    run.add_scripted("Player", "CharacterBody2D", &["clip", "sprite", "stats", "_secret"], &[]);
    run.set("Player", "clip", "Player/idle").set("Player", "sprite", object("Sprite2D", "Player/Sprite"));
    let stats = Variant::map([Property::new("hp", 2.0.variant()), Property::new("lives", 2.variant())]);
    run.set("Player", "stats", stats).set("Player", "_secret", 1).place("Player", &[100.0, 100.0]);
    let state = snapshot(&mut run, &Tracking::default())["entities"][0]["state"].to_string();
    assert_eq!(state, r#"{"clip":"Player/idle","stats":{"hp":2.0,"lives":2}}"#);
}

#[test]
fn a_first_person_snapshot_has_the_player_and_counts_what_it_cannot_see() {
    let snapshot = snapshot(&mut corridor(), &Tracking::default());
    assert_eq!(paths(&snapshot), json!(["Player", "Ahead"]));
    assert_eq!(json!([snapshot["left_out"]["offscreen"], snapshot["left_out"]["beyond_radius"]]), json!([1, 1]));
}

#[test]
fn a_static_pattern_makes_scenery_of_a_body() {
    let snapshot = snapshot(&mut corridor(), &Tracking { static_patterns: vec!["Ah*".into()], ..Tracking::default() });
    assert_eq!((paths(&snapshot), &snapshot["static_summary"]["count"]), (json!(["Player"]), &json!(1)));
}

#[test]
fn neighbours_come_nearest_first_without_the_nodes_own_parts() {
    let world = world_at(corridor().tick(), 1);
    let entities = EntityIndex::of(&world, &[]);
    let from = Observer::new(&entities, Focus::Node("Player")).unwrap();
    let near = neighbours(&entities, &from, Filter::default(), (9, 20.0), BearingFormat::Cardinal);
    let rows: Vec<_> = near.into_iter().map(|it| (it.path, it.distance, it.bearing.unwrap().bearing)).collect();
    assert_eq!(json!(rows), json!([["Behind", 5.0, "behind"], ["Ahead", 9.0, "ahead"]]));
}
