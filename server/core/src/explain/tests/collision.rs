use serde_json::{Value, json};
use theatre_schema::Explanation;

use super::{Fixture, summary};
use crate::explain::collision::{alone, between};

const POLLS_SOME_AREA: (&str, &str) = ("res://b.gd", "extends Area2D\nfunc hit(zone): zone.get_overlapping_areas()");

/// A body A, and a B of this class that it should meet.
fn pair(fixture: Fixture, class: &str) -> Fixture {
    let layers = json!({"collision_layer": 1, "collision_mask": 1, "disable_mode": 0});
    let solid = |fixture: Fixture, path: &str, class: &str| {
        fixture.with(path, class, layers.clone()).with(
            &format!("{path}/Shape"),
            "CollisionShape2D",
            json!({"shape": {}}),
        )
    };
    solid(solid(fixture, "A", "CharacterBody2D"), "B", class)
}

fn wall() -> Fixture {
    pair(Fixture::live(), "StaticBody2D")
}

fn area(connected: &[&str]) -> Fixture {
    pair(Fixture::live(), "Area2D").set("B", json!({"connected": connected}))
}

fn ask(fixture: &Fixture, mut meeting: Value) -> Explanation {
    meeting["first_frame"] = 1.into();
    between(&fixture.context(), fixture.node("A"), fixture.node("B"), Some(serde_json::from_value(meeting).unwrap()))
        .unwrap()
}

fn met(fixture: &Fixture) -> Explanation {
    ask(fixture, json!({"contact": 20}))
}

#[test]
fn each_fault_of_the_set_up_is_named_with_the_node_and_the_property_to_change() {
    let pickup = || area(&["body_entered"]);
    let rigid =
        json!({"connected": ["body_entered"], "contact_monitor": true, "max_contacts_reported": 0, "live_shapes": 1});
    let misplaced =
        Fixture::live().with("A", "CharacterBody2D", json!({"live_shapes": 1})).with("B", "StaticBody2D", json!({}));
    for (fixture, wanted) in [
        (wall(), ""),
        (pickup(), ""),
        (wall().set("B", json!({"collision_layer": 4})), "layer_mismatch A.collision_mask"),
        (wall().set("B", json!({"collision_layer": 0})), "layer_mismatch B.collision_layer"),
        (wall().set("B", json!({"collision_mask": 0})), ""),
        (pickup().set("B", json!({"collision_mask": 2})), "layer_mismatch B.collision_mask"),
        (wall().set("B/Shape", json!({"disabled": true})), "shape_disabled B/Shape.disabled"),
        (wall().set("B/Shape", json!({"shape": null})), "no_shape B/Shape.shape"),
        (misplaced.clone(), "no_shape B"),
        (
            misplaced.with("B/P", "Node2D", json!({})).with("B/P/S", "CollisionShape2D", json!({})),
            "shape_misplaced B/P/S",
        ),
        (wall().with("A", "StaticBody2D", json!({})), "kinds_never_meet A"),
        (wall().with("B", "GridMap3D", json!({})), "kinds_never_meet A"),
        (wall().with("B", "TileMapLayer", json!({"collision_enabled": false})), "collision_off B.collision_enabled"),
        (wall().set("B", json!({"process_mode": 4})), "process_disabled B.process_mode"),
        (wall().set("B", json!({"exceptions": ["A"]})), "collision_exception B"),
        (wall().with("A", "RigidBody2D", rigid), "contact_monitor_off A.max_contacts_reported"),
        (pickup().set("B", json!({"monitoring": false})), "monitoring_off B.monitoring"),
        (area(&["area_entered"]), "wrong_signal B"),
        (area(&["area_exited"]), "wrong_signal B"),
        (area(&["area_entered"]).with("A", "Area2D", json!({"monitorable": false})), "not_monitorable A.monitorable"),
        (
            pickup().with("A", "RayCast2D", json!({"collide_with_areas": false})),
            "ray_ignores_kind A.collide_with_areas",
        ),
    ] {
        assert_eq!(summary(&ask(&fixture, json!({}))), wanted);
    }
    let nowhere = wall().set("B", json!({"collision_layer": 0}));
    assert_eq!(summary(&alone(&nowhere.context(), nowhere.node("B"))), "no_layers B.collision_layer");
}

#[test]
fn the_recording_decides_between_a_miss_and_a_leap() {
    assert_eq!(summary(&ask(&wall(), json!({"nearest": {"frame": 9, "gap": 30}}))), "no_overlap B");
    assert_eq!(summary(&ask(&wall(), json!({"nearest": {"frame": 9, "gap": 0.5}}))), "");
    let crossing = json!({"frame": 9, "path": "A", "other": "B", "amount": 50, "extent": 10});
    assert_eq!(summary(&ask(&wall(), json!({"crossing": crossing}))), "tunnelling A");
    assert_eq!(met(&wall()).verdict, "A and B collide as they should, and have touched since frame 20.");
}

#[test]
fn an_area_meets_as_it_should_only_if_that_has_some_effect() {
    let unheard = met(&area(&["tree_exited"]));
    assert_eq!(summary(&unheard), "not_connected B");
    assert_eq!(
        unheard.verdict,
        "Nothing reacts when B detects A. B has no overlap signal connected, and no script asks it for its overlaps."
    );
    assert_eq!(unheard.findings[0].fix, "Connect its body_entered signal.");
    assert_eq!(summary(&ask(&area(&[]), json!({"contact": 20, "parting": 30}))), "not_connected B");
    assert_eq!(summary(&ask(&area(&[]), json!({"nearest": {"frame": 9, "gap": 30}}))), "no_overlap B, not_connected B");
    let deaf = area(&[]);
    assert!(alone(&deaf.context(), deaf.node("B")).verdict.contains("nothing listens"));

    for effective in [area(&["body_shape_exited"]), area(&[]).set("B", json!({"gravity_space_override": 3}))] {
        assert_eq!(met(&effective).verdict, "A and B collide as they should, and have touched since frame 20.");
    }
    assert_eq!(
        met(&area(&[]).with_scripts("B", &[POLLS_SOME_AREA])).verdict,
        "A and B have overlapped since frame 20. No signal of B is connected, so the game knows only if the script of B \
         asks this area for its overlaps."
    );
    assert_eq!(
        met(&pair(Fixture::recorded(), "Area2D")).verdict,
        "A and B have overlapped since frame 20. A clip does not record whether anything listens to B."
    );
}

#[test]
fn of_two_areas_one_listener_is_enough_whichever_is_named_first() {
    let hitbox = |connected: &[&str]| area(&[]).with("A", "Area2D", json!({"connected": connected}));
    assert_eq!(summary(&met(&hitbox(&["area_entered"]))), "");
    assert_eq!(summary(&met(&hitbox(&[]).set("B", json!({"connected": ["area_shape_entered"]})))), "");
    assert_eq!(summary(&met(&hitbox(&[]).with_scripts("B", &[POLLS_SOME_AREA]))), "");
    assert_eq!(met(&hitbox(&[])).findings[0].fix, "Connect its area_entered signal.");
}
