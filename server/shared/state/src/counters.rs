//! The numbers in names and texts that differ between two runs of the same game.

use std::borrow::Cow;

use crate::ObjectId;

/// The engine's counters follow these texts: in an unnamed node's name, a resource id and a printed object.
const BEFORE_COUNTERS: [&str; 3] = ["@", "RID(", "#"];

pub fn without_counters(text: &str) -> Cow<'_, str> {
    let mut text = Cow::Borrowed(text);
    for before in BEFORE_COUNTERS {
        if let Some((start, rest)) = text.split_once(before) {
            let parts = rest.split(before).map(|part| {
                let after = part.strip_prefix('-').unwrap_or(part).trim_start_matches(|it: char| it.is_ascii_digit());
                match before {
                    // Only in `<Node#123>` is the number an id. A text such as "Level #2" keeps its number.
                    "#" if after.starts_with('>') => after,
                    "#" => part,
                    _ => part.trim_start_matches(|it: char| it.is_ascii_digit()),
                }
            });
            text = std::iter::once(start).chain(parts).collect::<Vec<_>>().join(before).into();
        }
    }
    text
}

/// Replaces the ids in a place whose dictionary has an object as its key, which is named like `key#12` or `#12`.
pub fn with_ids_replaced(place: &str, mut replace: impl FnMut(ObjectId) -> ObjectId) -> Cow<'_, str> {
    if !place.contains('#') {
        return place.into();
    }
    let mut replaced = |step: &str| {
        let (prefix, id) = step.split_once('#').filter(|(prefix, _)| matches!(*prefix, "" | "key"))?;
        Some(format!("{prefix}#{}", replace(id.parse().ok()?)))
    };
    let steps: Vec<_> = place.split(':').map(|step| replaced(step).unwrap_or_else(|| step.into())).collect();
    steps.join(":").into()
}
