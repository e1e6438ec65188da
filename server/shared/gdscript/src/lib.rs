//! GDScript as a syntax tree, and an index of a project's scripts. This crate uses no engine and does no I/O.
//!
//! - A [`Script`] owns its text and parses it when it is first asked about it. Any text gives a tree, and
//!   [`Script::error`] says whether to trust it. [`Script::from_statements`] reads statements or a lone expression.
//! - A [`Node`] is a small `Copy` handle. It has a byte range, a line, text, tokens, a parent and children.
//!   [`Node::syntax`] says what it is, as a [`Syntax`] to match on. `as_call`, `as_function`, `as_variable`,
//!   `as_assignment`, `as_class` and `as_string` are shortcuts for `filter_map`.
//! - An [`Index`] holds a project's scripts. It finds nodes by name, tells what a name refers to
//!   ([`Index::definition`]) and what type an expression has ([`Index::type_of`]). `Index::default()` resolves the
//!   names of a script by itself.
//!
//! ```
//! use theatre_gdscript::{Definition, Index, Script, Syntax, Type};
//!
//! let source = "extends Node\nvar timer: Timer\nfunc hit(damage):\n\tif damage > 0:\n\t\ttimer.start(damage)\n";
//! let index = Index::new([("res://player.gd", source)]);
//!
//! let call = index.nodes_named("start").find_map(|node| node.as_call()).unwrap();
//! assert_eq!(call.node.to_string(), "res://player.gd:5");
//! assert_eq!(call.node.enclosing_function().unwrap().name, Some("hit"));
//! assert_eq!(index.type_of(call.receiver.unwrap()), Some(Type::Engine("Timer")));
//! assert_eq!(index.definition(call.node), Definition::Engine);
//! assert!(matches!(index.definition(call.arguments[0]), Definition::Parameter(_)));
//!
//! // What a statement reads and writes: the references among its own nodes, and `written_by` on each.
//! let script = Script::from_statements("health.current -= damage");
//! let statement = script.root().children().next().unwrap();
//! let references = statement.own_nodes().filter(|node| node.is_reference());
//! let written: Vec<_> = references.filter(|node| node.written_by().is_some()).map(|node| node.text()).collect();
//! assert_eq!(written, ["health.current", "health"]);
//!
//! let goal = Script::from_statements("$Player.position.x >= 100");
//! assert!(matches!(goal.expression().unwrap().syntax(), Syntax::Binary { operator: ">=", .. }));
//! ```
//!
//! A byte order mark and CRLF line endings change only the offsets. Code that is nested more than a few hundred
//! levels deep is a syntax error, so a function may recurse over any tree.

mod engine_names;
mod index;
mod lexer;
mod literal;
pub mod mentions;
mod node;
mod normalize;
mod object_references;
mod resolve;
mod scope;
mod script;
pub mod script_names;
mod syntax;
#[cfg(test)]
mod tests;
mod tree;
mod usage;

pub use index::Index;
pub use literal::Literal;
pub use node::Node;
pub use object_references::replace_object_references;
pub use resolve::{Definition, Type};
pub use script::{Script, Token, TokenKind};
pub use syntax::{Assignment, Call, Class, Function, FunctionKind, Syntax, Variable};
pub use tree::SyntaxError;
pub use usage::Usage;
