//! Passes each reading from `sources` through the extension, which records it or replaces it with the recorded one.

use theatre_gdscript::{Node, Syntax};

use super::wrapping::{
    RECORDER_CLASS, class_list, is_in_inferred_initializer, is_plain_value_at_run_time, is_unused, wrap_if_of_class,
    wrap_keeping_type,
};
use crate::edits::Edits;
use crate::resolver::{Member, Refers, Resolver};
use crate::sources::{Owner, PROPERTIES, SOURCES, id};

pub(crate) fn names() -> impl Iterator<Item = &'static str> {
    SOURCES.iter().flat_map(|(_, _, names)| names.iter().copied())
}

/// Returns `None` if the reference is not put on the tape.
pub(crate) fn add(reference: Node, resolver: &Resolver, edits: &mut Edits) -> Option<()> {
    let name = reference.name()?;
    let is_property = PROPERTIES.contains(&name);
    if is_property == reference.as_call().is_some() || is_property && !is_read_at_run_time(reference) {
        return None;
    }
    let (owner, result, _) = SOURCES.iter().find(|(owner, _, names)| {
        names.contains(&name) && !matches!(owner, Owner::Singleton(global) if !resolver.is_on_global(reference, global))
    })?;
    let (source, is_enum) = (id(owner.name(), name), result.starts_with(char::is_uppercase));
    let opening = format!("{RECORDER_CLASS}.read_{}({source}, ", if is_enum { "int" } else { result });
    match *owner {
        // A cast whose result is not used is a warning, which a project may count as an error.
        Owner::Singleton(_) if is_enum && !is_unused(reference) => {
            edits.wrap(reference.range(), format!("({opening}"), format!(") as {result})"));
        }
        Owner::Singleton(_) => edits.wrap(reference.range(), opening, ")"),
        Owner::Object(member) => match resolver.refers_to(reference, member) {
            Refers::Yes => wrap_keeping_type(reference, &opening, edits),
            Refers::Maybe => wrap_if_of_class(reference, member, &opening, resolver, edits)
                .or_else(|| wrap_with_receiver(reference, member, source, edits))?,
            Refers::No => return None,
        },
    }
    Some(())
}

fn is_read_at_run_time(property: Node) -> bool {
    property.written_by().is_none() && is_plain_value_at_run_time(property)
}

/// Wraps a member whose receiver may be evaluated only once. The extension notes the receiver's class, and then decides
/// whether the value goes on the tape. The value loses its static type. Returns `None` if it is not wrapped.
fn wrap_with_receiver(reference: Node, member: Member, source: u32, edits: &mut Edits) -> Option<()> {
    let is_awaited = matches!(reference.parent()?.syntax(), Syntax::Await(_));
    let receiver = reference.receiver().filter(|_| !is_awaited && !is_unused(reference))?;
    // The compiler gives no static type to a member of `$Node` anyway.
    if is_in_inferred_initializer(reference) && !matches!(receiver.syntax(), Syntax::GetNode(_)) {
        return None;
    }
    edits.wrap(reference.range(), format!("{RECORDER_CLASS}.read_member({source}, "), ")");
    edits.wrap(receiver.range(), format!("{RECORDER_CLASS}.receiver("), format!(", {})", class_list(member)));
    Some(())
}
