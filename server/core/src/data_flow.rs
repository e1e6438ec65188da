//! Follows values through a project's scripts. Both `explain` and `explore` use this.
#![allow(clippy::mutable_key_type, reason = "A syntax node hashes by its identity, which never changes.")]

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;
use theatre_gdscript::{Index, Node, Syntax};

/// Whether a node uses a name that none of the project's scripts declares for it.
pub fn is_engine_name(index: &Index, node: Node) -> bool {
    node.is_reference() && index.definition(node).declaration().is_none()
}

/// The references that read or call a declaration.
pub fn uses_of<'a>(index: &'a Index, declaration: Node<'a>) -> impl Iterator<Item = Node<'a>> {
    let named = declaration.name().into_iter().flat_map(|name| index.nodes_named(name));
    let reads = named.filter(|node| node.is_reference() && node.written_by().is_none());
    reads.filter(move |node| index.definition(*node).declaration() == Some(declaration))
}

/// The arguments that calls pass for a parameter. There are none for any other declaration.
pub(crate) fn passed_arguments<'a>(index: &'a Index, parameter: Node<'a>) -> Vec<Node<'a>> {
    let Some(function) = parameter.parent().and_then(Node::as_function) else { return Vec::new() };
    let position = function.parameters.iter().position(|it| *it == parameter);
    uses_of(index, function.node).filter_map(|it| it.as_call()?.arguments.get(position?).copied()).collect()
}

/// Follows an engine constant through assignments and returns, and lists the script and name of each member
/// variable that it reaches.
pub fn members_that_receive(index: &Index, constant: &str) -> Vec<(String, String)> {
    let mut pending: Vec<_> = index.nodes_named(constant).filter(|node| is_engine_name(index, *node)).collect();
    let mut reached = FxHashSet::default();
    while let Some(value) = pending.pop() {
        for declaration in destinations(index, value).into_iter().filter(|it| reached.insert(*it)) {
            pending.extend(uses_of(index, declaration));
        }
    }
    let members = reached.into_iter().filter(|node| node.enclosing_member() == Some(*node));
    let names = members.filter_map(|node| Some((node.script().path().into(), node.as_variable()?.name.into())));
    Vec::from_iter(names.collect::<BTreeSet<_>>())
}

/// The variables in which an expression's value is stored, or the function that returns it.
fn destinations<'a>(index: &'a Index, value: Node<'a>) -> Vec<Node<'a>> {
    for node in value.ancestors().skip(1) {
        match node.syntax() {
            Syntax::Binary { operator: "<" | "<=" | ">" | ">=" | "==" | "!=", .. } | Syntax::Block => break,
            Syntax::Variable(_) => return vec![node],
            Syntax::Return(_) => return node.enclosing_member().into_iter().collect(),
            Syntax::Assignment(assignment) => {
                // A member of an object whose type is not known may be any member with that name.
                let declarations = |target: Node<'a>| match (index.definition(target).declaration(), target.name()) {
                    (None, Some(name)) if target.receiver().is_some() => index.members_named(name).collect(),
                    (declaration, _) => Vec::from_iter(declaration),
                };
                let written = assignment.target.descendants().filter(|it| it.written_by().is_some());
                return written.flat_map(declarations).collect();
            }
            _ => {}
        }
    }
    Vec::new()
}
