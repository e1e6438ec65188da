//! The named queries behind `clips`, `plot` and `game` performance.

use serde_json::{Value, json};
use theatre_core::json::variant_to_json;
use theatre_core::trajectory::samples;
use theatre_recordings::Recording;
use theatre_schema::{
    EventKind, GapRow, InputRow, LogRow, MarkerRow, Property, ScreenshotRow, TrajectorySample, Variant,
};
use theatre_storage::settings::Dashcam;
use theatre_storage::state_dir::StateDir;

use super::{Clip, walk};
use crate::{Library, sql};

fn annotated() -> Clip {
    let mut run = walk();
    run.note(|notes, _| {
        notes.markers.push(MarkerRow {
            frame: 3,
            source: "human".into(),
            label: "ouch".into(),
            tier: "deliberate".into(),
        });
        notes.logs.push(LogRow {
            frame: 7,
            level: "error".into(),
            message: "Boom".into(),
            count: 1,
            ..LogRow::default()
        });
        let (kind, name, actions) = ("key".into(), "Right".into(), vec!["walk".into()]);
        notes.inputs.push(InputRow { frame: 2, kind, name, pressed: true, actions, ..InputRow::default() });
        notes.screenshots.extend([1, 6].map(|frame| ScreenshotRow { frame, width: 4, height: 2, jpeg: b"abc".into() }));
    });
    Clip::of(&run)
}

#[test]
fn find_event_gives_each_type_its_own_keys() {
    let clip = annotated();
    let find = |kind: &str, filter: &str| {
        clip.ask(
            sql::FIND_EVENT,
            json!({"type": kind, "filter": filter, "from": 2, "to": 6, "most": 9, "most_holders": 8}),
        )
    };
    assert_eq!(
        find("signal", ""),
        json!([{"frame": 3, "time_ms": 50.0, "node": "Player", "name": "hurt", "data": [1], "total": 1}])
    );
    assert_eq!(
        find("property_change", "SCORE"),
        json!([{"frame": 5, "time_ms": 83.0, "node": "/root/Game", "name": "score", "old": 0.0, "new": 2.0, "total": 1}])
    );
    assert_eq!(find("node_removed", "")[0]["node"], "Coin");
    assert_eq!(find("marker", "")[0]["label"], "ouch");
    assert_eq!(find("input", "walk")[0]["name"], "Right");
    assert_eq!(find("log", "")[0]["frame"], 7, "what is logged after the last tick counts");
    assert_eq!(find("signal", "died"), json!([]));
}

#[test]
fn each_condition_of_a_range_finds_its_frames() {
    let run = walk();
    let clip = Clip::of(&run);
    let matches = |query: &str, kind: &str, name: &str, threshold: f64| -> Value {
        let parameters = json!({
            "path": "Player", "from": 1, "to": 6, "dimensions": 2, "most": 9, "threshold": threshold,
            "target": "*", "targets": [run.id("Bat")], "kind": kind, "name": name,
        });
        let rows = clip.ask(query, parameters);
        let note = |row: &Value| row.get("shown").map_or(row["note"].clone(), |shown| json!([row["note"], shown]));
        rows.as_array().unwrap().iter().map(|row| json!([row["frame"], row["distance"], note(row)])).collect()
    };
    assert_eq!(
        matches(sql::RANGE_MOVED, "", "", 9.0),
        json!([[2, 10.0, null], [3, 10.0, null], [4, 10.0, null], [5, 10.0, null]])
    );
    assert_eq!(matches(sql::RANGE_PROXIMITY, "", "", 5.0), json!([[3, 4.0, "Bat"]]));
    let spike = "velocity changed by 600.00";
    assert_eq!(matches(sql::RANGE_VELOCITY_SPIKE, "", "", 5.0), json!([[2, null, spike], [5, null, spike]]));
    assert_eq!(matches(sql::RANGE_PROPERTY, "", "lives", 0.0), json!([[3, null, ["lives:", [3, 2]]]]));
    assert_eq!(matches(sql::RANGE_EVENTS, "signal", "", 0.0), json!([[3, null, ["hurt", [[1]]]]]));
    assert_eq!(matches(sql::RANGE_EVENTS, "area_enter", "", 0.0), json!([[5, null, "Coin"]]));
}

#[test]
fn markers_and_screenshots_have_their_times() {
    let clip = annotated();
    let all = json!({"from": 0, "to": 9});
    assert_eq!(
        clip.ask(sql::MARKERS, all.clone()),
        json!([{"frame": 3, "timestamp_ms": 50.0, "source": "human", "label": "ouch"}])
    );
    assert_eq!(clip.ask(sql::PLOT_MARKERS, all), json!([{"frame": 3, "label": "ouch"}]));
    assert_eq!(
        clip.ask(sql::SCREENSHOTS, json!({}))[1],
        json!({"frame": 6, "timestamp_ms": 100.0, "width": 4, "height": 2, "size_bytes": 3})
    );
    assert_eq!(
        clip.ask(sql::SCREENSHOT_AT, json!({"frame": 4})),
        json!([{"frame": 6, "width": 4, "height": 2, "jpeg": "YWJj"}])
    );
}

#[test]
fn a_summary_counts_frames_and_markers() {
    let clip = annotated();
    let library = Library::new(StateDir::of(clip.file.parent().unwrap()), &Dashcam::default());
    let summary = library.summary(clip.file.to_str().unwrap()).unwrap();
    assert_eq!((summary.first_frame, summary.last_frame, summary.frames, summary.markers), (1, 6, 6, 1));
}

#[test]
fn short_gaps_are_not_reported_as_one_long_one() {
    let mut run = Recording::default();
    let gap =
        |frame, end_frame| GapRow { frame, end_frame, reason: "budget".into(), active_stride: 2, ..GapRow::default() };
    run.note(|notes, _| notes.gaps = vec![gap(10, 11), gap(50, 54), gap(90, 90)]).skip_to(100);
    let clip = Clip::of(&run);
    assert_eq!(
        clip.ask(sql::GAPS, json!({"from": 11, "to": 99})),
        json!([{"reason": "budget", "frames": [11, 90], "stretches": 3, "frames_affected": 7, "longest": [50, 54], "active_stride": 2}])
    );
    assert_eq!(
        clip.ask(sql::GAPS, json!({"from": 20, "to": 52})),
        json!([{"reason": "budget", "frames": [50, 52], "active_stride": 2}])
    );
}

#[test]
fn a_nodes_life_and_path_over_time() {
    let run = walk();
    let clip = Clip::of(&run);
    assert_eq!(
        clip.ask(sql::NODE_LIFE, json!({"path": "Player"})),
        json!([{"first_frame": 1, "last_frame": 6, "dimensions": 2}])
    );
    assert_eq!(clip.property_names("Player").unwrap(), ["lives", "state"]);
    let of_player = json!({"ids": [run.id("Player")], "from": 4, "to": 6, "name": "lives"});
    assert_eq!(
        clip.ask(sql::PLOT_VALUES, of_player.clone()),
        json!([{"node_id": 2, "frame": 4, "end_frame": 6, "value": 2}])
    );
    let poses = clip.ask(sql::PLOT_POSES, of_player);
    assert_eq!(json!([poses[1]["frame"], poses[1]["end_frame"], poses[1]["pose"][0]]), json!([5, 6, 40.0]));
    assert_eq!(clip.ask(sql::PLOT_TRAVEL, json!({"from": 2, "to": 6})), json!([{"node_id": 2, "extent": 30.0}]));
}

#[test]
fn a_slide_is_plotted_where_it_touched() {
    let mut run = walk();
    let touch = Variant::map([Property::new("position", Variant::vector(&[45.0, 1.5]))]);
    run.event(EventKind::Collision, "Player", "move_and_slide", "Bat", Some(touch)).place("Player", &[0.0, 0.0]).tick();
    assert_eq!(
        Clip::of(&run).ask(sql::PLOT_CONTACTS, json!({"ids": [run.id("Player")], "from": 4, "to": 7})),
        json!([
            {"frame": 7, "kind": "collision", "node_id": 2, "other": "Bat", "position": [45.0, 1.5]},
            {"frame": 5, "kind": "area_enter", "node_id": 2, "other": "Coin"},
        ])
    );
}

#[test]
fn a_history_has_each_value_until_the_next() {
    let clip = Clip::of(&walk());
    let mut histories = clip.pose_histories("Player", &["speed", "position"], 2, (3, 6)).unwrap();
    histories.extend(clip.pose_histories("Coin", &["position"], 2, (3, 6)).unwrap());
    histories.push(clip.property_history("Player", "lives", (3, 6)).unwrap());
    let printed = |sample: &TrajectorySample| {
        sample.values.iter().map(|it| variant_to_json(it.value.as_ref().unwrap(), None)).collect()
    };
    let samples: Vec<Value> = samples(&histories, &[4, 6], i64::from).iter().map(printed).collect();
    assert_eq!(json!(samples), json!([[600, [30, 0], [40, 0], 2], [0, [40, 0], 2]]));
}

#[test]
fn a_world_keeps_the_nodes_that_left_within_its_frames() {
    let clip = Clip::of(&walk());
    let world = clip.world(3, 6).unwrap();
    assert_eq!(world.find("Coin").unwrap().gone_after, Some(4));
    assert!(world.find("Player").unwrap().changed && !world.find("Bat").unwrap().changed);
    assert!(clip.world(6, 6).unwrap().find("Coin").is_err());
    let events: Vec<_> = clip.recent_events(4).unwrap().into_iter().map(|event| (event.frame, event.name)).collect();
    assert_eq!(events, [(3, "hurt".into()), (3, "move_and_slide".into())]);
}

#[test]
fn performance_leaves_out_the_loading_frame() {
    let mut run = Recording::default();
    for (tick_ms, node_count) in [(900.0, 1), (10.0, 5), (30.0, 9), (20.0, 8)] {
        (run.monitors.tick_ms, run.monitors.node_count) = (tick_ms, node_count);
        run.add(&format!("Node{node_count}"), "Node").tick();
    }
    let clip = Clip::of(&run);
    let summary = &clip.ask(sql::PERFORMANCE, json!({"from": 1, "to": 4}))[0];
    let facts = json!([
        summary["frame_range"],
        summary["frame_time_ms"]["p50"],
        summary["frame_time_ms"]["max"],
        summary["growth"]["node_count"]
    ]);
    assert_eq!(facts, json!([[2, 4], 20.0, 30.0, 3]));
    assert_eq!(
        clip.ask(sql::WORST_FRAMES, json!({"from": 1, "to": 4}))[0],
        json!({"frame": 3, "tick_ms": 30.0, "nodes_added": 1})
    );
    let last = json!({"from": 4, "to": 4});
    assert_eq!(clip.ask(sql::PERFORMANCE, last.clone())[0]["frame_time_ms"]["max"], 20.0);
    assert_eq!(clip.ask(sql::WORST_FRAMES, last)[0]["frame"], 4);
}
