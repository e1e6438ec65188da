//! A game's latest events, which are fetched from its ring when a call wants them.

use theatre_core::changes::Follower;
use theatre_core::history::{EventHistory, departure_note};
use theatre_core::world::World;
use theatre_schema::engine::Rpc;
use theatre_schema::{Error, Result, SurveyRequest, decode};

use super::GameHandle;

impl GameHandle {
    /// A game that is not recorded has an empty history. If the recorder has failed, the answer says so anyway.
    pub(crate) async fn with_history<T>(&self, look: impl FnOnce(&EventHistory) -> T) -> T {
        // Taken out, so that no call waits on a lock for a game.
        let mut history = self.history.lock().take().unwrap_or_default();
        while let Ok(pulled) = self.ask_plainly(history.request()).await {
            history.take(&pulled);
            if !pulled.more {
                break;
            }
        }
        let seen = look(&history);
        *self.history.lock() = Some(history);
        seen
    }

    /// Adds to an error about a missing node when and where it was last seen, if it was.
    pub(super) async fn with_last_sighting(&self, error: Error) -> Error {
        match self.last_sighting(&error.missing_node).await {
            Ok(Some(note)) => Error { message: format!("{} {note}", error.message), ..error },
            _ => error,
        }
    }

    async fn last_sighting(&self, path: &str) -> Result<Option<String>> {
        let now = World::surveyed(self.ask_plainly(SurveyRequest::default()).await?);
        let Some(departure) = self.with_history(|history| history.departure(path, &now)).await else { return Ok(None) };
        let before = departure.frame - 1;
        let (mut follower, mut more) = (Follower::from_frame(before), true);
        while more && follower.world.frame < before && follower.next_frame().is_none() {
            let pulled = self.ask_plainly(follower.request()).await?;
            follower.take(&pulled);
            follower.advance(before, |_, _| {});
            more = pulled.more;
        }
        Ok(Some(departure_note(&departure, &follower.world, now.frame)))
    }

    async fn ask_plainly<R: Rpc>(&self, request: R) -> Result<R::Reply> {
        decode(&self.send(R::METHOD, request.encode_to_vec(), &self.progress).await?)
    }
}
