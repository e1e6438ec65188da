//! The process that starts an isolated game on Linux, and stays beside it.
//!
//! The kernel stops the game at each system call that could reach outside it, and asks the supervisor (seccomp's
//! user notification). The supervisor lets the call go on or makes it fail, and logs it. Landlock enforces the
//! same limits on files, TCP and signals without the supervisor, so they also hold where it misjudges a call.
//!
//! Landlock alone would not be enough, because it cannot report what the game tried.

mod caller;
mod files;
mod kernel;
mod network;
mod policy;
mod programs;
mod ruleset;

use std::ffi::OsString;
use std::os::fd::AsFd;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitCode, ExitStatus, Stdio};
use std::sync::{LazyLock, mpsc};
use std::{env, io, thread};

use anyhow::Context;
use seccompiler::BackendError;
use theatre_schema::Launch;
use theatre_schema::launch::Permission;

use self::caller::SystemCall;
use self::kernel::{Decision, Filter, Listener};
use self::policy::Policy;

/// The link still leads to this program after an update has replaced its file.
pub(crate) const OWN_PROGRAM: &str = "/proc/self/exe";
pub(crate) const SUBCOMMAND: &str = "supervise";
/// Holds the `Launch` of the engine that is to be supervised, as JSON.
pub(crate) const POLICY_VARIABLE: &str = "THEATRE_SUPERVISED";

/// Whether this process may install a filter with a listener. An old kernel does not offer that, and a sandbox
/// around Theatre may have a listener of its own.
pub(crate) fn is_available() -> bool {
    // A filter stays on the thread that installs it, so the trial gets a thread of its own.
    static IS_AVAILABLE: LazyLock<bool> = LazyLock::new(|| {
        let trial = thread::spawn(|| Listener::install([(libc::SYS_ptrace, Vec::new())].into()).is_ok());
        kernel::can_continue_calls() && trial.join().unwrap_or(false)
    });
    *IS_AVAILABLE
}

/// Runs the command under supervision, and exits with its status. With no command, this takes over the listener of an
/// ended game from standard input, and supervises the programs that the game left running.
pub(crate) fn run(command: Vec<OsString>) -> anyhow::Result<ExitCode> {
    let launch: Launch = serde_json::from_str(&env::var(POLICY_VARIABLE)?)?;
    let mut policy = Policy::of(&launch).context("the game is not isolated")?;
    let Some((program, arguments)) = command.split_first() else {
        let listener = Listener(io::stdin().as_fd().try_clone_to_owned()?);
        return Ok(listener.serve(None, |call| decide(&mut policy, call)).map(|_| ExitCode::SUCCESS)?);
    };
    let mut game = Command::new(program);
    kernel::end_with_this_thread(game.args(arguments).env_remove(POLICY_VARIABLE));
    let ruleset = ruleset::of(&policy)?;
    let filter = policy.isolation.is_supervised.then(|| filter(&policy)).transpose()?;
    let ((listeners, listener), (ended, running)) = (mpsc::channel(), io::pipe()?);

    // The game inherits the restrictions of the thread that starts it, and the main thread stays free of them.
    let parent = thread::spawn(move || -> anyhow::Result<ExitStatus> {
        let _running = running;
        ruleset.restrict_self()?;
        listeners.send(filter.map(Listener::install).transpose()?)?;
        Ok(game.status()?)
    });
    let listener = listener.recv().ok().flatten();
    if let Some(listener) = &listener {
        listener.serve(Some(ended.as_fd()), |call| decide(&mut policy, call))?;
    }
    let status = parent.join().ok().context("the game's parent thread failed")?;
    let status = status.with_context(|| format!("ERROR: Theatre could not start {}", program.display()))?;
    // A program that the game started, such as a browser, could open no file once its filter had no listener.
    if let Some(listener) = listener.filter(|_| policy.has_started_a_program) {
        let mut successor = Command::new(OWN_PROGRAM);
        successor.arg(SUBCOMMAND).stdin(listener.0).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
    }
    drop(policy);
    status.signal().into_iter().for_each(kernel::end_by_signal);
    Ok(ExitCode::from(status.code().unwrap_or(1) as u8))
}

/// The system calls at which the kernel stops the game.
fn filter(policy: &Policy) -> Result<Filter, BackendError> {
    // Files are watched even where they are allowed, since a shared file must be copied before it is written.
    let mut filter = files::filter()?;
    filter.extend(programs::filter(policy.isolation.allows(Permission::Programs)));
    if !policy.isolation.allows(Permission::Network) {
        filter.extend(network::filter()?);
    }
    // These two could open files and sockets in ways that the supervisor does not follow.
    filter.extend([libc::SYS_openat2, libc::SYS_io_uring_setup].map(|number| (number, Vec::new())));
    Ok(filter)
}

fn decide(policy: &mut Policy, call: &SystemCall) -> Decision {
    let decision = files::decide(policy, call).or_else(|| programs::decide(policy, call));
    decision.or_else(|| network::decide(policy, call)).unwrap_or(Decision::Fail(libc::ENOSYS))
}
