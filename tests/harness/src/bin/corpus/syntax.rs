//! Parses every script, and asks the engine about each script that Theatre could not read.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use theatre_gdscript::{Script, Syntax};
use theatre_harness::{Project, json, read_scripts};

pub fn check(projects: &[PathBuf]) -> usize {
    let (mut scripts, mut lines, mut broken, mut faults, mut time) = (0, 0, 0, 0, Duration::ZERO);
    for source in projects {
        let index = read_scripts(source);
        let start = Instant::now();
        let unread: Vec<_> = index.scripts().filter_map(|script| Some((script, problem(script)?))).collect();
        time += start.elapsed();
        scripts += index.scripts().count();
        lines += index.scripts().map(|script| script.source().lines().count()).sum::<usize>();
        if unread.is_empty() {
            continue;
        }
        let project = Project::copy_of(source);
        project.expect_error("");
        let report = project.agent().reply("project_reload", json!({})).json;
        for (script, problem) in unread {
            let is_about_script = |file: &str| file == script.path() || file == script.file();
            let mut errors = report["errors"].as_array().into_iter().flatten();
            if errors.any(|error| error["file"].as_str().is_some_and(is_about_script)) {
                broken += 1;
            } else {
                faults += 1;
                println!("{}: Godot accepts {}, but {problem}", source.display(), script.path());
            }
        }
    }
    println!(
        "Syntax: {} projects, {scripts} scripts and {lines} lines read in {:.2} s. {broken} scripts are rejected by Godot \
         too, and {faults} valid scripts are unread.",
        projects.len(),
        time.as_secs_f64()
    );
    faults
}

fn problem(script: &Script) -> Option<String> {
    let error = script.error().map(|error| format!("line {} gives the error: {}", error.line, error.message));
    let incomplete = || script.nodes().find(|node| node.syntax() == Syntax::Incomplete);
    error.or_else(|| incomplete().map(|node| format!("the tree of line {} is incomplete.", node.line())))
}
