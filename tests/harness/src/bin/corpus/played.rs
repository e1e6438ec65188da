//! Has every game played in a window with real input, and replays that headless.

use std::env;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use theatre_harness::route::Route;
use theatre_harness::{Display, Person, Project, Value, json};

use crate::real_input::Player;

const PATIENCE: Duration = Duration::from_secs(900);
/// What displays run at. The games take turns, unless the editor starts them.
const RATES: [&str; 3] = ["60", "144", "75"];
const SMALL_WINDOW: [u32; 2] = [640, 400];
/// The buttons on a game's route have to fit in its window.
const LARGE_WINDOW: [u32; 2] = [1200, 700];
/// The display is drawn in software, which is slow.
const CHEAP_DRAWING: &str = "
[audio]
driver/driver=\"Dummy\"
[rendering]
renderer/rendering_method=\"gl_compatibility\"
scaling_3d/scale=0.25
";
/// In a script or the settings, these say that a game needs the network, a device or .NET. A game with a route has been
/// read by whoever wrote the route, and is played regardless.
const NEEDS: [&str; 12] = [
    "MultiplayerPeer",
    "WebSocket",
    "WebRTC",
    "HTTPRequest",
    "HTTPClient",
    "XRServer",
    "openxr/enabled",
    "CameraServer",
    "driver/enable_input",
    "open_midi_inputs",
    "[dotnet]",
    "Engine.get_singleton",
];

pub fn check(projects: &[PathBuf], seconds: u64, from_editor: bool) -> usize {
    let (mut identical, mut named, mut faults) = (0, 0, 0);
    for (source, rate) in projects.iter().zip(RATES.into_iter().cycle()) {
        let name = source.display();
        match play(source, Some(rate).filter(|_| !from_editor), seconds) {
            Err(why) => println!("{name}: left out, since {why}"),
            Ok((replayed, run)) if replayed["identical"] == true => {
                identical += 1;
                println!("{name}: identical; {run}");
            }
            Ok((replayed, run)) => {
                let has_cause = replayed["likely_causes"].is_array();
                (named, faults) = (named + usize::from(has_cause), faults + usize::from(!has_cause));
                println!("{name}: {}; {run}: {replayed}", if has_cause { "differs" } else { "FAULT" });
            }
        }
    }
    let played = identical + named + faults;
    println!(
        "Played: {identical} of {played} replay identically, {named} differ with a cause named, and {faults} without."
    );
    faults
}

/// Returns the replay's answer, and what the run was like. Without a `rate`, the editor starts the game.
fn play(source: &Path, rate: Option<&str>, seconds: u64) -> Result<(Value, String), String> {
    let (project, route) = (Project::copy_of(source), Route::of(source));
    // The `plain` check judges the engine's log.
    project.expect_error("");
    if let Some(word) = need_of(&project).filter(|_| route.is_none()) {
        return Err(format!("it has `{word}`"));
    }
    let window = if route.is_some() { LARGE_WINDOW } else { SMALL_WINDOW };
    let arguments = format!("--windowed --resolution {}x{} --position 0,0 --ignore-error-breaks", window[0], window[1]);
    let for_editor = format!("[editor]\nrun/main_run_args=\"{arguments}\"\n");
    project.write("project.godot", project.read("project.godot") + CHEAP_DRAWING + &for_editor);
    project.cli_text(&["init", "--yes"]);
    // A click must not start a browser or any other program.
    project.set_env("PATH", "").set_env("MESA_SHADER_CACHE_DIR", env::temp_dir().join("theatre-corpus-shaders"));
    let (agent, display) = (project.agent(), Display::start());
    let person = match rate {
        None => Some(Person::start_from_editor(&project, &display)),
        Some(rate) => {
            project.run_godot(&["--headless", "--import"], PATIENCE)?;
            Person::start(
                &project,
                &display,
                &Vec::from_iter(["--fixed-fps", rate].into_iter().chain(arguments.split(' '))),
            )
        }
    };
    let player = Player { agent: &agent, person: person.ok_or("it ends at once in a window")?, window };
    route
        .iter()
        .try_for_each(|route| player.follow(route))
        .map_err(|why| format!("it does not get into play: {why}"))?;

    let ask = |tool: &str, arguments: Value| agent.answer(tool, arguments, PATIENCE);
    let tick_rate = ask("clips_sql", json!({"sql": "SELECT tick_rate FROM clip"}))?["rows"][0][0].as_u64();
    let (began, mut random) = (Instant::now(), fastrand::Rng::with_seed(1));
    let last_frame = player.frame().unwrap_or(0) + tick_rate.unwrap_or(60) * seconds;
    // Play is measured in the game's time, since a software renderer may stall for seconds.
    let is_over = |frame: u64| frame >= last_frame || began.elapsed().as_secs() > 2 * seconds + 45;
    while !player.frame().is_none_or(is_over) {
        player.press_at_random(&mut random);
    }
    let clip_id = ask("clips", json!({"action": "save"}))?["clip_id"].take();
    drop(player);
    let run = "SELECT format('{} frames at {} fps, {} inputs, ticks {:.1f} to {:.1f} ms apart', max(frame), (SELECT fps FROM clip), \
        (SELECT count(*) FROM inputs), quantile(tick_ms, 0.05), quantile(tick_ms, 0.99)) FROM frames";
    let run = ask("clips_sql", json!({"sql": run, "clip_id": clip_id}))?["rows"][0][0].take();
    let replayed = ask("replay", json!({"action": "run", "clip_id": clip_id})).unwrap_or_else(Value::from);
    Ok((replayed, run.as_str().unwrap_or_default().into()))
}

fn need_of(project: &Project) -> Option<&'static str> {
    let is_text = |path: &str| [".gd", ".tscn", ".godot"].iter().any(|kind| path.ends_with(kind));
    let files = project.files().into_iter().filter(|(path, _)| is_text(path));
    let text: String = files.map(|(_, bytes)| String::from_utf8_lossy(&bytes).into_owned()).collect();
    NEEDS.into_iter().find(|word| text.contains(word))
}
