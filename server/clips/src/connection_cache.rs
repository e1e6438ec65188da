//! Keeps the last clip that was read open for a while, because opening a clip takes as long as most queries.
//!
//! The cached connection holds no lock, so the DuckDB CLI can open the file and anyone can delete it. Windows does not
//! allow that for an open file, so nothing is cached there.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread;
use std::time::Duration;

use duckdb::Connection;
use parking_lot::Mutex;

use crate::stamp::FileStamp;

/// The clip is closed after this long without a query, which frees its memory.
const IDLE_TIMEOUT: Duration = Duration::from_secs(30);

static CACHED: Mutex<Option<Cached>> = Mutex::new(None);

struct Cached {
    path: PathBuf,
    stamp: FileStamp,
    threads: usize,
    database: Connection,
    on_use: Sender<()>,
}

/// Returns a new connection to the file, if it is the cached one and has not changed.
pub(crate) fn connect(path: &Path, stamp: FileStamp, threads: usize) -> Option<Connection> {
    let cached = CACHED.lock();
    let cached =
        cached.as_ref().filter(|cached| (&*cached.path, cached.stamp, cached.threads) == (path, stamp, threads))?;
    cached.on_use.send(()).ok()?;
    cached.database.try_clone().ok()
}

/// Caches a connection. `stamp` must have been taken before the file was opened.
pub(crate) fn insert(path: &Path, stamp: FileStamp, threads: usize, connection: &Connection) {
    // Closing any descriptor of a file ends all of the process's POSIX locks on it, and so DuckDB's.
    if cfg!(windows) || File::open(path).is_err() {
        return;
    }
    let Ok(database) = connection.try_clone() else { return };
    let (on_use, uses) = mpsc::channel();
    let earlier = CACHED.lock().replace(Cached { path: path.into(), stamp, threads, database, on_use });
    let path = path.to_owned();
    thread::spawn(move || {
        drop(earlier);
        loop {
            match uses.recv_timeout(IDLE_TIMEOUT) {
                Ok(()) => {}
                Err(RecvTimeoutError::Timeout) => return close(&path),
                Err(RecvTimeoutError::Disconnected) => return,
            }
        }
    });
}

/// Closes the file if it is the cached one. Call this before the file is changed or deleted.
pub(crate) fn close(path: &Path) {
    let cached = CACHED.lock().take_if(|cached| cached.path == path);
    drop(cached);
}
