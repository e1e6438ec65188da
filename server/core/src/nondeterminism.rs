//! Finds the places in a project's code that may make two runs of it differ.

use std::collections::BTreeMap;

use theatre_gdscript::{Definition, Index, Node, Script, Syntax};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Source {
    Clock,
    Generator,
    AudioPosition,
    SavedData,
    /// A `Thread` or a worker task that a script starts.
    GameThread,
    Thread,
    Network,
    Http,
    Device,
    Program,
    /// A function of `Program` that is called by its name, which no replay is given.
    ProgramByName,
    ObjectId,
    EngineThread,
    Popup,
}

const POPUPS: &[&str] = &["OptionButton", "MenuButton", "PopupMenu"];

/// The engine's classes and members for each source. A member whose name is common has its singleton before it.
#[rustfmt::skip]
const ENGINE_NAMES: &[(Source, &[&str])] = &[
    (Source::Clock, &["get_ticks_msec", "get_ticks_usec", "get_unix_time_from_system", "get_datetime_dict_from_system", "get_time_dict_from_system"]),
    (Source::Generator, &["RandomNumberGenerator"]),
    (Source::AudioPosition, &["get_playback_position"]),
    (Source::GameThread, &["Thread", "WorkerThreadPool"]),
    (Source::Http, &["HTTPRequest", "HTTPClient", "request_completed"]),
    (Source::Network, &["StreamPeerTLS", "ENetConnection", "UPNP", "multiplayer_peer", "ENetMultiplayerPeer", "WebSocketMultiplayerPeer", "WebRTCMultiplayerPeer", "WebSocketPeer", "WebRTCPeerConnection", "StreamPeerTCP", "PacketPeerUDP", "TCPServer", "UDPServer"]),
    (Source::Device, &["get_image", "RenderingDevice", "capture_aabb", "capture_rect", "get_instance_transform", "AudioEffectCapture", "AudioEffectRecord", "VideoStreamPlayer", "CameraServer"]),
    (Source::Program, &["OS.execute", "execute_with_pipe", "create_process", "OS.get_environment", "generate_random_bytes"]),
    (Source::ObjectId, &["get_instance_id", "get_rid"]),
    (Source::EngineThread, &["load_threaded_request", "bake_navigation_mesh", "bake_navigation_polygon", "bake_from_source_geometry_data_async", "NoiseTexture2D", "NoiseTexture3D", "get_next_path_position", "map_get_path", "map_get_closest_point", "query_path"]),
    (Source::Popup, POPUPS),
];

/// The names that differ in C#, or that come from .NET.
#[rustfmt::skip]
const CSHARP_NAMES: &[(Source, &[&str])] = &[
    (Source::Clock, &["GetTicksMsec", "GetTicksUsec", "DateTime"]),
    (Source::Generator, &["Random"]),
    (Source::AudioPosition, &["GetPlaybackPosition"]),
    (Source::Thread, &["GodotThread", "ThreadPool", "LoadThreadedRequest"]),
    (Source::Http, &["HttpRequest", "HttpClient"]),
];

impl Source {
    /// Whether a replay repeats this source if the run's scripts were adapted.
    pub fn is_replayed(self) -> bool {
        matches!(self, Self::Clock | Self::Generator | Self::AudioPosition | Self::EngineThread)
    }

    /// Whether a replay repeats this source if the store also has the run's log of what it read from outside.
    pub fn is_read_from_outside(self) -> bool {
        matches!(self, Self::Http | Self::Program)
    }

    /// The start of a sentence that ends with a list of places.
    pub fn wording(self) -> &'static str {
        match self {
            Self::Clock => "The real clock is read in",
            Self::Generator => "A random generator, which needs a seed of its own, is made in",
            Self::AudioPosition => "A sound's position, which follows the real clock, is read in",
            Self::SavedData => "Saved data, which may have changed since the run began, is used in",
            Self::GameThread | Self::Thread => "A thread, which keeps its own time, is used in",
            Self::Network => "The network is used in",
            Self::Http => "An HTTP request is made in",
            Self::Device => "Data from the graphics card or another device is read in",
            Self::Program | Self::ProgramByName => "Another program or the operating system is asked for data in",
            Self::ObjectId => "An object's id, which differs from run to run, is used in",
            Self::EngineThread => {
                "Work that the engine does on a thread, such as a load or a navigation map, is used in"
            }
            Self::Popup => "A popup menu, which tells a click from a drag by the real clock, is used in",
        }
    }
}

/// Takes the path and the text of each script, scene and resource. Returns the first line of each source in each file.
pub fn find(files: &[(String, String)]) -> BTreeMap<(String, Source), usize> {
    let (index, mut found) = (Index::new(files.iter().cloned()), BTreeMap::new());
    let mut add = |path: &str, source, line| _ = found.entry((path.to_owned(), source)).or_insert(line);
    for (path, text) in files.iter().filter(|(path, _)| !path.ends_with(".gd")) {
        for (number, line) in (1..).zip(text.lines()) {
            if path.ends_with(".cs") {
                sources_in_csharp(line).for_each(|source| add(path, source, number));
            } else if line.starts_with("[node ") && POPUPS.iter().any(|it| line.contains(&format!(" type=\"{it}\""))) {
                add(path, Source::Popup, number);
            }
        }
    }
    for node in index.scripts().flat_map(Script::nodes) {
        if let Some(source) = source_at(node, &index) {
            add(node.script().file(), source, node.script().line_in_file(node.line()));
        }
    }
    found
}

fn source_named(table: &[(Source, &[&str])], name: &str) -> Option<Source> {
    table.iter().find(|(_, names)| names.contains(&name)).map(|(source, _)| *source)
}

fn source_at(node: Node, index: &Index) -> Option<Source> {
    match node.syntax() {
        Syntax::Literal(_) if names_a_program_function(node, index) == Some(true) => Some(Source::ProgramByName),
        Syntax::Literal(_) => node.as_string()?.starts_with("user://").then_some(Source::SavedData),
        Syntax::Class(class) => source_named(ENGINE_NAMES, class.base_names.first()?),
        // A variable's type says less than the line that creates its value.
        Syntax::Type if node.parent()?.as_variable().is_none() => source_named(ENGINE_NAMES, node.text()),
        // An engine class never follows a dot, and only the classes in the table start with a capital.
        Syntax::Member { name, .. } if name.starts_with(char::is_uppercase) => None,
        Syntax::Name(_) | Syntax::Member { .. } | Syntax::Call(_) => {
            let name = node.name()?;
            let of_os = || node.receiver().filter(|it| it.text() == "OS").map(|_| format!("OS.{name}"));
            let source = source_named(ENGINE_NAMES, name).or_else(|| source_named(ENGINE_NAMES, &of_os()?))?;
            match index.definition(node) {
                Definition::Engine => Some(source),
                Definition::Unknown => index.members_named(name).next().is_none().then_some(source),
                _ => None,
            }
        }
        _ => None,
    }
}

/// Whether the literal is the first argument of a call such as `OS.call("execute")`.
fn names_a_program_function(literal: Node, index: &Index) -> Option<bool> {
    let (call, name) = (literal.parent()?.as_call()?, literal.as_string()?);
    let is_by_name =
        matches!(call.name, "call" | "callv" | "call_deferred") && call.arguments.first() == Some(&literal);
    let source = source_named(ENGINE_NAMES, &name).or_else(|| source_named(ENGINE_NAMES, &format!("OS.{name}")));
    Some(is_by_name && source == Some(Source::Program) && index.members_named(&name).next().is_none())
}

/// Theatre has no parser for C#, so this looks at the words of a line outside its strings and its comment.
fn sources_in_csharp(line: &str) -> impl Iterator<Item = Source> {
    let code = line.split('"').step_by(2).collect::<Vec<_>>().join(" ");
    let words = code.split("//").next().unwrap_or_default().split(|it: char| !it.is_alphanumeric() && it != '_');
    let named = words.filter_map(|word| source_named(CSHARP_NAMES, word).or(source_named(ENGINE_NAMES, word)));
    Vec::from_iter(named.chain(line.contains("\"user://").then_some(Source::SavedData))).into_iter()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found(path: &str, text: &str) -> Vec<(Source, usize)> {
        find(&[(path.into(), text.into())]).into_iter().map(|((_, source), line)| (source, line)).collect()
    }

    #[test]
    fn code_counts_and_a_comment_or_a_type_does_not() {
        let script = "# HTTPRequest\nvar t: Thread\nfunc f():\n\tt = Thread.new()\n\tload('user://a')\n\tThread.new()";
        assert_eq!(found("a.gd", script), [(Source::SavedData, 5), (Source::GameThread, 4)]);
        let scene = format!("[gd_scene]\n[sub_resource type=\"GDScript\" id=\"s\"]\nscript/source = \"{script}\"\n");
        assert_eq!(found("a.tscn", &scene)[1], (Source::GameThread, 6));
        let menu = "[gd_scene]\n[node name=\"Mode\" type=\"OptionButton\"]";
        assert_eq!(found("a.tscn", menu), [(Source::Popup, 2)]);
        assert_eq!(found("a.cs", "// Thread\nPrint(\"Thread\");\nvar a = new Random();"), [(Source::Generator, 3)]);
    }

    #[test]
    fn a_name_of_the_users_does_not_count() {
        let script = "enum Mode { Random, Thread }\nfunc get_image(command, get_rid):\n\tcommand.execute(get_rid)\n\
                      \tcommand.get_image(Mode.Random, Mode.Thread)\n\tprint('Saved to user://')\n\tOS.execute('a', [])";
        assert_eq!(found("a.gd", script), [(Source::Program, 6)]);
        assert_eq!(found("a.tscn", "[gd_scene]\n[node name=\"PopupMenu\" type=\"Panel\"]"), []);
    }
}
