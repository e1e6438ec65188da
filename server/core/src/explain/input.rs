//! What happened to a key press or an input action.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::Regex;
use serde_json::json;
use theatre_schema::{Explanation, Finding, did_you_mean};

use super::code::Place;
use super::context::{Context, Outcome};
use super::history::{History, Press};
use super::nodes::bits;
use super::processing::{CALLBACKS, callback_off, not_running};
use super::wording::{FindingExt, finding, name as name_of};
use crate::causes::*;
use crate::world::Node;

/// The project's actions, each with the text of its setting.
pub type InputMap = BTreeMap<String, String>;

const MOST_KEYS_LISTED: usize = 8;
const EVENT_CALLBACKS: [&str; 6] =
    ["_input", "_shortcut_input", "_unhandled_input", "_unhandled_key_input", "_gui_input", "_input_event"];

/// Godot's own actions, which Controls read. A project may start the names of its actions with `ui_` too.
static BUILT_IN_ACTION: LazyLock<Regex> = LazyLock::new(|| {
    let names = "accept|select|cancel|close_dialog|focus_(next|prev|mode)|left|right|up|down|page_(up|down)|home|end|cut|\
                 copy|paste|undo|redo|menu|swap_input_direction|unicode_start";
    Regex::new(&format!(r"^ui_({names}|(text|graph|filedialog|colorpicker|accessibility)_[\w.]+)$")).expect("valid")
});

/// `name` is an action, a key or a button. With a `node`, only the scripts of its subtree count as readers.
pub fn explain(context: &Context, history: &History, map: &InputMap, name: &str, node: Option<&Node>) -> Explanation {
    let (code, key) = (context.code, name.to_lowercase());
    let is_action = |press: &Press| press.actions.iter().any(|action| action == name);
    let is_meant = |press: &&Press| is_action(press) || press.name.to_lowercase() == key.trim_start_matches("key_");
    let Some(press) = history.inputs.iter().filter(|press| press.pressed).rfind(is_meant) else {
        return context.report("", vec![never_arrived(context, history, map, name)]);
    };
    let is_action = is_action(press);
    let actions: Vec<_> = press.actions.iter().map(String::as_str).filter(|it| !is_action || *it == name).collect();
    let constant =
        format!("{}_{}", if press.kind == "key" { "KEY" } else { "MOUSE_BUTTON" }, press.name.to_uppercase());
    let mut readers = code.action_reads(&actions);
    if !is_action {
        readers.extend(code.global_uses(&constant));
    }
    let mut nodes = node.map_or_else(|| context.entities.world.nodes.values().collect(), |node| context.subtree(node));
    nodes.sort_by_key(|node| node.id);
    let reading = code.with_nodes(&readers, &nodes);

    let obstacles: Vec<_> = reading.iter().map(|(node, line)| obstacle(context, history, press, node, *line)).collect();
    let reached = reading.iter().zip(&obstacles).find(|(_, obstacle)| obstacle.is_none()).map(|(pair, _)| *pair);
    let mut findings: Vec<Finding> = obstacles.into_iter().flatten().filter(|_| reached.is_none()).collect();
    findings.dedup_by(|a, b| a.cause == b.cause);
    let mut polls = code.calls_with(&["is_action_just_pressed", "is_action_just_released"], &actions);
    polls.retain(|line| EVENT_CALLBACKS.contains(&line.function));
    findings.extend(code.with_nodes(&polls, &nodes).first().map(|(node, line)| polled_in_event(node, *line)));
    findings.extend(presses_button(context, history, press).filter(|_| reached.is_some()));

    let elsewhere = code.action_used_elsewhere(&actions, (!is_action).then_some(press.name.as_str()));
    let computed = code.computed_action_read().filter(|_| is_action || actions.iter().any(|it| map.contains_key(*it)));
    let doubt = (elsewhere.map(|file| format!("{file} names it.")))
        .or(code.doubt.clone())
        .or(computed.map(|line| format!("{line} reads an action whose name is computed at run time.")));
    if readers.is_empty() && doubt.is_none() {
        findings.extend(unread(press, map, is_action.then_some(name)));
    }
    let arrived = format!("`{name}` was pressed at frame {}", press.frame);
    let (all_clear, ask_next) = match (reached, readers.first()) {
        (Some((node, line)), _) => (
            format!("{arrived}, and {} reads it at {line}.", name_of(node)),
            format!("`trace` ran with {} and line {} shows the condition that stops it.", line.script, line.line),
        ),
        (None, Some(line)) => (
            format!("{arrived}. {line} reads it, but no node{} has that script.", node.map_or("", |_| " there")),
            format!("`trace` ran with {} shows whether that script runs at all.", line.script),
        ),
        (None, None) => (
            doubt.map_or(format!("{arrived}, and no script reads it."), |it| {
                format!("{arrived}. What reads it is not known. {it}")
            }),
            "`ui_snapshot` shows which Control has the focus.".into(),
        ),
    };
    let outcome = Outcome {
        question: Question::Input,
        node: &Node::default(),
        findings: findings.into_iter().map(|finding| finding.with_frame(press.frame)).collect(),
        problem: &format!("{arrived}."),
        all_clear: &all_clear,
        not_checked: &[
            "Whether a script calls set_input_as_handled() first, and the conditions around the line that reads the input.",
        ],
        ask_next: &ask_next,
    };
    context.answer(outcome, |need| match need {
        Need::InputReader => reached.is_some(),
        Need::InputCallback | Need::ProcessModes => reached.is_some_and(|(_, line)| is_in_callback(line)),
        _ => false,
    })
}

fn is_in_callback(line: Place) -> bool {
    CALLBACKS.iter().any(|[callback, ..]| *callback == line.function)
}

fn never_arrived(context: &Context, history: &History, map: &InputMap, name: &str) -> Finding {
    let (code, changes) = (context.code, ["add_action", "action_add_event"]);
    let is_map_fixed =
        code.member_uses(&changes).is_empty() && code.csharp_using(&changes).is_none() && code.doubt.is_none();
    match (map.get(name), code.action_reads(&[name]).first()) {
        (Some(setting), _) if is_map_fixed && !setting.contains("Object(") => {
            return UNBOUND.finding("", format!("The action `{name}` has no key or button."));
        }
        (None, Some(line)) if is_map_fixed && !BUILT_IN_ACTION.is_match(name) => {
            let fix = did_you_mean(name, map.keys().map(String::as_str)).unwrap_or(NO_SUCH_ACTION.fix.into());
            let evidence = format!("{line} reads `{name}`, but the input map has no such action.");
            return NO_SUCH_ACTION.finding("", evidence).with_fix(fix);
        }
        _ => {}
    }
    if let Some(frame) = history.secret_key_frame {
        let evidence = format!(
            "`{name}` was not recorded, but keys went to a secret field until frame {frame}, and a clip does not say which."
        );
        return SECRET_FIELD.finding("", evidence);
    }
    let pressed: BTreeSet<_> = history.inputs.iter().filter(|it| it.pressed).map(with_actions).collect();
    let instead = match pressed.into_iter().take(MOST_KEYS_LISTED).collect::<Vec<_>>().join(", ") {
        list if list.is_empty() => "Nothing else was pressed either.".into(),
        list => format!("These were pressed: {list}."),
    };
    NOT_PRESSED.finding(
        "",
        format!("`{name}` was not pressed in frames {} to {}. {instead}", history.first_frame, history.frame),
    )
}

fn with_actions(press: &Press) -> String {
    let custom: Vec<_> =
        press.actions.iter().map(String::as_str).filter(|action| !BUILT_IN_ACTION.is_match(action)).collect();
    format!(
        "{} ({})",
        press.name,
        if custom.is_empty() { "none of the project's actions".into() } else { custom.join(", ") }
    )
}

/// Reports a press that no script reads. `asked` is the action that the question names, if it names one.
fn unread(press: &Press, map: &InputMap, asked: Option<&str>) -> Option<Finding> {
    match asked.or_else(|| press.actions.iter().map(String::as_str).find(|action| map.contains_key(*action))) {
        Some(action) if !BUILT_IN_ACTION.is_match(action) => {
            Some(NEVER_READ.finding("", format!("No script reads the action `{action}`.")))
        }
        None if press.actions.iter().all(|action| BUILT_IN_ACTION.is_match(action)) => {
            let evidence = format!("{} is bound to none of the project's actions, and no script reads it.", press.name);
            Some(NO_ACTION.finding("", evidence))
        }
        _ => None,
    }
}

/// What keeps the press from reaching this line in this node.
fn obstacle(context: &Context, history: &History, press: &Press, node: &Node, line: Place) -> Option<Finding> {
    // Any other function may be called by another node, which does run.
    if !is_in_callback(line) {
        return None;
    }
    let is_after_controls = matches!(line.function, "_unhandled_input" | "_unhandled_key_input");
    let stopped = not_running(context, node, history.is_paused).or_else(|| callback_off(node, line.function));
    stopped.or_else(|| taken_by_control(context, history, press, line).filter(|_| is_after_controls))
}

fn taken_by_control(context: &Context, history: &History, press: &Press, line: Place) -> Option<Finding> {
    const STOP: u32 = 0;
    let current = |role: &str| history.current(context.entities.world, role);
    let taken = |control: &Node, how: &str| {
        finding(TAKEN_BY_CONTROL, control, format!("{how}, so the event never reaches {} at {line}.", line.function))
    };
    if press.kind == "mouse_button" && !press.name.starts_with("wheel") {
        let control = context.spatial_ancestors(current("hover")?).find(|up| bits(up, "mouse_filter") == Some(STOP))?;
        let found = taken(control, "is under the mouse and stops clicks");
        return Some(found.with_property("mouse_filter").with_fix("Set mouse_filter to Ignore (2)."));
    }
    let focus = current("focus").filter(|focus| focus.is("LineEdit") || focus.is("TextEdit"))?;
    let is_typed = press.kind == "key" && (press.name.chars().count() == 1 || press.name == "Space");
    is_typed.then(|| taken(focus, "has the focus and takes this key"))
}

/// A focused button reacts to `ui_accept`, and lets the game see the key as well.
fn presses_button(context: &Context, history: &History, press: &Press) -> Option<Finding> {
    let is_accept = press.actions.iter().any(|action| action == "ui_accept");
    let button =
        history.current(context.entities.world, "focus").filter(|focus| is_accept && focus.is("BaseButton"))?;
    let predicate = format!("has the focus, so {} also presses this button, as ui_accept.", press.name);
    Some(finding(PRESSES_BUTTON, button, predicate).with_property("focus_mode"))
}

fn polled_in_event(node: &Node, line: Place) -> Finding {
    let evidence = format!("{line} polls Input in {}, which runs once for every event of the frame.", line.function);
    let call = json!({"action": "line", "script": line.script, "line": line.line});
    POLLED_IN_EVENT.finding(&node.path, evidence).with_trace(call)
}
