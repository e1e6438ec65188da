//! Files and folders that only their owner can read. On Windows they inherit the permissions of their folder.

use std::fs::{DirBuilder, File, OpenOptions};
use std::io::{self, Write};
use std::path::Path;

/// Returns options that open a file for writing. A new file has the mode 0600.
pub fn options() -> OpenOptions {
    let mut options = File::options();
    options.write(true).create(true);
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options
}

/// Works like `File::create`. A new file has the mode 0600.
pub fn create(path: impl AsRef<Path>) -> io::Result<File> {
    options().truncate(true).open(path)
}

/// Works like `fs::create_dir_all`. Each new folder has the mode 0700.
pub fn create_dir_all(path: impl AsRef<Path>) -> io::Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path)
}

/// Writes a file so that readers see either the old contents or the new. Its folder must exist.
pub fn write_atomically(path: &Path, contents: &[u8]) -> io::Result<()> {
    let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
    file.write_all(contents)?;
    file.persist(path)?;
    Ok(())
}

/// Takes all access from the group and from others, and says whether they had any.
/// A file system that has no modes may refuse, which must not keep Theatre from working there.
#[cfg(unix)]
pub fn restrict(path: &Path) -> bool {
    use std::fs::{Permissions, set_permissions};
    use std::os::unix::fs::PermissionsExt;

    let mode = path.metadata().map_or(0, |metadata| metadata.permissions().mode());
    let has_changed = || path.metadata().is_ok_and(|metadata| metadata.permissions().mode() != mode);
    mode & 0o077 != 0 && set_permissions(path, Permissions::from_mode(mode & 0o700)).is_ok() && has_changed()
}

/// Windows has no modes.
#[cfg(not(unix))]
pub fn restrict(_: &Path) -> bool {
    false
}
