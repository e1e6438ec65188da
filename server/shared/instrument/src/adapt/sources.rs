//! The engine's answers that differ from one run to the next, or between a window and none.

use self::Asked::{Condition, Method, Property, Singleton};

pub const TICKS_MSEC: u32 = id("Time", "get_ticks_msec");
pub const TICKS_USEC: u32 = id("Time", "get_ticks_usec");
pub const PROCESS_ID: u32 = id("OS", "get_process_id");
pub const UNIX_TIME: u32 = id("Time", "get_unix_time_from_system");
pub const CLIPBOARD: u32 = id("DisplayServer", "clipboard_get");

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Asked {
    /// As a method of this singleton.
    Singleton(&'static str),
    /// As a property of it.
    Property(&'static str),
    /// As a method of anything, unless the project has one of that name.
    Method,
    /// Of something whose text has one of these words. Other classes have such a member too, so it
    /// counts only where nothing but its truth matters.
    Condition(&'static [&'static str]),
}

/// The end of a `read_` function's name, or else an enum.
pub(super) type Gives = &'static str;

const SOUNDS: &[&str] = &["sound", "audio", "music", "sfx", "voice", "stream", "noise", "song"];

#[rustfmt::skip]
pub(super) const SOURCES: &[(Asked, Gives, &[&str])] = &[
    (Singleton("Time"), "int", &["get_ticks_msec", "get_ticks_usec"]),
    (Singleton("Time"), "float", &["get_unix_time_from_system"]),
    (Singleton("Time"), "dictionary", &["get_date_dict_from_system", "get_datetime_dict_from_system", "get_time_dict_from_system", "get_time_zone_from_system"]),
    (Singleton("Time"), "string", &["get_date_string_from_system", "get_datetime_string_from_system", "get_time_string_from_system"]),
    (Singleton("Engine"), "float", &["get_frames_per_second"]),
    (Singleton("Engine"), "int", &["get_frames_drawn"]),
    (Singleton("Performance"), "float", &["get_monitor"]),
    (Singleton("OS"), "int", &["get_static_memory_usage", "get_static_memory_peak_usage", "get_process_id"]),
    (Singleton("OS"), "dictionary", &["get_memory_info"]),
    (Singleton("AudioServer"), "float", &["get_time_since_last_mix", "get_time_to_next_mix", "get_output_latency", "get_bus_peak_volume_left_db", "get_bus_peak_volume_right_db"]),
    (Singleton("Input"), "Input.MouseMode", &["get_mouse_mode"]),
    (Property("Input"), "Input.MouseMode", &["mouse_mode"]),
    (Singleton("Input"), "vector2", &["get_last_mouse_velocity", "get_last_mouse_screen_velocity"]),
    (Singleton("Input"), "string", &["get_joy_name", "get_joy_guid"]),
    (Singleton("Input"), "bool", &["is_joy_known"]),
    (Singleton("Input"), "ints", &["get_connected_joypads"]),
    (Singleton("DisplayServer"), "vector2i", &["window_get_size", "window_get_size_with_decorations", "window_get_position", "window_get_position_with_decorations", "window_get_min_size", "window_get_max_size", "screen_get_size", "screen_get_position", "mouse_get_position"]),
    (Singleton("DisplayServer"), "rect2i", &["screen_get_usable_rect", "get_display_safe_area"]),
    (Singleton("DisplayServer"), "int", &["screen_get_dpi", "get_screen_count", "get_primary_screen", "window_get_current_screen"]),
    (Singleton("DisplayServer"), "float", &["screen_get_scale", "screen_get_max_scale", "screen_get_refresh_rate"]),
    (Singleton("DisplayServer"), "bool", &["window_is_focused", "window_get_flag", "is_touchscreen_available", "is_dark_mode", "is_dark_mode_supported", "has_feature"]),
    (Singleton("DisplayServer"), "string", &["get_name", "clipboard_get"]),
    (Singleton("DisplayServer"), "DisplayServer.WindowMode", &["window_get_mode"]),
    (Singleton("DisplayServer"), "DisplayServer.VSyncMode", &["window_get_vsync_mode"]),
    (Singleton("DisplayServer"), "DisplayServer.MouseMode", &["mouse_get_mode"]),
    (Singleton("DisplayServer"), "Key", &["keyboard_get_keycode_from_physical", "keyboard_get_label_from_physical"]),
    (Singleton("RenderingServer"), "string", &["get_current_rendering_method", "get_current_rendering_driver_name", "get_video_adapter_name", "get_video_adapter_vendor", "get_video_adapter_api_version"]),
    (Singleton("RenderingServer"), "int", &["get_rendering_info", "viewport_get_render_info"]),
    (Singleton("RenderingServer"), "float", &["viewport_get_measured_render_time_cpu", "viewport_get_measured_render_time_gpu", "get_frame_setup_time_cpu"]),
    // Whatever takes the result of such work waits for it, so a replay may be told that it is done.
    (Singleton("ResourceLoader"), "ResourceLoader.ThreadLoadStatus", &["load_threaded_get_status"]),
    (Singleton("WorkerThreadPool"), "bool", &["is_task_completed", "is_group_task_completed"]),
    (Condition(&["thread"]), "bool", &["is_alive"]),
    (Method, "vector2", &["get_global_mouse_position", "get_local_mouse_position", "get_mouse_position", "get_magnitude_for_frequency_range"]),
    (Method, "float", &["get_playback_position"]),
    (Method, "int", &["get_frames_available"]),
    (Method, "bool", &["is_on_screen"]),
    (Condition(SOUNDS), "bool", &["playing", "is_playing"]),
    (Condition(&["window", "root"]), "bool", &["has_focus"]),
];

impl Asked {
    pub(super) fn owner(self) -> &'static str {
        match self {
            Singleton(owner) | Property(owner) => owner,
            Method | Condition(_) => "",
        }
    }
}

/// Tapes hold these, so the way to work one out never changes. It is FNV-1a, cut to three bytes of a varint.
pub(super) const fn id(owner: &str, name: &str) -> u32 {
    const fn fold(mut hash: u32, mut bytes: &[u8]) -> u32 {
        while let [first, rest @ ..] = bytes {
            (hash, bytes) = ((hash ^ *first as u32).wrapping_mul(16_777_619), rest);
        }
        hash
    }
    fold(fold(2_166_136_261, owner.as_bytes()), name.as_bytes()) >> 11
}

/// As a script would write it.
pub fn name_of(source: u32) -> Option<String> {
    let mut all = SOURCES.iter().flat_map(|(asked, _, names)| names.iter().map(|name| (asked.owner(), *name)));
    let (owner, name) = all.find(|(owner, name)| id(owner, name) == source)?;
    Some(if owner.is_empty() { name.into() } else { format!("{owner}.{name}") })
}
