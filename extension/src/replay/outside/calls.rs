//! The class that adapted scripts call for files, servers, programs and the environment. `theatre_instrument` writes
//! the calls.

use std::fmt::{self, Display};

use godot::builtin::RustCallable;
use godot::classes::object::ConnectFlags;
use godot::classes::{DirAccess, HttpRequest};
use godot::global::Error;
use godot::init::is_main_thread;
use godot::prelude::*;

use super::files::Question;
use super::places::RES;
use super::{files, folders, http, log, streams, system};
use crate::globals::Local;
use crate::isolation;
use crate::replay::script_calls::has_class;

/// The classes whose methods the extension calls. The last three only need the guard of `connect_to_host`.
#[rustfmt::skip]
const CLASSES: [&str; 10] = [
    "OS", "IP", "Crypto", "HTTPRequest", "HTTPClient", "DirAccess", "FileAccess", "StreamPeerTCP", "PacketPeerUDP", "ENetConnection",
];

#[derive(GodotClass)]
#[class(no_init, base = Object)]
struct TheatreReads;

// An argument has a type only where the engine's function has it too, so that a script keeps its warnings and errors.
#[godot_api]
impl TheatreReads {
    /// Takes a path before the game does `access` to it, and returns the path to use. `folder` may be a `DirAccess`.
    #[func]
    fn path(folder: Variant, access: Variant, path: GString) -> GString {
        let folder = folder.try_to::<Gd<DirAccess>>().map_or(RES.into(), |folder| folder.get_current_dir());
        let access = access.try_to_relaxed().unwrap_or(0);
        let replacement = files::find(&folder, &path).and_then(|place| files::prepare(&place, access));
        replacement.map_or(path, |replacement| replacement.to_string_lossy().as_ref().into())
    }

    /// `classes` has the names of engine classes, with spaces between them.
    #[func]
    fn path_if_of_class(receiver: Variant, classes: String, access: Variant, value: Variant) -> Variant {
        let path = has_class(&receiver, &classes).then(|| value.try_to_relaxed().ok()).flatten();
        path.map_or(value, |path| Self::path(receiver, access, path).to_variant())
    }

    /// Takes the path that a function is about to be asked about, and returns the path to use.
    #[func]
    fn ask(function: String, path: GString) -> GString {
        let question = files::find(&RES.into(), &path).and_then(|place| Question::new(&function, &place));
        // The engine reports an error about a path that is gone, although its answer will not be used.
        let existing = if function.starts_with("DirAccess") { RES } else { "res://project.godot" };
        let path = if question.as_ref().is_some_and(Question::is_about_lost_path) { existing.into() } else { path };
        Local::Question.with_default(|asked| *asked = question);
        path
    }

    /// Takes the result of the function that `ask` was last called for.
    #[func]
    fn answer(real: Variant) -> Variant {
        match Local::Question.with_default(Option::<Question>::take) {
            Some(question) => question.answer(real),
            None => real,
        }
    }

    /// Returns a method as a Callable. The receiver is bound to it, which keeps a temporary object alive for the call.
    #[func]
    fn method(receiver: Variant, name: String) -> Callable {
        let Ok(object) = receiver.try_to::<Gd<Object>>() else { return Callable::invalid() };
        if CLASSES.iter().any(|class| object.is_class(*class)) {
            Method { object: object.instance_id(), name, is_already_called: false }.bound()
        } else {
            Callable::from_object_method(&object, &name).unbind(1).bind(&[receiver])
        }
    }

    #[func]
    fn discard(_value: Variant) {}

    #[func]
    fn as_bool(value: Variant) -> bool {
        value.booleanize()
    }

    /// A call that the engine has refused has no result. Zero would tell the script that it had succeeded.
    #[func]
    fn as_int(value: Variant) -> i64 {
        value.try_to_relaxed().unwrap_or(-1)
    }

    #[func]
    fn as_float(value: Variant) -> f64 {
        value.try_to_relaxed().unwrap_or_default()
    }

    #[func]
    fn as_string(value: Variant) -> GString {
        value.try_to_relaxed().unwrap_or_default()
    }

    #[func]
    fn as_strings(value: Variant) -> PackedStringArray {
        value.try_to_relaxed().unwrap_or_default()
    }

    #[func]
    fn as_bytes(value: Variant) -> PackedByteArray {
        value.try_to_relaxed().unwrap_or_default()
    }

    #[func]
    fn as_dictionary(value: Variant) -> VarDictionary {
        value.try_to_relaxed().unwrap_or_default()
    }
}

/// Takes over the signals that a scene connects straight to the node's `request`. Those calls pass through no script.
pub(super) fn follow_connections(node: Gd<HttpRequest>) {
    for connection in node.get_incoming_connections().iter_shared() {
        let signal = connection.get_or_nil("signal").try_to::<Signal>().ok();
        let Some((signal, original)) = signal.zip(connection.get_or_nil("callable").try_to::<Callable>().ok()) else {
            continue;
        };
        let name = original.method_name().map(|name| name.to_string()).unwrap_or_default();
        let Some(mut source) =
            signal.object().filter(|_| ["request", "request_raw", "cancel_request"].contains(&&*name))
        else {
            continue;
        };
        // A recorded game keeps its own connection, and Theatre's only follows it.
        let method = Method { object: node.instance_id(), name, is_already_called: !log::is_replay() }.bound();
        let original_value = original.to_variant();
        let mut callable = method.to_variant().call("bindv", &[original_value.call("get_bound_arguments", &[])]);
        let unbound = original_value.call("get_unbound_arguments_count", &[]);
        if unbound.booleanize() {
            callable = callable.call("unbind", &[unbound]);
        }
        let flags = connection.get_or_nil("flags").try_to::<i64>().unwrap_or(0) & !(ConnectFlags::PERSIST.ord() as i64);
        if log::is_replay() {
            source.disconnect(&signal.name(), &original);
        }
        let name = signal.name().to_variant();
        if !source.call("is_connected", &[name.clone(), callable.clone()]).booleanize() {
            source.call("connect", &[name, callable, flags.to_variant()]);
        }
    }
}

/// A method of an object, as a Callable. Two values for the same method are equal, so that a script can disconnect what
/// it has connected.
#[derive(PartialEq, Hash)]
struct Method {
    object: InstanceId,
    name: String,
    /// The engine has made the real call, and this one only notes it.
    is_already_called: bool,
}

impl Method {
    fn bound(self) -> Callable {
        let receiver = Gd::<Object>::try_from_instance_id(self.object).ok().to_variant();
        Callable::from_custom(self).bind(&[receiver])
    }

    fn call(&self, object: Gd<Object>, arguments: &[Variant]) -> Variant {
        let name = self.name.as_str();
        let real = || match self.is_already_called {
            true => Error::OK.to_variant(),
            false => isolation::guarded_call(&object, name, arguments),
        };
        if let Ok(folder) = object.clone().try_cast::<DirAccess>() {
            return folders::answer(&folder, name, arguments, real());
        }
        if !log::is_active() {
            return real();
        }
        if let Ok(node) = object.clone().try_cast::<HttpRequest>() {
            return match name {
                _ if !is_main_thread() => real(),
                "request" | "request_raw" if self.is_already_called && http::is_pending(&node) => real(),
                "request" | "request_raw" => http::request(&node, arguments, real),
                "cancel_request" => {
                    http::cancel(&node);
                    real()
                }
                _ => http::progress(&node, name, real),
            };
        }
        match name {
            _ if ["OS", "IP", "Crypto"].iter().any(|class| object.is_class(*class)) => {
                system::call(&object, name, arguments)
            }
            "connect_to_host" | "request" | "request_raw" if object.is_class("HTTPClient") => {
                streams::begin_exchange(&object, name, arguments)
            }
            _ => streams::read(&object, name, real),
        }
    }
}

impl Display for Method {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.name)
    }
}

impl RustCallable for Method {
    fn invoke(&mut self, arguments: &[&Variant]) -> Variant {
        let arguments: Vec<_> = arguments.iter().map(|it| (*it).clone()).collect();
        let receiver = arguments.split_last().and_then(|(receiver, rest)| Some((receiver.try_to().ok()?, rest)));
        receiver.map(|(object, arguments)| self.call(object, arguments)).unwrap_or_default()
    }
}
