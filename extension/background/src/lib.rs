//! The extension's sockets and files. Nothing here touches the engine, and nothing here can make
//! its main thread wait for a client or a disk.

mod link;
mod recorder;

use std::io::{self, Write};
use std::path::Path;

pub use link::{Link, LinkOptions};
pub use recorder::{LogLine, Note, Pose, Recorder, Sample, rotation_and_scale};

/// Readers see the old file or the new one. Only the user can read it.
fn write_atomically(path: &Path, contents: &[u8]) -> io::Result<()> {
    let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
    file.write_all(contents)?;
    file.persist(path)?;
    Ok(())
}
