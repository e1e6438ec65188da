//! The run file and the lock by which servers find a process and know that it lives.

use std::fs::{self, File};
use std::io;

use parking_lot::Mutex;
use theatre_storage::owner_only::write_atomically;
use theatre_storage::run::RunFile;
use theatre_storage::state_dir::StateDir;

pub(super) struct Registration {
    state: StateDir,
    run: RunFile,
    held: Mutex<Held>,
}

struct Held {
    lock: File,
    is_withdrawn: bool,
}

impl Registration {
    pub(super) fn new(state: StateDir, run: RunFile) -> io::Result<Self> {
        let held = Mutex::new(Held { lock: take_lock(&state, &run.id)?, is_withdrawn: false });
        let registration = Self { state, run, held };
        registration.write_run_file().map(|()| registration)
    }

    pub(super) fn is_whole(&self) -> bool {
        self.state.run_file(&self.run.id).exists() && self.state.lock_file(&self.run.id).exists()
    }

    /// Makes the files again after `.theatre/` has been deleted, as by `git clean`.
    pub(super) fn restore(&self) -> io::Result<()> {
        let mut held = self.held.lock();
        if held.is_withdrawn || self.is_whole() || !self.state.has_project() {
            return Ok(());
        }
        if !self.state.lock_file(&self.run.id).exists() {
            held.lock = take_lock(&self.state, &self.run.id)?;
        }
        self.write_run_file()
    }

    /// Hides the process from new clients. Its lock shows that it is alive until this value is dropped.
    pub(super) fn withdraw(&self) {
        self.held.lock().is_withdrawn = true;
        let _ = fs::remove_file(self.state.run_file(&self.run.id));
    }

    fn write_run_file(&self) -> io::Result<()> {
        write_atomically(&self.state.run_file(&self.run.id), &serde_json::to_vec(&self.run)?)
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        let _ = fs::remove_file(self.state.lock_file(&self.run.id));
    }
}

fn take_lock(state: &StateDir, id: &str) -> io::Result<File> {
    state.create("run")?;
    let lock = File::create(state.lock_file(id))?;
    lock.lock().map(|()| lock)
}
