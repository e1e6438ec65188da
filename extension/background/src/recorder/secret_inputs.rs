//! The inputs that a replay needs and that no clip may hold. They go to a file in the private store.

use std::io;
use std::path::PathBuf;

use theatre_schema::InputRow;
use theatre_storage::owner_only;
use theatre_storage::spool::{AGENT, SECRET, SECRET_MASK, TAPE, append_framed};
use theatre_storage::state_dir::StateDir;

use super::spool::write_at;

pub(super) struct SecretInputs {
    file: PathBuf,
    /// All the run's secret inputs are kept, so that the file can be written again after it has been deleted.
    bytes: Vec<u8>,
    written: usize,
}

impl SecretInputs {
    pub(super) fn new(state: &StateDir, game_id: &str) -> Self {
        Self { file: state.secrets_file(game_id), bytes: Vec::new(), written: 0 }
    }

    /// Gives the row that stands for `input` in the ring, the spool and clips.
    pub(super) fn withhold(&mut self, input: InputRow, is_recorded: bool) -> InputRow {
        let is_replayed = !input.data.is_empty();
        if is_recorded && is_replayed {
            append_framed(&mut self.bytes, &input);
        }
        let InputRow { frame, kind, name, pressed, sequence, process_frame, queued, .. } = input;
        let (kind, name) = if kind == AGENT || kind == TAPE { (kind, name) } else { (SECRET.into(), String::new()) };
        let data = if is_replayed { SECRET_MASK.into() } else { Vec::new() };
        InputRow { frame, kind, name, pressed, sequence, process_frame, queued, data, ..InputRow::default() }
    }

    pub(super) fn len(&self) -> usize {
        self.bytes.len()
    }

    pub(super) fn write(&mut self) -> io::Result<()> {
        if !self.bytes.is_empty() && !self.file.exists() {
            self.file.parent().map(owner_only::create_dir_all).transpose()?;
            self.written = 0;
        }
        write_at(&self.file, self.written, &self.bytes[self.written..])?;
        self.written = self.bytes.len();
        Ok(())
    }
}
