//! Compiles every script with every kind of probe, and checks that a game which replays exactly does so with them.

use std::path::{Path, PathBuf};

use theatre_harness::random_play::{FRAMES, random_inputs};
use theatre_harness::route::Route;
use theatre_harness::{Agent, Project, Value, json};

struct Outcome {
    scripts: usize,
    is_repeatable: bool,
    faults: Vec<String>,
}

pub fn check(projects: &[PathBuf]) -> usize {
    let mut outcomes = Vec::new();
    for source in projects {
        let name = source.display();
        match check_project(source) {
            Err(why) => println!("{name}: left out, since {why}"),
            Ok(outcome) => {
                let repeats =
                    if outcome.is_repeatable { "" } else { "; it does not replay exactly even without probes" };
                println!("{name}: {} scripts{repeats}", outcome.scripts);
                outcome.faults.iter().for_each(|fault| println!("{name}: FAULT: {fault}"));
                outcomes.push(outcome);
            }
        }
    }
    let faults = outcomes.iter().map(|outcome| outcome.faults.len()).sum();
    println!(
        "Traces: {} of {} games, {} of which replay exactly; {} scripts; {faults} faults.",
        outcomes.len(),
        projects.len(),
        outcomes.iter().filter(|outcome| outcome.is_repeatable).count(),
        outcomes.iter().map(|outcome| outcome.scripts).sum::<usize>(),
    );
    faults
}

fn ask(agent: &Agent, tool: &str, arguments: Value) -> Result<Value, String> {
    let reply = agent.reply(tool, arguments);
    if reply.is_error { Err(reply.json["error"]["message"].to_string()) } else { Ok(reply.json) }
}

fn check_project(source: &Path) -> Result<Outcome, String> {
    let project = Project::copy_of(source);
    let has_script = |(path, contents): &(String, Vec<u8>)| {
        path.ends_with(".gd")
            || path.ends_with(".tscn") && String::from_utf8_lossy(contents).contains("type=\"GDScript\"")
    };
    let mut files: Vec<_> =
        project.files().into_iter().filter(has_script).map(|(path, _)| format!("res://{path}")).collect();
    if files.is_empty() {
        return Err("it has no GDScript".into());
    }
    let agent = project.expect_error("").agent();
    let refused = launch_and_load(&agent, &files)?;
    if !refused.is_empty() {
        files.retain(|file| !refused.contains(file));
        ask(&agent, "game", json!({"action": "stop"}))?;
        launch_and_load(&agent, &files)?;
    }
    let route_fault = Route::of(source).and_then(|route| route.follow(&agent).err());
    let route_fault = route_fault.map(|why| format!("it does not get into play: {why}"));
    ask(&agent, "game_step", json!({"frames": FRAMES, "inputs": random_inputs(&project.read("project.godot"))}))?;
    ask(&agent, "clips", json!({"action": "save"}))?;
    // The input may have made it quit.
    let _ = ask(&agent, "game", json!({"action": "stop"}));

    let replays =
        || ask(&agent, "replay", json!({"action": "run"})).is_ok_and(|replayed| replayed["identical"] == true);
    let mut outcome = Outcome { scripts: files.len(), is_repeatable: replays(), faults: Vec::from_iter(route_fault) };
    let whole = [
        json!({"action": "writes", "node": ".", "property": "name"}),
        json!({"action": "calls"}),
        json!({"action": "profile"}),
    ];
    let each = files
        .iter()
        .filter(|file| file.ends_with(".gd"))
        .map(|file| json!({"action": "ran", "script": file, "to_frame": 3}));
    for question in whole.into_iter().chain(each) {
        match ask(&agent, "trace", question.clone()) {
            Err(why) => outcome.faults.push(format!("{question}: {why}")),
            Ok(answer) => {
                let spared = answer["not_probed"].as_array().into_iter().flatten().filter_map(Value::as_str);
                let new = spared.filter(|entry| files.iter().any(|file| entry.starts_with(file)));
                outcome.faults.extend(new.map(|entry| format!("{question}: {entry}")));
                // A game may repeat by luck once.
                if outcome.is_repeatable && answer["identical"] != true {
                    outcome.is_repeatable = replays() && replays();
                    outcome.faults.extend(outcome.is_repeatable.then(|| format!("{question}: {}", answer["verdict"])));
                }
            }
        }
    }
    Ok(outcome)
}

/// The loading is part of the run, and so of each replay. Gives the files that do not compile in a game as they are.
fn launch_and_load(agent: &Agent, files: &[String]) -> Result<Vec<String>, String> {
    ask(agent, "game", json!({"action": "launch", "seed": 1}))?;
    let fails = |file: &&String| {
        ask(agent, "spatial_action", json!({"action": "eval", "script": format!("load({})", json!(file))})).is_err()
    };
    Ok(files.iter().filter(fails).cloned().collect())
}
