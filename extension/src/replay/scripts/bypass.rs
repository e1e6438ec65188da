//! Tells the probes of a script that the engine runs as it was written, although it had been rewritten.

use std::sync::OnceLock;

static LISTENER: OnceLock<fn(&str, &str)> = OnceLock::new();

/// `listener` is given the script's path and the reason.
pub(crate) fn listen_for_bypasses(listener: fn(&str, &str)) {
    let _ = LISTENER.set(listener);
}

pub(super) fn report(script: &str, reason: &str) {
    LISTENER.get().into_iter().for_each(|listener| listener(script, reason));
}
