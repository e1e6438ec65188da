//! Notifies the probes when the engine runs a script's original text in place of its rewritten text.

use crate::globals::SHARED;

pub(super) const REPLACED: &str = "the game replaced it, by writing its file or with a pack";

/// `listener` is given the script's path and the reason.
pub(crate) fn listen_for_bypasses(listener: fn(&str, &str)) {
    let _ = SHARED.bypass_listener.set(listener);
}

pub(super) fn report(script: &str, reason: &str) {
    SHARED.bypass_listener.get().into_iter().for_each(|listener| listener(script, reason));
}
