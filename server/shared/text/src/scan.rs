//! Finds where strings, values and resource references begin and end.

use std::ops::Range;

/// The offset after the string that opens at `start`.
pub(crate) fn string_end(text: &str, start: usize) -> Option<usize> {
    let bytes = text.as_bytes();
    let mut at = start + 1;
    loop {
        match bytes.get(at)? {
            b'"' => return Some(at + 1),
            b'\\' => at += 2,
            _ => at += 1,
        }
    }
}

/// The offset after the next line break, or the end of the text.
pub(crate) fn line_end(text: &str, start: usize) -> usize {
    text[start..].find('\n').map_or(text.len(), |at| start + at + 1)
}

/// The offset of the first byte outside strings and brackets that `ends` accepts, or the end of the
/// text. `None` if a string or bracket is left open.
pub(crate) fn value_end(text: &str, start: usize, ends: fn(u8) -> bool) -> Option<usize> {
    let bytes = text.as_bytes();
    let (mut at, mut depth) = (start, 0_usize);
    while let Some(&byte) = bytes.get(at) {
        if depth == 0 && ends(byte) {
            return Some(at);
        }
        match byte {
            b'"' => at = string_end(text, at)? - 1,
            b';' => at = line_end(text, at) - 1,
            b'(' | b'[' | b'{' => depth += 1,
            b')' | b']' | b'}' => depth = depth.checked_sub(1)?,
            _ => {}
        }
        at += 1;
    }
    (depth == 0).then_some(at)
}

/// A value as it is written, without its quotes and escapes if it is a string.
pub fn unquote(value: &str) -> String {
    let value = value.trim();
    let Some(inner) = value.strip_prefix('"').and_then(|v| v.strip_suffix('"')) else {
        return value.to_owned();
    };
    unescaped(inner).map(|(character, _)| character).collect()
}

/// The characters of a string as Godot reads them, each with whether it was written as an escape.
pub(crate) fn unescaped(inner: &str) -> impl Iterator<Item = (char, bool)> {
    let mut characters = inner.chars();
    std::iter::from_fn(move || match characters.next()? {
        '\\' => Some((escape(&mut characters)?, true)),
        character => Some((character, false)),
    })
}

fn escape(characters: &mut std::str::Chars) -> Option<char> {
    let code = |characters: &mut std::str::Chars, digits| {
        u32::from_str_radix(&characters.take(digits).collect::<String>(), 16).ok()
    };
    let unicode = match characters.next()? {
        'b' => return Some('\u{8}'),
        't' => return Some('\t'),
        'n' => return Some('\n'),
        'f' => return Some('\u{c}'),
        'r' => return Some('\r'),
        'U' => code(characters, 6),
        'u' => match code(characters, 4) {
            // A character beyond 16 bits may be written as a surrogate pair.
            Some(lead @ 0xd800..0xdc00) if characters.as_str().starts_with("\\u") => {
                characters.nth(1);
                code(characters, 4).map(|trail| 0x10000 + ((lead & 0x3ff) << 10 | trail & 0x3ff))
            }
            single => single,
        },
        other => return Some(other),
    };
    Some(unicode.and_then(char::from_u32).unwrap_or(char::REPLACEMENT_CHARACTER))
}

pub(crate) fn quote(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""))
}

/// An `ExtResource(..)` or `SubResource(..)` in a value.
pub(crate) struct Reference {
    pub external: bool,
    pub id: String,
    /// What is between the brackets.
    pub span: Range<usize>,
}

pub(crate) fn references(value: &str) -> Vec<Reference> {
    let mut found = Vec::new();
    if !value.contains("Resource(") {
        return found;
    }
    let mut at = 0;
    while let Some(offset) = value[at..].find(['"', '(']) {
        at += offset;
        if value.as_bytes()[at] == b'"' {
            at = string_end(value, at).unwrap_or(value.len());
            continue;
        }
        at += 1;
        let external = value[..at].ends_with("ExtResource(");
        if (external || value[..at].ends_with("SubResource("))
            && let Some(end) = value_end(value, at, |byte| byte == b')')
        {
            found.push(Reference { external, id: unquote(&value[at..end]), span: at..end });
            at = end;
        }
    }
    found
}

/// `value` with the id of each reference replaced by what `rename` gives for it.
pub(crate) fn rename_references(value: &str, mut rename: impl FnMut(&Reference) -> Option<String>) -> String {
    let mut renamed = String::with_capacity(value.len());
    let mut copied = 0;
    for reference in references(value) {
        if let Some(id) = rename(&reference) {
            renamed += &value[copied..reference.span.start];
            renamed += &quote(&id);
            copied = reference.span.end;
        }
    }
    renamed + &value[copied..]
}

/// Line breaks inside a string belong to its value, so only the others become CRLF.
pub(crate) fn with_crlf(text: &str) -> String {
    let mut converted = String::with_capacity(text.len());
    let mut at = 0;
    while let Some(offset) = text[at..].find('"') {
        let end = string_end(text, at + offset).unwrap_or(text.len());
        converted += &text[at..at + offset].replace('\n', "\r\n");
        converted += &text[at + offset..end];
        at = end;
    }
    converted + &text[at..].replace('\n', "\r\n")
}
