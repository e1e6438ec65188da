//! The clip `live`: a running game's ring as a scratch file, which each query first brings up to
//! date. On disk it costs an idle server no memory, and is read like any other clip.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use theatre_schema::{ClipRow, Error, Pulled, Result, RingCursor};
use theatre_storage::id::new_id;
use theatre_storage::spool::SpoolDir;
use theatre_storage::state_dir::StateDir;
use theatre_storage::time::unix_ms;

use crate::write::{Writer, read_inputs, timestamp};
use crate::{Cores, connection_cache};

pub struct Live {
    /// The position in the game's ring at which the next pull begins.
    pub cursor: Option<RingCursor>,
    writer: Writer,
    file: Arc<LiveFile>,
}

/// A temporary clip file, which is deleted when its last reader has gone.
pub struct LiveFile {
    path: PathBuf,
    game_id: String,
}

impl Live {
    /// `first` is the first pull, which begins at the start of the ring.
    pub fn new(state: &StateDir, first: &Pulled) -> Result<Self> {
        let run = first.header.clone().unwrap_or_default().clip.unwrap_or_default();
        let game_id = run.game_id.clone();
        let (name, created_at) = ("live".to_owned(), timestamp(unix_ms()));
        let clip = ClipRow { clip_id: name.clone(), reason: name.clone(), name, created_at, ..run };
        let clip = ClipRow { first_frame: first.first_frame, last_frame: i32::MAX, ..clip };
        let inputs = read_inputs(&SpoolDir::of(state, &game_id));
        let mut writer = Writer::new(clip, inputs.as_deref().unwrap_or_default());
        if inputs.is_err() {
            writer.note_missing_inputs();
        }
        let file = LiveFile::new(state, &game_id)?;
        Ok(Self { cursor: None, writer, file })
    }

    /// Whether to start anew, because most of the file is older than the ring that starts at `first_frame`,
    /// or because the file has been deleted.
    pub fn is_stale(&self, first_frame: i32) -> bool {
        !self.file.path().exists()
            || self.writer.frames().is_some_and(|(first, last)| first_frame - first > last - first_frame)
    }

    /// The first and the last frame of the file.
    pub fn frames(&self) -> (i32, i32) {
        self.writer.frames().unwrap_or((1, 0))
    }

    pub fn extend(&mut self, pulls: Vec<Pulled>, cores: Cores) -> Result<Arc<LiveFile>> {
        let is_first = self.cursor.is_none();
        self.cursor = pulls.last().and_then(|pulled| pulled.next);
        if is_first || pulls.iter().any(|pulled| !pulled.records.is_empty()) {
            LiveFile::unshare(&mut self.file)?;
            let path = self.file.path();
            let chunks = pulls.into_iter().map(|pulled| pulled.records);
            self.writer.write(path, chunks, cores.threads()).map_err(Error::io(path))?;
        }
        Ok(self.file.clone())
    }
}

impl LiveFile {
    /// Names a new file, and deletes the files that killed servers have left for games that have ended.
    fn new(state: &StateDir, game_id: &str) -> Result<Arc<Self>> {
        let folder = state.create("live").map_err(Error::io(state.path("live")))?;
        for entry in fs::read_dir(&folder).into_iter().flatten().flatten() {
            if entry.file_name().to_string_lossy().split('-').next().is_some_and(|game| !state.is_alive(game)) {
                let _ = fs::remove_file(entry.path());
            }
        }
        Ok(Self::named(&folder, game_id))
    }

    fn named(folder: &Path, game_id: &str) -> Arc<Self> {
        let path = folder.join(new_id(&format!("{game_id}-live"))).with_extension("duckdb");
        Arc::new(Self { path, game_id: game_id.into() })
    }

    /// Names another file for the same game.
    pub(crate) fn sibling(&self) -> Arc<Self> {
        Self::named(self.path.parent().unwrap_or(&self.path), &self.game_id)
    }

    /// Replaces a file with a copy if a query is still reading it, so that it can be written.
    pub(crate) fn unshare(file: &mut Arc<Self>) -> Result<()> {
        if Arc::strong_count(file) > 1 {
            let copy = file.sibling();
            fs::copy(file.path(), copy.path()).map_err(Error::io(copy.path()))?;
            *file = copy;
        }
        Ok(())
    }

    pub fn game_id(&self) -> &str {
        &self.game_id
    }

    pub fn path(&self) -> &Path {
        &self.path
    }
}

impl Drop for LiveFile {
    fn drop(&mut self) {
        connection_cache::close(&self.path);
        let _ = fs::remove_file(&self.path);
    }
}
