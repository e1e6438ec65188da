//! Clips and spools of every released format keep opening. Each folder of tests/formats/ is a
//! `.theatre/` that its release wrote, and is never changed.

use std::fs;

use theatre_harness::{Project, json, repository};
use theatre_schema::tables::NAMES;
use theatre_storage::spool::FORMAT_VERSION;
use walkdir::WalkDir;

use crate::{clips, listed};

#[test]
fn the_clip_and_the_spool_of_each_format_open_whole() {
    for version in 1..=FORMAT_VERSION {
        let fixture = repository().join(format!("tests/formats/{version}"));
        let project = Project::blank();
        for file in WalkDir::new(&fixture).into_iter().map(Result::unwrap).filter(|entry| entry.file_type().is_file()) {
            let place = project.root().join(".theatre").join(file.path().strip_prefix(&fixture).unwrap());
            project.write(place, fs::read(file.path()).unwrap());
        }
        let agent = project.agent();
        let all = listed(&agent);
        assert_eq!(all.len(), 2, "the saved clip, and the crash that the spool holds");
        let contents = all.iter().map(|clip| {
            let counts: Vec<_> = NAMES.iter().map(|table| format!("{table}: (SELECT count(*) FROM {table})")).collect();
            let of_clip = |action: &str, mut arguments: theatre_harness::Value| {
                arguments["clip_id"] = clip["clip_id"].clone();
                clips(&agent, action, arguments)
            };
            json!([
                agent.sql_on(&clip["clip_id"], &format!("SELECT {{{}}}", counts.join(", "))),
                of_clip(
                    "trajectory",
                    json!({"node": "Player", "sample_interval": 100, "properties": ["position", "state"]})
                )["samples"],
                of_clip("diff_frames", json!({"frame_a": 1, "frame_b": 100}))["changes"],
                of_clip("find_event", json!({"event_type": "signal", "event_filter": "hurt"}))["events"],
                of_clip("screenshot_at", json!({"at_frame": 1}))["size_bytes"],
            ])
        });
        let contents: Vec<_> = contents.collect();
        assert_eq!(contents[0], contents[1]);
        insta::assert_snapshot!(
            format!("format_{version}"),
            contents[0].as_array().unwrap().iter().map(|part| format!("{part}\n")).collect::<String>()
        );
    }
}

#[test]
fn an_answer_says_what_its_clip_is_too_old_to_hold() {
    let (agent, old) = (Project::blank().agent(), repository().join("tests/formats/1/clips/clip_3640d6d9.duckdb"));
    let sql = "SELECT value, value_type FROM properties_at(100) WHERE name = 'health'";
    let answer = agent.call("clips_sql", json!({"sql": sql, "clip_id": old}));
    assert_eq!(json!([answer["rows"], answer["too_old_for"]]), json!([[[70, null]], ["properties.value_type"]]));
    assert!(agent.call("clips_sql", json!({"sql": "FROM state_at(100)", "clip_id": old}))["too_old_for"].is_null());
}

#[test]
fn a_clip_from_a_later_release_is_refused_by_name() {
    let project = Project::blank();
    let file = project.scratch().join("later.duckdb");
    let create = "CREATE TABLE clip AS SELECT 999 AS format_version";
    assert!(project.program(theatre_harness::tool("duckdb_cli")).arg(&file).arg(create).status().unwrap().success());
    let refusal = project.agent().fail("clips_sql", json!({"sql": "FROM clip", "clip_id": file}));
    assert_eq!(refusal["code"], "version_mismatch");
}
