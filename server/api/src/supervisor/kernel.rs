//! The supervisor's calls to the kernel for which the standard library and `seccompiler` have no safe form.
#![allow(unsafe_code)]

use std::collections::BTreeMap;
use std::os::fd::{AsRawFd, BorrowedFd, FromRawFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::{env, io, mem};

use seccompiler::{BpfProgram, SeccompAction, SeccompFilter, SeccompRule};

use super::caller::SystemCall;

/// The system calls to stop at. A call with no rules is always stopped.
pub(super) type Filter = BTreeMap<i64, Vec<SeccompRule>>;

pub(super) enum Decision {
    Continue,
    /// The call fails with this `errno`.
    Fail(i32),
    /// The supervisor has carried the call out.
    Done,
}

pub(super) struct Listener(pub(super) OwnedFd);

impl Listener {
    /// Filters the calls of this thread, and of every process that it starts.
    pub(super) fn install(filter: Filter) -> anyhow::Result<Self> {
        // `seccompiler` has no action for notifying, so another one is compiled and then replaced.
        const STAND_IN: SeccompAction = SeccompAction::Trace(0);
        let filter = SeccompFilter::new(filter, SeccompAction::Allow, STAND_IN, env::consts::ARCH.try_into()?)?;
        let mut program = BpfProgram::try_from(filter)?;
        let returns = program.iter_mut().filter(|step| u32::from(step.code) == libc::BPF_RET);
        returns.filter(|step| step.k == u32::from(STAND_IN)).for_each(|step| step.k = libc::SECCOMP_RET_USER_NOTIF);
        let program = libc::sock_fprog { len: program.len().try_into()?, filter: program.as_mut_ptr().cast() };
        // SAFETY: `seccompiler`'s instructions have the kernel's layout and outlive the call, and the descriptor
        // that the call returns is new, so nothing else owns it.
        unsafe {
            checked(libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0).into())?;
            let (mode, flags) = (libc::SECCOMP_SET_MODE_FILTER, libc::SECCOMP_FILTER_FLAG_NEW_LISTENER);
            let descriptor = checked(libc::syscall(libc::SYS_seccomp, mode, flags, &raw const program))?;
            Ok(Self(OwnedFd::from_raw_fd(descriptor as i32)))
        }
    }

    /// Answers calls until the pipe `until` is closed, or until no process has the filter any more.
    pub(super) fn serve(
        &self,
        until: Option<BorrowedFd>,
        mut decide: impl FnMut(&SystemCall) -> Decision,
    ) -> io::Result<()> {
        loop {
            let descriptors = [self.0.as_raw_fd(), until.map_or(-1, |pipe| pipe.as_raw_fd())];
            let mut polled = descriptors.map(|fd| libc::pollfd { fd, events: libc::POLLIN, revents: 0 });
            // SAFETY: the pointer is to two entries.
            match checked(unsafe { libc::poll(polled.as_mut_ptr(), 2, -1) }.into()) {
                Err(cause) if cause.kind() == io::ErrorKind::Interrupted => {}
                Err(cause) => return Err(cause),
                Ok(_) if polled[0].revents & libc::POLLIN == 0 || polled[1].revents != 0 => return Ok(()),
                Ok(_) => self.answer(&mut decide),
            }
        }
    }

    /// Answers one call. Each `ioctl` fails if the caller was killed or interrupted meanwhile, and then needs no answer.
    fn answer(&self, decide: impl FnOnce(&SystemCall) -> Decision) {
        // SAFETY: the struct holds only integers, and the kernel wants it zeroed.
        let mut request: libc::seccomp_notif = unsafe { mem::zeroed() };
        // SAFETY: this request fills a `seccomp_notif`.
        if unsafe { libc::ioctl(self.0.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_RECV, &raw mut request) } < 0 {
            return;
        }
        let call = SystemCall { thread: request.pid, number: request.data.nr.into(), arguments: request.data.args };
        let (error, flags) = match decide(&call) {
            Decision::Continue => (0, libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32),
            Decision::Fail(errno) => (-errno, 0),
            Decision::Done => (0, 0),
        };
        let response = libc::seccomp_notif_resp { id: request.id, val: 0, error, flags };
        // SAFETY: this request reads a `seccomp_notif_resp`.
        unsafe { libc::ioctl(self.0.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SEND, &raw const response) };
    }
}

/// A listener can let a call go on since Linux 5.5, and learns that its last process has gone since 5.8.
pub(super) fn can_continue_calls() -> bool {
    let release = sysinfo::System::kernel_version().unwrap_or_default();
    release.split(['.', '-']).map_while(|part| part.parse::<u32>().ok()).ge([5, 8])
}

/// Makes the game die with the thread that starts it, so that the server can end it by killing its supervisor.
pub(super) fn end_with_this_thread(command: &mut Command) {
    // SAFETY: the closure makes one system call, which is safe between `fork` and `exec`.
    unsafe { command.pre_exec(|| checked(libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL).into()).map(drop)) };
}

/// Ends this process by the signal that ended the game, so that the server sees how the game ended.
pub(super) fn end_by_signal(signal: i32) {
    // SAFETY: these calls take only numbers. The first keeps a crash reporter from taking this for Theatre's crash.
    unsafe {
        libc::prctl(libc::PR_SET_DUMPABLE, 0);
        libc::signal(signal, libc::SIG_DFL);
        libc::raise(signal);
    }
}

fn checked(result: i64) -> io::Result<i64> {
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(result) }
}
