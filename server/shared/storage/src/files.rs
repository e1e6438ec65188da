//! Lists folders, and writes a file whole or not at all, even if the disk is full or others are using the file.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use tempfile::NamedTempFile;

/// Returns the paths of a folder's entries, or none if the folder cannot be read.
pub fn list_folder<P: AsRef<Path>>(folder: P) -> impl Iterator<Item = PathBuf> + use<P> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

/// Returns the time since a file was last modified.
pub fn age(file: &Path) -> Option<Duration> {
    file.metadata().ok()?.modified().ok()?.elapsed().ok()
}

/// Replaces a file atomically, even a program or library that is in use. It follows a link and keeps the permissions.
pub fn replace_file(path: &Path, contents: &[u8]) -> io::Result<()> {
    let path = dunce::canonicalize(path).unwrap_or(path.into());
    let mut draft = draft_beside(&path)?;
    if let Ok(metadata) = path.metadata() {
        draft.as_file().set_permissions(metadata.permissions())?;
    }
    draft.write_all(contents)?;
    let draft = draft.into_temp_path();
    let aside: PathBuf = path.with_added_extension("old");
    match draft.persist(&path) {
        // Windows lets a file that is in use be renamed, though not replaced.
        Err(failure) if cfg!(windows) => {
            fs::rename(&path, &aside)?;
            let outcome = failure.path.persist(&path).map_err(io::Error::from);
            let _ = if outcome.is_ok() { fs::remove_file(&aside) } else { fs::rename(&aside, &path) };
            outcome
        }
        outcome => Ok(outcome?),
    }
}

/// Creates a file atomically, and fails with `AlreadyExists` if the path is taken.
pub fn create_file(path: &Path, contents: &[u8]) -> io::Result<()> {
    let mut draft = draft_beside(path)?;
    draft.write_all(contents)?;
    // A network file system may report a full disk only now.
    draft.as_file().sync_all()?;
    Ok(draft.into_temp_path().persist_noclobber(path)?)
}

/// Creates a temporary file in the same folder, which is deleted when it is dropped.
fn draft_beside(path: &Path) -> io::Result<NamedTempFile> {
    let folder = path.parent().unwrap_or(path);
    fs::create_dir_all(folder)?;
    tempfile::Builder::new().make_in(folder, |draft| fs::File::create_new(draft))
}
