//! A script's tokens as the engine's parser groups them, where that takes more context than the lexer has.

use theatre_text::gdscript::{Kind, Token, tokens};

/// What stands directly inside an open bracket.
#[derive(Clone, Copy, PartialEq)]
enum Inside {
    Expression,
    LambdaHead,
    LambdaBody,
    /// A lambda's body with a `match`, whose patterns have commas that do not end the lambda.
    MatchingLambdaBody,
}

/// The code and the line breaks that end statements, also those of a lambda inside brackets. A node path is one token.
/// Each comes with whether it stands among statements.
pub(super) fn statement_tokens(source: &str) -> Vec<(Token<'_>, bool)> {
    let (mut found, mut brackets, mut line_break) = (Vec::<(Token, bool)>::new(), Vec::new(), None);
    for mut token in tokens(source) {
        let in_block = matches!(brackets.last(), None | Some(Inside::LambdaBody | Inside::MatchingLambdaBody));
        if token.kind == Kind::Space && token.text == "\n" && in_block {
            line_break = Some(Token { kind: Kind::Newline, ..token });
        }
        if !token.is_code() && token.kind != Kind::Newline {
            continue;
        }
        if let Some(line_break) = line_break.take().filter(|_| !matches!(token.text, "," | ")" | "]" | "}")) {
            found.push((line_break, true));
            // The lexer takes it for a remainder, since it follows a value.
            if token.text == "%" {
                token.kind = Kind::Node;
            }
        }
        if let Some((path, _)) = found.last_mut().filter(|(last, _)| continues_path(last, &token)) {
            path.text = &source[path.offset..token.span().end];
            continue;
        }
        found.push((token, in_block));
        match (token.text, brackets.last_mut()) {
            ("(" | "[" | "{", _) => brackets.push(Inside::Expression),
            (")" | "]" | "}", _) => _ = brackets.pop(),
            ("func", Some(inside @ Inside::Expression)) => *inside = Inside::LambdaHead,
            (":", Some(inside @ Inside::LambdaHead)) => *inside = Inside::LambdaBody,
            ("match", Some(inside @ Inside::LambdaBody)) => *inside = Inside::MatchingLambdaBody,
            (",", Some(inside @ Inside::LambdaBody)) => *inside = Inside::Expression,
            _ => {}
        }
    }
    found
}

fn continues_path(path: &Token, next: &Token) -> bool {
    let is_name = matches!(next.kind, Kind::Word | Kind::String | Kind::Node) || next.text == "%";
    path.kind == Kind::Node && (next.text == "/" || is_name && path.text.ends_with(['$', '%', '/']))
}
