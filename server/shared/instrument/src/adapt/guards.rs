//! Guards on the calls by which a script reaches outside an isolated game. They are all that holds such a game
//! where the system cannot, and elsewhere they give a blocked call its name and its exact frame.

use super::accesses::{Access, Script};
use super::{Adapter, Edit, wrap};

use self::Argument::{Host, Mode, Name, OpenedPath, Path, Port, UdpHost, UdpPort, Url};

/// The extension's class.
const GUARD: &str = "TheatreGuard";

/// Which kinds of call get a guard.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Guards {
    pub files: bool,
    pub network: bool,
    pub programs: bool,
}

impl Guards {
    /// Whether the game is hidden and the system does not hold it, so that no script may run without its guards.
    pub fn are_only_barrier(self) -> bool {
        self.programs && self.files
    }
}

/// What a guarded argument is.
#[derive(Clone, Copy, PartialEq)]
pub enum Argument {
    /// A file or folder that the call changes.
    Path,
    /// A file that the call opens, and changes if its `Mode` is one for writing.
    OpenedPath,
    Mode,
    Url,
    /// The host of a TCP connection.
    Host,
    UdpHost,
    UdpPort,
    /// A host that the call only looks up.
    Name,
    /// The port that a server is to listen on.
    Port,
}

/// The functions of `OS` that start a program or act on another process.
const PROGRAM_CALLS: [&str; 10] = [
    "shell_open",
    "shell_show_in_file_manager",
    "open_with_program",
    "execute",
    "execute_with_pipe",
    "create_process",
    "create_instance",
    "set_restart_on_exit",
    "kill",
    "move_to_trash",
];

/// A class, some of its functions, and the arguments of theirs that are guarded.
type Guarded = (&'static str, &'static [&'static str], &'static [(usize, Argument)]);

#[rustfmt::skip]
const STATIC_CALLS: &[Guarded] = &[
    ("FileAccess", &["open", "open_compressed", "open_encrypted", "open_encrypted_with_pass"], &[(0, OpenedPath), (1, Mode)]),
    ("FileAccess", &["set_unix_permissions", "set_hidden_attribute", "set_read_only_attribute"], &[(0, Path)]),
    ("DirAccess", &["make_dir_absolute", "make_dir_recursive_absolute", "remove_absolute"], &[(0, Path)]),
    ("DirAccess", &["rename_absolute"], &[(0, Path), (1, Path)]),
    ("DirAccess", &["copy_absolute"], &[(1, Path)]),
    ("ResourceSaver", &["save"], &[(1, Path)]),
    ("ProjectSettings", &["save_custom"], &[(0, Path)]),
    ("OS", &["move_to_trash"], &[(0, Path)]),
    ("IP", &["resolve_hostname", "resolve_hostname_addresses", "resolve_hostname_queue_item"], &[(0, Name)]),
];

#[rustfmt::skip]
const METHODS: &[Guarded] = &[
    ("DirAccess", &["make_dir", "make_dir_recursive", "remove"], &[(0, Path)]),
    ("DirAccess", &["rename", "create_link"], &[(0, Path), (1, Path)]),
    ("DirAccess", &["copy"], &[(1, Path)]),
    ("ConfigFile", &["save", "save_encrypted", "save_encrypted_pass"], &[(0, Path)]),
    ("Image", &["save_png", "save_jpg", "save_webp", "save_exr", "save_dds"], &[(0, Path)]),
    ("AudioStreamWAV", &["save_to_wav"], &[(0, Path)]),
    ("ZIPPacker", &["open"], &[(0, Path)]),
    ("PCKPacker", &["pck_start"], &[(0, Path)]),
    ("HTTPRequest", &["request", "request_raw"], &[(0, Url)]),
    ("WebSocketPeer", &["connect_to_url"], &[(0, Url)]),
    ("WebSocketMultiplayerPeer", &["create_client"], &[(0, Url)]),
    ("WebSocketMultiplayerPeer", &["create_server"], &[(0, Port)]),
    ("ENetMultiplayerPeer", &["create_client"], &[(0, UdpHost), (1, UdpPort)]),
    ("ENetMultiplayerPeer", &["create_server"], &[(0, Port)]),
    ("ENetConnection", &["connect_to_host", "socket_send"], &[(0, UdpHost), (1, UdpPort)]),
    ("ENetConnection", &["create_host_bound"], &[(1, Port)]),
    ("HTTPClient", &["connect_to_host"], &[(0, Host)]),
    ("StreamPeerTCP", &["connect_to_host"], &[(0, Host)]),
    ("PacketPeerUDP", &["connect_to_host", "set_dest_address"], &[(0, UdpHost), (1, UdpPort)]),
    ("PacketPeerUDP", &["bind"], &[(0, Port)]),
    ("TCPServer", &["listen"], &[(0, Port)]),
    ("UDPServer", &["listen"], &[(0, Port)]),
];

/// So many classes have these methods that a call gets a guard only in a script that names the class.
const COMMON_METHODS: [&str; 7] = ["remove", "rename", "copy", "save", "open", "bind", "listen"];

pub(super) fn names() -> impl Iterator<Item = &'static str> {
    STATIC_CALLS.iter().chain(METHODS).flat_map(|(_, names, _)| names.iter().copied()).chain(PROGRAM_CALLS)
}

/// What an argument is, for a guard that runs. `is_of_class` tells whether the call's receiver has a class.
pub fn argument(function: &str, place: usize, is_of_class: impl Fn(&str) -> bool) -> Option<Argument> {
    let (_, _, arguments) = match function.split_once('.') {
        Some((owner, name)) => STATIC_CALLS.iter().find(|(class, names, _)| *class == owner && names.contains(&name)),
        None => METHODS.iter().find(|(class, names, _)| names.contains(&function) && is_of_class(class)),
    }?;
    arguments.iter().find(|(at, _)| *at == place).map(|(_, argument)| *argument)
}

impl Adapter {
    pub(super) fn guard(&self, access: &Access, script: &Script) -> Option<Vec<Edit>> {
        program_guard(access).filter(|_| self.guards.programs).or_else(|| self.argument_guards(access, script))
    }

    /// Passes each guarded argument through `check`, which is also given the receiver so that it can check its class.
    fn argument_guards(&self, access: &Access, script: &Script) -> Option<Vec<Edit>> {
        let (name, given) = (access.name.text, access.arguments.as_deref()?);
        let is_named = |class: &str| script.tokens.iter().any(|token| token.text == class);
        let of_class =
            STATIC_CALLS.iter().find(|(class, names, _)| access.receiver == Some(class) && names.contains(&name));
        let is_possible = |(class, names, _): &&Guarded| {
            names.contains(&name) && (is_named(class) || access.receiver.is_some() && !COMMON_METHODS.contains(&name))
        };
        // Several classes may have the method, so every argument that any of them guards is checked.
        let possible =
            of_class.or_else(|| METHODS.iter().filter(is_possible).max_by_key(|(_, _, guarded)| guarded.len()));
        let (class, _, arguments) = possible?;
        let is_of_files = matches!(arguments[0].1, Path | OpenedPath);
        if !(if is_of_files { self.guards.files } else { self.guards.network }) {
            return None;
        }
        let (function, subject) = match (of_class, access.receiver.unwrap_or("self")) {
            (Some(_), _) => (format!("{class}.{name}"), "null"),
            (None, receiver) if is_repeatable(receiver) && !receiver.starts_with(char::is_uppercase) => {
                (name.into(), receiver)
            }
            // Without its receiver, only the name tells that a call is the engine's.
            (None, _) if self.own_functions.contains(name) || COMMON_METHODS.contains(&name) => return None,
            (None, _) => (name.into(), "null"),
        };
        let guard = |(place, _): &(usize, Argument)| {
            Some(wrap(given.get(*place)?, format!("{GUARD}.check({subject}, \"{function}\", {place}, "), ")".into()))
        };
        Some(arguments.iter().filter_map(guard).flatten().collect()).filter(|edits: &Vec<_>| !edits.is_empty())
    }
}

/// Whether an expression can be written a second time on its line, and evaluating it calls no function.
fn is_repeatable(expression: &str) -> bool {
    !expression.contains(['(', '\n', '#']) && expression != "super"
}

/// The function is replaced also where it is passed on as a Callable. A call keeps its type, so that `:=` compiles.
fn program_guard(access: &Access) -> Option<Vec<Edit>> {
    let name = access.name.text;
    if access.receiver != Some("OS") || !PROGRAM_CALLS.contains(&name) {
        return None;
    }
    let (receiver, is_call) = (access.whole.start..access.whole.start + "OS".len(), access.arguments.is_some());
    let stand_in = format!("program(\"{name}\"){}", if is_call { ".call" } else { "" });
    let mut edits = vec![
        Edit { range: receiver, rank: isize::MAX, text: GUARD.into() },
        Edit { range: access.name.span(), rank: isize::MAX, text: stand_in },
    ];
    if is_call {
        let kind = if name == "execute_with_pipe" { "Dictionary" } else { "int" };
        edits.extend(wrap(&access.whole, format!("{kind}("), ")".into()));
    }
    Some(edits)
}
