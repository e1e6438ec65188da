//! Tests moving and deleting files, and updating the references to them.

use theatre_harness::{Value, json};

use crate::assets::sheet;
use crate::checks::checks;
use crate::fixtures::{PLAIN, scripted};
use crate::session::{Session, operations};

checks!(in_a_headless_editor: Session::headless => [
    references_follow_a_move,
    a_batch_goes_on_with_what_it_has_moved,
    what_is_in_use_is_not_deleted_unasked,
    a_binary_scene_and_the_buses_follow_too,
    a_bad_move_changes_nothing,
]);

checks!(in_an_open_editor: Session::with_open_editor => [
    a_move_is_undone,
    references_follow_a_move,
    a_batch_goes_on_with_what_it_has_moved,
]);

fn moving(from: &str, to: &str) -> Value {
    json!({"source_path": from, "dest_path": to})
}

#[track_caller]
fn assert_sound(session: &Session) {
    assert_eq!(session.call("project_reload", json!({}))["errors"], json!([]));
}

fn has(session: &Session, path: &str) -> bool {
    session.project.root().join(path).exists()
}

fn references_follow_a_move(session: &Session) {
    let project = &session.project;
    project.write("a/icon.png", sheet(1, 1, 1)).write("a/.gitkeep", "");
    project.write(
        "a/base.gd",
        "class_name Base\nextends Node2D\nconst ICON = preload(\"icon.png\")\n@export_file var next: String\n",
    );
    project
        .write("a/hero.gd", "\u{feff}extends \"base.gd\"\r\nvar twin: Base\r\nvar scene := \"res://a/hero.tscn\"\r\n");
    project.write("a/hero.tscn", scripted("a/hero.gd", "Node2D", "next = \"res://a/hero.tscn\"\n"));
    project.write("user.gd", "extends Node\nvar a = load(\"res://a/hero.tscn\")\nvar b: Base = preload(\"a/hero.gd\").new()\nvar c = \"res://a/%s.png\"\n");
    session.batch(json!([
        ["autoload_add", {"name": "Hero", "script_path": "a/hero.tscn"}],
        ["project_settings_set", {"settings": {"application/config/icon": "a/icon.png"}}],
    ]));
    let uid = session.call("uid_get", json!({"file_path": "a/icon.png"}))["uid"].take();

    let before = project.files();
    let mut trial = moving("a", "b/it's");
    trial["dry_run"] = true.into();
    assert!(session.call("file_move", trial)["diff"].as_str().unwrap().contains("+Hero=\"*res://b/it's/hero.tscn\""));
    assert!(before == project.files());

    let moved = session.call("file_move", moving("a", "b/it's"));
    let updated =
        ["b/it's/hero.gd", "b/it's/hero.tscn", "project.godot", "user.gd"].map(|file| format!("res://{file}"));
    assert_eq!((&moved["moved"], &moved["updated"]), (&json!(5), &json!(updated)));
    assert_eq!(moved["not_followed"], json!([]));
    assert!(project.read("b/it's/hero.gd").contains("\"res://b/it's/hero.tscn\""));
    assert!(project.read("user.gd").contains("\"res://b/it's/%s.png\""));
    assert!(!has(session, "a") && has(session, "b/it's/.gitkeep"));
    assert!(project.read("b/it's/hero.tscn").contains("next = \"res://b/it's/hero.tscn\""));
    assert_sound(session);

    // When the engine next compiles a script, it looks once more for the files that the script used before the move.
    for words in ["it's/base.gd", "depended scripts", "with error \"File not found\""] {
        project.expect_error(words);
    }
    session.call("file_move", moving("b/it's/base.gd", "lib/"));
    session.set("b/it's/hero.tscn", ".", json!({"next": "res://user.gd"}));
    assert!(project.read("b/it's/hero.gd").starts_with("\u{feff}extends \"../../lib/base.gd\"\r\n"));
    assert!(project.read("lib/base.gd").contains("preload(\"../b/it's/icon.png\")"));
    assert_sound(session);
    assert_eq!(session.call("uid_get", json!({"file_path": "b/it's/icon.png"}))["uid"], uid);
}

fn a_batch_goes_on_with_what_it_has_moved(session: &Session) {
    let project = &session.project;
    project
        .write("part.gd", "extends Node2D\n")
        .write("part.tscn", PLAIN)
        .write("other.tscn", scripted("part.gd", "Node2D", ""));
    let mut steps = json!([
        ["scene_create", {"scene_path": "whole.tscn", "root_type": "Node"}],
        ["file_move", moving("part.tscn", "parts/one.tscn")],
        ["file_move", moving("part.gd", "parts/")],
        ["node_set_script", {"scene_path": "parts/one.tscn", "node_path": ".", "script_path": "parts/part.gd"}],
        ["scene_add_instance", {"scene_path": "whole.tscn", "instance_scene": "parts/one.tscn"}],
        ["file_move", moving("whole.tscn", "parts/")],
        ["node_remove", {"scene_path": "parts/one.tscn", "node_path": "Nobody"}],
    ]);
    session.refuses("batch", json!({"operations": operations(steps.clone())}), "Step 7");
    steps.as_array_mut().unwrap().pop();
    session.batch(steps);
    let uid = project.read("parts/part.gd.uid");
    assert!(project.read("parts/one.tscn").contains(&format!("uid=\"{}\" path=\"res://parts/part.gd\"", uid.trim())));
    assert!(project.read("parts/whole.tscn").contains("path=\"res://parts/one.tscn\"") && !has(session, "whole.tscn"));

    // Two files change places.
    let (one, other) = (project.read("parts/one.tscn"), project.read("other.tscn"));
    let swap = [("parts/one.tscn", "spare.tscn"), ("other.tscn", "parts/one.tscn"), ("spare.tscn", "other.tscn")];
    session.batch(swap.iter().map(|(from, to)| json!(["file_move", moving(from, to)])).collect());
    assert_eq!((project.read("other.tscn"), project.read("parts/one.tscn")), (one, other));
    assert!(project.read("parts/whole.tscn").contains("path=\"res://other.tscn\""));
    assert_sound(session);
}

fn what_is_in_use_is_not_deleted_unasked(session: &Session) {
    let project = &session.project;
    project.write("d/kind.gd", "class_name Kind\nextends Node\n").write("d/pic.png", sheet(1, 1, 1));
    project.write("d/found/by_name.tscn", PLAIN).write("d/idle.tscn", PLAIN);
    project.write(
        "d/use.gd",
        "extends Node\nvar a: Kind\nfunc f(n):\n\treturn [load(\"res://d/pic.png\"), load(\"res://d/found/\" + n)]\n",
    );
    let references = |path: &str| session.call("file_references", json!({"file_path": path}));
    assert_eq!(references("d/kind.gd")["used_by"], json!([{"file": "res://d/use.gd", "line": 2, "text": "Kind"}]));
    assert_eq!(references("d/use.gd")["uses"], json!(["res://d/kind.gd", "res://d/pic.png"]));
    let mut unused = references("")["unused"].as_array().unwrap().clone();
    unused.retain(|file| file.as_str().unwrap().starts_with("res://d/"));
    assert_eq!(unused, ["res://d/idle.tscn", "res://d/use.gd"]);

    session.refuses("file_delete", json!({"file_path": "d/pic.png"}), "res://d/use.gd:4");
    let before = project.files();
    let deleted = session.call("file_delete", json!({"file_path": "d/pic.png", "force": true}));
    assert_eq!(deleted["broken"][0]["line"], 4);
    assert!(!has(session, "d/pic.png") && !has(session, "d/pic.png.import"));
    assert!(
        session.call("project_reload", json!({}))["warnings"].to_string().contains("res://d/pic.png does not exist")
    );
    session.call("file_move", moving(deleted["kept_at"].as_str().unwrap(), "d/"));
    assert!(before == project.files());
    assert_eq!(session.call("file_delete", json!({"file_path": "d"}))["broken"], json!([]));
    assert!(!has(session, "d"));
    assert_sound(session);
}

fn a_binary_scene_and_the_buses_follow_too(session: &Session) {
    session.project.write("packed.gd", "extends Node\n");
    session.batch(json!([
        ["scene_create", {"scene_path": "packed.scn", "root_type": "Node"}],
        ["node_set_script", {"scene_path": "packed.scn", "node_path": ".", "script_path": "packed.gd"}],
        ["audio_bus_set", {"name": "Voices"}],
    ]));
    assert_eq!(session.call("file_move", moving("packed.gd", "code/"))["updated"], json!(["res://packed.scn"]));
    assert!(String::from_utf8_lossy(&session.project.files()["packed.scn"]).contains("res://code/packed.gd"));
    session.call("file_move", moving("default_bus_layout.tres", "sound/buses.tres"));
    assert_eq!(session.call("audio_bus_set", json!({"name": "Music"}))["buses"][1]["name"], "Voices");
    assert!(session.project.read("sound/buses.tres").contains("Music"));
}

fn a_bad_move_changes_nothing(session: &Session) {
    session.project.write("e/one.tscn", PLAIN).write("e/two.tscn", PLAIN).write("e/pic.png", sheet(1, 1, 1));
    for (from, to, words) in [
        ("e/one.tscn", "e/two.tscn", "exists already"),
        ("e/one.tscn", "levels", "with a slash"),
        ("e/won.tscn", "f/", "res://e/one.tscn"),
        ("e", "e/inner", "inside itself"),
        ("e/one.tscn", "../one.tscn", "outside the project"),
        ("e/one.tscn", ".godot/one.tscn", "hidden"),
        ("e/one.tscn", "e/\"x\".tscn", "cannot name"),
        ("e/pic.png.import", "f/", "goes with its file"),
        ("project.godot", "f/", "the project itself"),
    ] {
        session.refuses("file_move", moving(from, to), words);
    }
}

fn a_move_is_undone(session: &Session) {
    session.project.write("shown.gd", "extends Node2D\n");
    session.scene("shown.tscn", &scripted("shown.gd", "Node2D", ""));
    let before = session.project.files();
    let steps = json!([["file_move", moving("shown.gd", "g/")], ["file_move", moving("shown.tscn", "g/")]]);
    assert_eq!(session.batch(steps)["undoable"], true);
    let paths = || session.person("[root.scene_file_path, root.get_script().resource_path]");
    assert_eq!(paths(), json!(["res://g/shown.tscn", "res://g/shown.gd"]));
    session.refuses("file_delete", json!({"file_path": "g"}), "open in the editor");
    assert_eq!(session.person("choose(\"Undo\")"), true);
    assert_eq!(paths(), json!(["res://shown.tscn", "res://shown.gd"]));
    assert!(before == session.project.files() && !has(session, "g"));

    session.person("change(root, \"z_index\", 3)");
    session.refuses("file_move", moving("shown.gd", "g/"), "unsaved changes");
    session.refuses("editor_status", json!({"restart": true}), "the user's to restart");
}
