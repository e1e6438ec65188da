//! Decides on the system calls that change a file or a folder.

use std::fs;
use std::os::unix::fs::{FileTypeExt, MetadataExt, symlink};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;
use seccompiler::{BackendError, SeccompCmpOp};
use theatre_schema::launch::Permission;
use theatre_storage::attempts::{Action, Kind, private_name};

use self::Change::{Create, CreateFolder, Modify, Open, Remove, Replace};
use self::PathArgument::{Descriptor, Plain, Relative};
use super::caller::SystemCall;
use super::kernel::{Decision, Filter};
use super::policy::{Policy, rule};

/// Which arguments of a call name a file.
#[derive(Clone, Copy)]
enum PathArgument {
    Plain(usize),
    /// The descriptor of a folder, with the path in the next argument.
    Relative(usize),
    Descriptor(usize),
}

#[derive(Clone, Copy, PartialEq)]
enum Change {
    /// Opening a file. The number is the index of the argument that holds the flags.
    Open(usize),
    Modify,
    Create,
    CreateFolder,
    Remove,
    Replace,
}

type Calls = &'static [(i64, &'static [(PathArgument, Change)])];

const SYS_FCHMODAT2: i64 = 452;
const CALLS: Calls = &[
    (libc::SYS_openat, &[(Relative(0), Open(2))]),
    (libc::SYS_mkdirat, &[(Relative(0), CreateFolder)]),
    (libc::SYS_mknodat, &[(Relative(0), Create)]),
    (libc::SYS_unlinkat, &[(Relative(0), Remove)]),
    (RENAMEAT, &[(Relative(2), Replace), (Relative(0), Remove)]),
    (libc::SYS_renameat2, &[(Relative(2), Replace), (Relative(0), Remove)]),
    (libc::SYS_linkat, &[(Relative(0), Modify), (Relative(2), Create)]),
    (libc::SYS_symlinkat, &[(Relative(1), Create)]),
    (libc::SYS_truncate, &[(Plain(0), Modify)]),
    (libc::SYS_fchmodat, &[(Relative(0), Modify)]),
    (SYS_FCHMODAT2, &[(Relative(0), Modify)]),
    (libc::SYS_fchownat, &[(Relative(0), Modify)]),
    (libc::SYS_utimensat, &[(Relative(0), Modify)]),
    (libc::SYS_setxattr, &[(Plain(0), Modify)]),
    (libc::SYS_lsetxattr, &[(Plain(0), Modify)]),
    (libc::SYS_removexattr, &[(Plain(0), Modify)]),
    (libc::SYS_lremovexattr, &[(Plain(0), Modify)]),
    (libc::SYS_fchmod, &[(Descriptor(0), Modify)]),
    (libc::SYS_fchown, &[(Descriptor(0), Modify)]),
    (libc::SYS_fsetxattr, &[(Descriptor(0), Modify)]),
    (libc::SYS_fremovexattr, &[(Descriptor(0), Modify)]),
];
/// `libc` does not name this call on every processor.
const RENAMEAT: i64 = if cfg!(target_arch = "x86_64") { 264 } else { 38 };
#[cfg(target_arch = "x86_64")]
const OLDER_CALLS: Calls = &[
    (libc::SYS_open, &[(Plain(0), Open(1))]),
    (libc::SYS_creat, &[(Plain(0), Open(1))]),
    (libc::SYS_mkdir, &[(Plain(0), CreateFolder)]),
    (libc::SYS_mknod, &[(Plain(0), Create)]),
    (libc::SYS_rmdir, &[(Plain(0), Remove)]),
    (libc::SYS_unlink, &[(Plain(0), Remove)]),
    (libc::SYS_rename, &[(Plain(1), Replace), (Plain(0), Remove)]),
    (libc::SYS_link, &[(Plain(0), Modify), (Plain(1), Create)]),
    (libc::SYS_symlink, &[(Plain(1), Create)]),
    (libc::SYS_chmod, &[(Plain(0), Modify)]),
    (libc::SYS_chown, &[(Plain(0), Modify)]),
    (libc::SYS_lchown, &[(Plain(0), Modify)]),
    (libc::SYS_utime, &[(Plain(0), Modify)]),
    (libc::SYS_utimes, &[(Plain(0), Modify)]),
    (libc::SYS_futimesat, &[(Relative(0), Modify)]),
];
#[cfg(not(target_arch = "x86_64"))]
const OLDER_CALLS: Calls = &[];

/// System libraries write to these places for their own purposes, and work without them. Such attempts are refused
/// without being reported.
const SYSTEM_PLACES: [&str; 6] = ["/proc/", "/sys/", "/fontconfig", "/pulse", "/.dbus", "/dev/shm/"];
const MOST_LINKS: usize = 40;

/// Matches the paths that `FileAccess.create_temp` and `DirAccess.create_temp` make. Godot names them after the time,
/// and ignores `TMPDIR`.
static ENGINE_TEMPORARY: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"^/tmp/[^/]*\d{15,}[^/]*$").expect("valid"));

pub(super) fn filter() -> Result<Filter, BackendError> {
    let rules = |number: i64, change: Change| match change {
        Open(flags) if !is_creat(number) => {
            let writing = [libc::O_WRONLY, libc::O_RDWR, libc::O_CREAT, libc::O_TRUNC].map(|flag| flag as u64);
            writing.into_iter().map(|flag| rule(flags, SeccompCmpOp::MaskedEq(flag), flag)).collect()
        }
        _ => Ok(Vec::new()),
    };
    CALLS.iter().chain(OLDER_CALLS).map(|(number, files)| Ok((*number, rules(*number, files[0].1)?))).collect()
}

/// `creat` always writes, and has no flags.
fn is_creat(number: i64) -> bool {
    cfg!(target_arch = "x86_64") && number == 85
}

/// `None` if the call is not about a file.
pub(super) fn decide(policy: &mut Policy, call: &SystemCall) -> Option<Decision> {
    let (_, files) = CALLS.iter().chain(OLDER_CALLS).find(|(number, _)| *number == call.number)?;
    // A path that cannot be read or does not exist is left to the kernel and to Landlock.
    let changes: Vec<_> =
        files.iter().filter_map(|(place, how)| Some((locate(policy, call, *place, *how)?, *how))).collect();
    if changes.iter().any(|(path, change)| has_no_effect(call, path, *change)) {
        return Some(Decision::Continue);
    }
    if let [(path, change)] = changes.as_slice()
        && let Some(decision) = redirect_temporary(policy, path, *change)
    {
        return Some(decision);
    }
    if let Some((path, _)) = changes.iter().find(|(path, _)| !may_write(policy, path)) {
        let name = path.to_string_lossy().into_owned();
        let is_reported =
            path.starts_with(&policy.isolation.project) || !SYSTEM_PLACES.iter().any(|it| name.contains(it));
        return Some(if is_reported {
            policy.block(Kind::File, name, libc::EACCES)
        } else {
            Decision::Fail(libc::EACCES)
        });
    }
    let copy = policy.copy.clone();
    for (path, change) in changes.into_iter().filter(|(path, _)| path.starts_with(&copy.path)) {
        if matches!(change, Open(_) | Modify)
            && path.metadata().is_ok_and(|file| file.is_file() && file.nlink() > 1)
            && let Err(cause) = copy.unshare(&path)
        {
            return Some(Decision::Fail(cause.raw_os_error().unwrap_or(libc::EIO)));
        }
        if let Some(name) = policy.started().and_then(|game| private_name(&copy, &game.user_dir, &path)) {
            policy.note(Kind::File, name, Action::Redirected);
        }
    }
    Some(Decision::Continue)
}

pub(super) fn may_write(policy: &Policy, path: &Path) -> bool {
    let (isolation, state) = (&policy.isolation, Path::new(&policy.isolation.project).join(".theatre"));
    let is_device = || path.starts_with("/dev") && path.metadata().is_ok_and(|it| it.file_type().is_char_device());
    isolation.allows(Permission::Files)
        || path.starts_with(&policy.copy.path)
        || policy.own_paths.iter().any(|allowed| path.starts_with(allowed))
        || path == state
        || path == state.join(".gitignore")
        || is_device()
        // Graphics drivers and sound servers share memory through this folder.
        || policy.has_window && path.starts_with("/dev/shm")
}

/// Whether the call would fail anyway, and so needs no decision. Godot makes a folder by trying to make each of its
/// ancestors, for example.
fn has_no_effect(call: &SystemCall, path: &Path, change: Change) -> bool {
    match change {
        Create | CreateFolder => path.symlink_metadata().is_ok(),
        Open(flags) if is_creat(call.number) || call.arguments[flags] as i32 & libc::O_CREAT != 0 => false,
        Open(_) | Modify | Remove => path.symlink_metadata().is_err(),
        Replace => false,
    }
}

/// The file that the call would change, with the links on the way to it followed.
fn locate(policy: &Policy, call: &SystemCall, place: PathArgument, change: Change) -> Option<PathBuf> {
    let (folder, typed) = match place {
        Plain(at) => (libc::AT_FDCWD, call.arguments[at]),
        Relative(at) => (call.arguments[at] as i32, call.arguments[at + 1]),
        Descriptor(at) => (call.arguments[at] as i32, 0),
    };
    let typed = if typed == 0 { PathBuf::new() } else { call.text(typed)?.into() };
    let mut path = match typed.strip_prefix("/proc/self") {
        Ok(rest) => Path::new("/proc").join(call.thread.to_string()).join(rest),
        Err(_) if typed.is_absolute() => typed,
        // A descriptor may stand for a pipe or a socket, which has no path.
        Err(_) => call.resolve_descriptor(folder).filter(|folder| folder.is_absolute())?.join(typed),
    };
    policy.copy.create_parent_folder(&path, policy.isolation.project.as_ref());
    for _ in 0..MOST_LINKS {
        path = match path.parent().zip(path.file_name()) {
            Some((folder, name)) => folder.canonicalize().ok()?.join(name),
            None => path.canonicalize().ok()?,
        };
        match fs::read_link(&path) {
            Ok(target) if matches!(change, Open(_) | Modify) => path = path.with_file_name(target),
            _ => break,
        }
    }
    Some(path)
}

/// Puts the engine's temporary file into the private copy, behind a link.
fn redirect_temporary(policy: &mut Policy, path: &Path, change: Change) -> Option<Decision> {
    let links = &mut policy.temporary_links;
    if let Some(place) = links.iter().position(|link| link == path).filter(|_| change == Remove) {
        return fs::remove_file(links.swap_remove(place)).ok().map(|()| Decision::Done);
    }
    if !matches!(change, Open(_) | CreateFolder) || !ENGINE_TEMPORARY.is_match(path.to_str()?) {
        return None;
    }
    let private = policy.copy.temp_folder().join(path.file_name()?);
    if change == CreateFolder {
        fs::create_dir(&private).ok()?;
    }
    symlink(private, path).ok()?;
    links.push(path.into());
    Some(if change == CreateFolder { Decision::Done } else { Decision::Continue })
}
