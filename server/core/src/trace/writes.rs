//! Answers `trace writes`: which statement, or which part of the engine, changed a value.

use std::collections::{BTreeMap, HashMap};

use serde_json::{Value, json};
use theatre_gdscript::{Call, Definition, Index, Node, Syntax, Type};
use theatre_instrument::statements::calls;
use theatre_schema::probe_log::{Change, MissingStep, Phase, Surroundings};
use theatre_schema::probe_plan::Watch;
use theatre_schema::traced_writes::Write;
use theatre_schema::variant::Kind;
use theatre_schema::{CodePlace, Error, ProbeLog, Result, TracedWrites, Variant, VariantMap, did_you_mean};

use super::blame::{Blame, blame_engine};
use super::difference::reduce;
use super::logged_values::{enough_to_summarise, value};
use super::program::Program;
use super::value_summary::intermediate_range;
use super::{Answer, Rows, at_least, brief_json, counted, folded, grouped, in_frames, json_cell, repeats, text_cell};

const STACK_DEPTH: usize = 8;
const FIRST_VALUE: &str = "its first value, which it had on entering the tree";
const FIRST_VALUE_OF_OBJECT: &str = "its first value, which it had when the object was first recorded";

/// `recorded_in` is the part of the requested frames in which the clip contains the watched node.
pub fn answer<'a>(
    program: &'a Program,
    watch: &Watch,
    log: &'a ProbeLog,
    (from, to): (i32, i32),
    recorded_in: Option<(i32, i32)>,
) -> Result<Answer<'a, TracedWrites>> {
    let missing_step = log.missing_steps.last().filter(|_| !log.has_found_property);
    let failure = log.watch_failure.clone().or_else(|| missing_step.map(|step| missing_property(watch, step)));
    if let Some(failure) = failure.filter(|_| log.last_value.as_ref().is_none_or(|it| it.kind.is_none())) {
        return Err(failure);
    }
    let subject = match (watch.node.as_str(), watch.property.as_str()) {
        ("", _) => format!("`{}`", watch.expression),
        (object, "") if object.starts_with('#') => format!("The object `{object}`"),
        (node, "") => format!("The node `{node}`"),
        (node, property) => format!("`{property}` of `{node}`"),
    };
    let Some(last_value) = &log.last_value else {
        if let Some((first, last)) = recorded_in {
            let verdict = format!(
                "The probes never found `{}`, though the clip has it {}. So it is not known what changed it. \
                 `clips` trajectory has its recorded values.",
                watch.node,
                in_frames(first, last)
            );
            return Ok(Answer { verdict, result: TracedWrites::default(), tables: Vec::new() });
        }
        return Err(Error::invalid(format!("{subject} was not there {}.", in_frames(from, to)))
            .suggest("The table `nodes` has the frames in which each node existed."));
    };
    let mut engine_calls = HashMap::new();
    for site in log.changes.iter().filter_map(|change| change.sites.first()) {
        engine_calls.entry(*site).or_insert_with(|| engine_call(&program.index, program.site(*site).node()));
    }
    let previous = [None].into_iter().chain(log.changes.iter().map(Some));
    let (writes, causes): (Vec<_>, Vec<_>) = log
        .changes
        .iter()
        .zip(previous)
        .map(|(it, before)| write(program, watch, log, &engine_calls, it, before))
        .collect();
    let is_change = |write: &Write| ![FIRST_VALUE, FIRST_VALUE_OF_OBJECT].contains(&write.by.as_str());
    let changes: Vec<_> = writes.iter().zip(&log.changes).filter(|(write, _)| is_change(write)).collect();
    let describe_write = |(write, change): &(&Write, &Change)| describe_write(&fold(log, &[(write, change)]));
    let verdict = match changes.last() {
        None if writes.len() > 1 => format!(
            "{} nodes had the path `{}` {}, and on none did `{}` change from its first value.",
            writes.len(),
            watch.node,
            in_frames(from, to),
            watch.property
        ),
        None if log.has_unwatched_objects => format!("No change of {subject} was seen {}.", in_frames(from, to)),
        None => format!(
            "{subject} stayed {} {}.",
            brief_json(last_value),
            in_frames(writes.first().map_or(from, |first| first.frame), to)
        ),
        Some(last) if changes.len() == 1 => format!("{subject} changed once: {}.", describe_write(last)),
        Some(last) => {
            let sources = writes.iter().zip(&causes).filter(|(write, _)| is_change(write));
            let places =
                grouped(sources, |(write, cause)| (write.place.clone().map(|it| (it.script, it.line)), *cause));
            let (times, places) = (counted(changes.len(), "time"), counted(places.len(), "place"));
            format!("{subject} changed {}{times}, from {places}. The last: {}.", at_least(log), describe_write(last))
        }
    };
    let unwatched = " It is too large for all of the objects in it to be watched, so trace the part that matters.";
    let verdict = if log.has_unwatched_objects { verdict + unwatched } else { verdict };
    let pairs = writes.iter().zip(&log.changes);
    let groups = folded(pairs, |(write, change)| (change.sites.clone(), write.by.clone(), change.is_partial));
    let result = TracedWrites { summary: None, writes: groups.iter().map(|group| fold(log, group)).collect() };
    let rows = writes.into_iter().zip(&log.changes).enumerate().map(|(sequence, it)| row(log, sequence, &it.0, it.1));
    Ok(Answer { verdict, result, tables: vec![Rows::new("writes", rows)] })
}

/// The error for a property path that never led to a value.
fn missing_property(Watch { node, property, .. }: &Watch, missing: &MissingStep) -> Error {
    let steps: Vec<_> = property.split(':').filter(|step| !step.is_empty()).collect();
    let (owner, name) = (steps[..missing.index as usize].join(":"), steps[missing.index as usize]);
    let reason = match missing.owner_type.as_str() {
        "Object" => {
            let hint = did_you_mean(name, missing.properties.iter().map(String::as_str));
            return Error::invalid(format!("`{node}` has no property `{property}`."))
                .suggest(hint.unwrap_or("`spatial_inspect` lists its variables.".into()));
        }
        "Nil" => "held nothing".into(),
        kind if kind == "Dictionary" || kind.ends_with("Array") => format!("had no entry `{name}`"),
        kind => {
            return Error::invalid(format!("`{property}` leads to nothing in a {kind}."))
                .suggest("Name a part of it, such as `position:y`.");
        }
    };
    Error::invalid(format!("`{property}` of `{node}` had no value in these frames, since `{owner}` {reason}."))
        .suggest(format!("Trace `{owner}`."))
}

fn describe_write(write: &Write) -> String {
    let now = write.now.as_ref().map_or(String::new(), brief_json);
    let values = write.was.as_ref().map_or(format!("to {now}"), |was| format!("from {} to {now}", brief_json(was)));
    let who = write.place.as_ref().map_or(write.by.clone(), |it| format!("{}:{} (`{}`)", it.script, it.line, it.text));
    let caller = write.stack.get(1).map_or(String::new(), |caller| format!(", called from {caller}"));
    format!("at frame {} {values}, by {who}{caller}", write.frame)
}

/// Makes one entry of the writes, and gives it its values.
fn fold(log: &ProbeLog, group: &[(&Write, &Change)]) -> Write {
    let ((first, earliest), (last, latest)) = (group[0], group[group.len() - 1]);
    let (count, last_frame) = repeats(group.len(), last.frame);
    let changes = group.iter().map(|(_, change)| change);
    let (was, now) = if earliest.is_partial {
        (
            Some(merged(log, changes.clone().rev().filter_map(|it| it.was))),
            merged(log, changes.clone().map(|it| it.now)),
        )
    } else {
        (earliest.was.map(|was| value(log, was)), value(log, latest.now))
    };
    let between = Some(changes).filter(|_| group.len() > 1 && !earliest.is_partial).and_then(|changes| {
        let values = enough_to_summarise(log, changes.flat_map(|it| it.was.into_iter().chain([it.now])));
        intermediate_range(&Vec::from_iter(&values), [values.first()?, &now])
    });
    let (was, now) = reduce(was.as_ref(), &now);
    Write { was, now: Some(now), count, last_frame, between, ..first.clone() }
}

/// Merges the maps, sorted by key. If several have the same key, the last one wins.
fn merged(log: &ProbeLog, maps: impl Iterator<Item = u32>) -> Variant {
    let mut by_key = BTreeMap::new();
    for map in maps {
        if let Some(Kind::Map(map)) = value(log, map).kind {
            by_key.extend(map.entries.into_iter().map(|entry| (entry.key.as_ref().map(brief_json), entry)));
        }
    }
    Kind::Map(VariantMap { entries: by_key.into_values().collect() }).into()
}

fn row(log: &ProbeLog, sequence: usize, write: &Write, change: &Change) -> Vec<Value> {
    let (place, now) = (write.place.as_ref(), value(log, change.now));
    vec![
        sequence.into(),
        change.frame.into(),
        json_cell(change.was.map(|was| value(log, was)).as_ref()),
        json_cell(Some(&now)),
        now.as_number().into(),
        place.map(|place| place.script.as_str()).into(),
        place.map(|place| place.line).into(),
        place.map(|place| place.text.as_str()).into(),
        text_cell(&write.by),
        json!(write.stack).to_string().into(),
    ]
}

/// Gives the entry for a change without its values, and its cause without the alternatives that `by` adds.
fn write(
    program: &Program,
    watch: &Watch,
    log: &ProbeLog,
    engine_calls: &HashMap<u32, Option<String>>,
    change: &Change,
    previous: Option<&Change>,
) -> (Write, String) {
    let sites: Vec<_> = change.sites.iter().map(|site| program.site(*site)).collect();
    let frames = sites.iter().take(STACK_DEPTH).map(|site| format!("{} in {}", site.address(), site.function().name));
    let watches_object = watch.node.starts_with('#');
    let watches_node = watch.property.is_empty() && watch.expression.is_empty() && !watches_object;
    let describe_site = |site| format!("{} (`{}`)", program.site(site).address(), program.site(site).text());
    let is_first_value = change.was.is_none() && !watches_node;
    let mut blame: Blame = match sites.first() {
        _ if is_first_value && watches_object => FIRST_VALUE_OF_OBJECT.to_owned().into(),
        _ if is_first_value => FIRST_VALUE.to_owned().into(),
        Some(site) => engine_calls[&site.number()].clone().unwrap_or_default().into(),
        None if watches_node => tree_change_cause(log, change).to_owned().into(),
        None => {
            let around = change.surroundings.and_then(|index| log.surroundings.get(index as usize));
            blame_engine(&watch.property, change.phase(), around.unwrap_or(&Surroundings::default()), describe_site)
        }
    };
    if sites.is_empty() && !is_first_value {
        blame.alternatives += unseen_writers(program, log);
    }
    let is_just_added = previous.is_some_and(|previous| previous.was.is_none() && previous.frame == change.frame);
    let is_mentioned = sites.first().is_some_and(|site| site.script.outline.mentions(site.index, &watch.property));
    let declaration = onready(program, &watch.property, change.next_function)
        .filter(|_| is_just_added && !is_mentioned && !watches_object);
    if declaration.is_some() {
        blame = "@onready".to_owned().into();
    }
    let (place, by) =
        (declaration.or(sites.first().map(|site| site.place())), blame.cause.clone() + &blame.alternatives);
    (Write { frame: change.frame, place, by, stack: frames.collect(), ..Write::default() }, blame.cause)
}

/// Names the scripts that could have made a change without a probe seeing it.
fn unseen_writers(program: &Program, log: &ProbeLog) -> &'static str {
    match (program.is_all_probed(), log.other_threads) {
        (true, false) => "",
        (true, true) => ", or a script on another thread",
        (false, false) => ", or a script without probes",
        (false, true) => ", or a script without probes or on another thread",
    }
}

/// Finds the property's `@onready` declaration by its name, because a declaration cannot hold a probe.
fn onready(program: &Program, property: &str, next_function: Option<u32>) -> Option<CodePlace> {
    let next_script = next_function.map(|function| &program.function(function).0.path);
    let mut found = Vec::new();
    for script in &program.scripts {
        let members = script.outline.tree.root().member(property).into_iter();
        for member in members.filter(|member| member.has_annotation("onready")) {
            let (line, text) = (member.line() as u32, member.header_on_one_line());
            found.push(CodePlace { script: script.path.clone(), line, text });
        }
    }
    if found.len() > 1 {
        found.retain(|place| Some(&place.script) == next_script);
    }
    found.pop()
}

/// Names the engine function through which the statement made the change. A plain assignment has none.
fn engine_call(index: &Index, statement: Node) -> Option<String> {
    let calls = Vec::from_iter(calls(statement));
    let is_in_brackets = |call: Node| {
        call.ancestors().take_while(|it| *it != statement).any(|it| {
            it.parent().is_some_and(|outer| match outer.syntax() {
                Syntax::Call(_) | Syntax::Subscript { .. } => outer.receiver() != Some(it),
                other => matches!(other, Syntax::Array(_) | Syntax::Dictionary | Syntax::Parenthesized(_)),
            })
        })
    };
    let outermost = calls.iter().filter(|call| statement.as_assignment().is_none() && !is_in_brackets(call.node));
    let moves = calls.iter().find(|call| ["move_and_slide", "move_and_collide"].contains(&call.name));
    let call = moves.or(outermost.max_by_key(|call| call.node.range().end))?;
    // A script's function has probes of its own, so a change that is seen here came from a call in its arguments.
    if calls.len() > 1 && may_call_a_script(index, call) { None } else { Some(format!("{}()", call.name)) }
}

fn may_call_a_script(index: &Index, call: &Call) -> bool {
    // A variable of an engine class such as `Node` may hold an object that has a script, but a container has none.
    let may_have_a_script = match call.receiver.and_then(|receiver| index.type_of(receiver)) {
        Some(Type::Engine(name)) => name != "Dictionary" && !name.ends_with("Array"),
        _ => false,
    };
    match index.definition(call.node) {
        Definition::Engine if !may_have_a_script => false,
        Definition::Engine | Definition::Unknown => index.members_named(call.name).any(|it| it.as_function().is_some()),
        _ => true,
    }
}

fn tree_change_cause(log: &ProbeLog, change: &Change) -> &'static str {
    match change.was.and_then(|was| value(log, was).kind) {
        Some(Kind::Text(was)) if was == "<queued for deletion>" => "the deletion that was queued",
        _ if change.phase() == Phase::BetweenFrames => "an agent's action",
        _ if change.phase() == Phase::Starting => "the loading of the first scene",
        _ => "the engine: a change of scene, a deferred call, or a signal or an animation that calls its method",
    }
}
