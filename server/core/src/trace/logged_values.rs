//! Reads the values that the entries of a probe log refer to by index.

use std::collections::HashSet;

use prost::Message;
use theatre_schema::variant::Kind;
use theatre_schema::{ProbeLog, Variant};

use super::value_summary::{FEW, is_numeric};

pub(super) fn value(log: &ProbeLog, index: u32) -> Variant {
    log.values.get(index as usize).and_then(|bytes| Variant::decode(bytes.as_slice()).ok()).unwrap_or_default()
}

/// Decodes the distinct values in order, but only as many as a summary of them needs. That is all of them only if they
/// are numbers or vectors, whose range it gives.
pub(super) fn enough_to_summarise(log: &ProbeLog, indices: impl IntoIterator<Item = u32>) -> Vec<Variant> {
    let (mut values, mut seen, mut are_numeric) = (Vec::new(), HashSet::new(), true);
    for index in indices.into_iter().filter(|index| seen.insert(*index)) {
        let next = value(log, index);
        are_numeric &= is_numeric(&next);
        values.push(next);
        if values.len() > FEW && !are_numeric {
            break;
        }
    }
    values
}

/// Names the owner of a function or a signal by its path or its id. A static function's owner has an empty name.
pub(super) fn owner_name(log: &ProbeLog, index: u32) -> String {
    match value(log, index).kind {
        Some(Kind::Text(path)) => path,
        Some(Kind::Object(object)) if object.class.is_empty() => format!("#{}", object.id),
        Some(Kind::Object(object)) => format!("#{} ({})", object.id, object.class),
        _ => String::new(),
    }
}
