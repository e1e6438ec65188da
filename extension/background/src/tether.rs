//! Ends a process whose server has gone.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;
use std::{io, thread};

use crate::resident::stay_loaded;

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

/// Ends this process when its standard input closes. The server holds the other end, so that happens when it dies.
pub fn tether() -> io::Result<()> {
    tether_unless(|| false)
}

/// Works like [`tether`], but keeps a process that other servers share alive for as long as it `is_in_use`.
pub(crate) fn tether_unless(is_in_use: impl Fn() -> bool + Send + 'static) -> io::Result<()> {
    if !IS_TETHERED.swap(true, Ordering::Relaxed) {
        stay_loaded();
        thread::Builder::new().name("theatre-tether".into()).spawn(move || {
            wait_for_end_of_input();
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

#[cfg(not(windows))]
fn wait_for_end_of_input() {
    let _ = io::copy(&mut io::stdin(), &mut io::sink());
}

/// This polls, because a blocking read would stall the C runtime of each newly loaded library, which uses the pipe.
#[cfg(windows)]
#[allow(unsafe_code)]
fn wait_for_end_of_input() {
    use std::os::windows::io::{AsRawHandle, RawHandle};
    use std::ptr::null_mut;

    unsafe extern "system" {
        fn PeekNamedPipe(pipe: RawHandle, to: *mut u8, size: u32, read: *mut u32, all: *mut u32, left: *mut u32)
        -> i32;
    }
    let pipe = io::stdin().as_raw_handle();
    // SAFETY: each of the pointers may be null. It fails once the other end is closed.
    while unsafe { PeekNamedPipe(pipe, null_mut(), 0, null_mut(), null_mut(), null_mut()) } != 0 {
        thread::sleep(POLL);
    }
}

pub(crate) fn is_orphaned() -> bool {
    IS_ORPHANED.load(Ordering::Relaxed)
}
