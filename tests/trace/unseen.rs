//! What the probes could not see is never said not to have happened.

use std::fs;

use theatre_harness::{Project, Value, eventually, json};

use crate::{recorded, trace};

fn verdict(answer: &Value) -> &str {
    answer["verdict"].as_str().unwrap()
}

/// From frame 700 on it has a node whose name differs in each run.
const UNREPEATABLE: &str = "extends Node2D
var ticks := 0
func _physics_process(_delta):
    ticks += 1
    if ticks == 700:
        var guest := Node2D.new()
        guest.name = Crypto.new().call('generate_random_bytes', 8).hex_encode()
        add_child(guest)
";

#[test]
fn a_replay_that_differs_says_so_first_and_whether_that_bears_on_the_question() {
    let agent = recorded(&Project::scripted(UNREPEATABLE), 710);
    let guest = agent.sql("SELECT path FROM nodes WHERE first_frame = 700")[0][0].take();
    let lost = agent.call("trace", json!({"action": "writes", "node": guest, "property": "position"}));
    let guest = guest.as_str().unwrap();
    assert!(verdict(&lost).starts_with("The replay differs from the clip from frame 700 on"), "{lost}");
    let rest = format!(
        "That affects the answer: `exists` of `{guest}` differs from frame 700 on. In the replay: The probes never \
         found `{guest}`, though the clip has it in frames 700 to 711."
    );
    assert!(verdict(&lost).contains(&rest), "{lost}");

    let apart = agent.call("trace", json!({"action": "ran", "script": "main.gd", "line": 4}));
    let rest =
        "What the clip holds of the nodes with res://main.gd is the same in both. In the replay: Line 4 ran 711 times";
    assert!(verdict(&apart).contains(rest), "{apart}");
}

#[test]
fn a_built_in_script_with_escaped_line_breaks_has_probes() {
    let project = Project::blank();
    let source = r"extends Node\nvar ticks := 0\nfunc _physics_process(_d):\n\tticks += 1\n";
    let scene = format!(
        "[gd_scene format=3]\n\n[sub_resource type=\"GDScript\" id=\"a\"]\nscript/source = \"{source}\"\n\n\
         [node name=\"Main\" type=\"Node\"]\nscript = SubResource(\"a\")\n"
    );
    let agent = recorded(project.write("main.tscn", scene), 4);
    assert_eq!(trace(&agent, "calls", json!({}))["calls"][0]["count"], 5);
    let write = trace(&agent, "writes", json!({"node": ".", "property": "ticks"}))["writes"][1].take();
    assert_eq!(json!([write["script"], write["line"]]), json!(["res://main.tscn::a", 4]));
}

const MAKES_A_SCRIPT: &str = r#"extends Node
func _ready():
    var made := GDScript.new()
    made.source_code = "extends Node\nvar n := 0\nfunc _physics_process(_d):\n\tn += 1\n\tawait renamed"
    made.reload()
    var child: Node = made.new()
    child.name = "Child"
    add_child(child)
"#;

#[test]
fn every_negative_answer_names_a_script_without_probes() {
    let agent = recorded(&Project::scripted(MAKES_A_SCRIPT), 5);
    let ask = |arguments: Value| verdict(&agent.call("trace", arguments)).to_owned();
    let answers = [
        json!({"action": "calls", "from_frame": 3}),
        json!({"action": "profile", "from_frame": 3}),
        json!({"action": "waiting"}),
        json!({"action": "writes", "node": "Child", "property": "n"}),
    ];
    let refusal = agent.fail("trace", json!({"action": "calls", "function": "_physics_process"}))["message"].take();
    insta::assert_snapshot!(format!("{}\n{}", answers.map(ask).join("\n"), refusal.as_str().unwrap()));
}

#[test]
fn what_ran_just_before_a_crash_is_counted_and_the_frame_of_the_crash_is_not_called_empty() {
    let script = "extends Node\nvar n := 0\nfunc _physics_process(_d):\n\tn += 1\n\tif n == 40:\n\t\tOS.crash(\"\")\n";
    let project = Project::scripted(script);
    let agent = project.expect_error("crash").expect_error("addr2line").agent();
    agent.launch();
    agent.step(38);
    agent.call("clips", json!({"action": "save"}));
    agent.call("game", json!({"action": "stop"}));
    let before = agent.call("trace", json!({"action": "ran", "script": "main.gd", "line": 4, "to_frame": 40}));
    let told = "The replay ended early, and nothing was seen after frame 39. Line 4 ran 39 times, in frames 1 to 39.";
    assert_eq!(verdict(&before), told);
    let during = json!({"action": "line", "script": "main.gd", "line": 6, "from_frame": 40, "to_frame": 40});
    let refusal = agent.fail("trace", during)["message"].take();
    assert!(refusal.as_str().unwrap().starts_with("The probes did not see the whole of frame 40."), "{refusal}");
}

#[test]
fn the_frames_before_a_clip_do_not_fill_the_log() {
    let script = "extends Node\nvar n := 0\nfunc _physics_process(_d):\n\tif Engine.get_physics_frames() in [2, 3, 400]:\n\
                  \t\tfor i in 12000 if n < 20000 else 3:\n\t\t\tn += 1\n";
    let project = Project::scripted(script);
    let agent = project.agent();
    agent.launch();
    agent.step(390);
    agent.call("clips", json!({"action": "start"}));
    agent.step(20);
    agent.call("clips", json!({"action": "stop"}));
    agent.call("game", json!({"action": "stop"}));
    let hits = trace(&agent, "line", json!({"script": "main.gd", "line": 6}));
    assert!(verdict(&hits).starts_with("Frames 3 to 39"), "{hits}");
    assert!(verdict(&hits).contains("Line 6 ran at least 20003 times, in frames 2 to 400."), "{hits}");
    let writes = trace(&agent, "writes", json!({"node": ".", "property": "n"}));
    assert!(verdict(&writes).contains("The last: at frame 400 from 24002 to 24003"), "{writes}");
}

#[test]
fn a_cancelled_trace_leaves_no_clip() {
    let project = Project::scripted("extends Node\nfunc _process(_d):\n\tpass\nfunc dawdle():\n\tOS.delay_msec(100)\n");
    let agent = recorded(&project, 3000);
    let clips = agent.call("clips", json!({"action": "list"}))["clips"].take();
    let slow = json!({"action": "line", "script": "main.gd", "line": 3, "expressions": ["dawdle()"]});
    agent.cancel_when("trace", slow, || agent.take_progress().iter().any(|progress| progress.starts_with("At frame")));
    assert_eq!(agent.sql("SELECT clip_id FROM clip")[0][0], clips[0]["clip_id"]);
    eventually("the replay to end", || project.pids_of("game").is_empty().then_some(()));
    assert_eq!(agent.call("clips", json!({"action": "list"}))["clips"], clips);
    assert_eq!(fs::read_dir(project.root().join(".theatre/clips")).unwrap().count(), 1);
}

#[test]
fn a_thread_in_an_addon_is_a_likely_cause() {
    let project = Project::scripted(
        &format!("{UNREPEATABLE}const Boot = preload(\"res://addons/game/boot.gd\")\n").replace("700", "3"),
    );
    project.write("addons/game/boot.gd", "static func begin():\n\treturn StreamPeerTCP.new()\n");
    let answer = recorded(&project, 5).call("replay", json!({"action": "run"}));
    assert!(answer["likely_causes"].to_string().contains("used in res://addons/game/boot.gd:2"), "{answer}");
}

#[test]
fn damaged_files_in_the_store_heal() {
    let project = Project::scripted("extends Node\nvar n := 0\nfunc _physics_process(_d):\n\tn += 1\n");
    recorded(&project, 2);
    for folder in ["files", "listings"] {
        for file in fs::read_dir(project.root().join(".theatre/store").join(folder)).unwrap() {
            let file = file.unwrap().path();
            fs::write(&file, "x".repeat(fs::read(&file).unwrap().len())).unwrap();
        }
    }
    let agent = recorded(&project, 3);
    project.write("main.gd", "extends Node\n");
    assert_eq!(
        verdict(&trace(&agent, "ran", json!({"script": "main.gd"}))),
        "res://main.gd ran 4 times, in frames 1 to 4."
    );
}

#[test]
fn coverage_names_what_it_could_not_count() {
    let project = Project::scripted(MAKES_A_SCRIPT);
    let printed = project.write("a.scenario.toml", "frames = 3").cli_text(&["test", "--coverage", "lcov.info"]);
    assert!(printed.contains("Not counted: A script with no file: the game made it while it ran\n"), "{printed}");
}

#[test]
fn a_script_that_the_game_replaces_is_not_said_never_to_have_run() {
    let script = "extends Node\nfunc _ready():\n\tvar path := 'res://' + 'mod.gd'\n\
                  \tvar text := FileAccess.get_file_as_string(path)\n\
                  \tFileAccess.open(path, FileAccess.WRITE).store_string(text + '# Patched.')\n\tawait get_tree().physics_frame\n\
                  \tawait get_tree().physics_frame\n\tload(path).run()\n";
    let project = Project::scripted(script);
    let agent = recorded(project.write("mod.gd", "static func run():\n\tprint(1)\n"), 4);
    let refusal = agent.fail("trace", json!({"action": "ran", "script": "mod.gd"}))["message"].take();
    assert_eq!(refusal, "res://mod.gd cannot be probed: the game replaced it, by writing its file or with a pack.");
}
