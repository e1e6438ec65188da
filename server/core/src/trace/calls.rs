//! Answers `trace calls`: the tree of calls, and what caused each.

use std::collections::{BTreeSet, HashMap, HashSet};

use serde_json::Value;
use theatre_gdscript::FunctionKind;
use theatre_instrument::statements::calls;
use theatre_schema::probe_log::{self, Emission};
use theatre_schema::probe_plan::Calls;
use theatre_schema::traced_calls::Call;
use theatre_schema::{Error, ProbeLog, Property, Result, TraceCallsRequest, TracedCalls, Variant};

use super::outline::Function;
use super::program::{Program, Script, Site, no_function};
use super::value_summary::{FEW, distinct, is_nan, summarise};
use super::{
    Answer, Rows, at_least, blind_spots, brief_json, capitalised, counted, folded, grouped, in_frames, json_cell,
    repeats, text_cell,
};

/// Chooses the calls to log. `node` is a path as the tools print it.
pub fn plan(program: &Program, request: &TraceCallsRequest, node: String) -> Result<Calls> {
    let script = if request.script.is_empty() { None } else { Some(&program.script(&request.script)?.path) };
    let name = request.function.trim().trim_end_matches("()");
    let in_script = || program.functions().filter(|(_, owner, _)| script.is_none_or(|script| *script == owner.path));
    let is_named = |(.., function): &(u32, &Script, &Function)| name.is_empty() || function.is_named(name);
    let mut functions = Vec::new();
    if script.is_some() || !name.is_empty() {
        functions.extend(in_script().filter(is_named).map(|(number, ..)| number));
        if functions.is_empty() {
            let error = no_function(name, in_script().map(|(.., function)| function));
            if script.is_some() {
                return Err(error);
            }
            let message = format!("No function `{name}` was found in the project's scripts.{}", program.blind_spot());
            return Err(Error { message, ..error });
        }
    }
    let used_as_values = methods_used_as_values(program);
    let names: Vec<String> = program.functions().map(|(.., function)| function.short_name().into()).collect();
    let is_handler = |name: &str| program.connected.contains(name) || used_as_values.contains_key(name);
    let handlers = (0..).zip(&names).filter(|(_, name)| is_handler(name)).map(|(number, _)| number).collect();
    Ok(Calls { functions, node, handlers, names })
}

/// Gives the script that contains all of the plan's root functions, if there is one.
pub fn only_script(program: &Program, plan: &Calls) -> Option<String> {
    let mut scripts = plan.functions.iter().map(|function| &program.function(*function).0.path);
    let first = scripts.next()?;
    scripts.all(|script| script == first).then(|| first.clone())
}

/// Maps each method's name to the first statement that uses the method as a value, as `connect` and `call_deferred` do.
fn methods_used_as_values(program: &Program) -> HashMap<&str, Site<'_>> {
    let methods: HashSet<_> = program.functions().map(|(.., function)| function.short_name()).collect();
    let mut found = HashMap::new();
    for script in &program.scripts {
        for statement in 0..script.outline.statements.len() {
            let values = script.outline.node(statement).own_nodes().filter(|it| it.as_call().is_none());
            // A string may name a method too, as in `Callable(self, "hit")`.
            let names =
                values.filter_map(|it| if it.is_reference() { it.name().map(String::from) } else { it.as_string() });
            for name in names.filter_map(|name| methods.get(name.as_str())) {
                found.entry(*name).or_insert(script.site(statement));
            }
        }
    }
    found
}

struct Tree<'a> {
    program: &'a Program,
    /// The calls that each call made, by the caller's id. They are in order, each with its cause.
    children: HashMap<u32, Vec<(&'a probe_log::Call, String)>>,
}

pub fn answer(program: &Program, log: &ProbeLog, depth: u32, (from, to): (i32, i32)) -> Answer<TracedCalls> {
    let mut calls: Vec<_> = log.calls.iter().collect();
    calls.sort_by_key(|call| call.id);
    let (used_as_values, mut causes) = (methods_used_as_values(program), HashMap::new());
    let (mut tree, mut rows, mut depths) = (Tree { program, children: HashMap::new() }, Vec::new(), HashMap::new());
    for call in &calls {
        // A caller is missing from the log if the game ended during it.
        let parent = if depths.contains_key(&call.parent) { call.parent } else { 0 };
        let level = depths.get(&parent).map_or(0, |above| above + 1);
        depths.insert(call.id, level);
        let key = (call.function, call.caller_site, call.resumed_at, &call.signals, parent == 0);
        let cause: &String = causes.entry(key).or_insert_with(|| cause(program, &used_as_values, call, parent == 0));
        rows.push(tree.row(call, parent, level, cause));
        tree.children.entry(parent).or_default().push((call, cause.clone()));
    }
    let by_function = grouped(&calls, |call| call.function);
    let blind_spots = blind_spots(program, log);
    let verdict = match by_function.iter().rev().max_by_key(|group| group.len()) {
        None if !blind_spots.is_empty() => format!("No such call was seen {}.", in_frames(from, to)),
        None => format!("No such call was made {}.", in_frames(from, to)),
        Some(most) => {
            let (script, function) = program.function(most[0].function);
            let (all, functions) = (counted(calls.len(), "call"), counted(by_function.len(), "function"));
            let mut verdict = format!("{}{all} of {functions} {}.", capitalised(at_least(log)), in_frames(from, to));
            if most.len() > 1 && by_function.len() > 1 {
                verdict += &format!(" The most, {}, were of `{}` in {}.", most.len(), function.name, script.path);
            }
            verdict + &describe_results(&function.name, most)
        }
    };
    let verdict = verdict + &blind_spots;
    let result = TracedCalls { summary: None, calls: tree.below(&[0], "", depth) };
    Answer { verdict, result, tables: vec![Rows { table: "calls", rows }] }
}

/// Says how often a function returned each result, if it had only a few different ones.
fn describe_results(function: &str, calls: &[&&probe_log::Call]) -> String {
    let results = distinct(calls.iter().filter_map(|call| call.result.as_ref()));
    if !(2..=FEW).contains(&results.len()) || results.iter().any(|result| is_nan(result)) {
        return String::new();
    }
    let frequency = |result: &&Variant| {
        let count = calls.iter().filter(|call| call.result.as_ref() == Some(*result)).count();
        format!("{} {}", brief_json(result), counted(count, "time"))
    };
    format!(" `{function}` returned {}.", results.iter().map(frequency).collect::<Vec<_>>().join(", "))
}

/// Gives the value if all are equal, and otherwise a summary of them as the error.
fn common(values: &[&Variant]) -> std::result::Result<Option<Variant>, Variant> {
    match distinct(values.iter().copied()).as_slice() {
        [] => Ok(None),
        [only] => Ok(Some((*only).clone())),
        _ => Err(summarise(values)),
    }
}

impl<'a> Tree<'a> {
    fn arguments(&self, call: &probe_log::Call) -> Vec<Property> {
        let names = &self.program.function(call.function).1.parameters;
        names.iter().zip(&call.arguments).map(|(name, value)| Property::new(name, value.clone())).collect()
    }

    fn row(&self, call: &probe_log::Call, parent: u32, depth: u32, cause: &str) -> Vec<Value> {
        let (script, function) = self.program.function(call.function);
        vec![
            call.id.into(),
            Some(parent).filter(|parent| *parent > 0).into(),
            depth.into(),
            call.frame.into(),
            function.name.as_str().into(),
            script.path.as_str().into(),
            function.line.into(),
            text_cell(&call.node),
            json_cell(Some(&Variant::map(self.arguments(call)))),
            json_cell(call.result.as_ref()),
            text_cell(cause),
            call.suspended.into(),
        ]
    }

    fn called_by(&self, callers: &[u32]) -> impl Iterator<Item = &(&'a probe_log::Call, String)> {
        callers.iter().filter_map(|caller| self.children.get(caller)).flatten()
    }

    fn count_below(&self, mut callers: Vec<u32>) -> u32 {
        let mut count = 0;
        while !callers.is_empty() {
            callers = self.called_by(&callers).map(|(call, _)| call.id).collect();
            count += callers.len() as u32;
        }
        count
    }

    /// Gives the entries for the calls that `callers` made. The callers are shown as one entry.
    fn below(&self, callers: &[u32], caller_node: &str, depth: u32) -> Vec<Call> {
        let of_functions = grouped(self.called_by(callers), |(call, _)| call.function);
        let results = |calls: &Vec<&(&'a probe_log::Call, String)>| {
            (calls[0].0.function, distinct(calls.iter().filter_map(|(call, _)| call.result.as_ref())))
        };
        let results: HashMap<_, _> = of_functions.iter().map(results).collect();
        let kind = |(call, cause): &&(&probe_log::Call, String)| {
            // A function gets an entry for each of a few different results, or else for each type of result.
            let few = Some(&results[&call.function]).filter(|results| results.len() <= FEW);
            let which = few.and_then(|few| few.iter().position(|result| Some(*result) == call.result.as_ref()));
            let sort = call.result.as_ref().map(|it| (it.kind.as_ref().map(std::mem::discriminant), is_nan(it)));
            // The emitter is left out, so that the same signal of many nodes folds into one entry.
            let cause = cause.split(" of ").next().map(String::from);
            (call.function, call.resumed_at, call.suspended, cause, which, sort)
        };
        let entry = |group: Vec<&(&probe_log::Call, String)>| {
            let ((first, cause), ids) = (group[0], group.iter().map(|(call, _)| call.id).collect::<Vec<_>>());
            let (script, function) = self.program.function(first.function);
            let (count, last_frame) = repeats(group.len(), group[group.len() - 1].0.frame);
            let nodes = group.iter().map(|(call, _)| &call.node).collect::<HashSet<_>>().len() as u32;
            let calls = if depth > 1 { self.below(&ids, &first.node, depth - 1) } else { Vec::new() };
            let (mut arguments, mut varying) = (Vec::new(), Vec::new());
            for (index, name) in function.parameters.iter().enumerate() {
                match common(&Vec::from_iter(group.iter().filter_map(|(call, _)| call.arguments.get(index)))) {
                    Ok(value) => arguments.extend(value.map(|value| Property::new(name, value))),
                    Err(summary) => varying.push(Property::new(name, summary)),
                }
            }
            let result = common(&Vec::from_iter(group.iter().filter_map(|(call, _)| call.result.as_ref())));
            varying.extend(result.clone().err().map(|summary| Property::new("return", summary)));
            Call {
                frame: first.frame,
                function: function.name.clone(),
                script: script.path.clone(),
                line: function.line,
                node: if first.node == caller_node { String::new() } else { first.node.clone() },
                arguments,
                result: result.unwrap_or_default(),
                varying,
                caused_by: cause.clone(),
                suspended: first.suspended,
                count,
                last_frame,
                nodes: if nodes > 1 { nodes } else { 0 },
                deeper: if depth > 1 { 0 } else { self.count_below(ids) },
                calls,
            }
        };
        folded(self.called_by(callers), kind).into_iter().map(entry).collect()
    }
}

fn cause(program: &Program, used_as_values: &HashMap<&str, Site>, call: &probe_log::Call, is_root: bool) -> String {
    if let Some(site) = call.resumed_at {
        let by = signals(&call.signals).unwrap_or("the end of its call".into());
        return format!("resumed on line {} by {by}", program.site(site).line());
    }
    let (script, function) = program.function(call.function);
    let (name, caller) = (function.short_name(), call.caller_site.map(|site| program.site(site)));
    let plain = || caller.filter(|_| is_root).map_or(String::new(), |site| format!("a call at {}", site.address()));
    let direct = [name, "super", if name == "_init" { "new" } else { name }];
    let is_accessor = matches!(function.kind, FunctionKind::Getter | FunctionKind::Setter);
    if caller.is_some_and(|site| is_accessor || calls(site.node()).any(|it| direct.contains(&it.name))) {
        return plain();
    }
    let mut connected = call.signals.clone();
    let is_emitted = |it: &Emission| caller.is_some_and(|site| site.script.outline.mentions(site.index, &it.signal));
    if connected.iter().any(is_emitted) {
        connected.retain(is_emitted);
    }
    let callable_site = function.made_in.map(|maker| script.site(maker)).or(used_as_values.get(name).copied());
    let emitted = caller.and_then(|site| receiver_of_call(site, "emit"));
    let named = emitted
        .or(callable_site.and_then(|site| receiver_of_call(site, "connect")))
        .map(|name| format!("signal {name}"));
    let unprobed = if program.is_all_probed() { "" } else { ", or a script without probes" };
    signals(&connected).or(named).unwrap_or_else(|| match (callable_site, caller) {
        (None, _) if call.is_callback => format!("the engine's callback{unprobed}"),
        (_, Some(_)) => plain(),
        (Some(site), None) => format!("the callable of {} (`{}`)", site.address(), site.text()),
        (None, None) => format!("the engine, an animation or an agent{unprobed}"),
    })
}

/// Gives the name on which the statement calls `method`, such as `died` in `died.emit()`.
fn receiver_of_call(site: Site<'_>, method: &str) -> Option<String> {
    let receivers = calls(site.node()).filter(|call| call.name == method).filter_map(|call| call.receiver);
    receivers.filter(|it| it.as_call().is_none()).find_map(|it| it.name()).map(String::from)
}

/// Names the signals that may have caused a call. If several are connected, the probes cannot tell which was emitted.
fn signals(emissions: &[Emission]) -> Option<String> {
    match emissions {
        [] => None,
        [only] => Some(format!("signal {} of {}", only.signal, only.emitter)),
        several => {
            let names: BTreeSet<_> = several.iter().map(|emission| emission.signal.as_str()).collect();
            Some(format!("signal {}", Vec::from_iter(names).join(" or ")))
        }
    }
}
