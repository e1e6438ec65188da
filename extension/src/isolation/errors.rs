//! Logs an error that a blocked call caused as a warning, in the games that are judged by their errors.
//!
//! A scenario ignores only the engine's own error about the failed call, so that no test passes wrongly.
//! `explore` also ignores the errors of scripts that could not cope with the failure, and lists them.

use std::collections::HashMap;
use std::fs;
use std::sync::atomic::Ordering::Relaxed;

use godot::classes::Engine;
use godot::prelude::*;
use theatre_background::{ErrorSource, LogLine};
use theatre_engine::logger::stack_of;
use theatre_gdscript::{Node, Script, Syntax};
use theatre_schema::LogLevel;
use theatre_storage::attempts::{Action, Attempt, AttemptLog, Kind};

use super::isolated;
use crate::globals::SHARED;

/// A connection's failure reaches a script this many frames later at most.
const NETWORK_DELAY: i32 = 2;
/// A game that has survived this many failures of a call is taken to cope with them. Without this limit, a game that sends a
/// packet in each frame could have no error of its own.
const MAX_FAILURES_BLAMED: u32 = 8;
const MAX_CALLS: usize = 256;

#[derive(Default)]
pub(super) struct BlockedCalls {
    covers_script_errors: bool,
    /// How much of the log has been read.
    offset: u64,
    /// The latest attempt from each place on each target, with the number of such attempts. The newest is last.
    latest: Vec<Attempt>,
    /// The target that each error has been attributed to, by the error's place and source.
    blamed_targets: HashMap<(Option<String>, Option<i32>, ErrorSource), String>,
}

/// An entry of a stack, which is written `file:line in function`.
struct StackFrame<'a> {
    file: &'a str,
    line: usize,
    function: &'a str,
}

/// Turns an error into a warning if a blocked call caused it.
pub(crate) fn downgrade_error(error: &mut LogLine) {
    let Some(game) = isolated().filter(|_| error.level == LogLevel::Error && !error.from_parser) else { return };
    let Some(mut calls) = game.blocked_calls.as_ref().map(|calls| calls.lock()) else { return };
    let (place, mut log) = ((error.file.clone(), error.line, error.source), game.log.lock());
    if !calls.blamed_targets.contains_key(&place) {
        calls.read(&log);
        let source_of = |file: &str| fs::read_to_string(game.copy.root.join(file.strip_prefix("res://")?)).ok();
        let is_cause = |call: &&Attempt| {
            is_logged_by_the_call(error, call)
                || calls.covers_script_errors && is_caused_by_call(error, call, source_of)
        };
        let Some(cause) = calls.latest.iter().rfind(is_cause).cloned() else { return };
        // Any error but the engine's own on the line of the call may still be a bug, so the answer shows it.
        if error.source != ErrorSource::Engine || error.stack.is_empty() || error.stack.first() != cause.stack.first() {
            let origin = error.file.as_ref().zip(error.line).filter(|_| error.from_script);
            let origin = origin.map_or(String::new(), |(file, line)| format!("{file}:{line}: "));
            log.append(&Attempt { count: 0, errors: vec![format!("{origin}{}", error.message)], ..cause.clone() });
        }
        calls.blamed_targets.insert(place.clone(), cause.target);
    }
    error.message = format!("{} (after Theatre blocked {})", error.message, calls.blamed_targets[&place]);
    (error.level, error.from_script) = (LogLevel::Warning, false);
}

impl BlockedCalls {
    pub(super) fn new(covers_script_errors: bool) -> Self {
        Self { covers_script_errors, ..Self::default() }
    }

    fn read(&mut self, log: &AttemptLog) {
        let attempts = log.read_from(&mut self.offset).into_iter();
        for attempt in attempts.filter(|it| it.action == Action::Blocked && it.errors.is_empty()) {
            let is_same = |it: &mut Attempt| it.target == attempt.target && it.stack == attempt.stack;
            let earlier = self.latest.extract_if(.., is_same).next().map_or(0, |it| it.count);
            self.latest.push(Attempt { count: earlier + 1, ..attempt });
            self.latest.drain(..self.latest.len().saturating_sub(MAX_CALLS));
        }
    }
}

fn is_recent(call: &Attempt) -> bool {
    let delay = if call.kind == Kind::Network { NETWORK_DELAY } else { 0 };
    SHARED.supervised_frame.load(Relaxed) - call.frame <= delay && call.count <= MAX_FAILURES_BLAMED
}

/// Whether the engine logged the error about the call itself. A call that the supervisor blocked has no stack.
fn is_logged_by_the_call(error: &LogLine, call: &Attempt) -> bool {
    let places = error.stack.first().zip(call.stack.first());
    error.source == ErrorSource::Engine && places.map_or(is_recent(call), |(error, call)| error == call)
}

/// Whether the error arose in code that was handed the call's failure.
fn is_caused_by_call(error: &LogLine, call: &Attempt, source_of: impl Fn(&str) -> Option<String>) -> bool {
    let (now, then) = (frames(&error.stack), frames(&call.stack));
    if then.is_empty() {
        return is_recent(call);
    }
    // These functions made the call, or were waiting for it, and have gone on since.
    let pairs = then.iter().flat_map(|then| now.iter().map(move |now| (then, now)));
    let continued: Vec<_> = pairs
        .filter(|(then, now)| (then.file, then.function) == (now.file, now.function) && then.line <= now.line)
        .collect();
    if call.kind != Kind::Network {
        return is_recent(call) && !continued.is_empty();
    }
    // A reply comes later, so a function that goes straight on has seen no more than the call's result.
    let statements_between = |test: fn(&[Node]) -> bool| {
        continued.iter().any(|(then, now)| {
            let script = Script::new(then.file, source_of(then.file).unwrap_or_default());
            let is_between = |it: &Node| it.line() <= now.line && it.own_nodes().any(|part| part.line() >= then.line);
            test(&Vec::from_iter(script.nodes().filter(|it| it.is_statement()).filter(is_between)))
        })
    };
    let is_about_the_result = || error.source != ErrorSource::Script || statements_between(last_depends_on_first);
    let is_in_its_scripts = now.iter().any(|now| then.iter().any(|then| then.file == now.file));
    statements_between(has_await)
        || now.iter().any(|now| call.handlers.iter().any(|handler| handler == now.function))
        || is_recent(call) && is_in_its_scripts && (continued.is_empty() || is_about_the_result())
}

fn has_await(statements: &[Node]) -> bool {
    statements.iter().flat_map(|it| it.own_nodes()).any(|node| matches!(node.syntax(), Syntax::Await(_)))
}

/// Whether the last statement is inside the first, or uses a value that comes from a call in the first.
fn last_depends_on_first(statements: &[Node]) -> bool {
    let [first, rest @ ..] = statements else { return false };
    let assigned = |it: Node| it.as_assignment().map_or(it, |assignment| assignment.target).name().map(String::from);
    // A call may also leave its failure in its receiver, as a connection's status.
    let receivers = first.own_nodes().filter_map(|node| node.as_call()?.receiver?.name().map(String::from));
    let mut variables: Vec<_> = receivers.chain(assigned(*first)).collect();
    let mut dependent = vec![*first];
    for statement in rest {
        let is_used = |node: Node| node.name().is_some_and(|name| variables.iter().any(|it| it == name));
        if statement.own_nodes().any(is_used) || dependent.iter().any(|it| it.contains(*statement)) {
            variables.extend(assigned(*statement));
            dependent.push(*statement);
        }
    }
    dependent.last() == statements.last()
}

fn frames(stack: &[String]) -> Vec<StackFrame<'_>> {
    let parsed = stack.iter().filter_map(|entry| {
        let (place, function) = entry.rsplit_once(" in ")?;
        let (file, line) = place.rsplit_once(':')?;
        Some(StackFrame { file, line: line.parse().ok()?, function })
    });
    parsed.collect()
}

pub(super) fn running_stack() -> Vec<String> {
    let traces = Engine::singleton().capture_script_backtraces();
    traces.iter_shared().flat_map(|trace| stack_of(&trace)).collect()
}

/// The named functions that get the reply of an HTTPRequest.
pub(super) fn reply_handlers(receiver: &Variant) -> Vec<String> {
    let Ok(request) = receiver.try_to::<Gd<godot::classes::HttpRequest>>() else { return Vec::new() };
    let connections = request.get_signal_connection_list("request_completed");
    let callables = connections.iter_shared().filter_map(|it| it.get_or_nil("callable").try_to::<Callable>().ok());
    let scripted = callables.filter(|callable| callable.object().is_some_and(|object| object.get_script().is_some()));
    scripted
        .filter_map(|callable| Some(callable.method_name()?.to_string()))
        .filter(|name| !name.starts_with('<'))
        .collect()
}
