//! Getters that change the game's state.

use theatre_harness::{Project, json};

use crate::{assert_identical, eval, replay};

#[test]
fn an_expression_is_recorded_if_it_may_run_a_getter() {
    let script = "extends Node
var reads := 0
var next_id: int:
    get:
        reads += 1
        return reads
func _get(property):
    if property == &'made_up':
        reads += 10
        return reads
";
    let agent = Project::scripted(script).agent();
    agent.launch();
    assert_eq!(["next_id", "self.made_up", "reads"].map(|it| eval(&agent, it)), [1, 11, 11]);
    agent.step(3);
    assert_eq!(agent.sql("SELECT count(*) FROM inputs WHERE name = 'eval'"), json!([[2]]));
    assert_identical(&replay(&agent, "run", json!({})));
}

#[test]
fn a_guarded_call_runs_the_getter_of_its_receiver_once_and_is_still_guarded() {
    let script = "extends Node
var reads := 0
var results := []
var folder: DirAccess:
    get:
        reads += 1
        return DirAccess.open(OS.get_environment('OUTSIDE'))
var untyped:
    get:
        reads += 1
        return ConfigFile.new()
func _ready():
    var error := folder.rename('kept', 'moved')
    results = [error != OK, untyped.save('user://settings.cfg') == OK]
    results.append(self.untyped.save(OS.get_environment('OUTSIDE').path_join('kept')) != OK)
";
    let project = Project::scripted(script);
    let kept = project.scratch().join("kept");
    std::fs::write(&kept, "mine").unwrap();
    let agent = project.set_env("THEATRE_NO_SANDBOX", "1").set_env("OUTSIDE", project.scratch()).agent();
    agent.launch();
    assert_eq!(eval(&agent, "[reads, results]"), json!([3, [true, true, true]]));
    assert_eq!(std::fs::read_to_string(kept).unwrap(), "mine");
}
