//! The named queries behind `replay` and scenarios.

use std::fs;

use prost::Message;
use serde_json::{Value, json};
use theatre_recordings::Recording;
use theatre_schema::record::Kind;
use theatre_schema::{Claim, GapRow, InputRow, LogRow, Record, SpoolHeader};
use theatre_state::matching::Matcher;
use theatre_storage::settings::Dashcam;
use theatre_storage::spool::{SpoolDir, read_framed};
use theatre_storage::state_dir::StateDir;

use super::{Clip, walk};
use crate::{Library, sql};

fn divergence(was: &Recording, now: &Recording, ignore: &[&str]) -> Value {
    divergence_sharing(None, was, now, ignore)
}

fn divergence_sharing(last_shared_id: Option<i32>, was: &Recording, now: &Recording, ignore: &[&str]) -> Value {
    divergence_among(false, last_shared_id, was, now, ignore)
}

fn divergence_among(
    only_gap_samples: bool,
    last_shared_id: Option<i32>,
    was: &Recording,
    now: &Recording,
    ignore: &[&str],
) -> Value {
    let now = Clip::of(now);
    Clip::with_other(was, Some(&now.file)).ask(
        sql::REPLAY_DIVERGENCE,
        json!({"from": 1, "to": 8, "ignore": ignore, "node": "", "script": "", "folders": "/game", "secrets": "<secret>", "late": [],
            "last_shared_id": last_shared_id, "replay_ids_end": 1000, "only_gap_samples": only_gap_samples,
            "layout": [{"class": "Control", "name": "position"}, {"class": "Control", "name": "size"}]}),
    )
}

fn key(frame: i32, sequence: i32) -> InputRow {
    InputRow { frame, sequence, kind: "key".into(), data: b"abc".into(), ..InputRow::default() }
}

#[test]
fn the_first_difference_comes_first_with_its_type() {
    let (mut was, mut now) = (walk(), walk());
    was.skip_to(9);
    assert_eq!(divergence(&was, &was, &[]), json!([]));
    now.set("/root/Game", "score", 3.0).tick().emit("Player", "died", &[]).remove("Bat").tick();
    assert_eq!(
        divergence(&was, &now, &[]),
        json!([
            {"frame": 7, "node": "/root/Game", "property": "score", "was": 2.0, "now": 3.0},
            {"frame": 8, "node": "Player", "property": "signal died", "was": 0, "now": 1},
            {"frame": 8, "node": "Bat", "property": "exists", "was": true, "now": false},
        ])
    );
    assert_eq!(divergence(&was, &now, &["score", "died", "B*"]), json!([]));
}

#[test]
fn a_difference_in_layout_hides_none_in_state() {
    let [mut was, mut now] = [walk(), walk()];
    for (run, width) in [(&mut was, 1.0), (&mut now, 2.0)] {
        run.add("Menu", "Label")
            .place("Menu", &[width, 0.0])
            .add("Menu/Text", "Label")
            .place("Menu/Text", &[width, 0.0]);
        run.add_scripted("Card", "Label", &["size"], &[]).set("Card", "size", 1.0).tick();
        run.show("Menu", width == 1.0).set("Card", "size", f64::from(width)).tick();
    }
    let found = divergence(&was, &now, &[]);
    let brief = |row: &Value| json!([row["frame"], row["node"], row["property"], row["layout_only"]]);
    assert_eq!(
        found.as_array().unwrap().iter().map(brief).collect::<Value>(),
        json!([[7, "Menu", "position", true], [8, "Menu", "visible", null], [8, "Card", "size", null]])
    );
}

/// Eight frames, in which a bag has two slots with the ids `first` and `first + 1`.
fn bag(first: i32, edit: impl Fn(&mut Recording, i32)) -> Recording {
    let mut run = Recording::default();
    run.add_scripted("Bag", "Node", &["slots", "chosen"], &[]);
    for id in [first, first + 1] {
        run.add_object(id, "Slot", &["count"]).set_member(id, "count", 1);
        run.hold("Bag", &format!("slots:{}", id - first), id);
    }
    run.hold("res://rules.gd", "spare", first);
    for frame in 1..=8 {
        edit(&mut run, frame);
        run.tick();
    }
    run
}

fn leave_gap(run: &mut Recording, frame: i32) {
    let gap = GapRow { frame, end_frame: frame, reason: "budget".into(), quiet_stride: 2, ..GapRow::default() };
    run.note(|notes, _| notes.gaps.push(gap));
}

#[test]
fn objects_are_compared_by_id_in_a_replay_and_by_path_otherwise() {
    let (was, raised) = (bag(1, |_, _| {}), |id| {
        move |run: &mut Recording, frame| _ = (frame == 3).then(|| run.set_member(id, "count", 2))
    });
    let count = json!({"frame": 3, "node": "Bag", "property": "slots:1:count", "was": 1, "now": 2});
    assert_eq!(divergence(&was, &bag(41, |_, _| {}), &[]), json!([]));
    assert_eq!(divergence(&was, &bag(41, raised(42)), &[]), json!([count]));

    let replayed = |now: &Recording, ignore: &[&str]| divergence_sharing(Some(100), &was, now, ignore);
    let mut with_id = count;
    with_id["object"] = "#2".into();
    assert_eq!(replayed(&bag(1, raised(2)), &[]), json!([with_id]));
    assert_eq!(replayed(&bag(1, raised(2)), &["*:count"]), json!([]));
    assert_eq!(replayed(&bag(1, raised(2)), &["Bag"]), json!([]));
    assert_eq!(replayed(&bag(101, |_, _| {}), &[]), json!([]));
    let moved = bag(1, |run, frame| match frame {
        4 => _ = run.hold("Bag", "slots:1", 1).hold("res://rules.gd", "spare", 2),
        5 => _ = run.emit_from(1, "used", Vec::new()),
        _ => {}
    });
    let [one, two] = ["#1", "#2"].map(|id| json!({"object": id, "class": "Slot"}));
    assert_eq!(
        replayed(&moved, &[]),
        json!([
            {"frame": 4, "node": "Bag", "property": "slots:1", "was": two, "now": one},
            {"frame": 4, "node": "res://rules.gd", "property": "spare", "was": one, "now": two},
            {"frame": 5, "node": "Bag", "property": "signal slots:0:used", "was": 0, "now": 1, "object": "#1"},
        ])
    );
}

#[test]
fn in_a_gap_only_what_was_sampled_is_compared() {
    let counting = |counts: [i64; 8], gap: std::ops::Range<i32>| {
        bag(1, |run, frame| {
            let count = counts[frame as usize - 1];
            _ = (count > 0).then(|| run.set_member(2, "count", count));
            gap.contains(&frame).then(|| leave_gap(run, frame));
        })
    };
    let was = counting([0, 0, 0, 0, 3, 0, 4, 0], 2..7);
    for only_gap_samples in [false, true] {
        let first = |counts| {
            divergence_among(only_gap_samples, Some(100), &was, &counting(counts, 0..0), &[])[0]["frame"].clone()
        };
        assert_eq!(first([0, 2, 3, 0, 0, 4, 0, 0]), Value::Null);
        assert_eq!(first([0, 2, 0, 0, 3, 4, 0, 0]), Value::Null);
        assert_eq!(first([0, 2, 0, 0, 0, 4, 0, 0]), 5);
        assert_eq!(first([0, 3, 0, 2, 0, 3, 4, 0]), 5);
    }
    let unchanged = counting([0; 8], 2..7);
    assert_eq!(
        divergence_sharing(Some(100), &unchanged, &counting([0, 0, 2, 0, 0, 0, 0, 0], 0..0), &[])[0]["frame"],
        7
    );
}

#[test]
fn a_replay_recognises_objects_where_the_run_really_saw_them() {
    // The run first sees the slots 3 and 4 in frames 5 and 6. A third one came and went before that.
    let run = bag(1, |run, frame| {
        (2..8).contains(&frame).then(|| leave_gap(run, frame));
        match frame {
            5 => _ = run.add_object(3, "Slot", &[]).hold("Bag", "chosen", 3),
            6 => _ = run.add_object(4, "Slot", &[]).hold("#3", "ranks:#2", 4),
            _ => {}
        }
    });
    let mut matcher = Matcher::new(Clip::of(&run).sightings().unwrap().unwrap());
    let own = matcher.first_own_id();
    let replay = bag(own, |run, frame| match frame {
        2 => _ = run.add_object(own + 2, "Slot", &[]).hold("Bag", "chosen", own + 2),
        3 => _ = run.add_object(own + 3, "Slot", &[]).hold("Bag", "chosen", own + 3).release(own + 2),
        4 => {
            _ = run.add_object(own + 4, "Slot", &[]).hold(
                &format!("#{}", own + 3),
                &format!("ranks:#{}", own + 1),
                own + 4,
            )
        }
        _ => {}
    });
    let (mut recognised, mut recorded) = (Vec::new(), Vec::new());
    for record in read_framed::<Record>(&replay.records()) {
        let Some(Kind::Tick(mut tick)) = record.kind else { continue };
        let frame = tick.frame.unwrap().frame;
        recognised.extend(matcher.renumber(frame, &mut tick).iter().map(|it| (frame, it.from - own, it.to)));
        recorded.extend(tick.objects.iter().map(|it| it.object_id).chain(tick.renumbered.iter().map(|it| it.to)));
    }
    assert_eq!(recognised, [(1, 0, 1), (1, 1, 2), (5, 3, 3), (6, 4, 4)]);
    assert_eq!(recorded, [1, 2, own + 2, own + 3, own + 4, 3, 4]);
}

#[test]
fn an_object_that_a_gap_showed_in_a_stale_place_is_recognised_in_its_first_complete_frame() {
    let run = bag(1, |run, frame| {
        (2..7).contains(&frame).then(|| leave_gap(run, frame));
        match frame {
            5 => _ = run.add_object(3, "Slot", &[]).hold("#2", "spare", 3),
            6 => _ = run.hold("Bag", "chosen", 3),
            _ => {}
        }
    });
    let mut matcher = Matcher::new(Clip::of(&run).sightings().unwrap().unwrap());
    let own = matcher.first_own_id();
    let replay = bag(own, |run, frame| {
        (frame == 6).then(|| _ = run.add_object(own + 2, "Slot", &[]).hold("Bag", "chosen", own + 2));
    });
    let mut recognised = Vec::new();
    for record in read_framed::<Record>(&replay.records()) {
        let Some(Kind::Tick(mut tick)) = record.kind else { continue };
        let frame = tick.frame.unwrap().frame;
        recognised.extend(matcher.renumber(frame, &mut tick).iter().map(|it| (frame, it.from - own, it.to)));
    }
    assert_eq!(recognised, [(1, 0, 1), (1, 1, 2), (7, 2, 3)]);
}

#[test]
fn inputs_that_are_missing_from_the_log_are_a_gap() {
    let mut run = walk();
    run.note(|notes, _| notes.inputs = vec![key(2, 0), key(5, 3)]);
    let clip = Clip::of(&run);
    assert_eq!(clip.ask(sql::REPLAY_GAPS, json!({"to": 6})), json!([{"inputs": 2}]));
    assert_eq!(
        clip.ask(sql::REPLAY_INPUTS, json!({"to": 4})),
        json!([{"frame": 2, "kind": "key", "name": "", "pressed": false, "data": "YWJj", "queued": false, "sequence": 0}])
    );
}

#[test]
fn an_input_log_that_cannot_be_read_is_reported_and_its_clip_waits() {
    let (project, run) = (tempfile::tempdir().unwrap(), walk());
    let state = StateDir::of(project.path());
    let spool = SpoolDir::of(&state, "game_1");
    fs::create_dir_all(spool.inputs_file()).unwrap();
    let claim = Claim { clip_id: "clip_1".into(), first_frame: 1, last_frame: 6, closed: true, ..Claim::default() };
    fs::write(
        spool.header_file(),
        SpoolHeader { clip: Some(run.clip.clone()), ..SpoolHeader::default() }.encode_to_vec(),
    )
    .unwrap();
    fs::write(spool.segment_file(0), run.records()).unwrap();
    fs::write(spool.claim_file("clip_1"), claim.encode_to_vec()).unwrap();
    fs::write(spool.end_file(), "").unwrap();
    let library = Library::new(state, &Dashcam::default());
    assert!(
        library.collect(None, crate::Cores::All, &drop).failures[0]
            .message
            .starts_with(spool.inputs_file().to_str().unwrap())
    );
    assert!(library.find("clip_1").is_err());
    fs::remove_dir(spool.inputs_file()).unwrap();
    assert_eq!(library.collect(None, crate::Cores::All, &drop).failures, []);
    assert_eq!(library.summary("clip_1").unwrap().frames, 6);
}

#[test]
fn errors_are_counted_and_verdicts_distinguished_from_rows() {
    let mut run = walk();
    let error = |frame| LogRow { frame, level: "error".into(), message: "Boom".into(), count: 2, ..LogRow::default() };
    run.note(|notes, _| notes.logs = vec![error(2), error(4), LogRow { level: "warning".into(), ..error(1) }]);
    let clip = Clip::of(&run);
    assert_eq!(clip.ask(sql::REPLAY_ERRORS, json!({})), json!([{"frame": 2, "message": "Boom", "count": 4}]));
    let verdicts = |query: &str| clip.ask(sql::REPLAY_VERDICTS, json!({"sql": query}));
    assert_eq!(
        verdicts("SELECT number > 2 FROM history('Player', 'lives')"),
        json!([{"is_boolean": true, "total": 2, "untrue": 1}])
    );
    assert_eq!(verdicts("FROM frames WHERE false"), json!([{"is_boolean": false, "total": 0, "untrue": 0}]));
}
