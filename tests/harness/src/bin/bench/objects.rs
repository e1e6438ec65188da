//! How the costs of recording, saving and querying grow with the number of objects, and with the references to them.
//!
//! Every game has the same nodes, and is sampled in full. Ten times the holders give ten times the paths to each object.

use theatre_harness::{Project, json, memory_bytes};

use crate::clips::{IN_FULL, Saved};
use crate::report::{Report, Target, median};

const OBJECTS: u32 = 1000;
const HOLDERS: u32 = 20;
const FRAMES: u32 = 1200;
const ROUNDS: usize = 3;
const QUERIES: usize = 5;
/// Each figure that [`measure`] gives, with its unit.
const MEASURES: [(&str, &str); 9] = [
    ("Recording a tick", " ms"),
    ("The game's memory", " MB"),
    ("The ring buffer", " MB"),
    ("Saving the clip", " s"),
    ("The server's memory in that save", " MB"),
    ("The clip's file", " MB"),
    ("`history` of a cell's member", " ms"),
    ("`diff_frames`", " ms"),
    ("`find_event` for all changes", " ms"),
];

pub fn run(report: &mut Report) {
    let sizes = [(OBJECTS, HOLDERS), (OBJECTS, HOLDERS * 10), (OBJECTS * 10, HOLDERS)];
    let rounds = [(); ROUNDS].map(|()| sizes.map(|(objects, holders)| measure(objects, holders)));
    for (size, what, most) in [(1, "holders", 1.25), (2, "objects", 11.0)] {
        for (index, (name, unit)) in MEASURES.iter().enumerate() {
            let figures = rounds.map(|round| [round[size][index], round[0][index]]);
            report.ratio(&format!("{name}, with ten times the {what}"), &figures, unit, Target::AtMost(most));
        }
    }
}

fn measure(objects: u32, holders: u32) -> [f64; MEASURES.len()] {
    let project = Project::scripted(include_str!("objects.gd"));
    let agent = project.write("stage.toml", IN_FULL).agent();
    agent.launch_with(json!({"args": [format!("--objects={objects}"), format!("--holders={holders}")]}));
    agent.call("clips", json!({"action": "start"}));
    agent.step(FRAMES - 1);
    let game_mb = memory_bytes(project.engine_pids()[0]) as f64 / 1e6;
    let ring_mb = agent.call("clips", json!({"action": "status"}))["buffer_kb"].as_f64().unwrap() / 1000.0;
    let saved = Saved::stop(agent);
    let number = |sql: &str| saved.agent.sql_on(&saved.clip["clip_id"], sql)[0][0].as_f64().unwrap();
    let history = format!("SELECT max(number) FROM history('Unit{}', 'model:rows:7:7:heat')", holders - 1);
    // Each cell changes once in a hundred ticks, and the figures would mean nothing if some changes were missing.
    assert_eq!(number(&history), f64::from(FRAMES / 100));
    assert_eq!(number("SELECT count(*) FROM members_at(1200) WHERE name = 'heat' AND value = 12"), f64::from(objects));
    let [history, diff, changes] = [
        json!({"sql": history}),
        json!({"action": "diff_frames", "frame_a": 600, "frame_b": 610}),
        json!({"action": "find_event", "event_type": "property_change"}),
    ]
    .map(|call| median([(); QUERIES].map(|()| saved.time(&call))));
    let tick_ms = number("SELECT median(sample_ms) FROM frames");
    [tick_ms, game_mb, ring_mb, saved.seconds, saved.peak_mb, saved.bytes() / 1e6, history, diff, changes]
}
