//! Keeps two processes from filling clips of one game at once, so that the second uses the first one's result. The lock
//! only saves work: without it, the later of two fills finds its clip replaced and changes nothing.

use std::fs::{self, File, TryLockError};
use std::path::PathBuf;
use std::time::Duration;

use theatre_storage::owner_only;
use theatre_storage::state_dir::StateDir;

use crate::filling::Job;
use crate::work::Progress;

const POLL: Duration = Duration::from_millis(50);
/// The extension of the file by which a waiting process tells the lock's holder that a call needs its result.
const AWAITED: &str = "awaited";

pub(super) struct GameLock {
    path: PathBuf,
    _file: File,
}

impl GameLock {
    /// Returns `None` if the file system gives no lock.
    pub(super) async fn take(state: &StateDir, game_id: &str, job: &Job, progress: &Progress) -> Option<Self> {
        // The id comes from a clip, which may have come from anywhere.
        let name: String = game_id.chars().filter(|it| it.is_ascii_alphanumeric() || *it == '_').collect();
        let path = state.create("fills").ok()?.join(format!("{name}.lock"));
        let mut has_waited = false;
        loop {
            let file = owner_only::create(&path).ok()?;
            match file.try_lock() {
                Ok(()) => return Some(Self { path, _file: file }),
                Err(TryLockError::Error(_)) => return None,
                Err(TryLockError::WouldBlock) => drop(file),
            }
            if !std::mem::replace(&mut has_waited, true) {
                progress("Waiting for another process".into());
            }
            if job.is_awaited() {
                let _ = owner_only::create(path.with_extension(AWAITED));
            }
            tokio::time::sleep(POLL).await;
        }
    }

    pub(super) fn is_awaited_elsewhere(&self) -> bool {
        self.path.with_extension(AWAITED).exists()
    }
}

impl Drop for GameLock {
    fn drop(&mut self) {
        let _ = [self.path.with_extension(AWAITED), self.path.clone()].map(fs::remove_file);
    }
}
