//! Playing recorded or written input on a fresh game, and judging what comes of it.

pub(crate) mod assertions;
pub(crate) mod causes;
pub(crate) mod compare;
mod conditions;
pub(crate) mod coverage;
pub(crate) mod export;
pub(crate) mod playback;
pub(crate) mod recorded;
pub(crate) mod scenario;
mod secrets;
pub(crate) mod setup;
mod typing;
