//! The state that the observing tools keep between calls: the watches, and the baseline of the next delta.

mod deltas;
mod saved_state;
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
use crate::games::{Game, Games};

pub(crate) struct Observing {
    client: Arc<Client>,
    configuration: Arc<Configuration>,
    games: Arc<Games>,
    /// This is never locked while a game is awaited.
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    watches: Vec<Watch>,
    watches_made: u32,
    /// Whether the task that checks the watches against the games is running.
    is_following: bool,
    /// Whether this command has loaded the state that the previous command saved.
    is_loaded: bool,
    /// The keys are game ids.
    games: HashMap<String, ObservedGame>,
}

/// The state that is kept for one game.
#[derive(Default)]
struct ObservedGame {
    baseline: Option<Baseline>,
    /// The frame of the baseline before this one, which the later pages of a delta use.
    previous_baseline: Option<i32>,
    /// A reader of the game's ring, which stands at the frame of the last delta.
    follower: Option<Follower>,
    watcher: Option<Watcher>,
    /// What the game was last asked to record.
    tuning: Option<TuneRequest>,
}

#[derive(Clone)]
enum Baseline {
    Surveyed(Arc<World>),
    /// Only the frame is known, and the world has to be rebuilt from the ring.
    Frame(i32),
}

impl Observing {
    pub(crate) fn new(client: Arc<Client>, configuration: Arc<Configuration>, games: Arc<Games>) -> Self {
        Self { client, configuration, games, state: Mutex::default() }
    }
}

/// A watch on an object is for one game.
fn applies_to(watch: &Watch, game: &Game) -> bool {
    watch.game_id.as_ref().is_none_or(|id| *id == game.run.id)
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

impl Baseline {
    fn frame(&self) -> i32 {
        match self {
            Self::Surveyed(world) => world.frame,
            Self::Frame(frame) => *frame,
        }
    }
}
