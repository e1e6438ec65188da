//! What the observing tools keep from one call to the next: watches and the last look.

mod looks;
mod memory;
mod tuning;
mod watches;

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use theatre_core::changes::{Follower, Watcher};
use theatre_core::world::World;
use theatre_schema::{TuneRequest, Watch};

use crate::client::Client;
use crate::configuration::Configuration;
use crate::games::Games;

pub(crate) struct Observing {
    client: Arc<Client>,
    configuration: Arc<Configuration>,
    games: Arc<Games>,
    /// Never locked while a game is awaited.
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    watches: Vec<Watch>,
    watches_made: u32,
    /// The task that keeps the watches up with the games is running.
    is_following: bool,
    /// A command has read what the one before it left.
    is_recalled: bool,
    /// By game id.
    games: HashMap<String, ObservedGame>,
}

/// What is kept of one game.
#[derive(Default)]
struct ObservedGame {
    last_look: Option<Look>,
    former_look: Option<i32>,
    /// At the frame of the last delta.
    follower: Option<Follower>,
    watcher: Option<Watcher>,
    /// What the game was last told to record.
    tuning: Option<TuneRequest>,
}

#[derive(Clone)]
enum Look {
    Seen(Arc<World>),
    /// Only the recording can say what was seen.
    At(i32),
}

impl Observing {
    pub(crate) fn new(client: Arc<Client>, configuration: Arc<Configuration>, games: Arc<Games>) -> Self {
        Self { client, configuration, games, state: Mutex::default() }
    }
}

impl State {
    fn of_game(&mut self, game_id: &str) -> &mut ObservedGame {
        self.games.entry(game_id.into()).or_default()
    }
}

impl ObservedGame {
    /// A game that started after the watches is watched from its start.
    fn watcher(&mut self) -> &mut Watcher {
        self.watcher.get_or_insert_with(|| Watcher::after(0, Vec::new()))
    }
}

impl Look {
    fn frame(&self) -> i32 {
        match self {
            Self::Seen(world) => world.frame,
            Self::At(frame) => *frame,
        }
    }
}
