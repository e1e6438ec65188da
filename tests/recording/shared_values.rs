//! Sampling reads shared values once and reuses what has not changed, and must still see every change.

use theatre_harness::{Agent, Project, json};

/// Runs a script whose `change` function is called with the number of each frame.
pub(crate) fn played(script: &str, frames: u32) -> Agent {
    let tick = "var _frame := 0\nfunc _physics_process(_delta):\n    _frame += 1\n    change(_frame)\n";
    let agent = Project::scripted(&format!("extends Node\n{tick}{script}")).agent();
    agent.launch();
    agent.step(frames);
    agent
}

#[test]
fn a_shared_object_or_container_is_read_once_a_tick_however_many_nodes_hold_it() {
    // Sampling a holder runs its getter, which changes the model. So a second read would find other values.
    let script = "extends Node
class Model:
    var visits := 0
    var counts := {'visits': 0}
class Wrapper:
    var model: Model
class Holder extends Node:
    var model: Model
    var wrapper := Wrapper.new()
    var counts: Dictionary
    var visit: int:
        get:
            model.visits += 1
            model.counts.visits += 1
            return 0
func _ready():
    var model := Model.new()
    for _index in 50:
        var holder := Holder.new()
        holder.model = model
        holder.wrapper.model = model
        holder.counts = model.counts
        holder.add_to_group('holders')
        add_child(holder)
";
    let settings = "[tracking]\nstate_properties = { holders = [\"visit\"] }\n";
    let agent = Project::scripted(script).write("stage.toml", settings).agent();
    agent.launch();
    agent.step(2);
    let seen = |names: &str| {
        agent.sql(&format!(
            "SELECT frame, count(*), count(DISTINCT value) FROM (
                 SELECT frame, coalesce(number::VARCHAR, json::VARCHAR) AS value FROM properties WHERE name IN ({names})
             ) GROUP BY frame ORDER BY frame"
        ))
    };
    assert_eq!(seen("'model:visits', 'wrapper:model:visits'"), json!([[1, 100, 1], [2, 100, 1], [3, 100, 1]]));
    assert_eq!(seen("'model:counts', 'wrapper:model:counts'"), json!([[1, 100, 1], [2, 100, 1], [3, 100, 1]]));
}

#[test]
fn a_change_deep_in_a_shared_value_is_recorded_in_its_frame_for_every_holder() {
    let script = "class Item:
    var count := 1
    var owner_item: Item
var first := Item.new()
var bag := {'slots': [first]}
var same_bag := bag
var ring := []
func change(frame):
    match frame:
        1: ring.append(ring)
        2: first.count = 2
        3: bag.slots[0] = Item.new()
        4: first.count = 3
        5: bag.slots[0].owner_item = first
        6: first.count = 4
        7: bag.slots.clear()
        8: bag.slots.append(first)
        9: ring.clear()
";
    let agent = played(script, 9);
    for bag in ["bag", "same_bag"] {
        let rows = |name: &str| {
            agent.sql(&format!("SELECT frame, end_frame, number::INT FROM properties WHERE name = '{bag}:{name}' AND number > 0 ORDER BY frame"))
        };
        assert_eq!(rows("slots:0:count"), json!([[1, 1, 1], [2, 2, 2], [3, 6, 1], [8, 10, 4]]));
        assert_eq!(rows("slots:0:owner_item:count"), json!([[5, 5, 3], [6, 6, 4]]));
    }
}

#[test]
fn a_container_gets_a_row_when_its_contents_change_and_only_then() {
    let script = "var signs := [1.0, 1.0]
var order := {'a': 1, 'b': 2}
var words := PackedStringArray(['a'])
var rebuilt := []
func change(frame):
    rebuilt = [{'name': 'n' + str(frame > 3)}]
    match frame:
        2: signs = [-1.0, -1.0]
        3:
            order.erase('a')
            order.a = 1
        4: words[0] += 'b'
";
    let agent = played(script, 5);
    let frames =
        |name: &str| agent.sql(&format!("SELECT list(frame ORDER BY frame) FROM properties WHERE name = '{name}'"));
    let expected = [json!([[[1, 2]]]), json!([[[1, 3]]]), json!([[[1, 4]]]), json!([[[1, 4]]])];
    assert_eq!(["signs", "order", "words", "rebuilt"].map(frames), expected);
}

#[test]
fn sampling_keeps_no_object_alive() {
    let script = "class Item:
    var count := 1
var bag := [{'item': Item.new()}]
var weak: WeakRef = weakref(bag[0].item)
var is_alive := true
func change(frame):
    if frame == 3: bag = []
    is_alive = weak.get_ref() != null
";
    let history = played(script, 4).sql("SELECT frame, text FROM history('.', 'is_alive')");
    assert_eq!(history, json!([[1, "true"], [3, "false"]]));
}

#[test]
fn an_unchanged_connection_follows_its_emitter_to_a_new_path() {
    let script = "var timer := Timer.new()
func change(frame):
    if frame == 2:
        timer.name = 'Before'
        add_child(timer)
        timer.timeout.connect(change.bind(0))
    if frame == 5: timer.name = 'After'
";
    let rows = played(script, 6).sql(
        "SELECT frame, end_frame, path FROM states JOIN nodes USING (node_id) WHERE kind = 'connection' ORDER BY frame",
    );
    assert_eq!(rows, json!([[2, 4, "Before"], [5, 7, "After"]]));
}
