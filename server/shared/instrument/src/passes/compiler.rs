//! The additions that are meant only for the engine's compiler, and leave no trace in the compiled script.

use std::ops::Range;

use theatre_gdscript::{FunctionKind, Node, Script, TokenKind};

use crate::edits::Edits;

/// The engine's hash of a string is djb2, with this factor.
const HASH_FACTOR: u32 = 33;
/// This many digits in base `HASH_FACTOR` can express every 32-bit number.
const HASH_DIGITS: u32 = 7;

/// The offset of the keyword that declares the script's first member.
pub(crate) fn first_member(script: &Script) -> Option<usize> {
    let mut keywords = script.tokens().filter(|token| token.kind == TokenKind::Keyword);
    keywords.find(|it| matches!(it.text, "static" | "func" | "var" | "const" | "signal" | "class")).map(|it| it.offset)
}

/// Makes the compiler preload `address` as soon as it has parsed the text. The preload is in an annotation of the first
/// member, which ignores a warning that no member can have.
pub(crate) fn add_preload(first_member: usize, address: &str, edits: &mut Edits) {
    let annotation = format!("@warning_ignore(\"empty_file\" if preload(\"{address}\") else \"empty_file\") ");
    edits.wrap(first_member..first_member, annotation, "");
}

/// Ends `text` with a comment that gives it the hash of `original`.
///
/// The engine keeps the declarations that it has parsed from a script's file. If it compiles a text with another hash,
/// it drops those of that script and of all that use it, and parses them again. That is needless here, because
/// both texts have the same declarations.
pub(crate) fn pad_to_same_hash(text: &str, original: &str) -> String {
    let text = format!("{text}\n#");
    let missing =
        string_hash(original).wrapping_sub(string_hash(&format!("{text}{}", "0".repeat(HASH_DIGITS as usize))));
    let digit = |place| char::from(b'0' + (missing / HASH_FACTOR.pow(place) % HASH_FACTOR) as u8);
    text.chars().chain((0..HASH_DIGITS).rev().map(digit)).collect()
}

/// Adds a getter that reads itself. That passes the parser and the type checks, and fails when code is generated. So the
/// compiler judges the text, and runs none of it.
pub fn with_late_error(text: &str) -> String {
    format!("{text}\nvar theatre_check: int: get = theatre_get\nfunc theatre_get() -> int: return self.theatre_check\n")
}

/// Replaces the statements of each method that has no edit with one that does nothing. It leaves them all if an edit is
/// outside the methods, since that could change the type of a variable that any of them uses.
pub(crate) fn empty_unedited_methods(script: &Script, edits: &mut Edits) {
    let methods = script.nodes().filter_map(Node::as_function).filter(|function| function.kind == FunctionKind::Method);
    let bodies: Vec<_> = methods.filter_map(|method| Some((method.body?, method.return_type))).collect();
    let edited: Vec<_> = edits.ranges().collect();
    let is_in = |edit: &Range<usize>, body: Node| body.range().start <= edit.start && edit.end <= body.range().end;
    if !edited.iter().all(|edit| bodies.iter().any(|(body, _)| is_in(edit, *body))) {
        return;
    }
    for (body, return_type) in bodies {
        // An `await` changes how the method may be called.
        if edited.iter().any(|edit| is_in(edit, body)) || body.tokens().any(|token| token.text == "await") {
            continue;
        }
        let (Some(first), Some(last)) = (body.tokens().next(), body.tokens().next_back()) else { continue };
        let returns_value = return_type.is_some_and(|written| written.text() != "void");
        edits.replace(
            first.offset..last.range().end,
            if returns_value { "return Engine.get_meta(&\"\")" } else { "pass" },
        );
    }
}

/// Whether compiling the script runs some of its code.
pub(crate) fn has_static_initializer(script: &Script) -> bool {
    let mut pairs = script.tokens().zip(script.tokens().skip(1));
    pairs.any(|(first, second)| matches!((first.text, second.text), ("static", "var") | ("func", "_static_init")))
}

/// The hash that the engine computes for a string.
pub fn string_hash(text: &str) -> u32 {
    text.chars().fold(5381, |hash: u32, character| hash.wrapping_mul(HASH_FACTOR).wrapping_add(character.into()))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn a_comment_gives_any_text_any_hash(text in ".{0,20}", original in ".{0,20}") {
            let padded = pad_to_same_hash(&text, &original);
            prop_assert_eq!(string_hash(&padded), string_hash(&original));
            prop_assert_eq!(padded.rsplit_once("\n#").map(|(start, end)| (start, end.contains('\n'))), Some((&*text, false)));
        }
    }
}
