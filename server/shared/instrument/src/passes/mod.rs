//! The passes. Each reads a script's tree and adds to the list of edits.

pub(crate) mod checkpoints;
pub(crate) mod compiler;
pub(crate) mod engine_work;
pub mod files;
pub mod guards;
pub(crate) mod hooks;
pub(crate) mod old_tapes;
pub(crate) mod outside;
pub(crate) mod probes;
pub(crate) mod random;
pub(crate) mod shared_variables;
pub(crate) mod stand_ins;
pub(crate) mod tape;
pub(crate) mod threads;
mod wrapping;
