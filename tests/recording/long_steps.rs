//! Steps that are too long to be sampled in full.

use theatre_harness::{Agent, Project, Value, json};

/// The scenery makes a sample costly. The mover speeds up, so that a mean velocity differs from the true one.
const CROWDED: &str = "extends Node2D
signal pinged(frame)
var blip := 0
var count := 0
var mover := Node2D.new()
func _ready():
    mover.name = 'Mover'
    add_child(mover)
    for _index in 900: add_child(Node.new())
func _physics_process(_delta):
    count = Engine.get_physics_frames()
    mover.position.x = count * count / 100.0
    blip = int(count == 333)
    if count == 400: pinged.emit(count)
    if count == 450 and 'fails' in OS.get_cmdline_user_args(): push_error('it broke')
    if count == 500:
        var late := Timer.new()
        late.name = 'Late'
        late.paused = true
        add_child(late)
    if count == 550: $Late.add_to_group('flagged')
    if count == 560: $Late.paused = false
    if count == 561: $Late.paused = true
";
pub(crate) const IN_FULL: &str = "[dashcam]\nsample_steps_in_full = true\n";

fn crowded(settings: &str) -> Agent {
    let agent = Project::scripted(CROWDED).write("stage.toml", settings).agent();
    agent.launch();
    agent
}

/// The frames up to `last` that the run itself sampled in full.
fn complete_frames(agent: &Agent, last: i64) -> Vec<i64> {
    let gaps = agent.sql("SELECT frame, end_frame FROM gaps WHERE reason = 'budget'");
    let is_in = |frame: &i64, gap: &Value| (gap[0].as_i64().unwrap()..=gap[1].as_i64().unwrap()).contains(frame);
    (1..=last).filter(|frame| !gaps.as_array().unwrap().iter().any(|gap| is_in(frame, gap))).collect()
}

fn state_at(agent: &Agent, frame: i64) -> [Value; 2] {
    [
        format!("SELECT path, x, vx FROM state_at({frame}) WHERE path = 'Mover'"),
        format!("SELECT path, name, value FROM properties_at({frame}) WHERE path IN ('.', 'Late') ORDER BY ALL"),
    ]
    .map(|sql| agent.sql(&sql))
}

#[test]
fn a_long_step_leaves_gaps_and_its_other_frames_equal_full_sampling() {
    let (agent, in_full) = (crowded(""), crowded(IN_FULL));
    assert_eq!(agent.step(599)["events"], in_full.step(599)["events"]);
    assert_eq!(complete_frames(&in_full, 600).len(), 600);
    let complete = complete_frames(&agent, 600);
    assert!(complete.len() < 200 && complete.contains(&600), "{complete:?}");
    for frame in complete.into_iter().rev().take(3) {
        assert_eq!(state_at(&agent, frame), state_at(&in_full, frame), "frame {frame}");
    }
}

#[test]
fn a_short_step_is_sampled_in_full() {
    let agent = crowded("");
    agent.step(60);
    assert_eq!(complete_frames(&agent, 61).len(), 61);
}

#[test]
fn a_run_that_cannot_replay_is_stepped_in_full() {
    let project = Project::scripted(CROWDED);
    project.write("project.godot", project.read("project.godot") + "\n[theatre]\nstage/replay/adapt_scripts=false\n");
    let agent = project.agent();
    agent.launch();
    agent.step(299);
    assert_eq!(complete_frames(&agent, 300).len(), 300);
}

#[test]
fn the_frames_of_an_error_a_condition_and_a_failed_click_are_complete() {
    let project = Project::scripted(CROWDED);
    let agent = project.expect_error("it broke").agent();
    agent.launch_with(json!({"args": ["fails"]}));
    let stepped = agent.call("game_step", json!({"frames": 5000, "until": "count == 521", "sample": ["blip"]}));
    assert!(stepped["frame"] == 521 && stepped["samples"].to_string().contains("333"), "{stepped}");
    agent.fail("game_step", json!({"frames": 600, "inputs": [{"frame": 300, "click": "Nowhere"}]}));
    let complete = complete_frames(&agent, 821);
    assert!(complete.len() < 400 && [450, 521, 821].iter().all(|frame| complete.contains(frame)), "{complete:?}");
    let velocity = agent.sql("SELECT round(vx)::INT FROM state_at(521) WHERE path = 'Mover'");
    assert_eq!(velocity, json!([[(521 * 521 - 520 * 520) * 60 / 100 + 1]]));
}

#[test]
fn a_watch_sees_one_tick_of_a_long_step_and_a_delta_says_what_it_could_not_see() {
    let agent = crowded("");
    for (node, property) in [(".", "blip"), ("group:flagged", "paused")] {
        let conditions = json!([{"property": property, "operator": "changed"}]);
        agent.call("spatial_watch", json!({"action": "add", "watch": {"node": node, "conditions": conditions}}));
    }
    agent.step(599);
    let delta = agent.call("spatial_delta", json!({"token_budget": 5000}));
    let frames: Vec<_> = delta["watch_triggers"].as_array().unwrap().iter().map(|it| it["frame"].clone()).collect();
    assert_eq!(frames, [333, 334, 560, 561]);
    assert_eq!(delta["signals_emitted"][0]["frame"], 400);
    assert!(delta["note"].as_str().unwrap().contains("to 599 were not sampled in full"), "{delta}");
}

#[test]
fn a_long_step_reports_every_contact() {
    let walk = |settings: &str| {
        let project = Project::game("yard");
        let crowd = "extends Node\nfunc _ready():\n    for _index in 900: add_child(Node.new())\n";
        project.write("crowd.gd", crowd).write("stage.toml", settings);
        project.write("project.godot", project.read("project.godot") + "\n[autoload]\nCrowd=\"*res://crowd.gd\"\n");
        let agent = project.agent();
        agent.launch();
        let inputs = json!([{"frame": 20, "action": "ui_right", "hold": 250}]);
        let mut stepped = agent.call("game_step", json!({"frames": 300, "inputs": inputs, "token_budget": 5000}));
        (stepped["events"].take(), complete_frames(&agent, 301).len())
    };
    let ((events, complete), (expected, _)) = (walk(""), walk(IN_FULL));
    assert!(complete < 200 && expected.to_string().contains("collision_end"), "{complete} {expected}");
    assert_eq!(events, expected);
}
