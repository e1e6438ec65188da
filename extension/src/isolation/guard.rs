//! The class that a guarded call goes through. See `theatre_instrument::guards`.

use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::Relaxed;

use godot::classes::file_access::ModeFlags;
use godot::classes::{DirAccess, ENetMultiplayerPeer, Os, ProjectSettings};
use godot::prelude::*;
use theatre_instrument::guards::{Argument, PROGRAM_CALLS, argument};
use theatre_schema::launch::Permission;
use theatre_storage::attempts::{Action, DISCARDING_ADDRESS, Kind, UNREACHABLE_HOST, UNRESOLVABLE_NAME, private_name};

use super::{Isolated, isolated};
use crate::explore_events;
use crate::globals::{Local, SHARED};

pub(crate) fn remember_process_id(id: i64) {
    SHARED.reported_process_id.store(id, Relaxed);
}

#[derive(GodotClass)]
#[class(no_init, base = Object)]
struct TheatreGuard;

// Arguments are untyped, so that no script gets a warning that it did not have.
#[godot_api]
impl TheatreGuard {
    /// Returns an argument of a call unchanged, or replaces it with one that makes the call fail. `subject` is the
    /// call's receiver. It is null if the call has none, or if the script could not pass it.
    #[func]
    fn check(subject: Variant, function: String, place: u32, value: Variant) -> Variant {
        let receiver = subject.try_to::<Gd<Object>>().ok();
        let is_of_class = |class: &str| receiver.as_ref().map_or(subject.is_nil(), |it| it.is_class(class));
        let Some((game, argument)) = isolated().zip(argument(&function, place as usize, is_of_class)) else {
            return value;
        };
        let replacement = match argument {
            Argument::OpenedPath => {
                Local::PathsToOpen.with_default(|paths: &mut Vec<String>| paths.push(value.to_string()));
                None
            }
            Argument::Mode => {
                let path = Local::PathsToOpen.with_default(Vec::<String>::pop).unwrap_or_default();
                let writes =
                    value.try_to_relaxed::<u32>().is_ok_and(|mode| u64::from(mode) & ModeFlags::WRITE.ord() != 0);
                // The engine opens no file in mode 0.
                (writes && !game.may_write(&path, &subject, &function)).then(|| 0.to_variant())
            }
            Argument::Path if game.may_write(&value.to_string(), &subject, &function) => None,
            // The call fails with this path, because no path can lead through a file.
            Argument::Path => Some(game.copy.lock_file().join("blocked").to_string_lossy().as_ref().to_variant()),
            Argument::UdpPort => Some(DISCARDING_ADDRESS.port().to_variant()),
            Argument::Url | Argument::Host | Argument::UdpHost | Argument::Name => {
                Some(game.block_address(&value.to_string(), argument, &subject))
            }
            Argument::Port => Some(game.redirect_server(&value, &subject)),
        };
        replacement.unwrap_or(value)
    }

    /// Keeps a call's receiver until `take_held`, so that the script evaluates it only once.
    #[func]
    fn hold(receiver: Variant) -> Variant {
        Local::HeldReceivers.with_default(|held: &mut Vec<Variant>| held.push(receiver.clone()));
        receiver
    }

    #[func]
    fn held() -> Variant {
        Local::HeldReceivers.with_default(|held: &mut Vec<Variant>| held.last().cloned()).unwrap_or_default()
    }

    #[func]
    fn take_held() -> Variant {
        Local::HeldReceivers.with_default(Vec::<Variant>::pop).unwrap_or_default()
    }

    /// Returns a Callable that replaces a function of `OS`. Unless programs are allowed, it reports a failure.
    #[func]
    fn program(function: String) -> Callable {
        Callable::from_sync_fn("Theatre", move |arguments| {
            call_program(&function, &Vec::from_iter(arguments.iter().map(|it| (*it).clone())))
        })
    }
}

/// Calls a method of the engine with the guards that a script's own call would have.
pub(crate) fn guarded_call(receiver: &Gd<Object>, method: &str, arguments: &[Variant]) -> Variant {
    if PROGRAM_CALLS.contains(&method) && receiver.is_class("OS") {
        return call_program(method, arguments);
    }
    let function = if receiver.is_class("IP") { format!("IP.{method}") } else { method.into() };
    let guarded = |(place, value): (u32, &Variant)| match blocks(Permission::Network) {
        true => TheatreGuard::check(receiver.to_variant(), function.clone(), place, value.clone()),
        false => value.clone(),
    };
    receiver.clone().callv(method, &(0..).zip(arguments).map(guarded).collect::<VarArray>())
}

/// Whether the game is isolated and lacks this permission.
pub(crate) fn blocks(permission: Permission) -> bool {
    isolated().is_some_and(|game| !game.isolation.allows(permission))
}

fn call_program(function: &str, arguments: &[Variant]) -> Variant {
    let (mut os, first) = (Os::singleton(), arguments.first().map(|first| first.to_string()));
    let own_ids = [SHARED.reported_process_id.load(Relaxed), std::process::id().into()].map(|id| Some(id.to_string()));
    if function == "kill" && own_ids.contains(&first) {
        return os.kill(std::process::id() as i32).to_variant();
    }
    let Some(game) = isolated().filter(|game| !game.isolation.allows(Permission::Programs)) else {
        return os.callv(function, &arguments.iter().cloned().collect::<VarArray>());
    };
    // Only the program is named, since its arguments may hold a secret.
    let target = match (function, first) {
        ("kill", Some(id)) => format!("a signal to process {id}"),
        ("create_instance" | "set_restart_on_exit", _) | (_, None) => "another instance of the game".into(),
        (_, Some(first)) => without_query(&first).into(),
    };
    game.note(Kind::Program, target, Action::Blocked);
    explore_events::call_blocked(&format!("OS.{function}"));
    if function.ends_with("_with_pipe") { VarDictionary::new().to_variant() } else { (-1).to_variant() }
}

impl Isolated {
    fn may_write(&self, typed: &str, subject: &Variant, function: &str) -> bool {
        let folder = subject.try_to::<Gd<DirAccess>>().map_or("res://".into(), |folder| folder.get_current_dir());
        let typed = GString::from(typed);
        let whole = if typed.is_absolute_path() { typed.clone() } else { folder.path_join(&typed) };
        let path = PathBuf::from(ProjectSettings::singleton().globalize_path(&whole).simplify_path().to_string());
        if typed.is_empty() || function.contains("make_dir") && path.is_dir() {
            return true;
        }
        if path.starts_with(&self.copy.path) {
            self.copy.create_parent_folder(&path, self.isolation.project.as_ref());
            if let Some(name) = private_name(&self.copy, &self.user_dir, &path) {
                self.note(Kind::File, name, Action::Redirected);
            }
            let is_asset = path.with_added_extension("import").exists()
                || path.parent().is_some_and(|it| it.ends_with("imported"));
            return !(is_asset && path.is_file()) || self.copy.unshare(&path).is_ok();
        }
        let is_allowed = self.isolation.allows(Permission::Files) || path == Path::new("/dev/null");
        if !is_allowed {
            self.note(Kind::File, path.to_string_lossy().into(), Action::Blocked);
        }
        is_allowed
    }

    fn block_address(&self, typed: &str, argument: Argument, receiver: &Variant) -> Variant {
        let scheme = typed.split_once("://").map_or("ws", |(scheme, _)| scheme);
        self.note_call_on(receiver, Kind::Network, host_of(typed).into(), Action::Blocked);
        match argument {
            Argument::Url => format!("{scheme}://{UNREACHABLE_HOST}/").to_variant(),
            Argument::UdpHost => DISCARDING_ADDRESS.ip().to_string().to_variant(),
            Argument::Name => UNRESOLVABLE_NAME.to_variant(),
            _ => UNREACHABLE_HOST.to_variant(),
        }
    }

    /// A game can host while it is offline, so its server gets a random free port that no client knows.
    fn redirect_server(&self, port: &Variant, subject: &Variant) -> Variant {
        if let Ok(mut peer) = subject.try_to::<Gd<ENetMultiplayerPeer>>() {
            peer.set_bind_ip("127.0.0.1");
        }
        if port.booleanize() {
            self.note(Kind::Network, format!("a server on port {port}"), Action::Redirected);
        }
        0.to_variant()
    }
}

pub(super) fn without_query(address: &str) -> &str {
    address.split(['?', '#']).next().unwrap_or_default()
}

/// The host and port of a URL. The rest of it may hold a secret.
pub(crate) fn host_of(url: &str) -> &str {
    let rest = url.split_once("://").map_or(url, |(_, rest)| rest);
    let authority = rest.split(['/', '?', '#']).next().unwrap_or_default();
    authority.rsplit('@').next().unwrap_or_default()
}
