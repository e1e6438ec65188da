//! A node of a script's tree: its position, its text, and its neighbours.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::iter::successors;
use std::ops::Range;

use gdscript_syntax::SyntaxKind as Kind;

use crate::script::{Script, Token};
use crate::tree::NodeData;

/// Two nodes are equal if they are the same node of the same script.
#[derive(Clone, Copy)]
pub struct Node<'a> {
    script: &'a Script,
    id: usize,
}

impl Script {
    /// The script's own class, or the block of a script made by [`Script::from_statements`].
    pub fn root(&self) -> Node<'_> {
        self.node(0)
    }

    /// The node whose [`Node::id`] this is.
    pub fn node(&self, id: usize) -> Node<'_> {
        Node { script: self, id }
    }

    /// The innermost node that holds a byte offset.
    pub fn node_at(&self, offset: usize) -> Node<'_> {
        let inner = successors(Some(self.root()), |node| node.children().find(|child| child.range().contains(&offset)));
        inner.last().unwrap_or(self.root())
    }

    /// Every node, in the order of the source, with each node before its children.
    pub fn nodes(&self) -> impl Iterator<Item = Node<'_>> {
        self.root().descendants()
    }

    /// The expression that a script made by [`Script::from_statements`] consists of, if it is one valid expression.
    pub fn expression(&self) -> Option<Node<'_>> {
        let statement = self.root().children().next().filter(|first| first.kind() == Kind::ExprStmt)?;
        statement.children().next().filter(|_| self.error().is_none() && statement.next_sibling().is_none())
    }
}

impl<'a> Node<'a> {
    pub fn script(self) -> &'a Script {
        self.script
    }

    /// The node's place in [`Script::nodes`], which can be stored where a borrow cannot.
    pub fn id(self) -> usize {
        self.id
    }

    /// The bytes from the node's first token to its last. A declaration's annotations are not part of it.
    pub fn range(self) -> Range<usize> {
        let tokens = &self.script.normalized().tokens[self.data().tokens.clone()];
        tokens.first().zip(tokens.last()).map_or(0..0, |(first, last)| first.range.start..last.range.end)
    }

    pub fn text(self) -> &'a str {
        &self.script.source()[self.range()]
    }

    /// The node's text without comments, and with one space in place of each gap between tokens.
    /// This is not valid code if the node holds a block, and a string keeps its line breaks.
    pub fn text_on_one_line(self) -> String {
        self.one_line_up_to(self.range().end)
    }

    /// The one-line text of a statement or a declaration without its body, such as `if health < 0`.
    pub fn header_on_one_line(self) -> String {
        self.one_line_up_to(self.header_end())
    }

    /// The offset of the colon before the node's body or accessors, or else the node's end.
    pub fn header_end(self) -> usize {
        let is_body = |it: &Self| matches!(it.kind(), Kind::Block | Kind::MatchArm | Kind::Getter | Kind::Setter);
        let Some(body) = self.children().find(is_body) else { return self.range().end };
        let before_body = self.tokens().take_while(|token| token.offset < body.range().start);
        before_body.filter(|token| token.text == ":").last().map_or(body.range().start, |colon| colon.offset)
    }

    fn one_line_up_to(self, limit: usize) -> String {
        let (mut text, mut end) = (String::new(), self.range().start);
        for token in self.tokens().take_while(|token| token.offset < limit) {
            let needs_no_space = text.ends_with(['(', '[']) || matches!(token.text, ")" | "]");
            text.extend([if token.offset > end && !needs_no_space { " " } else { "" }, token.text]);
            end = token.range().end;
        }
        text
    }

    /// The line on which the node starts, counted from 1.
    pub fn line(self) -> usize {
        self.script.line_at(self.range().start)
    }

    pub fn last_line(self) -> usize {
        self.script.line_at(self.range().end)
    }

    pub fn tokens(self) -> impl DoubleEndedIterator<Item = Token<'a>> {
        self.data().tokens.clone().map(move |index| self.script.token(index))
    }

    pub fn parent(self) -> Option<Self> {
        self.data().parent.map(|id| self.script.node(id))
    }

    /// The node itself, then its parent, and so on up to the root.
    pub fn ancestors(self) -> impl Iterator<Item = Self> {
        successors(Some(self), |node| node.parent())
    }

    pub fn children(self) -> impl Iterator<Item = Self> {
        successors(self.descendants().nth(1), |child| child.next_sibling())
    }

    /// The node itself and everything in it, in the order of the source.
    pub fn descendants(self) -> impl Iterator<Item = Self> {
        (self.id..self.data().end).map(move |id| self.script.node(id))
    }

    /// The node itself and what is in it, except for blocks and their contents. For a statement, these are the
    /// nodes that it evaluates itself. A lambda is among them, but its body is not.
    pub fn own_nodes(self) -> impl Iterator<Item = Self> {
        let end = self.data().end;
        let is_skipped =
            |node: &Self| matches!(node.kind(), Kind::Block | Kind::MatchArm | Kind::ElifClause | Kind::ElseClause);
        successors(Some(self), move |last| {
            let at = |id: usize| (id < end).then(|| self.script.node(id));
            successors(at(last.id + 1), |skipped| at(skipped.data().end)).find(|node| !is_skipped(node))
        })
    }

    pub fn next_sibling(self) -> Option<Self> {
        let id = self.data().end;
        (id < self.parent()?.data().end).then(|| self.script.node(id))
    }

    /// The siblings before the node, nearest first.
    pub fn previous_siblings(self) -> impl Iterator<Item = Self> {
        let previous = |node: &Self| {
            let before = node.script.node(node.id.checked_sub(1)?);
            before.ancestors().find(|other| other.parent() == node.parent())
        };
        successors(previous(&self), previous)
    }

    /// Whether `other` is this node or is inside it.
    pub fn contains(self, other: Self) -> bool {
        std::ptr::eq(self.script, other.script) && (self.id..self.data().end).contains(&other.id)
    }

    pub(crate) fn kind(self) -> Kind {
        self.data().kind
    }

    /// The token that is the node's name or its operator.
    pub(crate) fn key(self) -> Option<Token<'a>> {
        self.data().key.map(|index| self.script.token(index))
    }

    fn data(self) -> &'a NodeData {
        &self.script.tree().nodes[self.id]
    }
}

impl PartialEq for Node<'_> {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.script, other.script) && self.id == other.id
    }
}

impl Eq for Node<'_> {}

impl Hash for Node<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (std::ptr::from_ref(self.script), self.id).hash(state);
    }
}

/// Writes the node's place, as `res://player.gd:12`.
impl fmt::Display for Node<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}:{}", self.script.path(), self.line())
    }
}

impl fmt::Debug for Node<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{:?} at {self}", self.text())
    }
}
