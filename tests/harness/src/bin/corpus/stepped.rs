//! Steps every game through a long stretch of play, and requires that the whole run replays identically.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use theatre_harness::random_play::{gestures, is_way_out};
use theatre_harness::route::Route;
use theatre_harness::{Agent, Project, Value, json};

const PATIENCE: Duration = Duration::from_secs(1800);
/// After this many ticks of random input, a button on the screen is clicked.
const ROUND_FRAMES: u32 = 240;
/// Random input may quit a game. It is then played again with other input.
const MAX_ATTEMPTS: u64 = 3;

pub fn check(projects: &[PathBuf], seconds: u64) -> usize {
    let (mut identical, mut faults) = (0, 0);
    for source in projects {
        let name = source.display();
        match check_project(source, seconds) {
            Ok((replayed, run)) if replayed["identical"] == true && replayed["first_divergence"].is_null() => {
                identical += 1;
                println!("{name}: identical; {run}");
            }
            Ok((replayed, run)) => {
                faults += 1;
                println!("{name}: FAULT: it differs; {run}: {replayed}");
            }
            Err(why) => {
                faults += 1;
                println!("{name}: FAULT: {why}");
            }
        }
    }
    println!("Stepped: {identical} of {} games replay identically after {seconds} s of play.", projects.len());
    faults
}

/// Returns the replay's answer, and a description of the run.
fn check_project(source: &Path, seconds: u64) -> Result<(Value, String), String> {
    let project = Project::copy_of(source);
    // The `plain` check judges the engine's log. A click must not start a browser or any other program.
    project.expect_error("").set_env("PATH", "");
    let (agent, route, settings) = (project.agent(), Route::of(source), project.read("project.godot"));
    for seed in 1..=MAX_ATTEMPTS {
        let launched = agent.answer("game", json!({"action": "launch", "seed": seed}), PATIENCE)?;
        let began = Instant::now();
        let in_play = route.as_ref().map_or(Ok(1), |route| route.follow(&agent));
        let in_play = in_play.map_err(|why| format!("it does not get into play: {why}"))?;
        let last_frame = in_play + seconds * launched["tick_rate"].as_u64().unwrap_or(60);
        let script = route.as_ref().map_or(&[][..], |route| &route.play);
        let Some(clicks) = play(&agent, script, &settings, last_frame, seed)? else { continue };
        let played_in = began.elapsed().as_secs_f64();
        let clip = agent.answer("clips", json!({"action": "save"}), PATIENCE)?;
        agent.answer("game", json!({"action": "stop"}), PATIENCE)?;
        let began = Instant::now();
        let replayed = agent.answer("replay", json!({"action": "run", "clip_id": clip["clip_id"]}), PATIENCE)?;
        let (frames, replayed_in) = (&clip["frame_range"][1], began.elapsed().as_secs_f64());
        let run = format!(
            "in play at frame {in_play}, {frames} frames and {clicks} buttons in {played_in:.0} s, replay in {replayed_in:.0} s"
        );
        return Ok((replayed, run));
    }
    Err(format!("it quit in each of {MAX_ATTEMPTS} attempts"))
}

/// Makes the calls in `script`, and then plays at random. Returns the number of buttons that were clicked, or `None` if
/// the game has quit.
fn play(agent: &Agent, script: &[Value], settings: &str, last_frame: u64, seed: u64) -> Result<Option<u32>, String> {
    let (mut random, mut script, mut clicks) = (fastrand::Rng::with_seed(seed), script.iter(), 0);
    loop {
        let at_random = || json!({"frames": ROUND_FRAMES, "inputs": gestures(settings, ROUND_FRAMES, &mut random)});
        let mut stepped = agent.answer("game_step", script.next().cloned().unwrap_or_else(at_random), PATIENCE)?;
        if script.len() == 0
            && stepped["stopped_by"] != "exit"
            && let Some(button) = random.choice(buttons(agent))
            // The step is refused if the button has moved out of reach.
            && let Ok(clicked) = agent.answer("game_step", json!({"frames": 5, "inputs": [{"click": button}]}), PATIENCE)
        {
            (stepped, clicks) = (clicked, clicks + 1);
        }
        match stepped["frame"].as_u64() {
            _ if stepped["stopped_by"] == "exit" => return Ok(None),
            Some(frame) if frame < last_frame => {}
            _ => return Ok(Some(clicks)),
        }
    }
}

/// The paths of the buttons that a player could click.
fn buttons(agent: &Agent) -> Vec<Value> {
    let ui = agent.answer("ui_snapshot", json!({"token_budget": 5000}), PATIENCE).unwrap_or_default();
    let is_usable = |control: &&Value| {
        control["class"].as_str().is_some_and(|class| class.ends_with("Button"))
            && ["disabled", "offscreen", "covered_by"].iter().all(|key| control[key].is_null())
            && !is_way_out(&format!("{} {}", control["path"], control["text"]))
    };
    ui["controls"].as_array().into_iter().flatten().filter(is_usable).map(|control| control["path"].clone()).collect()
}
