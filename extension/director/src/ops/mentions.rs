//! Finds the scripts and other scenes that name a node. They are not rewritten, so the result lists them.

use std::collections::BTreeSet;

use godot::prelude::*;
use theatre_engine::value::Class;
use theatre_gdscript::{Script, TokenKind};
use theatre_schema::Result;

use crate::transaction::Transaction;
use crate::{files, scratch, tree};

const MOST_PLACES: usize = 6;

/// Call this before `node` is renamed, moved or removed.
pub(super) fn note(transaction: &mut Transaction, root: &Gd<Node>, node: &Gd<Node>) -> Result<()> {
    let (name, path) = (node.get_name().to_string(), tree::path_of(root, node));
    let scripts = tree::own_nodes(root).into_iter().flat_map(|node| Class::of(&node).scripts());
    let scripts: BTreeSet<_> = scripts.map(|script| script.get_path().to_string()).collect();
    let mut places = Vec::new();
    for script in scripts.iter().filter(|path| !path.contains("::")) {
        places.extend(lines_in_script(&Script::new(script, read_text(script)), &name));
    }
    let scene = transaction.current().path.clone();
    for other in files::list_files("res://", &["tscn"])?.iter().filter(|other| **other != scene) {
        let text = read_text(other);
        if text.contains(&format!("path=\"{scene}\"")) {
            // A node without a type overrides one of an instanced or inherited scene.
            let overrides =
                |line: &str| line.starts_with(&format!("[node name=\"{name}\" parent=")) && !line.contains("instance=");
            places.extend(matching_lines(other, &text, |line| {
                overrides(line)
                    || !line.starts_with("[node name") && !line.starts_with("[ext_") && is_in_path(line, &name)
            }));
        }
    }
    if !places.is_empty() {
        places.truncate(MOST_PLACES);
        transaction.notes.push(format!("These may still name `{path}`: {}.", places.join(", ")));
    }
    Ok(())
}

fn read_text(path: &str) -> String {
    scratch::read_text(path).unwrap_or_default()
}

fn matching_lines(path: &str, text: &str, test: impl Fn(&str) -> bool) -> Vec<String> {
    text.lines().zip(1..).filter(|(line, _)| test(line)).map(|(_, number)| format!("{path}:{number}")).collect()
}

/// The lines on which a node path or a string has the node's name.
fn lines_in_script(script: &Script, name: &str) -> Vec<String> {
    let paths = script.tokens().filter(|token| matches!(token.kind, TokenKind::NodePath | TokenKind::String));
    let naming = paths.filter(|token| is_in_path(&token.text.replace('\'', "\""), name));
    let mut lines: Vec<_> = naming.map(|token| format!("{}:{}", script.path(), script.line_at(token.offset))).collect();
    lines.dedup();
    lines
}

/// Whether the text has the name as in `$Name`, `%Name`, `"Name"` or `Parent/Name`.
fn is_in_path(line: &str, name: &str) -> bool {
    line.match_indices(name).any(|(at, _)| {
        let (before, after) = (&line[..at], &line[at + name.len()..]);
        before.ends_with(['$', '%', '"', '/'])
            && !before.ends_with("type=\"")
            && !after.starts_with(|next: char| next.is_alphanumeric() || next == '_')
    })
}
