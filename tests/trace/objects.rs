//! `trace` about objects that are not nodes.

use theatre_harness::{Agent, Project, Value, json};

use crate::{recorded, rows, trace};

const HAND: &str = "extends Node
class Card:
    var title := ''
    var cost := 1
    func _init(named): title = named
    func discount(): cost -= 1
var hand := [Card.new('Strike'), Card.new('Guard')]
func _physics_process(_delta):
    match Engine.get_physics_frames():
        3: play(Card.new('Passing'))
        4: hand.append(Card.new('Drawn'))
        5: play(hand[1])
        6: play(hand[2])
        8: hand.pop_back()
func play(card):
    card.discount()
    return card
";

fn card(agent: &Agent, title: &str) -> String {
    format!("#{}", agent.sql(&format!("SELECT object_id FROM members WHERE text = '{title}'"))[0][0])
}

#[test]
fn an_object_is_traced_by_the_id_that_it_has_in_the_clip() {
    let agent = recorded(&Project::scripted(HAND), 10);
    let drawn = card(&agent, "Drawn");
    let changes = |arguments: Value| -> Value {
        let writes = trace(&agent, "writes", arguments)["writes"].take();
        let changes = writes.as_array().unwrap().iter().filter(|it| it.get("was").is_some());
        changes.map(|it| json!([it["frame"], it["line"], it["now"]])).collect()
    };
    assert_eq!(changes(json!({"node": drawn, "property": "cost"})), json!([[6, 6, 0]]));
    assert_eq!(changes(json!({"expression": format!("{}.cost", card(&agent, "Guard"))})), json!([[5, 6, 0]]));
    let discounted = json!({"object": drawn, "class": "Card", "title": "Drawn", "cost": 0});
    assert_eq!(changes(json!({"node": drawn})), json!([[6, 6, discounted], [8, 14, "<freed>"]]));

    let calls = trace(&agent, "calls", json!({"node": drawn}));
    assert_eq!(rows(&agent, &calls, "SELECT frame, node FROM trace.calls WHERE frame > 4"), json!([[6, drawn]]));
    assert_eq!(agent.fail("trace", json!({"action": "calls", "node": "#9999"}))["code"], "node_not_found");
    let too_early = agent.fail("trace", json!({"action": "calls", "node": drawn, "to_frame": 2}));
    assert_eq!(too_early["message"], format!("The clip does not have `{drawn}` by frame 2."));
}

#[test]
fn an_object_has_the_clips_id_from_the_statement_that_makes_it() {
    let agent = recorded(&Project::scripted(HAND), 10);
    let drawn = card(&agent, "Drawn");
    let appended = json!({"node": ".", "property": "hand", "from_frame": 4, "to_frame": 4});
    assert_eq!(trace(&agent, "writes", appended)["writes"][0]["now"][2]["object"], drawn);
    let calls = trace(&agent, "calls", json!({"node": drawn, "to_frame": 4}));
    assert_eq!(rows(&agent, &calls, "SELECT frame, ends_with(function, '_init') FROM trace.calls"), json!([[4, true]]));
}

#[test]
fn arguments_results_and_locals_show_an_object_as_it_was_then() {
    let agent = recorded(&Project::scripted(HAND), 10);
    let drawn = |cost: i32| json!({"object": card(&agent, "Drawn"), "class": "Card", "title": "Drawn", "cost": cost});
    let call = trace(&agent, "calls", json!({"function": "play", "from_frame": 6}))["calls"][0].take();
    assert_eq!((&call["arguments"]["card"], &call["result"]), (&drawn(1), &drawn(0)));
    let hits = trace(&agent, "line", json!({"script": "main.gd", "line": 17}));
    let seen = rows(&agent, &hits, "SELECT data -> 'card' FROM trace.hits ORDER BY frame");
    assert_eq!(seen[2][0], drawn(0));
    // An object that the clip never saw must not take the id of one that it did.
    let passing = seen[0][0]["object"].as_str().unwrap();
    assert_eq!(agent.sql(&format!("SELECT count(*) FROM objects WHERE '#' || object_id = '{passing}'")), json!([[0]]));
}

const MODEL: &str = "extends Node
class Country:
    var money := 0
    var neighbours := []
var home: Country
func _ready():
    var all := []
    for index in 60: all.append(Country.new())
    for country in all: country.neighbours = all.duplicate()
    home = all[0]
func _physics_process(_delta):
    if Engine.get_physics_frames() in [3, 4, 5, 6]: home.neighbours[59].money += 5
func _exit_tree():
    for country in home.neighbours.duplicate(): country.neighbours = []
";

#[test]
fn a_change_far_inside_a_shared_model_is_shown_by_itself() {
    let agent = recorded(&Project::scripted(MODEL), 6);
    let id = format!("#{}", agent.sql("SELECT object_id FROM members WHERE number = 10")[0][0]);
    let answer = trace(&agent, "writes", json!({"node": ".", "property": "home", "from_frame": 2}));
    let [write] = answer["writes"].as_array().unwrap().as_slice() else { panic!("{answer}") };
    let money = format!("{id}:money");
    assert_eq!(
        json!([write["line"], write["count"], write["was"], write["now"]]),
        json!([12, 4, {&money: 0}, {&money: 20}])
    );
}
