//! The queries that take an object's id, and those that list what happened to objects.

use serde_json::{Value, json};
use theatre_core::json::variant_to_json;
use theatre_recordings::{Recording, reference};
use theatre_schema::Variant;

use super::objects::inventory;
use super::{Clip, format_1};
use crate::{Cores, Reader, sql};

/// Twenty units hold one clock, whose time changes in frame 2.
fn crowd() -> Clip {
    let mut run = Recording::default();
    run.add_object(1, "Clock", &["time"]).set_member(1, "time", 0);
    for unit in (0..20).map(|unit| format!("Unit{unit}")) {
        run.add(&unit, "Node").hold(&unit, "clock", 1);
    }
    Clip::of(run.tick().set_member(1, "time", 1).tick())
}

fn find(clip: &Clip, kind: &str, filter: &str, columns: &[&str]) -> Value {
    let parameters = json!({"type": kind, "filter": filter, "from": 1, "to": 5, "most": 99, "most_holders": 8});
    let cells = |row: &Value| columns.iter().map(|column| row[*column].clone()).collect::<Value>();
    clip.ask(sql::FIND_EVENT, parameters).as_array().unwrap().iter().map(cells).collect()
}

#[test]
fn an_id_or_a_place_names_an_object() {
    let clip = Clip::of(&inventory());
    for (typed, id) in [("#2", "#2"), ("$Twin:stats:weapon", "#2"), ("#1:weapon", "#2"), ("res://rules.gd:deck", "#5")]
    {
        assert_eq!(clip.resolve_path(typed).unwrap(), id, "{typed}");
    }
    let refusal = |typed| clip.resolve_path(typed).unwrap_err().to_string();
    assert!(refusal("Bag:slots:3").ends_with("Name one: #3 from frame 1, #4 from frame 4."));
    assert!(refusal("Bag:slots:4").starts_with("The clip lists no object at `Bag:slots:4`."));
    assert!(refusal("#9").starts_with("The clip has no object #9."));
    assert_eq!(clip.node_ids("#1", "").unwrap_err().message, "`#1` is an object, which has no position.");
    let old = Reader::open(&format_1(), None, None, Vec::new(), Cores::AllButOne).unwrap();
    assert!(old.resolve_path("#1").unwrap_err().to_string().contains("too old to have ids"));
}

#[test]
fn an_object_is_printed_with_the_members_that_it_had_in_that_frame() {
    let clip = Clip::of(&inventory());
    let mut values =
        [(1, reference(1, "Stats")), (3, reference(1, "Stats")), (5, Variant::list([reference(3, "Slot")]))];
    clip.add_members(usize::MAX, values.iter_mut().map(|(frame, value)| (*frame, value))).unwrap();
    let stats = |health, damage| json!({"object": "#1", "class": "Stats", "health": health, "weapon": {"object": "#2", "class": "Weapon", "damage": damage}});
    assert_eq!(
        values.map(|(_, value)| variant_to_json(&value, None)),
        [stats(10, 3), stats(7, 4), json!([{"object": "#3", "class": "Slot", "item": "rope"}])]
    );
    assert_eq!(clip.sql("SELECT class, value FROM members_at(3) WHERE object = '#2'"), json!([["Weapon", 4]]));
}

#[test]
fn a_members_change_is_found_under_its_holders_and_by_its_objects_id() {
    let clip = Clip::of(&inventory());
    let changes = |filter| find(&clip, "property_change", filter, &["frame", "node", "name", "old", "new"]);
    assert_eq!(
        changes(""),
        json!([
            [2, "Player", "stats:health", 10, 7],
            [2, "Twin", "stats:health", 10, 7],
            [3, "Player", "stats:weapon:damage", 3, 4],
            [5, "Bag", "slots:3:item", "rope", "key"]
        ])
    );
    assert_eq!(changes("twin stats:weapon"), json!([[3, "Twin", "stats:weapon:damage", 3, 4]]));
    assert_eq!(changes("#4"), json!([[5, "Bag", "slots:3:item", "rope", "key"]]));
    let stats = json!({"object": "#1", "class": "Stats", "resource_path": "res://stats.tres"});
    assert_eq!(find(&clip, "signal", "player", &["node", "object", "held_by"]), json!([["#1", stats, "Player:stats"]]));
    assert_eq!(clip.recent_events(2).unwrap()[0].node, "#1");
}

#[test]
fn the_change_of_an_object_that_many_nodes_hold_is_listed_once() {
    let clip = crowd();
    assert_eq!(find(&clip, "property_change", "", &["node", "name"]), json!([["Unit0", "clock:time"]]));
    assert_eq!(find(&clip, "property_change", "Unit17", &["node", "name"]), json!([["Unit17", "clock:time"]]));
    assert_eq!(
        clip.ask(sql::OBJECTS_CHANGED, json!({"a": 1, "b": 2, "most_holders": 8})),
        json!([{"object_id": 1, "former_id": 1, "path": "Unit0", "name": "clock", "holders": 20}])
    );
}

#[test]
fn a_range_finds_the_changes_and_signals_of_an_object() {
    let clip = Clip::of(&inventory());
    let matches = |query, path: &str, name: &str| -> Value {
        let parameters =
            json!({"path": path, "from": 1, "to": 5, "dimensions": 0, "most": 9, "kind": "signal", "name": name});
        clip.ask(query, parameters)
            .as_array()
            .unwrap()
            .iter()
            .map(|row| json!([row["frame"], row["note"], row["shown"]]))
            .collect()
    };
    assert_eq!(matches(sql::RANGE_PROPERTY, "#1", ""), json!([[2, "health:", [10, 7]], [3, "#2:damage:", [3, 4]]]));
    assert_eq!(matches(sql::RANGE_PROPERTY, "#1", "weapon:damage"), json!([[3, "weapon:damage:", [3, 4]]]));
    assert_eq!(matches(sql::RANGE_PROPERTY, "Bag", ""), json!([[5, "slots:3:item:", ["rope", "key"]]]));
    assert_eq!(matches(sql::RANGE_EVENTS, "#1", "hurt"), json!([[2, "hurt", [[{"object": "#2", "class": "Weapon"}]]]]));
    assert_eq!(matches(sql::RANGE_EVENTS, "#2", ""), json!([]));
}

#[test]
fn a_member_that_properties_does_not_list_is_not_said_to_be_unchanged() {
    let mut run = Recording::default();
    run.add_object(1, "Grid", &[])
        .add("First", "Node")
        .hold("First", "grid", 1)
        .add("Second", "Node")
        .hold("Second", "grid", 1);
    for cell in 2..400 {
        run.add_object(cell, "Cell", &[]).set_member(cell, "heat", 0).hold("#1", &format!("cells:{cell}"), cell);
    }
    let clip = Clip::of(run.tick().set_member(399, "heat", 1).tick());
    for (path, note) in [("First", "grid:cells:399:heat:"), ("Second", "#399:heat:")] {
        let found = clip.ask(
            sql::RANGE_PROPERTY,
            json!({"path": path, "from": 1, "to": 2, "dimensions": 0, "most": 9, "name": ""}),
        );
        assert_eq!(json!([found[0]["note"], found[0]["shown"], found[1]]), json!([note, [0, 1], null]));
    }
    let notes = |name: &str| clip.unknown_names(&format!("FROM properties WHERE name = '{name}'")).unwrap().messages;
    assert!(notes("grid:cells:399:heat")[0].starts_with("The model is too large"));
    assert_eq!(notes("grid:cells:2:heat"), [""; 0]);
}

#[test]
fn a_query_gets_a_note_only_for_an_object_or_a_member_that_the_run_never_had() {
    let clip = Clip::of(&inventory());
    for (query, start) in [
        ("FROM history('#1', 'weapon:damage')", None),
        ("FROM history('res://rules.gd', 'deck:size')", None),
        ("FROM members JOIN objects USING (object_id) WHERE class = 'Slot' AND name = 'item'", None),
        ("FROM holders JOIN nodes USING (node_id) WHERE path = 'Bag' AND name = 'slots:3'", None),
        (
            "FROM history('#1', 'helth')",
            Some("The run has no recorded property `helth` of `#1`. Did you mean `health`?"),
        ),
        ("FROM history('#9', 'health')", Some("The clip has no object #9.")),
        (
            "FROM members_at(2) WHERE name = 'helth'",
            Some("The run has no recorded member `helth`. Did you mean `health`?"),
        ),
        ("FROM objects WHERE class = 'Slots'", Some("The run has no class `Slots`. Did you mean `Slot`, `Stats`?")),
        ("FROM properties_at(2) WHERE path = '#1'", Some("`#1` is an object.")),
    ] {
        clip.sql(query);
        let note = clip.unknown_names(query).unwrap().messages.join(" ");
        assert!(start.map_or(note.is_empty(), |start| note.starts_with(start)), "{query}: {note}");
    }
}
