//! Replaces several of the project's files, all or none.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use theatre_schema::{Error, ErrorCode, Result};
use theatre_shared::value::on_disk;

#[derive(Clone)]
pub(crate) struct Replacement {
    pub path: String,
    /// `None` where there is no file.
    pub before: Option<Vec<u8>>,
    pub after: Option<Vec<u8>>,
    /// The open editor holds this very state. It offers to reload a file that is newer than its
    /// own last save, and refreshes instances of one whose time differs, so the time is set back.
    pub backdate: bool,
}

impl Replacement {
    pub fn reversed(&self) -> Self {
        let mut reversed = self.clone();
        std::mem::swap(&mut reversed.before, &mut reversed.after);
        reversed
    }

    /// Writes the new contents beside the file, under a name that the editor ignores.
    fn stage(&self) -> io::Result<Staged> {
        let link = on_disk(&self.path);
        let target = link.canonicalize().unwrap_or(link);
        let name = target.file_name().unwrap_or_default().display();
        let temporary = target.with_file_name(format!(".{name}.theatre"));
        let staged = Staged { target, temporary };
        let Some(contents) = &self.after else {
            return Ok(staged);
        };
        fs::create_dir_all(staged.target.parent().unwrap_or(Path::new("")))?;
        let mut file = File::create(&staged.temporary)?;
        file.write_all(contents)?;
        if let Ok(old) = staged.target.metadata() {
            if old.permissions().readonly() {
                return Err(io::Error::other("the file is read-only"));
            }
            file.set_permissions(old.permissions())?;
            if self.backdate {
                file.set_modified(old.modified()? - Duration::from_secs(1))?;
            }
        }
        file.sync_data()?;
        Ok(staged)
    }

    fn land(&self, staged: &Staged) -> io::Result<()> {
        match self.after {
            Some(_) => fs::rename(&staged.temporary, &staged.target),
            None => fs::remove_file(&staged.target),
        }
    }
}

struct Staged {
    target: PathBuf,
    temporary: PathBuf,
}

impl Drop for Staged {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.temporary);
    }
}

pub(crate) fn replace(files: &[Replacement]) -> Result<()> {
    let stage = |file: &Replacement| file.stage().map_err(Error::io(&file.path));
    let staged = files.iter().map(stage).collect::<Result<Vec<_>>>()?;
    if let Some(file) = files.iter().find(|f| fs::read(on_disk(&f.path)).ok() != f.before) {
        let message = format!("{} has been changed by something else.", file.path);
        return Err(Error::new(ErrorCode::Conflict, message).suggest("Nothing was written."));
    }
    for (index, (file, staged)) in files.iter().zip(&staged).enumerate() {
        if let Err(cause) = file.land(staged) {
            for done in files[..index].iter().map(Replacement::reversed) {
                let _ = done.stage().and_then(|staged| done.land(&staged));
            }
            return Err(Error::io(&file.path)(cause));
        }
    }
    Ok(())
}

/// Refuses a file that a link takes out of the project, or that the editor does not look at.
pub(crate) fn check_writable(path: &str) -> Result<()> {
    let real = |path: &Path| path.ancestors().find_map(|known| known.canonicalize().ok());
    let inside = real(&on_disk(path)).zip(real(&on_disk("res://")));
    if !inside.is_some_and(|(file, project)| file.starts_with(project)) {
        return Err(Error::invalid(format!("A link takes {path} outside the project.")));
    }
    if path.contains("/.") || path.contains("::") {
        return Err(Error::invalid(format!("{path} is hidden, or is not a file of its own.")));
    }
    Ok(())
}
