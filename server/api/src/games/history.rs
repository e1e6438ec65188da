//! A game's latest events, which are fetched from its ring when a call wants them.

use theatre_core::changes::Follower;
use theatre_core::history::{EventHistory, departure_note};
use theatre_core::world::World;
use theatre_schema::engine::Rpc;
use theatre_schema::{Error, Result, SurveyRequest, Tick, decode};

use super::GameHandle;

impl GameHandle {
    /// Brings the history up to date and passes it to `read`. A game that is not recorded has an empty history. A
    /// failure of the recorder is ignored here, because `engine_errors` reports it.
    pub(crate) async fn with_history<T>(&self, read: impl FnOnce(&EventHistory) -> T) -> T {
        // The history is taken out of its mutex, so that no lock is held while the game is awaited.
        let mut history = self.history.lock().take().unwrap_or_default();
        while let Ok(pulled) = self.ask_without_lookup(history.request()).await {
            history.take(&pulled);
            if !pulled.more {
                break;
            }
        }
        let seen = read(&history);
        *self.history.lock() = Some(history);
        seen
    }

    /// Advances `follower` to frame `until` through the game's ring, and calls `see` after each tick.
    pub(crate) async fn follow(
        &self,
        follower: &mut Follower,
        until: i32,
        mut see: impl FnMut(&World, &Tick) + Send,
    ) -> Result<()> {
        follower.advance(until, &mut see);
        let mut has_more = true;
        while has_more && follower.world.frame < until && follower.next_frame().is_none() {
            let pulled = self.ask_without_lookup(follower.request()).await?;
            follower.take(&pulled);
            follower.advance(until, &mut see);
            has_more = pulled.more;
        }
        Ok(())
    }

    /// If a missing node existed earlier, adds to the error when and where it was last seen.
    pub(super) async fn with_departure_note(&self, error: Error) -> Error {
        match self.describe_departure(&error.missing_node).await {
            Ok(Some(note)) => Error { message: format!("{} {note}", error.message), ..error },
            _ => error,
        }
    }

    async fn describe_departure(&self, path: &str) -> Result<Option<String>> {
        let now = World::surveyed(self.ask_without_lookup(SurveyRequest::default()).await?);
        let Some(departure) = self.with_history(|history| history.departure(path, &now)).await else { return Ok(None) };
        let before = departure.frame - 1;
        let mut follower = Follower::from_frame(before);
        self.follow(&mut follower, before, |_, _| {}).await?;
        Ok(Some(departure_note(&departure, &follower.world, now.frame)))
    }

    /// Unlike `ask`, this does not look up a missing node, which would recurse.
    async fn ask_without_lookup<R: Rpc>(&self, request: R) -> Result<R::Reply> {
        decode(&self.send(R::METHOD, request.encode_to_vec(), &self.progress).await?)
    }
}
