//! Finds the objects that an agent's code names, as `#12` or by their place as `#{Bag:slots:3}`. To GDScript both start
//! a comment, so one counts as an object only where an operand belongs, and only if no prose follows it.

use std::ops::Range;

use crate::lexer::string_end;

const BEFORE_OPERAND: [&str; 11] = ["and", "or", "not", "in", "if", "elif", "else", "while", "match", "when", "return"];
const AFTER_OPERAND: [&str; 8] = ["and", "or", "not", "in", "is", "as", "if", "else"];

/// Replaces each reference in the statements, or in the expression, with what `replace` gives for its text.
pub fn replace_object_references<E>(
    code: &str,
    is_expression: bool,
    mut replace: impl FnMut(&str) -> Result<String, E>,
) -> Result<String, E> {
    let (mut replaced, mut copied) = (String::new(), 0);
    for range in references(code, is_expression) {
        replaced += &code[copied..range.start];
        replaced += &replace(&code[range.clone()])?;
        copied = range.end;
    }
    Ok(replaced + &code[copied..])
}

#[derive(Clone, Copy, PartialEq)]
enum Expected {
    Statement,
    Operand,
    Operator,
}

fn is_in_word(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

fn first_word(text: &str) -> &str {
    text.split(|it| !is_in_word(it)).next().unwrap_or_default()
}

fn references(code: &str, is_expression: bool) -> Vec<Range<usize>> {
    let (mut found, mut at, mut depth) = (Vec::new(), 0, usize::from(is_expression));
    let mut expected = if is_expression { Expected::Operand } else { Expected::Statement };
    while let Some(character) = code[at..].chars().next() {
        let rest = &code[at..];
        let (length, next) = match character {
            '#' => match reference_length(rest).filter(|length| is_code(expected, &rest[*length..])) {
                Some(length) => {
                    found.push(at..at + length);
                    (length, Expected::Operator)
                }
                None => (rest.find('\n').unwrap_or(rest.len()), expected),
            },
            '"' | '\'' => (string_end(code, at).unwrap_or(code.len()) - at, Expected::Operator),
            '\\' => (rest.find('\n').map_or(1, |end| end + 1), expected),
            '\n' | ':' | ';' if depth == 0 => (1, Expected::Statement),
            '(' | '[' | '{' => {
                depth += 1;
                (1, Expected::Operand)
            }
            ')' | ']' | '}' => {
                depth = depth.saturating_sub(1);
                (1, Expected::Operator)
            }
            '.' => (1, Expected::Operator),
            _ if character.is_whitespace() || character == '\u{feff}' => (character.len_utf8(), expected),
            _ if BEFORE_OPERAND.contains(&first_word(rest)) => (first_word(rest).len(), Expected::Operand),
            _ if is_in_word(character) => (first_word(rest).len(), Expected::Operator),
            _ => (character.len_utf8(), Expected::Operand),
        };
        (at, expected) = (at + length, next);
    }
    found
}

/// `text` starts with `#`.
fn reference_length(text: &str) -> Option<usize> {
    if text.starts_with("#{") {
        let end = text.find(['}', '\n', '"']).filter(|end| text[*end..].starts_with('}'))?;
        return text[..end].contains(':').then_some(end + 1);
    }
    let digits = first_word(&text[1..]);
    (!digits.is_empty() && digits.bytes().all(|it| it.is_ascii_digit())).then_some(1 + digits.len())
}

/// Whether what looks like a reference is one, given what follows it.
fn is_code(expected: Expected, after: &str) -> bool {
    let has_member = after.strip_prefix('.').is_some_and(|name| name.starts_with(|it: char| is_in_word(it)));
    let word = first_word(after.trim_start_matches([' ', '\t']));
    match expected {
        Expected::Operator => false,
        _ if after.starts_with('.') => has_member && !after[1..].starts_with(|it: char| it.is_ascii_digit()),
        Expected::Statement => after.starts_with('['),
        Expected::Operand => word.is_empty() || AFTER_OPERAND.contains(&word),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn marked(code: &str, is_expression: bool) -> String {
        replace_object_references(code, is_expression, |text| Ok::<_, ()>(format!("<{}>", &text[1..]))).unwrap()
    }

    #[test]
    fn an_id_counts_where_an_operand_belongs() {
        assert_eq!(marked("#12", true), "<12>");
        assert_eq!(marked("#1.hp < 3 and #2 in [#3, {4: #5}]", true), "<1>.hp < 3 and <2> in [<3>, {4: <5>}]");
        assert_eq!(marked("#{Bag:slots:3}.count", true), "<{Bag:slots:3}>.count");
        assert_eq!(
            marked("#1.hp = 2\nvar a := #2 # why\nif #3: #4.die()\nreturn #5", false),
            "<1>.hp = 2\nvar a := <2> # why\nif <3>: <4>.die()\nreturn <5>"
        );
    }

    #[test]
    fn comments_and_strings_stay() {
        for code in [
            "var a = \"#12\" + '#3' + \"\"\"\n#4.x\"\"\"\nvar c = Color(\"#123\")",
            "#1 comes first\n#2. Then this\n#3\n#1.5 is half\n# 4 and #5.hp",
            "var a = 1 #2\nif a: #3\n\tpass #4.hp",
            "var a = [ #1 first\n\t2, #2nd\n\t#{\"old\": 1},\n]",
        ] {
            assert_eq!(marked(code, false), code);
        }
    }
}
