//! Writes the rows of the table `file_accesses`.

use theatre_background::{Note, Recorder};
use theatre_instrument::files::{LOAD, MAKE_FOLDER, OPEN_FOLDER, READ, READ_WRITE, REMOVE, RENAME};
use theatre_schema::FileAccessRow;

use super::places::{Place, RES};
use crate::script_events::running_line;

/// Call this just before the game does `access` to the path.
pub(super) fn record(recorder: &Recorder, place: &Place, access: u32) {
    let action = match access {
        LOAD if place.name.starts_with(RES) => return,
        LOAD => "load",
        READ => "read",
        READ_WRITE => "read_write",
        OPEN_FOLDER => "open_folder",
        MAKE_FOLDER => "make_folder",
        _ if access & REMOVE != 0 => "remove",
        _ if access & RENAME != 0 => "rename",
        _ => "write",
    };
    let found = place.path.metadata().ok();
    recorder.note(Note::FileAccess(FileAccessRow {
        frame: 0,
        action: action.into(),
        path: place.name.clone(),
        existed: found.is_some(),
        bytes: found.filter(|found| found.is_file()).map(|file| file.len() as i64),
        made_at: running_line(),
    }));
}
