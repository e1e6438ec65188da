//! Each object is recorded once, with its members, holders, lifetime and signals.

use theatre_harness::{Agent, Project, Value, eventually, json};

use crate::shared_values::played;
use crate::{clips, number};

fn shuffled(settings: &str, extra: &str) -> (Project, Agent) {
    let project = Project::scripted(include_str!("shuffler.gd"));
    // The game makes cycles of references and objects that are not counted, and frees only some.
    project.expect_error("ObjectDB instances leaked");
    project.write("census.gd", include_str!("census.gd")).write("extra.gd", extra).write("stage.toml", settings);
    let agent = project.agent();
    agent.launch_with(json!({"saves": "real", "seed": 5}));
    (project, agent)
}

/// The columns of the census that hold its hashes.
const WITH_IDS: usize = 1;
const WITHOUT_IDS: usize = 2;

/// Checks every frame outside the gaps against the game's own census, and gives those frames.
#[track_caller]
fn frames_that_equal_the_diary(project: &Project, agent: &Agent, column: usize) -> Vec<i64> {
    let diary: Vec<Value> = project.read("diary.txt").lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let complete = "NOT EXISTS (FROM gaps g WHERE c.frame BETWEEN g.frame AND g.end_frame)";
    let sql = format!("FROM ({}) c WHERE {complete} ORDER BY frame", include_str!("census.sql"));
    let check = |row: &Value| {
        let is_same = |entry: &Value| entry[0] == row[0] && entry[column] == row[column];
        assert!(diary.iter().any(is_same), "frame {} differs from the game's census", row[0]);
        number(&row[0])
    };
    agent.sql_unfilled(&sql).as_array().unwrap().iter().map(check).collect()
}

#[test]
fn a_graph_that_changes_at_random_equals_the_games_own_census_after_the_ring_has_wrapped() {
    let settings = "[dashcam]\nsample_steps_in_full = true\npre_window_deliberate_sec = 2\npre_window_system_sec = 1\n";
    // Variables are read in another way if the game may have threads.
    for extra in ["", "extends Node\nvar worker: Thread\nfunc start():\n    worker = Thread.new()\n"] {
        let (project, agent) = shuffled(settings, extra);
        agent.step(99);
        assert!(frames_that_equal_the_diary(&project, &agent, WITH_IDS).len() > 95);
        agent.step(200);
        let frames = frames_that_equal_the_diary(&project, &agent, WITH_IDS);
        assert!(frames[0] > 100 && frames.len() >= 120, "{frames:?}");
        let unheld = "SELECT count(*) FROM objects WHERE last_frame = 300
            AND object_id NOT IN (SELECT object_id FROM holders WHERE end_frame = 300)";
        assert_eq!(agent.sql(unheld), json!([[0]]));
    }
}

#[test]
fn scans_that_the_budget_interrupts_end_in_a_true_frame() {
    let (project, agent) = shuffled("[dashcam]\nsample_budget_ms = 0.05\n", "");
    for _ in 0..3 {
        let now = || number(&clips(&agent, "status", json!({}))["frame_range"][1]);
        let goal = now() + 50;
        agent.call("spatial_action", json!({"action": "pause", "paused": false}));
        eventually("the frame", || (now() > goal).then_some(()));
        let frozen = number(&agent.call("spatial_action", json!({"action": "pause", "paused": true}))["frame"]);
        assert_eq!(frames_that_equal_the_diary(&project, &agent, WITH_IDS).last(), Some(&frozen));
    }
    assert_eq!(agent.sql_unfilled("SELECT DISTINCT reason FROM gaps"), json!([["budget"]]));
    // This question has the gaps filled, after which every frame must be true.
    agent.sql("SELECT count(*) FROM members");
    let frames = frames_that_equal_the_diary(&project, &agent, WITHOUT_IDS);
    assert!(frames.len() > 140 && frames.windows(2).all(|pair| pair[1] == pair[0] + 1), "{frames:?}");
}

#[test]
fn a_model_that_many_nodes_share_has_one_row_for_each_object_and_change() {
    let script = "class Country:
    var money := 0
    var neighbours := []
class View extends Node:
    var country: Country
func _ready():
    var all := range(60).map(func(_index): return Country.new())
    for country in all: country.neighbours = all.duplicate()
    for index in 300:
        var view := View.new()
        view.country = all[index % 60]
        add_child(view)
func change(frame):
    if frame == 3: get_child(7).country.money = 5
func _exit_tree():
    for view in get_children(): view.country.neighbours.clear()
";
    let counts = "SELECT (SELECT count(*) FROM objects WHERE class = 'Country'), (SELECT count(*) FROM holders),
        (SELECT count(*) FROM members WHERE name = 'money'),
        (SELECT count(*) FROM properties WHERE name = 'country:money' AND number = 5 AND frame = 3)";
    assert_eq!(played(script, 4).sql(counts), json!([[60, 300 + 60 * 60, 61, 5]]));
}

#[test]
fn one_object_in_four_slots_has_four_holders() {
    let script = "class Slot:
    var count := 0
var slots: Array[Slot] = []
func _ready():
    slots.resize(4)
    slots.fill(Slot.new())
func change(frame):
    if frame == 3: slots[0].count += 1
";
    let agent = played(script, 4);
    let holders =
        "SELECT class, list(name ORDER BY name) FROM holders JOIN objects USING (object_id) GROUP BY object_id, class";
    assert_eq!(agent.sql(holders), json!([["Slot", ["slots:0", "slots:1", "slots:2", "slots:3"]]]));
    assert_eq!(agent.sql("SELECT frame, number::INT FROM history('.', 'slots:3:count')"), json!([[1, 0], [3, 1]]));
}

#[test]
fn an_object_ends_when_it_is_freed_or_only_a_cycle_holds_it() {
    let script = "class Link:
    var title: String
    var next: Link
    func _init(given): title = given
class Manual extends Object:
    var title := 'manual'
static var kept := [Link.new('static')]
var ring := Link.new('ring')
var moved := Link.new('moved')
var manual := Manual.new()
var weak: WeakRef
func change(frame):
    match frame:
        1:
            ring.next = Link.new('ring 2')
            ring.next.next = ring
        3:
            weak = weakref(ring)
            ring = null
        4: manual.free()
        5:
            kept[0].next = moved
            moved = null
        7: kept.clear()
        8: weak.get_ref().next = null
";
    let lives = "SELECT text, first_frame, last_frame FROM objects JOIN members USING (object_id) WHERE name = 'title' ORDER BY text";
    let expected = json!([["manual", 1, 3], ["moved", 1, 6], ["ring", 1, 2], ["ring 2", 1, 2], ["static", 1, 6]]);
    assert_eq!(played(script, 9).sql(lives), expected);
}

#[test]
fn a_resources_signals_and_the_connections_of_objects_are_recorded() {
    let script = "signal turn_ended
class Stats extends Resource:
    signal hurt(amount)
class Rule:
    func apply(_amount = 0): pass
var stats := Stats.new()
var rule := Rule.new()
func _ready():
    stats.hurt.connect(rule.apply)
    stats.hurt.connect(flash)
    turn_ended.connect(rule.apply)
func flash(_amount): pass
func change(frame):
    if frame == 3: stats.hurt.emit(4)
    if frame == 4: stats.emit_changed()
";
    let agent = played(script, 5);
    let events =
        "SELECT frame, class, e.name, data, listeners FROM events e JOIN objects USING (object_id) ORDER BY frame";
    assert_eq!(agent.sql(events), json!([[3, "Stats", "hurt", [4], 2], [4, "Stats", "changed", null, 0]]));
    let connections = "SELECT coalesce(a.class, path), signal, coalesce(b.class, target), handler FROM signal_connections
        LEFT JOIN objects a ON path = '#' || a.object_id LEFT JOIN objects b ON target = '#' || b.object_id ORDER BY ALL";
    let expected = json!([
        [".", "turn_ended", "Rule", "apply"],
        ["Stats", "hurt", ".", "flash"],
        ["Stats", "hurt", "Rule", "apply"]
    ]);
    assert_eq!(agent.sql(connections), expected);
}

#[test]
fn a_connection_to_one_of_many_objects_is_recorded_as_it_changes_and_at_the_end_of_a_long_step() {
    let script = "signal moved
signal ended
class Province:
    var armies := 0
    func follow(given: Signal): given.connect(count)
    func count(): pass
var provinces := range(1000).map(func(_index): return Province.new())
func change(frame):
    if frame == 3:
        provinces[700].armies += 1
        provinces[700].follow(moved)
    if frame == 3004: for province in provinces: province.follow(ended)
";
    let agent = played(script, 4);
    assert_eq!(agent.sql("SELECT frame FROM signal_connections"), json!([[3]]));
    agent.step(3050);
    assert_eq!(agent.sql_unfilled("SELECT count(*) FROM signal_connections WHERE signal = 'ended'"), json!([[1000]]));
}

#[test]
fn a_large_grid_does_not_crowd_out_a_hand() {
    let script = "class Cell:
    var height := 0
class Card:
    var cost := 1
var game := {'grid': range(100).map(func(_y): return range(100).map(func(_x): return Cell.new())), 'hand': [Card.new()]}
func change(frame):
    if frame == 2:
        game.hand[0].cost = 3
        game.grid[99][99].height = 8
";
    let agent = played(script, 1);
    let changes = |name: &str| agent.sql(&format!("SELECT frame, number::INT FROM history('.', 'game:{name}')"));
    assert_eq!(["hand:0:cost", "grid:99:99:height"].map(changes), [json!([[1, 1], [2, 3]]), json!([[1, 0], [2, 8]])]);
}

#[test]
fn a_hand_is_read_in_every_tick_of_real_time_while_the_pass_goes_round_a_grid() {
    let script = "extends Node
class Cell:
    var height := 0
class Card:
    var is_flashing := false
var grid := range(100).map(func(_y): return range(100).map(func(_x): return Cell.new()))
var hand := [Card.new()]
func _physics_process(_delta):
    hand[0].is_flashing = Engine.get_physics_frames() % 70 == 0
";
    let agent = Project::scripted(script).write("stage.toml", "[dashcam]\nsample_budget_ms = 0.05\n").agent();
    agent.launch();
    agent.call("spatial_action", json!({"action": "pause", "paused": false}));
    eventually("the frame", || (number(&clips(&agent, "status", json!({}))["frame_range"][1]) > 145).then_some(()));
    let flashes = "SELECT frame, end_frame FROM members WHERE text = 'true' AND frame < 145 ORDER BY frame";
    assert_eq!(agent.sql_unfilled(flashes), json!([[70, 70], [140, 140]]));
}

#[test]
fn the_static_variables_of_inner_classes_hold_objects() {
    let script = "class Rules:
    static var turn := 1
    class Card:
        static var drawn := []
        var cost := 2
func change(frame):
    if frame == 3:
        Rules.turn = 2
        Rules.Card.drawn.append(Rules.Card.new())
";
    let agent = played(script, 4);
    let turns = "SELECT frame, value::INT FROM static_values WHERE name = 'Rules.turn' ORDER BY frame";
    assert_eq!(agent.sql(turns), json!([[1, 1], [3, 2]]));
    let held = "SELECT h.frame, h.name, m.number::INT FROM holders h JOIN members m USING (object_id)";
    assert_eq!(agent.sql(held), json!([[3, "Rules.Card.drawn:0", 2]]));
}

#[test]
fn containers_that_are_nested_past_the_limit_leave_a_gap() {
    let script = "var nest := []
func change(frame):
    if frame == 3: for _level in 30: nest = [nest]
    if frame == 5: nest = []
";
    assert_eq!(played(script, 6).sql("SELECT frame, end_frame, reason FROM gaps"), json!([[3, 4, "objects"]]));
}

#[test]
fn a_getter_a_packed_array_a_shape_and_a_new_script_are_followed() {
    let script = "class Before:
    var _hidden := 1
    var points := PackedVector2Array([Vector2.ZERO])
    var ball := SphereShape3D.new()
class After:
    var other := 9
var thing: RefCounted = Before.new()
var shown: int:
    get: return _frame
func change(frame):
    match frame:
        2: thing.points[0].y = 1
        3: thing.ball.radius = 2
        5: thing.set_script(After)
";
    let agent = played(script, 6);
    let frames = |name: &str| agent.sql(&format!("SELECT list(frame ORDER BY frame) FROM history('.', '{name}')"));
    let expected = [json!([[[1, 2]]]), json!([[[1, 3]]]), json!([[[1, 2, 3, 4, 5, 6, 7]]]), json!([[[5]]])];
    assert_eq!(["thing:points", "thing:ball:radius", "shown", "thing:other"].map(frames), expected);
}

#[test]
fn the_objects_of_a_watched_node_are_read_in_every_tick_of_a_long_step() {
    let script = "class Stats:
    var health := 9
    var inner: Stats
var stats := Stats.new()
func _ready():
    stats.inner = Stats.new()
    for _index in 900: add_child(Node.new())
func change(frame):
    stats.inner.health = 0 if frame == 333 else 9
";
    let agent = played(script, 1);
    agent.call("spatial_watch", json!({"action": "add", "watch": {"node": "."}}));
    agent.step(598);
    assert_eq!(agent.sql_unfilled("SELECT frame, end_frame FROM members WHERE number = 0"), json!([[333, 333]]));
}
