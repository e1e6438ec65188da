//! How a script's statements and functions are numbered for probes, and what is known about a statement without
//! running it. The server and the extension both use this, so that they agree on the numbers.

use theatre_gdscript::{Call, Function, Index, Literal, Node, Script, Syntax, Type};

/// The global functions that are common in calculations and can change nothing.
const PURE_FUNCTIONS: [&str; 19] = [
    "range", "len", "min", "max", "mini", "maxi", "minf", "maxf", "abs", "absf", "sign", "sin", "cos", "sqrt", "clamp",
    "clampf", "lerp", "lerpf", "preload",
];

/// The functions that have a body, in the order of their numbers.
pub fn numbered_functions(script: &Script) -> impl Iterator<Item = Function<'_>> {
    script.nodes().filter_map(Node::as_function).filter(|function| function.body.is_some())
}

/// The statements in the order of their numbers. Each `elif`, `else` and branch of a `match` counts as one.
pub fn numbered_statements(script: &Script) -> impl Iterator<Item = Node<'_>> {
    script.nodes().filter(|node| node.is_statement() || is_branch(*node))
}

fn is_branch(node: Node) -> bool {
    // Testing the first token is much cheaper than taking every node apart.
    let starts_with = |node: Node, words: &[&str]| node.tokens().next().is_some_and(|it| words.contains(&it.text));
    (starts_with(node, &["elif", "else"]) || node.parent().is_some_and(|parent| starts_with(parent, &["match"])))
        && matches!(node.syntax(), Syntax::Elif { .. } | Syntax::Else | Syntax::MatchArm { .. })
}

/// Whether the node is a statement that can have a probe. An `else`, a branch of a `match` and a string that serves
/// as a comment cannot.
pub fn is_executable(node: Node) -> bool {
    match node.syntax() {
        Syntax::Elif { .. } => true,
        Syntax::ExpressionStatement(value) if matches!(value.syntax(), Syntax::Literal(Literal::String(_))) => false,
        _ => node.is_statement(),
    }
}

/// The statement's own calls that may change something, with each call before those in its receiver and arguments.
pub fn calls(statement: Node<'_>) -> impl Iterator<Item = Call<'_>> {
    let is_constructor = |call: &Call| Index::default().type_of(call.node) == Some(Type::Engine(call.name));
    let is_pure = move |call: &Call| PURE_FUNCTIONS.contains(&call.name) || is_constructor(call);
    statement.own_nodes().filter_map(Node::as_call).filter(move |call| call.receiver.is_some() || !is_pure(call))
}

/// Each of the statement's own `await` expressions, with its operand.
pub fn awaited(statement: Node<'_>) -> impl Iterator<Item = (Node<'_>, Node<'_>)> {
    statement.own_nodes().filter_map(|node| if let Syntax::Await(it) = node.syntax() { Some((node, it)) } else { None })
}

/// Whether the statement, without its body, can change nothing but a local variable.
pub(crate) fn changes_only_locals(statement: Node) -> bool {
    let is_local = |target: Node| match target.syntax() {
        Syntax::Name(name) => statement.visible_locals().any(|local| local.name() == Some(name)),
        _ => false,
    };
    statement.as_assignment().is_none_or(|assignment| is_local(assignment.target))
        && calls(statement).next().is_none()
        && awaited(statement).next().is_none()
}

/// Whether text that is put after the node would become part of a lambda's body.
pub(crate) fn ends_in_lambda(node: Node) -> bool {
    node.own_nodes().any(|it| it.range().end == node.range().end && it.as_function().is_some())
}

/// The parts of a statement's condition whose values explain its outcome: those that are compared, or joined by `and`
/// and `or`. Each can be wrapped in a call without changing the outcome.
pub fn condition_operands(statement: Node<'_>) -> Vec<Node<'_>> {
    match statement.syntax() {
        Syntax::If { condition, .. }
        | Syntax::Elif { condition, .. }
        | Syntax::While { condition, .. }
        | Syntax::Match { subject: condition, .. }
            if !ends_in_lambda(condition) && awaited(statement).next().is_none() =>
        {
            operands(condition)
        }
        _ => Vec::new(),
    }
}

fn operands(node: Node<'_>) -> Vec<Node<'_>> {
    const OPERATORS: [&str; 10] = ["and", "or", "in", "not in", "==", "!=", "<", "<=", ">", ">="];
    let varies = |it: Node| it.is_reference() || matches!(it.syntax(), Syntax::SelfObject | Syntax::GetNode(_));
    match node.syntax() {
        Syntax::Binary { left, operator, right } if OPERATORS.contains(&operator) => {
            [operands(left), operands(right)].concat()
        }
        Syntax::Parenthesized(inner)
        | Syntax::Unary { operator: "not", operand: inner }
        | Syntax::TypeTest { value: inner, .. } => operands(inner),
        _ => Vec::from_iter(node.descendants().any(varies).then_some(node)),
    }
}
