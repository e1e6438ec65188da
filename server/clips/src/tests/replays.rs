//! The named queries behind `replay` and scenarios.

use std::fs;

use prost::Message;
use serde_json::{Value, json};
use theatre_recordings::Recording;
use theatre_schema::{Claim, InputRow, LogRow, SpoolHeader};
use theatre_storage::settings::Dashcam;
use theatre_storage::spool::SpoolDir;
use theatre_storage::state_dir::StateDir;

use super::{Clip, walk};
use crate::{Library, sql};

fn divergence(was: &Recording, now: &Recording, ignore: &[&str]) -> Value {
    let now = Clip::of(now);
    Clip::with_other(was, Some(&now.file)).ask(
        sql::REPLAY_DIVERGENCE,
        json!({"from": 1, "to": 8, "ignore": ignore, "node": "", "script": "", "folders": "/game", "secrets": "<secret>", "late": [],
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
    assert!(library.collect(crate::Cores::All, &drop)[0].message.starts_with(spool.inputs_file().to_str().unwrap()));
    assert!(library.find("clip_1").is_err());
    fs::remove_dir(spool.inputs_file()).unwrap();
    assert_eq!(library.collect(crate::Cores::All, &drop), []);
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
