//! One script: its text, its tokens, and its tree, which is parsed when it is first needed.

use std::ops::Range;
use std::sync::OnceLock;

use gdscript_syntax::SyntaxKind as Kind;
use theatre_text::{BUILT_IN_SCRIPT_MARK, BuiltInScript, Document};

use crate::lexer::is_word;
use crate::normalize::{Normalized, normalize};
use crate::tree::{SyntaxError, Tree};

pub struct Script {
    path: String,
    source: String,
    is_statements: bool,
    /// For each line of a built-in script, the line of the file that holds it.
    file_lines: Vec<usize>,
    line_starts: OnceLock<Vec<usize>>,
    normalized: OnceLock<Normalized>,
    tree: OnceLock<Tree>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TokenKind {
    /// An identifier. Any word after a dot is one, and so are `PI`, `TAU`, `INF` and `NAN`.
    Name,
    /// A keyword, or `true`, `false` or `null`.
    Keyword,
    Number,
    /// A string with its quotes and its prefix, which is `r`, `&` or `^`.
    String,
    /// A whole `$Node/Path` or `%Unique`.
    NodePath,
    /// A whole operator, such as `<=`, or a bracket or other punctuation.
    Symbol,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Token<'a> {
    pub kind: TokenKind,
    pub text: &'a str,
    /// The offset in bytes from the start of the source.
    pub offset: usize,
}

impl Token<'_> {
    pub fn range(&self) -> Range<usize> {
        self.offset..self.offset + self.text.len()
    }
}

impl Script {
    /// A whole script. Offsets count from the start of `source`, including any byte order mark.
    pub fn new(path: impl Into<String>, source: impl Into<String>) -> Self {
        let (path, source, (file_lines, line_starts, normalized, tree)) =
            (path.into(), source.into(), Default::default());
        Self { path, source, is_statements: false, file_lines, line_starts, normalized, tree }
    }

    /// A run of statements or a lone expression, outside any function. Its root is a block.
    pub fn from_statements(source: impl Into<String>) -> Self {
        Self { is_statements: true, ..Self::new("", source) }
    }

    /// The scripts in a file: the file itself if it is a `.gd` file, or else those built into the scene or resource.
    pub fn all_in_file(path: &str, text: &str) -> Vec<Self> {
        if path.ends_with(".gd") {
            return vec![Self::new(path, text)];
        }
        let document = text.contains(BUILT_IN_SCRIPT_MARK).then(|| Document::parse(text).ok()).flatten();
        let script = |BuiltInScript { id, source, lines }| Self {
            file_lines: lines,
            ..Self::new(format!("{path}::{id}"), source)
        };
        document.iter().flat_map(Document::built_in_scripts).map(script).collect()
    }

    /// The path of a built-in script is that of its file, then `::` and its id.
    pub fn path(&self) -> &str {
        &self.path
    }

    /// The path of the file that holds the script.
    pub fn file(&self) -> &str {
        self.path.split_once("::").map_or(&self.path, |(file, _)| file)
    }

    pub fn source(&self) -> &str {
        &self.source
    }

    /// The first syntax error. The tree of a script that has one may be incomplete or wrong.
    pub fn error(&self) -> Option<&SyntaxError> {
        self.tree().error.as_ref()
    }

    /// The line that holds a byte offset, counted from 1.
    pub fn line_at(&self, offset: usize) -> usize {
        self.line_starts().partition_point(|start| *start <= offset)
    }

    /// The line of the file on which a line of the script stands. The two differ for a built-in script.
    pub fn line_in_file(&self, line: usize) -> usize {
        line.checked_sub(1).and_then(|index| self.file_lines.get(index)).copied().unwrap_or(line)
    }

    /// The tokens of the code, without comments and white space. They cost much less than the tree.
    pub fn tokens(&self) -> impl DoubleEndedIterator<Item = Token<'_>> {
        (0..self.normalized().tokens.len()).map(|index| self.token(index))
    }

    pub(crate) fn token(&self, index: usize) -> Token<'_> {
        let lexeme = &self.normalized().tokens[index];
        let kind = match lexeme.kind {
            Kind::Ident => TokenKind::Name,
            Kind::Int | Kind::Float => TokenKind::Number,
            Kind::String | Kind::StringName | Kind::NodePath => TokenKind::String,
            Kind::GetNodeExpr => TokenKind::NodePath,
            kind if is_word(kind) => TokenKind::Keyword,
            _ => TokenKind::Symbol,
        };
        Token { kind, text: &self.source[lexeme.range.clone()], offset: lexeme.range.start }
    }

    pub(crate) fn tree(&self) -> &Tree {
        self.tree.get_or_init(|| Tree::parse(&self.source, self.normalized(), self.is_statements))
    }

    pub(crate) fn normalized(&self) -> &Normalized {
        self.normalized.get_or_init(|| normalize(&self.source, self.is_statements))
    }

    fn line_starts(&self) -> &[usize] {
        let after_breaks = self.source.match_indices('\n').map(|(offset, _)| offset + 1);
        self.line_starts.get_or_init(|| std::iter::once(0).chain(after_breaks).collect())
    }
}
