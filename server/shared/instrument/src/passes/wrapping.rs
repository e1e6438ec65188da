//! Ways to pass a value through the extension without changing its static type or the game's behaviour.

use theatre_gdscript::{Call, Node, Syntax};

use crate::edits::Edits;
use crate::resolver::{Member, Resolver};

/// The extension's class that recorded calls go through, in `extension/src/replay/script_calls.rs`.
pub(super) const RECORDER_CLASS: &str = "TheatreOutside";
/// The class for files, servers, programs and the environment, in `extension/src/replay/outside/calls.rs`.
pub(super) const OUTSIDE_CLASS: &str = "TheatreReads";

/// Whether the expression is a whole statement, so that its value is not used.
pub(super) fn is_unused(expression: Node) -> bool {
    expression.parent().is_some_and(|parent| matches!(parent.syntax(), Syntax::ExpressionStatement(_)))
}

/// Whether the expression is part of a value from which `:=` infers a type. It must then not become a Variant.
pub(super) fn is_in_inferred_initializer(expression: Node) -> bool {
    let mut within_statement = expression.ancestors().take_while(|node| node.syntax() != Syntax::Block);
    within_statement.any(|node| node.as_variable().is_some_and(|variable| variable.infers_type))
}

/// Whether the property may be one of the engine's numbers or booleans, and is where a call may stand. A call may not
/// stand in a constant or a pattern.
pub(super) fn is_plain_value_at_run_time(property: Node) -> bool {
    let needs_constant = |node: Node| match node.syntax() {
        Syntax::Variable(variable) => variable.is_constant,
        Syntax::MatchArm { patterns, .. } => patterns.iter().any(|pattern| pattern.contains(property)),
        syntax => matches!(syntax, Syntax::Annotation { .. }),
    };
    let has_member = property.parent().is_some_and(|parent| parent.receiver() == Some(property));
    !has_member && !property.ancestors().any(needs_constant)
}

/// The expression's text on one line, for repeating it. Returns `None` if it has a lambda or a multiline string.
pub(super) fn one_line_copy(expression: Node) -> Option<String> {
    let has_lambda = expression.descendants().any(|node| node.as_function().is_some());
    Some(expression.text_on_one_line()).filter(|text| !has_lambda && !text.contains('\n'))
}

/// Whether the node, unless it runs a getter, changes nothing when a receiver is evaluated a second time.
pub(super) fn may_run_twice(node: Node, resolver: &Resolver) -> bool {
    match node.syntax() {
        Syntax::Call(Call { name: "open", .. }) => resolver.is_on_global(node, "DirAccess"),
        Syntax::Call(Call { name: "get_node" | "get_child" | "get_parent" | "path_join", .. }) => true,
        syntax => !matches!(syntax, Syntax::Call(_) | Syntax::Await(_)),
    }
}

/// Passes a member's value to a call. With the `opening` `f(1, `, `a.b()` becomes `(f(1, a.b()) if true else a.b())`.
///
/// If `a` is untyped, so is `a.b()`, but `f` has a typed result, which could cause new compile errors. A conditional
/// expression is typed only if both branches are, so the `else` branch, which never runs, keeps an untyped value
/// untyped. A member of `get_tree()` needs no such branch, because that receiver is always typed.
pub(super) fn wrap_keeping_type(reference: Node, opening: &str, edits: &mut Edits) {
    let may_lack_type = !is_unused(reference) && reference.receiver().is_some_and(|it| it.text() != "get_tree()");
    match one_line_copy(reference).filter(|_| may_lack_type) {
        Some(copy) => edits.wrap(reference.range(), format!("({opening}"), format!(") if true else {copy})")),
        None => edits.wrap(reference.range(), opening, ")"),
    }
}

/// Passes a member's value to the call that `opening` starts, but only if the receiver has one of the member's classes
/// at run time. Returns `None` if the receiver or an argument cannot be evaluated twice.
pub(super) fn wrap_if_of_class(
    reference: Node,
    member: Member,
    opening: &str,
    resolver: &Resolver,
    edits: &mut Edits,
) -> Option<()> {
    // No recorded member is a coroutine, so an awaited call is the game's own. Wrapping it would break the `await`.
    let is_awaited = matches!(reference.parent()?.syntax(), Syntax::Await(_));
    (!is_awaited && !is_unused(reference) && reference.children().all(|it| resolver.is_repeatable(it))).then_some(())?;
    let test = format!("{RECORDER_CLASS}.has_class({}, {})", one_line_copy(reference.receiver()?)?, class_list(member));
    edits.wrap(reference.range(), format!("({opening}"), format!(") if {test} else {})", one_line_copy(reference)?));
    Some(())
}

/// The member's classes as one string literal, which the extension splits at the spaces.
pub(super) fn class_list(member: Member) -> String {
    format!("\"{}\"", member.classes.join(" "))
}
