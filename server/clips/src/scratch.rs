//! The runs that a call plays for its own use. Their clips are never listed and never the default, and they go when
//! the call ends, also if it is cancelled or its server is killed.

use std::fs::{self, File};
use std::path::Path;

use theatre_schema::{ClipRow, Error, Result};
use theatre_storage::in_use::{self, InUseMark};
use theatre_storage::spool::SpoolDir;
use theatre_storage::state_dir::StateDir;

use crate::collect::write_from_spool;
use crate::library::{Library, SCRATCH_RUNS};
use crate::write::timestamp;
use crate::{Cores, Frames};

pub struct ScratchRun(InUseMark);

impl ScratchRun {
    /// Call this before the game starts.
    pub fn begin(state: &StateDir, game_id: &str) -> Result<Self> {
        InUseMark::create(state, SCRATCH_RUNS, game_id).map(Self).map_err(Error::io(state.path(SCRATCH_RUNS)))
    }

    /// Writes frames of a run that has ended to a file that is no saved clip. Returns those that the run recorded.
    pub fn write(
        run: &SpoolDir,
        (first_frame, last_frame): Frames,
        file: &Path,
        cores: Cores,
    ) -> Result<Option<Frames>> {
        let header = run.header().ok_or_else(|| Error::io(run.header_file())("missing or damaged"))?;
        let (clip, created_at) = (header.clip.unwrap_or_default(), timestamp(header.started_unix_ms));
        write_from_spool(run, ClipRow { first_frame, last_frame, created_at, ..clip }, file, cores)
    }

    /// Turns the scratch run into an ordinary run, whose clips are kept and listed.
    pub fn keep(self) -> Result<()> {
        fs::remove_file(&self.0.path).map_err(Error::io(&self.0.path))
    }
}

impl Library {
    /// Deletes the clips and the claims of a run whose game has ended.
    pub fn end_scratch_run(&self, run: ScratchRun) {
        drop(run);
        self.clear_scratch_runs();
    }

    /// Deletes the scratch runs whose calls have ended, and returns their game ids, which must get no clips.
    pub(crate) fn clear_scratch_runs(&self) -> Vec<String> {
        let mut abandoned = Vec::new();
        for mark in in_use::abandoned(&self.state, SCRATCH_RUNS) {
            let game_id = mark.file_name().unwrap_or_default().to_string_lossy().into_owned();
            // What cannot be deleted now stays hidden, and is tried again.
            if !self.state.is_alive(&game_id) && self.discard(&game_id).is_ok() {
                let _ = fs::remove_file(mark);
            }
            abandoned.push(game_id);
        }
        abandoned
    }

    fn discard(&self, game_id: &str) -> Result<()> {
        let run = SpoolDir::of(&self.state, game_id);
        if run.path.exists() {
            // The lock waits for a clip that is still being made.
            let lock = File::create(run.lock_file()).and_then(|lock| lock.lock().map(|()| lock));
            let _lock = lock.map_err(Error::io(run.lock_file()))?;
            for claim in run.claims() {
                fs::remove_file(run.claim_file(&claim.clip_id)).map_err(Error::io(&run.path))?;
            }
            fs::write(run.end_file(), "").map_err(Error::io(&run.path))?;
        }
        // Otherwise `clips` save and `game` logs would take it for the last game that was played.
        let _ = fs::remove_dir_all(&run.path);
        let clips = self.list_all()?.clips;
        clips.iter().filter(|clip| clip.game_id == game_id).try_for_each(|clip| self.delete(&clip.clip_id))
    }
}
