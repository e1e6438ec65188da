//! Ends a process whose server has gone.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;
use std::{io, thread};

/// How long the process may take to quit by itself.
const GRACE: Duration = Duration::from_secs(3);
const POLL: Duration = Duration::from_millis(50);

static IS_TETHERED: AtomicBool = AtomicBool::new(false);
static IS_ORPHANED: AtomicBool = AtomicBool::new(false);

// SAFETY: every C runtime has this function, which takes any number and touches no memory of ours.
#[allow(unsafe_code)]
unsafe extern "C" {
    /// Unlike `exit` it runs no destructors, which would wait for whatever has hung the engine.
    safe fn _exit(status: i32) -> !;
}

/// The server holds the other end of standard input, and the system closes it even if the server is killed.
pub fn tether() -> io::Result<()> {
    tether_unless(|| false)
}

/// The same for a process that other servers may share, which stays for as long as it `is_in_use`.
pub(crate) fn tether_unless(is_in_use: impl Fn() -> bool + Send + 'static) -> io::Result<()> {
    if !IS_TETHERED.swap(true, Ordering::Relaxed) {
        thread::Builder::new().name("theatre-tether".into()).spawn(move || {
            let _ = io::copy(&mut io::stdin(), &mut io::sink());
            while is_in_use() {
                thread::sleep(POLL);
            }
            IS_ORPHANED.store(true, Ordering::Relaxed);
            thread::sleep(GRACE);
            _exit(1)
        })?;
    }
    Ok(())
}

pub(crate) fn is_orphaned() -> bool {
    IS_ORPHANED.load(Ordering::Relaxed)
}
