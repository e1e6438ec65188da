//! Reads the values that the entries of a probe log refer to by index.

use std::collections::{HashMap, HashSet};

use prost::Message;
use theatre_schema::variant::Kind;
use theatre_schema::{ProbeLog, Variant};
use theatre_state::{renumber_value, with_ids_replaced};

use super::value_summary::{FEW, is_numeric};

pub(super) fn value(log: &ProbeLog, index: u32) -> Variant {
    log.values.get(index as usize).and_then(|bytes| Variant::decode(bytes.as_slice()).ok()).unwrap_or_default()
}

/// Gives each object in the log the id that it has in the clip, also where it was logged before the replay recognised it.
pub fn use_ids_of_clip(log: &mut ProbeLog) {
    let new_ids: HashMap<_, _> = log.renumbered.iter().map(|change| (change.from, change.to)).collect();
    if new_ids.is_empty() {
        return;
    }
    let new_id = |id: i32| new_ids.get(&id).copied().unwrap_or(id);
    for bytes in &mut log.values {
        let Ok(mut value) = Variant::decode(bytes.as_slice()) else { continue };
        renumber_value(&mut value, &new_id);
        // The changed members of a large model have names such as `#12:money`.
        if let Some(Kind::Map(map)) = &mut value.kind {
            for key in map.entries.iter_mut().flat_map(|entry| &mut entry.key) {
                if let Some(Kind::Text(name)) = &mut key.kind
                    && name.starts_with('#')
                    && name.contains(':')
                {
                    *name = with_ids_replaced(name, new_id).into_owned();
                }
            }
        }
        *bytes = value.encode_to_vec();
    }
    let of_operands = log.operands.iter_mut().flat_map(|operand| &mut operand.values);
    of_operands.chain(&mut log.last_value).for_each(|value| renumber_value(value, &new_id));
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
