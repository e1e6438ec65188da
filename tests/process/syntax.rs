//! Theatre's parser of GDScript, checked against the engine's.

use theatre_gdscript::{Node, Script, Syntax};
use theatre_harness::{Project, Value, json, read_scripts, repository, tool};

const AWKWARD: &str = include_str!("awkward_syntax.txt");

/// The lines that the engine prints for a script that extends `SceneTree`.
fn run(source: &str) -> Vec<String> {
    let project = Project::blank();
    project.write("awkward.gd", source);
    let arguments = ["--headless", "--no-header", "--quit-after", "2", "--script", "awkward.gd"];
    let output = project.program(tool("godot")).args(arguments).output().unwrap();
    assert_eq!(String::from_utf8_lossy(&output.stderr), "", "{source}");
    String::from_utf8_lossy(&output.stdout).lines().map(String::from).collect()
}

/// The node's text with every operation in parentheses, and every node path as a call of `get_node`.
fn explicit(node: Node) -> String {
    let (source, mut text, mut end) = (node.script().source(), String::new(), node.range().start);
    for child in node.children() {
        text += &source[end..child.range().start];
        text += &explicit(child);
        end = child.range().end;
    }
    text += &source[end..node.range().end];
    match node.syntax() {
        Syntax::Incomplete => panic!("{node:?} is incomplete"),
        Syntax::GetNode(path) => format!("get_node({path:?})"),
        Syntax::Unary { .. } | Syntax::Binary { .. } | Syntax::Ternary { .. } => format!("({text})"),
        Syntax::Cast { .. } | Syntax::TypeTest { .. } => format!("({text})"),
        _ => text,
    }
}

#[test]
fn awkward_syntax_is_read_as_the_engine_reads_it() {
    let script = Script::new("res://awkward.gd", AWKWARD);
    assert_eq!(script.error(), None);
    let printed = run(AWKWARD);
    assert_eq!(printed.len(), 6, "{printed:?}");
    assert_eq!(run(&explicit(script.root())), printed);

    let strings = script.root().member("strings").unwrap().descendants().filter_map(Node::as_string);
    let of_engine: Value = printed[5].strip_prefix("strings ").unwrap().parse().unwrap();
    assert_eq!(json!(strings.collect::<Vec<_>>()), of_engine);
}

#[test]
fn every_script_of_the_test_games_and_the_addons_is_read() {
    for folder in ["tests/games", "addons"] {
        let index = read_scripts(&repository().join(folder));
        assert!(index.scripts().count() > 0, "{folder}");
        assert_eq!(Vec::from_iter(index.scripts_with_errors().map(|script| (script.path(), script.error()))), []);
        assert_eq!(index.nodes().find(|node| node.syntax() == Syntax::Incomplete), None);
    }
}

const DECLARATIONS: &str = "extends Node
const LATE = &'late'
static  var plain := 1
static var computed: int:
\tget: return count_read()
static var reads := 0
var named: int: get = count_read
static func count_read() -> int:
\treads += 1
\treturn reads
func _ready():
\tadd_child(Timer.new()) # res://.notes/todo.txt
func _physics_process(_delta):
\tif Engine.get_physics_frames() == 7: add_to_group(LATE)
";

#[test]
fn the_recorder_and_expressions_go_by_the_code_and_not_by_its_spelling() {
    let project = Project::scripted(DECLARATIONS);
    project.write(".notes/todo.txt", "");
    let agent = project.agent();
    agent.launch();
    agent.step(10);
    let value = |expression: &str| {
        agent.call("game_step", json!({"frames": 1, "sample": [expression]}))["samples"][expression]["value"].take()
    };
    let generated_name = value("str(get_child(0).name)");
    assert_eq!(value(&format!("${}.wait_time", generated_name.as_str().unwrap())), 1.0);
    assert_eq!(value("reads == 0 # The recorder runs no getter.\n|| $Missing.x"), true);

    let script = "return FileAccess.file_exists('res://.notes/todo.txt')";
    assert_eq!(agent.call("spatial_action", json!({"action": "eval", "script": script}))["details"]["value"], false);

    assert_eq!(agent.sql("SELECT DISTINCT name FROM static_values ORDER BY name"), json!([["plain"], ["reads"]]));
    assert_eq!(agent.sql("SELECT frame FROM group_members WHERE name = 'late'"), json!([[7]]));
}
