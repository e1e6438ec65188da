//! A script's uses of members and functions, each with its receiver and its arguments.

use std::ops::Range;

use theatre_text::gdscript::{Kind, Token};

use super::statements::statement_tokens;

/// A bracket after one of these opens a value of its own.
const KEYWORDS: [&str; 17] = [
    "and", "or", "not", "in", "if", "elif", "else", "return", "while", "match", "when", "await", "is", "as", "for",
    "func", "super",
];
const DECLARING: [&str; 6] = ["func", "var", "const", "class", "signal", "class_name"];

pub(crate) struct Script<'a> {
    pub(super) source: &'a str,
    /// Without spaces and comments.
    pub(crate) tokens: Vec<Token<'a>>,
    /// For each token, whether it stands among statements, and not directly inside an expression's brackets.
    in_block: Vec<bool>,
}

/// `name`, `receiver.name`, or a call of either. Ranges are in bytes.
pub(super) struct Access<'a> {
    pub(super) name: Token<'a>,
    pub(super) receiver: Option<&'a str>,
    pub(super) arguments: Option<Vec<Range<usize>>>,
    pub(super) whole: Range<usize>,
    pub(super) is_assigned: bool,
    /// Nothing but its truth is used.
    pub(super) is_condition: bool,
    /// It is a whole statement, so its result is not used.
    pub(super) is_statement: bool,
}

impl<'a> Script<'a> {
    pub(crate) fn new(source: &'a str) -> Self {
        let (tokens, in_block) = statement_tokens(source).into_iter().unzip();
        Self { source, tokens, in_block }
    }

    /// With the word that declares each.
    pub(super) fn declared(&self) -> impl Iterator<Item = (&'a str, &'a str)> {
        let pairs =
            self.tokens.windows(2).filter(|pair| DECLARING.contains(&pair[0].text) && pair[1].kind == Kind::Word);
        pairs.map(|pair| (pair[0].text, pair[1].text))
    }

    /// The code in `range`, on one line. `None` if it holds a lambda or a string of several lines.
    pub(super) fn on_one_line(&self, range: &Range<usize>) -> Option<String> {
        let first = self.tokens.partition_point(|token| token.offset < range.start);
        let (mut line, mut end) = (String::new(), range.start);
        for token in self.tokens[first..].iter().take_while(|token| token.offset < range.end) {
            if token.text == "func" || token.text.contains('\n') {
                return None;
            }
            line.extend([if token.offset > end { " " } else { "" }, token.text]);
            end = token.span().end;
        }
        Some(line)
    }

    /// Those whose name is wanted. One whose extent is in any doubt is left out.
    pub(super) fn accesses(&self, is_wanted: impl Fn(&str) -> bool) -> impl Iterator<Item = Access<'a>> {
        let named = self.tokens.iter().enumerate().filter(move |(_, it)| it.kind == Kind::Word && is_wanted(it.text));
        named.filter_map(|(at, _)| self.access(at))
    }

    fn access(&self, at: usize) -> Option<Access<'a>> {
        let first = self.chain_start(at)?;
        let before = self.before(first);
        if DECLARING.contains(&before) || before == "@" {
            return None;
        }
        let is_call = self.text(at + 1) == "(" && self.is_on_one_line(at + 1);
        let last = if is_call { self.partner(at + 1)? } else { at };
        let (next, after_next) = (self.text(last + 1), self.text(last + 2));
        let begins_condition = matches!(before, "if" | "elif" | "while" | "not" | "and" | "or" | "!" | "&" | "|");
        let ends_condition =
            matches!(next, ":" | "and" | "or" | "else" | "\n") || next == after_next && "&|".contains(next);
        let is_bitwise = matches!(before, "&" | "|") && self.before(first - 1) != before;
        let start = self.tokens[first].offset;
        Some(Access {
            name: self.tokens[at],
            receiver: if first < at { Some(&self.source[start..self.tokens[at - 2].span().end]) } else { None },
            arguments: if is_call { Some(self.arguments(at + 1, last)?) } else { None },
            whole: start..self.tokens[last].span().end,
            is_assigned: next == "=" && after_next != "=" || after_next == "=" && "+-*/%|&^".contains(next),
            is_condition: begins_condition && ends_condition && !is_bitwise,
            is_statement: self.in_block[first]
                && matches!(before, "\n" | ";" | ":")
                && matches!(next, "\n" | ";" | "," | ")" | "]" | "}"),
        })
    }

    /// The first token of `a.b(c)[d].name`.
    fn chain_start(&self, name: usize) -> Option<usize> {
        let mut first = name;
        loop {
            let is_bracket = matches!(self.text(first), "(" | "[");
            let last_of_operand = if self.before(first) == "." && !is_bracket {
                first.checked_sub(2)?
            } else if is_bracket && first > 0 && self.ends_value(first - 1) && self.is_on_one_line(first) {
                first - 1
            } else {
                return Some(first).filter(|_| self.before(first) != "super");
            };
            let operand = self.tokens[last_of_operand];
            first = match (operand.kind, operand.text) {
                (Kind::Symbol, ")" | "]") => self.partner(last_of_operand)?,
                (Kind::Word | Kind::Node, _) if self.ends_value(last_of_operand) => last_of_operand,
                _ => return None,
            };
        }
    }

    fn arguments(&self, open: usize, close: usize) -> Option<Vec<Range<usize>>> {
        let (mut arguments, mut first, mut at) = (Vec::new(), open + 1, open + 1);
        while at <= close {
            if matches!(self.text(at), "(" | "[" | "{") {
                at = self.partner(at)?;
            } else if at == close || self.text(at) == "," {
                if first < at {
                    arguments.push(self.tokens[first].offset..self.tokens[at - 1].span().end);
                }
                first = at + 1;
            }
            at += 1;
        }
        Some(arguments)
    }

    /// The bracket that closes this one, or that opens it.
    fn partner(&self, bracket: usize) -> Option<usize> {
        let mut depth = 0;
        let is_balanced = |at: &usize| {
            match self.text(*at) {
                "(" | "[" | "{" => depth += 1,
                ")" | "]" | "}" => depth -= 1,
                _ => {}
            }
            depth == 0
        };
        if matches!(self.text(bracket), "(" | "[" | "{") {
            (bracket..self.tokens.len()).find(is_balanced)
        } else {
            (0..=bracket).rev().find(is_balanced)
        }
    }

    fn ends_value(&self, at: usize) -> bool {
        let Token { kind, text, .. } = self.tokens[at];
        matches!(kind, Kind::Node | Kind::String)
            || kind == Kind::Word && !KEYWORDS.contains(&text)
            || matches!(text, ")" | "]" | "}")
    }

    /// With the token before it.
    fn is_on_one_line(&self, at: usize) -> bool {
        !self.source[self.tokens[at - 1].span().end..self.tokens[at].offset].contains('\n')
    }

    fn text(&self, at: usize) -> &'a str {
        self.tokens.get(at).map_or("\n", |token| token.text)
    }

    fn before(&self, at: usize) -> &'a str {
        at.checked_sub(1).map_or("\n", |at| self.text(at))
    }
}
