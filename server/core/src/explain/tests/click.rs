use serde_json::json;
use theatre_schema::ui_survey::Widget;
use theatre_schema::{UiControl, UiSurvey};

use super::{Fixture, summary};
use crate::explain::click::explain;

fn button() -> Fixture {
    let fixture = json!({"size": [100, 40], "connected": ["pressed"], "callbacks": [], "toggle_mode": false});
    Fixture::live().with("A", "Button", fixture).with("Veil", "Panel", json!({}))
}

fn chest() -> Fixture {
    Fixture::live().with(
        "A",
        "Area2D",
        json!({"live_shapes": 1, "collision_layer": 1, "connected": ["input_event"], "callbacks": []}),
    )
}

/// Each of `controls` is a path and its left edge.
fn ask(fixture: &Fixture, controls: &[(&str, f32)]) -> String {
    let widget = |(path, x): &(&str, f32)| Widget {
        control: Some(UiControl { path: (*path).into(), rect: vec![*x, 0.0, 100.0, 40.0], ..UiControl::default() }),
        takes_mouse: true,
        stops_mouse: true,
        ..Widget::default()
    };
    let survey = UiSurvey { frame: 60, viewport: vec![800.0, 600.0], widgets: controls.iter().map(widget).collect() };
    summary(&explain(&fixture.context(), fixture.node("A"), Some(survey), None).unwrap())
}

#[test]
fn each_reason_is_named_with_the_node_and_the_property_to_change() {
    for (fixture, change, wanted) in [
        (button(), json!({}), ""),
        (chest(), json!({}), ""),
        (button(), json!({"disabled": true}), "disabled A.disabled"),
        (button(), json!({"mouse_filter": 2}), "mouse_filter A.mouse_filter"),
        (button(), json!({"size": [100, 0]}), "zero_size A"),
        (button(), json!({"can_process": false}), "paused A.process_mode"),
        (button(), json!({"can_process": false, "process_mode": 4}), "process_disabled A.process_mode"),
        (button(), json!({"gui_disable_input": true}), "input_disabled A"),
        (button(), json!({"mouse_mode": 2}), "mouse_captured A"),
        (button(), json!({"connected": []}), "not_connected A"),
        (button(), json!({"connected": [], "callbacks": ["_pressed"]}), ""),
        (button(), json!({"connected": [], "toggle_mode": true}), ""),
        (chest(), json!({"connected": []}), "not_connected A"),
        (chest(), json!({"input_pickable": false}), "not_pickable A.input_pickable"),
        (chest(), json!({"collision_layer": 0}), "not_pickable A.collision_layer"),
        (chest(), json!({"live_shapes": 0}), "no_shape A"),
    ] {
        assert_eq!(ask(&fixture.set("A", change), &[]), wanted);
    }
}

#[test]
fn what_lies_on_top_or_outside_is_found_in_the_survey() {
    assert_eq!(ask(&button(), &[("A", 0.0), ("Veil", 0.0)]), "covered Veil.mouse_filter");
    assert_eq!(ask(&button(), &[("Veil", 0.0), ("A", 0.0)]), "");
    assert_eq!(ask(&button(), &[("A", -500.0)]), "off_screen A");
}
