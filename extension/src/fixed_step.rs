//! The fixed step, which keeps the engine from reading the real clock. Theatre then decides how long each frame is, so
//! frames and ticks come in an order, and with deltas, that a replay can repeat.

use std::env;
use std::ffi::OsString;
use std::sync::LazyLock;

const FLAG: &str = "--fixed-fps";
/// The frame length that stands for the fixed step, with ticks and frames lined up as at the start of a run.
pub(crate) const FIXED_LENGTH: u32 = 0;

/// The engine's own arguments. `OS.get_cmdline_args` leaves out those that the engine has understood.
static ENGINE_ARGUMENTS: LazyLock<Vec<OsString>> =
    LazyLock::new(|| env::args_os().skip(1).take_while(|argument| argument != "--" && argument != "++").collect());

/// The number of process frames per second, if the engine was started with a fixed one.
pub(crate) fn fps() -> Option<u32> {
    static FPS: LazyLock<Option<u32>> = LazyLock::new(|| {
        let given = ENGINE_ARGUMENTS.windows(2).rfind(|pair| pair[0] == FLAG)?;
        given[1].to_str()?.parse().ok().filter(|fps| *fps > 0)
    });
    *FPS
}

/// The seconds that a frame length stands for. The fixed step's own length is exact, although it has been rounded.
pub(crate) fn seconds(usec: u32) -> f64 {
    let usual = 1.0 / f64::from(fps().unwrap_or(1));
    if usec == FIXED_LENGTH || f64::from(usec) == (usual * 1e6).round() { usual } else { f64::from(usec) / 1e6 }
}

/// How much longer than the fixed step a frame is.
pub(crate) fn extra_seconds(usec: u32) -> f64 {
    seconds(usec) - seconds(FIXED_LENGTH)
}

pub(crate) fn has_vsync_disabled() -> bool {
    has_any(&["--disable-vsync"])
}

/// A game that is writing a movie must not be held to real time.
pub(crate) fn is_making_a_movie() -> bool {
    has_any(&["--write-movie"])
}

fn has_any(flags: &[&str]) -> bool {
    ENGINE_ARGUMENTS.iter().any(|argument| flags.iter().any(|flag| argument == flag))
}

/// Restarts a game that lacks `--fixed-fps` with that flag, in the same process. The editor's plugin adds the flag
/// itself. A game with a debugger, a test script or a time limit is left alone, because a restart would cut off the
/// debugger or change what the run does.
#[cfg(target_os = "linux")]
pub(crate) fn restart_with_fixed_step() {
    use std::os::unix::process::CommandExt;

    use godot::classes::{DisplayServer, Engine};
    use godot::prelude::*;

    let is_exempt = has_any(&[
        FLAG,
        "--write-movie",
        "--remote-debug",
        "--debug",
        "-d",
        "--script",
        "-s",
        "--quit-after",
        "--quit",
    ]);
    if is_exempt || !crate::startup::project_setting("replay/fixed_step").unwrap_or(true) {
        return;
    }
    let (display, engine) = (DisplayServer::singleton(), Engine::singleton());
    let rate = match display.screen_get_refresh_rate().round() as i32 {
        _ if display.get_name() == "headless" => engine.get_physics_ticks_per_second(),
        ..=0 => 60,
        rate => rate,
    };
    let fps = if engine.get_max_fps() > 0 { rate.min(engine.get_max_fps()) } else { rate };
    let mut arguments: Vec<_> = env::args_os().skip(1).collect();
    // The engine has changed to the project's folder, so a relative `--path` would now be wrong.
    if let Some(at) = ENGINE_ARGUMENTS.windows(2).position(|pair| pair[0] == "--path") {
        arguments[at + 1] = crate::startup::project_dir().into();
    }
    if let Ok(godot) = env::current_exe() {
        // It returns only if it fails, and the game then runs by the real clock.
        let _ = std::process::Command::new(godot).args([FLAG, &fps.to_string()]).args(arguments).exec();
    }
}
