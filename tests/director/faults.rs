//! When the editor hangs or is killed, a call must fail with the cause, and the next call must work.

use std::fs;
use std::time::Duration;

use theatre_harness::{Agent, Project, Value, eventually, is_running, json, kill};

use crate::fixtures::{PLAIN, scripted};
use crate::session::operations;

const LOOP: &str = "@tool\nextends Node2D\n# while it loads\nfunc _init() -> void:\n\tprint(\"looping\")\n\twhile true:\n\t\tOS.delay_msec(10)\n";

fn set(scene: &str, z: usize) -> Value {
    json!({"scene_path": scene, "node_path": ".", "properties": {"z_index": z}})
}

fn looping() -> Project {
    let project = Project::blank();
    project.write("loop.gd", LOOP).write("main.tscn", scripted("loop.gd", "Node2D", "")).write("plain.tscn", PLAIN);
    project.write("innocent.gd", "@tool\nextends Node\n");
    // The person had that scene open, so an editor would open it again.
    let layout =
        "[EditorNode]\n\nopen_scenes=PackedStringArray(\"res://main.tscn\")\ncurrent_scene=\"res://main.tscn\"\n";
    project.write(".godot/editor/editor_layout.cfg", layout);
    project
}

#[test]
fn an_endless_loop_in_a_tool_script_ends_the_call_and_is_named() {
    let project = looping();
    // A new class makes Theatre import the project first, in an editor that would open the main scene.
    project.write("named.gd", "class_name Named\nextends Node\n");
    let agent = project.set_env("THEATRE_EDITOR_HANG_SEC", "15").agent();
    let before = project.files();
    let error = agent.fail("node_set_properties", set("main.tscn", 1));
    let message = error["message"].as_str().unwrap();
    assert!(message.contains("hung on res://main.tscn") && message.ends_with(": res://loop.gd:6."), "{error}");
    assert!(project.files() == before && project.engine_pids().is_empty());
    assert_eq!(agent.call("node_set_properties", set("plain.tscn", 1))["saved"], true);
    let settings = fs::read_dir(project.scratch().join("home/godot")).into_iter().flatten().flatten();
    let texts = settings.filter_map(|file| fs::read_to_string(file.path()).ok());
    assert!(!String::from_iter(texts).contains("restore_scenes_on_load = false"), "the person's settings changed");
}

#[test]
fn an_endless_loop_in_a_tool_autoload_is_named_in_the_editor_and_in_the_import() {
    let project = looping();
    project.write("project.godot", "config_version=5\n\n[autoload]\n\nLoop=\"*res://loop.gd\"\n");
    let agent = project.set_env("THEATRE_EDITOR_HANG_SEC", "3").agent();
    let cause = || agent.fail("scene_list", json!({}))["message"].as_str().unwrap().to_owned();
    let in_editor = cause();
    assert!(in_editor.contains("editor hung") && in_editor.ends_with(": res://loop.gd:6."), "{in_editor}");
    project.write("named.gd", "class_name Named\nextends Node\n");
    let in_import = cause();
    assert!(in_import.contains("import was silent") && in_import.ends_with(": res://loop.gd:6."), "{in_import}");
}

#[test]
fn a_hung_editor_goes_with_its_killed_server() {
    let project = looping();
    let agent = project.set_env("THEATRE_EDITOR_HANG_SEC", "100000").agent();
    agent.call("scene_list", json!({}));
    let [editor] = project.engine_pids()[..] else { panic!("not one editor") };
    assert!(agent.reply_within("scene_read", json!({"scene_path": "main.tscn"}), Duration::from_secs(3)).is_none());
    kill(agent.server_pid());
    eventually("the editor to exit", || (!is_running(editor)).then_some(()));
}

#[test]
fn a_hung_import_goes_with_its_killed_server() {
    let project = Project::blank();
    let script = "@tool\nclass_name Stuck\nextends Node\nfunc _init():\n\tprint('pid ', OS.get_process_id())\n\twhile true: OS.delay_msec(50)\n";
    project
        .write("stuck.gd", script)
        .write("project.godot", "config_version=5\n\n[autoload]\n\nLoop=\"*res://stuck.gd\"\n");
    let agent = project.agent();
    assert!(agent.reply_within("scene_list", json!({}), Duration::from_secs(1)).is_none());
    let import: u32 = eventually("the import to hang", || {
        let printed = std::fs::read_to_string(project.root().join(".theatre/logs/import.log")).ok()?;
        printed.lines().find_map(|line| line.strip_prefix("pid ")?.parse().ok())
    });
    assert!(is_running(import));
    kill(agent.server_pid());
    eventually("the import to end", || (!is_running(import)).then_some(()));

    // A call of any tool removes what the import and a killed editor were working on.
    project.write(".theatre/scratch/1.tscn", PLAIN);
    let left = || ["import/project", "scratch"].map(|folder| project.root().join(".theatre").join(folder).exists());
    assert_eq!(left(), [true; 2]);
    project.agent().call("clips", json!({"action": "list"}));
    assert_eq!(left(), [false; 2]);
}

#[test]
fn an_editor_stays_for_the_last_of_its_servers() {
    let project = Project::blank();
    project.write("main.tscn", PLAIN);
    let (first, second) = (project.agent(), project.agent());
    first.call("scene_list", json!({}));
    second.call("scene_list", json!({}));
    let editors = project.engine_pids();
    let mut first = Some(first);
    for index in 0..60 {
        first.take_if(|_| index == 5);
        second.call(
            "node_add",
            json!({"scene_path": "main.tscn", "node_type": "Node", "node_name": format!("N{index}")}),
        );
    }
    assert_eq!(project.read("main.tscn").matches("type=\"Node\"").count(), 60);
    assert_eq!(project.engine_pids(), editors);
    drop(second);
    eventually("the editor to exit", || (!is_running(editors[0])).then_some(()));
}

#[test]
fn a_merge_conflict_is_refused_before_godot_starts() {
    let project = Project::blank();
    let conflict = |ours: &str, theirs: &str| format!("<<<<<<< HEAD\n{ours}\n=======\n{theirs}\n>>>>>>> other\n");
    let level = "[gd_scene format=3]\n\n[ext_resource type=\"PackedScene\" path=\"res://part.tscn\" id=\"1\"]\n\n\
                 [node name=\"Root\" instance=ExtResource(\"1\")]\n";
    project
        .write("main.tscn", level)
        .write("part.tscn", PLAIN.to_owned() + &conflict("wait_time = 1", "wait_time = 2"));
    let agent = project.agent();
    let refusal = |tool, arguments| agent.fail(tool, arguments)["message"].as_str().unwrap().to_owned();
    let in_scene = "res://part.tscn, line 9: a merge conflict is not resolved.";
    assert_eq!(refusal("game", json!({"action": "launch"})), in_scene);
    assert_eq!(refusal("node_set_properties", set("part.tscn", 1)), in_scene);
    let steps = operations(json!([["scene_list", {}], ["scene_read", {"scene_path": "res://part.tscn"}]]));
    assert_eq!(
        refusal("batch", json!({"operations": steps})),
        format!("Step 2 (scene_read) failed, so no file was changed. {in_scene}")
    );

    let action = format!("\n[input]\n\njump={{\n{}}}\n", conflict("\"deadzone\": 0.2", "\"deadzone\": 0.5"));
    project.write("project.godot", (project.read("project.godot") + &action).replace('\n', "\r\n"));
    let (before, in_settings) = (project.files(), "res://project.godot, line 10: a merge conflict is not resolved.");
    assert_eq!(refusal("game", json!({"action": "launch"})), in_settings);
    assert_eq!(refusal("scene_list", json!({})), in_settings);
    assert!(!project.root().join(".theatre/run").exists(), "an engine was started");
    for command in
        [&["init", "--yes"][..], &["enable", "--yes"], &["deploy", "--yes"], &["remove", "--yes"], &["doctor"]]
    {
        let output = project.cli(command);
        let said = String::from_utf8_lossy(&output.stdout) + String::from_utf8_lossy(&output.stderr);
        assert!(!output.status.success() && said.contains(in_settings), "{command:?}: {said}");
    }
    assert!(project.files() == before);
}

const FILES: usize = 60;

/// Starts a batch that adds a node to every scene, and calls `interrupt` as soon as its files are being saved.
fn interrupt_a_batch(project: &Project, agent: &Agent, name: &str, interrupt: impl FnOnce()) -> Option<Value> {
    let step =
        |index| json!(["node_add", {"scene_path": format!("s{index}.tscn"), "node_type": "Node", "node_name": name}]);
    let batch = json!({"operations": operations((0..FILES).map(step).collect())});
    std::thread::scope(|scope| {
        let call = scope.spawn(|| agent.reply_within("batch", batch, Duration::from_secs(600)));
        while !project.root().join(".s0.tscn.theatre").exists() && !call.is_finished() {
            std::thread::sleep(Duration::from_micros(200));
        }
        interrupt();
        call.join().unwrap().map(|reply| reply.json)
    })
}

/// Unit tests try a kill at each step of a save. This test kills a real process at whichever step it has reached.
#[test]
fn a_batch_is_all_or_nothing_across_a_kill() {
    let project = Project::blank();
    for index in 0..FILES {
        project.write(format!("s{index}.tscn"), PLAIN);
    }
    let paths: Vec<_> = project.files().into_keys().collect();
    let count = |name: &str| {
        assert_eq!(Vec::from_iter(project.files().into_keys()), paths, "a temporary file has stayed");
        (0..FILES).map(|index| project.read(format!("s{index}.tscn")).matches(name).count()).sum::<usize>()
    };
    let agent = project.agent();
    let editor = || {
        agent.call("scene_list", json!({}));
        project.engine_pids()[0]
    };
    let first = editor();
    let answer = interrupt_a_batch(&project, &agent, "Once", || kill(first)).unwrap();
    assert_eq!((&answer["saved"], &answer["completed"], count("Once")), (&json!(true), &json!(FILES), FILES));

    let second = editor();
    let answer =
        interrupt_a_batch(&project, &agent, "Twice", || [second, agent.server_pid()].into_iter().for_each(kill));
    eventually("the editor to exit", || (!is_running(second)).then_some(()));
    let is_unfinished = project.root().join(".theatre/landing/unfinished").exists();
    let next = project.cli_call("clips", json!({"action": "list"}));
    match next["recovered"].as_str() {
        Some(account) if account.ends_with("none of it is saved.") => assert_eq!(count("Twice"), 0),
        Some(account) => assert!(account.ends_with("all of it is saved.") && count("Twice") == FILES, "{account}"),
        None => assert!(!is_unfinished && count("Twice") == FILES, "{answer:?}"),
    }
}
