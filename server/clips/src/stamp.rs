//! Detects a change to a clip's file without opening it.

use std::path::Path;
use std::time::SystemTime;

#[derive(Clone, Copy, PartialEq)]
pub struct FileStamp {
    bytes: u64,
    modified: SystemTime,
}

impl FileStamp {
    /// Returns `None` if the file is gone, or if DuckDB's write-ahead log still holds changes to it.
    pub fn of(path: &Path) -> Option<Self> {
        let file = path.metadata().ok().filter(|_| !path.with_added_extension("wal").exists())?;
        Some(Self { bytes: file.len(), modified: file.modified().ok()? })
    }
}
