//! What the observing tools keep from one call to the next: settings, watches and the last look.

mod config;
mod looks;
mod memory;
mod watches;

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use theatre_core::changes::{Follower, Watcher};
use theatre_core::world::World;
use theatre_schema::engine::Rpc;
use theatre_schema::{Result, SurveyRequest, TuneRequest, Watch};

use crate::call::Call;

/// The lock is never held while a game is awaited.
#[derive(Default)]
pub(crate) struct Observing(Mutex<State>);

#[derive(Default)]
struct State {
    overrides: config::Overrides,
    watches: Vec<Watch>,
    watches_made: u32,
    /// The task that keeps the watches up with the games is running.
    is_patrolled: bool,
    /// A command has read what the one before it left.
    is_recalled: bool,
    /// By game id.
    trails: HashMap<String, Trail>,
}

/// What is kept of one game.
#[derive(Default)]
struct Trail {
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

impl State {
    fn trail(&mut self, game_id: &str) -> &mut Trail {
        self.trails.entry(game_id.into()).or_default()
    }
}

impl Trail {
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

impl Call {
    /// The game as it is now. Each of `paths` that is not empty becomes the path that the tools print.
    pub(crate) async fn survey(&self, paths: &mut [&mut String]) -> Result<World> {
        let resolve = paths.iter().filter(|path| !path.is_empty()).map(|path| path.to_string()).collect();
        let mut surveyed = self.ask(SurveyRequest { resolve }).await?;
        let resolved = std::mem::take(&mut surveyed.resolved);
        let world = World::surveyed(surveyed);
        for (path, id) in paths.iter_mut().filter(|path| !path.is_empty()).zip(resolved) {
            world.nodes.get(&id).into_iter().for_each(|node| **path = node.path.clone());
        }
        Ok(world)
    }

    pub(crate) async fn ask_if<R: Rpc>(&self, request: Option<R>) -> Result<R::Reply> {
        match request {
            Some(request) => self.ask(request).await,
            None => Ok(R::Reply::default()),
        }
    }
}
