//! Masks the game's secrets in any text that leaves it. The main thread says what they are, and any thread may mask.

mod known;
mod output;
mod patterns;
#[cfg(test)]
mod tests;

use parking_lot::RwLock;
use theatre_storage::spool::SECRET_MASK;

pub use self::known::KnownSecrets;
pub use self::output::{mask_output, watch_output};
use self::patterns::Patterns;

static IN_FORCE: RwLock<Patterns> = RwLock::new(Patterns { sought: Vec::new(), public_text: String::new() });

/// From now on, these are the secrets that are masked.
pub fn enforce(known: &KnownSecrets) {
    *IN_FORCE.write() = known.patterns();
}

pub fn any() -> bool {
    !IN_FORCE.read().sought.is_empty()
}

/// `None` if the text has no secret in it.
pub fn masked(text: &str) -> Option<String> {
    IN_FORCE.read().replace(text, SECRET_MASK)
}

pub fn mask(text: String) -> String {
    masked(&text).unwrap_or(text)
}
