//! Objects in replays: their ids, and the differences in them.

use theatre_harness::{Agent, Project, Value, json};

use crate::{assert_identical, change, eval, replay, save_and_stop};

/// The ballast makes a long step too costly to be sampled in full.
const GAME: &str = r#"extends Node
class Card:
    signal played
    var serial := 0
    var cost := 1
    var twin: Card
var hand: Array[Card] = []
var by_card := {}
var as_set := {}
var ballast := []
var ticks := 0
func _ready():
    for index in 2000:
        ballast.append(Card.new())
func _physics_process(_delta):
    ticks += 1
    if ticks % 40 == 0:
        var card := Card.new()
        card.serial = ticks
        card.twin = Card.new()
        hand.push_front(card)
        by_card[card] = Card.new()
        as_set[Card.new()] = true
    if hand.size() > 3:
        hand.back().played.emit()
        by_card.erase(hand.pop_back())
    if ticks == 590:
        hand[1].twin.cost = 5
"#;
const IN_HAND: &str = "SELECT name, object_id FROM holders WHERE 600 BETWEEN frame AND end_frame AND name <> 'ballast' \
    AND NOT starts_with(name, 'ballast:') ORDER BY ALL";

/// Records 600 frames, and returns the clip's id and the id that the run gave to the first card in the hand.
fn recorded(settings: &str) -> (Project, Agent, Value, Value) {
    let project = Project::scripted(GAME);
    project.write("stage.toml", format!("[dashcam]\n{settings}\n"));
    let agent = project.agent();
    agent.launch();
    // This uses up an id that a replay never would.
    eval(&agent, "ClassDB.instantiate('RefCounted')");
    agent.step(599);
    let card = eval(&agent, "hand[0]")["object"].take();
    let clip_id = save_and_stop(&agent);
    (project, agent, clip_id, card)
}

fn brief(replayed: &Value) -> Value {
    let first = &replayed["first_divergence"];
    json!([first["frame"], first["node"], first["property"], first["was"], first["now"]])
}

#[test]
fn a_replay_of_a_run_with_gaps_is_identical_and_has_its_ids() {
    let (_project, agent, clip_id, card) = recorded("");
    let replayed = replay(&agent, "run", json!({"clip_id": clip_id}));
    assert_identical(&replayed);
    assert!(replayed["notes"][0].as_str().unwrap().starts_with("These frames were not sampled in full"), "{replayed}");
    let places = agent.sql_on(&replayed["clip_id"], IN_HAND);
    let of_card = json!(["hand:0", card.as_str().unwrap()[1..].parse::<i32>().unwrap()]);
    assert!(places.as_array().unwrap().contains(&of_card), "{places}");
    assert_eq!(places, agent.sql_on(&clip_id, IN_HAND));
    // An object has its id from its first frame on, although the run saw it only later.
    let newest =
        "SELECT o.first_frame, object_id < 1000000 FROM objects o JOIN members USING (object_id) WHERE number = 560";
    assert_eq!(agent.sql_on(&replayed["clip_id"], newest), json!([[560, true]]));

    assert_identical(&replay(&agent, "rewind", json!({"clip_id": clip_id, "to_frame": 600})));
    assert_eq!(eval(&agent, "hand[0]")["object"], card);
}

#[test]
fn a_difference_in_a_member_or_in_what_a_place_holds_is_named_by_its_path() {
    let (project, agent, clip_id, _) = recorded("sample_steps_in_full = true");
    change(&project, "main.gd", "cost = 5", "cost = 6");
    let dearer = replay(&agent, "run", json!({"clip_id": clip_id}));
    let first = &dearer["first_divergence"];
    assert!(first["object"].is_string(), "{dearer}");
    assert_eq!(brief(&dearer), json!([590, ".", "hand:1:twin:cost", 5, 6]));
    let separately = replay(&agent, "compare", json!({"clip_id": clip_id, "other_clip_id": dearer["clip_id"]}));
    assert_eq!(brief(&separately), brief(&dearer));
    assert_identical(&replay(&agent, "run", json!({"clip_id": clip_id, "ignore": ["*:cost"]})));

    change(&project, "main.gd", "cost = 6", "cost = 5\n        hand.reverse()");
    let reversed = replay(&agent, "run", json!({"clip_id": clip_id}));
    let first = &reversed["first_divergence"];
    assert_eq!(json!([first["frame"], first["property"]]), json!([590, "hand:0"]), "{reversed}");
    assert_eq!(first["now"], reversed["later"][0]["was"]);
}

#[test]
fn a_difference_in_a_gap_before_the_clip_is_given_as_a_range() {
    let (project, agent, clip_id, _) = recorded("pre_window_deliberate_sec = 0.1\npre_window_system_sec = 0.1");
    assert_eq!(agent.sql_on(&clip_id, "SELECT first_frame > 200 FROM clip"), json!([[true]]));
    change(
        &project,
        "main.gd",
        "if ticks == 590:",
        "if ticks == 100:\n        ballast[7].cost = 2\n    if ticks == 590:",
    );
    let replayed = replay(&agent, "run", json!({"clip_id": clip_id}));
    let first = &replayed["first_divergence"];
    assert!(
        (first["frame"].as_i64()..=first["latest_frame"].as_i64().or(Some(100))).contains(&Some(100)),
        "{replayed}"
    );
    assert!(["ballast:*:cost", "ballast:7:cost"].contains(&first["property"].as_str().unwrap()), "{replayed}");
}

#[test]
fn a_difference_that_ends_within_a_gap_is_found_if_the_run_sampled_it() {
    // A call by name is not on the tape, and a new node's position is recorded in any frame.
    let spark = "if ticks == 300:
        var spark := Node2D.new()
        spark.name = 'Spark'
        spark.position.x = OS.call('get_process_id')
        add_child(spark)
    if ticks == 301:
        $Spark.free()
    if ticks == 590:";
    let project = Project::scripted(&GAME.replace("if ticks == 590:", spark));
    let agent = project.agent();
    agent.launch();
    agent.step(599);
    let replayed = replay(&agent, "run", json!({"clip_id": save_and_stop(&agent)}));
    let first = &replayed["first_divergence"];
    let seen = first["latest_frame"].as_i64().or(first["frame"].as_i64());
    assert_eq!(json!([seen, first["node"], first["property"]]), json!([300, "Spark", "position"]), "{replayed}");
}

#[test]
fn sampling_does_not_change_where_a_slowly_moving_control_is() {
    // Godot keeps a Control's cached global position after such a tiny move, if anything has read it before.
    let creeping = "if ticks == 1:
        var panel := Control.new()
        panel.name = 'Panel'
        panel.add_child(Node2D.new())
        add_child(panel)
    if ticks < 300:
        $Panel.position.x = 1000 + ticks * 0.002
    if ticks == 300:
        seen = $Panel.get_child(0).global_position.x
    if ticks == 590:";
    let project = Project::scripted(&(GAME.replace("if ticks == 590:", creeping) + "var seen := 0.0\n"));
    let agent = project.agent();
    agent.launch();
    agent.step(599);
    assert_eq!(eval(&agent, "seen == get_node('Panel').position.x"), true);
    assert_identical(&replay(&agent, "run", json!({"clip_id": save_and_stop(&agent)})));
}

#[test]
fn changed_code_is_compared_in_an_object_that_lived_only_within_a_gap() {
    let (project, agent, clip_id, _) = recorded("");
    change(&project, "main.gd", "card.serial = ticks", "card.serial = ticks + int(ticks == 120)");
    let replayed = replay(&agent, "run", json!({"clip_id": clip_id}));
    assert_eq!(brief(&replayed), json!([120, ".", "hand:0:serial", 120, 121]), "{replayed}");
}
