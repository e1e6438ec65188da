//! The one filter that every value and every log message passes on its way out of the engine.

use std::sync::OnceLock;

use godot::prelude::*;

static FILTER: OnceLock<fn(&GString) -> Option<String>> = OnceLock::new();

/// Only a game sets a filter. It returns the text with its secrets masked, or `None` if the text has none.
pub fn set_filter(filter: fn(&GString) -> Option<String>) {
    let _ = FILTER.set(filter);
}

/// The first `most` characters of the text, and a note of how many more it has. The text is masked before it is cut,
/// since the first half of a secret would not be recognised.
pub(crate) fn masked_and_cut(text: &GString, most: usize) -> String {
    let (kept, length): (String, _) = match FILTER.get().and_then(|filter| filter(text)) {
        Some(masked) => (masked.chars().take(most).collect(), masked.chars().count()),
        None => (text.chars().iter().take(most).collect(), text.len()),
    };
    if length <= most { kept } else { format!("{kept}<cut: {} more characters>", length - most) }
}

pub fn masked(text: &GString) -> String {
    masked_and_cut(text, usize::MAX)
}
