//! A command's process ends after one call, so it leaves its watches and its last look in a file.

use std::fs;

use parking_lot::MutexGuard;
use prost::Message;
use theatre_core::changes::Watcher;
use theatre_schema::{CommandMemory, Error, Result};

use super::{Look, State};
use crate::call::Call;
use crate::files::replace_file;

const FILE: &str = "cli-memory";

impl Call {
    pub(super) fn observed(&self) -> MutexGuard<'_, State> {
        let mut state = self.server.observing.0.lock();
        if self.server.transient && !std::mem::replace(&mut state.is_recalled, true) {
            let bytes = self.project().ok().and_then(|project| fs::read(project.state.path(FILE)).ok());
            let memory = bytes.and_then(|bytes| CommandMemory::decode(bytes.as_slice()).ok()).unwrap_or_default();
            (state.watches, state.watches_made) = (memory.watches, memory.watches_made);
            let trail = state.trail(&memory.game_id);
            (trail.last_look, trail.former_look) = (memory.last_look.map(Look::At), memory.former_look);
            trail.watcher = memory.watched_to.map(|frame| Watcher::after(frame, memory.triggers));
        }
        state
    }

    /// With no game named, it keeps what it had of one.
    pub(super) fn remember(&self, game_id: Option<&str>) -> Result<()> {
        if !self.server.transient {
            return Ok(());
        }
        let mut state = self.observed();
        let game_id = game_id.map(String::from).or_else(|| state.trails.keys().next().cloned()).unwrap_or_default();
        let (watches, watches_made) = (state.watches.clone(), state.watches_made);
        let trail = state.trail(&game_id);
        let memory = CommandMemory {
            last_look: trail.last_look.as_ref().map(Look::frame),
            former_look: trail.former_look,
            watched_to: trail.watcher.as_ref().map(Watcher::watched_to),
            triggers: trail.watcher.as_ref().map_or(Vec::new(), |watcher| watcher.triggers().into()),
            game_id,
            watches,
            watches_made,
        };
        let path = self.project()?.state_folder("")?.join(FILE);
        replace_file(&path, &memory.encode_to_vec()).map_err(Error::io(&path))
    }
}
