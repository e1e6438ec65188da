//! The clip tools take an object's id, and print objects with their members.

use std::fmt::Write;

use theatre_harness::{Project, Value, json};

use crate::save;

const GAME: &str = "extends Node2D
class Card:
    signal played(by)
    enum Side { BACK, FACE }
    var title: String
    var power := 1
    var side := Side.BACK
    var cell := Vector2(1, 2)
    func _init(its_title):
        title = its_title
class Tally:
    var turns := 0
static var tally := Tally.new()
var hand := [Card.new('Ace'), Card.new('King')]
var top: Card = hand[0]
func _physics_process(_delta):
    match Engine.get_physics_frames():
        3:
            top.power = 5
            top.side = Card.Side.FACE
            tally.turns += 1
        5:
            top.played.emit(hand[1])
            top.cell.y = 8
        7:
            top = hand[1]
";

#[test]
fn each_action_takes_an_objects_id_and_prints_its_members() {
    let agent = Project::scripted(GAME).agent();
    agent.launch();
    agent.step(8);
    let (clip_id, ace) =
        (save(&agent)["clip_id"].take(), agent.sql("SELECT text FROM history('.', 'top')")[0][0].take());
    agent.call("game", json!({"action": "stop"}));
    let range = |node: &Value, condition: Value| json!({"action": "query_range", "node": node, "condition": condition});
    let mut transcript = String::new();
    for (tool, mut call) in [
        ("clips", json!({"action": "trajectory", "node": ace, "sample_interval": 8})),
        ("clips", json!({"action": "trajectory", "node": ".:hand:0", "properties": ["power"], "sample_interval": 8})),
        (
            "clips",
            json!({"action": "trajectory", "node": ".", "properties": ["top", "top:power"], "sample_interval": 4}),
        ),
        ("clips", json!({"action": "trajectory", "node": ace, "properties": ["powr"]})),
        ("clips", json!({"action": "trajectory", "node": ".:top"})),
        ("clips", range(&ace, json!({"type": "property_change"}))),
        ("clips", range(&ace, json!({"type": "signal_emitted"}))),
        ("clips", range(&ace, json!({"type": "moved"}))),
        ("clips", range(&json!("."), json!({"type": "property_change", "property": "top"}))),
        ("clips", json!({"action": "diff_frames", "frame_a": 1, "frame_b": 9})),
        ("clips", json!({"action": "find_event", "event_type": "signal", "event_filter": ace})),
        ("clips", json!({"action": "find_event", "event_type": "property_change", "event_filter": "turns"})),
        ("plot", json!({"kind": "series", "nodes": [ace]})),
        ("plot", json!({"kind": "series", "nodes": [ace], "properties": ["cell"]})),
        ("plot", json!({"kind": "series", "nodes": ["."], "properties": ["top:power", "hand:0:cell.y"]})),
        ("plot", json!({"kind": "series", "nodes": [ace], "properties": ["powr"]})),
        ("plot", json!({"kind": "map", "nodes": [ace]})),
    ] {
        writeln!(transcript, "{tool} {call}").unwrap();
        call["clip_id"] = clip_id.clone();
        let mut answer = agent.reply(tool, call).json;
        answer
            .as_object_mut()
            .unwrap()
            .retain(|key, _| !["clip_context", "clip_id", "trace", "budget"].contains(&key.as_str()));
        writeln!(transcript, "{answer}\n").unwrap();
    }
    insta::assert_snapshot!(transcript);
}
