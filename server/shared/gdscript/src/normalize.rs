//! Rewrites a script into the plain subset of GDScript that `gdscript-syntax` reads as Godot does.
//!
//! The library rejects or misreads some valid code, such as an untyped property, an abstract function and several
//! layouts of lambdas. It also recurses without a limit. So it is given each statement on one line, with placeholders
//! for names and strings. Its tree is then mapped back to the script's own tokens.

use gdscript_syntax::SyntaxKind as Kind;

use crate::lexer::{Lexeme, is_word, lex, string_end};

/// The limit on the nesting of a statement, which keeps every recursion over the tree well within a small stack.
/// An operator counts as one level.
const MAX_DEPTH: usize = 400;
/// A bracket or a block counts as this many levels.
const BRACKET_DEPTH: usize = 4;

#[derive(Default)]
pub(crate) struct Normalized {
    pub(crate) text: String,
    /// The script's tokens, with each `$Node/Path` joined into one.
    pub(crate) tokens: Vec<Lexeme>,
    /// The offset in `text` of each token.
    pub(crate) offsets: Vec<usize>,
    /// The index of the token at which each error was found, and the message.
    pub(crate) errors: Vec<(usize, String)>,
}

/// The logical line that is being written.
#[derive(Clone, Copy, Default)]
struct Line {
    indent: usize,
    depth: usize,
    /// The line is a branch of a `match`, and its colon is still to come.
    in_pattern: bool,
    /// The line is directly in a class, and not in a function.
    in_class: bool,
    declares_class: bool,
    declares_abstract_function: bool,
    names_accessors: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Content {
    Expression,
    LambdaHead,
    LambdaBody,
}

struct Bracket {
    closer: &'static str,
    content: Content,
    /// The line on which the bracket opened.
    line: Line,
}

#[derive(Default)]
struct Writer<'a> {
    source: &'a str,
    output: Normalized,
    line: Line,
    brackets: Vec<Bracket>,
    /// The indentation of each line that encloses or is the current one, and the keyword that opens its block.
    blocks: Vec<(usize, Option<Kind>)>,
    is_abstract_next: bool,
}

/// With `as_statements`, the text is made the body of a function.
pub(crate) fn normalize(source: &str, as_statements: bool) -> Normalized {
    let tokens = lex(source);
    let mut writer = Writer { source, ..Writer::default() };
    let mut rest = tokens.as_slice();
    if as_statements {
        writer.output.text.push_str("func _():");
        writer.blocks.push((0, None));
    }
    while let Some(first) = rest.first() {
        let mut token = Lexeme { indent: first.indent.map(|it| it + usize::from(as_statements)), ..first.clone() };
        writer.lay_out(&mut token, rest.get(1));
        let count = writer.join_node_path(&mut token, rest);
        rest = &rest[count..];
        writer.write(token, rest);
        if writer.line.depth > MAX_DEPTH {
            writer.fail("The code is nested too deeply.");
            break;
        }
    }
    writer.close_brackets();
    writer.end_line();
    writer.output
}

impl Writer<'_> {
    fn fail(&mut self, message: &str) {
        self.output.errors.push((self.output.tokens.len(), message.into()));
    }

    fn previous(&self, distance: usize) -> Kind {
        self.output.tokens.iter().nth_back(distance - 1).map_or(Kind::Eof, |token| token.kind)
    }

    fn in_block(&self) -> bool {
        self.brackets.last().is_none_or(|bracket| bracket.content == Content::LambdaBody)
    }

    fn break_line(&mut self, indent: usize) {
        self.output.text.push('\n');
        self.output.text.extend(std::iter::repeat_n(' ', indent));
    }

    fn end_line(&mut self) {
        if std::mem::take(&mut self.line.declares_abstract_function) {
            self.output.text.push(':');
        }
    }

    fn close_brackets(&mut self) {
        while let Some(bracket) = self.brackets.pop() {
            self.fail("A bracket is not closed.");
            self.output.text.push_str(bracket.closer);
        }
    }

    /// Writes the white space before the token. The token keeps its `indent` only if it starts a statement.
    fn lay_out(&mut self, token: &mut Lexeme, next: Option<&Lexeme>) {
        let is_method = token.kind == Kind::FuncKw && next.is_some_and(|next| next.kind == Kind::Ident);
        if is_method && token.indent == Some(0) {
            self.close_brackets();
        }
        let ends_lambda = matches!(token.kind, Kind::Comma | Kind::RParen | Kind::RBrack | Kind::RBrace);
        token.indent = token.indent.filter(|_| self.in_block() && !ends_lambda);
        let Some(indent) = token.indent else {
            return match self.brackets.last() {
                // The library measures a lambda's body against the line that holds its `func`.
                Some(bracket) if token.kind == Kind::FuncKw && !self.in_block() => self.break_line(bracket.line.indent),
                _ => self.output.text.push(' '),
            };
        };
        self.end_line();
        self.break_line(indent);
        self.blocks.retain(|(outer, _)| *outer < indent);
        let parent = self.blocks.last().map_or(Some(Kind::ClassKw), |(_, keyword)| *keyword);
        self.blocks.push((indent, None));
        self.line = Line {
            indent,
            depth: (self.blocks.len() + self.brackets.len()) * BRACKET_DEPTH,
            in_pattern: parent == Some(Kind::MatchKw),
            in_class: parent == Some(Kind::ClassKw),
            ..Line::default()
        };
        // After a lambda's body, the library would take these for operators.
        if matches!(token.kind, Kind::IfKw | Kind::Minus | Kind::Plus) {
            self.output.text.push(';');
        }
    }

    /// Extends a `$` or `%` over the node path that it starts. Returns how many of `tokens` the token now covers.
    fn join_node_path(&self, token: &mut Lexeme, tokens: &[Lexeme]) -> usize {
        use Kind::*;
        let follows_value = token.indent.is_none()
            && matches!(
                self.previous(1),
                Ident | Int | Float | String | StringName | NodePath | GetNodeExpr | RParen | RBrack | RBrace
            );
        if token.kind != Dollar && (token.kind != Percent || follows_value) {
            return 1;
        }
        let continues = |pair: &&[Lexeme]| match pair[0].kind {
            _ if pair[1].indent.is_some() => false,
            Dollar | Slash | Percent => is_word(pair[1].kind) || matches!(pair[1].kind, String | Slash | Percent),
            _ => pair[1].kind == Slash,
        };
        let count = 1 + tokens.windows(2).take_while(continues).count();
        if count > 1 {
            (token.kind, token.range.end) = (GetNodeExpr, tokens[count - 1].range.end);
        }
        count
    }

    fn write(&mut self, mut token: Lexeme, rest: &[Lexeme]) {
        let is_constant = matches!(token.kind, Kind::ConstPi | Kind::ConstTau | Kind::ConstInf | Kind::ConstNan);
        if is_constant || is_word(token.kind) && self.previous(1) == Kind::Dot {
            token.kind = Kind::Ident;
        }
        let (source, offset) = (self.source, self.output.text.len());
        let text = self.replacement(&token, rest).unwrap_or(&source[token.range.clone()]);
        self.output.text.push_str(text);
        self.track_nesting(&token, rest);
        self.output.offsets.push(offset);
        self.output.tokens.push(token);
    }

    /// The text to write in place of the token, if the library needs another.
    fn replacement(&mut self, token: &Lexeme, rest: &[Lexeme]) -> Option<&'static str> {
        use Kind::*;
        let source = self.source;
        let next = |distance: usize| rest.get(distance - 1).map_or(Eof, |next| next.kind);
        let is_accessor = |token: &Lexeme| matches!(&source[token.range.clone()], "get" | "set");
        let (starts_line, ends_line) = (token.indent.is_some(), rest.first().is_none_or(|it| it.indent.is_some()));
        let has_empty_getter_list = |back: usize| {
            let getter = self.output.tokens.iter().nth_back(back);
            getter.is_some_and(|getter| &source[getter.range.clone()] == "get" && getter.indent.is_some())
        };
        Some(match token.kind {
            String | PassKw if starts_line && self.line.in_class => ";",
            PassKw if starts_line && self.line.in_pattern => ";",
            PassKw if self.line.declares_class => ";",
            String | StringName | NodePath => {
                if string_end(source, token.range.start).is_none() {
                    self.fail("A string is not closed.");
                }
                "''"
            }
            GetNodeExpr => "$_",
            Ident if is_accessor(token) => {
                self.line.names_accessors |= starts_line && next(1) == Eq;
                return None;
            }
            Ident => "_",
            Ellipsis => "",
            LParen if next(1) == RParen && next(2) == Colon && has_empty_getter_list(0) => "",
            RParen if self.previous(1) == LParen && next(1) == Colon && has_empty_getter_list(1) => "",
            RParen | RBrack | RBrace if self.brackets.is_empty() => {
                self.fail("A bracket is closed that was not opened.");
                ""
            }
            RParen | RBrack | RBrace => {
                let closer = self.brackets.last()?.closer;
                if closer != &source[token.range.clone()] {
                    self.fail("A bracket is closed by one of another kind.");
                }
                closer
            }
            ReturnKw if matches!(next(1), Comma | RParen | RBrack | RBrace) => "return;",
            // The library takes `match (a) + b:` for a call. The tree drops the added sign.
            MatchKw if starts_line && matches!(next(1), LParen | LBrack) && opens_block(rest) => "match+",
            Colon if self.previous(2) == VarKw && self.line.in_class && self.brackets.is_empty() => {
                (ends_line || is_accessor(&rest[0])).then_some(":_:")?
            }
            Comma if self.line.names_accessors && self.brackets.is_empty() => ";",
            // The library ends a lambda at any comma. The tree drops the added operator.
            Comma if self.line.in_pattern && !self.brackets.is_empty() && self.in_block() => "or",
            _ => return None,
        })
    }

    fn track_nesting(&mut self, token: &Lexeme, rest: &[Lexeme]) {
        use Kind::*;
        let in_block = self.in_block();
        let mut open = |closer| {
            self.line.depth += 1;
            self.brackets.push(Bracket { closer, content: Content::Expression, line: self.line });
            self.line = Line { indent: self.line.indent, depth: self.line.depth + BRACKET_DEPTH, ..Line::default() };
        };
        match token.kind {
            LParen => return open(")"),
            LBrack => return open("]"),
            LBrace => return open("}"),
            RParen | RBrack | RBrace => return self.line = self.brackets.pop().map_or(self.line, |it| it.line),
            Ident if self.previous(1) == At => self.is_abstract_next |= &self.source[token.range.clone()] == "abstract",
            Ident | Int | Float | String => {}
            ClassKw | ClassNameKw | ExtendsKw => self.is_abstract_next = false,
            FuncKw => self.line.declares_abstract_function = std::mem::take(&mut self.is_abstract_next),
            Colon if in_block => {
                (self.line.in_pattern, self.line.declares_abstract_function) = (false, false);
                if self.line.declares_class && rest.first().is_some_and(|next| next.indent.is_none()) {
                    self.break_line(self.line.indent + 1);
                }
            }
            _ => self.line.depth += 1,
        }
        self.line.declares_class |= token.kind == ClassKw;
        if let Some(block) = self.blocks.last_mut()
            && (token.kind == ClassKw || token.kind == MatchKw && in_block && opens_block(rest))
        {
            block.1 = Some(token.kind);
        }
        let Some(bracket) = self.brackets.last_mut() else { return };
        match (token.kind, bracket.content) {
            (FuncKw, Content::Expression) => bracket.content = Content::LambdaHead,
            (FuncKw, _) => self.line.depth += BRACKET_DEPTH,
            (Colon, Content::LambdaHead) => bracket.content = Content::LambdaBody,
            (Comma, _) if !self.line.in_pattern => {
                bracket.content = Content::Expression;
                self.line.depth = bracket.line.depth + BRACKET_DEPTH;
            }
            _ => {}
        }
    }
}

/// Whether the logical line that goes on with `rest` ends in a colon.
fn opens_block(rest: &[Lexeme]) -> bool {
    let mut depth = 0;
    let on_line = rest.iter().take_while(|token| {
        let is_on_line = depth > 0 || token.indent.is_none();
        depth += i32::from(matches!(token.kind, Kind::LParen | Kind::LBrack | Kind::LBrace));
        depth -= i32::from(matches!(token.kind, Kind::RParen | Kind::RBrack | Kind::RBrace));
        is_on_line
    });
    on_line.last().is_some_and(|last| last.kind == Kind::Colon)
}
