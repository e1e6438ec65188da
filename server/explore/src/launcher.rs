//! The games that an exploration plays, each from a fresh start.

use theatre_schema::{Condition, Error, Observation, PlayMovesRequest, Result};

/// A script and a line in it.
pub type SourceLine = Option<(String, i32)>;

/// Why a game gave no answer.
pub enum GameFailure {
    Crash(SourceLine),
    /// With the frame that it did not finish.
    Hang(SourceLine, i32),
    /// Through no fault of the game's.
    Internal(Error),
}

pub trait GameLauncher: Sync {
    type Game: Game;

    /// A game that has run its first tick.
    fn start(&self, conditions: Vec<Condition>) -> impl Future<Output = Result<(Self::Game, Observation)>> + Send;

    fn is_time_up(&self) -> bool;

    /// True also when what was sought has been found.
    fn is_search_over(&self) -> bool;
}

pub trait Game: Send {
    fn play(&mut self, request: PlayMovesRequest) -> impl Future<Output = Result<Observation, GameFailure>> + Send;

    fn end(self) -> impl Future<Output = ()> + Send;
}
