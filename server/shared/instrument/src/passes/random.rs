//! Has the extension seed the game's random generators, so that a replay gets the same numbers.

use theatre_gdscript::Node;

use super::wrapping::{RECORDER_CLASS, is_unused};
use crate::edits::Edits;
use crate::resolver::{Member, Refers, Resolver};

const GENERATOR: &str = "RandomNumberGenerator";
pub(crate) const NAMES: [&str; 3] = ["randomize", "seed", GENERATOR];

/// Returns `None` if the reference seeds no generator.
pub(crate) fn add(reference: Node, resolver: &Resolver, edits: &mut Edits) -> Option<()> {
    let (call, name) = (reference.as_call()?, reference.name_token()?.range());
    match (call.receiver, call.name, call.arguments.len()) {
        // The compiler prefers a global function even to the class's own method with that name.
        (None, "randomize", 0) | (None, "seed", 1) => edits.replace(name, format!("{RECORDER_CLASS}.{}", call.name)),
        (Some(receiver), "randomize", 0) => match resolver.refers_to(reference, Member::unique(&[GENERATOR])) {
            Refers::Yes => {
                edits.replace(name, "set_seed");
                edits.replace(reference.tokens().next_back()?.range(), format!("{RECORDER_CLASS}.fresh_seed())"));
            }
            // The generator's method returns nothing, so a call whose value is used is not that one.
            Refers::Maybe if is_unused(reference) => {
                edits.wrap(receiver.range(), format!("{RECORDER_CLASS}.reseeded("), ")")
            }
            _ => return None,
        },
        (Some(class), "new", 0) if resolver.is_on_global(reference, GENERATOR) => {
            edits.replace(class.range(), RECORDER_CLASS);
            edits.replace(name, "generator");
        }
        _ => return None,
    }
    Some(())
}

/// This test must not change, because the numbers that a saved scenario's seed gives depend on its result.
pub(crate) fn randomizes_at_line_start(reference: Node) -> bool {
    let before = &reference.script().source()[..reference.range().start];
    reference.name() == Some("randomize") && before.rsplit('\n').next().is_some_and(|line| line.trim().is_empty())
}
