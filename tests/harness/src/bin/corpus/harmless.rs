//! Does the main job on every game, and requires that none of the person's files has changed afterwards.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use theatre_harness::random_play::{FRAMES, random_inputs};
use theatre_harness::route::Route;
use theatre_harness::{Agent, Project, Value, json};

use crate::folder_state::FolderState;

const PATIENCE: Duration = Duration::from_secs(900);
/// How long a game may take to quit after its server has gone.
const QUIT_PATIENCE: Duration = Duration::from_secs(30);
/// The trace replays the whole run, but lists only the calls of this many frames at its end.
const TRACED_FRAMES: u64 = 10;
const MOST_CHANGES_SHOWN: usize = 12;

#[derive(Default)]
struct Outcome {
    /// The frame at which the game was in play, or why it was not. A game without a route has neither.
    in_play: Option<Result<u64, String>>,
    /// The time of each part of the job, in order.
    times: Vec<(&'static str, Duration)>,
    replayed: Value,
    /// The entries of the answers' `outside` lists, each with the part of the job that gave it.
    outside: Vec<(&'static str, Value)>,
    faults: Vec<String>,
}

pub fn check(projects: &[PathBuf], explore_seconds: u32) -> usize {
    let mut outcomes = Vec::new();
    for source in projects {
        let outcome = check_project(source, explore_seconds);
        outcome.print(source);
        outcomes.push(outcome);
    }
    let faults = outcomes.iter().map(|outcome| outcome.faults.len()).sum();
    println!(
        "Harmless: {} of {} games without a fault, {} in play, {} replayed identically; {faults} faults.",
        outcomes.iter().filter(|outcome| outcome.faults.is_empty()).count(),
        outcomes.len(),
        outcomes.iter().filter(|outcome| matches!(outcome.in_play, Some(Ok(_)))).count(),
        outcomes.iter().filter(|outcome| outcome.replayed["identical"] == true).count(),
    );
    faults
}

fn check_project(source: &Path, explore_seconds: u32) -> Outcome {
    let project = Project::copy_of(source);
    // The `games` check judges the engine's log.
    project.expect_error("");
    let folders = match set_up_person(&project) {
        Ok(folders) => folders,
        Err(why) => return Outcome { faults: vec![format!("it was not checked, since {why}")], ..Outcome::default() },
    };

    let mut session = Session { agent: project.agent(), outcome: Outcome::default() };
    session.play_and_study(Route::of(source), &project);
    session.ask("explore", "explore", json!({"action": "faults", "seconds": explore_seconds}));
    let Session { agent, mut outcome } = session;
    drop(agent);

    // A game may write as it quits, so the folders are compared only when every game has gone.
    let began = Instant::now();
    while !project.engine_pids().is_empty() && began.elapsed() < QUIT_PATIENCE {
        std::thread::sleep(Duration::from_millis(50));
    }
    outcome.faults.extend(project.engine_pids().iter().map(|pid| format!("process {pid} outlived the server")));
    for (name, before) in folders {
        let changes = before.changes();
        outcome.faults.extend(changes.iter().take(MOST_CHANGES_SHOWN).map(|change| format!("in {name}, {change}")));
        if changes.len() > MOST_CHANGES_SHOWN {
            outcome.faults.push(format!("in {name}, {} more paths differ", changes.len() - MOST_CHANGES_SHOWN));
        }
    }
    outcome
}

/// Gives the copy what a person has: an import by the editor, a save and other files. Returns the folders to compare.
fn set_up_person(project: &Project) -> Result<Vec<(&'static str, FolderState)>, String> {
    let [home, beside, temporary] = ["person", "beside", "temporary"].map(|name| project.scratch().join(name));
    let data = home.join(if cfg!(target_os = "macos") { "Library/Application Support" } else { "data" });
    for folder in [&data, &beside, &temporary] {
        fs::create_dir_all(folder).unwrap();
    }
    project.set_env("HOME", &home).set_env("XDG_DATA_HOME", &data).set_env("APPDATA", &data);
    project.set_env("TMPDIR", &temporary).set_env("TMP", &temporary).set_env("TEMP", &temporary);
    // A click in the launched game must not start a browser or any other program.
    project.set_env("PATH", "");

    project.run_godot(&["--headless", "--import"], PATIENCE)?;
    let script = project.scratch().join("print_user_folder.gd");
    fs::write(&script, include_str!("print_user_folder.gd")).unwrap();
    let output = project.run_godot(&["--headless", "--script", script.to_str().unwrap()], PATIENCE)?;
    let user_folder = output.lines().find_map(|line| line.strip_prefix("user_folder ")).map(Path::new);
    let user_folder = user_folder.ok_or("Godot did not say where user:// is")?;
    if !user_folder.starts_with(&data) {
        return Err(format!("its user:// is {}, outside the scratch folder", user_folder.display()));
    }
    fs::create_dir_all(user_folder).unwrap();
    fs::write(user_folder.join("person.save"), "forty hours of play").unwrap();
    fs::write(beside.join("notes.txt"), "no part of the project").unwrap();

    let root = project.root();
    // The harness keeps caches and the editor's settings in `home`, and macOS keeps its caches in `Library/Caches`.
    let caches = [project.scratch().join("home"), home.join("Library/Caches")];
    let compared_apart = [root.into(), data.clone(), temporary.clone()];
    Ok(vec![
        ("the project", FolderState::read(root, &[root.join(".theatre"), root.join(".godot")])),
        ("the data home", FolderState::read(&data, &[])),
        ("the temporary folder", FolderState::read(&temporary, &[])),
        ("the project's parent", FolderState::read(project.scratch(), &[&caches[..], &compared_apart].concat())),
    ])
}

struct Session {
    agent: Agent,
    outcome: Outcome,
}

impl Session {
    /// Launches and plays the game, saves a clip, and then queries, replays and traces the clip.
    fn play_and_study(&mut self, route: Option<Route>, project: &Project) {
        if self.ask("launch", "game", json!({"action": "launch", "seed": 1})).is_none() {
            return;
        }
        let mut play = vec![json!({"frames": FRAMES, "inputs": random_inputs(&project.read("project.godot"))})];
        if let Some(route) = route {
            let in_play = route.follow_with(|call| self.call("start", "game_step", call));
            match &in_play {
                Ok(_) if route.play.is_empty() => {}
                Ok(_) => play = route.play,
                Err(why) => self.outcome.faults.push(format!("it does not get into play: {why}")),
            }
            self.outcome.in_play = Some(in_play);
        }
        let mut is_running = true;
        for call in play {
            is_running &= self.ask("play", "game_step", call).is_some_and(|stepped| stepped["stopped_by"] != "exit");
        }
        let clip = self.ask("save", "clips", json!({"action": "save"}));
        if is_running {
            self.ask("stop", "game", json!({"action": "stop"}));
        }
        if let Some(clip) = clip {
            self.study(&clip["clip_id"], clip["frame_range"][1].as_u64().unwrap_or_default());
        }
    }

    fn study(&mut self, clip_id: &Value, last_frame: u64) {
        let sql = "SELECT max(frame), (SELECT count(*) FROM nodes) > 0 FROM frames";
        if let Some(answer) = self.ask("sql", "clips_sql", json!({"sql": sql, "clip_id": clip_id}))
            && answer["rows"] != json!([[last_frame, true]])
        {
            self.outcome.faults.push(format!("the clip ends at {last_frame}, but `{sql}` gives {}", answer["rows"]));
        }
        self.outcome.replayed =
            self.ask("replay", "replay", json!({"action": "run", "clip_id": clip_id})).unwrap_or_default();
        let from_frame = last_frame.saturating_sub(TRACED_FRAMES).max(1);
        self.ask("trace", "trace", json!({"action": "calls", "clip_id": clip_id, "from_frame": from_frame}));
    }

    /// Makes a call that must succeed. A failure is kept as a fault, and gives `None`.
    fn ask(&mut self, part: &'static str, tool: &str, arguments: Value) -> Option<Value> {
        let answer = self.call(part, tool, arguments);
        if answer["error"].is_null() {
            return Some(answer);
        }
        self.outcome.faults.push(format!("{part} failed: {:.600}", answer["error"].to_string()));
        None
    }

    /// Makes a call, and keeps its time and its `outside` list under the name of its part of the job.
    fn call(&mut self, part: &'static str, tool: &str, arguments: Value) -> Value {
        let began = Instant::now();
        let reply = self.agent.reply_within(tool, arguments.clone(), patience_for(&arguments));
        match self.outcome.times.last_mut() {
            Some((last, time)) if *last == part => *time += began.elapsed(),
            _ => self.outcome.times.push((part, began.elapsed())),
        }
        let answer = reply.map_or_else(|| json!({"error": {"message": "no answer"}}), |reply| reply.json);
        let outside = answer["outside"].as_array().into_iter().flatten();
        self.outcome.outside.extend(outside.map(|entry| (part, entry.clone())));
        answer
    }
}

/// A call gets the time that it was told to take, and the usual patience beyond that.
fn patience_for(arguments: &Value) -> Duration {
    PATIENCE + Duration::from_secs(arguments["seconds"].as_u64().unwrap_or_default())
}

impl Outcome {
    fn print(&self, source: &Path) {
        let in_play = match &self.in_play {
            Some(Ok(frame)) => format!("in play at frame {frame}"),
            Some(Err(why)) => format!("NOT in play, since {why}"),
            None => "no way into play is given".into(),
        };
        let times: Vec<_> =
            self.times.iter().map(|(part, time)| format!("{part} {:.1} s", time.as_secs_f64())).collect();
        let replay = match self.replayed["identical"].as_bool() {
            Some(true) => "replay identical".into(),
            Some(false) => format!("replay differs from frame {}", self.replayed["first_divergence"]["frame"]),
            None => "no replay compared".into(),
        };
        println!("{}: {in_play}; {}; {replay}; {} faults", source.display(), times.join(", "), self.faults.len());
        self.outside.iter().for_each(|(part, entry)| println!("  outside, in {part}: {entry}"));
        self.faults.iter().for_each(|fault| println!("  FAULT: {fault}"));
    }
}
