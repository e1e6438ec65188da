//! Works out the limit that the game's settings put on its frame rate. With `--fixed-fps`, the engine ignores them.

use std::sync::atomic::Ordering::Relaxed;

use godot::classes::display_server::VSyncMode;
use godot::classes::{DisplayServer, Engine, Os, ProjectSettings};
use godot::obj::EngineEnum;
use godot::prelude::*;
use theatre_schema::Launch;

use crate::fixed_step;
use crate::globals::SHARED;

/// The rate of the display if it is unknown.
const COMMON_REFRESH_RATE: u32 = 60;

pub(super) struct FrameLimit {
    windowed: bool,
    is_launched: bool,
    /// The time between frames that a launch has asked for with `fps`.
    requested_period: Option<f64>,
    /// The time between frames that stands in for vsync, where there is no window or the driver has no vsync.
    display_period: f64,
    has_real_vsync: bool,
    /// Whether Theatre has turned vsync on. A launch starts without it, so that steps run at full speed.
    has_restored_vsync: bool,
    is_running: bool,
}

impl FrameLimit {
    pub(super) fn new(fps: u32, launch: Option<&Launch>, windowed: bool) -> Self {
        let setting = |name: &str| ProjectSettings::singleton().get_setting_with_override(name).try_to::<i32>().ok();
        let is_vsync_off = launch.is_none() && fixed_step::has_vsync_disabled();
        let vsync = setting("display/window/vsync/vsync_mode").unwrap_or(VSyncMode::ENABLED.ord());
        // A script that has already set the mode takes precedence.
        _ = SHARED.wanted_vsync.compare_exchange(-1, if is_vsync_off { 0 } else { vsync }, Relaxed, Relaxed);
        // The fixed step is the display's rate unless the project's limit is lower, and the game may lift that limit.
        let is_limited = setting("application/run/max_fps") == Some(fps as i32);
        Self {
            windowed,
            is_launched: launch.is_some(),
            requested_period: launch.filter(|it| !it.is_hidden()).and_then(|it| it.fps).map(|it| 1.0 / f64::from(it)),
            display_period: 1.0 / f64::from(if is_limited { fps.max(COMMON_REFRESH_RATE) } else { fps }),
            has_real_vsync: false,
            has_restored_vsync: false,
            is_running: false,
        }
    }

    /// The least number of seconds from the start of one frame to that of the next. Real vsync is no part of it,
    /// because the driver does that waiting.
    pub(super) fn period(&mut self) -> f64 {
        let (display, os) = (DisplayServer::singleton(), Os::singleton());
        self.has_real_vsync |= self.windowed && display.window_get_vsync_mode() != VSyncMode::DISABLED;
        let max_fps = Engine::singleton().get_max_fps();
        let imitates_vsync =
            max_fps == 0 && !self.has_real_vsync && matches!(wanted_vsync(), VSyncMode::ENABLED | VSyncMode::ADAPTIVE);
        let held = self.requested_period.or(imitates_vsync.then_some(self.display_period));
        let limited = (max_fps > 0).then(|| 1.0 / f64::from(max_fps));
        let rests = os.is_in_low_processor_usage_mode() || held.is_none() && !display.window_can_draw();
        let rested = rests.then(|| f64::from(os.get_low_processor_usage_mode_sleep_usec()) / 1e6);
        [held, limited, rested].into_iter().flatten().fold(0.0, f64::max)
    }

    /// Gives a launched game's window its vsync while it runs in real time.
    pub(super) fn set_running(&mut self, is_running: bool) {
        if std::mem::replace(&mut self.is_running, is_running) == is_running || !self.is_launched || !self.windowed {
            return;
        }
        let mut display = DisplayServer::singleton();
        let is_off = display.window_get_vsync_mode() == VSyncMode::DISABLED;
        if is_running && is_off && wanted_vsync() != VSyncMode::DISABLED {
            self.has_restored_vsync = true;
            display.window_set_vsync_mode(wanted_vsync());
        } else if !is_running && std::mem::take(&mut self.has_restored_vsync) {
            display.window_set_vsync_mode(VSyncMode::DISABLED);
        }
    }
}

fn wanted_vsync() -> VSyncMode {
    VSyncMode::try_from_ord(SHARED.wanted_vsync.load(Relaxed)).unwrap_or(VSyncMode::ENABLED)
}

/// Adapted scripts report to this class the vsync mode that they set, because the engine forgets a mode that it cannot
/// apply.
#[derive(GodotClass)]
#[class(no_init, base = Object)]
struct TheatrePace;

#[godot_api]
impl TheatrePace {
    #[func]
    fn vsync(mode: Variant) -> i32 {
        let mode = mode.try_to_relaxed().unwrap_or(0);
        SHARED.wanted_vsync.store(mode, Relaxed);
        mode
    }
}
