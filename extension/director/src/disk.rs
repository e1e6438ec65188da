//! Writing to the project.

use theatre_engine::process::project_dir;
use theatre_schema::{LoggedWrite, Result};
use theatre_storage::write_ahead_log::{self, WriteAheadLog};

use crate::relocation::Move;

/// Replaces the files, all or none.
pub(crate) fn write(logged: LoggedWrite, moves: &[Move]) -> Result<()> {
    let vacated = moves.iter().map(|(from, _)| from.clone()).collect();
    WriteAheadLog::of(&project_dir()).commit(LoggedWrite { vacated, ..logged })
}

pub(crate) fn check_writable(path: &str) -> Result<()> {
    write_ahead_log::check_writable(&project_dir(), path)
}
