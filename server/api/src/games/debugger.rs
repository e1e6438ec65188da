//! Distinguishes a game that waits at a breakpoint from one that is stuck. Godot offers no way to ask, so this looks at
//! the process: a game at a breakpoint was started with a debugger and uses little CPU.

use std::time::{Duration, Instant};

use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System, UpdateKind};

const DEBUGGER_FLAGS: [&str; 3] = ["--remote-debug", "--debug", "-d"];
const WATCHED_FOR: Duration = Duration::from_secs(1);
/// A process that uses less than this share of one core is idle. The debugger's polling and the audio thread take a few
/// percent.
const IDLE_SHARE: f64 = 0.08;

pub(super) async fn is_waiting_in_debugger(pid: u32) -> bool {
    let Some(before) = busy_time_under_debugger(pid) else { return false };
    let began = Instant::now();
    tokio::time::sleep(WATCHED_FOR).await;
    busy_time_under_debugger(pid)
        .is_some_and(|after| after.saturating_sub(before) < began.elapsed().mul_f64(IDLE_SHARE))
}

fn busy_time_under_debugger(pid: u32) -> Option<Duration> {
    let (pid, mut system) = (Pid::from_u32(pid), System::new());
    let wanted = ProcessRefreshKind::nothing().with_cpu().with_cmd(UpdateKind::Always);
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), false, wanted);
    let process = system.process(pid)?;
    let mut engine_arguments = process.cmd().iter().take_while(|argument| *argument != "--");
    let is_debugged = engine_arguments.any(|argument| DEBUGGER_FLAGS.iter().any(|flag| argument == flag));
    if is_debugged { Some(Duration::from_millis(process.accumulated_cpu_time())) } else { None }
}
