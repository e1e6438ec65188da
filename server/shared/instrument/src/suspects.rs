//! The places in a script that may make two runs of it differ.

use crate::adapt::{Script, ScriptText, scripts_in};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Suspect {
    Clock,
    Generator,
    AudioPosition,
    SavedData,
    Thread,
    Network,
    Picture,
    Program,
    Identity,
    Navigation,
    Popup,
}

const POPUPS: &[&str] = &["OptionButton", "MenuButton", "PopupMenu"];

#[rustfmt::skip]
const WORDS: &[(Suspect, &[&str])] = &[
    (Suspect::Clock, &["get_ticks_msec", "get_ticks_usec", "get_unix_time_from_system", "get_datetime_dict_from_system", "get_time_dict_from_system", "GetTicksMsec", "GetTicksUsec", "DateTime"]),
    (Suspect::Generator, &["RandomNumberGenerator", "Random"]),
    (Suspect::AudioPosition, &["get_playback_position", "GetPlaybackPosition"]),
    (Suspect::Thread, &["Thread", "WorkerThreadPool", "load_threaded_request", "bake_navigation_mesh", "bake_navigation_polygon", "bake_from_source_geometry_data_async", "NoiseTexture2D", "NoiseTexture3D", "GodotThread", "ThreadPool", "LoadThreadedRequest"]),
    (Suspect::Network, &["HTTPRequest", "HTTPClient", "HttpRequest", "HttpClient", "StreamPeerTLS", "ENetConnection", "UPNP", "multiplayer_peer", "request_completed", "ENetMultiplayerPeer", "WebSocketMultiplayerPeer", "WebRTCMultiplayerPeer", "WebSocketPeer", "WebRTCPeerConnection", "StreamPeerTCP", "PacketPeerUDP", "TCPServer", "UDPServer"]),
    (Suspect::Picture, &["get_image", "RenderingDevice", "capture_aabb", "capture_rect", "get_instance_transform", "AudioEffectCapture", "AudioEffectRecord", "VideoStreamPlayer", "CameraServer"]),
    (Suspect::Program, &["execute", "execute_with_pipe", "create_process", "get_environment", "generate_random_bytes"]),
    (Suspect::Identity, &["get_instance_id", "get_rid"]),
    (Suspect::Navigation, &["get_next_path_position", "map_get_path", "map_get_closest_point", "query_path"]),
    (Suspect::Popup, POPUPS),
];

impl Suspect {
    /// Whether a run whose scripts were adapted has it on its tape.
    pub fn is_taped(self) -> bool {
        matches!(self, Self::Clock | Self::Generator | Self::AudioPosition)
    }

    /// It goes before a list of places.
    pub fn wording(self) -> &'static str {
        match self {
            Self::Clock => "The real clock is read in",
            Self::Generator => "A random generator, which needs a seed of its own, is made in",
            Self::AudioPosition => "A sound's position, which follows the real clock, is read in",
            Self::SavedData => "Saved data, which may have changed since the run began, is used in",
            Self::Thread => "A thread, which keeps its own time, is used in",
            Self::Network => "The network is used in",
            Self::Picture => "What only a graphics card or a device can give is read in",
            Self::Program => "Another program or the system is asked in",
            Self::Identity => "An object's id, which differs from run to run, is used in",
            Self::Navigation => "Navigation, whose map the engine builds on a thread, is used in",
            Self::Popup => "A popup menu, which tells a click from a drag by the real clock, is used in",
        }
    }
}

/// The first line of each kind. In a scene, that is the line of the scene's file.
pub fn suspects_in(path: &str, text: &str) -> Vec<(Suspect, usize)> {
    let scripts = if path.ends_with(".cs") { vec![ScriptText::of_file(path, text)] } else { scripts_in(path, text) };
    let is_popup = |line: &str| line.starts_with("[node") && line.split('"').any(|word| POPUPS.contains(&word));
    let mut found = Vec::from_iter(text.lines().position(is_popup).map(|index| (Suspect::Popup, index + 1)));
    for held in scripts {
        let script = Script::new(&held.source);
        for (at, token) in script.tokens.iter().enumerate() {
            // A variable's type says less than the line that makes its value.
            let is_type = at > 2 && script.tokens[at - 1].text == ":" && script.tokens[at - 3].text == "var";
            let named = WORDS.iter().find(|(_, words)| !is_type && words.contains(&token.text)).map(|(kind, _)| *kind);
            let kind = if token.text.contains("user://") { Some(Suspect::SavedData) } else { named };
            if let Some(kind) = kind.filter(|kind| found.iter().all(|(known, _)| known != kind)) {
                found.push((kind, held.line_in_file(token.line)));
            }
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn code_is_suspect_and_a_comment_or_a_type_is_not() {
        let script = "# HTTPRequest\nvar t: Thread\nfunc f():\n\tt = Thread.new()\n\tload('user://a')\n\tThread.new()";
        assert_eq!(suspects_in("a.gd", script), [(Suspect::Thread, 4), (Suspect::SavedData, 5)]);
        let scene = format!("[gd_scene]\n[sub_resource type=\"GDScript\" id=\"s\"]\nscript/source = \"{script}\"\n");
        assert_eq!(suspects_in("a.tscn", &scene)[0], (Suspect::Thread, 6));
        let menu = "[gd_scene]\n[node name=\"Mode\" type=\"OptionButton\"]";
        assert_eq!(suspects_in("a.tscn", menu), [(Suspect::Popup, 2)]);
    }
}
