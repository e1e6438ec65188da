//! Objects, which a clip stores once and names through their holders.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};
use theatre_core::changes::Follower;
use theatre_core::json::variant_to_json;
use theatre_recordings::{Recording, reference};
use theatre_schema::variant::Kind;
use theatre_schema::variant_map::Entry;
use theatre_schema::{Variant, VariantMap};
use theatre_state::{Holder, World};

use super::{Clip, format_1};
use crate::write::Writer;
use crate::{Cores, Reader};

/// Five frames. Two nodes share stats with a weapon, and a bag's slot gets another item in frame 4.
pub(super) fn inventory() -> Recording {
    let mut run = Recording::default();
    run.add_scripted("Player", "Node2D", &["stats"], &[]).add_scripted("Twin", "Node2D", &["stats"], &[]);
    run.add_scripted("Bag", "Node", &["slots"], &[]).add_object_with(1, "Stats", |record, kind| {
        record.resource_path = Some("res://stats.tres".into());
        kind.variables = vec!["health".into(), "weapon".into()];
    });
    run.add_object(2, "Weapon", &["damage"]).add_object(3, "Slot", &["item"]).add_object(5, "Deck", &["size"]);
    run.set_member(1, "health", 10).hold("#1", "weapon", 2).set_member(2, "damage", 3).set_member(3, "item", "rope");
    run.hold("Player", "stats", 1).hold("Twin", "stats", 1).hold("Bag", "slots:3", 3);
    run.hold("res://rules.gd", "deck", 5).set_member(5, "size", 52).tick();
    run.set_member(1, "health", 7).emit_from(1, "hurt", vec![reference(2, "Weapon")]).tick();
    run.set_member(2, "damage", 4).tick();
    run.add_object(4, "Slot", &["item"]).set_member(4, "item", "rope").hold("Bag", "slots:3", 4).release(3).tick();
    run.set_member(4, "item", "key").remove("Twin").tick();
    run
}

fn whole(clip: &Reader) -> Vec<Value> {
    let tables = ["objects", "members", "holders", "object_paths", "properties", "events"];
    let rows = |table| {
        clip.select(&format!("SELECT COLUMNS(lambda name: name <> 'instance_id') FROM {table} ORDER BY ALL"), 1000)
    };
    tables.map(|table| rows(table).unwrap().rows.into()).into()
}

#[test]
fn an_object_is_stored_once_with_its_members_holders_and_signals() {
    let clip = Clip::of(&inventory());
    assert_eq!(
        clip.sql(
            "SELECT object_id, class, resource_path, first_frame, last_frame FROM objects WHERE object_id IN (1, 3, 4)"
        ),
        json!([[1, "Stats", "res://stats.tres", 1, 5], [3, "Slot", null, 1, 3], [4, "Slot", null, 4, 5]])
    );
    assert_eq!(
        clip.sql("SELECT frame, end_frame, number FROM members WHERE name = 'health'"),
        json!([[1, 1, 10.0], [2, 5, 7.0]])
    );
    assert_eq!(
        clip.sql("SELECT object_id, frame, end_frame, node_id, holder_id, script, name FROM holders ORDER BY ALL"),
        json!([
            [1, 1, 4, 3, null, null, "stats"],
            [1, 1, 5, 2, null, null, "stats"],
            [2, 1, 5, null, 1, null, "weapon"],
            [3, 1, 3, 4, null, null, "slots:3"],
            [4, 4, 5, 4, null, null, "slots:3"],
            [5, 1, 5, null, null, "res://rules.gd", "deck"],
        ])
    );
    assert_eq!(
        clip.sql("SELECT frame, node_id, object_id, data FROM events WHERE kind = 'signal'"),
        json!([[2, null, 1, [{"object": "#2", "class": "Weapon"}]]])
    );
    assert_eq!(
        clip.sql("SELECT object_id, path, name FROM object_names ORDER BY ALL"),
        json!([
            [1, "Player", "stats"],
            [2, "Player", "stats:weapon"],
            [3, "Bag", "slots:3"],
            [4, "Bag", "slots:3"],
            [5, "res://rules.gd", "deck"]
        ])
    );
}

#[test]
fn names_lead_through_objects() {
    let clip = Clip::of(&inventory());
    let history = |holder: &str, name: &str| {
        clip.sql(&format!(
            "SELECT frame, end_frame, coalesce(text, number::INT::VARCHAR) FROM history('{holder}', '{name}')"
        ))
    };
    assert_eq!(history("Player", "stats:health"), json!([[1, 1, "10"], [2, 5, "7"]]));
    assert_eq!(history("#1", "health"), history("Player", "stats:health"));
    assert_eq!(history("Twin", "stats:weapon:damage"), json!([[1, 2, "3"], [3, 4, "4"]]));
    assert_eq!(history("#1", "weapon:damage"), json!([[1, 2, "3"], [3, 5, "4"]]));
    assert_eq!(history("Bag", "slots:3:item"), json!([[1, 4, "rope"], [5, 5, "key"]]));
    assert_eq!(history("res://rules.gd", "deck:size"), json!([[1, 5, "52"]]));
    assert_eq!(history("Player", "stats"), json!([[1, 5, "res://stats.tres"]]));
    assert_eq!(history("Player", "stats:weapon"), json!([[1, 5, "#2"]]));
    assert_eq!(history("Bag", "stats:health"), json!([]));
    assert_eq!(
        clip.sql(
            "SELECT n.path, max(h.frame) FROM nodes n, history(n.path, 'stats:health') h GROUP BY ALL ORDER BY ALL"
        ),
        json!([["Player", 2], ["Twin", 2]])
    );
    assert_eq!(
        clip.sql("SELECT path, value FROM properties_at(3) WHERE name = 'stats:weapon:damage' ORDER BY path"),
        json!([["Player", 4], ["Twin", 4]])
    );
    assert_eq!(
        clip.sql("SELECT path, name, a, b FROM diff_frames(3, 5) WHERE is_property"),
        json!([["Bag", "slots:3:item", "rope", "key"]])
    );
    assert_eq!(
        clip.sql("SELECT path, name, class, file FROM held_objects WHERE object_id = 1 ORDER BY path"),
        json!([["Player", "stats", "Stats", "res://stats.tres"], ["Twin", "stats", "Stats", "res://stats.tres"]])
    );
    let other = Clip::with_other(&Recording::default(), Some(&clip.file));
    assert_eq!(other.sql("SELECT number FROM other.history('Twin', 'stats:weapon:damage')"), json!([[3.0], [4.0]]));
}

#[test]
fn a_clip_that_grows_ends_with_the_rows_of_one_written_at_once() {
    let mut run = inventory();
    run.renumber(2, 20).add_object(3, "Slot", &["item"]).set_member(3, "item", "map").hold("Bag", "slots:0", 3).tick();
    let (folder, records) = (tempfile::tempdir().unwrap(), run.records());
    let (file, mut writer) = (folder.path().join("live.duckdb"), Writer::new(run.clip.clone(), &[]));
    let mut rest = records.as_slice();
    while let Some(length) = rest.first_chunk().map(|bytes| u32::from_be_bytes(*bytes) as usize) {
        let record = rest.split_off(..length + 4).unwrap();
        writer.write(&file, [record.to_vec()].into_iter(), 1).unwrap();
    }
    let grown = Reader::open(&file, None, None, Vec::new(), Cores::AllButOne).unwrap();
    assert_eq!(whole(&grown), whole(&Clip::of(&run)));
    assert_eq!(
        json!(grown.select("SELECT first_frame, last_frame FROM objects WHERE object_id = 3", 9).unwrap().rows),
        json!([[1, 6]])
    );
}

#[test]
fn a_new_id_applies_to_earlier_rows_and_inside_values() {
    let run = |[first, second]: [i32; 2]| {
        let mut run = Recording::default();
        let (card, text) = (reference(first, "Card"), Variant::text(format!("#{}", 900)));
        let by_card =
            Kind::Map(VariantMap { entries: vec![Entry { key: Some(card.clone()), value: Some(text.clone()) }] });
        run.add_object(first, "Card", &[]).add_object(second, "Suit", &[]).hold(".", "top", first);
        run.hold(&format!("#{first}"), "suit", second).set_member(second, "name", text);
        run.set(".", "pile", Variant::list([card.clone(), reference(9000, "Card"), by_card.into()]));
        run.hold(".", &format!("ranks:key#{first}"), first).hold(".", &format!("ranks:#{first}"), second);
        run.emit_from(first, "drawn", vec![card]).tick();
        run.set(".", "pile", 0).hold(&format!("#{first}"), "suit", 0).release(second).tick();
        run
    };
    let (mut replay, mut recorded) = (run([900, 901]), run([7, 8]));
    replay.renumber(900, 7).renumber(901, 8);
    for run in [&mut replay, &mut recorded] {
        run.set_member(7, "suit", 1).hold(".", "ranks:key#7", 0).tick();
    }
    for last_frame in [2, 3] {
        (replay.clip.last_frame, recorded.clip.last_frame) = (last_frame, last_frame);
        assert_eq!(whole(&Clip::of(&replay)), whole(&Clip::of(&recorded)), "up to frame {last_frame}");
    }
}

#[test]
fn a_clips_world_has_the_objects_that_following_the_game_gives() {
    let run = inventory();
    let (clip, mut follower) = (Clip::of(&run), Follower::from_frame(0));
    follower.take(&run.pulled());
    let model = |world: &World| {
        let mut objects: Vec<_> =
            world.objects.values().map(|it| (it.id, it.kind.class.clone(), it.members.clone())).collect();
        let mut holdings: Vec<_> = world.holdings.clone().into_iter().collect();
        objects.sort_by_key(|object| object.0);
        holdings.sort();
        (objects, holdings, world.find("Player").unwrap().properties.clone())
    };
    for frame in 1..run.frame() {
        follower.advance(frame, |_, _| {});
        assert_eq!(model(&clip.world(frame, frame).unwrap()), model(&follower.world), "frame {frame}");
    }
}

#[test]
fn rows_grow_with_the_objects_and_not_with_the_references_to_them() {
    let mut run = Recording::default();
    run.add_object(1, "Game", &[]).add_object(2, "Grid", &[]).hold("#1", "grid", 2);
    for cell in 10..3010 {
        run.add_object(cell, "Cell", &[]).set_member(cell, "heat", cell).hold("#2", &format!("cells:{cell}"), cell);
        run.hold(&format!("#{cell}"), "game", 1).hold(
            &format!("#{cell}"),
            "next",
            if cell < 3009 { cell + 1 } else { 0 },
        );
    }
    for unit in (0..300).map(|unit| format!("Unit{unit}")) {
        run.add(&unit, "Node").hold(&unit, "game", 1);
    }
    let clip = Clip::of(run.tick());
    let paths = "SELECT count(*) FILTER (depth = 1), count(*) FILTER (is_shortest), count(*) FROM object_paths";
    assert_eq!(clip.sql(paths), json!([[300, 3002, 300 + 3001 + 20_000]]));
    assert_eq!(clip.sql("SELECT number FROM history('Unit299', 'game:grid:cells:3008:next:heat')"), json!([[3009.0]]));
}

#[test]
fn an_object_too_deep_for_a_path_is_named_by_its_holder() {
    let mut run = Recording::default();
    run.add_object(1, "Link", &[]).hold(".", "head", 1);
    (2..40).for_each(|link| _ = run.add_object(link, "Link", &[]).hold(&format!("#{}", link - 1), "next", link));
    let clip = Clip::of(run.tick());
    assert_eq!(clip.sql("SELECT path, name FROM object_names WHERE object_id = 39"), json!([["#38", "next"]]));
}

#[test]
fn an_old_clip_is_too_old_only_for_a_query_that_names_objects() {
    let clip = Reader::open(&format_1(), None, None, Vec::new(), Cores::AllButOne).unwrap();
    clip.select("SELECT frame FROM history('Player', 'health') UNION SELECT frame FROM properties", 9).unwrap();
    assert_eq!(clip.too_old_for(), [""; 0]);
    clip.select("SELECT name FROM members", 9).unwrap();
    assert_eq!(clip.too_old_for(), ["members"]);
}

/// Lists the members of what a holder holds under every name that passes no object twice.
fn nested(world: &World, holder: Holder, name: &str, passed: &[i32], found: &mut Vec<(String, Value)>) {
    let held = world.holdings.get(&holder).into_iter().flatten();
    for ((variable, _), id) in held.filter(|(_, id)| !passed.contains(id)) {
        let name = format!("{name}{variable}:");
        let members = world.objects[id].members.iter();
        found.extend(members.map(|(member, value)| (format!("{name}{member}"), variant_to_json(value, None))));
        nested(world, Holder::Object(*id), &name, &[passed, &[*id]].concat(), found);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 12, ..ProptestConfig::default() })]

    #[test]
    fn a_small_game_has_every_name_in_every_frame(
        ticks in prop::collection::vec(prop::collection::vec((0..5, "a|b", 0..5), 0..6), 2..8),
        first_frame in 1..3,
    ) {
        let mut run = Recording::default();
        run.clip.first_frame = first_frame;
        (1..5).for_each(|id| _ = run.add_object(id, "Part", &[]).set_member(id, "n", id));
        run.hold(".", "a", 1);
        for changes in &ticks {
            for (holder, name, object) in changes {
                run.hold(&if *holder == 0 { ".".into() } else { format!("#{holder}") }, name, *object);
            }
            run.tick();
        }
        let (clip, mut follower) = (Clip::of(&run), Follower::from_frame(0));
        follower.take(&run.pulled());
        for frame in first_frame..run.frame() {
            follower.advance(frame, |_, _| {});
            let mut expected = Vec::new();
            nested(&follower.world, Holder::Node(1), "", &[], &mut expected);
            expected.sort_by(|a, b| a.0.cmp(&b.0));
            let listed = format!("SELECT name, value FROM properties_at({frame}) WHERE contains(name, ':') ORDER BY name");
            prop_assert_eq!(clip.sql(&listed), json!(expected));
            if let Some((name, value)) = expected.iter().max_by_key(|(name, _)| name.len()) {
                let walked = format!("SELECT value_of(number, text, json) FROM history('.', '{name}') WHERE {frame} BETWEEN frame AND end_frame");
                prop_assert_eq!(clip.sql(&walked), json!([[value]]));
            }
        }
    }
}
