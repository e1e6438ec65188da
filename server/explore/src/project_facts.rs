//! What the explorer learns from a project's scripts before it plays. Only the engine's own names mean anything here.
#![allow(clippy::mutable_key_type, reason = "A syntax node hashes by its identity, which never changes.")]

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;
use theatre_core::data_flow::{is_engine_name, members_that_receive, uses_of};
use theatre_gdscript::{Index, Node, Script, Syntax};
use theatre_schema::observation::NonFiniteValue;
use theatre_schema::player_selector;

const POSITION_PROPERTIES: [&str; 4] = ["position", "global_position", "transform", "global_transform"];
const MOVE_METHODS: [&str; 6] =
    ["translate", "global_translate", "translate_object_local", "move_local_x", "set_position", "set_global_position"];
const FLOOR_NAMES: [&str; 5] = ["is_on_floor", "is_on_floor_only", "get_gravity", "get_total_gravity", "total_gravity"];
const CLICK_NAMES: [&str; 5] = [
    "InputEventMouseButton",
    "is_mouse_button_pressed",
    "get_mouse_position",
    "get_global_mouse_position",
    "get_local_mouse_position",
];

#[derive(Debug, Default, PartialEq)]
pub struct ProjectFacts {
    pub(crate) scripts: Vec<player_selector::Script>,
    /// Every string literal, because any of them may name an input action.
    pub(crate) strings: BTreeSet<String>,
    /// The `KEY_` constants that the scripts use, without that prefix.
    pub(crate) keys: BTreeSet<String>,
    pub(crate) reads_clicks: bool,
    pub(crate) reads_mouse_motion: bool,
    /// The member variables, by script and name, in which the code stores `INF` (first list) or `NAN` (second list).
    non_finite_members: [Vec<(String, String)>; 2],
}

impl ProjectFacts {
    pub fn of(index: &Index) -> Self {
        let uses = |name: &str| index.nodes_named(name).any(|node| is_engine_name(index, node));
        // The name in `event is InputEventMouseButton` is a type, which has no `name`.
        let uses_type = |name: &str| index.nodes().any(|node| node.text() == name && node.syntax() == Syntax::Type);
        let key_of =
            |node: Node| node.name()?.strip_prefix("KEY_").filter(|_| is_engine_name(index, node)).map(str::to_owned);
        let input_reads = input_reads(index);
        Self {
            scripts: index.scripts().filter_map(|script| describe(index, script, &input_reads)).collect(),
            strings: index.nodes().filter_map(Node::as_string).collect(),
            keys: index.nodes().filter_map(key_of).collect(),
            reads_clicks: CLICK_NAMES.into_iter().any(uses) || uses_type(CLICK_NAMES[0]),
            reads_mouse_motion: uses("InputEventMouseMotion") || uses_type("InputEventMouseMotion"),
            non_finite_members: ["INF", "NAN"].map(|constant| members_that_receive(index, constant)),
        }
    }

    /// Whether the code stores this value in this variable on purpose.
    pub(crate) fn assigns(&self, value: &NonFiniteValue) -> bool {
        // The engine gives no path for an inner class, so its variables match by name alone.
        let is_own = |script: &String| value.scripts.iter().any(|listed| listed == script || listed.is_empty());
        let mut members = self.non_finite_members[usize::from(value.is_nan)].iter();
        members.any(|(script, name)| *name == value.property && is_own(script))
    }
}

/// The calls that poll `Input`, and the calls of the functions that contain those.
fn input_reads(index: &Index) -> FxHashSet<Node<'_>> {
    let singletons = index.nodes_named("Input").filter(|node| is_engine_name(index, *node));
    let calls = singletons.filter_map(|node| node.parent()?.as_call());
    let polls: Vec<_> = calls.filter(|call| call.name.starts_with("is_") || call.name.starts_with("get_")).collect();
    let helpers: FxHashSet<_> = polls.iter().filter_map(|call| call.node.enclosing_member()).collect();
    helpers.into_iter().flat_map(|helper| uses_of(index, helper)).chain(polls.iter().map(|call| call.node)).collect()
}

/// Returns `None` for a script that has no bearing on which node is the player.
fn describe(index: &Index, script: &Script, input_reads: &FxHashSet<Node>) -> Option<player_selector::Script> {
    // An inner class runs on other objects than the script's own node.
    let any = |test: &dyn Fn(Node) -> bool| {
        script.nodes().any(|node| test(node) && node.enclosing_class() == Some(script.root()))
    };
    let is_one_of = |node: Node, names: &[&str]| {
        node.name().is_some_and(|name| names.contains(&name)) && is_engine_name(index, node)
    };
    let is_self = |node: Node| node.syntax() == Syntax::SelfObject;
    let moves_self = |node: Node| {
        let moves =
            is_one_of(node, &MOVE_METHODS) || is_one_of(node, &POSITION_PROPERTIES) && node.written_by().is_some();
        let tweens = is_one_of(node, &["tween_property"]) && node.children().nth(1).is_some_and(is_self);
        tweens || moves && node.receiver().is_none_or(is_self)
    };
    let (reads_input, moves_itself) = (any(&|node| input_reads.contains(&node)), any(&moves_self));
    let uses_floor = any(&|node| is_one_of(node, &FLOOR_NAMES));
    let described = player_selector::Script { path: script.path().into(), reads_input, moves_itself, uses_floor };
    (reads_input || moves_itself || uses_floor).then_some(described)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    impl ProjectFacts {
        pub(crate) fn of_scripts(scripts: &[(&str, &str)]) -> Self {
            Self::of(&Index::new(scripts.iter().map(|(name, text)| (format!("res://{name}"), *text))))
        }
    }

    /// Whether a script reads input, moves its node and uses the floor.
    fn traits(body: &str) -> [bool; 3] {
        let helper = "class_name Pad\nstatic func way():\n\treturn Input.get_axis('a', 'b')\n";
        let facts = ProjectFacts::of_scripts(&[("a.gd", &format!("extends Node2D\n{body}\n")), ("pad.gd", helper)]);
        let script = facts.scripts.iter().find(|script| script.path == "res://a.gd");
        script.map_or([false; 3], |script| [script.reads_input, script.moves_itself, script.uses_floor])
    }

    #[test]
    fn a_script_is_described_by_the_engine_calls_that_it_makes() {
        assert_eq!(traits("func f():\n\tposition.x += Input.get_axis('a', 'b')"), [true, true, false]);
        assert_eq!(traits("func f(b):\n\tif b.is_on_floor(): b.position.x += Pad.way()"), [true, false, true]);
        assert_eq!(traits("func f():\n\tcreate_tween().tween_property(self, 'position', 1, 1)"), [false, true, false]);
        assert_eq!(traits("func f():\n\tInput.set_mouse_mode(0)"), [false; 3]);
        assert_eq!(traits("func get_input(position):\n\tposition = 'gravity' # Input.get_axis()"), [false; 3]);
        assert_eq!(traits("class Inner:\n\tfunc f():\n\t\tInput.get_axis('a', 'b')"), [false; 3]);
    }

    #[test]
    fn infinity_is_intended_only_in_the_variables_that_the_code_stores_it_in() {
        let script = "extends Node\nconst FAR = INF\nvar INFO = 1\nvar best = 0.0\nvar found = 0.0\nvar corner\nvar ratio = 0.0\n\
            var is_far = false\nfunc search():\n\tvar least = -INF\n\treturn least\n\
            func f():\n\tbest = FAR\n\tfound = search()\n\tcorner.x = NAN\n\tratio = INFO / 0.0\n\tis_far = ratio == INF\n";
        let [infinite, nan] = ProjectFacts::of_scripts(&[("a.gd", script)]).non_finite_members;
        assert_eq!(Vec::from_iter(infinite.iter().map(|(_, name)| name)), ["FAR", "best", "found"]);
        assert_eq!(nan, [("res://a.gd".into(), "corner".into())]);
    }

    fn names() -> impl Strategy<Value = String> {
        let misleading =
            ["player", "jump", "gravity", "INFO", "get_input", "KEY_A", "is_on_floor", "my_mouse_position"];
        prop_oneof![prop::sample::select(misleading.to_vec()).prop_map(String::from), "x[a-zA-Z_]{1,8}"]
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 64, ..ProptestConfig::default() })]

        #[test]
        fn renaming_and_commenting_change_no_fact(member in names(), function in names(), local in names(), comment in names()) {
            prop_assume!(member != function && local != member && local != function);
            let facts = |member: &str, function: &str, local: &str, comment: &str| ProjectFacts::of_scripts(&[("a.gd", &format!(
                "extends CharacterBody2D\nvar {member} = 1.0 # {comment} INF Input.get_axis() \"ui_up\"\n\
                 func {function}({local}):\n\treturn {local} / {member}\n\
                 func _process(_delta):\n\tif Input.is_key_pressed(KEY_W): position.x += {function}({member})\n"
            ))]);
            prop_assert_eq!(facts(&member, &function, &local, &comment), facts("a", "b", "c", ""));
        }
    }
}
