//! Finds the function keys that the project's scripts, scenes and resources use, so that the addon can avoid them.

use std::fs;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::thread::{self, JoinHandle};

use godot::classes::ResourceLoader;
use godot::global::Key;
use godot::obj::EngineEnum;
use godot::prelude::*;
use theatre_gdscript::{Call, Literal, Node as Code, Script, Syntax};
use theatre_storage::store::is_theatres_addon;

const FUNCTION_KEYS: RangeInclusive<i64> = 1..=12;
/// The codes of all function keys start with these digits.
const CODE_START: &str = "41943";

/// The path of a file, and the number of a function key that it uses.
type KeyUse = (String, i64);

#[derive(Default)]
pub(crate) struct GameKeys {
    search: Option<JoinHandle<Vec<KeyUse>>>,
    uses: Vec<KeyUse>,
}

impl GameKeys {
    /// Reads the project's `files` on another thread, so that the game does not start later.
    pub(crate) fn search(project: PathBuf, files: Vec<String>) -> Self {
        let search = move || files.iter().flat_map(|path| in_file(&project, path)).collect();
        Self { search: thread::Builder::new().name("theatre-keys".into()).spawn(search).ok(), uses: Vec::new() }
    }

    pub(crate) fn is_searching(&self) -> bool {
        self.search.as_ref().is_some_and(|search| !search.is_finished())
    }

    /// Waits for the search. A file of an addon counts only once the game has loaded it, since it may be for the editor.
    pub(crate) fn contains(&mut self, code: i64) -> bool {
        self.uses.extend(self.search.take().and_then(|search| search.join().ok()).unwrap_or_default());
        let counts = |path: &str| !path.starts_with("res://addons/") || ResourceLoader::singleton().has_cached(path);
        self.uses.iter().any(|(path, number)| Some(*number) == number_of_code(code) && counts(path))
    }
}

fn in_file(project: &Path, path: &str) -> Vec<KeyUse> {
    let is_resource = path.ends_with(".tscn") || path.ends_with(".tres");
    let is_searched = (is_resource || path.ends_with(".gd")) && !is_theatres_addon(path);
    let text = is_searched.then(|| fs::read_to_string(project.join(path)).ok()).flatten();
    let Some(text) = text.filter(|text| may_use_a_key(text)) else { return Vec::new() };
    let mut numbers: Vec<_> = Script::all_in_file(path, &text).iter().flat_map(in_script).collect();
    if is_resource {
        // A shortcut, an input event and an exported `Key` are all saved as the key's code.
        let words = text.split(|it: char| !it.is_alphanumeric() && it != '.');
        numbers.extend(words.filter_map(|word| number_of_code(word.parse().ok()?)));
    }
    numbers.into_iter().map(|number| (format!("res://{path}"), number)).collect()
}

/// A quick test of the text, which saves parsing most files.
fn may_use_a_key(text: &str) -> bool {
    let has_name = |start| text.split(start).skip(1).any(|rest| rest.starts_with(|it: char| it.is_ascii_digit()));
    ["KEY_F", "\"F", "'F"].into_iter().any(has_name) || text.contains(CODE_START)
}

/// A script names a key by its constant, its code or its name. It may also use all keys from one to another.
fn in_script(script: &Script) -> Vec<i64> {
    let named: Vec<_> = script.nodes().filter_map(|node| Some((node, number_named(node)?))).collect();
    let bounds = named.iter().filter(|(node, _)| is_bound(*node)).map(|(_, number)| *number);
    let between = bounds.clone().min().zip(bounds.max()).map(|(first, last)| match last {
        _ if last == first => first..=*FUNCTION_KEYS.end(),
        _ => first..=last,
    });
    named.iter().map(|(_, number)| *number).chain(between.into_iter().flatten()).collect()
}

fn number_named(node: Code) -> Option<i64> {
    let number = match node.syntax() {
        Syntax::Name(name) | Syntax::Member { name, .. } => name.strip_prefix("KEY_F")?.parse().ok(),
        Syntax::Literal(Literal::String(name)) => name.strip_prefix('F')?.parse().ok(),
        Syntax::Literal(Literal::Int(code)) => number_of_code(code),
        _ => None,
    };
    number.filter(|number| FUNCTION_KEYS.contains(number))
}

fn number_of_code(code: i64) -> Option<i64> {
    Some(code.saturating_sub((Key::F1.ord() - 1).into())).filter(|number| FUNCTION_KEYS.contains(number))
}

/// Whether the key is one end of a range of keys, as in `KEY_F1 + slot` or `keycode <= KEY_F12`.
fn is_bound(key: Code) -> bool {
    key.parent().is_some_and(|parent| match parent.syntax() {
        Syntax::Binary { operator, .. } => matches!(operator, "+" | "-" | "<" | "<=" | ">" | ">="),
        syntax => matches!(syntax, Syntax::Call(Call { name: "range", .. })),
    })
}
