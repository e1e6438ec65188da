//! Deltas, watches and diffs on hand-made recordings.

use prost::Message;
use serde_json::{Value, json};
use theatre_recordings::Recording;
use theatre_schema::{Delta, DeltaRequest, EventKind, FrameDiff, Watch, WatchSpec, WatchTrigger};
use theatre_storage::settings::Tracking;

use super::{Follower, Interval, Watcher, compare, diff_frames, prepare};
use crate::json;
use crate::world::World;

fn follower_at(run: &Recording, frame: i32) -> Follower {
    let mut follower = Follower::from_frame(0);
    follower.take(&run.pulled());
    follower.advance(frame, |_, _| {});
    follower
}

pub(crate) fn world_at(run: &Recording, frame: i32) -> World {
    follower_at(run, frame).world
}

pub(crate) fn printed(name: &str, message: &impl Message) -> Value {
    json::print(name, &message.encode_to_vec()).unwrap().document.whole()
}

/// From frame 1 to the end.
fn delta(run: &Recording) -> Value {
    let mut follower = follower_at(run, 1);
    let before = follower.world.clone();
    let mut between = Interval::after(&before);
    follower.advance(i32::MAX, |world, tick| between.see(world, tick));
    let delta: Delta =
        compare(between, &follower.world, &DeltaRequest::default(), &Tracking::default(), &Default::default()).unwrap();
    printed("Delta", &delta)
}

/// The triggers as frame, text and count, and the notes.
fn watched(run: &Recording, spec: Value) -> (Value, Vec<String>) {
    let spec: WatchSpec =
        json::parse("WatchSpec", spec.as_object().unwrap().clone(), &[]).unwrap().transcode_to().unwrap();
    let watches = [Watch { id: "w_001".into(), spec: Some(prepare(spec).unwrap()), needs: None, game_id: None }];
    let (mut watcher, tracking) = (Watcher::after(0, Vec::new()), Tracking::default());
    watcher.follower.take(&run.pulled());
    watcher.advance(i32::MAX, &watches, &tracking);
    let (triggers, notes) = watcher.report(&world_at(run, i32::MAX), &watches, &tracking);
    let row =
        |trigger: &WatchTrigger| json!([trigger.frame, trigger.trigger, trigger.repeats.map_or(1, |it| it.count)]);
    (triggers.iter().map(row).collect(), notes)
}

fn player() -> Recording {
    let mut run = Recording::default();
    run.add_with("Player", "CharacterBody2D", |node, kind| {
        node.groups = vec!["heroes".into()];
        (kind.script, kind.variables) = (Some("res://player.gd".into()), vec!["lives".into(), "hp".into()]);
    });
    run.add("Player/Sword", "Sprite2D").place("Player/Sword", &[10.0, 0.0]);
    run.set("Player", "lives", 3).set("Player", "hp", 2.0).tick();
    run
}

#[test]
fn a_delta_has_what_came_back_and_what_came_and_went() {
    let mut run = player();
    run.set("Player", "lives", 0).place("Player", &[90.0, 0.0]).add("Spark", "Area2D").tick();
    run.set("Player", "lives", 3).set("Player", "hp", 1.0).place("Player", &[0.0, 0.0]).remove("Spark").tick();
    let delta = delta(&run);
    assert_eq!(
        delta["state_changed"],
        json!([{"path": "Player", "changes": {"lives": [3, 3], "hp": [2.0, 1.0]}, "between": {"lives": {"frame": 2, "value": 0}}}])
    );
    assert_eq!(delta["moved"], json!([{"path": "Player", "pos": [0, 0], "delta_pos": [0, 0], "farthest": 90}]));
    assert_eq!(json!([delta["entered"][0]["frame"], delta["exited"][0]["path"]]), json!([2, "Spark"]));
}

#[test]
fn signals_with_other_arguments_are_not_counted_together() {
    let mut run = player();
    for damage in [5, 90, 5] {
        run.emit("Player", "hurt", &[damage]).tick();
    }
    let rows: Vec<_> =
        delta(&run)["signals_emitted"].as_array().unwrap().iter().map(|it| json!([it["args"], it["count"]])).collect();
    assert_eq!(json!(rows), json!([[[5], 2], [[90], null]]));
    let (triggers, _) = watched(&run, json!({"node": "Player", "track": ["signals"]}));
    assert_eq!(triggers, json!([[2, "hurt [5]", 2], [3, "hurt [90]", 1]]));
}

#[test]
fn a_late_signal_is_not_buried_under_pickups_that_overlap() {
    let mut run = player();
    let coins: Vec<_> = (0..12).map(|number| format!("Coin{number}")).collect();
    coins.iter().for_each(|coin| _ = run.add(coin, "Area2D"));
    for (coin, other) in coins.iter().flat_map(|coin| coins.iter().map(move |other| (coin, other))) {
        run.event(EventKind::AreaEnter, coin, "area_entered", other, None);
    }
    run.tick().emit("Player", "died", &[]).tick();
    let signals = delta(&run)["signals_emitted"].take();
    assert!(signals.as_array().unwrap()[..15].iter().any(|signal| signal["signal"] == "died"));
    assert_eq!(signals.as_array().unwrap().len(), 145);
}

#[test]
fn a_watch_fires_each_time_that_its_condition_becomes_true() {
    let mut run = player();
    for lives in [1, 0, 3, 1] {
        run.set("Player", "lives", lives).tick();
    }
    let spec = json!({"node": "$Player", "conditions": [{"property": "lives", "operator": "lt", "value": 2}]});
    assert_eq!(watched(&run, spec), (json!([[2, "lives lt 2 (3 -> 1)", 1], [5, "lives lt 2 (3 -> 1)", 1]]), vec![]));
}

#[test]
fn a_watch_on_what_the_game_never_had_names_the_nearest() {
    let mut run = player();
    run.tick();
    let on = |node: &str, property: &str| {
        watched(&run, json!({"node": node, "conditions": [{"property": property, "operator": "changed"}]}))
    };
    let lack = "has no recorded property `life`. Did you mean `lives`?";
    assert_eq!(
        on("player", "lives").1,
        ["w_001 has nothing to watch. There is no node `player`. Did you mean `Player`?"]
    );
    assert_eq!(
        on("group:heros", "lives").1,
        ["w_001 has nothing to watch. No node is in the group `heros`. Did you mean `heroes`?"]
    );
    assert_eq!(on("Player", "life").0, json!([[2, lack, 1]]));
    assert_eq!(on("group:heroes", "life").1, [format!("The group of w_001 {lack}")]);
}

#[test]
fn a_diff_leaves_out_what_a_part_did_along_with_its_whole() {
    let mut run = player();
    run.place("Player", &[5.0, 0.0]).turn("Player", &[0.0, 0.0, 90.0]).set("Player", "hp", 1.0);
    run.place("Player/Sword", &[5.0, 10.0]).turn("Player/Sword", &[0.0, 0.0, 90.0]);
    run.add("Bat", "Node2D").add("Bat/Wing", "Node2D").tick();
    let (changes, nodes_unchanged) = diff_frames(&world_at(&run, 1), &world_at(&run, 2), &[]);
    assert_eq!(nodes_unchanged, 1);
    assert_eq!(
        printed("FrameDiff", &FrameDiff { changes, ..FrameDiff::default() })["changes"],
        json!([
            {
                "path": "Player", "position": {"a": [0, 0], "b": [5, 0]}, "delta_pos": [5, 0],
                "rotation": {"a": 0, "b": 90}, "state": {"hp": {"a": 2.0, "b": 1.0}},
            },
            {"path": "Bat", "exists": {"a": false, "b": true}},
        ])
    );
}

#[test]
fn a_keyframe_gives_the_world_that_it_was_made_of() {
    let mut run = player();
    run.show("Player/Sword", false).velocity("Player", &[1.0, 2.0]).add("Spark", "Node").tick().remove("Spark").tick();
    let world = world_at(&run, 3);
    let keyframe = world.keyframe(Default::default());
    let again = World::from_keyframe(&keyframe);
    assert_eq!(diff_frames(&world, &again, &[]), (vec![], 3));
    assert_eq!(again.keyframe(Default::default()), keyframe);
}

#[test]
fn a_delta_that_overflows_still_notes_a_misspelt_group() {
    let world = world_at(&player(), 1);
    let note = |group: &str| {
        let mut between = Interval::after(&world);
        between.overflowed = true;
        let request = DeltaRequest { groups: vec![group.into()], ..DeltaRequest::default() };
        compare(between, &world, &request, &Tracking::default(), &Default::default()).unwrap().note
    };
    let overflow = "Too much happened to list it all; clips_sql has the rest.";
    assert_eq!(note("heroes"), overflow);
    let both = note("heros");
    assert!(both.starts_with("No node is in the group `heros`.") && both.ends_with(&format!(" {overflow}")), "{both}");
}
