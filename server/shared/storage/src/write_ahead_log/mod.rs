//! Replaces several of the project's files, all or none, even if the process is killed.
//!
//! Before the editor touches a file it records the whole [`LoggedWrite`] under `.theatre/landing/`, and it holds a lock
//! there until the last file is in place. If a record is there and the lock is free, the editor has
//! died, and a server finishes the write or rolls it back. A finished record stays as a receipt, from which
//! the server that asked can answer if the editor no longer does.

mod replacement;
#[cfg(test)]
mod tests;

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use prost::Message;
use theatre_schema::{Error, ErrorCode, LoggedWrite, Replacement, Result, Transacted};

use self::replacement::{FilePaths, prune_above};
pub use self::replacement::{check_inside, check_writable};
use crate::files::{age, list_folder};
use crate::state_dir::StateDir;

const FOLDER: &str = "landing";
/// The name of the record while it is being written.
const DRAFT: &str = "draft";
const UNFINISHED: &str = "unfinished";
const RECEIPT: &str = "receipt";
/// This file describes each recovery, until an answer has reported it.
const RECOVERY_NOTES: &str = "account";
/// A receipt is kept for longer than any server waits for an answer.
const RECEIPT_LIFETIME: Duration = Duration::from_secs(900);
const NAMED_FILES: usize = 5;

pub struct WriteAheadLog<'a> {
    project: &'a Path,
    state: StateDir,
}

impl<'a> WriteAheadLog<'a> {
    pub fn of(project: &'a Path) -> Self {
        Self { project, state: StateDir::of(project) }
    }

    /// Writes all of the files. It fails and changes nothing if one of them no longer has its expected contents.
    pub fn commit(&self, mut write: LoggedWrite) -> Result<()> {
        if write.files.is_empty() {
            return Ok(());
        }
        let _lock = self.lock().map_err(Error::io(self.path("")))?;
        // An undo in the open editor can get here before any server has run a recovery.
        self.recover_locked("")?;
        self.record(&mut write).map_err(Error::io(self.path("")))?;
        if let Err(error) = self.stage(&write.files) {
            self.clear(&write.files);
            return self.close(&write, false).and(Err(error));
        }
        if let Err(error) = self.swap(&write.files) {
            self.roll_back(&write.files)?;
            return self.close(&write, false).and(Err(error));
        }
        // The files are saved even if this fails, as it does when `.theatre/` has just been deleted.
        let _ = self.close(&write, true);
        Ok(())
    }

    /// Finishes or rolls back the write that an editor left when it died. A rollback of `retried_request` is not
    /// reported, because the caller sends that request again.
    pub fn recover(&self, retried_request: &str) -> Result<()> {
        if !self.is_unfinished() {
            return Ok(());
        }
        let _lock = self.lock().map_err(Error::io(self.path("")))?;
        self.recover_locked(retried_request)
    }

    /// Whether an editor is saving files, or has died while it did.
    pub fn is_unfinished(&self) -> bool {
        self.path(UNFINISHED).exists() || self.path(DRAFT).exists()
    }

    /// Returns what has been recovered since the last call, in sentences for the user.
    pub fn take_recovery_notes(&self) -> Option<String> {
        let notes = fs::read_to_string(self.path(RECOVERY_NOTES)).ok()?;
        fs::remove_file(self.path(RECOVERY_NOTES)).ok().map(|()| notes.trim().into())
    }

    /// Returns the answer to a request, if its files have been saved.
    pub fn receipt(&self, request_id: &str) -> Option<Transacted> {
        LoggedWrite::decode(&*fs::read(self.receipt_path(request_id)).ok()?).ok()?.answer
    }

    /// Deletes this receipt, and any old receipt that no server has collected.
    pub fn discard_receipt(&self, request_id: &str) {
        let _ = fs::remove_file(self.receipt_path(request_id));
        for path in list_folder(self.path("")) {
            if path.extension() == Some(RECEIPT.as_ref()) && age(&path) > Some(RECEIPT_LIFETIME) {
                let _ = fs::remove_file(path);
            }
        }
    }

    fn path(&self, name: &str) -> PathBuf {
        self.state.path(FOLDER).join(name)
    }

    fn receipt_path(&self, request_id: &str) -> PathBuf {
        self.path(&format!("{}.{RECEIPT}", request_id.replace(|letter: char| !letter.is_alphanumeric(), "_")))
    }

    fn lock(&self) -> io::Result<File> {
        let lock = File::create(self.state.create(FOLDER)?.join("lock"))?;
        lock.lock().map(|()| lock)
    }

    fn record(&self, write: &mut LoggedWrite) -> io::Result<()> {
        for file in &mut write.files {
            file.new_folders = self.paths(file).missing_folders();
        }
        let mut draft = File::create(self.path(DRAFT))?;
        draft.write_all(&write.encode_to_vec())?;
        // A single file is replaced atomically, so its record need not survive a power cut.
        if write.files.len() > 1 {
            draft.sync_data()?;
        }
        drop(draft);
        fs::rename(self.path(DRAFT), self.path(UNFINISHED))
    }

    fn close(&self, write: &LoggedWrite, is_saved: bool) -> Result<()> {
        let vacated = write.vacated.iter().filter(|path| is_saved && check_inside(self.project, path).is_ok());
        vacated.for_each(|path| prune_above(self.project, path));
        let record = self.path(UNFINISHED);
        if is_saved && !write.request_id.is_empty() {
            return fs::rename(&record, self.receipt_path(&write.request_id)).map_err(Error::io(&record));
        }
        fs::remove_file(&record).map_err(Error::io(&record))
    }

    fn replace(&self, files: &[Replacement]) -> Result<()> {
        self.stage(files)?;
        self.swap(files)
    }

    fn stage(&self, files: &[Replacement]) -> Result<()> {
        for file in files {
            self.paths(file).stage().map_err(Error::io(&file.path))?;
        }
        if let Some(file) = files.iter().find(|file| !self.paths(file).is_as_before()) {
            let message = format!("{} has been changed by something else.", file.path);
            return Err(Error::new(ErrorCode::Conflict, message).suggest("Nothing was written."));
        }
        Ok(())
    }

    fn swap(&self, files: &[Replacement]) -> Result<()> {
        files.iter().try_for_each(|file| self.paths(file).swap().map_err(Error::io(&file.path)))
    }

    fn clear(&self, files: &[Replacement]) {
        files.iter().for_each(|file| self.paths(file).clear());
    }

    fn paths<'f>(&self, file: &'f Replacement) -> FilePaths<'f> {
        FilePaths::of(self.project, file)
    }

    fn may_touch(&self, file: &Replacement) -> bool {
        // A move or a link changes an entry of its folder, so only the folder has to be inside the project.
        let is_in_project = |path: &String| {
            let (folder, name) = path.split_at(path.rfind(['/', '\\']).map_or(0, |slash| slash + 1));
            !matches!(name, "" | "." | "..") && check_inside(self.project, folder).is_ok()
        };
        if file.is_move() || file.is_symlink {
            return is_in_project(&file.path) && (!file.is_move() || is_in_project(&file.moved_from));
        }
        check_writable(self.project, &file.path).is_ok()
    }

    /// Restores the files that were written, except those that something else has changed since.
    fn roll_back(&self, files: &[Replacement]) -> Result<()> {
        let written: Vec<_> =
            files.iter().filter(|file| self.paths(file).is_written()).map(Replacement::reversed).collect();
        let outcome = self.replace(&written);
        self.clear(files);
        outcome
    }

    /// The caller must hold the lock. A recovery can be repeated, so a kill in the middle of it does no harm.
    fn recover_locked(&self, retried_request: &str) -> Result<()> {
        let _ = fs::remove_file(self.path(DRAFT));
        let Ok(bytes) = fs::read(self.path(UNFINISHED)) else { return Ok(()) };
        let is_safe = |write: &LoggedWrite| write.files.iter().all(|file| self.may_touch(file));
        let Some(write) = LoggedWrite::decode(&*bytes).ok().filter(|read| is_safe(read) && !read.files.is_empty())
        else {
            self.add_recovery_note(
                "An editor ended while it saved an edit, and its record of that is damaged. Check the files.",
            )?;
            return self.close(&LoggedWrite::default(), false);
        };
        let (written, rest): (Vec<_>, Vec<_>) =
            write.files.iter().cloned().partition(|file| self.paths(file).is_written());
        let is_saved = !written.is_empty() && self.replace(&rest).is_ok();
        let began = format!("An editor ended while it saved {}.", file_list(&write.files));
        if is_saved {
            self.add_recovery_note(&format!("{began} That edit has been finished: all of it is saved."))?;
            return self.close(&write, true);
        }
        self.roll_back(&write.files)?;
        let mut changed = write.files.clone();
        changed.retain(|file| !self.paths(file).is_as_before());
        if !changed.is_empty() {
            let changed = file_list(&changed);
            self.add_recovery_note(&format!(
                "{began} That edit has been taken back, except in what has changed since: {changed}."
            ))?;
        } else if write.request_id != retried_request || retried_request.is_empty() {
            self.add_recovery_note(&format!("{began} That edit has been taken back: none of it is saved."))?;
        }
        self.close(&write, false)
    }

    fn add_recovery_note(&self, notes: &str) -> Result<()> {
        let path = self.path(RECOVERY_NOTES);
        let file = File::options().create(true).append(true).open(&path);
        file.and_then(|mut file| write!(file, "{notes} ")).map_err(Error::io(&path))
    }
}

fn file_list(files: &[Replacement]) -> String {
    let names: Vec<_> = files.iter().take(NAMED_FILES).map(|file| file.path.as_str()).collect();
    match files.len() - names.len() {
        0 => names.join(", "),
        more => format!("{} and {more} more files", names.join(", ")),
    }
}
