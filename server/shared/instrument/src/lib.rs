//! Rewrites a game's scripts so that Theatre can record, replay, isolate and trace them.

pub mod adapt;
pub mod suspects;
