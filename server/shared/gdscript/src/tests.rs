use std::mem::discriminant;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::*;

/// Writes a node as nested brackets, with each leaf as its text.
fn shape(node: Node) -> String {
    assert_ne!(node.syntax(), Syntax::Incomplete, "{node:?}");
    let children: Vec<_> = node.children().map(shape).collect();
    if children.is_empty() { node.text().into() } else { format!("[{}]", children.join(" ")) }
}

fn shape_of_statements(source: &str) -> String {
    let script = Script::from_statements(source);
    assert_eq!(script.error(), None, "{source}");
    shape(script.root())
}

#[test]
fn statements_and_expressions_have_their_parts_as_children() {
    for (source, expected) in [
        ("a.b(c, 1).d[0] += -x ** 2", "[[[[[a c 1]] 0] [[x 2]]]]"),
        ("a %b\n%C/D.e()", "[[[a b]] [[%C/D]]]"),
        ("var f = func():\n\tpass\nif a:\n\tb\nelse: c", "[[[[pass]]] [a [[b]] [[[c]]]]]"),
        ("f(func():\n\t\ta(),\n\tfunc():\n\t\treturn)", "[[[[[[a()]]] [[return]]]]]"),
        ("f(func():\n\tmatch (a) + 1:\n\t\t1, 2: pass\n)", "[[[[[[[[a] 1] [1 2 [pass]]]]]]]]"),
        ("a = 'one\ntwo' \\\n# why\n + b", "[[a ['one\ntwo' b]]]"),
    ] {
        assert_eq!(shape_of_statements(source), expected, "{source}");
    }
}

#[test]
fn broken_code_names_its_line_and_keeps_the_functions_after_it() {
    for (broken, line) in [("a(1,", 3), ("a b", 2), ("a)", 2), ("var s = 'open", 2), ("if a", 2), ("a = [1)", 2)] {
        let script = Script::new("", format!("func first():\n\t{broken}\nfunc second():\n\tpass\n"));
        assert_eq!(script.error().map(|error| error.line), Some(line), "{broken}");
        assert!(script.root().member("second").is_some(), "{broken}");
    }
}

#[test]
fn a_node_path_may_have_a_generated_name() {
    for (source, path) in
        [("$A/@Node@2.x", "A/@Node@2"), ("$Slots/1.x", "Slots/1"), ("%A/'b c'.x", "%A/b c"), ("$/root/A.x", "/root/A")]
    {
        let script = Script::from_statements(source);
        assert_eq!(script.expression().and_then(Node::receiver).map(Node::syntax), Some(Syntax::GetNode(path.into())));
    }
}

#[test]
fn deep_nesting_is_an_error_and_fits_a_small_stack() {
    let parse_all = || {
        for unit in
            ["(", "[", "-", "not ", "a.", "a + ", "a if b else ", "f(func(): ", "func(): ", "if a: ", "a[0]", "a = "]
        {
            let script = Script::from_statements(unit.repeat(20_000) + "a");
            assert!(script.error().is_some(), "{unit}");
        }
        let stairs: String = (0..2000).map(|depth| format!("{}if a:\n", " ".repeat(depth))).collect();
        assert!(Script::from_statements(stairs).error().is_some());
        assert_eq!(Script::from_statements(format!("[{}]", "-a.b(1), ".repeat(5000))).error(), None);
    };
    std::thread::Builder::new().stack_size(512 * 1024).spawn(parse_all).unwrap().join().unwrap();
}

const PLAYER: &str = r#"extends "base.gd"
const Bullet = preload("uid://b")
const GROUP = &"heroes"
enum Mode { IDLE }
var timer := Timer.new()
var items: Array[Item]
var loose = Item.new()
var fixed = Item.new()
class Item:
	var weight: float
	func heavier(loose) -> Item:
		return [loose, GROUP, timer]
func run(speed: int, other):
	var shot = Bullet.new()
	for item in items:
		loose = item.heavier(speed).weight
	match other:
		[var first]: print(first, health, Game.score, shot.power, other.power, Input.mouse_mode, Base, Mode.IDLE)
	timer.start(func(): return speed + fixed.weight + loose.weight)
"#;

fn project(player: &str) -> Index {
    let game = "[gd_scene]\n[sub_resource type=\"GDScript\" id=\"s\"]\nscript/source = \"extends Node\nvar score := 0\"\n\
                [node name=\"Game\" type=\"Node\"]\nscript = SubResource(\"s\")\n";
    Index::new([
        ("res://project.godot", "[autoload]\nGame=\"*res://game.tscn\"\n"),
        ("res://game.tscn", game),
        ("res://base.gd", "class_name Base extends Node2D\nvar health: int\n"),
        ("res://bullet.gd", "var power := 1.0\n"),
        ("res://bullet.gd.uid", "uid://b\n"),
        ("res://player.gd", player),
    ])
}

/// What the last reference with this text in the player refers to, and its type.
fn describe(index: &Index, text: &str) -> String {
    let node =
        index.script("res://player.gd").unwrap().nodes().filter(|it| it.is_reference() && it.text() == text).last();
    let (definition, of_type) = (index.definition(node.unwrap()), index.type_of(node.unwrap()));
    let kind = format!("{definition:?}").split('(').next().unwrap().to_owned();
    let place = definition.declaration().map_or(String::new(), |node| format!(" {node}"));
    match of_type {
        Some(Type::Engine(name)) => format!("{kind}{place}, {name}"),
        Some(Type::Class(class)) => format!("{kind}{place}, class at {class}"),
        None => format!("{kind}{place}"),
    }
}

#[test]
fn names_are_resolved_and_typed() {
    let index = project(PLAYER);
    for (text, expected) in [
        ("speed", "Parameter res://player.gd:13, int"),
        ("first", "Local res://player.gd:18"),
        ("item", "Local res://player.gd:15, class at res://player.gd:9"),
        ("item.heavier(speed).weight", "Member res://player.gd:10, float"),
        ("timer", "Member res://player.gd:5, Timer"),
        ("GROUP", "Member res://player.gd:3, StringName"),
        ("health", "Inherited res://base.gd:2, int"),
        ("Base", "GlobalClass res://base.gd:1, class at res://base.gd:1"),
        ("Game", "Autoload, class at res://game.tscn::s:1"),
        ("Game.score", "Member res://game.tscn::s:2, int"),
        ("shot.power", "Member res://bullet.gd:1, float"),
        ("fixed.weight", "Member res://player.gd:10, float"),
        ("loose.weight", "Unknown"),
        ("other.power", "Unknown"),
        ("Input.mouse_mode", "Engine"),
        ("Mode.IDLE", "Member res://player.gd:4, int"),
    ] {
        assert_eq!(describe(&index, text), expected, "{text}");
    }
    let player = index.script("res://player.gd").unwrap().root();
    assert_eq!(index.engine_type(Type::Class(player)), Some("Node2D"));
    let timer_in_item = player.member("Item").unwrap().descendants().find(|it| it.name() == Some("timer"));
    assert_eq!(index.definition(timer_in_item.unwrap()), Definition::Engine);
    assert_eq!(
        index.nodes_named("loose").filter_map(Node::written_by).map(|it| it.node.line()).collect::<Vec<_>>(),
        [16]
    );
    assert_eq!(index.constant_string(index.nodes_named("GROUP").last().unwrap()).as_deref(), Some("heroes"));
}

#[test]
fn definitions_that_form_a_circle_are_unknown() {
    let index = Index::new([("res://a.gd", "class_name A extends A\nconst B = C\nconst C = B\nvar d = e")]);
    let last = |name| index.nodes_named(name).filter(|node| node.is_reference()).last().unwrap();
    assert_eq!((index.type_of(last("B")), index.constant_string(last("B"))), (None, None));
    assert_eq!(index.definition(last("e")), Definition::Unknown);
}

/// Everything that the index says about the player, without names and positions.
fn facts(player: &str) -> Vec<String> {
    let index = project(player);
    let script = index.script("res://player.gd").unwrap();
    assert_eq!(script.error(), None, "{player}");
    let place = |node: Node| format!("{}#{}", node.script().path(), node.id());
    let fact = |node: Node| {
        let definition = node.is_reference().then(|| index.definition(node));
        let of_type = index.type_of(node).map(|it| match it {
            Type::Engine(name) => name.to_owned(),
            Type::Class(class) => place(class),
        });
        let declaration = definition.map(|it| (discriminant(&it), it.declaration().map(place)));
        format!(
            "{:?}",
            (discriminant(&node.syntax()), node.parent().map(place), node.as_string(), declaration, of_type)
        )
    };
    script.nodes().map(fact).collect()
}

const AWKWARD: &str = include_str!("../../../../tests/process/awkward_syntax.txt");

/// Asks everything of every node, to find a panic.
fn ask_everything(script: &Script) {
    let index = Index::default();
    script.tokens().for_each(|token| drop((token.literal(), token.node_path())));
    for node in script.nodes() {
        assert!(node.children().all(|child| child.parent() == Some(node) && node.range().end >= child.range().end));
        drop((node.syntax(), node.text_on_one_line(), node.own_nodes().count(), node.annotations(), node.written_by()));
        let _ = (index.definition(node), index.type_of(node));
    }
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn no_text_panics(
        source in r#"(func|var |class |match |if |else|extends |get|\n\t|\n|[a1ré.,:;=@ "'\\#$%&(\[{}\])\r-]){0,30}"#
    ) {
        ask_everything(&Script::new("", &source));
        ask_everything(&Script::from_statements(source));
    }

    #[test]
    fn no_damaged_script_panics(start in 0..AWKWARD.len(), length in 0..40usize) {
        let mut bytes = AWKWARD.as_bytes().to_vec();
        bytes.drain(start..AWKWARD.len().min(start + length));
        ask_everything(&Script::new("", String::from_utf8_lossy(&bytes)));
    }

    #[test]
    fn renaming_a_variable_changes_nothing_else(
        old in prop::sample::select(&["speed", "other", "shot", "item", "items", "first", "timer", "loose", "weight"][..]),
        new in "(get_input|INFO|func_|match_|set_|é|_)[a-z]{1,3}9",
    ) {
        let mut renamed = PLAYER.to_owned();
        for token in Script::new("", PLAYER).tokens().rev().filter(|token| token.text == old) {
            renamed.replace_range(token.range(), &new);
        }
        prop_assert_eq!(facts(&renamed), facts(PLAYER));
    }

    #[test]
    fn comments_line_endings_and_a_byte_order_mark_change_nothing(
        source in prop::sample::select(&[PLAYER, AWKWARD][..]),
        comments in prop::collection::vec((any::<prop::sample::Index>(), r#"(\n|\n\t\t\t)? #(func |class_name X|[ "'(\\:a]){0,6}"#), 0..6),
        has_crlf: bool,
        has_mark: bool,
    ) {
        let mut changed = source.replace("\r\n", "\n");
        for (place, comment) in comments {
            let script = Script::new("", &changed);
            let last_on_line = script.tokens().filter(|token| changed[token.range().end..].starts_with('\n'));
            let ends: Vec<_> = last_on_line.map(|token| token.range().end).collect();
            changed.insert_str(*place.get(&ends), &comment);
        }
        let changed = changed.replace('\n', if has_crlf { "\r\n" } else { "\n" });
        prop_assert_eq!(facts(&format!("{}{changed}", if has_mark { "\u{feff}" } else { "" })), facts(source));
    }
}

#[test]
fn a_header_ends_at_the_colon_before_its_body() {
    let script = Script::from_statements("for i: int in a.b.c(): # Why.\n\td.e(i)");
    assert_eq!(script.node(1).header_on_one_line(), "for i: int in a.b.c()");
}
