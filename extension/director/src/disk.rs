//! Writing to the project.

use theatre_schema::landing::{self, Landings};
use theatre_schema::{Landing, Result};
use theatre_shared::process::project_dir;

/// Replaces the files, all or none.
pub(crate) fn land(landing: Landing) -> Result<()> {
    Landings::of(&project_dir()).land(landing)
}

pub(crate) fn check_writable(path: &str) -> Result<()> {
    landing::check_writable(&project_dir(), path)
}
