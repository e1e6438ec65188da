//! The launch of a project that Godot has imported, against the start of the engine alone.

use theatre_harness::{Project, json, tool};

use crate::real_games;
use crate::report::{Report, Target, milliseconds};

const ROUNDS: usize = 7;
const SCRIPTS: usize = 200;
const FUNCTIONS: usize = 15;
/// One script in this many calls something that Theatre adapts.
const ADAPTED_ONE_IN: usize = 5;

pub fn run(report: &mut Report) {
    measure(report, &format!("{SCRIPTS} scripts and pictures"), &generated_game());
    for (name, folder) in real_games::folders() {
        measure(report, &name, &Project::copy_of(&folder));
    }
}

fn generated_game() -> Project {
    let project = Project::scripted(&format!(
        "extends Node\nfunc _ready():\n\tfor number in {SCRIPTS}:\n\t\tadd_child(load('res://parts/%d.gd' % number).new())\n"
    ));
    for number in 0..SCRIPTS {
        let function = |index| format!("func step_{index}(speed: float) -> void:\n\tposition.x += speed * {index}\n");
        let functions: String = (0..FUNCTIONS).map(function).collect();
        let began = if number.is_multiple_of(ADAPTED_ONE_IN) { "Time.get_ticks_msec()" } else { "0" };
        let head = format!("class_name Part{number}\nextends Node2D\nconst PICTURE = preload('{number}.svg')\n");
        project.write(format!("parts/{number}.gd"), format!("{head}var began := {began}\n{functions}"));
        project
            .write(format!("parts/{number}.svg"), "<svg xmlns='http://www.w3.org/2000/svg' width='64' height='64'/>");
    }
    project
}

fn measure(report: &mut Report, name: &str, imported: &Project) {
    let run_godot = |project: &Project, arguments: &[&str]| {
        project.program(tool("godot")).args(["--headless", "--path", "."]).args(arguments).output().unwrap()
    };
    run_godot(imported, &["--import"]);
    let rounds = [(); ROUNDS].map(|()| {
        let [bare, project] = [(); 2].map(|()| Project::copy_of(imported.root()));
        // A real game may log errors of its own.
        let agent = project.expect_error("").agent();
        let bare = milliseconds(|| run_godot(&bare, &["--quit-after", "1"]));
        [(); 2].map(|()| {
            let took = milliseconds(|| agent.launch());
            agent.call("game", json!({"action": "stop"}));
            [took, bare]
        })
    });
    for (index, launch) in ["The first launch after Godot's import", "A later launch"].into_iter().enumerate() {
        let measure = format!("{launch}, against the engine's own start, {name}");
        report.ratio(&measure, &rounds.map(|round| round[index]), " ms", Target::AtMost(1.3));
    }
}
