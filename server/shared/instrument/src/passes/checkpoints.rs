//! Puts a checkpoint before each call that takes numbers from the global random generator. A renderer takes one too for
//! each GPU particle system that is made, and a headless game does not, so a replay needs these points to catch up.

use theatre_gdscript::{Node, Syntax};

use super::wrapping::{is_unused, one_line_copy};
use crate::edits::Edits;
use crate::resolver::Resolver;

/// The extension's class, in `extension/src/replay/random_checkpoints.rs`.
const CLASS: &str = "TheatreRandom";
pub(crate) const NAMES: [&str; 7] =
    ["randi", "randi_range", "randf", "randf_range", "randfn", "shuffle", "pick_random"];

/// Returns `None` if the reference draws no number from the global generator.
pub(crate) fn add(reference: Node, resolver: &Resolver, edits: &mut Edits) -> Option<()> {
    let call = reference.as_call()?;
    // The branch that never runs has the type of the call, so that the whole expression keeps that type.
    let other_branch = match (call.receiver, call.name) {
        (None, "randi" | "randi_range") => "0".into(),
        (None, "randf" | "randf_range" | "randfn") => "0.0".into(),
        (Some(_), "shuffle" | "pick_random") => {
            let is_awaited = matches!(reference.parent()?.syntax(), Syntax::Await(_));
            let is_games = is_awaited || resolver.index.definition(reference).declaration().is_some();
            one_line_copy(reference).filter(|_| !is_games && (call.name == "pick_random" || is_unused(reference)))?
        }
        _ => return None,
    };
    if is_unused(reference) {
        edits.wrap(reference.range(), format!("{CLASS}.checkpoint(); "), "");
    } else {
        edits.wrap(reference.range(), "(", format!(" if {CLASS}.true_after_checkpoint() else {other_branch})"));
    }
    Some(())
}
