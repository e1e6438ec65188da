//! The extension's sockets and files. Nothing here touches the engine, and nothing here can make
//! its main thread wait for a client or a disk.

mod link;
mod recorder;
mod resident;
pub mod secrets;
mod tether;

use std::any::Any;

pub use link::{Link, LinkOptions};
pub use recorder::{ErrorSource, LAST_SITE, LogLine, Note, Pose, Recorder, Sample, Speed, rotation_and_scale};
pub use resident::stay_loaded;
pub use tether::tether;

/// Gives a panic's message.
pub fn cause_of(panic: &(dyn Any + Send)) -> &str {
    let formatted = panic.downcast_ref::<String>().map(String::as_str);
    formatted.or(panic.downcast_ref::<&str>().copied()).unwrap_or("it gave no cause")
}
