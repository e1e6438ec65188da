//! Theatre's rewritten scripts stay out of the game: it prints and saves what it does in plain Godot.

use std::net::TcpListener;
use std::{fs, io, thread};

use theatre_harness::{Project, Value, eventually, json};

use crate::{assert_identical, eval, replay, save};

/// A game prints this last.
const END: &str = "> end";
/// In a clip, each tween that an adapted script has made.
const TWEENS: &str = "SELECT count(DISTINCT object_id) FROM tweens";

const ROOM: &str = r#"[gd_scene format=3]

[ext_resource type="Script" path="res://room.gd" id="1"]

[sub_resource type="GDScript" id="door"]
resource_name = "Door"
script/source = "extends Node2D\nfunc open():\n\tcreate_tween().tween_interval(0.5)\n\treturn \"open\"\n"

[node name="Room" type="Node2D"]
script = ExtResource("1")

[node name="Door" type="Node2D" parent="."]
script = SubResource("door")
"#;

/// The lines that the game has marked with `>`.
fn marked(output: &str) -> Vec<String> {
    output.lines().filter(|line| line.starts_with('>')).map(String::from).collect()
}

/// It runs under a debugger as after F5, where a script that does not compile would stop it for good.
fn printed_by_godot(project: &Project) -> Vec<String> {
    let editor = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("tcp://{}", editor.local_addr().unwrap());
    let game = project.start_godot(&["--headless", "--fixed-fps", "60", "--remote-debug", &address]);
    let mut link = editor.accept().unwrap().0;
    thread::spawn(move || io::copy(&mut link, &mut io::sink()));
    eventually("the game's last line", || Some(marked(&game.output())).filter(|lines| lines.iter().any(|it| it == END)))
}

/// Runs the game in plain Godot, with the addon, and launched. Gives what it prints, the launch's note, and the number of
/// tweens that were recorded.
#[track_caller]
fn run_three_ways(project: &Project) -> (Vec<String>, Value, Value) {
    let (plain, with_addon) = (Project::copy_of(project.root()), Project::copy_of(project.root()));
    let agent = project.agent();
    let note = agent.launch()["note"].take();
    agent.step(5);
    // The launch has imported the project, which the class names need.
    let classes = ".godot/global_script_class_cache.cfg";
    if project.root().join(classes).exists() {
        plain.write(classes, project.read(classes));
        with_addon.write(classes, project.read(classes));
    }
    let expected = printed_by_godot(&plain);
    let logged = agent.sql("SELECT string_agg(message, chr(10) ORDER BY rowid) FROM logs");
    assert_eq!(marked(logged[0][0].as_str().unwrap()), expected, "launched");
    with_addon.cli_text(&["init", "--yes"]);
    assert_eq!(printed_by_godot(&with_addon), expected, "with the addon");
    (expected, note, agent.sql(TWEENS)[0][0].take())
}

fn with_room(main: &str) -> Project {
    let project = Project::scripted(main);
    project.write("room.tscn", ROOM).write("room.gd", "extends Node2D\nconst OWN = preload('res://room.tscn')\n");
    project
}

#[test]
fn nothing_that_a_game_saves_or_reads_has_rewritten_text() {
    let project = with_room(
        "extends Node2D
func tell(what: String, text: String):
    print('> ', what, ' ', 'create_tween' in text, ' ', 'thea' + 'tre' in text.to_lower())
func saved(resource: Resource, path: String, flags := 0):
    ResourceSaver.save(resource, path, flags)
    tell(path, FileAccess.get_file_as_string(path))
func _ready():
    create_tween().tween_interval(1)
    var room = load('res://room.tscn').instantiate()
    add_child(room)
    var door: GDScript = room.get_node('Door').get_script()
    print('> ', room.get_node('Door').open(), door.resource_path, door.resource_name, room.OWN.can_instantiate())
    var packed := PackedScene.new()
    packed.pack(room)
    saved(packed, 'user://level.tscn')
    saved(get_script(), 'user://copy.gd')
    packed.pack(self)
    saved(packed, 'user://bundle.tscn', ResourceSaver.FLAG_BUNDLE_RESOURCES)
    for script in [get_script(), door]:
        print('> ', script.source_code.md5_text(), script.duplicate().source_code.md5_text())
        print('> ', script.get_script_constant_map(), script.get_script_method_list().size())
    print('> ', var_to_bytes_with_objects(door.duplicate()).size())
    DirAccess.open('res://').copy('res://room.tscn', 'user://room.tscn')
    for path in ['res://main.gd', 'res://room.tscn', 'user://room.tscn']:
        print('> ', path, FileAccess.get_md5(path), FileAccess.get_size(path))
    var fresh = ResourceLoader.load('res://room.tscn', '', ResourceLoader.CACHE_MODE_IGNORE).instantiate()
    add_child(fresh)
    print('> ', fresh.get_node('Door').open(), fresh.get_node('Door').get_script().source_code == door.source_code)
    print('> end')
",
    );
    let (printed, note, tweens) = run_three_ways(&project);
    assert_eq!(printed[1], "> user://level.tscn true false");
    assert_eq!(json!([note, tweens]), json!([null, 3]), "each of the scripts was adapted");
}

#[test]
fn the_project_folder_answers_as_it_does_without_theatre() {
    let project = with_room(
        "extends Node2D
func _ready():
    create_tween().tween_interval(1)
    print('> ', DirAccess.open('res://').make_dir_recursive('res://cache/maps'), DirAccess.open('res://cache/maps') != null)
    DirAccess.remove_absolute('res://data/old.txt')
    ResourceSaver.save(Gradient.new(), 'res://data/new.tres')
    print('> ', FileAccess.file_exists('res://data/old.txt'), ResourceLoader.list_directory('res://data'))
    var room = load('res://room.tscn').instantiate()
    room.position.x = 50
    var packed := PackedScene.new()
    packed.pack(room)
    room.free()
    ResourceSaver.save(packed, 'res://room.tscn')
    room = ResourceLoader.load('res://room.tscn', '', ResourceLoader.CACHE_MODE_IGNORE).instantiate()
    print('> ', room.position.x)
    room.free()
    FileAccess.open('res://edited.gd', FileAccess.WRITE).store_string('static func which(): return \"edited\"')
    print('> ', load('res://edited.gd').which())
    FileAccess.open('user://patch.gd', FileAccess.WRITE).store_string('static func which(): return \"patched\"')
    var packer := PCKPacker.new()
    packer.pck_start('user://dlc.pck')
    packer.add_file('res://patched.gd', 'user://patch.gd')
    packer.add_file('res://dlc/patch.gd', 'user://patch.gd')
    packer.flush()
    ProjectSettings.load_resource_pack('user://dlc.pck')
    print('> ', DirAccess.get_files_at('res://dlc'), load('res://user.gd').Patched.which())
    print('> end')
",
    );
    let old = "static func which(): return Time.get_ticks_msec()";
    project.write("data/old.txt", "old").write("edited.gd", old).write("patched.gd", old);
    project.write("user.gd", "const Patched = preload('res://patched.gd')");
    let expected = ["> 0true", "> false[\"new.tres\"]", "> 50.0", "> edited", "> [\"patch.gd\"]patched", END];
    assert_eq!(run_three_ways(&project).0, expected);
}

#[test]
fn scripts_load_in_their_own_order_and_initialize_once_however_they_are_reached() {
    let project = with_room(
        "extends Node2D
func _ready():
    print('> ready')
    var kid := Kid.new()
    add_child(kid)
    print('> ', kid.act(), Kid.SCENE.can_instantiate(), Rules.began >= 0)
    ResourceLoader.load_threaded_request('res://late.gd')
    ResourceLoader.load_threaded_get('res://late.gd').act(self)
    for name in ['room', 'hall']:
        ResourceLoader.load_threaded_request('res://%s.tscn' % name, '', name == 'hall')
        add_child(ResourceLoader.load_threaded_get('res://%s.tscn' % name).instantiate())
    print('> ', $Room.OWN.can_instantiate(), $Room/Door.has_method('open'), $Hall/Door.open())
    add_child(ResourceLoader.load('res://cellar.tscn', '', ResourceLoader.CACHE_MODE_IGNORE).instantiate())
    print('> ', $Cellar.OWN.can_instantiate(), $Cellar/Door.open())
    ResourceLoader.load('res://fresh.gd', '', ResourceLoader.CACHE_MODE_IGNORE).act(self)
    print('> end')
",
    );
    let says = |name: &str| format!("static func _static_init():\n\tprint('> static {name}')\n");
    let acts = |name| format!("{}static func act(node):\n\tnode.create_tween().tween_interval(1)\n", says(name));
    let base = "class_name Base extends Node\nconst SCENE = preload('res://prop.tscn')\nclass Part:\n\tvar size := 2\n\
                \tfunc act(node: Node):\n\t\tnode.create_tween().tween_interval(1)\n\t\treturn size + Kid.extra\n";
    let kid = "class_name Kid extends Base\nstatic var extra := 3\nclass Limb extends Base.Part:\n\tvar length := 4\n\
               func act():\n\tcreate_tween().tween_interval(1)\n\treturn Limb.new().act(self) + Limb.new().length\n";
    let rules =
        "extends Node\nvar began := Time.get_ticks_msec()\nfunc _ready():\n\tcreate_tween().tween_interval(1)\n";
    project
        .write("base.gd", format!("{base}{}", says("base")))
        .write("kid.gd", format!("{kid}{}", says("kid")))
        .write("rules.gd", format!("{rules}{}", says("rules")))
        .write("prop.gd", format!("extends Node2D\n{}", acts("prop")))
        .write("prop.tscn", project.read("main.tscn").replace("main.gd", "prop.gd"))
        .write("hall.tscn", ROOM.replace("room", "hall").replace("Room", "Hall"))
        .write("hall.gd", "extends Node2D")
        .write("cellar.tscn", ROOM.replace("room", "cellar").replace("Room", "Cellar"))
        .write("cellar.gd", project.read("room.gd").replace("room", "cellar"))
        .write("late.gd", acts("late"))
        .write("fresh.gd", acts("fresh"))
        .write("unused.gd", acts("unused"))
        .write("broken.gd", "func f(): create_tween(")
        .write("project.godot", project.read("project.godot") + "[autoload]\nRules=\"*res://rules.gd\"\n");
    let (printed, note, tweens) = run_three_ways(&project);
    assert_eq!(printed.iter().filter(|line| line.starts_with("> static")).count(), 6, "{printed:?}");
    assert_eq!(json!([note, tweens]), json!([null, 7]));
}

#[test]
fn valid_scripts_of_unusual_forms_are_adapted() {
    let project = Project::scripted(
        "extends Node2D
class Deck:
    func _init(_dice: RandomNumberGenerator): pass
    func randomize() -> void: print('> shuffled')
signal won
var dice := RandomNumberGenerator.new()
var rolled := 0
func _ready():
    won.connect(func():
        print('> won')
        %Hud/Label.create_tween().tween_interval(1)
    )
    won.emit()
    var tween := $'Game Over'/Label.create_tween()
    tween.tween_interval(1)
    ResourceLoader.load_threaded_get_status('res://main.tscn')
    var deck := Deck.new(RandomNumberGenerator.new())
    deck.randomize()
    dice.randomize()
    rolled = dice.randi()
    print('> end')
func never_called(target):
    var tween: Tween = target.create_tween().tween_property(target, 'modulate', Color.RED, 0.1)
    tween.play()
",
    );
    let nodes = "[node name=\"Hud\" type=\"Node\" parent=\".\"]\nunique_name_in_owner = true\n\
                 [node name=\"Label\" type=\"Node\" parent=\"Hud\"]\n[node name=\"Game Over\" type=\"Node\" parent=\".\"]\n\
                 [node name=\"Label\" type=\"Node\" parent=\"Game Over\"]\n";
    let strict = ["standalone_expression", "standalone_ternary", "incompatible_ternary"];
    let strict = strict.map(|warning| format!("gdscript/warnings/{warning}=2\n")).concat();
    project.write("main.tscn", project.read("main.tscn") + nodes);
    project.write("project.godot", project.read("project.godot") + "[debug]\n" + &strict);
    let (printed, note, tweens) = run_three_ways(&project);
    assert_eq!(json!([printed, note, tweens]), json!([["> won", "> shuffled", END], null, 2]));

    let agent = project.agent();
    agent.launch();
    agent.step(5);
    assert_identical(&replay(&agent, "run", json!({"clip_id": save(&agent)})));
}

#[test]
fn a_script_that_does_not_compile_once_adapted_runs_as_it_was_written() {
    let project = with_room(
        "extends Node2D
func _ready():
    create_tween().tween_interval(1)
    print('> ', load('res://clock.gd').new().read())
    var room = load('res://room.tscn').instantiate()
    add_child(room)
    print('> ', room.get_node('Door').open())
    print('> end')
",
    );
    // The name of Theatre's class means something else in both.
    let clock = "const ROOM: PackedScene = preload('res://main.tscn')\n\
                 func read(TheatreOutside := 1): return Time.get_ticks_msec() >= 0 and ROOM.can_instantiate()";
    project.write("clock.gd", clock).write("room.tscn", ROOM.replace("open()", "open(TheatreOutside := 1)"));
    let (printed, note, tweens) = run_three_ways(&project);
    assert_eq!(json!([printed, tweens]), json!([["> true", "> open", END], 1]));
    let note = note.as_str().unwrap();
    let said = ["res://clock.gd", "res://room.tscn::door"].map(|path| format!("{path} runs as it was written"));
    assert!(said.iter().all(|said| note.contains(said)) && !note.contains("main.gd"), "{note}");

    let agent = project.agent();
    assert_eq!(agent.launch()["note"], note, "the second start, which checks less, says the same");
    let doubts = agent.sql("SELECT array_to_string(replay_doubts, ' ') FROM clip");
    assert_eq!(doubts, json!([[note]]));
}

#[test]
fn a_script_that_runs_unadapted_keeps_its_guards() {
    let project = Project::scripted(
        "extends Node
func _ready():
    write(OS.get_environment('BESIDE'))
func write(path: String, TheatreOutside := 1):
    var file := FileAccess.open(path, FileAccess.WRITE)
    if file:
        file.store_64(Time.get_ticks_msec())
",
    );
    let beside = project.scratch().join("beside.txt");
    let agent = project.set_env("THEATRE_NO_SANDBOX", "1").set_env("BESIDE", &beside).agent();
    assert!(agent.launch()["note"].as_str().unwrap().contains("res://main.gd runs as it was written"));
    let replayed = replay(&agent, "run", json!({"clip_id": save(&agent)}));
    assert_eq!(replayed["outside"][0]["action"], "blocked", "{replayed}");
    assert!(!fs::exists(beside).unwrap());
}

#[test]
fn a_script_that_theatre_cannot_parse_runs_and_is_named_as_unguarded() {
    // Godot accepts an expression that is longer than Theatre's parser allows.
    let project = Project::scripted(&format!(
        "extends Node
var began := Time.get_ticks_msec() * 0
func _ready():
    FileAccess.open(OS.get_environment('BESIDE'), FileAccess.WRITE)
var total = {}
",
        ["1"; 450].join(" + ")
    ));
    let beside = project.scratch().join("beside.txt");
    let agent = project.set_env("THEATRE_NO_SANDBOX", "1").set_env("BESIDE", &beside).agent();
    assert!(agent.launch()["note"].as_str().unwrap().contains("res://main.gd runs as it was written"));
    assert_eq!(eval(&agent, "total"), 450);
    let replayed = replay(&agent, "run", json!({"clip_id": save(&agent)}));
    let unguarded = replayed["outside"].as_array().unwrap().iter().find(|it| it["action"] == "unguarded");
    assert_eq!(unguarded.map(|it| &it["target"]), Some(&json!("res://main.gd")), "{replayed}");
}

#[test]
fn a_traced_game_has_its_own_files_and_probes_in_its_built_in_scripts() {
    let project = with_room(
        "extends Node2D
var seen := []
func _physics_process(_delta):
    if Engine.get_physics_frames() == 3:
        var room = load('res://room.tscn').instantiate()
        add_child(room)
        seen = [room.get_node('Door').open(), get_script().source_code.length(), FileAccess.get_size('res://main.gd')]
        seen.append(DirAccess.make_dir_recursive_absolute('res://cache/maps'))
",
    );
    let agent = project.agent();
    agent.launch();
    agent.step(6);
    let (size, clip_id) = (project.read("main.gd").len(), save(&agent));
    assert_eq!(eval(&agent, "seen"), json!(["open", size, size, 0]));
    let traced = agent.call("trace", json!({"action": "calls", "function": "open", "clip_id": clip_id}));
    assert!(traced["calls"].to_string().contains("res://room.tscn::door"), "{traced}");
    assert_identical(&traced);
}
