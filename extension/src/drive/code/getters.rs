//! Tells whether an agent's expression may run the game's code, and so change the game.

use std::cell::OnceCell;

use theatre_gdscript::{Index, Literal, Script, Syntax};

/// The project's scripts. They are only indexed when an expression needs them.
#[derive(Default)]
pub(crate) struct Getters {
    files: Vec<(String, String)>,
    index: OnceCell<Index>,
}

impl Getters {
    /// `code` has the paths and texts of the scripts and scenes.
    pub(crate) fn of(code: &[(String, String)]) -> Self {
        Self { files: code.to_vec(), index: OnceCell::new() }
    }

    /// Any call may do so, and so may reading a property that has a getter or that `_get` supplies.
    pub(crate) fn may_run_in(&self, expression: &Script) -> bool {
        let files = || self.files.iter().map(|(path, text)| (format!("res://{path}"), text));
        let has_getter = |name: &str| {
            let index = self.index.get_or_init(|| Index::new(files()));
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
