//! The clip `live` of each running game, brought up to date when it is asked for.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use theatre_clips::{Cores, Live, LiveFile};
use theatre_schema::{PullRequest, Pulled, Result, RingCursor};

use crate::games::GameHandle;
use crate::work::blocking;

/// The live clips by game id. A call removes the entry while it updates it, so that no lock is held while a game is
/// awaited.
#[derive(Default)]
pub(crate) struct LiveClips(Mutex<HashMap<String, Live>>);

impl LiveClips {
    pub(super) async fn refresh(&self, game: &GameHandle, cores: Cores) -> Result<Arc<LiveFile>> {
        let state = &game.project.state;
        let mut earlier = {
            let mut clips = self.0.lock();
            clips.retain(|id, _| state.is_alive(id));
            clips.remove(&game.run.id)
        };
        let pull = |from: Option<RingCursor>| game.ask(PullRequest { from, ..PullRequest::default() });
        let mut pulled = pull(earlier.as_ref().and_then(|live| live.cursor)).await?;
        if earlier.take_if(|live| live.is_stale(pulled.first_frame)).is_some() && !pulled.restarted {
            pulled = pull(None).await?;
        }
        let mut pulls: Vec<Pulled> = Vec::new();
        loop {
            if pulled.restarted {
                (earlier, pulls) = (None, Vec::new());
            }
            let (has_more, next) = (pulled.more, pulled.next);
            pulls.push(pulled);
            if !has_more {
                break;
            }
            pulled = pull(next).await?;
        }
        let state = state.clone();
        let (live, file) = blocking(move || {
            let mut live = earlier.map_or_else(|| Live::new(&state, &pulls[0]), Ok)?;
            live.extend(pulls, cores).map(|file| (live, file))
        })
        .await?;
        self.0.lock().insert(game.run.id.clone(), live);
        Ok(file)
    }
}
