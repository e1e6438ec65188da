//! Tells the extension about events for which the engine sends no signal: a new timer or tween, a collision from
//! `move_and_collide`, a loaded pack, a change of vsync, and an input event that the game makes itself.

use theatre_gdscript::{Node, Syntax};

use super::wrapping::{RECORDER_CLASS, wrap_if_of_class, wrap_keeping_type};
use crate::edits::Edits;
use crate::resolver::{Member, Refers, Resolver};

pub(crate) const NAMES: [&str; 6] = [
    "create_timer",
    "create_tween",
    "move_and_collide",
    "load_resource_pack",
    "parse_input_event",
    "window_set_vsync_mode",
];
/// The extension's class that is told the vsync mode, in `extension/src/pace/frame_limit.rs`.
const PACE_CLASS: &str = "TheatrePace";

/// Returns `None` if the reference gets no hook.
pub(crate) fn add(reference: Node, resolver: &Resolver, edits: &mut Edits) -> Option<()> {
    let call = reference.as_call()?;
    let (member, opening) = match (call.name, call.arguments.as_slice()) {
        ("load_resource_pack", _) if resolver.is_on_global(reference, "ProjectSettings") => {
            edits.wrap(reference.range(), format!("{RECORDER_CLASS}.pack_loaded("), ")");
            return Some(());
        }
        ("parse_input_event", [event]) if resolver.is_on_global(reference, "Input") => {
            edits.wrap(event.range(), format!("{RECORDER_CLASS}.own_event("), ")");
            return Some(());
        }
        ("window_set_vsync_mode", [mode, ..]) if resolver.is_on_global(reference, "DisplayServer") => {
            edits.wrap(mode.range(), format!("({PACE_CLASS}.vsync("), ") as DisplayServer.VSyncMode)");
            return Some(());
        }
        ("create_timer", _) => (Member::unique(&["SceneTree"]), "timer("),
        ("create_tween", []) => (Member::unique(&["Node", "SceneTree"]), "tween("),
        // With more arguments, the call may only test a motion.
        ("move_and_collide", [_]) if call.receiver.is_none_or(|it| it.syntax() == Syntax::SelfObject) => {
            let bodies = [
                (Member::shared(&["PhysicsBody2D"]), "collision_2d(self, "),
                (Member::shared(&["PhysicsBody3D"]), "collision_3d(self, "),
            ];
            bodies.into_iter().find(|(member, _)| resolver.refers_to(reference, *member) == Refers::Yes)?
        }
        _ => return None,
    };
    let opening = format!("{RECORDER_CLASS}.{opening}");
    match resolver.refers_to(reference, member) {
        Refers::Yes => wrap_keeping_type(reference, &opening, edits),
        Refers::Maybe => wrap_if_of_class(reference, member, &opening, resolver, edits)?,
        Refers::No => return None,
    }
    Some(())
}
