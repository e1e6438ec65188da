//! Director must find every kind of reference to a file, and a game must behave the same after a move.

use std::fs;

use theatre_harness::{Value, json, tool};

use crate::checks::checks;
use crate::fixtures::PLAIN;
use crate::session::Session;

checks!(in_a_headless_editor: Session::headless => [
    a_game_runs_as_before_once_its_files_have_moved,
    a_table_moves_with_its_translations,
    an_export_has_the_same_files_after_a_move,
    a_folder_moves_whole,
    #[cfg(unix)]
    symbolic_links_follow,
]);

#[track_caller]
fn moved(session: &Session, from: &str, to: &str) -> Value {
    session.call("file_move", json!({"source_path": from, "dest_path": to}))
}

/// The references to a file, each as `file text`. A `?` marks one that matches only part of the path.
#[track_caller]
fn users(session: &Session, path: &str) -> Vec<String> {
    let answer = session.call("file_references", json!({"file_path": path}));
    let place = |it: &Value| {
        let [file, text] = ["file", "text"].map(|key| it[key].as_str().unwrap());
        format!("{} {text}{}", &file["res://".len()..], if it["partial"] == true { "?" } else { "" })
    };
    answer["used_by"].as_array().into_iter().flatten().map(place).collect()
}

/// Runs statements in Godot without Theatre, and returns what they print. They must log no error.
#[track_caller]
fn printed(session: &Session, statements: &str) -> String {
    // The editor has to have scanned the last move.
    assert_eq!(session.call("project_reload", json!({}))["errors"], json!([]));
    let script = session.project.scratch().join("run.gd");
    fs::write(
        &script,
        format!("extends SceneTree\nfunc _initialize():\n\t{}\n\tquit()\n", statements.replace('\n', "\n\t")),
    )
    .unwrap();
    let mut godot = session.project.program(tool("godot"));
    let output =
        godot.args(["--headless", "--no-header", "--quit-after", "5", "--script"]).arg(script).output().unwrap();
    assert_eq!(String::from_utf8_lossy(&output.stderr), "");
    String::from_utf8_lossy(&output.stdout).trim().into()
}

const MAKE_BINARY_FILES: &str = r#"var script = GDScript.new()
script.source_code = 'extends Node\n@export var target := ""\nfunc speed(): return Rules.SPEED + preload("res://g/more.gd").MORE\n'
script.reload()
var portal = Node.new()
portal.name = "Portal"
portal.set_script(script)
portal.target = "res://g/cave.tscn"
var scene = PackedScene.new()
scene.pack(portal)
ResourceSaver.save(scene, "res://g/portal.scn")
portal.free()
var data = Resource.new()
var all = [^"/root/A:b", &"res://g/cave.tscn", PackedStringArray(["res://g/cave.tscn"]), 1 << 40, 0.1, 0.5, Gradient.new()]
for type in range(TYPE_MAX).filter(func(type): return type not in [TYPE_RID, TYPE_CALLABLE, TYPE_SIGNAL]):
	var value = type_convert(null, type)
	if type >= TYPE_PACKED_BYTE_ARRAY: value.resize(301)
	all.append(value)
data.set_meta("all", all)
data.set_meta("art", {"texture": load("res://g/Hero.PNG"), "path": "res://g/Hero.PNG"})
ResourceSaver.save(data, "res://g/data.res", ResourceSaver.FLAG_COMPRESS)"#;

const GAME: &str = r#"extends RefCounted
const Art = preload("Hero.PNG")
const LEVEL = "res://g/levels/%d.tscn"
func play():
	var portal = load("res://g/portal.scn").instantiate()
	var door = load("res://g/door.tscn").instantiate()
	var data = load("res://g/data.res")
	var mod = JSON.parse_string(FileAccess.get_file_as_string("g/mods/mod.json"))
	var paths = [LEVEL % 1, "g/levels/{0}.tscn".format([1]), portal.target, data.get_meta("all")[1], data.get_meta("all")[2][0], data.get_meta("art").path, mod.scene]
	print(paths.map(ResourceLoader.exists), portal.speed(), door.speed(), Art == data.get_meta("art").texture, data.get_meta("all").size())
	portal.free()
	door.free()
"#;

fn a_game_runs_as_before_once_its_files_have_moved(session: &Session) {
    let project = &session.project;
    // When the editor compiles a built-in script, it looks for the script as a file, and for the files that it used before.
    for words in ["(expected type: Script)", "res://g/rules.gd", "depended scripts"] {
        project.expect_error(words);
    }
    session.png("g/Hero.PNG", 1, 1);
    project.write("g/rules.gd", "class_name Rules\nconst SPEED = 3\n").write("g/more.gd", "const MORE = 4\n");
    project.write("g/levels/1.tscn", PLAIN).write("g/boss.tscn", PLAIN).write("g/cave.tscn", PLAIN);
    project.write(
        "g/door.tscn",
        "[gd_scene format=3]\n\n[sub_resource type=\"GDScript\" id=\"a\"]\nscript/source = \"extends Node\n\
         func speed(): return Rules.SPEED\n\"\n\n[node name=\"Door\" type=\"Node\"]\nscript = SubResource(\"a\")\n",
    );
    project.write("g/mods/.gdignore", "").write("g/mods/mod.json", r#"{"scene": "res://g/cave.tscn"}"#);
    project.write("g/intro.dialogue", "Guide: [img]res://G/hero.png[/img]\n");
    printed(session, MAKE_BINARY_FILES);
    project.write("g/game.gd", GAME);
    let play = |script: &str| printed(session, &format!("load(\"res://{script}\").new().play()"));
    let before = play("g/game.gd");
    assert_eq!(before, "[true, true, true, true, true, true, true]73true43");

    let art = ["g/data.res res://g/Hero.PNG", "g/game.gd Hero.PNG", "g/intro.dialogue res://G/hero.png"];
    assert_eq!(users(session, "g/Hero.PNG"), art);
    assert_eq!(users(session, "g/rules.gd"), ["g/door.tscn Rules", "g/portal.scn Rules"]);
    assert_eq!(
        users(session, "g/levels/1.tscn"),
        ["g/game.gd res://g/levels/%d.tscn?", "g/game.gd g/levels/{0}.tscn?"]
    );
    assert_eq!(
        users(session, "g/cave.tscn"),
        ["data.res", "mods/mod.json", "portal.scn"].map(|it| format!("g/{it} res://g/cave.tscn"))
    );
    for file in ["Hero.PNG", "rules.gd", "levels/1.tscn", "cave.tscn", "more.gd", "mods/mod.json"] {
        session.refuses("file_delete", json!({"file_path": format!("g/{file}")}), "in use");
    }
    assert_eq!(session.call("file_references", json!({}))["unused"], json!(["res://g/boss.tscn", "res://g/game.gd"]));
    let trial = json!({"source_path": "g/levels/1.tscn", "dest_path": "g/", "dry_run": true});
    assert_eq!(session.call("file_move", trial)["not_followed"][0]["text"], "res://g/levels/%d.tscn");

    for (from, to) in [
        ("g/cave.tscn", "g/deep/er/cavern.tscn"),
        ("g/Hero.PNG", "art/"),
        ("g/levels", "maps"),
        ("g/mods/mod.json", "mods/"),
        ("g/more.gd", "m.gd"),
        ("g", "game"),
    ] {
        assert_eq!(moved(session, from, to)["not_followed"], json!([]), "{from}");
    }
    assert_eq!(play("game/game.gd"), before);
    assert_eq!(project.read("game/intro.dialogue"), "Guide: [img]res://art/Hero.PNG[/img]\n");
    assert!(project.files()["game/data.res"].starts_with(b"RSCC"));
    session.call(
        "resource_set_properties",
        json!({"resource_path": "game/data.res", "properties": {"resource_name": "Data"}}),
    );
    assert!(project.files()["game/data.res"].starts_with(b"RSCC"));
    assert_eq!(play("game/game.gd"), before);
}

fn a_table_moves_with_its_translations(session: &Session) {
    let project = &session.project;
    session.png("t/coin.png", 1, 1);
    project
        .write("t/ui.csv", "keys,en,fr\nCOIN,[img]res://t/coin.png[/img],Pièce\n")
        .write("t/spare.csv", "keys,en\nA,B\n");
    let tables = ["res://t/ui.en.translation", "res://t/ui.fr.translation"];
    session.call("project_settings_set", json!({"settings": {"internationalization/locale/translations": tables}}));
    assert_eq!(users(session, "t/ui.csv"), tables.map(|table| format!("project.godot {table}")));
    assert_eq!(users(session, "t/coin.png"), ["t/ui.csv res://t/coin.png"]);
    let unused = session.call("file_references", json!({}))["unused"].to_string();
    assert!(
        unused.contains("t/spare.csv") && !unused.contains("t/ui.") && !unused.contains(".translation"),
        "{unused}"
    );
    session.refuses("file_delete", json!({"file_path": "t/ui.csv"}), "project.godot");
    session.refuses("file_move", json!({"source_path": tables[0], "dest_path": "text/"}), "Name res://t/ui.csv");

    moved(session, "t/ui.csv", "text/menus.csv");
    moved(session, "t/coin.png", "art/");
    assert!(!project.files().keys().any(|file| file.starts_with("t/ui.")));
    let said =
        printed(session, "for locale in ['en', 'fr']:\n\tTranslationServer.set_locale(locale)\n\tprint(tr('COIN'))");
    assert_eq!(said.lines().collect::<Vec<_>>(), ["[img]res://art/coin.png[/img]", "Pièce"]);
}

fn presets(include: &str, exclude: &str) -> String {
    format!(
        "[preset.0]\n\nname=\"Linux\"\nplatform=\"Linux\"\nrunnable=true\nexport_filter=\"all_resources\"\n\
         include_filter=\"{include}\"\nexclude_filter=\"{exclude}\"\n\n[preset.0.options]\n\nbinary_format/embed_pck=false\n"
    )
}

#[test]
fn the_open_editor_has_the_export_filters_of_a_move() {
    let mut session = Session::headless();
    session.project.write("dev/cheats.tscn", PLAIN).write("export_presets.cfg", presets("", "dev/*"));
    session.open_editor();
    moved(&session, "dev", "tools");
    let fields = session.person("export_fields()");
    assert!(fields.as_array().unwrap().contains(&json!("tools/*")), "{fields}");
}

fn an_export_has_the_same_files_after_a_move(session: &Session) {
    let project = &session.project;
    project
        .write("dev/cheats.tscn", PLAIN)
        .write("dev/lab.tscn", PLAIN)
        .write("data/items.txt", "")
        .write("menu.tscn", PLAIN);
    project.write("export_presets.cfg", presets("data/*.txt", "*.psd, dev/*"));
    assert_eq!(users(session, "dev/lab.tscn"), ["export_presets.cfg dev/*?"]);
    session.refuses("file_delete", json!({"file_path": "data/items.txt"}), "data/*.txt");
    session.call("file_delete", json!({"file_path": "dev/lab.tscn", "dry_run": true}));

    assert_eq!(moved(session, "dev", "tools")["updated"], json!(["res://export_presets.cfg"]));
    moved(session, "tools/lab.tscn", "lab/");
    moved(session, "data/items.txt", "items.txt");
    assert_eq!(project.read("export_presets.cfg"), presets("data/*.txt, items.txt", "*.psd, tools/*, lab/lab.tscn"));
    assert_eq!(moved(session, "menu.tscn", "tools/")["not_followed"][0]["text"], "tools/*");
}

fn a_folder_moves_whole(session: &Session) {
    let project = &session.project;
    project.write("f/one.tscn", PLAIN);
    fs::create_dir_all(project.root().join("f/empty/inner")).unwrap();
    project.write(
        "project.godot",
        project.read("project.godot") + "\n[file_customization]\n\nfolder_colors={\n\"res://f/\": \"red\"\n}\n",
    );
    assert_eq!(users(session, "f/one.tscn"), [""; 0]);
    assert_eq!(moved(session, "f", "h")["moved"], 1);
    assert!(!project.root().join("f").exists() && project.root().join("h/empty/inner").is_dir());
    assert!(project.read("project.godot").contains("\"res://h/\": \"red\""));
}

#[cfg(unix)]
fn symbolic_links_follow(session: &Session) {
    let project = &session.project;
    let link = |target: &str, path: &str| std::os::unix::fs::symlink(target, project.root().join(path)).unwrap();
    let held = |path: &str| project.root().join(path).read_link().unwrap().display().to_string();
    let script = |own: &str| format!("const OWN = \"res://{own}\"\n");
    project
        .write("s/real/a.gd", script("s/real/a.gd"))
        .write("s/user.gd", "const A = preload(\"res://s/folder/a.gd\")\n");
    link("real/a.gd", "s/twin.gd");
    link("real", "s/folder");
    assert_eq!(users(session, "s/real/a.gd"), ["s/twin.gd res://s/real/a.gd", "s/user.gd res://s/folder/a.gd"]);

    moved(session, "s/folder", "s/door");
    assert_eq!(project.read("s/user.gd"), "const A = preload(\"res://s/door/a.gd\")\n");
    moved(session, "s/real", "s/true");
    assert_eq!([held("s/twin.gd"), held("s/door")], ["true/a.gd", "true"]);
    moved(session, "s/true/a.gd", "s/true/b.gd");
    moved(session, "s/twin.gd", "far/away/");
    assert_eq!(
        (held("far/away/twin.gd"), project.read("s/true/b.gd")),
        ("../../s/true/b.gd".into(), script("s/true/b.gd"))
    );
    assert_eq!(
        printed(session, "print(load('res://s/user.gd').A.OWN, load('res://far/away/twin.gd').OWN)"),
        "res://s/true/b.gd".repeat(2)
    );
}
