//! A game finds in its private copy what it finds in the project.

use std::fs;
use std::time::Duration;

use theatre_harness::{Project, eventually, is_running, json, kill};

use crate::{eval, finish, stop};

fn text_of(path: &str) -> String {
    format!("FileAccess.get_file_as_string('{path}')")
}

#[test]
fn the_copy_follows_the_project_and_has_what_scripts_name_beside_it() {
    let project = Project::scripted(
        "extends Node\nconst DATA = ['res://../data/%s.txt', 'res://.hidden/b.txt', 'res://web/node_modules/c.txt']\n",
    );
    project.write("../data/a.txt", "beside").write(".hidden/b.txt", "hidden").write(".version", "7");
    project.write(".git/large", "").write("old/gone.txt", "").write("edited.txt", "one").write("becomes_a_folder", "");
    project.write("web/node_modules/c.txt", "named").write("web/.meta/d.txt", "deep");
    fs::create_dir(project.root().join("empty")).unwrap();
    let agent = project.agent();
    agent.launch();
    let texts = [
        "res://../data/a.txt",
        "res://.hidden/b.txt",
        "res://.version",
        "res://web/node_modules/c.txt",
        "res://web/.meta/d.txt",
    ]
    .map(|path| eval(&agent, &text_of(path)));
    assert_eq!(texts, ["beside", "hidden", "7", "named", "deep"]);
    let folders = "DirAccess.get_directories_at('res://')";
    assert_eq!(eval(&agent, folders), json!(["empty", "old", "web"]));
    assert_eq!(eval(&agent, "FileAccess.file_exists('res://.git/large')"), false);
    stop(&agent);

    fs::remove_dir_all(project.root().join("old")).unwrap();
    fs::remove_file(project.root().join("becomes_a_folder")).unwrap();
    project.write("becomes_a_folder/c.txt", "new").write("edited.txt", "two");
    agent.launch();
    assert_eq!(eval(&agent, folders), json!(["becomes_a_folder", "empty", "web"]));
    assert_eq!(eval(&agent, &text_of("res://edited.txt")), "two");
}

#[test]
fn a_running_game_can_spawn_a_scene_that_was_made_after_its_launch() {
    let project = Project::scripted("extends Node\n");
    let agent = project.agent();
    agent.launch();
    project.write("late.tscn", "[gd_scene format=3]\n\n[node name=\"Late\" type=\"Node2D\"]\n");
    agent.call("spatial_action", json!({"action": "spawn_node", "scene_path": "res://late.tscn", "parent": "."}));
    assert_eq!(eval(&agent, "node.get_node('Late').name"), "Late");
}

#[test]
fn a_copy_is_used_again_and_large_files_are_held_once() {
    let project = Project::scripted("extends Node\n");
    project.write("large.txt", vec![b'a'; 1 << 20]);
    let agent = project.agent();
    agent.launch();
    agent.step(3);
    for _ in 0..3 {
        assert_eq!(agent.call("replay", json!({"action": "run"}))["identical"], true);
    }
    let copies = walkdir::WalkDir::new(project.root().join(".theatre/copies")).into_iter().flatten();
    let large: Vec<_> = copies.filter(|entry| entry.file_name() == "large.txt").collect();
    assert_eq!(large.len(), 2, "one is the launched game's, and one serves every replay");
    #[cfg(target_os = "linux")]
    {
        use std::os::unix::fs::MetadataExt;
        let [first, second, own] = [large[0].path(), large[1].path(), &project.root().join("large.txt")]
            .map(|it| it.metadata().unwrap().ino());
        assert!(first == second && first != own);
    }
}

#[test]
fn the_next_call_deletes_the_folders_that_a_killed_server_left() {
    let project = Project::scripted(
        "extends Node\nfunc _ready():\n    while OS.call('has_environment', 'HANG'): OS.delay_msec(10)\n",
    );
    let agent = project.agent();
    agent.launch();
    let clip_id = finish(&agent);
    let folders = || {
        let entries = walkdir::WalkDir::new(project.root().join(".theatre")).min_depth(2).max_depth(2).into_iter();
        let lasting = ["copies", "lib", "spool", "store"].map(|name| project.root().join(".theatre").join(name));
        entries
            .flatten()
            .filter(|it| it.path().is_dir() && !lasting.iter().any(|kept| it.path().starts_with(kept)))
            .count()
    };
    assert_eq!(folders(), 0);
    let doomed = project.set_env("HANG", "1").agent();
    std::thread::scope(|scope| {
        let trace = json!({"action": "ran", "script": "main.gd", "clip_id": clip_id});
        scope.spawn(|| doomed.reply_within("trace", trace, Duration::from_secs(90)));
        let game = eventually("the replay to start", || project.engine_pids().pop());
        agent.call("game", json!({"action": "list"}));
        assert_eq!(folders(), 3, "those of a call that is running stay");
        kill(doomed.server_pid());
        // A process counts as ended before its last thread has exited and released its run lock.
        eventually("the replay to end", || (!is_running(game) && project.engine_pids().is_empty()).then_some(()));
    });
    agent.call("game", json!({"action": "list"}));
    assert_eq!(folders(), 0);
}

#[test]
fn a_replay_does_not_differ_by_the_place_of_its_copy() {
    let script =
        "extends Node\nvar paths = ['In ' + OS.get_user_data_dir(), ProjectSettings.globalize_path('res://a')]\n";
    let project = Project::scripted(script);
    let agent = project.agent();
    let clips = ["real", "private"].map(|saves| {
        agent.launch_with(json!({"saves": saves}));
        finish(&agent)
    });
    let is_identical = |clip_id| agent.call("replay", json!({"action": "run", "clip_id": clip_id}))["identical"].take();
    assert_eq!(clips.each_ref().map(is_identical), [true, true]);
    project.write("main.gd", script.replace("res://a", "res://b"));
    assert_eq!(is_identical(&clips[1]), false);
}

#[test]
fn copies_that_one_server_makes_at_once_do_not_block_each_other() {
    let project = Project::scripted("extends Node\n");
    for index in 0..400 {
        project.write(format!("data/{index}.txt"), "x".repeat(64 << 10));
    }
    let agent = project.agent();
    agent.launch();
    agent.step(5);
    let clip_id = agent.call("clips", json!({"action": "save"}))["clip_id"].take();
    let replay = || agent.call("replay", json!({"action": "run", "clip_id": clip_id}))["identical"].take();
    let verdicts = std::thread::scope(|scope| [(); 3].map(|()| scope.spawn(replay)).map(|it| it.join().unwrap()));
    assert_eq!(verdicts, [true; 3]);
}
