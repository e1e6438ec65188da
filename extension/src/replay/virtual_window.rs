//! The window and the screen that a headless game's scripts are told about, if Theatre has launched it.
//!
//! `DisplayServer.get_name()` still answers "headless". A game asks that to run as a dedicated server or to avoid the
//! graphics card, and would break if it got another answer.

use godot::classes::display_server::{WindowFlags, WindowMode};
use godot::classes::{DisplayServer, ProjectSettings};
use godot::obj::EngineEnum;
use godot::prelude::*;
use rustc_hash::FxHashMap;
use theatre_schema::Launch;

use super::tape::is_playing_undrawn_run;
use crate::globals::{Guard, SHARED};
use crate::{paths, startup};

const SCREEN_SIZE: Vector2i = Vector2i::new(1920, 1080);
/// The project settings that give a window's first flags, each with the value that sets the flag.
const FLAG_SETTINGS: [(WindowFlags, &str, bool); 3] = [
    (WindowFlags::RESIZE_DISABLED, "size/resizable", false),
    (WindowFlags::BORDERLESS, "size/borderless", true),
    (WindowFlags::ALWAYS_ON_TOP, "size/always_on_top", true),
];

#[derive(Default)]
pub(super) struct VirtualWindow {
    exists: bool,
    /// The size until the root window is in the tree.
    first_size: Vector2i,
    /// The size that the game has asked for. A window reports a new size to the engine only before the next frame.
    requested_size: Option<Vector2i>,
    pub(super) mode: i64,
    pub(super) vsync_mode: i64,
    pub(super) flags: FxHashMap<i64, bool>,
}

fn window() -> Guard<VirtualWindow> {
    SHARED.virtual_window.lock()
}

pub(super) fn open(launch: Option<&Launch>) {
    let is_headless = DisplayServer::singleton().get_name() == "headless";
    let Some(launch) = launch.filter(|launch| is_headless && launch.has_virtual_screen()) else { return };
    let setting =
        |name: &str| ProjectSettings::singleton().get_setting_with_override(&format!("display/window/{name}"));
    let flag =
        |(flag, name, value): (WindowFlags, &str, bool)| (flag.ord().into(), setting(name).booleanize() == value);
    *window() = VirtualWindow {
        exists: true,
        first_size: startup::launch_window_size(launch),
        requested_size: None,
        mode: setting("size/mode").try_to().unwrap_or(0),
        vsync_mode: setting("vsync/vsync_mode").try_to().unwrap_or(0),
        flags: FLAG_SETTINGS.into_iter().map(flag).collect(),
    };
}

/// A replay has no virtual window while it plays the tape of a run that was never drawn.
pub(super) fn is_in_use() -> bool {
    let exists = window().exists;
    exists && !is_playing_undrawn_run()
}

/// Returns `None` if there is no virtual window.
pub(super) fn with<T>(work: impl FnOnce(&mut VirtualWindow) -> T) -> Option<T> {
    let mut window = window();
    window.exists.then(|| work(&mut window))
}

pub(super) fn take_requested_size() -> Option<Vector2i> {
    window().requested_size.take()
}

impl VirtualWindow {
    pub(super) fn size(&self) -> Vector2i {
        let root = || paths::root_window().filter(|root| root.is_inside_tree());
        self.requested_size.or_else(|| Some(root()?.get_size())).unwrap_or(self.first_size)
    }

    pub(super) fn resize(&mut self, size: Vector2i) {
        if !self.fills_screen() {
            self.requested_size = Some(size.coord_max(Vector2i::ONE));
        }
    }

    /// The window keeps its size in every mode, so the screen is as large as a window that fills it.
    pub(super) fn screen_size(&self) -> Vector2i {
        if self.fills_screen() { self.size() } else { self.size().coord_max(SCREEN_SIZE) }
    }

    fn fills_screen(&self) -> bool {
        [WindowMode::FULLSCREEN, WindowMode::EXCLUSIVE_FULLSCREEN].iter().any(|mode| i64::from(mode.ord()) == self.mode)
    }
}
