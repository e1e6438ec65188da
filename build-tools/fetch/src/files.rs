//! File operations that several commands share.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use flate2::read::GzDecoder;
use walkdir::WalkDir;

/// Every file under `folder`, sorted and relative to it.
pub fn list(folder: &Path) -> Result<Vec<PathBuf>> {
    list_skipping(folder, |_| false)
}

/// Like [`list`], but leaves out the files and folders for which `skip` is true.
pub fn list_skipping(folder: &Path, skip: impl Fn(&Path) -> bool) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    let walk = WalkDir::new(folder).min_depth(1).sort_by_file_name();
    for entry in walk.into_iter().filter_entry(|entry| !skip(entry.path())) {
        let entry = entry?;
        if entry.file_type().is_file() {
            files.push(entry.path().strip_prefix(folder)?.to_owned());
        }
    }
    Ok(files)
}

pub fn copy(from: &Path, to: &Path) -> Result<()> {
    replace(to, |temporary| fs::copy(from, temporary).map(drop))
        .with_context(|| format!("cannot copy {}", from.display()))
}

pub fn copy_into(file: &Path, folder: &Path) -> Result<()> {
    let name = file.file_name().context("the path names no file")?;
    copy(file, &folder.join(name))
}

pub fn write(path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
    replace(path, |temporary| fs::write(temporary, content))
}

/// Creates a file under a temporary name and then renames it, so that an interruption leaves no partial file.
/// A link or a loaded library at `path` is replaced, and not written into.
pub fn replace<E: Into<anyhow::Error>>(path: &Path, make: impl FnOnce(&Path) -> Result<(), E>) -> Result<()> {
    let attempt = || {
        let folder = path.parent().context("the path has no folder")?;
        fs::create_dir_all(folder)?;
        let scratch = tempfile::tempdir_in(folder)?;
        let temporary = scratch.path().join("temporary");
        make(&temporary).map_err(Into::into)?;
        anyhow::Ok(fs::rename(temporary, path)?)
    };
    attempt().with_context(|| format!("cannot make {}", path.display()))
}

/// Joins a relative path with `/`, which archives and Godot use on every platform.
pub fn with_slashes(path: &Path) -> String {
    let parts: Vec<_> = path.iter().map(|part| part.to_string_lossy()).collect();
    parts.join("/")
}

pub fn unpack_tar_gz(archive: &Path, folder: &Path) -> Result<()> {
    let mut tar = tar::Archive::new(GzDecoder::new(fs::File::open(archive)?));
    tar.unpack(folder).with_context(|| format!("cannot unpack {}", archive.display()))
}

pub fn make_executable(program: &Path) -> Result<()> {
    anyhow::ensure!(program.is_file(), "the download lacks {}", program.display());
    #[cfg(unix)]
    fs::set_permissions(program, std::os::unix::fs::PermissionsExt::from_mode(0o755))?;
    Ok(())
}
