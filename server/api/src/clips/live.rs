//! The clip `live` of each running game, brought up to date when it is asked for.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use theatre_clips::{Cores, FilledFrames, FilledLive, Frames, Live, LiveFile};
use theatre_schema::{PullRequest, Pulled, Result, RingCursor};
use theatre_storage::state_dir::StateDir;

use crate::games::GameHandle;
use crate::work::blocking;

/// The live clips by game id. A call removes the entry while it updates it, so that no lock is held while a game is
/// awaited.
#[derive(Default)]
pub(crate) struct LiveClips {
    recorded: Mutex<HashMap<String, Live>>,
    filled: Mutex<HashMap<String, FilledLive>>,
}

/// What a game's ring held at one moment.
pub(super) struct LiveClip {
    pub(super) file: Arc<LiveFile>,
    frames: Frames,
}

impl LiveClips {
    pub(super) async fn refresh(&self, game: &GameHandle, cores: Cores) -> Result<LiveClip> {
        let state = &game.project.state;
        let mut earlier = {
            let mut clips = self.recorded.lock();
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
        let frames = live.frames();
        self.recorded.lock().insert(game.run.id.clone(), live);
        Ok(LiveClip { file, frames })
    }

    /// Returns the file that has the clip with every frame of it that has been filled.
    pub(super) async fn with_filled_frames(
        &self,
        state: &StateDir,
        clip: &LiveClip,
        cores: Cores,
    ) -> Result<Arc<LiveFile>> {
        let (game_id, last) = (clip.file.game_id(), clip.frames.1);
        let mut earlier = {
            let mut filled = self.filled.lock();
            filled.retain(|id, _| state.is_alive(id));
            filled.remove(game_id)
        };
        let mut basis = FilledFrames::find(state, game_id, clip.frames);
        while let Some(tried) = basis {
            let (earlier, used, run) = (earlier.take(), tried.clone(), clip.file.clone());
            let updated = blocking(move || FilledLive::update(earlier, used, &run, last, cores)).await;
            // Another fill may have replaced the file meanwhile.
            basis = FilledFrames::find(state, game_id, clip.frames);
            if updated.is_ok() || basis == Some(tried) {
                let file = updated.as_ref().map_err(Clone::clone)?.file.clone();
                self.filled.lock().extend(updated.ok().map(|filled| (game_id.to_owned(), filled)));
                return Ok(file);
            }
        }
        Ok(clip.file.clone())
    }
}
