//! Decides on the system calls that start a program or act on another process.

use std::sync::LazyLock;

use regex::RegexSet;
use theatre_schema::launch::Permission;
use theatre_storage::attempts::Kind;

use super::caller::{SystemCall, status_number};
use super::kernel::{Decision, Filter};
use super::policy::Policy;

const STARTING: [i64; 2] = [libc::SYS_execve, libc::SYS_execveat];
/// The calls that send a signal, each with the index of its signal argument. The first argument is the target's id.
const SIGNALLING: [(i64, usize); 5] = [
    (libc::SYS_kill, 1),
    (libc::SYS_tkill, 1),
    (libc::SYS_tgkill, 2),
    (libc::SYS_rt_sigqueueinfo, 1),
    (libc::SYS_rt_tgsigqueueinfo, 2),
];
const CONTROLLING: [i64; 3] = [libc::SYS_pidfd_send_signal, libc::SYS_ptrace, libc::SYS_process_vm_writev];
const MOST_ARGUMENTS: u64 = 8;

/// The engine runs these to ask where a folder such as Documents is, and to name the lines of a crash. Neither
/// changes anything.
static ENGINE_QUERIES: LazyLock<RegexSet> = LazyLock::new(|| {
    let commands = [
        r#"^sh -c (-- )?"xdg-user-dir" "[A-Z]+" 2>/dev/null$"#,
        r"^xdg-user-dir [A-Z]+$",
        r#"^sh -c (-- )?"addr2line"( "0x[0-9a-f]+")+ "-e" "[^"$`]+" 2>/dev/null$"#,
        r"^addr2line 0x",
    ];
    RegexSet::new(commands).expect("valid")
});

pub(super) fn filter(is_allowed: bool) -> Filter {
    let restricted = SIGNALLING.map(|(number, _)| number).into_iter().chain(CONTROLLING).filter(|_| !is_allowed);
    STARTING.into_iter().chain(restricted).map(|number| (number, Vec::new())).collect()
}

/// `None` if the call is not about a process.
pub(super) fn decide(policy: &mut Policy, call: &SystemCall) -> Option<Decision> {
    if STARTING.contains(&call.number) {
        Some(start(policy, call))
    } else if CONTROLLING.contains(&call.number) {
        Some(policy.block(Kind::Program, "control of another process".into(), libc::EPERM))
    } else {
        let (_, signal) = SIGNALLING.iter().find(|(number, _)| *number == call.number)?;
        let (target, signal) = (call.arguments[0] as i32, call.arguments[*signal] as i32);
        let caller = status_number(call.thread, "Tgid");
        let is_own = |target: u32| ["Tgid", "PPid"].iter().any(|key| status_number(target, key) == caller);
        // Signal 0 only asks whether a process exists.
        Some(if signal == 0 || target > 0 && is_own(target as u32) {
            Decision::Continue
        } else {
            policy.block(Kind::Program, format!("a signal to process {target}"), libc::EPERM)
        })
    }
}

fn start(policy: &mut Policy, call: &SystemCall) -> Decision {
    if policy.isolation.allows(Permission::Programs) {
        policy.has_started_a_program |= policy.started().is_some();
        return Decision::Continue;
    }
    let list = call.arguments[if call.number == libc::SYS_execve { 1 } else { 2 }];
    let pointers = (0..MOST_ARGUMENTS).map_while(|index| call.pointer(list + index * 8).filter(|it| *it != 0));
    let words: Vec<_> =
        pointers.map_while(|pointer| Some(call.text(pointer)?.to_string_lossy().into_owned())).collect();
    // A script that wraps the engine may start programs. The engine enters the copy before it loads any of the game.
    let is_in_the_copy = call.resolve_descriptor(libc::AT_FDCWD).is_some_and(|it| it.starts_with(&policy.copy.path));
    let is_engine_running = is_in_the_copy || policy.started().is_some();
    if !is_engine_running || ENGINE_QUERIES.is_match(&words.join(" ")) {
        return Decision::Continue;
    }
    // Only the program is named, since its arguments may hold a secret. Godot hands some commands to a shell.
    let program = match words.as_slice() {
        [shell, .., command] if shell == "sh" && command.starts_with('"') => command.split('"').nth(1),
        words => words.first().map(String::as_str),
    };
    let is_repeat = std::mem::replace(&mut policy.last_blocked_thread, call.thread) == call.thread;
    match program.unwrap_or("an unknown program") {
        // The D-Bus library tries this by itself.
        program if is_repeat || program == "dbus-launch" => Decision::Fail(libc::ENOENT),
        program => policy.block(Kind::Program, program.into(), libc::ENOENT),
    }
}
