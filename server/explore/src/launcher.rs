//! The traits through which the explorer starts and plays games, so that it does no I/O itself.

use theatre_schema::{Error, Observation, PlayMovesRequest, Result, StartMonitorRequest};

/// A script's path and a line number.
pub type SourceLine = (String, i32);

/// The reason why a game did not answer.
pub enum GameFailure {
    Crash(Option<SourceLine>),
    /// The number is the frame that never finished.
    Hang(Option<SourceLine>, i32),
    /// Theatre itself failed, so this is no finding.
    Internal(Error),
}

pub trait GameLauncher: Sync {
    type Game: Game;

    /// Starts a fresh game, and returns it with the observation after its first tick.
    fn start(&self, monitor: StartMonitorRequest) -> impl Future<Output = Result<(Self::Game, Observation)>> + Send;

    fn is_time_up(&self) -> bool;

    /// Whether the time is up or the goal has been reached.
    fn is_search_over(&self) -> bool;
}

pub trait Game: Send {
    fn play(&mut self, request: PlayMovesRequest) -> impl Future<Output = Result<Observation, GameFailure>> + Send;

    fn end(self) -> impl Future<Output = ()> + Send;
}
