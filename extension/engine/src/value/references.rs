//! Recognises a value that names an object of a running game.

use theatre_schema::Variant as Value;
use theatre_schema::variant::Kind;
use theatre_state::is_object_reference;

/// The id or the place by which a value names an object of a running game.
pub(super) fn reference(value: &Value) -> Option<String> {
    match &value.kind {
        Some(Kind::Text(text)) => is_object_reference(text).then(|| text.clone()),
        _ => printed_reference(value),
    }
}

/// The id in `{"object": "#12", …}`. The members that were printed with it are not set.
pub(super) fn printed_reference(value: &Value) -> Option<String> {
    let Some(Kind::Map(map)) = &value.kind else { return None };
    let entry = map.entries.iter().find(|entry| entry.key == Some(Value::text("object")))?;
    match &entry.value.as_ref()?.kind {
        Some(Kind::Text(text)) if is_object_reference(text) => Some(text.clone()),
        _ => None,
    }
}
