//! Checks for what stops a node from running at all.

use theatre_schema::Finding;

use super::context::Context;
use super::history::History;
use super::nodes::{bits, is_off};
use super::wording::{FindingExt, finding, name};
use crate::causes::{PAUSED, PROCESS_DISABLED, PROCESSING_OFF, TIME_STOPPED};
use crate::world::Node;

const WHEN_PAUSED: u32 = 2;
const ALWAYS: u32 = 3;
const DISABLED: u32 = 4;
/// Each callback, with the recorded property that says whether it is on and the method that turns it on.
pub(super) const CALLBACKS: [[&str; 3]; 5] = [
    ["_process", "processing", "set_process"],
    ["_physics_process", "physics_processing", "set_physics_process"],
    ["_input", "processing_input", "set_process_input"],
    ["_unhandled_input", "processing_unhandled_input", "set_process_unhandled_input"],
    ["_unhandled_key_input", "processing_unhandled_key_input", "set_process_unhandled_key_input"],
];

/// Like `by_process_mode`, but reports nothing for a clip that is too old to hold process modes.
pub(super) fn not_running(context: &Context, node: &Node, is_paused: bool) -> Option<Finding> {
    bits(node, "process_mode").and_then(|_| by_process_mode(context, node, is_paused))
}

pub(super) fn by_process_mode(context: &Context, node: &Node, is_paused: bool) -> Option<Finding> {
    let has_own_mode = |up: &&Node| bits(up, "process_mode").is_some_and(|mode| mode != 0);
    let source = context.ancestors(node).find(has_own_mode).unwrap_or(node);
    let found = match (bits(source, "process_mode"), is_paused) {
        (Some(DISABLED), _) => finding(PROCESS_DISABLED, source, "has process_mode set to Disabled."),
        (Some(WHEN_PAUSED), false) => {
            finding(PROCESS_DISABLED, source, "runs only while the game is paused, and the game is not paused.")
                .with_fix("Set process_mode to Always (3).")
        }
        (Some(WHEN_PAUSED | ALWAYS), _) | (_, false) => return None,
        _ => finding(PAUSED, node, "does not run, because the scene tree is paused."),
    };
    Some(found.with_property("process_mode"))
}

/// Checks what would stop a node that acts as game time passes, such as a Timer.
pub(super) fn time_not_passing(context: &Context, history: &History, node: &Node) -> Option<Finding> {
    let evidence = format!("Engine.time_scale is 0, so no time passes for {}.", name(node));
    let at_zero = (history.time_scale == Some(0.0)).then(|| TIME_STOPPED.finding(&node.path, evidence));
    not_running(context, node, history.is_paused).or(at_zero)
}

pub(super) fn callback_off(node: &Node, callback: &str) -> Option<Finding> {
    let [_, _, setter] =
        CALLBACKS.iter().find(|[listed, property, _]| *listed == callback && is_off(node, property))?;
    let fix = format!(
        "Call {setter}(true), or do not turn the callback off. It also starts off if the script is attached after _ready."
    );
    Some(finding(PROCESSING_OFF, node, format!("has its {callback} turned off.")).with_fix(fix))
}
