//! The tools that observe a running game and act on it. They all need the same services.

mod action;
mod config;
mod inspect;
mod query;
mod snapshot;
mod watch;

use std::sync::Arc;

use serde_json::{Map, Value};

use crate::call_games::CallGames;
use crate::configuration::Configuration;
use crate::observing::Observing;

#[derive(Clone, Copy)]
pub(super) struct Handler<'a> {
    pub(super) games: &'a CallGames<'a>,
    pub(super) observing: &'a Arc<Observing>,
    pub(super) configuration: &'a Configuration,
    /// The raw arguments, in which an empty list differs from a missing one.
    pub(super) arguments: &'a Map<String, Value>,
    /// In tokens.
    pub(super) budget: usize,
    pub(super) is_later_page: bool,
    /// Whether the process makes one call and exits.
    pub(super) is_transient: bool,
}
