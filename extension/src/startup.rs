//! Reads how the process was started, and applies its start-up settings.

use std::env;
use std::path::PathBuf;

use godot::classes::object::ConnectFlags;
use godot::classes::{DisplayServer, Os, ProjectSettings, SceneTree, Window};
use godot::prelude::*;
pub(crate) use theatre_engine::process::{project_dir, take_launch};
use theatre_schema::Launch;
use theatre_storage::settings::Settings;

const DEFAULT_PORT: u16 = 9077;

/// The user's own project, which holds `.theatre/`. An isolated game runs from a copy of it.
pub(crate) fn own_project(launch: Option<&Launch>) -> PathBuf {
    launch
        .and_then(|launch| launch.isolation.as_ref())
        .map_or_else(project_dir, |isolation| (&isolation.project).into())
}

/// Whether a game that the user started should listen and record. An exported game never does.
pub(crate) fn is_stage_wanted() -> bool {
    Os::singleton().has_feature("editor")
        && ProjectSettings::singleton().has_setting("autoload/StageRuntime")
        && project_setting("connection/auto_start").unwrap_or(true)
}

/// Whether a script of the game ran before the StageRuntime autoload loaded the extension.
pub(crate) fn have_scripts_run() -> bool {
    let settings = ProjectSettings::singleton();
    let names: Vec<_> = settings.get_property_list().iter_shared().map(|it| it.at("name").to_string()).collect();
    // The list is in the order of the settings, which is the order in which autoloads start.
    names.iter().find(|name| name.starts_with("autoload/")).is_some_and(|first| first != "autoload/StageRuntime")
        || settings.get_setting_with_override("application/run/main_loop_type").to_string() != "SceneTree"
}

/// Ends a launched game that must not run.
pub(crate) fn refuse(reason: &str) -> ! {
    eprintln!("ERROR: Theatre {reason}");
    // A normal exit during the engine's start would bury the message under the engine's own errors.
    Os::singleton().kill(std::process::id() as i32);
    std::process::exit(1)
}

pub(crate) fn preferred_port(settings: &Settings) -> u16 {
    let from_environment = env::var("THEATRE_PORT").ok().and_then(|port| port.trim().parse().ok());
    from_environment
        .or(settings.connection.port.map(u16::from))
        .or_else(|| project_setting("connection/port"))
        .unwrap_or(DEFAULT_PORT)
}

pub(crate) fn project_setting<T: FromGodot>(key: &str) -> Option<T> {
    ProjectSettings::singleton().get_setting(&format!("theatre/stage/{key}")).try_to().ok()
}

/// Gives the size that the root window is about to have. A headless launched game's window is resized to it, because it
/// would otherwise be 64 by 64 whatever the project says.
pub(crate) fn size_window(root: &Gd<Window>, launch: Option<&Launch>, headless: bool) -> Vector2i {
    let Some(launch) = launch.filter(|_| headless) else {
        return DisplayServer::singleton().window_get_size().coord_max(Vector2i::splat(64));
    };
    let size = launch_window_size(launch);
    let id = root.instance_id();
    let resize = move |_: &[&Variant]| Gd::<Window>::from_instance_id(id).set_size(size);
    root.clone().connect_flags("tree_entered", &Callable::from_fn("Theatre", resize), ConnectFlags::ONE_SHOT);
    size
}

pub(crate) fn launch_window_size(launch: &Launch) -> Vector2i {
    launch.window_size.map_or_else(usual_window_size, |size| Vector2i::new(size.width as i32, size.height as i32))
}

pub(crate) fn usual_window_size() -> Vector2i {
    let size = |x: &str, y: &str| {
        let setting =
            |name| ProjectSettings::singleton().get_setting_with_override(&format!("display/window/size/{name}"));
        Vector2i::new(setting(x).try_to().unwrap_or(0), setting(y).try_to().unwrap_or(0))
    };
    let chosen = size("window_width_override", "window_height_override");
    if chosen.x > 0 && chosen.y > 0 { chosen } else { size("viewport_width", "viewport_height") }
}

/// Gives the tree the project's own main loop script, which a launch replaces with its boot script.
pub(crate) fn restore_main_loop(tree: &Gd<SceneTree>) {
    let wanted = ProjectSettings::singleton().get_setting_with_override("application/run/main_loop_type").to_string();
    match crate::game_scripts::global_class(&wanted) {
        Some(script) if script.get_instance_base_type() == "SceneTree" => tree.clone().set_script(&script),
        _ if matches!(wanted.as_str(), "" | "SceneTree") => {}
        _ => godot_error!(
            "Theatre runs a plain SceneTree, since the main loop `{wanted}` is not a script that extends SceneTree."
        ),
    }
}
