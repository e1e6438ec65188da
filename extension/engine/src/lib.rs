//! What Stage and Director both ask of the engine.

pub mod keys;
pub mod logger;
pub mod masking;
pub mod nodes;
pub mod process;
pub mod value;
