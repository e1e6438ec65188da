//! What clips cost: their size, saving them and asking them.
//!
//! About half of the time of a save is DuckDB's own appending and compressing, and about 80 MB of its memory is the
//! program's mapped files. `snapshot_at` and `diff_frames` build whole worlds and an answer for every node, which the
//! bare queries do not. The start of DuckDB's CLI is subtracted from their time.

use std::process::Command;
use std::time::{Duration, Instant};

use theatre_harness::{Agent, Project, Value, json, memory_bytes, tool};

use crate::report::{Report, Target, median, milliseconds};

const FRAMES: u32 = 3600;
const ROUNDS: usize = 9;
const SAVES: usize = 3;

pub const IN_FULL: &str = "[dashcam]\nsample_steps_in_full = true\n";

pub struct Saved {
    pub agent: Agent,
    pub clip: Value,
    pub seconds: f64,
    pub peak_mb: f64,
}

pub fn run(report: &mut Report) {
    size(report, "a tenth", &record(0.1, FRAMES), 5.0);
    let saves = [(); SAVES].map(|()| record(1.0, FRAMES));
    size(report, "all", &saves[0], 40.0);
    let [seconds, peaks] =
        [|saved: &Saved| saved.seconds, |saved: &Saved| saved.peak_mb].map(|figure| saves.each_ref().map(figure));
    report.spread("Saving a minute of 1000 moving nodes", "", seconds, " s", Target::AtMost(1.1));
    report.spread("The server's memory in that save", "peak", peaks, " MB", Target::AtMost(175.0));
    questions(report, &saves[0]);

    let long = record(1.0, FRAMES * 10);
    for (measure, long, short, unit) in [
        ("Saving ten minutes, against one", long.seconds, median(seconds), " s"),
        ("The server's memory in that save", long.peak_mb, median(peaks), " MB"),
    ] {
        report.at_most(measure, &format!("{long:.1}{unit} against {short:.1}{unit}"), long / short, "×", 10.0);
    }
    for action in [json!({"action": "snapshot_at", "at_frame": 1800}), trajectory()] {
        let rounds = [(); ROUNDS].map(|()| [&long, &saves[0]].map(|saved| saved.time(&action)));
        let measure = format!("`{}` on ten minutes, against one", action["action"].as_str().unwrap());
        report.ratio(&measure, &rounds, " ms", Target::AtMost(10.0));
    }
}

impl Saved {
    /// Ends the recording that `clips start` began, and then the game.
    pub fn stop(agent: Agent) -> Self {
        let began = Instant::now();
        let (clip, seconds, peak_mb) = std::thread::scope(|scope| {
            let saving =
                scope.spawn(|| (agent.call("clips", json!({"action": "stop"})), began.elapsed().as_secs_f64()));
            let mut peak = 0;
            while !saving.is_finished() {
                peak = peak.max(memory_bytes(agent.server_pid()));
                std::thread::sleep(Duration::from_millis(25));
            }
            let (clip, seconds) = saving.join().unwrap();
            (clip, seconds, peak as f64 / 1e6)
        });
        agent.call("game", json!({"action": "stop"}));
        Self { agent, clip, seconds, peak_mb }
    }

    pub fn bytes(&self) -> f64 {
        std::fs::metadata(self.clip["path"].as_str().unwrap()).unwrap().len() as f64
    }

    pub fn time(&self, call: &Value) -> f64 {
        let mut call = call.clone();
        call["clip_id"] = self.clip["clip_id"].clone();
        let tool = if call["sql"].is_null() { "clips" } else { "clips_sql" };
        milliseconds(|| self.agent.call(tool, call))
    }
}

fn trajectory() -> Value {
    json!({"action": "trajectory", "node": "Actors/Actor500"})
}

fn size(report: &mut Report, share: &str, saved: &Saved, most_bytes: f64) {
    let bytes = saved.bytes();
    let measure = format!("Clip bytes a node-frame, a minute of 1000 nodes, {share} moving");
    report.at_most(&measure, &format!("{:.1} MB", bytes / 1e6), bytes / 1000.0 / f64::from(FRAMES), "", most_bytes);
}

fn record(moving: f64, frames: u32) -> Saved {
    let agent = Project::game("swarm").write("stage.toml", IN_FULL).agent();
    agent.launch_with(json!({"args": ["--nodes=1000", format!("--moving={moving}")]}));
    agent.call("clips", json!({"action": "start"}));
    agent.step(frames - 1);
    Saved::stop(agent)
}

/// Each action over MCP, against DuckDB's CLI opening the file and running the plainest query for the same facts.
fn questions(report: &mut Report, saved: &Saved) {
    const ACTOR: &str = "node_id = (SELECT node_id FROM nodes WHERE path = 'Actors/Actor500')";
    let at = |table: &str, frame: u32| format!("(FROM {table} WHERE frame <= {frame} AND end_frame >= {frame})");
    let state = format!("FROM {} JOIN nodes USING (node_id); FROM {}", at("transforms", 1800), at("properties", 1800));
    let diff = format!(
        "FROM {} a JOIN {} b USING (node_id) JOIN nodes USING (node_id) WHERE (a.x, a.y, a.z) <> (b.x, b.y, b.z);
         FROM {} a JOIN {} b USING (node_id, name) WHERE a.frame <> b.frame",
        at("transforms", 600),
        at("transforms", 3000),
        at("properties", 600),
        at("properties", 3000)
    );
    let track = format!("SELECT frame, x, y, z FROM transforms WHERE {ACTOR}");
    let near = format!(
        "SELECT frame, min(sqrt((a.x - b.x) ** 2 + (a.y - b.y) ** 2 + (a.z - b.z) ** 2)) AS distance
         FROM (FROM transforms WHERE {ACTOR}) a JOIN transforms b USING (frame) WHERE a.node_id <> b.node_id GROUP BY frame HAVING distance <= 2"
    );
    let proximity = json!({"type": "proximity", "target": "Actors/*", "threshold": 2});
    let cli = |arguments: &[&str]| {
        milliseconds(|| assert!(Command::new(tool("duckdb_cli")).args(arguments).output().unwrap().status.success()))
    };
    let process_start = median([(); ROUNDS].map(|()| cli(&["-version"])));
    let file = saved.clip["path"].as_str().unwrap();
    for (call, bare) in [
        (json!({"action": "snapshot_at", "at_frame": 1800}), state),
        (json!({"action": "diff_frames", "frame_a": 600, "frame_b": 3000}), diff),
        (trajectory(), track),
        (json!({"action": "query_range", "node": "Actors/Actor500", "condition": proximity}), near),
    ] {
        let rounds =
            [(); ROUNDS].map(|()| [saved.time(&call), cli(&["-readonly", "-csv", file, &bare]) - process_start]);
        let measure = format!("`{}` on that minute, against bare DuckDB", call["action"].as_str().unwrap());
        report.ratio(&measure, &rounds, " ms", Target::AtMost(1.5));
    }
}
