//! Strings that stand for many paths: format strings, the start or the end of a path, and wildcards.

use super::has_extension;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Part {
    Literal(String),
    /// Any text, which may be empty.
    Any,
    Number,
    OneCharacter,
}

/// A pattern that is matched against a whole `res://` path.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Template {
    parts: Vec<Part>,
    is_wildcard: bool,
}

impl Template {
    /// Returns `None` for a string such as `res://%s`, which says nothing about a file's name.
    pub(super) fn of_string(text: &str) -> Option<Self> {
        let relative = text.strip_prefix("res://");
        let path = relative.unwrap_or(text).trim_start_matches(['.', '/']);
        let names_a_file = has_extension(path);
        let mut parts = with_placeholders(path);
        if !parts.iter().any(|part| matches!(part, Part::Literal(text) if text.contains(char::is_alphanumeric))) {
            return None;
        }
        // A relative name may be joined to any folder. A relative folder is taken to start at the project's.
        let start = match relative.is_none() && names_a_file {
            true => vec![Part::Any, Part::Literal("/".into())],
            false => vec![Part::Literal("res://".into())],
        };
        parts.splice(0..0, start);
        parts.extend((!names_a_file).then_some(Part::Any));
        Some(Self { parts, is_wildcard: false })
    }

    /// Reads a filter as an export preset does: with `*` and `?`, in any letter case, and with or without `res://`.
    pub fn of_wildcard(filter: &str) -> Self {
        let mut parts = Vec::new();
        for character in filter.to_lowercase().chars() {
            match character {
                '*' => parts.push(Part::Any),
                '?' => parts.push(Part::OneCharacter),
                _ => push_literal(&mut parts, character),
            }
        }
        Self { parts, is_wildcard: true }
    }

    pub fn matches(&self, path: &str) -> bool {
        if !self.is_wildcard {
            return self.matches_whole(path);
        }
        let path = path.to_lowercase();
        self.matches_whole(&path) || self.matches_whole(path.trim_start_matches("res://"))
    }

    fn matches_whole(&self, path: &str) -> bool {
        if self.parts.iter().rev().any(|part| matches!(part, Part::Literal(text) if !path.contains(text))) {
            return false;
        }
        // The offsets at which the parts so far can end, in order.
        let mut ends = vec![0];
        for part in &self.parts {
            let Some(&first) = ends.first() else { return false };
            let starts = ends.into_iter().map(|at| (at, &path[at..]));
            ends = match part {
                Part::Literal(text) => {
                    starts.filter(|(_, rest)| rest.starts_with(text)).map(|(at, _)| at + text.len()).collect()
                }
                Part::Any => (first..=path.len()).filter(|at| path.is_char_boundary(*at)).collect(),
                Part::OneCharacter => {
                    starts.filter_map(|(at, rest)| Some(at + rest.chars().next()?.len_utf8())).collect()
                }
                Part::Number => {
                    let digits = |rest: &str| rest.bytes().take_while(|it| it.is_ascii_digit() || *it == b'-').count();
                    starts.flat_map(|(at, rest)| at + 1..=at + digits(rest)).collect()
                }
            };
            ends.sort_unstable();
            ends.dedup();
        }
        ends.last() == Some(&path.len())
    }
}

fn push_literal(parts: &mut Vec<Part>, character: char) {
    match parts.last_mut() {
        Some(Part::Literal(text)) => text.push(character),
        _ => parts.push(Part::Literal(character.into())),
    }
}

fn with_placeholders(mut text: &str) -> Vec<Part> {
    let mut parts = Vec::new();
    while let Some(character) = text.chars().next() {
        let rest = &text[character.len_utf8()..];
        text = rest;
        match placeholder(character, rest) {
            Some((part, after)) => {
                parts.push(part);
                text = after;
            }
            None => push_literal(&mut parts, character),
        }
    }
    parts
}

/// Reads a placeholder such as `%02d` or `{name}` that begins with `first`, and also returns the text after it.
fn placeholder(first: char, rest: &str) -> Option<(Part, &str)> {
    match first {
        '{' => Some((Part::Any, rest.split_once('}')?.1)),
        '%' => {
            let kind = rest.trim_start_matches(|it: char| it.is_ascii_digit() || "-+.*".contains(it));
            let other = || Some((Part::Any, kind.strip_prefix(['s', 'c', 'f', 'o', 'x', 'X', 'v'])?));
            kind.strip_prefix('d').map(|after| (Part::Number, after)).or_else(other)
        }
        _ => None,
    }
}
