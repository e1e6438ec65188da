//! Stores what each run read from files, servers, programs and its environment. No clip may hold these.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::PathBuf;

use theatre_schema::OutsideRead;

use super::secrets::checked_name;
use super::{Store, compute_digest, read_checked};
use crate::owner_only;
use crate::spool::{append_framed, read_framed};

pub(super) const FOLDER: &str = "outside_reads";
/// The `function` of the reads whose `contents` are those of a file.
pub const FILE_CONTENTS: &str = "FileAccess.open";

impl Store {
    /// Returns a run's reads in order. A run that was recorded in another project has none here.
    pub fn outside_reads(&self, game_id: &str) -> Vec<OutsideRead> {
        read_framed(&self.outside_reads_file(game_id).and_then(fs::read).unwrap_or_default()).collect()
    }

    pub fn add_outside_read(&self, game_id: &str, mut read: OutsideRead, contents: Option<&[u8]>) -> io::Result<()> {
        // The lock keeps a sweep from deleting the contents before the log names them.
        let lock = self.lock()?;
        lock.lock_shared()?;
        read.contents = contents.map(|contents| self.keep_contents(contents)).transpose()?;
        let mut bytes = Vec::new();
        append_framed(&mut bytes, &read);
        owner_only::create_dir_all(self.root.join(FOLDER))?;
        let mut log: File = owner_only::options().append(true).open(self.outside_reads_file(game_id)?)?;
        log.write_all(&bytes)
    }

    /// Returns the file or the reply that a read names. It fails if the read has none.
    pub fn contents_of(&self, read: &OutsideRead) -> io::Result<Vec<u8>> {
        let digest = checked_name(read.contents.as_deref().ok_or(io::ErrorKind::NotFound)?)?;
        read_checked(&self.object(digest), digest)
    }

    /// Whether the store has all that the read names.
    pub fn is_complete(&self, read: &OutsideRead) -> bool {
        read.contents.as_deref().is_none_or(|digest| self.object(digest).exists())
    }

    fn outside_reads_file(&self, game_id: &str) -> io::Result<PathBuf> {
        Ok(self.root.join(FOLDER).join(checked_name(game_id)?))
    }
}

/// Whether these are the contents that the read names.
pub fn has_contents(read: &OutsideRead, contents: &[u8]) -> bool {
    read.contents.as_ref().is_some_and(|digest| *digest == compute_digest(contents))
}
