//! The files and classes that a text refers to. This adds GDScript to the scanners of `theatre-text`.

#[cfg(test)]
mod tests;

use std::collections::HashSet;

use theatre_text::Config;
use theatre_text::mentions::{self, in_script_string};
pub use theatre_text::mentions::{Mention, Role, Syntax, Template};

use crate::node::Node;
use crate::script::{Script, TokenKind};
use crate::syntax::Syntax as Code;

/// The engine's methods whose first argument is a path from the project's folder, whatever their receiver is.
const LOADERS: [&str; 6] = [
    "load_threaded_request",
    "load_threaded_get",
    "load_threaded_get_status",
    "change_scene_to_file",
    "get_file_as_string",
    "get_file_as_bytes",
];

/// The strings in `source` that may name a file, in the order of the text.
pub fn mentions(syntax: Syntax, source: &str) -> Vec<Mention> {
    mentions::mentions(syntax, source, in_script)
}

/// See [`theatre_text::mentions::rewritten`].
pub fn rewritten(syntax: Syntax, source: &str, replace: impl Fn(&Mention) -> Option<String>) -> Option<String> {
    mentions::rewritten(syntax, source, in_script, replace)
}

/// The classes that the code in `source` names, each with the line of its first use.
pub fn class_names(syntax: Syntax, source: &str, is_class: &dyn Fn(&str) -> bool) -> Vec<(String, usize)> {
    let mut found = match syntax {
        Syntax::GdScript => names_in_script(&Script::new("", source), is_class),
        Syntax::Stored if source.contains("run/main_loop_type=") => {
            let settings = Config::parse(source).unwrap_or_default();
            let main_loops = settings.settings().filter(|setting| setting.key.ends_with("run/main_loop_type"));
            main_loops.map(|setting| (setting.text(), setting.line)).filter(|(name, _)| is_class(name)).collect()
        }
        Syntax::Stored => Script::all_in_file("", source).iter().flat_map(|it| names_in_script(it, is_class)).collect(),
        Syntax::CSharp => {
            let words = source.lines().zip(1..).flat_map(|(line, number)| {
                line.split(|it: char| !it.is_alphanumeric() && it != '_').map(move |word| (word, number))
            });
            words.filter(|(word, _)| is_class(word)).map(|(word, number)| (word.to_owned(), number)).collect()
        }
        _ => Vec::new(),
    };
    let mut seen = HashSet::new();
    found.retain(|(name, _)| seen.insert(name.clone()));
    found
}

fn names_in_script(script: &Script, is_class: &dyn Fn(&str) -> bool) -> Vec<(String, usize)> {
    let names = script.tokens().filter(|token| token.kind == TokenKind::Name && is_class(token.text));
    names.map(|name| (name.text.to_owned(), script.line_in_file(script.line_at(name.offset)))).collect()
}

/// The strings come from the tokens, so that a move also follows them in a script that has a syntax error.
fn in_script(source: &str) -> Vec<Mention> {
    let (script, mut found) = (Script::new("", source), Vec::new());
    for string in script.tokens().filter(|token| token.kind == TokenKind::String) {
        for mention in in_script_string(source, string.range()) {
            found.push(mention.with_role(classify_string(script.node_at(string.offset))));
        }
    }
    found
}

/// What the code does with a string. `node` is its literal, or the declaration that has it after `extends`.
fn classify_string(node: Node) -> Role {
    match (node.syntax(), node.parent().map(Node::syntax)) {
        (Code::Class(class), _) if class.base_path.is_some() && node.parent().is_some() => Role::NearbyPath,
        (Code::ClassHeader, _) | (_, Some(Code::Annotation { name: "icon", .. })) => Role::NearbyPath,
        (_, Some(Code::Call(call))) if call.arguments.first() == Some(&node) => {
            match (call.receiver.map(Node::text), call.name) {
                (None, "preload") => Role::NearbyPath,
                (None, "load") | (Some("ResourceLoader"), "load" | "exists") => Role::Path,
                (_, method) if LOADERS.contains(&method) => Role::Path,
                _ if follows_other_text(node) => Role::Suffix,
                _ => Role::Text,
            }
        }
        _ if follows_other_text(node) => Role::Suffix,
        _ => Role::Text,
    }
}

/// Whether the string, or an expression that starts with it, is appended to something.
fn follows_other_text(string: Node) -> bool {
    let mut starting_here = string.ancestors().take_while(|node| node.range().start == string.range().start);
    starting_here.any(|node| match node.parent().map(Node::syntax) {
        Some(Code::Binary { operator: "+", right, .. }) => right == node,
        Some(Code::Call(call)) => call.name == "path_join" && call.arguments.first() == Some(&node),
        _ => false,
    })
}
