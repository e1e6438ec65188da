//! The values of literals.

use crate::script::{Token, TokenKind};

#[derive(Clone, Debug, PartialEq)]
pub enum Literal {
    Null,
    Bool(bool),
    Int(i64),
    Float(f64),
    /// A `String`, a `&"StringName"` or a `^"NodePath"`, with its escapes decoded.
    String(String),
}

impl Token<'_> {
    pub fn literal(&self) -> Option<Literal> {
        match (self.kind, self.text) {
            (TokenKind::Keyword, "null") => Some(Literal::Null),
            (TokenKind::Keyword, "true" | "false") => Some(Literal::Bool(self.text == "true")),
            (TokenKind::Number, text) => number(&text.replace('_', "").to_ascii_lowercase()),
            (TokenKind::String, text) => Some(Literal::String(string(text))),
            _ => None,
        }
    }

    /// The path that a `$Node/Path` or a `%Unique` passes to `get_node`.
    pub fn node_path(&self) -> String {
        let (mut path, mut rest) = (String::new(), self.text.trim_start_matches('$'));
        while let Some(start) = rest.find(['"', '\'']) {
            let end = crate::lexer::string_end(rest, start).unwrap_or(rest.len());
            path.extend(rest[..start].split_whitespace().chain([string(&rest[start..end]).as_str()]));
            rest = &rest[end..];
        }
        path.extend(rest.split_whitespace());
        path
    }
}

fn number(text: &str) -> Option<Literal> {
    let integer = match text.split_at_checked(2) {
        Some(("0x", digits)) => i64::from_str_radix(digits, 16),
        Some(("0b", digits)) => i64::from_str_radix(digits, 2),
        _ => text.parse(),
    };
    integer.map(Literal::Int).ok().or_else(|| text.parse().map(Literal::Float).ok())
}

fn string(text: &str) -> String {
    let quoted = text.trim_start_matches(['r', '&', '^']);
    let is_triple = quoted.starts_with("\"\"\"") || quoted.starts_with("'''");
    let (quote, rest) = quoted.split_at(if is_triple { 3 } else { 1 });
    let content = rest.strip_suffix(quote).unwrap_or(rest).replace("\r\n", "\n");
    if text.starts_with('r') { content } else { unescape(&content) }
}

fn unescape(content: &str) -> String {
    // Two `\u` escapes may be the halves of one character, so the text is put together in UTF-16.
    let (mut units, mut characters) = (Vec::new(), content.chars());
    while let Some(mut character) = characters.next() {
        if character == '\\' {
            character = match characters.next() {
                Some('\n') | None => continue,
                Some(letter @ ('u' | 'U')) => {
                    let digits: String = characters.by_ref().take(if letter == 'u' { 4 } else { 6 }).collect();
                    let code = u32::from_str_radix(&digits, 16).unwrap_or(0xfffd);
                    let Some(character) = char::from_u32(code) else {
                        units.push(code as u16);
                        continue;
                    };
                    character
                }
                Some(letter) => "abtnvfr".find(letter).map_or(letter, |index| char::from(7 + index as u8)),
            };
        }
        units.extend_from_slice(character.encode_utf16(&mut [0; 2]));
    }
    String::from_utf16_lossy(&units)
}
