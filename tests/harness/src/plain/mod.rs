//! Compares what a game prints with Theatre, errors included, with what it prints in plain Godot.

mod output;
mod seeds;

use std::fs;
use std::path::Path;
use std::time::Duration;

use serde_json::{Value, json};

pub use self::output::Likeness;
use self::output::Output;
use crate::{Display, Project};

const SEED: u32 = 1;
const PATIENCE: Duration = Duration::from_secs(900);
/// A game that reads the clock or has threads may print something else in each plain run. This many runs show what varies.
const MAX_PLAIN_RUNS: usize = 3;
/// How `player.gd` begins its last line.
const END: &str = "plain player: ";
/// How it begins the line that says how long the last step took.
const STEP_TIME: &str = "last step, ms: ";

/// With one tick in a frame at most, a busy machine cannot give the run with the addon longer frames than the others have.
const SETTINGS: &str = "\n[audio]\ndriver/driver=\"Dummy\"\n[physics]\ncommon/max_physics_steps_per_frame=1\n";

pub struct PlainComparison {
    /// How many lines the game printed in plain Godot.
    pub lines: usize,
    pub launched: Likeness,
    pub with_addon: Likeness,
}

/// Plays the project in three ways with one seed and the same input: launched by Theatre, in plain Godot, and started
/// with the addon. `steps` are the arguments of `game_step`. Without a display, all three are headless.
///
/// An error says why there is nothing to compare.
pub fn compare_with_plain(
    source: &Path,
    steps: &[Value],
    display: Option<&Display>,
) -> Result<PlainComparison, String> {
    let imported = seeded(source)?;
    let copy = || {
        let project = copy_for_run(&imported);
        display.into_iter().for_each(|display| _ = project.use_display(display));
        project
    };
    let (launched, mut script) = launch(&copy(), steps, display.is_none())?;
    let mut plain = vec![start(&copy(), &script, false)?];
    let with_addon = start(&copy(), &script, true);
    let is_among = |plain: &[Output]| plain.contains(&launched) && with_addon.iter().all(|it| plain.contains(it));
    while plain.len() < MAX_PLAIN_RUNS && !is_among(&plain) {
        // The first plain run went as fast as it could. Real time shows what depends on the clock.
        script["is_paced"] = true.into();
        plain.push(start(&copy(), &script, false)?);
    }
    Ok(PlainComparison {
        lines: plain[0].len(),
        launched: launched.likeness_to(&plain),
        with_addon: with_addon.map_or_else(Likeness::Different, |output| output.likeness_to(&plain)),
    })
}

/// A game with fixed seeds that plain Godot can play headless, with the input that some `game_step` calls gave it.
pub struct PlainRun {
    imported: Project,
    script: Value,
}

impl PlainRun {
    pub fn record(source: &Path, steps: &[Value]) -> Result<Self, String> {
        let imported = seeded(source)?;
        let (_, mut script) = launch(&copy_for_run(&imported), steps, true)?;
        script["is_timed"] = true.into();
        Ok(Self { imported, script })
    }

    /// A copy of the game for Theatre to play, with the seed to launch it with.
    pub fn copy(&self) -> (Project, u32) {
        (copy_for_run(&self.imported), SEED)
    }

    /// Plays all the steps without Theatre, and gives the milliseconds that the last one took.
    pub fn time_last_step(&self) -> Result<f64, String> {
        let printed = play(&copy_for_run(&self.imported), &self.script, false)?;
        let took = printed.lines().rev().find_map(|line| line.strip_prefix(STEP_TIME)?.parse().ok());
        took.ok_or("it quit before its last step".into())
    }
}

fn seeded(source: &Path) -> Result<Project, String> {
    let imported = Project::copy_of(source);
    seeds::fix(&imported);
    imported.write("project.godot", imported.read("project.godot") + SETTINGS);
    imported.expect_error("").run_godot(&["--headless", "--import"], PATIENCE)?;
    Ok(imported)
}

/// Each run gets a copy of its own, since a game may write to its project and to `user://`.
fn copy_for_run(imported: &Project) -> Project {
    let project = Project::copy_of(imported.root());
    project.expect_error("").set_env("PATH", "");
    project
}

/// Returns the launched game's output, and the script from which `player.gd` gives another run the same input.
fn launch(project: &Project, steps: &[Value], is_headless: bool) -> Result<(Output, Value), String> {
    let agent = project.agent();
    let game = agent.answer("game", json!({"action": "launch", "seed": SEED, "headless": is_headless}), PATIENCE)?;
    let mut played = Vec::new();
    for step in steps {
        let stepped = agent.answer("game_step", step.clone(), PATIENCE)?;
        let (to, frames) = (stepped["frame"].as_i64().unwrap_or(0), stepped["frames_run"].as_i64().unwrap_or(0));
        let until = step["until"].as_str().filter(|_| stepped["stopped_by"] == "until");
        played.push((to - frames, frames, until.unwrap_or_default()));
        if stepped["stopped_by"] == "exit" {
            break;
        }
    }
    let log = project.root().join(format!(".theatre/logs/{}.log", game["game_id"].as_str().unwrap_or_default()));
    let output = Output::of(project, &String::from_utf8_lossy(&fs::read(log).unwrap()));

    let clip_id = agent.answer("clips", json!({"action": "save"}), PATIENCE)?["clip_id"].take();
    let scripted = |(from, frames, until): (i64, i64, &str)| {
        let events = format!(
            "SELECT frame - {from}, decode(data) FROM inputs WHERE frame - {from} BETWEEN 1 AND {frames}
            AND kind <> 'agent' AND starts_with(decode(data), 'Object(') ORDER BY sequence"
        );
        json!({"frames": frames, "until": until, "events": agent.sql_on(&clip_id, &events)})
    };
    let steps: Vec<_> = played.into_iter().map(scripted).collect();
    let window = agent.sql_on(&clip_id, "SELECT window_width, window_height FROM clip")[0].take();
    Ok((
        output,
        json!({"seed": SEED, "rate": game["tick_rate"], "headless": is_headless, "window": window, "steps": steps}),
    ))
}

fn start(project: &Project, script: &Value, with_addon: bool) -> Result<Output, String> {
    Ok(Output::of(project, &play(project, script, with_addon)?))
}

/// Starts the game as a person would, with `player.gd` as its first autoload, and returns what it printed.
fn play(project: &Project, script: &Value, with_addon: bool) -> Result<String, String> {
    let settings = project.read("project.godot");
    let first_section = settings.find("\n[").unwrap_or(settings.len());
    let (head, sections) = settings.split_at(first_section);
    let autoload = "\n[autoload]\n\nPlainPlayer=\"res://plain_player.gd\"\n";
    let settings = match sections.split_once("\n[autoload]") {
        Some((before, after)) => [head, before, autoload, after].concat(),
        None => [head, sections, autoload].concat(),
    };
    project.write("project.godot", settings).write("plain_player.gd", include_str!("player.gd"));
    project.write("plain_steps.json", script.to_string());
    if with_addon {
        project.cli_text(&["init", "--yes"]);
    }
    let display: &[&str] = if script["headless"] == true { &["--headless"] } else { &[] };
    let printed = project.run_godot(&[display, &["--fixed-fps", &script["rate"].to_string()]].concat(), PATIENCE)?;
    // A game that quits by itself never prints that line.
    let (printed, ending) = printed.split_once(END).unwrap_or((&printed, "done"));
    match ending.lines().next() {
        Some("done") => Ok(printed.into()),
        how => Err(format!(
            "it is {} {}",
            how.unwrap_or_default(),
            if with_addon { "with the addon" } else { "in plain Godot" }
        )),
    }
}
