//! Reports where a thread's code uses a variable that the main thread can reach too. A replay then makes the access in
//! the same frame, and can name its line if the run still differs.
//!
//! To keep games fast, this covers only the function that a thread starts in and the methods of its own object that it
//! calls.

use std::collections::HashSet;

use theatre_gdscript::{Call, Definition, Index, Node, Script, Syntax, Type};

use super::threads::{POOL, THREAD, THREADS_CLASS};
use crate::edits::Edits;
use crate::resolver::{Member, Refers, Resolver};
use crate::statements::{awaited, ends_in_lambda, is_executable};

/// The methods by which arrays and dictionaries are most often changed.
#[rustfmt::skip]
const MUTATORS: [&str; 14] = [
    "append", "append_array", "assign", "clear", "erase", "fill", "insert", "merge", "pop_back", "pop_front", "push_back",
    "push_front", "remove_at", "resize",
];

/// What a project's scripts say about its threads.
#[derive(Default)]
pub(crate) struct ThreadUse {
    /// The project's functions that start a thread or a task with one of their parameters.
    starters: HashSet<String>,
    /// The methods that one object starts on a thread for another.
    entries: HashSet<String>,
}

impl ThreadUse {
    /// Returns `None` if the project has no threads.
    pub(crate) fn find(resolver: &Resolver) -> Option<Self> {
        let has_name = |script: &&Script| {
            script.source().contains(THREAD[0]) && script.tokens().any(|it| it.text == THREAD[0] || it.text == POOL)
        };
        let scripts: Vec<_> = resolver.index.scripts().filter(has_name).collect();
        let (mut found, none) = (Self::default(), Self::default());
        for node in scripts.iter().flat_map(|script| none.started_code(script, resolver)) {
            match (node.syntax(), resolver.index.definition(node)) {
                (_, Definition::Parameter(parameter)) => {
                    let is_callable = resolver.index.type_of(parameter).is_none_or(|it| it == Type::Engine("Callable"));
                    let function = parameter.enclosing_function().filter(|_| is_callable);
                    found.starters.extend(function.and_then(|it| it.name).map(String::from));
                }
                (Syntax::Member { name, .. }, _) => _ = found.entries.insert(name.into()),
                _ => {}
            }
        }
        (!scripts.is_empty()).then_some(found)
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        self.starters.iter().chain(&self.entries).map(String::as_str)
    }

    /// The expressions for the callables that the script starts on a thread, without their `bind`.
    fn started_code<'a>(&self, script: &'a Script, resolver: &Resolver) -> Vec<Node<'a>> {
        let started = |call: Call<'a>| {
            let count = match call.name {
                "start" if resolver.refers_to(call.node, Member::shared(THREAD)) != Refers::No => 1,
                "add_task" | "add_group_task" if resolver.is_on_global(call.node, POOL) => 1,
                name if self.starters.contains(name) => call.arguments.len(),
                _ => 0,
            };
            call.arguments.into_iter().take(count).map(unbound)
        };
        script.nodes().filter_map(Node::as_call).flat_map(started).collect()
    }

    /// The functions of the script that are known to run on a thread.
    fn functions<'a>(&self, script: &'a Script, resolver: &'a Resolver) -> Vec<Node<'a>> {
        let is_entry =
            |node: &Node| node.as_function().and_then(|it| it.name).is_some_and(|it| self.entries.contains(it));
        let mut found: Vec<_> = script.nodes().filter(is_entry).collect();
        let mut references = self.started_code(script, resolver);
        references.extend(found.iter().flat_map(|function| own_calls(*function)));
        while let Some(reference) = references.pop() {
            let function = function_of(reference, &resolver.index).filter(|it| it.script().path() == script.path());
            if let Some(function) = function.filter(|it| !found.contains(it)) {
                found.push(function);
                references.extend(own_calls(function));
            }
        }
        found
    }
}

pub(crate) fn add(script: &Script, thread_use: &ThreadUse, resolver: &Resolver, edits: &mut Edits) {
    let (index, functions) = (&resolver.index, thread_use.functions(script, resolver));
    if functions.is_empty() {
        return;
    }
    let is_on_thread = |node: Node| functions.iter().any(|function| function.contains(node));
    let statements: Vec<_> =
        script.nodes().filter(|it| is_executable(*it) && it.enclosing_function().is_some()).collect();
    // A variable that is only set up before any thread starts needs no report when it is read.
    let is_setup = |it: &Node| matches!(it.enclosing_function().and_then(|it| it.name), Some("_init" | "_ready"));
    let changing: HashSet<_> =
        statements.iter().filter(|it| !is_setup(it)).filter_map(|it| written(*it, index)).collect();
    let written_on_thread: HashSet<_> =
        statements.iter().filter(|it| is_on_thread(**it)).filter_map(|it| written(*it, index)).collect();
    let read = |node: Node<'_>| member_variable(node, index).filter(|name| changing.contains(name)).map(String::from);
    let mut reported = Vec::new();
    for statement in statements {
        let arguments = |variable: &str| format!("{}, &\"{variable}\"", script.line_in_file(statement.line()));
        if let Syntax::While { condition } = statement.syntax() {
            let can_join = !ends_in_lambda(condition) && awaited(statement).next().is_none();
            let is_shared = |name: &String| is_on_thread(statement) || written_on_thread.contains(name.as_str());
            if let Some(variable) = statement.own_nodes().filter_map(read).find(is_shared).filter(|_| can_join) {
                edits.wrap(condition.range(), format!(" {THREADS_CLASS}.looping({}) and (", arguments(&variable)), ")");
            }
            continue;
        }
        let variable = written(statement, index).map(String::from).or_else(|| statement.own_nodes().find_map(read));
        let is_elif = matches!(statement.syntax(), Syntax::Elif { .. });
        let Some(variable) = variable.filter(|_| is_on_thread(statement) && !is_elif) else { continue };
        // A report in an inner loop would slow the loop down, so it goes before that loop.
        let outside = statement.ancestors().skip(1).take_while(|it| it.as_function().is_none());
        let loops: Vec<_> =
            outside.filter(|it| matches!(it.syntax(), Syntax::For { .. } | Syntax::While { .. })).collect();
        let place = loops.iter().rev().nth(1).copied().unwrap_or(statement);
        if let Some(value) = computed_value(statement, index).filter(|_| place == statement) {
            edits.wrap(value.range(), format!("{THREADS_CLASS}.storing({}, ", arguments(&variable)), ")");
        } else if !reported.contains(&place) {
            reported.push(place);
            // An annotation has to stay directly before its statement.
            let start = place.annotations().iter().map(|it| it.range().start).min().unwrap_or(place.range().start);
            edits.wrap(start..place.range().end, format!("{THREADS_CLASS}.access({}); ", arguments(&variable)), "");
        }
    }
}

fn unbound(callable: Node) -> Node {
    match callable.without_parentheses().as_call() {
        Some(Call { name: "bind" | "bindv" | "unbind", receiver: Some(inner), .. }) => unbound(inner),
        _ => callable.without_parentheses(),
    }
}

fn own_calls(function: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    let calls = function.descendants().filter_map(Node::as_call);
    calls.filter(|call| call.receiver.is_none_or(|it| it.syntax() == Syntax::SelfObject)).map(|call| call.node)
}

/// The lambda or the method that an expression stands for or calls.
fn function_of<'a>(expression: Node<'a>, index: &'a Index) -> Option<Node<'a>> {
    let declaration = match expression.syntax() {
        Syntax::Function(_) => return Some(expression),
        Syntax::Call(Call { name: "Callable", receiver: None, arguments, .. }) => {
            index.member(expression.enclosing_class()?, &arguments.get(1)?.as_string()?).declaration()?
        }
        _ => index.definition(expression).declaration()?,
    };
    let value = declaration.as_variable().and_then(|variable| variable.value).map(unbound);
    Some(value.unwrap_or(declaration)).filter(|it| it.as_function().is_some())
}

/// The name of the member variable that the node refers to.
fn member_variable<'a>(node: Node<'a>, index: &'a Index) -> Option<&'a str> {
    match node.is_reference().then(|| index.definition(node))? {
        Definition::Member(member) | Definition::Inherited(member) => {
            member.as_variable().filter(|it| !it.is_constant).map(|it| it.name)
        }
        _ => None,
    }
}

/// The name of the variable that the statement changes, unless only the running function can reach it.
fn written<'a>(statement: Node<'a>, index: &'a Index) -> Option<&'a str> {
    let (mut target, is_replaced) = match statement.syntax() {
        Syntax::Assignment(assignment) => (assignment.target, true),
        Syntax::ExpressionStatement(value) => {
            (value.as_call().filter(|it| MUTATORS.contains(&it.name))?.receiver?, false)
        }
        _ => return None,
    };
    let (whole, mut name) = (target, None);
    while let Syntax::Member { receiver, .. } | Syntax::Subscript { receiver, .. } = target.syntax() {
        name = member_variable(target, index).or(name).or(target.name());
        target = receiver;
    }
    match index.definition(target) {
        // A lambda shares the containers and objects that it captures.
        Definition::Local(local) if statement.enclosing_function()?.node.contains(local) => None,
        Definition::Local(_) | Definition::Parameter(_) if is_replaced && target == whole => None,
        _ => member_variable(target, index).or(name).or(target.name()),
    }
}

/// The value that the statement stores, if computing it may take long. The access then comes after that.
fn computed_value<'a>(statement: Node<'a>, index: &'a Index) -> Option<Node<'a>> {
    written(statement, index)?;
    let value = match statement.syntax() {
        Syntax::Assignment(assignment) => assignment.value,
        // Wrapping the value drops its static type, which is harmless only for an `Array` or an untyped receiver.
        Syntax::ExpressionStatement(call) => {
            let call = call.as_call().filter(|it| matches!(it.name, "append" | "push_back"))?;
            index.type_of(call.receiver?).is_none_or(|it| it == Type::Engine("Array")).then_some(())?;
            *call.arguments.first()?
        }
        _ => return None,
    };
    // A container takes its element type from the variable that it is assigned to.
    let has_container = |it: Node| matches!(it.without_parentheses().syntax(), Syntax::Array(_) | Syntax::Dictionary);
    let has_call = value.descendants().any(|it| it.as_call().is_some());
    (has_call && !has_container(value) && !ends_in_lambda(statement)).then_some(value)
}
