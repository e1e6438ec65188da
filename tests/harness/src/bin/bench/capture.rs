//! What recording costs the game.
//!
//! Added tick time is what Theatre adds, divided by what a GDScript loop adds that only reads each node's transform and
//! four variables. It is the mean over a long step, so the few ticks that are sampled in full count too. A replay and a
//! short step sample every tick in full, and that cost is shown beside it.
//!
//! Sampling in real time takes several times as long as in a stepped game, because a core that rests between ticks is
//! cold. On two cores, a tick during a save sometimes takes a few milliseconds, so the target for the slowest ticks is
//! not met in every run. A lower priority for the server does not help.

use theatre_harness::{Agent, Project, Value, eventually, json};

use crate::clips::IN_FULL;
use crate::report::{Report, Target, median};
use crate::stepping::{games, play};

const TICKS: u32 = 600;
/// A difference of two times is far noisier than either.
const ROUNDS: usize = 25;
const MINUTES: usize = 7;
const MINUTE: i64 = 3600;

pub fn run(report: &mut Report) {
    for (nodes, share, moving) in
        [(100, "all", 1.0), (1000, "all", 1.0), (1000, "a tenth", 0.1), (10_000, "all", 1.0), (10_000, "a tenth", 0.1)]
    {
        let arguments = [format!("--nodes={nodes}"), format!("--moving={moving}")];
        let ticks = if nodes > 1000 { TICKS / 6 } else { TICKS };
        added_time(report, &format!("{nodes} nodes, {share} moving"), &arguments, ticks);
    }
    added_time(report, "10 spawned and freed a tick", &["--nodes=100".into(), "--churn=10".into()], TICKS);
}

pub fn in_real_time(report: &mut Report) {
    within_budget(report);
    share_of_a_real_game(report);
    worst_ticks(report);
}

/// The game times its own ticks: alone, with its own loop that reads everything, recorded, and recorded in full.
fn added_time(report: &mut Report, scene: &str, arguments: &[String], ticks: u32) {
    let project = Project::game("swarm");
    let agents = [project.agent(), Project::game("swarm").write("stage.toml", IN_FULL).agent()];
    let arguments = [arguments, &[format!("--frames={ticks}")]].concat();
    let mean_ms = |line: &str| serde_json::from_str::<Value>(line).ok()?["mean_us"].as_f64().map(|time| time / 1000.0);
    let bare = |read: &str| {
        let options =
            ["--headless", "--fixed-fps", "60", "--", read].into_iter().chain(arguments.iter().map(String::as_str));
        let mut game = project.start_godot(&options.collect::<Vec<_>>());
        game.process.wait().unwrap();
        game.output().lines().find_map(mean_ms).unwrap()
    };
    let recorded = |agent: &Agent| {
        agent.launch_with(json!({"args": arguments}));
        agent.step(ticks + 1);
        let printed = |entry: &Value| mean_ms(entry["message"].as_str()?);
        eventually("the report", || {
            agent.call("game", json!({"action": "logs"}))["entries"].as_array()?.iter().find_map(printed)
        })
    };
    let rounds = [(); ROUNDS].map(|()| {
        let [reading, alone] = [bare("--read=1"), bare("--read=0")];
        agents.each_ref().map(|agent| [recorded(agent) - alone, reading - alone])
    });
    report.ratio(&format!("Added tick time, {scene}"), &rounds.map(|round| round[0]), " ms", Target::AtMost(0.5));
    report.ratio("The same, with every tick sampled in full", &rounds.map(|round| round[1]), " ms", Target::None);
}

fn frame(agent: &Agent) -> i64 {
    agent.call("clips", json!({"action": "status"}))["frame_range"][1].as_i64().unwrap()
}

fn run_for(agent: &Agent, ticks: i64) {
    let end = frame(agent) + ticks;
    while frame(agent) < end {
        std::thread::sleep(std::time::Duration::from_millis(500));
    }
}

fn numbers<const N: usize>(agent: &Agent, sql: &str) -> [f64; N] {
    let row = agent.sql(sql)[0].take();
    std::array::from_fn(|column| row[column].as_f64().unwrap_or(0.0))
}

fn freeze(agent: &Agent, paused: bool) {
    agent.call("spatial_action", json!({"action": "pause", "paused": paused}));
}

fn within_budget(report: &mut Report) {
    for (share, moving) in [("all", "--moving=1"), ("a tenth", "--moving=0.1")] {
        let agent = Project::game("swarm").agent();
        agent.launch_with(json!({"args": ["--nodes=10000", moving], "frozen": false}));
        run_for(&agent, 400);
        freeze(&agent, true);
        let [usual, high, active, quiet] = numbers(
            &agent,
            "SELECT median(sample_ms), quantile_cont(sample_ms, 0.95), (SELECT max(active_stride) FROM gaps), (SELECT max(quiet_stride) FROM gaps)
             FROM frames WHERE frame > 1",
        );
        let measured = format!("median {usual:.2} ms; gaps of up to {active} ticks, {quiet} for quiet nodes");
        report.at_most(
            &format!("Sampling in real time, 10000 nodes, {share} moving, 95th percentile"),
            &measured,
            high,
            " ms",
            1.0,
        );
    }
}

/// The game's own time is that of its headless frame. With a window it has its drawing to do too.
fn share_of_a_real_game(report: &mut Report) {
    for (name, project) in games(&["3d/platformer"]).into_iter().filter(|(name, _)| *name != "hopper") {
        let agent = project.agent();
        let tick_rate = agent.launch()["tick_rate"].as_i64().unwrap();
        let rounds = [(); ROUNDS].map(|()| {
            play(&agent, 120);
            let from = frame(&agent);
            freeze(&agent, false);
            run_for(&agent, tick_rate);
            freeze(&agent, true);
            numbers(&agent, &format!("SELECT avg(sample_ms), avg(tick_ms) FROM frames WHERE frame > {from}"))
        });
        let [sampling, own] = [0, 1].map(|side| median(rounds.map(|round| round[side])));
        let measured =
            format!("{sampling:.3} ms against {own:.2} ms, of a frame of {:.1} ms", 1000.0 / tick_rate as f64);
        let shares = rounds.map(|[sampling, own]| sampling / own * 100.0);
        let measure = format!("Sampling {name} in real time, against its own work in a frame");
        report.spread(&measure, &measured, shares, "%", Target::None);
    }
}

/// With a full ring. In each minute the server pulls that for a query, and saves it twice.
fn worst_ticks(report: &mut Report) {
    let agent = Project::game("swarm").agent();
    agent.launch_with(json!({"args": ["--nodes=1000"]}));
    agent.step(MINUTE as u32 - 1);
    let minutes = [(); MINUTES].map(|()| {
        let from = frame(&agent);
        freeze(&agent, false);
        let save = || agent.call("clips", json!({"action": "save"}));
        let works: [&dyn Fn() -> Value; 3] = [&|| agent.sql("SELECT 1"), &save, &save];
        for (third, work) in (1..).zip(works) {
            work();
            run_for(&agent, from + MINUTE * third / 3 - frame(&agent));
        }
        freeze(&agent, true);
        let figures = "quantile_cont(sample_ms, 0.999), median(sample_ms), max(sample_ms)";
        numbers::<3>(&agent, &format!("SELECT {figures} FROM frames WHERE frame > {from}"))
    });
    let [high, usual, worst] = [0, 1, 2].map(|figure| median(minutes.map(|minute| minute[figure])));
    report.spread(
        "Sampling 1000 nodes for a minute with saves, 99.9th percentile against the median",
        &format!("{high:.2} ms against {usual:.2} ms; the worst tick {worst:.2} ms"),
        minutes.map(|[high, usual, _]| high / usual),
        "×",
        Target::AtMost(3.0),
    );
}
