//! The additions to a rewritten script that are meant for the engine's compiler alone. None moves a line.

use super::Script;

/// The engine's hash of a string is djb2, with this factor.
const HASH_FACTOR: u32 = 33;
/// So many digits to the base `HASH_FACTOR` reach every 32-bit number.
const HASH_DIGITS: u32 = 7;

/// Makes the compiler preload `address` as soon as it has parsed the text, and leaves no trace in the compiled script.
/// The first member gets an annotation that ignores a warning which no member can have.
pub fn with_preload(text: &str, address: &str) -> String {
    let script = Script::new(text);
    let is_member = |word| matches!(word, "static" | "func" | "var" | "const" | "signal" | "class");
    let Some(first) = script.tokens.iter().find(|token| is_member(token.text)) else { return text.into() };
    let (head, members) = text.split_at(first.offset);
    format!("{head}@warning_ignore(\"empty_file\" if preload(\"{address}\") else \"empty_file\") {members}")
}

/// Ends `text` with a comment that gives it the hash of `original`.
///
/// The engine keeps the declarations that it has parsed from a script's file. If it compiles a text with another hash,
/// it drops those of that script and of all that use it, and parses them again. Both texts declare the same.
pub fn with_hash_of(text: &str, original: &str) -> String {
    let text = format!("{text}\n#");
    let missing = hash(original).wrapping_sub(hash(&format!("{text}{}", "0".repeat(HASH_DIGITS as usize))));
    let digit = |place| char::from(b'0' + (missing / HASH_FACTOR.pow(place) % HASH_FACTOR) as u8);
    text.chars().chain((0..HASH_DIGITS).rev().map(digit)).collect()
}

/// Adds a getter that reads itself. That passes the parser and the type checks, and fails when code is generated. So the
/// compiler judges the text, and runs none of it.
pub fn with_late_error(text: &str) -> String {
    format!("{text}\nvar theatre_check: int: get = theatre_get\nfunc theatre_get() -> int: return self.theatre_check\n")
}

/// Whether compiling the script runs some of its code.
pub fn has_static_initializer(source: &str) -> bool {
    let tokens = Script::new(source).tokens;
    tokens.windows(2).any(|pair| matches!((pair[0].text, pair[1].text), ("static", "var") | ("func", "_static_init")))
}

fn hash(text: &str) -> u32 {
    text.chars().fold(5381, |hash: u32, character| hash.wrapping_mul(HASH_FACTOR).wrapping_add(character.into()))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    #[test]
    fn the_preload_goes_before_the_first_member_on_its_line() {
        let text = with_preload("extends Node # var\nenum {A}\n@export var a\nfunc f(): pass", "x://1");
        let line = "@export @warning_ignore(\"empty_file\" if preload(\"x://1\") else \"empty_file\") var a";
        assert_eq!(text, format!("extends Node # var\nenum {{A}}\n{line}\nfunc f(): pass"));
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn a_comment_gives_any_text_any_hash(text in ".{0,20}", original in ".{0,20}") {
            let padded = with_hash_of(&text, &original);
            prop_assert_eq!(hash(&padded), hash(&original));
            prop_assert_eq!(padded.rsplit_once("\n#").map(|(start, end)| (start, end.contains('\n'))), Some((&*text, false)));
        }
    }
}
