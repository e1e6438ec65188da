//! Splits a script into tokens.

use std::ops::Range;

use gdscript_syntax::{SyntaxKind as Kind, tokenize};

/// Godot counts a tab as this many spaces of indentation.
const TAB_WIDTH: usize = 4;

#[derive(Clone)]
pub(crate) struct Lexeme {
    pub(crate) kind: Kind,
    pub(crate) range: Range<usize>,
    /// The width of the line's indentation, if this token starts a line that no backslash joins to the last.
    pub(crate) indent: Option<usize>,
}

/// Returns the tokens of the code, without comments and white space.
pub(crate) fn lex(source: &str) -> Vec<Lexeme> {
    let mut code = Vec::new();
    let (mut indent, mut is_continued) = (Some(0), false);
    let (mut tokens, mut base) = (tokenize(source).into_iter(), 0);
    while let Some(token) = tokens.next() {
        let mut range = base + usize::from(token.range.start())..base + usize::from(token.range.end());
        match token.kind {
            Kind::NewlinePhys if !is_continued => indent = Some(0),
            Kind::NewlinePhys | Kind::Bom => {}
            Kind::LineContinuation => is_continued = true,
            Kind::Whitespace => indent = indent.map(|indent| indent + width(&source[range])),
            kind if kind.is_trivia() => {}
            mut kind => {
                let mut end = range.end;
                match kind {
                    // Godot allows a line break in any string, but the library allows one only in triple quotes.
                    Kind::String | Kind::StringName | Kind::NodePath => {
                        end = string_end(source, range.start).unwrap_or(end);
                    }
                    Kind::Dollar | Kind::Percent => {
                        if let Some(length) = irregular_path(&source[range.start..]) {
                            (kind, end) = (Kind::GetNodeExpr, range.start + length);
                        }
                    }
                    _ => {}
                }
                if end != range.end {
                    (range.end, base, tokens) = (end, end, tokenize(&source[end..]).into_iter());
                }
                code.push(Lexeme { kind, range, indent: indent.take() });
                is_continued = false;
            }
        }
    }
    code
}

/// The length of a node path with a name that is no identifier, as in `$Enemies/@Area2D@3` or `$Slots/1`. Godot wants
/// quotes around such a path, but an agent's expression may use the path as Theatre reports it.
fn irregular_path(text: &str) -> Option<usize> {
    let path = text[1..].split(|it: char| !it.is_alphanumeric() && !"_/%@".contains(it)).next()?;
    let has_number =
        text.starts_with('$') && path.split('/').any(|name| name.starts_with(|it: char| it.is_ascii_digit()));
    (has_number || path.contains('@')).then_some(1 + path.len())
}

fn width(blanks: &str) -> usize {
    blanks.bytes().map(|blank| if blank == b'\t' { TAB_WIDTH } else { 1 }).sum()
}

/// The offset after the closing quote of the string that starts at `start`, if the string is closed.
pub(crate) fn string_end(source: &str, start: usize) -> Option<usize> {
    let (bytes, open) = (source.as_bytes(), start + source[start..].find(['"', '\''])?);
    let quote = &bytes[open..open + if bytes[open..].starts_with(&[bytes[open]; 3]) { 3 } else { 1 }];
    let mut at = open + quote.len();
    while !bytes.get(at..)?.starts_with(quote) {
        at += if *bytes.get(at)? == b'\\' { 2 } else { 1 };
    }
    Some(at + quote.len())
}

/// Whether the token is a name or a keyword.
pub(crate) fn is_word(kind: Kind) -> bool {
    (Kind::Ident as u32..=Kind::TraitKw as u32).contains(&(kind as u32))
}
