//! Parses a script into a flat list of nodes, in which each node is followed by its descendants.

use std::ops::Range;

use gdscript_syntax::{GdNode, SyntaxKind as Kind};

use crate::normalize::Normalized;

#[derive(Clone, Debug, PartialEq)]
pub struct SyntaxError {
    pub line: usize,
    pub message: String,
}

pub(crate) struct Tree {
    pub(crate) nodes: Vec<NodeData>,
    pub(crate) error: Option<SyntaxError>,
}

pub(crate) struct NodeData {
    pub(crate) kind: Kind,
    pub(crate) tokens: Range<usize>,
    /// The token that is the node's name or its operator.
    pub(crate) key: Option<usize>,
    pub(crate) parent: Option<usize>,
    /// The index after the node's last descendant.
    pub(crate) end: usize,
}

/// The library has no kind of its own for an assignment.
pub(crate) const ASSIGNMENT: Kind = Kind::Eq;

impl Tree {
    pub(crate) fn parse(source: &str, input: &Normalized, as_statements: bool) -> Self {
        let mut builder = Builder { input, nodes: Vec::new(), errors: input.errors.clone() };
        let kind = if as_statements { Kind::Block } else { Kind::SourceFile };
        builder.nodes.push(NodeData { kind, tokens: 0..input.tokens.len(), key: None, parent: None, end: 1 });
        // The library panics when it looks at one token too often, which some broken code makes it do.
        match std::panic::catch_unwind(|| gdscript_syntax::parse(&input.text)) {
            Ok(parsed) => {
                for error in parsed.errors() {
                    // What is missing at the end of a line is an error of that line.
                    let offset = usize::from(error.range.start());
                    let is_at_line_end = input.text[offset..].starts_with('\n');
                    let token = builder.token_at(offset).saturating_sub(is_at_line_end.into());
                    builder.errors.push((token, error.message.clone()));
                }
                builder.add_root(&parsed.syntax_node(), as_statements);
            }
            Err(_) => builder.errors.push((0, "The parser could not make sense of the script.".into())),
        }
        let Builder { input: Normalized { tokens, .. }, nodes, errors } = builder;
        let error = errors.into_iter().min_by_key(|(token, _)| *token).map(|(token, message)| {
            let offset = tokens.get(token).or(tokens.last()).map_or(0, |token| token.range.start);
            SyntaxError { line: 1 + source[..offset].matches('\n').count(), message }
        });
        Self { nodes, error }
    }
}

struct Builder<'a> {
    input: &'a Normalized,
    errors: Vec<(usize, String)>,
    nodes: Vec<NodeData>,
}

impl Builder<'_> {
    fn token_at(&self, offset: usize) -> usize {
        self.input.offsets.partition_point(|start| *start < offset)
    }

    fn tokens_of(&self, node: &GdNode) -> Range<usize> {
        self.token_at(node.text_range().start().into())..self.token_at(node.text_range().end().into())
    }

    fn kind_at(&self, token: usize) -> Kind {
        self.input.tokens.get(token).map_or(Kind::Eof, |token| token.kind)
    }

    fn add_root(&mut self, root: &GdNode, as_statements: bool) {
        let body = root.first_child().and_then(|function| function.last_child()).filter(|it| it.kind() == Kind::Block);
        self.add_children(body.filter(|_| as_statements).unwrap_or(root), 0);
        if as_statements && let Some(stray) = root.children().nth(1) {
            self.errors.push((self.tokens_of(stray).start, "Expected a statement.".into()));
        }
        self.nodes[0].end = self.nodes.len();
    }

    fn add_children(&mut self, node: &GdNode, parent: usize) {
        let has_statements = matches!(node.kind(), Kind::SourceFile | Kind::ClassBody | Kind::Block);
        let mut needs_separator = false;
        for child in node.children() {
            // The library lets a statement follow another on the same line without a semicolon.
            if needs_separator {
                let start = self.tokens_of(child).start;
                let is_joined = self.input.tokens.get(start).is_some_and(|token| token.indent.is_none());
                if is_joined && start > 0 && self.kind_at(start - 1) != Kind::Semicolon {
                    self.errors.push((start, "Expected the end of the statement.".into()));
                }
            }
            needs_separator = has_statements && child.kind() != Kind::Annotation;
            self.add(child, parent);
        }
    }

    fn add(&mut self, node: &GdNode, parent: usize) {
        let tokens = self.tokens_of(node);
        if tokens.is_empty() {
            return;
        }
        let after_first_child = node.first_child().map(|child| self.tokens_of(child).end);
        let operator = after_first_child.map_or(Kind::Eof, |token| self.kind_at(token));
        let parent_kind = self.nodes[parent].kind;
        let is_first_child = self.nodes.len() == parent + 1 && self.nodes[parent].key.is_none();
        // A receiver is also the first child of its call, but a dot follows it.
        let is_callee = is_first_child && parent_kind == Kind::CallExpr && self.kind_at(tokens.end) != Kind::Dot;
        let (kind, key) = match node.kind() {
            Kind::ErrorNode => return,
            Kind::Name => return self.nodes[parent].key = Some(tokens.end - 1),
            // The name of a member or of a called function is no expression of its own.
            Kind::NameRef if is_callee || self.follows_dot(&tokens) => {
                return self.nodes[parent].key = Some(tokens.start);
            }
            Kind::FieldExpr if is_callee => return self.add_children(node, parent),
            Kind::ArgList | Kind::ParamList | Kind::ClassBody | Kind::PropertyBody | Kind::PatternLiteral => {
                return self.add_children(node, parent);
            }
            Kind::ExprStmt if node.first_child().is_some_and(|child| self.is_assignment(child)) => {
                return self.add_children(node, parent);
            }
            // `normalize` added the comma and bracket operators below, so they are not part of the script.
            Kind::BinExpr if operator == Kind::Comma => return self.add_children(node, parent),
            Kind::UnaryExpr if matches!(self.kind_at(tokens.start), Kind::LParen | Kind::LBrack) => {
                return self.add_children(node, parent);
            }
            Kind::BinExpr if self.is_assignment(node) => (ASSIGNMENT, after_first_child),
            kind @ (Kind::BinExpr | Kind::InExpr | Kind::IsExpr) => (kind, after_first_child),
            Kind::PreloadExpr => (Kind::CallExpr, Some(tokens.start)),
            kind @ (Kind::NameRef | Kind::EnumVariant | Kind::UnaryExpr) => (kind, Some(tokens.start)),
            Kind::Annotation => (Kind::Annotation, Some(tokens.end.min(tokens.start + 2) - 1)),
            kind => (kind, None),
        };
        let index = self.nodes.len();
        self.nodes.push(NodeData { kind, tokens, key, parent: Some(parent), end: index + 1 });
        self.add_children(node, index);
        self.nodes[index].end = self.nodes.len();
    }

    fn follows_dot(&self, tokens: &Range<usize>) -> bool {
        tokens.start > 0 && self.kind_at(tokens.start - 1) == Kind::Dot
    }

    fn is_assignment(&self, node: &GdNode) -> bool {
        let operator = node.first_child().map_or(Kind::Eof, |left| self.kind_at(self.tokens_of(left).end));
        let is_compound = (Kind::PlusEq as u32..=Kind::ShrEq as u32).contains(&(operator as u32));
        node.kind() == Kind::BinExpr && (operator == Kind::Eq || is_compound)
    }
}
