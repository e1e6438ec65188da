//! What exact replay costs: while a run is recorded, and on the way to a frame.

use theatre_harness::{Agent, Project, Value, eventually, json};

use crate::clips::IN_FULL;
use crate::report::{Report, Target, median, milliseconds};
use crate::stepping::{PLATFORMERS, games};

const TICKS: u32 = 1200;
const ROUNDS: usize = 9;
const REWIND_ROUNDS: usize = 3;

pub fn run(report: &mut Report) {
    taping(report);
    for (name, project) in games(&PLATFORMERS).into_iter().filter(|(name, _)| PLATFORMERS.contains(name)) {
        reaching_a_frame(report, name, &project);
    }
}

/// The game reads the clock in each tick. The tape's cost does not grow with the nodes, and is found with none,
/// where a difference of microseconds can be seen.
fn taping(report: &mut Report) {
    let (taped, untaped) = (Project::game("swarm"), Project::game("swarm"));
    untaped.write("project.godot", untaped.read("project.godot") + "\n[theatre]\nstage/replay/adapt_scripts=false\n");
    let agents = [&taped, &untaped].map(|project| project.write("stage.toml", IN_FULL).agent());
    let arguments = |nodes: u32| [format!("--nodes={nodes}"), format!("--frames={TICKS}")];
    let tick_us = |line: &str| serde_json::from_str::<Value>(line).ok()?["p50_us"].as_f64();
    let recorded = |agent: &Agent, nodes: u32| {
        agent.launch_with(json!({"args": arguments(nodes)}));
        agent.step(TICKS + 1);
        let printed = |entry: &Value| tick_us(entry["message"].as_str()?);
        eventually("the report", || {
            agent.call("game", json!({"action": "logs"}))["entries"].as_array()?.iter().find_map(printed)
        })
    };
    let bare = |nodes: u32| {
        let [nodes, frames] = arguments(nodes);
        let mut game = taped.start_godot(&["--headless", "--fixed-fps", "60", "--", &nodes, &frames]);
        game.process.wait().unwrap();
        game.output().lines().find_map(tick_us).unwrap()
    };
    let tape = median([(); ROUNDS].map(|()| recorded(&agents[0], 0) - recorded(&agents[1], 0)));
    for nodes in [100, 1000] {
        let recorder = median([(); ROUNDS].map(|()| recorded(&agents[1], nodes) - bare(nodes)));
        let measured = format!("{tape:.0} µs against {recorder:.0} µs");
        report.at_most(
            &format!("The tape, against the cost of sampling in full, {nodes} nodes"),
            &measured,
            tape / recorder * 100.0,
            "%",
            5.0,
        );
    }
}

/// Over a minute, without the launch. Neither game gets input, so that both do the same work.
fn reaching_a_frame(report: &mut Report, name: &str, project: &Project) {
    let agent = project.agent();
    let tick_rate = agent.launch()["tick_rate"].as_u64().unwrap() as u32;
    let (near, far) = (10 * tick_rate, 70 * tick_rate);
    agent.step(far);
    let clip_id = agent.call("clips", json!({"action": "save"}))["clip_id"].take();
    agent.call("game", json!({"action": "stop"}));
    let bare = |frame: u32| {
        let arguments = ["--headless", "--fixed-fps", &tick_rate.to_string(), "--quit-after", &frame.to_string()];
        milliseconds(|| project.start_godot(&arguments).process.wait())
    };
    let rewind = |frame: u32| {
        let took =
            milliseconds(|| agent.call("replay", json!({"action": "rewind", "clip_id": clip_id, "to_frame": frame})));
        agent.call("game", json!({"action": "stop"}));
        took
    };
    let rounds = [(); REWIND_ROUNDS].map(|()| {
        [rewind(far) - rewind(near), bare(far) - bare(near)].map(|took| f64::from(far - near) * 1000.0 / took)
    });
    let measure = format!("Replaying {name} to a frame, against the bare engine");
    report.ratio(&measure, &rounds, " ticks/s", Target::AtLeast(0.8));
}
