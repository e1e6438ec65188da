//! The tape pass for replaying a clip of an earlier release, which chose some readings by the receiver's name.
//! A tape holds each source's readings in order, so its replay has to read in exactly the same places.

use theatre_gdscript::Node;

use super::tape;
use super::wrapping::RECORDER_CLASS;
use crate::edits::Edits;
use crate::resolver::Resolver;
use crate::sources::{OLD_TAPE_SOURCES, id};

/// Returns `None` if the reference is not put on the tape.
pub(crate) fn add(reference: Node, resolver: &Resolver, edits: &mut Edits) -> Option<()> {
    let name = reference.name()?;
    let Some((_, words)) = OLD_TAPE_SOURCES.iter().find(|(member, _)| *member == name) else {
        return tape::add(reference, resolver, edits);
    };
    let receiver = reference.receiver()?.text().to_lowercase();
    (words.iter().any(|word| receiver.contains(word)) && is_between_logical_operators(reference))
        .then(|| edits.wrap(reference.range(), format!("{RECORDER_CLASS}.read_bool({}, ", id("", name)), ")"))
}

/// Earlier releases decided whether a reference is a condition by the tokens on each side of it.
fn is_between_logical_operators(reference: Node) -> bool {
    let (script, range) = (reference.script(), reference.range());
    let before = script.tokens().take_while(|token| token.offset < range.start).last();
    let after = script.tokens().find(|token| token.offset >= range.end);
    before.is_some_and(|it| matches!(it.text, "if" | "elif" | "while" | "not" | "and" | "or" | "!" | "&&" | "||"))
        && after.is_none_or(|it| {
            let ends_statement = reference.ancestors().any(|node| node.is_statement() && node.range().end == range.end);
            matches!(it.text, ":" | "and" | "or" | "else" | "&&" | "||")
                || ends_statement && !matches!(it.text, ";" | "," | ")" | "]" | "}")
        })
}
