//! The clip that was read last, which stays open for a while: opening one takes as long as most questions.
//!
//! It holds no lock meanwhile, so the DuckDB CLI can open the file and anyone can delete it. Windows has no such state
//! for an open file, and so nothing is kept there.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread;
use std::time::Duration;

use duckdb::Connection;
use parking_lot::Mutex;

use crate::stamp::Stamp;

/// After which its memory is given back.
const IDLE_LIFE: Duration = Duration::from_secs(30);

static KEPT: Mutex<Option<Kept>> = Mutex::new(None);

struct Kept {
    path: PathBuf,
    stamp: Stamp,
    threads: usize,
    database: Connection,
    on_use: Sender<()>,
}

/// A connection of its own to the file, if that is kept and is still as `stamp` says.
pub(crate) fn connect(path: &Path, stamp: Stamp, threads: usize) -> Option<Connection> {
    let kept = KEPT.lock();
    let kept = kept.as_ref().filter(|kept| (&*kept.path, kept.stamp, kept.threads) == (path, stamp, threads))?;
    kept.on_use.send(()).ok()?;
    kept.database.try_clone().ok()
}

/// `stamp` was taken before the file was opened.
pub(crate) fn keep(path: &Path, stamp: Stamp, threads: usize, connection: &Connection) {
    // Closing any descriptor of a file ends all of the process's POSIX locks on it, and so DuckDB's.
    if cfg!(windows) || File::open(path).is_err() {
        return;
    }
    let Ok(database) = connection.try_clone() else { return };
    let (on_use, uses) = mpsc::channel();
    let earlier = KEPT.lock().replace(Kept { path: path.into(), stamp, threads, database, on_use });
    let path = path.to_owned();
    thread::spawn(move || {
        drop(earlier);
        loop {
            match uses.recv_timeout(IDLE_LIFE) {
                Ok(()) => {}
                Err(RecvTimeoutError::Timeout) => return close(&path),
                Err(RecvTimeoutError::Disconnected) => return,
            }
        }
    });
}

/// For a file that is about to change or to go.
pub(crate) fn close(path: &Path) {
    let kept = KEPT.lock().take_if(|kept| kept.path == path);
    drop(kept);
}
