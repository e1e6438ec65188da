//! A stopped system call, and what `/proc` tells of the thread that made it.

use std::ffi::OsString;
use std::fs::{self, File};
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

pub(super) struct SystemCall {
    pub(super) thread: u32,
    pub(super) number: i64,
    pub(super) arguments: [u64; 6],
}

impl SystemCall {
    /// `None` where the system lets no process read another's memory. The result ends where the mapping does.
    pub(super) fn bytes(&self, address: u64, length: usize) -> Option<Vec<u8>> {
        read_memory(self.thread, address, length)
    }

    pub(super) fn pointer(&self, address: u64) -> Option<u64> {
        Some(u64::from_ne_bytes(self.bytes(address, 8)?.try_into().ok()?))
    }

    pub(super) fn text(&self, address: u64) -> Option<OsString> {
        let mut bytes = self.bytes(address, libc::PATH_MAX as usize)?;
        bytes.truncate(bytes.iter().position(|byte| *byte == 0)?);
        Some(OsString::from_vec(bytes))
    }

    /// Writes to the calling process's memory. Returns `None` if that fails.
    pub(super) fn overwrite(&self, address: u64, bytes: &[u8]) -> Option<()> {
        File::options().write(true).open(format!("/proc/{}/mem", self.thread)).ok()?.write_all_at(bytes, address).ok()
    }

    /// The file behind a descriptor, or the working directory for `AT_FDCWD`.
    pub(super) fn resolve_descriptor(&self, descriptor: i32) -> Option<PathBuf> {
        let link = if descriptor == libc::AT_FDCWD { "cwd".into() } else { format!("fd/{descriptor}") };
        fs::read_link(format!("/proc/{}/{link}", self.thread)).ok()
    }
}

pub(super) fn read_memory(thread: u32, address: u64, length: usize) -> Option<Vec<u8>> {
    let mut bytes = vec![0; length];
    let length = File::open(format!("/proc/{thread}/mem")).ok()?.read_at(&mut bytes, address).ok()?;
    bytes.truncate(length);
    Some(bytes)
}

/// A number from `/proc/<thread>/status`, such as `Tgid` or `PPid`.
pub(super) fn status_number(thread: u32, key: &str) -> Option<u32> {
    let status = fs::read_to_string(format!("/proc/{thread}/status")).ok()?;
    status.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix(':')?.trim().parse().ok())
}
