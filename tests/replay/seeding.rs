//! A generator that the game seeds gives the numbers of plain Godot, and all other numbers follow from the run's seed.

use theatre_harness::{Agent, Project, Value, eventually, json, tool};

use crate::{assert_identical, change, eval, replay, save};

/// Prints numbers from the global generator, in more frames than lie between two of Theatre's checks of its state.
/// It randomizes another generator meanwhile, and has a `randomize()` that never runs.
const ROLLS: &str = "extends Node2D
var rolls := []
var luck := 0
func _ready():
    pass
func _physics_process(_delta):
    if rolls.size() == 70:
        return
    var dice := RandomNumberGenerator.new()
    dice.randomize()
    luck = dice.randi()
    rolls.append(randi() % 100)
    if rolls.size() == 70:
        print('> ', rolls)
func new_game():
    randomize()
";

/// Takes numbers from every kind of generator, while it loads and afterwards.
const RANDOMIZES: &str = "extends Node2D
var early := randi()
var dice := RandomNumberGenerator.new()
var rolls := []
func _ready():
    rolls = [early, randi(), dice.randi()]
    randomize()
    dice.randomize()
    rolls += [randi(), dice.randi()]
";

fn rolls_in(output: &str) -> Option<String> {
    output.lines().find(|line| line.starts_with("> ") && line.ends_with(']')).map(String::from)
}

/// Starts Godot by itself, and returns what the game has rolled. `meanwhile` runs before the game is ended.
fn started(project: &Project, is_headless: bool, meanwhile: impl FnOnce()) -> String {
    let display: &[&str] = if is_headless { &["--headless"] } else { &["--audio-driver", "Dummy"] };
    let game = project.start_godot(&[display, &["--fixed-fps", "60"]].concat());
    let rolls = eventually("the game's rolls", || rolls_in(&game.output()));
    meanwhile();
    rolls
}

fn assert_replays(agent: &Agent) {
    assert_identical(&replay(agent, "run", json!({"clip_id": save(agent)})));
}

#[track_caller]
fn assert_rolls_as_in_plain_godot(project: &Project, is_headless: bool) {
    let expected = started(project, is_headless, || {});
    let agent = project.agent();
    agent.launch_with(json!({"headless": is_headless, "seed": 42}));
    agent.step(75);
    let logged = agent.sql("SELECT string_agg(message, chr(10)) FROM logs");
    assert_eq!(rolls_in(logged[0][0].as_str().unwrap()).unwrap(), expected, "launched");
    assert_replays(&agent);
    agent.call("game", json!({"action": "stop"}));

    project.cli_text(&["init", "--yes"]);
    assert_eq!(started(project, is_headless, || assert_replays(&project.agent())), expected, "with the addon");
}

fn seeded_by_an_autoload() -> Project {
    let project = Project::scripted(ROLLS);
    project
        .write("world.gd", "extends Node\nfunc _init():\n\tseed(42)\n")
        .write("project.godot", project.read("project.godot") + "\n[autoload]\n\nWorld=\"*res://world.gd\"\n");
    project
}

#[test]
fn a_seed_from_before_the_first_scene_holds() {
    assert_rolls_as_in_plain_godot(&seeded_by_an_autoload(), true);
}

#[test]
fn a_seed_holds_beside_a_function_of_the_same_name() {
    let project = Project::scripted(&ROLLS.replace("pass", "seed(7)"));
    project.write("field.gd", "extends Node\nfunc seed(plot: int) -> void:\n\tprint(plot)\n");
    assert_rolls_as_in_plain_godot(&project, true);
}

#[test]
fn a_seed_that_theatre_cannot_see_holds() {
    let unseen = "var code := Expression.new(); code.parse('seed(7)'); code.execute()";
    assert_rolls_as_in_plain_godot(&Project::scripted(&ROLLS.replace("pass", unseen)), true);
}

#[cfg(target_os = "linux")]
#[test]
fn a_seed_holds_in_a_window() {
    let (display, project) = (theatre_harness::Display::start(), seeded_by_an_autoload());
    assert_rolls_as_in_plain_godot(project.use_display(&display), false);
}

#[test]
fn a_seed_from_before_the_addon_holds() {
    let project = seeded_by_an_autoload();
    let expected = started(&project, true, || {});
    project.cli_text(&["init", "--yes"]);
    let world = "World=\"*res://world.gd\"\n";
    change(&project, "project.godot", world, "");
    change(&project, "project.godot", "StageRuntime=", &format!("{world}StageRuntime="));
    assert_eq!(started(&project, true, || assert_replays(&project.agent())), expected);
}

#[test]
fn randomize_after_a_seed_gives_each_run_its_own_numbers() {
    let project = Project::scripted(&RANDOMIZES.replace("    randomize()", "    seed(7)\n    randomize()"));
    let agent = project.agent();
    let [first, again, other] = [1, 1, 2].map(|seed| {
        agent.launch_with(json!({"seed": seed}));
        eval(&agent, "rolls.slice(3)")
    });
    assert_eq!(first, again);
    assert!(first[0] != other[0] && first[1] != other[1], "{first} {other}");
}

#[test]
fn a_scenario_keeps_the_numbers_that_its_seed_gave_in_the_last_release() {
    let project = Project::scripted(RANDOMIZES);
    let scenario = "seed = 5\nframes = 3\n[[assert]]\nalways = \"rolls == [3066015881, 3066015881, 965582842, 1395132437, 131197262]\"\n";
    project.write("rolls.scenario.toml", scenario).cli_text(&["test", "rolls.scenario.toml"]);
}

/// Records a game, and marks its clip as one of format 3.
fn old_clip(project: &Project, agent: &Agent, reseeds_from_global: bool) -> Value {
    agent.launch();
    agent.step(20);
    let saved = project.root().join(format!(".theatre/clips/{}.duckdb", save(agent).as_str().unwrap()));
    let file = project.scratch().join(format!("old_{reseeds_from_global}.duckdb"));
    std::fs::copy(saved, &file).unwrap();
    let update = format!("UPDATE clip SET format_version = 3, reseeds_from_global = {reseeds_from_global}");
    assert!(project.program(tool("duckdb_cli")).arg(&file).arg(update).status().unwrap().success());
    json!(file)
}

#[test]
fn an_old_clip_replays_up_to_the_first_seed_that_cannot_be_reproduced() {
    let project = Project::scripted(
        "extends Node2D
var roll := 0
func _physics_process(_delta):
    roll = randi()
    match Engine.get_physics_frames():
        10:
            randomize()
        15:
            seed(7)
            randomize()
",
    );
    let agent = project.agent();
    for (reseeds_from_global, frame) in [(false, 10), (true, 15)] {
        let clip_id = old_clip(&project, &agent, reseeds_from_global);
        for action in ["run", "rewind"] {
            let refusal = agent.fail("replay", json!({"action": action, "clip_id": clip_id, "to_frame": 20}));
            let message = refusal["message"].as_str().unwrap();
            assert!(message.contains(&format!("calls `randomize()` in frame {frame}")), "{refusal}");
        }
        assert_identical(&replay(&agent, "run", json!({"clip_id": clip_id, "to_frame": frame - 1})));
    }
}

/// Makes GPU particles between its draws, in every place where a script can draw, and also after it has seeded.
const SPARKS: &str = "extends Node2D
class Spark extends Node2D:
    var before := randi()
    var dust := GPUParticles2D.new()
    var after := randf_range(0, 9)
    func _init():
        add_child(dust)
var loaded := [GPUParticles2D.new(), randi()]
var rolls := []
func _ready():
    add_child(loaded[0])
func _physics_process(_delta):
    var frame := Engine.get_physics_frames()
    if frame % 10 == 0:
        seed(5)
    add_child(Spark.new())
    add_child(GPUParticles3D.new())
    var cards := range(20)
    cards.shuffle()
    add_child(GPUParticles2D.new())
    rolls = [cards[0], cards.pick_random()]
    add_child(GPUParticles2D.new())
    if frame % 10 == 5:
        randomize()
    add_child(GPUParticles2D.new())
";

#[test]
fn the_numbers_that_a_renderer_takes_for_particles_do_not_change_a_replay() {
    let (display, project) = (theatre_harness::Display::start(), Project::scripted(SPARKS));
    let agent = project.use_display(&display).agent();
    for is_headless in [false, true] {
        agent.launch_with(json!({"headless": is_headless}));
        agent.step(25);
        let clip_id = save(&agent);
        agent.call("game", json!({"action": "stop"}));
        assert_identical(&replay(&agent, "run", json!({"clip_id": clip_id, "headless": !is_headless})));
    }
}
