//! A command's process ends after one call, so it saves its watches and its baseline in a file for the next command.

use std::fs;

use parking_lot::MutexGuard;
use prost::Message;
use theatre_core::changes::Watcher;
use theatre_schema::{CommandMemory, Error, Result};

use super::{Baseline, Observing, State};
use theatre_storage::files::replace_file;

const FILE: &str = "cli-memory";

impl Observing {
    pub(super) fn state(&self) -> MutexGuard<'_, State> {
        let mut state = self.state.lock();
        if self.client.transient && !std::mem::replace(&mut state.is_loaded, true) {
            let bytes = self.client.project().ok().and_then(|project| fs::read(project.state.path(FILE)).ok());
            let memory = bytes.and_then(|bytes| CommandMemory::decode(bytes.as_slice()).ok()).unwrap_or_default();
            (state.watches, state.watches_made) = (memory.watches, memory.watches_made);
            let observed = state.of_game(&memory.game_id);
            (observed.baseline, observed.previous_baseline) =
                (memory.last_look.map(Baseline::Frame), memory.former_look);
            observed.watcher = memory.watched_to.map(|frame| Watcher::after(frame, memory.triggers));
        }
        state
    }

    /// Without `game_id`, this keeps the state of the game that the file already had.
    pub(super) fn save_for_next_command(&self, game_id: Option<&str>) -> Result<()> {
        if !self.client.transient {
            return Ok(());
        }
        let mut state = self.state();
        let game_id = game_id.map(String::from).or_else(|| state.games.keys().next().cloned()).unwrap_or_default();
        let (watches, watches_made) = (state.watches.clone(), state.watches_made);
        let observed = state.of_game(&game_id);
        let memory = CommandMemory {
            last_look: observed.baseline.as_ref().map(Baseline::frame),
            former_look: observed.previous_baseline,
            watched_to: observed.watcher.as_ref().map(Watcher::watched_to),
            triggers: observed.watcher.as_ref().map_or(Vec::new(), |watcher| watcher.triggers().into()),
            game_id,
            watches,
            watches_made,
        };
        let path = self.client.project()?.state_folder("")?.join(FILE);
        replace_file(&path, &memory.encode_to_vec()).map_err(Error::io(&path))
    }
}
