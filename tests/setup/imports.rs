//! A project that Godot has imported is imported again only if something in it is out of date.

use std::fs::{self, File};
use std::time::SystemTime;

use theatre_harness::{Project, json, tool};

const MAIN: &str = "extends Node\nvar width = load('res://art/a.svg').get_width()\n";

fn picture(width: u32) -> String {
    format!("<svg xmlns='http://www.w3.org/2000/svg' width='{width}' height='2'><rect width='1' height='1'/></svg>")
}

fn run_godot(project: &Project, arguments: &[&str]) {
    project.program(tool("godot")).args(["--headless", "--path", "."]).args(arguments).output().unwrap();
}

/// Launches the game, and returns whether that caused an import, and the value of `expression` in the game.
fn launch(project: &Project, expression: &str) -> (bool, theatre_harness::Value) {
    let agent = project.agent();
    agent.launch();
    let has_imported = agent.take_progress().iter().any(|message| message.starts_with("Importing"));
    let mut stepped = agent.call("game_step", json!({"frames": 1, "sample": [expression]}));
    agent.call("game", json!({"action": "stop"}));
    (has_imported, stepped["samples"][expression]["value"].take())
}

fn set_time(project: &Project, name: &str, time: SystemTime) {
    File::options().write(true).open(project.root().join(name)).unwrap().set_modified(time).unwrap();
}

#[test]
fn godots_own_import_is_used_whatever_the_times_of_the_files_and_in_spite_of_its_errors() {
    let project = Project::scripted(MAIN);
    project.write("art/a.svg", picture(4)).write("art/damaged.png", "not a picture").write("art/a.kra", "a painting");
    project.write("words.csv", "keys,en\nHELLO,Hello\n").write("art/kept.wav", "");
    project.write("art/kept.wav.import", "[remap]\n\nimporter=\"keep\"\n");
    project.write("base.gd", "extends Node2D\nclass Inner:\n\tpass\n");
    project.write("by_path.gd", "class_name ByPath\nextends \"res://base.gd\"\n");
    project.write("by_relative_path.gd", "class_name ByRelativePath\nextends \"base.gd\"\n");
    project.write("of_inner.gd", "class_name OfInner\nextends ByPath.Inner\n");
    project.write("twin_1.gd", "class_name Twin\n").write("twin_2.gd", "class_name Twin\n");
    project.write("unfinished.gd", "class_name Unfinished\nextends Node\nfunc f(:\n");
    project.write("other/project.godot", "").write("other/b.svg", picture(1)).write("other/b.gd", "class_name Other\n");
    run_godot(&project, &["--import"]);

    let touched = Project::copy_of(project.root());
    touched.files().keys().for_each(|name| set_time(&touched, name, SystemTime::now()));
    assert_eq!(launch(&project, "width"), (false, json!(4)));
    assert_eq!(launch(&touched, "width"), (false, json!(4)));

    project.write("main.gd", "extends Node\nvar width = load('res://art/damaged.png').get_width()\n");
    let mut mended = Vec::new();
    png::Encoder::new(&mut mended, 3, 1).write_header().unwrap().write_image_data(&[0; 3]).unwrap();
    assert_eq!(launch(project.write("art/damaged.png", mended), "width"), (true, json!(3)));
    assert_eq!(launch(&project, "width"), (false, json!(3)));
}

#[test]
fn each_change_that_outdates_godots_import_causes_a_new_one() {
    let imported = Project::scripted(MAIN);
    run_godot(imported.write("art/a.svg", picture(4)), &["--import"]);
    let changed = |change: &dyn Fn(&Project)| {
        let project = Project::copy_of(imported.root());
        change(&project);
        project
    };

    let older_file =
        changed(&|project| set_time(project.write("art/a.svg", picture(6)), "art/a.svg", SystemTime::UNIX_EPOCH));
    assert_eq!(launch(&older_file, "width"), (true, json!(6)));

    let no_results = changed(&|project| fs::remove_dir_all(project.root().join(".godot/imported")).unwrap());
    assert_eq!(launch(&no_results, "width"), (true, json!(4)));

    let settings = imported.read("art/a.svg.import");
    let scaled = changed(&|project| _ = project.write("art/a.svg.import", settings.replace("scale=1.0", "scale=2.0")));
    assert_eq!(launch(&scaled, "width"), (true, json!(8)));
    // These are again the settings in the editor's cache, but no longer those of the imported picture.
    assert_eq!(launch(scaled.write("art/a.svg.import", &settings), "width"), (true, json!(4)));
}

#[test]
fn a_new_binary_resource_is_found_by_its_uid_without_an_import() {
    let project = Project::scripted(
        "extends Node\nvar names = [load('uid://b1').resource_name, load('uid://b2').resource_name]\n",
    );
    project.write("save.gd", SAVE_RESOURCES);
    let maker = Project::copy_of(project.root());
    run_godot(&maker, &["--script", "save.gd"]);
    for name in ["plain.res", "compressed.res"] {
        project.write(name, fs::read(maker.root().join(name)).unwrap());
    }
    assert_eq!(launch(&project, "names"), (false, json!(["plain", "compressed"])));
}

const SAVE_RESOURCES: &str = "extends SceneTree
func _init():
    for row in [['plain', 0, 'uid://b1'], ['compressed', ResourceSaver.FLAG_COMPRESS, 'uid://b2']]:
        var resource := Resource.new()
        resource.resource_name = row[0]
        ResourceSaver.save(resource, 'res://%s.res' % row[0], row[1])
        ResourceSaver.set_uid('res://%s.res' % row[0], ResourceUID.text_to_id(row[2]))
    quit()
";

#[test]
fn the_importer_of_a_disabled_plugin_causes_no_import() {
    let project = Project::scripted(MAIN);
    project.write("addons/quests/importer.gd", "@tool\nextends EditorImportPlugin\n");
    run_godot(project.write("art/a.svg", picture(4)), &["--import"]);
    project.write("old.quest", "").write("old.quest.import", "[remap]\n\nimporter=\"quests\"\n");
    assert_eq!(launch(project.write("first.quest", "find the key"), "width"), (false, json!(4)));
}
