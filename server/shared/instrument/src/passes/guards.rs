//! Guards on the calls by which a script reaches outside an isolated game. Where the operating system cannot restrict
//! the game, they are its only barrier. Elsewhere they give a blocked call its name and its exact frame.

use theatre_gdscript::{Call, Node, Syntax};

use self::Argument::{Host, Mode, Name, OpenedPath, Path, Port, UdpHost, UdpPort, Url};
use super::wrapping::{is_in_inferred_initializer, may_run_twice, one_line_copy};
use crate::edits::Edits;
use crate::resolver::{Member, Refers, Resolver};

/// The extension's class that guarded calls go through, in `extension/src/isolation/guard.rs`.
const GUARD: &str = "TheatreGuard";

/// Which kinds of call get a guard.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Guards {
    pub files: bool,
    pub network: bool,
    pub programs: bool,
}

impl Guards {
    /// Whether the game is hidden and the operating system does not restrict it.
    pub fn are_only_barrier(self) -> bool {
        self.programs && self.files
    }

    fn cover(self, (_, _, arguments): &Guarded) -> bool {
        if matches!(arguments[0].1, Path | OpenedPath) { self.files } else { self.network }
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
pub const PROGRAM_CALLS: [&str; 10] = [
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

/// Classes of the engine that need no guard also have methods with these names.
const SHARED_NAMES: [&str; 7] = ["remove", "rename", "copy", "save", "open", "bind", "listen"];

pub(crate) fn names(guards: Guards) -> impl Iterator<Item = &'static str> {
    let rows = STATIC_CALLS.iter().chain(METHODS).filter(move |row| guards.cover(row));
    let programs = PROGRAM_CALLS.into_iter().filter(move |_| guards.programs);
    rows.flat_map(|(_, names, _)| names.iter().copied()).chain(programs)
}

/// Tells a running guard what the argument at `place` is. `is_of_class` tells whether the receiver has a class.
pub fn argument(function: &str, place: usize, is_of_class: impl Fn(&str) -> bool) -> Option<Argument> {
    let (_, _, arguments) = match function.split_once('.') {
        Some((owner, name)) => STATIC_CALLS.iter().find(|(class, names, _)| *class == owner && names.contains(&name)),
        None => METHODS.iter().find(|(class, names, _)| names.contains(&function) && is_of_class(class)),
    }?;
    arguments.iter().find(|(at, _)| *at == place).map(|(_, argument)| *argument)
}

pub(crate) fn add(reference: Node, guards: Guards, resolver: &Resolver, edits: &mut Edits) {
    let Some(name) = reference.name() else { return };
    if guards.programs && PROGRAM_CALLS.contains(&name) && resolver.is_on_global(reference, "OS") {
        replace_program_call(reference, edits);
    } else if let Some(call) = reference.as_call() {
        guard_arguments(&call, guards, resolver, edits);
    }
}

/// Passes each guarded argument through `check`, which also gets the receiver so that it can look at its class.
/// Returns `None` if the call gets no guard.
fn guard_arguments(call: &Call, guards: Guards, resolver: &Resolver, edits: &mut Edits) -> Option<()> {
    let Call { node, name, .. } = *call;
    let is_named = |row: &&Guarded| row.1.contains(&name);
    let static_call = STATIC_CALLS.iter().filter(is_named).find(|(class, ..)| resolver.is_on_global(node, class));
    let member = |(class, ..): &'static Guarded| Member {
        classes: std::slice::from_ref(class),
        is_name_shared: SHARED_NAMES.contains(&name),
    };
    let methods = METHODS.iter().filter(is_named).filter(|row| guards.cover(row));
    let possible = methods.filter(|row| resolver.refers_to(node, member(row)) != Refers::No);
    // Several classes may have the method, so every argument that any of them guards is checked.
    let row = static_call.or_else(|| possible.max_by_key(|(_, _, arguments)| arguments.len()))?;
    let may_be_path_or_address =
        |it: &&Node| !matches!(it.syntax(), Syntax::Array(_) | Syntax::Dictionary | Syntax::Function(_));
    let argument_at = |place: usize| Some((place, call.arguments.get(place).filter(may_be_path_or_address)?));
    let arguments: Vec<_> = row.2.iter().filter_map(|(place, _)| argument_at(*place)).collect();
    arguments.first().filter(|_| guards.cover(row))?;

    let function = if static_call.is_some() { format!("{}.{name}", row.0) } else { name.into() };
    let receiver = match call.receiver {
        _ if static_call.is_some() => "null".into(),
        None => "self".into(),
        Some(receiver) if receiver.descendants().all(|node| may_run_twice(node, resolver)) => one_line_copy(receiver)?,
        // Without the receiver, `check` takes the call for the engine's.
        Some(_) => (resolver.refers_to(node, member(row)) == Refers::Yes).then(|| "null".to_owned())?,
    };
    let is_held = static_call.is_none() && receiver != "null" && take_held_receiver(call, resolver, edits).is_some();
    for (order, (place, argument)) in arguments.into_iter().enumerate() {
        let receiver = match order {
            _ if !is_held => receiver.clone(),
            0 => format!("{GUARD}.hold({receiver})"),
            _ => format!("{GUARD}.held()"),
        };
        edits.wrap(argument.range(), format!("{GUARD}.check({receiver}, \"{function}\", {place}, "), ")");
    }
    Some(())
}

/// A getter must not run a second time for the guard. The engine evaluates a call's arguments before its receiver, so
/// the first guard holds the receiver's value, and the call then takes it from there. Returns `None` if the call keeps
/// its own receiver.
fn take_held_receiver(call: &Call, resolver: &Resolver, edits: &mut Edits) -> Option<()> {
    let receiver = call.receiver.filter(|it| it.descendants().any(|node| resolver.may_run_getter(node)))?;
    let class = resolver.receiver_class(call.node);
    // Other calls may run during an `await`, and `:=` needs the receiver's type.
    let awaits = call.node.descendants().any(|node| matches!(node.syntax(), Syntax::Await(_)));
    (!awaits && (class.is_some() || !is_in_inferred_initializer(call.node))).then_some(())?;
    let cast = class.map(|class| format!(" as {class}")).unwrap_or_default();
    edits.wrap(receiver.range(), format!("(({GUARD}.take_held() if true else "), format!("){cast})"));
    Some(())
}

/// The function is also replaced where it is passed on as a Callable. A call keeps its type, so that `:=` compiles.
/// Returns `None` if the reference has no receiver to replace.
fn replace_program_call(reference: Node, edits: &mut Edits) -> Option<()> {
    let (name, is_call) = (reference.name_token()?, reference.as_call().is_some());
    edits.replace(reference.receiver()?.range(), GUARD);
    edits.replace(name.range(), format!("program(\"{}\"){}", name.text, if is_call { ".call" } else { "" }));
    if is_call {
        edits.wrap(reference.range(), if name.text == "execute_with_pipe" { "Dictionary(" } else { "int(" }, ")");
    }
    Some(())
}
