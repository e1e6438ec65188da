//! Keeps the frames of a running game that have been filled, so that no later question replays them again. They are in
//! a file under `.theatre/live/`, which all servers and commands share and which goes when the game has ended.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use theatre_schema::{Error, Result};
use theatre_storage::files::list_folder;
use theatre_storage::state_dir::StateDir;

use super::{Frames, fill_from_earlier_fill};
use crate::stamp::FileStamp;
use crate::{Cores, LiveFile};

const DIFFERS: &str = "differs";

/// A filled clip of a running game. The file never changes, and its name says what it holds.
#[derive(Clone, PartialEq)]
pub struct FilledFrames {
    path: PathBuf,
    frames: Frames,
    /// Whether the replay differed from the run, so that no later frame can be filled.
    differs: bool,
}

impl FilledFrames {
    /// Returns the game's filled clip, if it has anything to say about these frames.
    pub fn find(state: &StateDir, game_id: &str, (first, last): Frames) -> Option<Self> {
        let latest = Self::all(state, game_id).max_by_key(|filled| filled.frames.1)?;
        (last >= latest.frames.0 && (first <= latest.frames.1 || latest.differs)).then_some(latest)
    }

    /// Makes `clip` the game's filled clip, unless the present one is of more use for the game's latest frames.
    pub fn keep(
        state: &StateDir,
        game_id: &str,
        clip: &Path,
        frames: Frames,
        differs: bool,
        is_live: bool,
    ) -> Result<()> {
        let earlier: Vec<_> = Self::all(state, game_id).collect();
        let is_shorter = |it: &Self| frames.1 - frames.0 < it.frames.1 - it.frames.0;
        let has_better = earlier.iter().any(|it| frames.1 < it.frames.1 || is_shorter(it));
        // A call is waiting for the clip `live`, even if its game has just ended.
        if !is_live && (has_better || !state.is_alive(game_id)) {
            return Ok(());
        }
        let outcome = if differs { DIFFERS } else { "agrees" };
        let path = state.create("live").map_err(Error::io(state.path("live")))?;
        let path = path.join(format!("{game_id}-filled-{}-{}-{outcome}.duckdb", frames.0, frames.1));
        // Nothing writes to either file again, so they can share their contents.
        let draft = path.with_extension("partial");
        let _ = fs::remove_file(&draft);
        let written = fs::hard_link(clip, &draft).or_else(|_| fs::copy(clip, &draft).map(drop));
        written.and_then(|()| fs::rename(&draft, &path)).map_err(Error::io(&path))?;
        earlier.iter().filter(|it| it.path != path).for_each(|it| _ = fs::remove_file(&it.path));
        Ok(())
    }

    /// Writes the file `filled`, which is the clip `run` with these frames filled.
    pub fn apply(&self, run: &Path, filled: &Path, cores: Cores) -> Result<()> {
        fs::copy(&self.path, filled).map_err(Error::io(filled))?;
        fill_from_earlier_fill(filled, run, cores)
    }

    fn all(state: &StateDir, game_id: &str) -> impl Iterator<Item = Self> {
        list_folder(state.path("live")).filter_map(move |path| {
            let name = path.file_name()?.to_str()?.strip_prefix(game_id)?.strip_suffix(".duckdb")?;
            let ["", "filled", first, last, outcome] = name.split('-').collect::<Vec<_>>()[..] else { return None };
            let (frames, differs) = ((first.parse().ok()?, last.parse().ok()?), outcome == DIFFERS);
            Some(Self { path, frames, differs })
        })
    }
}

/// The clip `live` with the game's filled frames in it. It grows with the game.
pub struct FilledLive {
    pub file: Arc<LiveFile>,
    basis: FilledFrames,
    /// The state of the unfilled file when this one was last brought up to date, and its last frame.
    run: (Option<FileStamp>, i32),
}

impl FilledLive {
    /// `run` is the unfilled clip `live`, which ends with frame `last`.
    pub fn update(earlier: Option<Self>, basis: FilledFrames, run: &LiveFile, last: i32, cores: Cores) -> Result<Self> {
        let now = (FileStamp::of(run.path()), last);
        let can_grow = |it: &Self| it.run == now || (basis.frames.1..=last).contains(&it.run.1);
        let file = match earlier.filter(|it| it.basis == basis && it.file.path().exists() && can_grow(it)) {
            Some(earlier) if earlier.run == now => earlier.file,
            Some(Self { mut file, .. }) => {
                LiveFile::unshare(&mut file)?;
                fill_from_earlier_fill(file.path(), run.path(), cores).map(|()| file)?
            }
            None => {
                let file = run.sibling();
                basis.apply(run.path(), file.path(), cores).map(|()| file)?
            }
        };
        Ok(Self { file, basis, run: now })
    }
}
