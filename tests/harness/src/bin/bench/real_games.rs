//! What Theatre costs in the real games that `THEATRE_GAMES` lists, in the same way as `PATH`. Each has a `corpus.json`
//! that leads into play.

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, thread};

use theatre_harness::route::Route;
use theatre_harness::{Agent, PlainRun, Project, Value, json};

use crate::report::{Report, Target, median, milliseconds};

const TICKS: u64 = 3600;
const ROUNDS: usize = 3;
/// A 99.9th percentile needs more than a thousand ticks.
const REAL_TIME: Duration = Duration::from_secs(20);
const PATIENCE: Duration = Duration::from_secs(900);
/// The default of `sample_budget_ms`.
const BUDGET_MS: f64 = 1.0;

pub fn folders() -> Vec<(String, PathBuf)> {
    let named = |folder: PathBuf| (folder.file_name().unwrap().to_string_lossy().into_owned(), folder);
    env::var_os("THEATRE_GAMES").iter().flat_map(env::split_paths).map(named).collect()
}

fn route_of(folder: &Path) -> Route {
    Route::of(folder).unwrap_or_else(|| panic!("{} has no corpus.json", folder.display()))
}

fn in_play(project: &Project, route: &Route, seed: u32) -> Agent {
    let agent = project.agent();
    agent.launch_with(json!({"seed": seed}));
    route.follow(&agent).unwrap();
    agent
}

/// Repeats a call for as long as it answers that its work goes on.
fn finish(agent: &Agent, tool: &str, arguments: &Value) -> Value {
    let mut answers = std::iter::repeat_with(|| agent.answer(tool, arguments.clone(), PATIENCE).unwrap());
    answers.find(|answer| answer["status"] != "running").unwrap()
}

/// The cost of recording, in a step and in real time.
pub fn run(report: &mut Report) {
    let mut ratios = Vec::new();
    for (name, folder) in folders() {
        let route = route_of(&folder);
        let play = route.play_as_one_step(TICKS);
        let ticks = play["frames"].as_f64().unwrap();
        let plain = PlainRun::record(&folder, &[route.way_into_play(), vec![play.clone()]].concat()).unwrap();
        let start = || {
            let (project, seed) = plain.copy();
            in_play(&project, &route, seed)
        };
        let rounds = [(); ROUNDS].map(|()| {
            let agent = start();
            let stepped = milliseconds(|| finish(&agent, "game_step", &play));
            agent.call("game", json!({"action": "stop"}));
            [stepped, plain.time_last_step().unwrap()].map(|took| took / ticks)
        });
        report.ratio(&format!("A stepped tick against the bare engine's, {name}"), &rounds, " ms", Target::AtMost(2.0));
        ratios.push(median(rounds.map(|[stepped, bare]| stepped / bare)));
        in_real_time(report, &name, &start());
    }
    if !ratios.is_empty() {
        report.spread("A stepped tick against the bare engine's, median game", "", ratios, "×", Target::AtMost(1.25));
    }
}

fn in_real_time(report: &mut Report, name: &str, agent: &Agent) {
    let pause = |paused| agent.call("spatial_action", json!({"action": "pause", "paused": paused}))["frame"].take();
    let from = pause(false);
    thread::sleep(REAL_TIME);
    let to = pause(true);
    let quantiles = "median(sample_ms), quantile_disc(sample_ms, 0.999), count(*)";
    let row = agent.sql(&format!("SELECT {quantiles} FROM frames WHERE frame > {from} AND frame <= {to}"))[0].take();
    for (index, which, most) in [(0, "median", BUDGET_MS / 4.0), (1, "99.9th percentile", BUDGET_MS)] {
        let (measure, ticks) = (format!("Recording in real time, {which}, {name}"), format!("{} ticks", row[2]));
        report.at_most(&measure, &ticks, row[index].as_f64().unwrap(), " ms", most);
    }
}

/// How long it takes to compare a replay with its clip, against the rest of `replay` run.
pub fn comparing(report: &mut Report) {
    for (name, folder) in folders() {
        let (route, project) = (route_of(&folder), Project::copy_of(&folder));
        let agent = in_play(project.expect_error(""), &route, 1);
        finish(&agent, "game_step", &route.play_as_one_step(TICKS));
        let clip_id = finish(&agent, "clips", &json!({"action": "save"}))["clip_id"].take();
        agent.call("game", json!({"action": "stop"}));
        let time = |arguments: Value| {
            let mut answer = Value::Null;
            let took = milliseconds(|| answer = finish(&agent, "replay", &arguments));
            assert_eq!(answer["identical"], true, "{name}: {answer}");
            (took, answer["clip_id"].take())
        };
        let rounds = [(); ROUNDS].map(|()| {
            let (both, replay_id) = time(json!({"action": "run", "clip_id": clip_id}));
            let (comparing, _) =
                time(json!({"action": "compare", "clip_id": clip_id, "other_clip_id": replay_id, "fill": false}));
            [comparing, both - comparing]
        });
        let measure = format!("Comparing a replay with its clip, against the replay, {name}");
        report.ratio(&measure, &rounds, " ms", Target::AtMost(0.2));
    }
}

/// How long each tool takes after the game's `play`. The CLI's call comes second, so MCP pays for what is done only once.
pub fn tools(report: &mut Report) {
    for (name, folder) in folders() {
        let (route, project) = (route_of(&folder), Project::copy_of(&folder));
        let agent = in_play(project.expect_error(""), &route, 1);
        finish(&agent, "game_step", &route.play_as_one_step(0));
        let mut time = |what: &str, tool: &str, arguments: Value| {
            let mut answer = Value::Null;
            let over_mcp = milliseconds(|| answer = finish(&agent, tool, &arguments));
            let over_cli = milliseconds(|| project.cli_call(tool, arguments));
            report.spread(
                &format!("{what}, {name}"),
                &format!("{over_cli:.0} ms over the CLI"),
                [over_mcp],
                " ms",
                Target::None,
            );
            answer
        };
        time("`spatial_snapshot`", "spatial_snapshot", json!({}));
        time("`ui_snapshot`", "ui_snapshot", json!({}));
        time("`scene_tree`", "scene_tree", json!({"action": "subtree", "node": "."}));
        time("`spatial_inspect`", "spatial_inspect", json!({"node": "."}));
        time("`game_step` of 1 tick", "game_step", json!({"frames": 1}));
        time("`game_step` of 60 ticks", "game_step", json!({"frames": 60}));
        time("`spatial_delta`", "spatial_delta", json!({}));
        let clip_id = time("`clips` save", "clips", json!({"action": "save"}))["clip_id"].take();
        time(
            "A query of all history",
            "clips_sql",
            json!({"clip_id": clip_id, "sql": "SELECT count(*) FROM properties"}),
        );
        time("`explain` anomalies", "explain", json!({"clip_id": clip_id, "question": "anomalies"}));
        time("`replay` run", "replay", json!({"action": "run", "clip_id": clip_id}));
    }
}
