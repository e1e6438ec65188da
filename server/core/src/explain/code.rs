//! Answers the checks' questions about the project's scripts, from the syntax trees in the index.

use std::collections::{HashMap, HashSet};
use std::fmt::{self, Display};
use std::sync::LazyLock;

use heck::ToUpperCamelCase;
use regex::Regex;
use serde_json::{Value, json};
use theatre_gdscript::{Call, Definition, FunctionKind, Index, Node as Expression, Syntax, Type};
use theatre_storage::store::is_theatres_addon;

use crate::data_flow::passed_arguments;
use crate::world::Node;

/// The methods that read input actions, each with the positions of the arguments that name an action.
const ACTION_READS: [(&str, &[usize]); 12] = [
    ("is_action", &[0]),
    ("is_action_pressed", &[0]),
    ("is_action_released", &[0]),
    ("is_action_just_pressed", &[0]),
    ("is_action_just_released", &[0]),
    ("is_action_just_pressed_by_event", &[0]),
    ("is_action_just_released_by_event", &[0]),
    ("get_action_strength", &[0]),
    ("get_action_raw_strength", &[0]),
    ("event_is_action", &[1]),
    ("get_axis", &[0, 1]),
    ("get_vector", &[0, 1, 2, 3]),
];

/// How many variables and operators a string is followed through.
const MOST_STEPS: u32 = 6;

/// A comment, a string or an identifier of C#, for which there is no parser here.
static CSHARP_TOKEN: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"//.*|/\*(?s:.*?)\*/|'(\\.|[^'\\])'|"(\\.|[^"\\\n])*"|\w+"#).expect("valid"));

#[derive(Default)]
pub struct Code {
    pub(super) index: Index,
    /// For each script that a node has: that script, and the scripts from which it inherits.
    inheritance: HashMap<String, Vec<String>>,
    /// The path and the tokens of each C# script.
    csharp: Vec<(String, HashSet<String>)>,
    /// The scenes and resources that name an input action, as a button's shortcut does, each with that action.
    stored_actions: Vec<(String, String)>,
    /// A sentence that says why these files may not be all the code that ran. If it is set, no check concludes
    /// anything from the absence of a line.
    pub doubt: Option<String>,
}

/// A line of a script.
#[derive(Clone, Copy)]
pub(super) struct Place<'a> {
    pub(super) script: &'a str,
    pub(super) line: usize,
    /// The method of the script's own class that holds the line. It is empty in a lambda or an inner class.
    pub(super) function: &'a str,
}

/// The object on which a line uses a member.
#[derive(PartialEq)]
pub(super) enum Receiver<'a> {
    /// A node path from the node that has the script.
    Path(String),
    /// A member variable of the script.
    Variable(&'a str),
    Unknown,
}

pub(super) struct SignalUses<'a> {
    pub(super) emits: Vec<Place<'a>>,
    pub(super) connects: Vec<Place<'a>>,
    pub(super) awaits: Vec<Place<'a>>,
    /// Whether the emitter's script declares the signal.
    pub(super) is_declared: bool,
}

impl Code {
    /// `files` has paths and texts. `used` has the scripts of the nodes, with an empty path for one that has no file.
    pub fn new<'a>(files: Vec<(String, String)>, used: impl Iterator<Item = &'a str>) -> Self {
        let mut code = Self::default();
        for (path, text) in &files {
            if path.ends_with(".cs") {
                code.csharp.push((path.clone(), CSHARP_TOKEN.find_iter(text).map(|it| it.as_str().into()).collect()));
            } else if path.ends_with(".tscn") || path.ends_with(".tres") {
                let actions = text.lines().filter_map(|line| line.strip_prefix("action = "));
                code.stored_actions.extend(actions.map(|it| (path.clone(), it.trim_matches(['&', '"']).into())));
            }
        }
        code.index = Index::new(files);
        for path in used.filter(|path| !is_theatres_addon(path) && code.csharp.iter().all(|(known, _)| known != path)) {
            let types = code.index.script(path).map(|script| code.index.inheritance(script.root())).unwrap_or_default();
            let scripts =
                types.iter().filter_map(|it| if let Type::Class(class) = it { Some(class.script()) } else { None });
            if !matches!(types.last(), Some(Type::Engine(_))) || scripts.clone().any(|script| script.error().is_some())
            {
                code.doubt.get_or_insert(match path {
                    "" => "A script that the game created while it ran could not be read.".into(),
                    _ => format!("The script {path}, or one that it extends, could not be read."),
                });
            }
            code.inheritance.insert(path.into(), scripts.map(|script| script.path().into()).collect());
        }
        code
    }

    /// Whether the node has this script, or a script that inherits from it.
    pub(super) fn is_run_by(&self, script: &str, node: &Node) -> bool {
        let inherits =
            |attached: &str| self.inheritance.get(attached).is_some_and(|bases| bases.iter().any(|it| it == script));
        node.kind.script.as_deref().is_some_and(|attached| attached == script || inherits(attached))
    }

    /// Pairs each of the nodes with those of the lines that it runs.
    pub(super) fn with_nodes<'a, 'n>(&self, lines: &[Place<'a>], nodes: &[&'n Node]) -> Vec<(&'n Node, Place<'a>)> {
        let pairs = nodes.iter().flat_map(|node| lines.iter().map(move |line| (*node, *line)));
        pairs.filter(|(node, line)| self.is_run_by(line.script, node)).collect()
    }

    /// The references to these names that do not resolve to a declaration in a script.
    pub(super) fn engine_references(&self, names: &[&str]) -> Vec<Expression<'_>> {
        let named = names.iter().flat_map(|name| self.index.nodes_named(name)).filter(|it| it.is_reference());
        named.filter(|it| matches!(self.index.definition(*it), Definition::Engine | Definition::Unknown)).collect()
    }

    /// The uses of one of Godot's global names, such as `Input` or `KEY_W`.
    pub(super) fn global_uses(&self, name: &str) -> Vec<Place<'_>> {
        self.engine_references(&[name]).into_iter().filter(|it| it.receiver().is_none()).map(Place::of).collect()
    }

    /// The uses of these methods and properties of the engine, on any object.
    pub(super) fn member_uses(&self, members: &[&str]) -> Vec<(Place<'_>, Receiver<'_>)> {
        self.engine_references(members).into_iter().map(|it| (Place::of(it), self.receiver(it))).collect()
    }

    /// The lines on which the node's script uses these members of its own node.
    pub(super) fn own_uses(&self, node: &Node, members: &[&str]) -> Vec<Place<'_>> {
        self.engine_references(members).into_iter().filter(|it| self.is_own(*it, node)).map(Place::of).collect()
    }

    /// The lines on which the node's script assigns to these properties of its own node.
    pub(super) fn own_writes(&self, node: &Node, properties: &[&str]) -> Vec<Place<'_>> {
        let writes = self.engine_references(properties).into_iter().filter(|it| it.written_by().is_some());
        writes.filter(|it| self.is_own(*it, node)).map(Place::of).collect()
    }

    /// Whether it is certain that no script calls any of these methods on the node.
    pub(super) fn never_calls(&self, node: &Node, methods: &[&str]) -> bool {
        let may_be_on_it =
            |(line, receiver): &(Place, Receiver)| *receiver != Receiver::own() || self.is_run_by(line.script, node);
        self.doubt.is_none()
            && self.csharp_using(methods).is_none()
            && !self.member_uses(methods).iter().any(may_be_on_it)
    }

    /// The calls of these methods of the engine that have an argument which is made from one of the strings.
    pub(super) fn calls_with(&self, methods: &[&str], strings: &[&str]) -> Vec<Place<'_>> {
        let is_wanted = |argument: &Expression| self.may_hold(*argument, strings, MOST_STEPS);
        let calls = self.engine_references(methods).into_iter().filter_map(Expression::as_call);
        let mut lines: Vec<_> =
            calls.filter(|call| call.arguments.iter().any(is_wanted)).map(|call| Place::of(call.node)).collect();
        lines.sort_by_key(|it| (it.script, it.line));
        lines
    }

    /// Follows a value back through joined strings, initial values, loops and the arguments of a helper function.
    fn may_hold(&self, value: Expression, strings: &[&str], steps_left: u32) -> bool {
        let sources = match value.syntax() {
            _ if steps_left == 0 => Vec::new(),
            Syntax::Binary { left, operator: "+", right } => vec![left, right],
            Syntax::Ternary { if_true, if_false, .. } => vec![if_true, if_false],
            Syntax::Parenthesized(inner) | Syntax::For { iterable: inner, .. } => vec![inner],
            Syntax::Array(items) => items,
            Syntax::Name(_) | Syntax::Member { .. } => Vec::from_iter(self.index.definition(value).declaration()),
            Syntax::Variable(variable) => {
                variable.value.into_iter().chain(passed_arguments(&self.index, value)).collect()
            }
            _ => return value.as_string().is_some_and(|it| strings.contains(&it.as_str())),
        };
        sources.into_iter().any(|source| self.may_hold(source, strings, steps_left - 1))
    }

    pub(super) fn action_reads(&self, actions: &[&str]) -> Vec<Place<'_>> {
        self.calls_with(&ACTION_READS.map(|(method, _)| method), actions)
    }

    /// The first line that reads an action whose name is not a constant.
    pub(super) fn computed_action_read(&self) -> Option<Place<'_>> {
        ACTION_READS.iter().find_map(|(method, positions)| {
            let is_computed = |call: &Call| {
                let mut names = positions.iter().filter_map(|at| call.arguments.get(*at));
                names.any(|it| self.index.constant_string(*it).is_none())
            };
            let mut calls = self.engine_references(&[method]).into_iter().filter_map(Expression::as_call);
            calls.find(is_computed).map(|call| Place::of(call.node))
        })
    }

    /// The first scene, resource or C# script that uses one of the actions or the key.
    pub(super) fn action_used_elsewhere(&self, actions: &[&str], key: Option<&str>) -> Option<&str> {
        let stored = self.stored_actions.iter().find(|(_, action)| actions.contains(&action.as_str()));
        let tokens = actions.iter().map(|action| format!("\"{action}\"")).chain(key.map(String::from));
        stored.map(|(path, _)| path.as_str()).or_else(|| self.csharp_with(tokens.collect()))
    }

    /// The first C# script that uses one of these members or signals, which are given as GDScript spells them.
    pub(super) fn csharp_using(&self, members: &[&str]) -> Option<&str> {
        self.csharp_with(members.iter().flat_map(|it| [it.to_upper_camel_case(), format!("\"{it}\"")]).collect())
    }

    fn csharp_with(&self, wanted: HashSet<String>) -> Option<&str> {
        self.csharp.iter().find(|(_, tokens)| !tokens.is_disjoint(&wanted)).map(|(path, _)| path.as_str())
    }

    pub(super) fn signal_uses(&self, emitter: &Node, name: &str) -> SignalUses<'_> {
        let is_the_signal = |declaration: Expression| {
            matches!(declaration.syntax(), Syntax::Signal) && self.is_run_by(declaration.script().path(), emitter)
        };
        let mut uses = SignalUses {
            emits: self.calls_with(&["emit_signal", "call_deferred"], &[name]),
            connects: self.calls_with(&["connect"], &[name]),
            awaits: Vec::new(),
            is_declared: self.index.members_named(name).any(is_the_signal),
        };
        let references = self.index.nodes_named(name).filter(|it| it.is_reference() && it.as_call().is_none());
        for reference in references.filter(|it| self.index.definition(*it).declaration().is_none_or(is_the_signal)) {
            let Some(parent) = reference.parent() else { continue };
            match parent.name().filter(|_| parent.receiver() == Some(reference)) {
                Some("emit") => uses.emits.push(Place::of(reference)),
                Some("connect") => uses.connects.push(Place::of(reference)),
                _ if matches!(parent.syntax(), Syntax::Await(_)) => uses.awaits.push(Place::of(reference)),
                _ => {}
            }
        }
        uses
    }

    fn is_own(&self, member: Expression, node: &Node) -> bool {
        self.receiver(member) == Receiver::own() && self.is_run_by(member.script().path(), node)
    }

    fn receiver<'a>(&'a self, member: Expression<'a>) -> Receiver<'a> {
        if member.enclosing_class() != Some(member.script().root()) {
            return Receiver::Unknown;
        }
        let Some(receiver) = member.receiver().map(Expression::without_parentheses) else { return Receiver::own() };
        match receiver.syntax() {
            Syntax::SelfObject | Syntax::Super => Receiver::own(),
            Syntax::GetNode(path) => Receiver::Path(path),
            Syntax::Call(Call { receiver: None, name: "get_parent", .. }) => Receiver::Path("..".into()),
            Syntax::Call(Call { receiver: None, name: "get_node", arguments, .. }) => arguments
                .first()
                .and_then(|path| self.index.constant_string(*path))
                .map_or(Receiver::Unknown, Receiver::Path),
            Syntax::Name(name)
                if matches!(self.index.definition(receiver), Definition::Member(_) | Definition::Inherited(_)) =>
            {
                Receiver::Variable(name)
            }
            _ => Receiver::Unknown,
        }
    }
}

impl Receiver<'_> {
    fn own() -> Self {
        Self::Path(".".into())
    }
}

impl<'a> Place<'a> {
    fn of(expression: Expression<'a>) -> Self {
        let script = expression.script();
        let method = expression
            .enclosing_function()
            .filter(|it| it.kind == FunctionKind::Method && it.node.parent() == Some(script.root()));
        let function = method.and_then(|it| it.name).unwrap_or_default();
        Self { script: script.path(), line: expression.line(), function }
    }

    /// The arguments of the `trace` call that shows whether this line ran.
    pub(super) fn trace_ran(&self) -> Value {
        json!({"action": "ran", "script": self.script, "line": self.line})
    }
}

impl Display for Place<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}:{}", self.script, self.line)
    }
}
