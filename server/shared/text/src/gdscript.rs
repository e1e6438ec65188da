//! GDScript as tokens. Any text has them, and joined up they are that text again.

use std::ops::Range;

/// After one of these, `%` starts a node path and is no remainder.
const OPERATOR_WORDS: [&str; 12] =
    ["and", "or", "not", "in", "if", "elif", "else", "return", "while", "match", "when", "await"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    /// A name or a keyword.
    Word,
    /// `$Path`, `$"Path"` or `%Unique`.
    Node,
    /// The `&` or `^` before a string.
    Sigil,
    /// With its quotes, single or triple, and with the `r` of a raw one.
    String,
    Number,
    /// Up to the end of its line.
    Comment,
    /// A line break that ends a statement.
    Newline,
    /// Also a line break inside brackets, or after a backslash.
    Space,
    /// Any other single character.
    Symbol,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Token<'a> {
    pub kind: Kind,
    pub text: &'a str,
    /// In bytes, from the start of the source.
    pub offset: usize,
    /// Where it starts, counted from 1.
    pub line: usize,
}

impl Token<'_> {
    pub fn span(&self) -> Range<usize> {
        self.offset..self.offset + self.text.len()
    }

    /// Whether it is more than layout or a comment.
    pub fn is_code(&self) -> bool {
        !matches!(self.kind, Kind::Comment | Kind::Newline | Kind::Space)
    }

    /// Of a `Node`.
    pub fn path(&self) -> String {
        self.text.trim_start_matches('$').replace(['"', '\''], "")
    }

    fn ends_a_value(&self) -> bool {
        match self.kind {
            Kind::Word => !OPERATOR_WORDS.contains(&self.text),
            Kind::Symbol => matches!(self.text, ")" | "]" | "}"),
            _ => self.is_code(),
        }
    }
}

pub fn tokens(source: &str) -> impl Iterator<Item = Token<'_>> {
    Lexer { source, offset: 0, line: 1, depth: 0, follows_value: false }
}

struct Lexer<'a> {
    source: &'a str,
    offset: usize,
    line: usize,
    /// The count of open brackets.
    depth: usize,
    follows_value: bool,
}

impl<'a> Iterator for Lexer<'a> {
    type Item = Token<'a>;

    fn next(&mut self) -> Option<Token<'a>> {
        let (kind, length) = self.measure()?;
        let text = &self.source[self.offset..self.offset + length];
        let token = Token { kind, text, offset: self.offset, line: self.line };
        self.offset += length;
        self.line += text.matches('\n').count();
        match text {
            "(" | "[" | "{" => self.depth += 1,
            ")" | "]" | "}" => self.depth = self.depth.saturating_sub(1),
            _ => {}
        }
        if !matches!(kind, Kind::Space | Kind::Comment) {
            self.follows_value = token.ends_a_value();
        }
        Some(token)
    }
}

impl Lexer<'_> {
    /// The kind and the length of the next token.
    fn measure(&self) -> Option<(Kind, usize)> {
        let rest = &self.source[self.offset..];
        let first = rest.chars().next()?;
        let tail = &rest[first.len_utf8()..];
        let is_quote_next = tail.starts_with(is_quote);
        let (kind, more) = match first {
            '"' | '\'' => return Some((Kind::String, string_length(rest))),
            'r' if is_quote_next => (Kind::String, string_length(tail)),
            '#' => (Kind::Comment, tail.lines().next().map_or(0, str::len)),
            '$' | '%' if first == '$' || !self.follows_value => (Kind::Node, path_length(tail)),
            '&' | '^' if is_quote_next && !self.follows_value => (Kind::Sigil, 0),
            '0'..='9' => (Kind::Number, number_length(rest) - 1),
            '.' if tail.starts_with(|next: char| next.is_ascii_digit()) => (Kind::Number, number_length(tail)),
            '\n' if self.depth == 0 => (Kind::Newline, 0),
            '\n' => (Kind::Space, 0),
            '\\' if tail.starts_with('\n') => (Kind::Space, 1),
            '\\' if tail.starts_with("\r\n") => (Kind::Space, 2),
            _ if is_word(first) => (Kind::Word, run(tail, is_word)),
            _ if is_blank(first) => (Kind::Space, run(tail, is_blank)),
            _ => (Kind::Symbol, 0),
        };
        Some((kind, first.len_utf8() + more))
    }
}

fn is_word(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

fn is_blank(character: char) -> bool {
    character.is_whitespace() && character != '\n' || character == '\u{feff}'
}

fn is_quote(character: char) -> bool {
    matches!(character, '"' | '\'')
}

fn run(text: &str, fits: impl Fn(char) -> bool) -> usize {
    text.find(|character| !fits(character)).unwrap_or(text.len())
}

fn path_length(text: &str) -> usize {
    if text.starts_with(is_quote) {
        return string_length(text);
    }
    run(text, |character| is_word(character) || "/%@".contains(character))
}

fn number_length(text: &str) -> usize {
    let is_part = |character| is_word(character) || character == '.';
    let length = run(text, is_part);
    let is_exponent = text[..length].ends_with(['e', 'E']) && !text.starts_with("0x");
    match text[length..].strip_prefix(['+', '-']) {
        Some(digits) if is_exponent => length + 1 + run(digits, is_part),
        _ => length,
    }
}

/// One that is never closed takes the rest of the text. A backslash keeps a quote from closing a raw string too.
fn string_length(text: &str) -> usize {
    let bytes = text.as_bytes();
    let is_triple = bytes.starts_with(&[bytes[0]; 3]);
    let quote = &bytes[..if is_triple { 3 } else { 1 }];
    let mut at = quote.len();
    while at < bytes.len() {
        if bytes[at..].starts_with(quote) {
            return at + quote.len();
        }
        at += if bytes[at] == b'\\' { 2 } else { 1 };
    }
    text.len()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    fn code(source: &str) -> Vec<&str> {
        tokens(source).filter(Token::is_code).map(|token| token.text).collect()
    }

    #[test]
    fn strings_and_comments_hide_what_is_in_them() {
        let source = "a = \"\"\"say \"hi\"\n# $No\n\"\"\" + r'\\d\\'' + \"\" # randomize()\r\nbar\"x\"";
        assert_eq!(
            code(source),
            ["a", "=", "\"\"\"say \"hi\"\n# $No\n\"\"\"", "+", "r'\\d\\''", "+", "\"\"", "bar", "\"x\""]
        );
        assert_eq!(tokens(source).find(|token| token.kind == Kind::Comment).unwrap().text, "# randomize()");
        assert_eq!(tokens(source).last().unwrap().line, 4);
    }

    #[test]
    fn a_percent_sign_after_a_value_is_an_operator() {
        assert_eq!(code("a %b or %C/D.x"), ["a", "%", "b", "or", "%C/D", ".", "x"]);
        assert_eq!(code("f(a\n%b)\n%C"), ["f", "(", "a", "%", "b", ")", "%C"]);
        assert_eq!(tokens("$\"A b/C\"").next().unwrap().path(), "A b/C");
    }

    #[test]
    fn a_number_is_one_token() {
        assert_eq!(code("1.5e-3-.5+0x1e-1_000"), ["1.5e-3", "-", ".5", "+", "0x1e", "-", "1_000"]);
    }

    #[test]
    fn only_a_line_break_outside_brackets_ends_a_statement() {
        let ends = tokens("a(\n1)\nb \\\r\n+ 1\r\n").filter(|token| token.kind == Kind::Newline);
        assert_eq!(ends.map(|token| token.line).collect::<Vec<_>>(), [2, 4]);
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn tokens_cover_any_text(source in "[a1re.é世 \"'\\\\#$%&(\\])\r\n\t-]{0,40}") {
            let mut end = 0;
            for token in tokens(&source) {
                prop_assert_eq!(token.offset, end);
                prop_assert_eq!(token.text, &source[token.span()]);
                prop_assert_eq!(token.line, 1 + source[..end].matches('\n').count());
                end = token.span().end;
            }
            prop_assert_eq!(end, source.len());
        }
    }
}
