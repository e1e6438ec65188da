//! The game's extension keeps its mutable state in `globals.rs`, and the crates under it gain no new statics.

use std::fs;

use proc_macro2::{TokenStream, TokenTree};
use theatre_harness::repository;
use walkdir::WalkDir;

/// Every static under `extension/`, by its file.
const ALLOWED: &[(&str, &[&str])] = &[
    ("src/globals.rs", &["SHARED", "LOCAL"]),
    // These are computed once and never change.
    ("src/raw.rs", &["UNREFERENCE"]),
    ("src/raw/containers.rs", &["ARRAY_SIZE", "ARRAY_TYPE", "DICTIONARY_SIZE", "HAS_LINKED_ENTRIES", "PACKED"]),
    ("src/raw/variables.rs", &["LAYOUT"]),
    ("src/fixed_step.rs", &["ENGINE_ARGUMENTS", "FPS"]),
    // The editor loads these crates too, and they cannot import the game's extension.
    ("background/src/recorder/mod.rs", &["LAST_SITE"]),
    ("background/src/secrets/mod.rs", &["IN_FORCE"]),
    ("background/src/secrets/output.rs", &["OUTPUTS"]),
    ("background/src/tether.rs", &["IS_TETHERED", "IS_ORPHANED"]),
    ("director/src/lib.rs", &["EDITOR"]),
    ("director/src/log.rs", &["ENTRIES", "SCRATCH_COPY"]),
    ("director/src/watchdog.rs", &["HEARTBEATS", "IS_SCANNING", "IS_IMPORTING", "CURRENT_WORK"]),
    ("engine/src/logger.rs", &["DIVERTED"]),
    ("engine/src/masking.rs", &["FILTER"]),
    ("engine/src/object_ids.rs", &["IDS"]),
    ("engine/src/script_classes.rs", &["CLASSES"]),
    ("engine/src/value/paths.rs", &["ALIASES"]),
];

/// Reads tokens, because a static inside a macro such as `thread_local!` has no syntax tree.
fn statics_in(tokens: TokenStream) -> Vec<String> {
    let tokens: Vec<_> = tokens.into_iter().collect();
    let is_word = |token: &TokenTree, word: &str| matches!(token, TokenTree::Ident(ident) if ident == word);
    let mut names = Vec::new();
    for (index, token) in tokens.iter().enumerate() {
        let is_lifetime = index > 0 && matches!(&tokens[index - 1], TokenTree::Punct(mark) if mark.as_char() == '\'');
        if let TokenTree::Group(group) = token {
            names.extend(statics_in(group.stream()));
        } else if is_word(token, "static") && !is_lifetime {
            names.extend(tokens[index + 1..].iter().find(|next| !is_word(next, "mut")).map(TokenTree::to_string));
        }
    }
    names
}

#[test]
fn the_extension_has_no_static_outside_its_globals() {
    let folder = repository().join("extension");
    let (mut unlisted, mut has_read_globals) = (Vec::new(), false);
    for entry in WalkDir::new(&folder).into_iter().map(Result::unwrap) {
        let file = entry.path().strip_prefix(&folder).unwrap().to_string_lossy().replace('\\', "/");
        if !file.ends_with(".rs") {
            continue;
        }
        let allowed = ALLOWED.iter().find(|(known, _)| *known == file).map_or(&[][..], |(_, names)| names);
        let found = statics_in(fs::read_to_string(entry.path()).unwrap().parse().unwrap());
        has_read_globals |= file == "src/globals.rs" && found == allowed;
        let unknown = found.iter().filter(|name| !allowed.contains(&name.as_str()));
        unlisted.extend(unknown.map(|name| format!("{file}: {name}")));
    }
    assert!(has_read_globals);
    assert!(unlisted.is_empty(), "Pass these values, or make them parts of extension/src/globals.rs: {unlisted:#?}");
}

#[test]
fn a_static_is_found_wherever_it_is_declared() {
    let source = r#"
        pub static A: u8 = 0;
        static mut B: &'static str = "static C: u8";
        // static D: u8 = 0;
        thread_local! { static E: Cell<u8> = Cell::new(0); }
        fn work<T: 'static>() { static F: AtomicBool = AtomicBool::new(false); }
    "#;
    assert_eq!(statics_in(source.parse().unwrap()), ["A", "B", "E", "F"]);
}
