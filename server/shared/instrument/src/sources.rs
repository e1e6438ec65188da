//! The sources of the tape: the engine's functions and properties whose values differ from one run to the next, or
//! between a game with a window and a headless one.

use self::Owner::{Object, Singleton};
use crate::resolver::Member;

pub const TICKS_MSEC: u32 = id("Time", "get_ticks_msec");
pub const TICKS_USEC: u32 = id("Time", "get_ticks_usec");
pub const PROCESS_ID: u32 = id("OS", "get_process_id");
pub const UNIX_TIME: u32 = id("Time", "get_unix_time_from_system");
/// The number that `load_threaded_get_status` puts into the array that it is given.
pub const LOAD_PROGRESS: u32 = id(LOAD_PROGRESS_NAME.0, LOAD_PROGRESS_NAME.1);
const LOAD_PROGRESS_NAME: (&str, &str) = ("ResourceLoader", "load_threaded_get_status(progress)");
pub const CLIPBOARD: u32 = id("DisplayServer", "clipboard_get");

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Owner {
    Singleton(&'static str),
    Object(Member),
}

/// The sources with these names are properties, and all others are functions.
pub(crate) const PROPERTIES: [&str; 2] = ["mouse_mode", "playing"];

const PLAYERS: &[&str] =
    &["AudioStreamPlayer", "AudioStreamPlayer2D", "AudioStreamPlayer3D", "AudioStreamPlayback", "VideoStreamPlayer"];

/// Each row has an owner, a result type and the names. The type is the end of a `read_` function's name, or an enum.
#[rustfmt::skip]
pub(crate) const SOURCES: &[(Owner, &str, &[&str])] = &[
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
    (Singleton("Input"), "Input.MouseMode", &["get_mouse_mode", "mouse_mode"]),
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
    // The call that takes the result of such work waits for it, so a replay can safely report the work as done.
    (Singleton("ResourceLoader"), "ResourceLoader.ThreadLoadStatus", &["load_threaded_get_status"]),
    (Singleton("WorkerThreadPool"), "bool", &["is_task_completed", "is_group_task_completed"]),
    (Object(Member::shared(&["Thread"])), "bool", &["is_alive"]),
    (Object(Member::unique(&["CanvasItem"])), "vector2", &["get_global_mouse_position", "get_local_mouse_position"]),
    (Object(Member::unique(&["Viewport"])), "vector2", &["get_mouse_position"]),
    (Object(Member::unique(&["AudioEffectSpectrumAnalyzerInstance"])), "vector2", &["get_magnitude_for_frequency_range"]),
    (Object(Member::unique(PLAYERS)), "float", &["get_playback_position"]),
    (Object(Member::unique(&["AudioStreamGeneratorPlayback", "AudioEffectCapture"])), "int", &["get_frames_available"]),
    (Object(Member::unique(&["AudioStreamPlaybackPolyphonic"])), "bool", &["is_stream_playing"]),
    (Object(Member::unique(&["VisibleOnScreenNotifier2D", "VisibleOnScreenNotifier3D"])), "bool", &["is_on_screen"]),
    (Object(Member::shared(PLAYERS)), "bool", &["playing", "is_playing"]),
    (Object(Member::shared(&["Window"])), "bool", &["has_focus"]),
];

const SOUND_WORDS: &[&str] = &["sound", "audio", "music", "sfx", "voice", "stream", "noise", "song"];

/// Earlier releases recorded these members only if the receiver's text had one of the words. The ids of those readings
/// have no owner. This table is used only to replay their tapes.
pub(crate) const OLD_TAPE_SOURCES: [(&str, &[&str]); 4] = [
    ("playing", SOUND_WORDS),
    ("is_playing", SOUND_WORDS),
    ("is_alive", &["thread"]),
    ("has_focus", &["window", "root"]),
];

impl Owner {
    /// The name that goes into a source's id.
    pub(crate) fn name(self) -> &'static str {
        match self {
            Singleton(name) => name,
            Object(member) if member.is_name_shared => member.classes[0],
            Object(_) => "",
        }
    }
}

/// A source's id is its FNV-1a hash, cut to fit three bytes of a varint. Tapes store it, so it must never change.
pub(crate) const fn id(owner: &str, name: &str) -> u32 {
    const fn fold(mut hash: u32, mut bytes: &[u8]) -> u32 {
        while let [first, rest @ ..] = bytes {
            (hash, bytes) = ((hash ^ *first as u32).wrapping_mul(16_777_619), rest);
        }
        hash
    }
    fold(fold(2_166_136_261, owner.as_bytes()), name.as_bytes()) >> 11
}

fn all() -> impl Iterator<Item = (Owner, &'static str)> {
    SOURCES.iter().flat_map(|(owner, _, names)| names.iter().map(|name| (*owner, *name)))
}

/// The source's name, such as `Time.get_ticks_msec`.
pub fn name_of(source: u32) -> Option<String> {
    let names = all().map(|(owner, name)| (owner.name(), name)).chain(OLD_TAPE_SOURCES.map(|(name, _)| ("", name)));
    let (owner, name) = names.chain([LOAD_PROGRESS_NAME]).find(|(owner, name)| id(owner, name) == source)?;
    Some(if owner.is_empty() { name.into() } else { format!("{owner}.{name}") })
}

/// Whether only an earlier release records this source. To replay such a tape, set `Passes::plays_old_tape`.
pub fn is_old_tape_source(source: u32) -> bool {
    OLD_TAPE_SOURCES.iter().any(|(name, _)| id("", name) == source)
}

/// Whether the source is a member of an object. An earlier release may have left all its readings off a tape.
pub fn is_of_object(source: u32) -> bool {
    all().any(|(owner, name)| matches!(owner, Object(_)) && id(owner.name(), name) == source)
}
