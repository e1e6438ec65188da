//! How fast a game steps and rewinds, and how surely it replays. With `THEATRE_DEMOS` set to a
//! checkout of godot-demo-projects, the official demos are measured too.
//!
//! The bare engine is `godot --headless --fixed-fps`.

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;
use std::{env, thread};

use theatre_harness::{Agent, Project, Value, json};

use crate::report::{Report, Target, median, milliseconds};

pub const PLATFORMERS: [&str; 2] = ["2d/platformer", "3d/platformer"];
const CREEPS: [&str; 2] = ["2d/dodge_the_creeps", "3d/squash_the_creeps"];
const TICKS: u32 = 1800;
const RUN_FOR: Duration = Duration::from_secs(5);
const ROUNDS: usize = 3;
const STEPPING_ROUNDS: usize = 5;
const REPLAYS: usize = 10;

pub fn games(demos: &[&'static str]) -> Vec<(&'static str, Project)> {
    let folder = env::var_os("THEATRE_DEMOS");
    let copies =
        demos.iter().filter_map(|name| Some((*name, Project::copy_of(&Path::new(folder.as_ref()?).join(name)))));
    // What the demos log is theirs to answer for.
    copies.chain([("hopper", Project::game("hopper"))]).inspect(|(_, project)| _ = project.expect_error("")).collect()
}

pub fn run(report: &mut Report) {
    for (name, project) in games(&PLATFORMERS) {
        let agent = project.agent();
        let tick_rate = agent.launch()["tick_rate"].to_string();
        let bare = |ticks: u32| {
            let arguments = ["--headless", "--fixed-fps", &tick_rate, "--quit-after", &ticks.to_string()];
            milliseconds(|| project.start_godot(&arguments).process.wait())
        };
        let long = TICKS * 4;
        let rate = |milliseconds: f64| f64::from(long) * 1000.0 / milliseconds;
        // A game's work changes as it goes on, so both play the same ticks.
        let stepped = || {
            agent.launch();
            rate(milliseconds(|| agent.step(long)))
        };
        // The target is for a real game. This one does next to nothing, so its ratio would say nothing.
        let (against, rounds, least) = if name == "hopper" {
            ("real time", [(); STEPPING_ROUNDS].map(|()| [stepped(), 60.0]), 10.0)
        } else {
            ("the bare engine", [(); STEPPING_ROUNDS].map(|()| [stepped(), rate(bare(long + 1) - bare(1))]), 0.85)
        };
        report.ratio(&format!("Stepping {name}, against {against}"), &rounds, " ticks/s", Target::AtLeast(least));

        let pause = |paused: bool| {
            agent.call("spatial_action", json!({"action": "pause", "paused": paused}))["frame"].as_f64().unwrap()
        };
        let from = pause(false);
        thread::sleep(RUN_FOR);
        let (ticks, due) = (pause(true) - from, RUN_FOR.as_secs_f64() * tick_rate.parse::<f64>().unwrap());
        let measured = format!("{ticks} ticks in {} s", RUN_FOR.as_secs());
        report.at_most(
            &format!("Running {name}, off real time"),
            &measured,
            (ticks / due - 1.0).abs() * 100.0,
            "%",
            2.0,
        );
    }
}

pub fn replays(report: &mut Report) {
    for (name, project) in games(&[PLATFORMERS, CREEPS].concat()) {
        let agent = project.agent();
        let tick_rate = agent.launch()["tick_rate"].as_u64().unwrap() as u32;
        play(&agent, TICKS);
        let clip_id = agent.call("clips", json!({"action": "save"}))["clip_id"].take();
        let identical = || {
            let is_identical = |_: &usize| {
                let replayed = agent.call("replay", json!({"action": "run", "clip_id": clip_id}));
                (replayed["identical"] != true).then(|| eprintln!("{name}: {replayed}")).is_none()
            };
            (0..REPLAYS).filter(is_identical).count() as f64
        };
        for (load, count) in [("", identical()), (", every core busy", under_load(identical))] {
            let measure = format!("Identical replays of {TICKS} ticks, {name}{load}");
            report.at_least(&measure, &format!("of {REPLAYS}"), count, "", REPLAYS as f64);
        }

        let minute = tick_rate * 60;
        play(&agent, minute - TICKS - 1);
        let clip_id = agent.call("clips", json!({"action": "save"}))["clip_id"].take();
        let rewind = || agent.call("replay", json!({"action": "rewind", "clip_id": clip_id, "to_frame": minute}));
        let took = median([(); ROUNDS].map(|()| milliseconds(|| assert_eq!(rewind()["identical"], true))));
        let measured = format!("{:.1} s, the launch included", took / 1000.0);
        report.at_least(
            &format!("Rewinding a minute of {name}, against real time"),
            &measured,
            60_000.0 / took,
            "×",
            10.0,
        );
    }
}

/// Presses the first button there is, and then the game's moves at random.
pub fn play(agent: &Agent, ticks: u32) {
    let actions = agent.call(
        "spatial_action",
        json!({"action": "eval", "expression": "InputMap.get_actions()", "token_budget": 5000}),
    );
    let is_move = |name: &&str| ["move_", "jump", "shoot", "right"].iter().any(|start| name.starts_with(start));
    let moves: Vec<_> =
        actions["details"]["value"].as_array().unwrap().iter().filter_map(Value::as_str).filter(is_move).collect();
    let mut random = fastrand::Rng::with_seed(1);
    let press = |frame| json!({"frame": frame, "action": random.choice(&moves), "hold": random.u32(5..60)});
    let controls = agent.call("ui_snapshot", json!({}))["controls"].take();
    let button = controls.as_array().into_iter().flatten().find(|control| control["class"] == "Button");
    let click = button.map(|button| json!({"click": button["path"]}));
    let inputs: Vec<_> = click.into_iter().chain((10..ticks).step_by(15).map(press)).collect();
    agent.call("game_step", json!({"frames": ticks, "inputs": inputs}));
}

fn under_load<T>(work: impl FnOnce() -> T) -> T {
    let is_done = AtomicBool::new(false);
    thread::scope(|scope| {
        for _ in 0..thread::available_parallelism().map_or(2, usize::from) {
            scope.spawn(|| {
                while !is_done.load(Ordering::Relaxed) {
                    std::hint::spin_loop()
                }
            });
        }
        let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(work));
        is_done.store(true, Ordering::Relaxed);
        outcome.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}
