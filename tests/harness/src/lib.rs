//! Drives the real binary and the real engine, as an agent and as a person would.
//!
//! Anything unexpected panics, which is what a test wants.

mod agent;
mod display;
mod locations;
mod person;
mod plain;
mod project;
pub mod random_play;
pub mod route;
mod scripts;
mod soak;

use std::time::{Duration, Instant};

pub use agent::{Agent, Reply};
pub use display::Display;
pub use locations::{repository, theatre, tool};
pub use person::Person;
pub use plain::{Likeness, PlainComparison, PlainRun, compare_with_plain};
pub use project::{Project, Started};
pub use scripts::read_scripts;
pub use serde_json::{Value, json};
pub use soak::{Soaked, soak};

/// Generous, since a loaded machine must not fail a test.
const PATIENCE: Duration = Duration::from_secs(90);

/// Tries until `attempt` gives something.
#[track_caller]
pub fn eventually<T>(what: &str, mut attempt: impl FnMut() -> Option<T>) -> T {
    let began = Instant::now();
    loop {
        if let Some(found) = attempt() {
            return found;
        }
        assert!(began.elapsed() < PATIENCE, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(50));
    }
}

/// Ends a process at once, as SIGKILL does.
pub fn kill(pid: u32) {
    with_process(pid, |process| process.kill());
}

pub fn is_running(pid: u32) -> bool {
    with_process(pid, |process| process.status() != sysinfo::ProcessStatus::Zombie).unwrap_or(false)
}

/// A process's resident memory.
pub fn memory_bytes(pid: u32) -> u64 {
    with_process(pid, sysinfo::Process::memory).unwrap_or(0)
}

fn with_process<T>(pid: u32, use_it: impl FnOnce(&sysinfo::Process) -> T) -> Option<T> {
    let pid = sysinfo::Pid::from_u32(pid);
    let mut system = sysinfo::System::new();
    system.refresh_processes(sysinfo::ProcessesToUpdate::Some(&[pid]), true);
    system.process(pid).map(use_it)
}
