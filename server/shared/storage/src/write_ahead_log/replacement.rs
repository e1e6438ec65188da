//! The atomic replacement of one of the project's files.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use theatre_schema::{Error, Replacement, Result};

/// Refuses a file that a link takes out of the project, or that the editor does not look at.
pub fn check_writable(project: &Path, path: &str) -> Result<()> {
    check_inside(project, path)?;
    if path.contains("/.") || path.contains("\\.") || path.contains("::") {
        return Err(Error::invalid(format!("{path} is hidden, or is not a file of its own.")));
    }
    Ok(())
}

/// Refuses a path that leads out of the project. It allows hidden files, because a move takes those along and deleted
/// files go to a hidden folder.
pub fn check_inside(project: &Path, path: &str) -> Result<()> {
    let real = |path: &Path| path.ancestors().find_map(|known| known.canonicalize().ok());
    let inside = real(&on_disk(project, path)).zip(real(project));
    if path.split(['/', '\\']).any(|part| part == "..") {
        return Err(Error::invalid(format!("{path} has `..` in it, which could lead outside the project.")));
    }
    if !inside.is_some_and(|(file, project)| file.starts_with(project)) {
        return Err(Error::invalid(format!("A link takes {path} outside the project.")));
    }
    Ok(())
}

fn on_disk(project: &Path, path: &str) -> PathBuf {
    project.join(path.trim_start_matches("res://"))
}

fn exists(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

/// Windows removes a link to a folder as a folder.
fn remove(path: &Path) -> io::Result<()> {
    fs::remove_file(path).or_else(|error| if path.is_symlink() { fs::remove_dir(path) } else { Err(error) })
}

#[cfg(unix)]
fn make_symlink(target: &Path, link: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(target, link)
}

/// Windows has separate links for files and folders. If the target does not exist yet, its name decides which.
#[cfg(windows)]
fn make_symlink(target: &Path, link: &Path) -> io::Result<()> {
    use std::os::windows::fs::{symlink_dir, symlink_file};
    let found = link.with_file_name("").join(target).metadata();
    let is_folder = found.map_or(target.extension().is_none(), |metadata| metadata.is_dir());
    if is_folder { symlink_dir(target, link) } else { symlink_file(target, link) }
}

/// Removes the folders above `path` that have become empty.
pub(super) fn prune_above(project: &Path, path: &str) {
    let folders = Path::new(path.trim_start_matches("res://")).ancestors().skip(1);
    for folder in folders.filter(|folder| *folder != Path::new("")).map(|folder| project.join(folder)) {
        if folder.is_symlink() || fs::remove_dir(&folder).is_err() && folder.exists() {
            break;
        }
    }
}

/// The paths of one replacement. The new contents are staged beside the target, under a name that the editor ignores.
pub(super) struct FilePaths<'a> {
    file: &'a Replacement,
    target: PathBuf,
    staged: PathBuf,
    /// The old path of a file that is moved.
    source: Option<PathBuf>,
}

impl<'a> FilePaths<'a> {
    pub(super) fn of(project: &Path, file: &'a Replacement) -> Self {
        let link = on_disk(project, &file.path);
        let target = if file.is_move() || file.is_symlink { link } else { link.canonicalize().unwrap_or(link) };
        let staged = target.with_file_name(format!(".{}.theatre", target.file_name().unwrap_or_default().display()));
        let source = if file.is_move() { Some(on_disk(project, &file.moved_from)) } else { None };
        Self { file, target, staged, source }
    }

    fn contents(&self) -> Option<Vec<u8>> {
        let held = self.target.read_link().ok().filter(|_| self.file.is_symlink);
        held.map(|path| path.into_os_string().into_encoded_bytes()).or_else(|| fs::read(&self.target).ok())
    }

    pub(super) fn is_as_before(&self) -> bool {
        match &self.source {
            Some(source) => exists(source) && !exists(&self.target),
            None => self.contents() == self.file.before,
        }
    }

    pub(super) fn is_written(&self) -> bool {
        match &self.source {
            Some(source) => !exists(source) && exists(&self.target),
            None => self.contents() == self.file.after,
        }
    }

    pub(super) fn missing_folders(&self) -> u32 {
        self.target.ancestors().skip(1).take_while(|folder| !folder.exists()).count() as u32
    }

    pub(super) fn stage(&self) -> io::Result<()> {
        if self.file.after.is_some() || self.file.is_move() {
            fs::create_dir_all(self.target.parent().unwrap_or(Path::new("")))?;
        }
        let Some(contents) = &self.file.after else { return Ok(()) };
        if self.file.is_symlink {
            let _ = remove(&self.staged);
            return make_symlink(Path::new(&*String::from_utf8_lossy(contents)), &self.staged);
        }
        let mut staged = File::create(&self.staged)?;
        staged.write_all(contents)?;
        if let Ok(old) = self.target.metadata() {
            if old.permissions().readonly() {
                return Err(io::Error::other("the file is read-only"));
            }
            staged.set_permissions(old.permissions())?;
            if self.file.backdate {
                staged.set_modified(old.modified()? - Duration::from_secs(1))?;
            }
        }
        staged.sync_data()
    }

    pub(super) fn swap(&self) -> io::Result<()> {
        match (&self.source, &self.file.after) {
            (Some(source), _) => fs::rename(source, &self.target),
            (None, Some(_)) => fs::rename(&self.staged, &self.target),
            (None, None) => remove(&self.target),
        }
    }

    /// Removes what was staged, and the folders that were made for it if they are empty.
    pub(super) fn clear(&self) {
        let _ = remove(&self.staged);
        for folder in self.target.ancestors().skip(1).take(self.file.new_folders as usize) {
            let _ = fs::remove_dir(folder);
        }
    }
}
