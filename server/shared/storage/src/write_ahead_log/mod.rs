//! Replaces several of the project's files, all or none, even if the process is killed.
//!
//! Before the editor touches a file it records the whole [`LoggedWrite`] under `.theatre/landing/`, and it holds a lock
//! there until the last file is in place. A record that nobody holds the lock for is therefore that of an editor
//! which has died, and a server finishes it or takes it back. A finished record stays as a receipt, from which
//! the server that asked can answer if the editor no longer does.

mod replacement;
#[cfg(test)]
mod tests;

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use prost::Message;

use self::replacement::{Site, prune_above};
pub use self::replacement::{check_inside, check_writable};
use crate::state_dir::StateDir;
use theatre_schema::{Error, ErrorCode, LoggedWrite, Replacement, Result, Transacted};

const FOLDER: &str = "landing";
/// The record while it is being written.
const DRAFT: &str = "draft";
const UNFINISHED: &str = "unfinished";
const RECEIPT: &str = "receipt";
/// What was recovered, until an answer has said so.
const ACCOUNT: &str = "account";
/// Longer than any server waits for an answer.
const RECEIPT_LIFE: Duration = Duration::from_secs(900);
const NAMED_FILES: usize = 5;

/// Those of one project.
pub struct WriteAheadLog<'a> {
    project: &'a Path,
    state: StateDir,
}

impl<'a> WriteAheadLog<'a> {
    pub fn of(project: &'a Path) -> Self {
        Self { project, state: StateDir::of(project) }
    }

    /// Fails, with no file changed, if one no longer has the contents that it is to be changed from.
    pub fn land(&self, mut landing: LoggedWrite) -> Result<()> {
        if landing.files.is_empty() {
            return Ok(());
        }
        let _lock = self.lock().map_err(Error::io(self.path("")))?;
        // An undo in the open editor may come before any server has looked.
        self.settle_unfinished("")?;
        self.record(&mut landing).map_err(Error::io(self.path("")))?;
        if let Err(error) = self.stage(&landing.files) {
            self.clear(&landing.files);
            return self.close(&landing, false).and(Err(error));
        }
        if let Err(error) = self.swap(&landing.files) {
            self.take_back(&landing.files)?;
            return self.close(&landing, false).and(Err(error));
        }
        // The files are saved, also if `.theatre/` has just been deleted.
        let _ = self.close(&landing, true);
        Ok(())
    }

    /// Finishes or takes back what an editor left when it died. The caller repeats the request `asking`, if that is
    /// taken back, so nobody need be told of that.
    pub fn recover(&self, asking: &str) -> Result<()> {
        if !self.is_unfinished() {
            return Ok(());
        }
        let _lock = self.lock().map_err(Error::io(self.path("")))?;
        self.settle_unfinished(asking)
    }

    /// An editor is saving files, or has died doing so.
    pub fn is_unfinished(&self) -> bool {
        self.path(UNFINISHED).exists() || self.path(DRAFT).exists()
    }

    /// What has been recovered since this was last asked.
    pub fn take_account(&self) -> Option<String> {
        let account = fs::read_to_string(self.path(ACCOUNT)).ok()?;
        fs::remove_file(self.path(ACCOUNT)).ok().map(|()| account.trim().into())
    }

    /// The answer to a request whose files have been saved.
    pub fn receipt(&self, request_id: &str) -> Option<Transacted> {
        LoggedWrite::decode(&*fs::read(self.receipt_path(request_id)).ok()?).ok()?.answer
    }

    /// Also those that their servers never came for.
    pub fn discard_receipt(&self, request_id: &str) {
        let _ = fs::remove_file(self.receipt_path(request_id));
        for path in fs::read_dir(self.path("")).into_iter().flatten().flatten().map(|entry| entry.path()) {
            let age = || path.metadata().ok()?.modified().ok()?.elapsed().ok();
            if path.extension() == Some(RECEIPT.as_ref()) && age() > Some(RECEIPT_LIFE) {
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

    fn record(&self, landing: &mut LoggedWrite) -> io::Result<()> {
        for file in &mut landing.files {
            file.new_folders = Site::of(self.project, file).missing_folders();
        }
        let mut draft = File::create(self.path(DRAFT))?;
        draft.write_all(&landing.encode_to_vec())?;
        // One file is all or nothing by itself, whatever becomes of the record in a power cut.
        if landing.files.len() > 1 {
            draft.sync_data()?;
        }
        drop(draft);
        fs::rename(self.path(DRAFT), self.path(UNFINISHED))
    }

    fn close(&self, landing: &LoggedWrite, is_saved: bool) -> Result<()> {
        let vacated = landing.vacated.iter().filter(|path| is_saved && check_inside(self.project, path).is_ok());
        vacated.for_each(|path| prune_above(self.project, path));
        let record = self.path(UNFINISHED);
        if is_saved && !landing.request_id.is_empty() {
            return fs::rename(&record, self.receipt_path(&landing.request_id)).map_err(Error::io(&record));
        }
        fs::remove_file(&record).map_err(Error::io(&record))
    }

    fn replace(&self, files: &[Replacement]) -> Result<()> {
        self.stage(files)?;
        self.swap(files)
    }

    fn stage(&self, files: &[Replacement]) -> Result<()> {
        for file in files {
            Site::of(self.project, file).stage(file).map_err(Error::io(&file.path))?;
        }
        if let Some(file) = files.iter().find(|file| !self.is_as_before(file)) {
            let message = format!("{} has been changed by something else.", file.path);
            return Err(Error::new(ErrorCode::Conflict, message).suggest("Nothing was written."));
        }
        Ok(())
    }

    fn swap(&self, files: &[Replacement]) -> Result<()> {
        files.iter().try_for_each(|file| Site::of(self.project, file).swap(file).map_err(Error::io(&file.path)))
    }

    fn clear(&self, files: &[Replacement]) {
        files.iter().for_each(|file| Site::of(self.project, file).clear(file));
    }

    fn is_as_before(&self, file: &Replacement) -> bool {
        Site::of(self.project, file).is_as_before(file)
    }

    fn has_landed(&self, file: &Replacement) -> bool {
        Site::of(self.project, file).has_landed(file)
    }

    fn may_touch(&self, file: &Replacement) -> bool {
        // What is renamed or replaced is an entry of its folder, wherever it leads as a link.
        let is_in_project = |path: &String| {
            let (folder, name) = path.split_at(path.rfind(['/', '\\']).map_or(0, |slash| slash + 1));
            !matches!(name, "" | "." | "..") && check_inside(self.project, folder).is_ok()
        };
        if file.is_move() || file.is_symlink {
            return is_in_project(&file.path) && (!file.is_move() || is_in_project(&file.moved_from));
        }
        check_writable(self.project, &file.path).is_ok()
    }

    /// Leaves alone a file that something else has changed.
    fn take_back(&self, files: &[Replacement]) -> Result<()> {
        let landed: Vec<_> = files.iter().filter(|file| self.has_landed(file)).map(Replacement::reversed).collect();
        let outcome = self.replace(&landed);
        self.clear(files);
        outcome
    }

    /// Needs the lock. It can be repeated, so a kill in the middle of it does no harm either.
    fn settle_unfinished(&self, asking: &str) -> Result<()> {
        let _ = fs::remove_file(self.path(DRAFT));
        let Ok(bytes) = fs::read(self.path(UNFINISHED)) else { return Ok(()) };
        let is_safe = |landing: &LoggedWrite| landing.files.iter().all(|file| self.may_touch(file));
        let Some(landing) = LoggedWrite::decode(&*bytes).ok().filter(|read| is_safe(read) && !read.files.is_empty())
        else {
            self.tell("An editor ended while it saved an edit, and its record of that is damaged. Check the files.")?;
            return self.close(&LoggedWrite::default(), false);
        };
        let (landed, rest): (Vec<_>, Vec<_>) = landing.files.iter().cloned().partition(|file| self.has_landed(file));
        let is_saved = !landed.is_empty() && self.replace(&rest).is_ok();
        let began = format!("An editor ended while it saved {}.", named(&landing.files));
        if is_saved {
            self.tell(&format!("{began} That edit has been finished: all of it is saved."))?;
            return self.close(&landing, true);
        }
        self.take_back(&landing.files)?;
        let mut changed = landing.files.clone();
        changed.retain(|file| !self.is_as_before(file));
        if !changed.is_empty() {
            let changed = named(&changed);
            self.tell(&format!("{began} That edit has been taken back, except in what has changed since: {changed}."))?;
        } else if landing.request_id != asking || asking.is_empty() {
            self.tell(&format!("{began} That edit has been taken back: none of it is saved."))?;
        }
        self.close(&landing, false)
    }

    fn tell(&self, account: &str) -> Result<()> {
        let path = self.path(ACCOUNT);
        let file = File::options().create(true).append(true).open(&path);
        file.and_then(|mut file| write!(file, "{account} ")).map_err(Error::io(&path))
    }
}

fn named(files: &[Replacement]) -> String {
    let names: Vec<_> = files.iter().take(NAMED_FILES).map(|file| file.path.as_str()).collect();
    match files.len() - names.len() {
        0 => names.join(", "),
        more => format!("{} and {more} more files", names.join(", ")),
    }
}
