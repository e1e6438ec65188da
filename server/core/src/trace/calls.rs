//! Answers `trace calls`: the tree of calls, and what caused each.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::rc::Rc;

use serde_json::Value;
use theatre_gdscript::FunctionKind;
use theatre_instrument::statements::calls;
use theatre_schema::probe_log::{self, Emission};
use theatre_schema::probe_plan::Calls;
use theatre_schema::traced_calls::Call;
use theatre_schema::{Error, ProbeLog, Property, Result, TraceCallsRequest, TracedCalls, Variant};

use super::logged_values::{enough_to_summarise, owner_name, value};
use super::outline::Function;
use super::program::{Program, Script, Site, no_function};
use super::value_summary::{FEW, distinct, is_nan, summarise};
use super::{
    Answer, Rows, at_least, blind_spots, brief_json, capitalised, counted, folded, grouped, in_frames, json_cell,
    repeats, text_cell,
};

/// Chooses the calls to log. `node` is a path or an object's id, as the tools print it.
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

/// A logged call with its place in the tree.
struct Placed<'a> {
    call: &'a probe_log::Call,
    /// The caller's id, or 0 for a root.
    parent: u32,
    depth: u32,
    cause: Rc<str>,
}

struct Tree<'a> {
    program: &'a Program,
    log: &'a ProbeLog,
    /// The calls that each call made, in order, by the caller's id.
    children: HashMap<u32, Vec<&'a Placed<'a>>>,
}

/// Puts the calls in the order in which they began.
fn place<'a>(program: &Program, plan: &Calls, log: &'a ProbeLog) -> Vec<Placed<'a>> {
    let mut calls: Vec<_> = log.calls.iter().collect();
    calls.sort_by_key(|call| call.id);
    // The log also has the calls of other objects, from before the replay knew which one was meant.
    let is_root = |call: &probe_log::Call| {
        !plan.node.starts_with('#')
            || owner_name(log, call.owner) == plan.node
                && (plan.functions.is_empty() || plan.functions.contains(&call.function))
    };
    let (used_as_values, mut causes, mut depths) = (methods_used_as_values(program), HashMap::new(), HashMap::new());
    let place = |call: &'a probe_log::Call| {
        // A caller is missing from the log if the game ended during it.
        let (parent, depth) = depths.get(&call.parent).map_or((0, 0), |above| (call.parent, above + 1));
        if parent == 0 && !is_root(call) {
            return None;
        }
        depths.insert(call.id, depth);
        let key = (call.function, call.caller_site, call.resumed_at, &call.signals, parent == 0);
        let cause: &Rc<str> =
            causes.entry(key).or_insert_with(|| cause(program, log, &used_as_values, call, parent == 0).into());
        Some(Placed { call, parent, depth, cause: cause.clone() })
    };
    calls.into_iter().filter_map(place).collect()
}

pub fn answer<'a>(
    program: &'a Program,
    plan: &Calls,
    log: &'a ProbeLog,
    depth: u32,
    (from, to): (i32, i32),
) -> Answer<'a, TracedCalls> {
    let calls = place(program, plan, log);
    let by_function = grouped(calls.iter().map(|placed| placed.call), |call| call.function);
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
            verdict + &describe_results(log, &function.name, most)
        }
    };
    let verdict = verdict + &blind_spots;
    let mut tree = Tree { program, log, children: HashMap::new() };
    calls.iter().for_each(|placed| tree.children.entry(placed.parent).or_default().push(placed));
    let result = TracedCalls { summary: None, calls: tree.below(&[0], None, depth) };
    let rows = calls.into_iter().map(|placed| row(program, log, &placed));
    Answer { verdict, result, tables: vec![Rows::new("calls", rows)] }
}

/// Says how often a function returned each result, if it had only a few different ones.
fn describe_results(log: &ProbeLog, function: &str, calls: &[&probe_log::Call]) -> String {
    let results = few_results(calls.iter().copied());
    if !(2..=FEW).contains(&results.len()) || results.iter().any(|result| is_nan(&value(log, *result))) {
        return String::new();
    }
    let frequency = |result: &u32| {
        let count = calls.iter().filter(|call| call.result == Some(*result)).count();
        format!("{} {}", brief_json(&value(log, *result)), counted(count, "time"))
    };
    format!(" `{function}` returned {}.", results.iter().map(frequency).collect::<Vec<_>>().join(", "))
}

/// Gives the first distinct results. It stops at `FEW` + 1, which shows that there are more than `FEW`.
fn few_results<'a>(calls: impl Iterator<Item = &'a probe_log::Call>) -> Vec<u32> {
    let mut seen = HashSet::new();
    calls.filter_map(|call| call.result).filter(|result| seen.insert(*result)).take(FEW + 1).collect()
}

/// Gives the value if all are equal, and otherwise a summary of them as the error.
fn common(log: &ProbeLog, indices: impl Iterator<Item = u32>) -> std::result::Result<Option<Variant>, Variant> {
    let values = enough_to_summarise(log, indices);
    match distinct(&values).as_slice() {
        [] => Ok(None),
        [only] => Ok(Some((*only).clone())),
        _ => Err(summarise(&Vec::from_iter(&values))),
    }
}

fn row(program: &Program, log: &ProbeLog, Placed { call, parent, depth, cause }: &Placed) -> Vec<Value> {
    let (script, function) = program.function(call.function);
    let arguments = function.parameters.iter().zip(&call.arguments);
    vec![
        call.id.into(),
        Some(*parent).filter(|parent| *parent > 0).into(),
        (*depth).into(),
        call.frame.into(),
        function.name.as_str().into(),
        script.path.as_str().into(),
        function.line.into(),
        text_cell(&owner_name(log, call.owner)),
        json_cell(Some(&Variant::map(arguments.map(|(name, index)| Property::new(name, value(log, *index)))))),
        json_cell(call.result.map(|index| value(log, index)).as_ref()),
        text_cell(cause),
        call.suspended.into(),
    ]
}

impl<'a> Tree<'a> {
    fn called_by(&self, callers: &[u32]) -> impl Iterator<Item = &'a Placed<'a>> {
        callers.iter().filter_map(|caller| self.children.get(caller)).flatten().copied()
    }

    fn count_below(&self, mut callers: Vec<u32>) -> u32 {
        let mut count = 0;
        while !callers.is_empty() {
            callers = self.called_by(&callers).map(|it| it.call.id).collect();
            count += callers.len() as u32;
        }
        count
    }

    /// Gives the entries for the calls that `callers` made. The callers are shown as one entry.
    fn below(&self, callers: &[u32], callers_owner: Option<u32>, depth: u32) -> Vec<Call> {
        let (log, of_functions) = (self.log, grouped(self.called_by(callers), |it| it.call.function));
        let results = |calls: Vec<&Placed>| (calls[0].call.function, few_results(calls.iter().map(|it| it.call)));
        let results: HashMap<_, _> = of_functions.into_iter().map(results).collect();
        let kind = |placed: &&'a Placed<'a>| {
            let Placed { call, cause, .. } = *placed;
            // A function gets an entry for each of a few different results, or else for each type of result.
            let which = call.result.filter(|_| results[&call.function].len() <= FEW);
            let result = call.result.filter(|_| which.is_none()).map(|index| value(log, index));
            let sort = result.map(|it| (it.kind.as_ref().map(std::mem::discriminant), is_nan(&it)));
            // The emitter is left out, so that the same signal of many nodes folds into one entry.
            (call.function, call.resumed_at, call.suspended, cause.split(" of ").next(), which, sort)
        };
        let entry = |group: Vec<&Placed>| {
            let (Placed { call: first, cause, .. }, ids) =
                (group[0], Vec::from_iter(group.iter().map(|it| it.call.id)));
            let (script, function) = self.program.function(first.function);
            let (count, last_frame) = repeats(group.len(), group[group.len() - 1].call.frame);
            let nodes = group.iter().map(|it| it.call.owner).collect::<HashSet<_>>().len() as u32;
            let calls = if depth > 1 { self.below(&ids, Some(first.owner), depth - 1) } else { Vec::new() };
            let (mut arguments, mut varying) = (Vec::new(), Vec::new());
            for (index, name) in function.parameters.iter().enumerate() {
                match common(log, group.iter().filter_map(|it| it.call.arguments.get(index).copied())) {
                    Ok(value) => arguments.extend(value.map(|value| Property::new(name, value))),
                    Err(summary) => varying.push(Property::new(name, summary)),
                }
            }
            let result = common(log, group.iter().filter_map(|it| it.call.result));
            varying.extend(result.clone().err().map(|summary| Property::new("return", summary)));
            Call {
                frame: first.frame,
                function: function.name.clone(),
                script: script.path.clone(),
                line: function.line,
                node: if Some(first.owner) == callers_owner { String::new() } else { owner_name(log, first.owner) },
                arguments,
                result: result.unwrap_or_default(),
                varying,
                caused_by: cause.to_string(),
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

fn cause(
    program: &Program,
    log: &ProbeLog,
    used_as_values: &HashMap<&str, Site>,
    call: &probe_log::Call,
    is_root: bool,
) -> String {
    if let Some(site) = call.resumed_at {
        let by = signals(log, &call.signals).unwrap_or("the end of its call".into());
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
    signals(log, &connected).or(named).unwrap_or_else(|| match (callable_site, caller) {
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
fn signals(log: &ProbeLog, emissions: &[Emission]) -> Option<String> {
    match emissions {
        [] => None,
        [only] => Some(format!("signal {} of {}", only.signal, owner_name(log, only.emitter))),
        several => {
            let names: BTreeSet<_> = several.iter().map(|emission| emission.signal.as_str()).collect();
            Some(format!("signal {}", Vec::from_iter(names).join(" or ")))
        }
    }
}
