//! What one game may do, and the log of what it tried.

use std::path::{Path, PathBuf};

use seccompiler::{BackendError, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompRule};
use theatre_schema::Launch;
use theatre_schema::launch::Isolation;
use theatre_storage::attempts::{Action, Attempt, AttemptLog, Kind, Started};
use theatre_storage::isolation::CopyDir;
use theatre_storage::state_dir::StateDir;

use super::caller::read_memory;
use super::kernel::Decision;

pub(super) struct Policy {
    pub(super) isolation: Isolation,
    pub(super) copy: CopyDir,
    pub(super) is_hidden: bool,
    pub(super) has_window: bool,
    /// The folders and files of `.theatre/` that the extension writes.
    pub(super) own_paths: Vec<PathBuf>,
    pub(super) has_started_a_program: bool,
    /// The last thread whose program was blocked. That thread tries again for each folder on `PATH`, and only its first
    /// try is reported.
    pub(super) last_blocked_thread: u32,
    /// Links in `/tmp` that lead into the private copy. They are deleted when the policy is dropped.
    pub(super) temporary_links: Vec<PathBuf>,
    log: AttemptLog,
    started: Option<Started>,
}

impl Policy {
    pub(super) fn of(launch: &Launch) -> Option<Self> {
        let isolation = launch.isolation.clone()?;
        let mut copy = CopyDir::of(&isolation);
        let state = StateDir::of(isolation.project.as_ref());
        let log = AttemptLog::of(&state, &launch.id);
        let folders = ["run", "spool", "store"].map(|name| state.create(name).unwrap_or_else(|_| state.path(name)));
        let mut own_paths = Vec::from(folders);
        own_paths.extend([log.folder.clone(), state.path("logs").join(format!("{}.log", launch.id))]);
        own_paths.extend(launch.probes().map(|probes| (&probes.log).into()));
        // Paths are compared after their links have been followed, and `.theatre` may be a link.
        for path in own_paths.iter_mut().chain([&mut copy.path, &mut copy.root]) {
            *path = path.canonicalize().unwrap_or(path.clone());
        }
        Some(Self {
            isolation,
            copy,
            is_hidden: launch.is_hidden(),
            has_window: !launch.is_headless(),
            own_paths,
            has_started_a_program: false,
            last_blocked_thread: 0,
            temporary_links: Vec::new(),
            log,
            started: None,
        })
    }

    /// `None` until the game's scripts are about to run.
    pub(super) fn started(&mut self) -> Option<&Started> {
        if self.started.is_none() {
            let resolved = |path: &Path| path.canonicalize().unwrap_or(path.into());
            self.started =
                self.log.started().map(|started| Started { user_dir: resolved(&started.user_dir), ..started });
        }
        self.started.as_ref()
    }

    pub(super) fn note(&mut self, kind: Kind, target: String, action: Action) {
        let frame = self.started().and_then(|game| read_memory(game.pid, game.frame_address, 4)?.try_into().ok());
        self.log.append(&Attempt::new(kind, target, action, frame.map_or(0, i32::from_ne_bytes)));
    }

    pub(super) fn block(&mut self, kind: Kind, target: String, errno: i32) -> Decision {
        // While a window opens, the libraries for graphics and sound try many things that the game did not ask for.
        if !self.has_window || self.started().is_some() {
            self.note(kind, target, Action::Blocked);
        }
        Decision::Fail(errno)
    }
}

/// A rule that stops a call when the comparison of one of its arguments with `value` holds.
pub(super) fn rule(argument: usize, comparison: SeccompCmpOp, value: u64) -> Result<SeccompRule, BackendError> {
    SeccompRule::new(vec![SeccompCondition::new(argument as u8, SeccompCmpArgLen::Qword, comparison, value)?])
}

impl Drop for Policy {
    fn drop(&mut self) {
        self.temporary_links.iter().for_each(|link| drop(std::fs::remove_file(link)));
    }
}
