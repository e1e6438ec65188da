//! The editor that the server starts. Left to itself it would rewrite `project.godot`.

use std::time::{Duration, Instant};
use std::{env, process};

use godot::classes::{EditorInterface, Os, ProjectSettings, Timer};
use godot::prelude::*;
use theatre_background::Link;
use theatre_schema::engine::Job;

use crate::open_editor;

const PLUGINS: &str = "editor_plugins/enabled";
const IDLE_LIFE: Duration = Duration::from_secs(300);
/// Between two frames, when the editor has nothing to do and when it has.
const IDLE_WAIT: Duration = Duration::from_millis(250);
const WORKING_WAIT: Duration = Duration::from_millis(2);

pub(crate) struct Headless {
    /// The project's editor plugins, which are hidden until the editor has started.
    plugins: Option<Variant>,
    disarmed: bool,
    last_request: Instant,
    idle_life: Duration,
}

impl Headless {
    /// Enabling a plugin saves the project's settings, and a plugin may change any file.
    pub fn begin() -> Self {
        let mut settings = ProjectSettings::singleton();
        let plugins = Some(settings.get_setting(PLUGINS));
        settings.set_setting(PLUGINS, &Variant::nil());
        let idle_life = env::var("THEATRE_EDITOR_IDLE_SEC").ok().and_then(|seconds| seconds.trim().parse().ok());
        let idle_life = idle_life.map_or(IDLE_LIFE, Duration::from_secs).max(Duration::from_secs(1));
        Self { plugins, disarmed: false, last_request: Instant::now(), idle_life }
    }

    pub fn is_ready(&self) -> bool {
        self.plugins.is_none()
    }

    /// Waits here and not in the engine's sleep, so that a request is served the moment it comes.
    pub fn next_job(&mut self, link: &Link, working: bool) -> Option<Job> {
        if !std::mem::replace(&mut self.disarmed, true) {
            stop_saving();
        }
        if let Some(plugins) = self.plugins.take_if(|_| !working) {
            ProjectSettings::singleton().set_setting(PLUGINS, &plugins);
        }
        // The editor opens the scenes that the user had open, which would hold on to old resources.
        let mut editor = EditorInterface::singleton();
        if !working && editor.get_edited_scene_root().is_some() {
            editor.close_scene();
            return None;
        }
        if working {
            self.touch();
        }
        Os::singleton().set_low_processor_usage_mode_sleep_usec(1);
        link.inbox.recv_timeout(if working { WORKING_WAIT } else { IDLE_WAIT }).ok()
    }

    pub fn dismiss(&mut self) {
        self.idle_life = Duration::ZERO;
    }

    pub fn is_done(&self) -> bool {
        self.last_request.elapsed() >= self.idle_life
    }

    pub fn touch(&mut self) {
        self.last_request = Instant::now();
    }
}

/// The editor saves the project's settings and the user's layout on timers.
fn stop_saving() {
    let editor_node = EditorInterface::singleton().get_base_control().and_then(|base| base.get_parent());
    for owner in editor_node.into_iter().chain(open_editor::part("ProjectSettingsEditor")) {
        for mut timer in owner.get_children().iter_shared().filter_map(|child| child.try_cast::<Timer>().ok()) {
            timer.set_paused(true);
        }
    }
}

/// An orderly exit would save this editor's settings over the user's.
pub(crate) fn exit() -> ! {
    Os::singleton().kill(process::id() as i32);
    process::exit(0)
}
