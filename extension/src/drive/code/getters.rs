//! Tells whether an agent's expression may run the game's code, and so change the game.

use std::sync::Arc;

use theatre_gdscript::{Index, Literal, Script, Syntax};

/// The project's scripts.
#[derive(Default)]
pub(crate) struct Getters {
    index: Arc<Index>,
}

impl Getters {
    pub(crate) fn of(index: Arc<Index>) -> Self {
        Self { index }
    }

    /// Whether the expression may run the game's code. Any call may, and so may reading a property that has a getter or
    /// that `_get` supplies.
    pub(crate) fn may_run_in(&self, expression: &Script) -> bool {
        let index = &self.index;
        let has_getter = |name: &str| {
            let is_declared = |name| index.members_named(name).next().is_some();
            index.has_getter_named(name) || !is_declared(name) && is_declared("_get")
        };
        expression.nodes().any(|node| match node.syntax() {
            Syntax::Call(_) => true,
            Syntax::Name(name) | Syntax::Member { name, .. } => has_getter(name),
            Syntax::Subscript { index, .. } => match index.syntax() {
                Syntax::Literal(Literal::String(name)) => has_getter(&name),
                syntax => !matches!(syntax, Syntax::Literal(_)),
            },
            _ => false,
        })
    }
}
