//! The headless editor that the server starts, which has to be kept from rewriting `project.godot`.

use std::process;
use std::time::{Duration, Instant};

use godot::classes::{EditorInterface, GDExtensionManager, Os, ProjectSettings, Timer};
use godot::prelude::*;
use theatre_background::Link;
use theatre_engine::process::project_dir;
use theatre_schema::engine::Job;
use theatre_storage::state_dir::StateDir;
use theatre_storage::time::{editor_hang_timeout, read_env_seconds};

use crate::{open_editor, refresh, tree, watchdog};

const PLUGINS: &str = "editor_plugins/enabled";
const RESTORES_SCENES: &str = "interface/scene_tabs/restore_scenes_on_load";
const IDLE_TIMEOUT: Duration = Duration::from_secs(300);
const SHORT_IDLE_TIMEOUT: Duration = Duration::from_secs(10);
/// How long to wait for a request between frames, when the editor is idle and when it is scanning.
const IDLE_WAIT: Duration = Duration::from_millis(250);
const WORKING_WAIT: Duration = Duration::from_millis(2);

pub(crate) struct Headless {
    /// The project's editor plugins, which are hidden until the editor has started.
    plugins: Option<Variant>,
    /// The user's value of `RESTORES_SCENES`, which is turned off until the editor has started.
    restores_scenes: Option<Variant>,
    is_set_up: bool,
    last_request: Instant,
    idle_timeout: Duration,
}

impl Headless {
    /// Hides the project's plugins, because enabling one saves the project's settings and may change any file.
    pub fn begin(id: &str) -> Self {
        watchdog::start(id.into(), StateDir::of(&project_dir()), editor_hang_timeout(), exit);
        let mut settings = ProjectSettings::singleton();
        let plugins = Some(settings.get_setting(PLUGINS));
        settings.set_setting(PLUGINS, &Variant::nil());
        Self {
            plugins,
            restores_scenes: None,
            is_set_up: false,
            last_request: Instant::now(),
            idle_timeout: read_env_seconds("THEATRE_EDITOR_IDLE_SEC").unwrap_or_else(default_idle_timeout),
        }
    }

    pub fn is_ready(&self) -> bool {
        self.plugins.is_none()
    }

    /// Waits here and not in the engine's sleep, so that a request is served the moment it comes.
    pub fn next_job(&mut self, link: &Link, working: bool) -> Option<Job> {
        if !std::mem::replace(&mut self.is_set_up, true) {
            stop_saving();
            // The scenes that the user had open would run their scripts, and hold on to old resources.
            self.restores_scenes = swap_editor_setting(RESTORES_SCENES, &false.to_variant());
            watchdog::follow_imports(refresh::file_system().upcast());
        }
        if let Some(plugins) = self.plugins.take_if(|_| !working) {
            ProjectSettings::singleton().set_setting(PLUGINS, &plugins);
        }
        if let Some(user_setting) = self.restores_scenes.take_if(|_| !working) {
            swap_editor_setting(RESTORES_SCENES, &user_setting);
        }
        watchdog::set_scanning(working);
        // A script may still open a scene.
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
        self.idle_timeout = Duration::ZERO;
    }

    pub fn is_done(&self) -> bool {
        self.last_request.elapsed() >= self.idle_timeout
    }

    pub fn touch(&mut self) {
        self.last_request = Instant::now();
    }
}

/// On Windows an editor holds a copy of each extension's library, `~name.dll`. While it does, the user's own editor
/// cannot load that extension.
fn default_idle_timeout() -> Duration {
    let loaded = GDExtensionManager::singleton().get_loaded_extensions();
    let has_others = loaded.as_slice().iter().any(|path| !path.to_string().ends_with("/theatre.gdextension"));
    if cfg!(windows) && has_others { SHORT_IDLE_TIMEOUT } else { IDLE_TIMEOUT }
}

fn swap_editor_setting(name: &str, value: &Variant) -> Option<Variant> {
    let mut settings = EditorInterface::singleton().get_editor_settings()?;
    let former = settings.get_setting(name);
    settings.set_setting(name, value);
    Some(former)
}

/// The editor saves the project's settings and the user's layout on timers.
fn stop_saving() {
    let editor_node = EditorInterface::singleton().get_base_control().and_then(|base| base.get_parent());
    for owner in editor_node.into_iter().chain(open_editor::find_control("ProjectSettingsEditor")) {
        for mut timer in tree::children_of::<Timer>(&owner) {
            timer.set_paused(true);
        }
    }
}

/// Kills the process, because a normal exit would save this editor's settings over the user's.
pub(crate) fn exit() -> ! {
    Os::singleton().kill(process::id() as i32);
    process::exit(0)
}
