//! A project's `.theatre/` folder, which holds all of Theatre's local state.

use std::fs::{File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use crate::owner_only;

#[derive(Clone, Debug)]
pub struct StateDir(PathBuf);

impl StateDir {
    /// The folder for what a call needs only while it runs.
    pub const WORK: &str = "work";

    pub fn of(project: &Path) -> Self {
        Self(project.join(".theatre"))
    }

    pub fn path(&self, folder: &str) -> PathBuf {
        self.0.join(folder)
    }

    /// Creates one of its folders, and hides all of `.theatre/` from git and from other users.
    pub fn create(&self, folder: &str) -> io::Result<PathBuf> {
        let path = self.path(folder);
        owner_only::create_dir_all(&path)?;
        self.restrict();
        let ignore = self.0.join(".gitignore");
        if !ignore.exists() {
            owner_only::create(ignore)?.write_all(b"*\n")?;
        }
        Ok(path)
    }

    /// Takes away other users' access, which an earlier release or a copy of the project may have left.
    pub fn restrict(&self) {
        if owner_only::restrict(&self.0) {
            // The other folders may hold links to the project's own files, whose modes must stay.
            let recorded = ["clips", "spool", "store", "logs", "traces", "theatre.log"].map(|name| self.path(name));
            let entries = recorded.into_iter().flat_map(|path| WalkDir::new(path).follow_root_links(false)).flatten();
            entries.filter(|entry| !entry.path_is_symlink()).for_each(|entry| _ = owner_only::restrict(entry.path()));
        }
    }

    /// Whether the project is still there, and has not been moved or deleted.
    pub fn has_project(&self) -> bool {
        self.0.with_file_name("project.godot").exists()
    }

    pub fn run_file(&self, id: &str) -> PathBuf {
        self.path("run").join(format!("{id}.json"))
    }

    pub fn lock_file(&self, id: &str) -> PathBuf {
        self.path("run").join(format!("{id}.lock"))
    }

    /// The file that receives an engine process's output.
    pub fn output_file(&self, id: &str) -> PathBuf {
        self.path("logs").join(format!("{id}.log"))
    }

    /// This file holds the `InputRow`s of a run that its spool and its clips leave out.
    pub fn secrets_file(&self, game_id: &str) -> PathBuf {
        self.path("store").join("secrets").join(game_id)
    }

    /// This file holds the `Hang` of the last headless editor that had one.
    pub fn hang_file(&self) -> PathBuf {
        self.path("run").join("editor.hang")
    }

    /// Tests a process's lock, which the system frees however the process ends. A pid could have been reused.
    pub fn is_alive(&self, id: &str) -> bool {
        File::open(self.lock_file(id)).is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }
}
