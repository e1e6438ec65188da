//! `writes` for objects in containers, for the cells of maps, and for tweens.

use theatre_harness::{Agent, Project, Value, json};

use crate::{recorded, trace};

/// Each change after frame 1, as its frame, its line and the new value.
fn changes(agent: &Agent, node: &str, property: &str) -> Value {
    let answer = trace(agent, "writes", json!({"node": node, "property": property, "from_frame": 2}));
    let brief = |write: &Value| json!([write["frame"], write["line"], write["now"]]);
    answer["writes"].as_array().unwrap().iter().map(brief).collect()
}

const BAG: &str = "extends Node
class Slot:
    var item := ''
    var next
var slots := [Slot.new(), Slot.new()]
var by_id := {7: {points = PackedVector2Array([Vector2.ZERO])}}
var ring := Slot.new()
var target: Node2D
func _physics_process(_delta):
    match Engine.get_physics_frames():
        1: ring.next = ring
        3: slots[1].item = 'apple'
        4: by_id[7].points[0].y = 2
        5: ring.next.item = 'pear'
func _exit_tree():
    ring.next = null
";

#[test]
fn a_write_to_an_object_in_a_container_is_seen_and_a_path_goes_through_containers() {
    let agent = recorded(&Project::scripted(BAG), 6);
    let slot = |id: &str, item: &str| json!({"object": id, "class": "Slot", "item": item, "next": null});
    let slots = json!([slot("#1", ""), slot("#2", "apple")]);
    assert_eq!(changes(&agent, ".", "slots"), json!([[3, 12, slots]]));
    assert_eq!(changes(&agent, ".", "slots:1:item"), json!([[3, 12, "apple"]]));
    assert_eq!(changes(&agent, ".", "by_id:7:points:0:y"), json!([[4, 13, 2.0]]));
    assert_eq!(changes(&agent, ".", "ring")[0][2]["item"], "pear");
    let refusal = |property| {
        agent.fail("trace", json!({"action": "writes", "node": ".", "property": property}))["message"].take()
    };
    assert_eq!(
        refusal("slots:2:item"),
        "`slots:2:item` of `.` had no value in these frames, since `slots` had no entry `2`."
    );
    assert_eq!(
        refusal("target:position"),
        "`target:position` of `.` had no value in these frames, since `target` held nothing."
    );
}

const MAPS: &str = "extends TileMapLayer
var grid := GridMap.new()
func _ready():
    grid.name = 'Grid'
    add_child(grid)
    for x in 200: set_cell(Vector2i(x, -1), 0, Vector2i(1, 2))
func _physics_process(_delta):
    match Engine.get_physics_frames():
        3: erase_cell(Vector2i(190, -1))
        4: grid.set_cell_item(Vector3i(1, -2, 3), 5, 10)
";

#[test]
fn a_map_changes_by_cells() {
    let agent = recorded(&Project::scripted(MAPS), 6);
    assert_eq!(changes(&agent, ".", "tile_map_data"), json!([[3, 9, {"(190, -1)": null}]]));
    assert_eq!(changes(&agent, "Grid", "data"), json!([[4, 10, {"(1, -2, 3)": {"item": 5, "orientation": 10}}]]));
}

const TWEENS: &str = "extends Node2D
func bob():
    var tween := create_tween().set_loops()
    var down := tween.tween_property(self, 'position:y', far(), 0.1)
    down.set_trans(Tween.TRANS_LINEAR)
    tween.tween_property(self, 'position:y', 0.0, 0.1).set_trans(Tween.TRANS_LINEAR)
func far():
    rotation = 0.0
    return 12.0
func _physics_process(_delta):
    if Engine.get_physics_frames() in [1, 21]: bob()
";

#[test]
fn a_tween_is_named_by_the_step_that_runs_and_several_are_counted() {
    let agent = recorded(&Project::scripted(TWEENS), 24);
    let by = |frame: i32| {
        let asked = json!({"node": ".", "property": "position:y", "from_frame": frame, "to_frame": frame});
        trace(&agent, "writes", asked)["writes"][0]["by"].as_str().unwrap().to_owned()
    };
    for (frame, line) in [(3, 4), (9, 6), (15, 4)] {
        let by = by(frame);
        assert!(by.starts_with(&format!("the tween of res://main.gd:{line} ")) && by.ends_with("`)"), "{frame}: {by}");
    }
    let both = by(22);
    assert!(
        both.contains("main.gd:4 ") && both.ends_with("or another of the 2 tweens that animate it at once"),
        "{both}"
    );
}

const NAMES: &str = "extends Node2D
class Store:
    var resource_count := 0
    func append(_item): pass
var store := Store.new()
var items := []
func _process(_delta): pass
func _physics_process(_delta):
    match Engine.get_physics_frames():
        3: store.resource_count = 1
        4: items.append(1)
        5: store.append(items.pop_back())
        6: set_process(false)
func _helper(): pass
";

#[test]
fn what_a_script_names_its_members_changes_no_answer() {
    let project = Project::scripted(NAMES);
    let agent = project.agent();
    agent.launch();
    agent.step(7);
    agent.call("spatial_action", json!({"action": "call_method", "node": ".", "method": "_helper"}));
    agent.step(2);
    assert_eq!(
        changes(&agent, ".", "store"),
        json!([[3, 10, {"object": "#1", "class": "Store", "resource_count": 1}]])
    );
    let writes = trace(&agent, "writes", json!({"node": ".", "property": "items"}))["writes"].take();
    assert_eq!(
        (&writes[1]["by"], &writes[2]["line"], &writes[2]["by"]),
        (&json!("append()"), &json!(12), &json!(null))
    );
    let cause = |function: &str| trace(&agent, "calls", json!({"function": function}))["calls"][0]["caused_by"].take();
    assert_eq!(cause("_process"), "the engine's callback");
    assert_eq!(cause("_helper"), "the engine, an animation or an agent");
}

#[test]
fn a_recorded_value_that_is_no_property_is_traced_too() {
    let agent = recorded(&Project::scripted(NAMES), 8);
    let asked = json!({"action": "find_event", "event_type": "property_change", "event_filter": "processing"});
    let write = agent.call("trace", agent.call("clips", asked)["trace"].take())["writes"][0].take();
    assert_eq!((&write["now"], &write["line"], &write["by"]), (&json!(false), &json!(13), &json!("set_process()")));
}
