//! The declarations that a node can see in its own script.

use gdscript_syntax::SyntaxKind as Kind;

use crate::node::Node;

impl<'a> Node<'a> {
    /// The declarations of the local variables, constants and parameters that are in scope here, nearest first.
    /// Inside a lambda, they include those of the functions around it.
    pub fn visible_locals(self) -> impl Iterator<Item = Self> {
        self.ancestors().flat_map(|node| {
            let (parent, earlier) = (node.parent(), node.previous_siblings());
            let declares = |kinds: &'static [Kind]| move |node: &Self| kinds.contains(&node.kind());
            match parent.map(Self::kind) {
                Some(Kind::Block) => earlier.filter(declares(&[Kind::VarDecl, Kind::ConstDecl])).collect(),
                Some(Kind::FuncDecl | Kind::LambdaExpr | Kind::Setter) => {
                    earlier.filter(declares(&[Kind::Param])).collect()
                }
                Some(Kind::MatchArm) => {
                    earlier.flat_map(Self::own_nodes).filter(declares(&[Kind::PatternBind])).collect()
                }
                Some(Kind::ForStmt) if node.kind() == Kind::Block => Vec::from_iter(parent),
                _ => Vec::new(),
            }
        })
    }

    /// The members that a class declares itself: variables, constants, methods, signals, enums, the values of enums
    /// without a name, and inner classes.
    pub fn members(self) -> impl Iterator<Item = Self> {
        self.children().flat_map(|child| {
            let is_named = child.name().is_some();
            let values = child.children().take_while(move |_| child.kind() == Kind::EnumDecl && !is_named);
            (is_named && child.kind() != Kind::Annotation).then_some(child).into_iter().chain(values)
        })
    }

    /// The member with this name that a class declares itself.
    pub fn member(self, name: &str) -> Option<Self> {
        self.members().find(|member| member.name() == Some(name))
    }
}
