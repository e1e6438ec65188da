//! Plays every game with random input, asks it everything, saves a clip and replays it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use theatre_harness::random_play::{FRAMES, random_inputs};
use theatre_harness::route::Route;
use theatre_harness::{Agent, Project, Value, json};

use crate::changed_files;

const PATIENCE: Duration = Duration::from_secs(180);
/// Any other error code is a fault. These say that the game lacks something, such as a window or a navigation mesh.
const FAIR_REFUSALS: [&str; 2] = ["no_screenshots", "unavailable"];

#[derive(Default)]
struct Outcome {
    faults: Vec<String>,
    calls: usize,
    /// The first difference of the replay, or null.
    divergence: Value,
    /// What `explain` found odd, to be judged.
    alarms: Vec<Value>,
    /// Of the bare game, and what recording adds.
    tick_ms: Option<(f64, f64)>,
}

pub fn check(projects: &[PathBuf]) -> usize {
    let mut outcomes = Vec::new();
    for source in projects {
        let name = source.display();
        match check_project(source) {
            Err(why) => println!("{name}: left out, since {why}"),
            Ok(outcome) => {
                let (bare, added) = outcome.tick_ms.unwrap_or_default();
                println!("{name}: {} calls; recording adds {added:.3} ms to a tick of {bare:.3} ms", outcome.calls);
                outcome.faults.iter().for_each(|fault| println!("{name}: FAULT: {fault}"));
                for alarm in &outcome.alarms {
                    println!("{name}: alarm: {} {}: {}", alarm["cause"], alarm["node"], alarm["evidence"]);
                }
                if !outcome.divergence.is_null() {
                    println!("{name}: the replay diverges: {}", outcome.divergence);
                }
                outcomes.push(outcome);
            }
        }
    }
    let faults = outcomes.iter().map(|outcome| outcome.faults.len()).sum();
    let mut added: Vec<_> = outcomes.iter().filter_map(|outcome| Some(outcome.tick_ms?.1)).collect();
    added.sort_by(f64::total_cmp);
    println!(
        "Games: {} of {} played, {} calls, {faults} faults, {} replays diverged. Recording adds {:.3} ms to a tick in the median game, and {:.3} ms at most.",
        outcomes.len(),
        projects.len(),
        outcomes.iter().map(|outcome| outcome.calls).sum::<usize>(),
        outcomes.iter().filter(|outcome| !outcome.divergence.is_null()).count(),
        added.get(added.len() / 2).unwrap_or(&0.0),
        added.last().unwrap_or(&0.0),
    );
    faults
}

/// An error says why the game does not run without Theatre either.
fn check_project(source: &Path) -> Result<Outcome, String> {
    let project = Project::copy_of(source);
    let before = project.files();
    let inputs = random_inputs(&project.read("project.godot"));
    let mut session = Session { agent: project.agent(), outcome: Outcome::default() };
    let launched = session.ask("game", json!({"action": "launch", "seed": 1}));
    let cost = if launched.is_null() { None } else { session.play(&inputs) };
    let Session { agent, mut outcome } = session;
    drop(agent);
    // The bare game cannot follow a route, so only the errors up to here can be compared with its own.
    let with_theatre = project.unexpected_errors();
    if let Some(route) = Route::of(source).filter(|_| !launched.is_null()) {
        outcome = Session { agent: project.agent(), outcome }.play_beyond_menus(&route, &inputs);
    }
    outcome.faults.extend(changed_files(&before, &project).iter().map(|path| format!("{path} changed")));

    let bare = play_bare(&project, &launched, &inputs);
    project.expect_error("");
    let (bare_output, bare_ms) = bare?;
    let import = std::fs::read_to_string(project.root().join(".theatre/logs/import.log")).unwrap_or_default();
    let own = without_numbers(&(bare_output + &import));
    let new = with_theatre.iter().filter(|error| !own.contains(&without_numbers(error.lines().next().unwrap_or(""))));
    outcome.faults.extend(BTreeSet::from_iter(new).iter().map(|error| format!("new engine error: {error}")));
    outcome.tick_ms = bare_ms.zip(cost);
    Ok(outcome)
}

/// Ids and counts differ from run to run.
fn without_numbers(text: &str) -> String {
    text.replace(|character: char| character.is_ascii_digit(), "")
}

/// Its output and, unless the input made it quit, its time for a tick.
fn play_bare(project: &Project, launched: &Value, inputs: &Value) -> Result<(String, Option<f64>), String> {
    let player = project.scratch().join("bare_player.gd");
    std::fs::write(&player, include_str!("bare_player.gd")).unwrap();
    project.set_env("CORPUS_FRAMES", FRAMES.to_string()).set_env("CORPUS_GESTURES", inputs.to_string());
    let rate = launched["tick_rate"].to_string();
    let mut game = project.start_godot(&match launched["scene"].as_str() {
        Some(scene) => vec!["--headless", "--fixed-fps", &rate, "--script", player.to_str().unwrap(), "--scene", scene],
        None => vec!["--headless", "--quit-after", "10"],
    });
    let began = Instant::now();
    let status = loop {
        match game.process.try_wait().unwrap() {
            Some(status) => break status,
            None if began.elapsed() > PATIENCE => return Err("it hangs without Theatre".into()),
            None => std::thread::sleep(Duration::from_millis(50)),
        }
    };
    let output = game.output();
    if !status.success() || (launched.is_null() && output.contains("ERROR: Failed")) {
        return Err(format!(
            "it fails without Theatre: {}",
            output.lines().find(|line| line.contains("ERROR")).unwrap_or("")
        ));
    }
    let tick_ms = output.lines().find_map(|line| line.strip_prefix("tick_ms ")?.parse().ok());
    Ok((output, tick_ms))
}

struct Session {
    agent: Agent,
    outcome: Outcome,
}

impl Session {
    /// Null if the call fails.
    fn ask(&mut self, tool: &str, arguments: Value) -> Value {
        self.outcome.calls += 1;
        let mut fault =
            |what: &str| self.outcome.faults.push(format!("{tool} {:.200}: {what:.400}", arguments.to_string()));
        let Some(reply) = self.agent.reply_within(tool, arguments.clone(), PATIENCE) else {
            fault("no answer");
            return Value::Null;
        };
        if reply.json["budget"]["limit"].as_u64().is_some_and(|limit| reply.tokens() as u64 > limit) {
            fault(&format!("{} tokens are over the budget", reply.tokens()));
        }
        if reply.is_error && !FAIR_REFUSALS.iter().any(|code| reply.json["error"]["code"] == *code) {
            fault(&reply.text);
        }
        if reply.is_error { Value::Null } else { reply.json }
    }

    /// Plays and asks everything once more, in a new game that has followed its route.
    fn play_beyond_menus(mut self, route: &Route, inputs: &Value) -> Outcome {
        self.ask("game", json!({"action": "launch", "seed": 1}));
        match route.follow(&self.agent) {
            Ok(_) => _ = self.play(inputs),
            Err(why) => self.outcome.faults.push(format!("it does not get into play: {why}")),
        }
        self.outcome
    }

    /// Gives what recording a tick cost.
    fn play(&mut self, inputs: &Value) -> Option<f64> {
        let stepped = self.ask("game_step", json!({"frames": FRAMES, "inputs": inputs}));
        let clip = self.ask("clips", json!({"action": "save"}));
        let busiest =
            "SELECT path FROM transforms JOIN nodes USING (node_id) WHERE last_frame = (SELECT last_frame FROM clip)
            GROUP BY path, dimensions ORDER BY dimensions DESC, count(*) DESC, path LIMIT 2";
        let nodes = self.ask("clips_sql", json!({"sql": busiest, "clip_id": clip["clip_id"]}))["rows"].take();
        let (node, other) = (&nodes[0][0], &nodes[1][0]);
        if stepped["stopped_by"] == "frames" {
            live_questions(node, other).into_iter().for_each(|(tool, call)| drop(self.ask(tool, call)));
            self.ask("game", json!({"action": "stop"}));
        }
        for (tool, mut call) in clip_questions(node, other, &clip["frame_range"][1]) {
            call["clip_id"] = clip["clip_id"].clone();
            self.ask(tool, call);
        }
        let odd = self.ask("explain", json!({"question": "anomalies", "clip_id": clip["clip_id"]}));
        self.outcome.alarms = odd["findings"].as_array().cloned().unwrap_or_default();
        let cost =
            self.ask("clips_sql", json!({"sql": "SELECT median(sample_ms) FROM frames", "clip_id": clip["clip_id"]}));
        self.outcome.divergence =
            self.ask("replay", json!({"action": "run", "clip_id": clip["clip_id"]}))["first_divergence"].take();
        cost["rows"][0][0].as_f64()
    }
}

/// A question about a node is left out if the game has none with a place.
fn complete(questions: impl IntoIterator<Item = (&'static str, Value)>) -> Vec<(&'static str, Value)> {
    questions.into_iter().filter(|(_, call)| !call.to_string().contains(":null")).collect()
}

fn live_questions(node: &Value, other: &Value) -> Vec<(&'static str, Value)> {
    let sections = ["transform", "physics", "state", "children", "signals", "script", "spatial_context", "resources"];
    let details = ["summary", "standard", "full"].map(|detail| ("spatial_snapshot", json!({"detail": detail})));
    let of_game = ["list", "logs", "performance", "screenshot"].map(|action| ("game", json!({"action": action})));
    let pairs = ["raycast", "relationship", "path_distance"]
        .map(|kind| ("spatial_query", json!({"query_type": kind, "from": node, "to": other})));
    let around = ["nearest", "radius"].map(|kind| ("spatial_query", json!({"query_type": kind, "from": node})));
    let others = [
        ("spatial_snapshot", json!({"perspective": "node", "focal_node": node, "include_offscreen": true})),
        ("spatial_inspect", json!({"node": ".", "include": sections})),
        ("spatial_inspect", json!({"node": node, "include": sections})),
        ("scene_tree", json!({"action": "roots"})),
        ("scene_tree", json!({"action": "subtree", "node": ".", "depth": 9})),
        ("scene_tree", json!({"action": "find", "find_by": "class", "find_value": "Node"})),
        ("spatial_delta", json!({"since_frame": 1})),
        ("ui_snapshot", json!({"include_hidden": true})),
        ("clips", json!({"action": "status"})),
        ("plot", json!({"kind": "map"})),
        ("explain", json!({"question": "visibility", "node": node})),
        ("explain", json!({"question": "motion", "node": node})),
    ];
    complete(details.into_iter().chain(of_game).chain(pairs).chain(around).chain(others))
}

fn clip_questions(node: &Value, other: &Value, last_frame: &Value) -> Vec<(&'static str, Value)> {
    let events = ["signal", "property_change", "collision", "input", "log"];
    let events = events.map(|kind| ("clips", json!({"action": "find_event", "event_type": kind})));
    let others = [
        ("clips", json!({"action": "markers"})),
        ("clips", json!({"action": "snapshot_at", "at_frame": last_frame})),
        ("clips", json!({"action": "trajectory", "node": node})),
        ("clips", json!({"action": "diff_frames", "frame_a": 1, "frame_b": last_frame})),
        ("clips", json!({"action": "query_range", "node": node, "condition": {"type": "proximity", "target": other}})),
        ("explain", json!({"question": "input", "name": "ui_accept"})),
    ];
    complete(events.into_iter().chain(others))
}
