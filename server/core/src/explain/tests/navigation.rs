use serde_json::json;
use theatre_schema::Navigated;
use theatre_schema::navigated::Region;

use super::{Fixture, summary};
use crate::explain::navigation::Route;

fn at(x: f32) -> Vec<f32> {
    vec![x, 0.0, 0.0]
}

/// A goes from the origin to `target` along x.
fn ask(target: f32, map: Navigated) -> String {
    let agent = json!({"target_position": [target, 0], "navigation_layers": 1});
    let fixture = Fixture::live().with("A", "CharacterBody2D", json!({})).with("A/Agent", "NavigationAgent2D", agent);
    let context = fixture.context();
    summary(&Route::plan(&context, fixture.node("A"), None).unwrap().explain(&context, &map))
}

#[test]
fn each_reason_is_named_with_the_node_and_the_property_to_change() {
    let ground = || Region { path: "Ground".into(), enabled: true, layers: 1, ..Region::default() };
    let open = || Navigated {
        regions: vec![ground()],
        nearest_to_start: at(0.0),
        nearest_to_target: at(300.0),
        end: at(300.0),
        end_on_any_layer: at(300.0),
    };
    let cut = || Navigated { end: at(100.0), end_on_any_layer: at(100.0), ..open() };
    let empty = |regions| Navigated { regions, ..Navigated::default() };
    assert_eq!(ask(0.0, open()), "no_target A/Agent");
    for (map, wanted) in [
        (open(), ""),
        (empty(vec![]), "no_mesh A"),
        (empty(vec![Region { polygons: Some(0), ..ground() }]), "no_mesh Ground"),
        (empty(vec![ground()]), "map_not_ready A"),
        (cut(), "separate_islands A"),
        (Navigated { regions: vec![Region { enabled: false, ..ground() }], ..cut() }, "region_disabled Ground.enabled"),
        (
            Navigated { regions: vec![Region { layers: 2, ..ground() }], end: at(100.0), ..open() },
            "layer_mismatch A/Agent.navigation_layers",
        ),
        (Navigated { nearest_to_target: at(100.0), ..cut() }, "target_off_mesh A/Agent"),
        (Navigated { nearest_to_start: at(50.0), ..open() }, "start_off_mesh A"),
    ] {
        assert_eq!(ask(300.0, map), wanted);
    }
}
