//! Why a signal's handler did not run, or ran twice.

use serde_json::json;
use theatre_schema::{Error, Explanation, Finding, Result, did_you_mean};

use super::code::SignalUses;
use super::context::{Context, Outcome};
use super::history::{Event, History, LogEntry, MOST_EMISSIONS, State, longest_run};
use super::nodes::{fact, is, lists};
use super::processing::time_not_passing;
use super::wording::{FindingExt, finding, name as name_of, times};
use crate::causes::*;
use crate::world::Node;

struct Signal<'a> {
    context: &'a Context<'a>,
    history: &'a History,
    emitter: &'a Node,
    name: &'a str,
    listener: Option<&'a Node>,
    emissions: Vec<&'a Event>,
    /// If the question names a listener, these are only the connections to that node.
    connections: Vec<&'a State>,
    uses: SignalUses<'a>,
}

pub fn explain(
    context: &Context,
    history: &History,
    node: &Node,
    name: &str,
    listener: Option<&Node>,
) -> Result<Explanation> {
    let emitter = emitter(context, history, node, name)?;
    let is_meant = |it: &&State| it.node_id == Some(emitter.id) && listener.is_none_or(|to| it.other_id == Some(to.id));
    let (emissions, uses) = (history.emissions(emitter, name), context.code.signal_uses(emitter, name));
    let connections = history.states("connection").filter(is_meant).collect();
    let signal = Signal { context, history, emitter, name, listener, emissions, connections, uses };
    let is_recorded = history.signals_of(emitter).iter().any(|signal| signal == name);
    let is_only_awaited = !signal.uses.awaits.is_empty() && signal.connections.is_empty();
    let mut findings = Vec::from_iter(signal.handler_failed());
    let mut not_checked = vec!["What the handler does when it runs."];
    if !history.has_states {
        not_checked.push("The signal's connections, which the clip is too old to hold.");
    } else if is_only_awaited {
        not_checked.push("A script awaits a signal of this name, which is not recorded as a connection. `trace` waiting lists such scripts.");
    } else {
        findings.extend(
            signal.not_connected().or_else(|| signal.reached_no_handler()).or_else(|| signal.connected_twice()),
        );
    }
    if is_recorded {
        findings.extend(signal.never_emitted().or_else(|| signal.emitted_twice()));
    } else {
        not_checked.push("Whether the signal was emitted, because Theatre does not record this built-in signal.");
    }
    let ask_next =
        signal.emissions.last().map_or("`trace` ran with the handler's script and function.".into(), |last| {
            format!("`trace` calls from frame {0} to frame {0} shows what each handler did.", last.frame)
        });
    let outcome = Outcome {
        question: Question::Signal,
        node: emitter,
        findings,
        problem: "",
        all_clear: &signal.summary(is_recorded),
        not_checked: &not_checked,
        ask_next: &ask_next,
    };
    Ok(context.answer(outcome, |need| match need {
        Need::Connections => history.has_states && !is_only_awaited && signal.is_connected(),
        Need::EmissionsRecorded => is_recorded,
        Need::Emission => is_recorded && !signal.emissions.is_empty(),
        _ => false,
    }))
}

fn emitter<'w>(context: &Context<'w>, history: &History, node: &'w Node, name: &str) -> Result<&'w Node> {
    let has_it = |node: &&Node| {
        history.signals_of(node).iter().any(|signal| signal == name)
            || lists(node, "signals", name) == Some(true)
            || history.states("connection").any(|it| it.node_id == Some(node.id))
    };
    if let Some(emitter) = context.subtree(node).into_iter().find(has_it) {
        return Ok(emitter);
    }
    let source = history.states("connection").find(|it| it.other_id == Some(node.id)).and_then(|it| it.path.as_ref());
    let held = history.held_emitter.as_ref();
    let hint = source
        .map(|path| {
            format!("This node listens to that signal of `{path}`. Give `{path}` as `node`, and this node as `other`.")
        })
        .or(held
            .map(|[place, id]| format!("It holds an object with that signal, in `{place}`. Give `{id}` as `node`.")))
        .or(did_you_mean(name, history.signals_of(node).iter().map(String::as_str)));
    // A clip knows a built-in signal only if that signal is recorded or connected.
    if hint.is_none() && !context.is_live {
        return Ok(node);
    }
    Err(Error::invalid(format!("`{}` has no signal `{name}`.", node.path))
        .suggest(hint.unwrap_or("Give the node that emits the signal as `node`.".into())))
}

impl Signal<'_> {
    fn summary(&self, is_recorded: bool) -> String {
        let active = self.connections.iter().filter(|it| it.end_frame >= self.history.frame);
        let handlers: Vec<_> = active.take(5).map(|it| handler(it)).collect();
        let connected = if handlers.is_empty() { "no recorded handler".into() } else { handlers.join(", ") };
        let connections = if self.history.has_states {
            format!("`{}` of {} is connected to {connected}.", self.name, name_of(self.emitter))
        } else {
            format!("The clip does not hold what `{}` of {} is connected to.", self.name, name_of(self.emitter))
        };
        let at_least = if self.emissions.len() < MOST_EMISSIONS { "" } else { "at least " };
        let emitted = match self.emissions.last() {
            Some(last) => {
                format!(" It was emitted {at_least}{}, last at frame {}.", times(self.emissions.len()), last.frame)
            }
            None if is_recorded => format!(" It was not emitted in {}.", self.history.range()),
            None => String::new(),
        };
        connections + &emitted
    }

    /// The listener counts of the emissions and the running game also show connections to objects that are not recorded.
    fn is_connected(&self) -> bool {
        let has_any = self.emissions.iter().any(|it| it.listeners != Some(0))
            || lists(self.emitter, "connected", self.name) == Some(true);
        !self.connections.is_empty() || self.listener.is_none() && has_any
    }

    /// Looks in the frames of the emissions for an error inside a handler, or for Godot's failure to call one.
    fn handler_failed(&self) -> Option<Finding> {
        let handlers: Vec<_> = self.connections.iter().filter_map(|it| it.value["handler"].as_str()).collect();
        let call_failed = format!("Error calling from signal '{}' ", self.name);
        let is_of_handler = |entry: &LogEntry, handler: &str| {
            entry.message.starts_with(&call_failed) && entry.message.contains(&format!("::{handler}'"))
                || entry.is_error && entry.stack.iter().any(|call| call.ends_with(&format!(" in {handler}")))
        };
        let mut errors =
            self.history.errors.iter().filter(|error| self.emissions.iter().any(|it| it.frame == error.frame));
        let error = errors.find(|error| handlers.iter().any(|handler| is_of_handler(error, handler)))?;
        let what = format!("A handler of `{}` of {} failed", self.name, name_of(self.emitter));
        Some(error.finding(HANDLER_FAILED, self.listener.unwrap_or(self.emitter), &what))
    }

    fn not_connected(&self) -> Option<Finding> {
        // A clip shows a connection to an object that is not recorded only in the listener count of an emission.
        let may_be_unseen = self.emissions.is_empty()
            && self.listener.is_none()
            && !self.context.is_live
            && !self.uses.connects.is_empty();
        if self.is_connected() || may_be_unseen {
            return None;
        }
        let to = self.listener.map_or("anything", name_of);
        let mut predicate = format!("never had `{}` connected to {to} in {}.", self.name, self.history.range());
        let mut others = self.history.states("connection").filter(|it| it.node_id != Some(self.emitter.id));
        if let Some((path, other)) = others.find_map(|it| Some((it.path.as_deref()?, it))) {
            predicate += &format!(" The same signal of {} is connected to {}.", subject(path), handler(other));
        }
        let trace = self.uses.connects.first().map(|line| line.trace_ran().into());
        Some(Finding { trace, ..finding(NOT_CONNECTED, self.emitter, predicate) })
    }

    /// Detects that the last emission reached no handler, although one was connected earlier or later.
    fn reached_no_handler(&self) -> Option<Finding> {
        let last = self.emissions.last()?;
        let is_one_shot = |it: &State| it.value["one_shot"] == true;
        let lasts = |it: &&State| (it.frame..=it.end_frame + 1).contains(&last.frame);
        let reached_one = self.connections.iter().any(|it| lasts(it) && is_one_shot(it))
            || last.listeners != Some(0) && (self.listener.is_none() || self.connections.iter().any(lasts));
        if reached_one {
            return None;
        }
        let emitted = |cause, when: String| {
            finding(cause, self.emitter, format!("emitted `{}` at frame {}, {when}.", self.name, last.frame))
                .with_frame(last.frame)
        };
        if let Some(later) = self.connections.iter().find(|it| it.frame >= last.frame) {
            return Some(emitted(CONNECTED_LATE, format!("before {} was connected", handler(later))));
        }
        let ended = self.connections.last()?;
        let (why, fix) = if is_one_shot(ended) {
            (
                "the connection was one-shot",
                "Connect the handler without CONNECT_ONE_SHOT, or connect it again each time.",
            )
        } else if ended.other_last_frame.is_some_and(|gone| gone < last.frame) {
            ("that node had left the tree", "Connect the node that has replaced it.")
        } else {
            ("a script had disconnected it", DISCONNECTED.fix)
        };
        let when = format!("when {} was no longer connected, because {why}", handler(ended));
        Some(emitted(DISCONNECTED, when).with_fix(fix))
    }

    /// Godot refuses to connect one method twice, but each evaluation of a lambda makes a new handler.
    fn connected_twice(&self) -> Option<Finding> {
        let frame = self.emissions.last().map_or(self.history.frame, |last| last.frame).min(self.history.frame);
        let active: Vec<_> = self.connections.iter().filter(|it| (it.frame..=it.end_frame).contains(&frame)).collect();
        let count = |of: &State| active.iter().filter(|it| it.other_id == of.other_id && it.value == of.value).count();
        let twice = active.iter().rfind(|it| count(it) > self.uses.connects.len().max(1))?;
        let line = self.uses.connects.first().map_or(String::new(), |line| format!(", by {line}"));
        let predicate = format!("has `{}` connected {} times to {}{line}.", self.name, count(twice), handler(twice));
        Some(finding(CONNECTED_TWICE, self.emitter, predicate).with_frame(twice.frame))
    }

    fn emitted_twice(&self) -> Option<Finding> {
        let is_same = |a: &&Event, b: &&Event| (a.frame, a.other_id, &a.data) == (b.frame, b.other_id, &b.data);
        let repeats = self.emissions.chunk_by(is_same).rfind(|run| run.len() > 1)?;
        let (frame, count) = (repeats[0].frame, repeats.len());
        let lines: Vec<_> = self.uses.emits.iter().take(3).map(ToString::to_string).collect();
        let from = if (1..=lines.len()).contains(&self.uses.emits.len()) {
            format!(", from {}", lines.join(" or "))
        } else {
            String::new()
        };
        let predicate =
            format!("emitted `{}` {count} times in frame {frame} with the same arguments{from}.", self.name);
        let call = json!({"action": "calls", "from_frame": frame, "to_frame": frame});
        Some(finding(EMITTED_TWICE, self.emitter, predicate).with_frame(frame).with_trace(call))
    }

    fn never_emitted(&self) -> Option<Finding> {
        if !self.emissions.is_empty() {
            return None;
        }
        let (emitter, code) = (self.emitter, self.context.code);
        let found =
            finding(NEVER_EMITTED, emitter, format!("did not emit `{}` in {}.", self.name, self.history.range()));
        let by_emitter = self.uses.emits.iter().find(|line| code.is_run_by(line.script, emitter));
        Some(match (self.name, by_emitter.or(self.uses.emits.first())) {
            ("timeout", _) if emitter.is("Timer") => return self.timer(),
            ("animation_finished", _) if !self.uses.is_declared => {
                self.looping_animation().unwrap_or(found.with_fix("Ask `explain` animation about this node."))
            }
            ("pressed" | "toggled", _) if emitter.is("BaseButton") => {
                found.with_fix("Ask `explain` click about this node.")
            }
            ("body_entered" | "body_exited" | "area_entered" | "area_exited", _) if is(emitter, "CollisionObject") => {
                found.with_fix("Ask `explain` collision about this node and what should touch it.")
            }
            (_, Some(line)) => {
                found.with_fix(format!("See what keeps {line} from running.")).with_trace(line.trace_ran())
            }
            _ if code.doubt.is_some() || code.csharp_using(&[self.name]).is_some() => {
                found.with_fix("Find what should emit the signal. Theatre could not search every script for that.")
            }
            _ if self.uses.is_declared => found.with_fix("No script emits this signal. Call its emit()."),
            _ => found,
        })
    }

    fn timer(&self) -> Option<Finding> {
        let (timer, spans) = (self.emitter, self.history.spans(self.emitter, "time_left"));
        if let Some(found) = time_not_passing(self.context, self.history, timer) {
            return Some(found);
        } else if timer.flag("paused") {
            return Some(finding(TIMER_PAUSED, timer, "has paused set to true.").with_property("paused"));
        } else if !spans.is_empty() && spans.iter().all(|span| span.number == Some(0.0)) {
            return Some(finding(TIMER_NOT_STARTED, timer, format!("was never started in {}.", self.history.range())));
        }
        // A timer that is restarted on every tick has a constant `time_left`. Otherwise its `time_left` jumps up.
        let constant =
            spans.iter().filter(|span| span.number > Some(0.0)).flat_map(|span| span.frame + 1..=span.end_frame);
        let jumps = spans.windows(2).filter(|pair| pair[1].number > pair[0].number && pair[0].number > Some(0.0));
        let ((first, count), jumps) = (longest_run(constant), jumps.map(|pair| pair[1].frame).collect::<Vec<_>>());
        let frame = if count >= 10 { first } else { *jumps.get(2).and(jumps.first())? };
        let predicate =
            format!("has been restarted before it runs out since frame {frame}, so it never emits `timeout`.");
        Some(finding(TIMER_RESTARTED, timer, predicate).with_frame(frame))
    }

    fn looping_animation(&self) -> Option<Finding> {
        let playing = ["current_animation", "animation"].iter().find_map(|name| fact(self.emitter, name))?;
        let name = playing.as_str()?;
        let loops = fact(self.emitter, "animations")?[name]["loops"] == true;
        let predicate = format!("plays `{name}`, which loops and so never finishes.");
        loops.then(|| finding(ANIMATION_LOOPS, self.emitter, predicate))
    }
}

fn handler(connection: &State) -> String {
    let (method, node) = (connection.value["handler"].as_str(), connection.other.as_deref());
    format!("`{}` of {}", method.unwrap_or_default(), node.map_or("an object", subject))
}
