//! Ways to pass a value through the extension without changing its static type or the game's behaviour.

use theatre_gdscript::{Node, Syntax};

use crate::edits::Edits;
use crate::resolver::{Member, Resolver};

/// The extension's class that recorded calls go through, in `extension/src/replay/script_calls.rs`.
pub(super) const OUTSIDE: &str = "TheatreOutside";

/// Whether the expression is a whole statement, so that its value is not used.
pub(super) fn is_unused(expression: Node) -> bool {
    expression.parent().is_some_and(|parent| matches!(parent.syntax(), Syntax::ExpressionStatement(_)))
}

/// Whether the expression is part of a value from which `:=` infers a type. It must then not become a Variant.
pub(super) fn is_inferred_from(expression: Node) -> bool {
    let mut within_statement = expression.ancestors().take_while(|node| node.syntax() != Syntax::Block);
    within_statement.any(|node| node.as_variable().is_some_and(|variable| variable.infers_type))
}

/// The expression as it can be written a second time on its line. A lambda or a string of several lines cannot be.
pub(super) fn copy_of(expression: Node) -> Option<String> {
    let has_lambda = expression.descendants().any(|node| node.as_function().is_some());
    Some(expression.text_on_one_line()).filter(|text| !has_lambda && !text.contains('\n'))
}

/// Makes a member's value the last argument of a call, whose text up to there is `opening`.
///
/// The value has no static type if its receiver has none, and the compiler then accepts code that it would refuse for
/// the extension function's result type. A conditional expression has a type only if both branches have one, so the
/// original is repeated in a branch that never runs.
pub(super) fn wrap_keeping_type(reference: Node, opening: &str, edits: &mut Edits) {
    let may_lack_type = !is_unused(reference) && reference.receiver().is_some_and(|it| it.text() != "get_tree()");
    match copy_of(reference).filter(|_| may_lack_type) {
        Some(copy) => edits.wrap(reference.range(), format!("({opening}"), format!(") if true else {copy})")),
        None => edits.wrap(reference.range(), opening, ")"),
    }
}

/// Wraps a member's value as `wrap_keeping_type` does, but only if the receiver has one of the member's classes at run
/// time. Returns `None` if the receiver or an argument cannot be evaluated twice.
pub(super) fn wrap_if_of_class(
    reference: Node,
    member: Member,
    opening: &str,
    resolver: &Resolver,
    edits: &mut Edits,
) -> Option<()> {
    // A coroutine's call has to follow its `await` directly, and none of these members is a coroutine.
    let is_awaited = matches!(reference.parent()?.syntax(), Syntax::Await(_));
    (!is_awaited && !is_unused(reference) && reference.children().all(|it| resolver.is_repeatable(it))).then_some(())?;
    let test = format!("{OUTSIDE}.has_class({}, {})", copy_of(reference.receiver()?)?, class_list(member));
    edits.wrap(reference.range(), format!("({opening}"), format!(") if {test} else {})", copy_of(reference)?));
    Some(())
}

/// The member's classes as one string literal, which the extension splits at the spaces.
pub(super) fn class_list(member: Member) -> String {
    format!("\"{}\"", member.classes.join(" "))
}
