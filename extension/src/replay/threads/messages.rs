//! Holds back the deferred calls that tasks make. The engine would run each at whichever moment it next empties its
//! queue, so the main thread hands them over at a point that a replay can repeat.
#![allow(unsafe_code)]

use godot::classes::ClassDb;
use godot::classes::object::ConnectFlags;
use godot::prelude::*;

use super::context::with_context;
use super::points::poll;
use super::scheduler::Action;
use crate::raw;

/// Values of the engine on their way to another thread.
pub(super) struct Sent<T>(T);

// SAFETY: The engine counts the references to its values atomically. A value is sent only where the game itself hands it to
// another thread, or where the sending thread waits until the other has finished with it.
unsafe impl<T> Send for Sent<T> {}
// SAFETY: Calling does not change a callable, and the engine also calls that of a group task on several threads at once.
unsafe impl Sync for Sent<Callable> {}

impl<T> Sent<T> {
    pub(super) fn new(value: T) -> Self {
        Self(value)
    }

    pub(super) fn into_inner(self) -> T {
        self.0
    }
}

impl Sent<Callable> {
    /// Does nothing if the callable's object has been freed.
    pub(super) fn call(&self, arguments: &[&Variant]) -> Variant {
        if self.0.is_valid() { self.0.callv(&argument_list(arguments)) } else { Variant::nil() }
    }

    /// Calls a thread's function. If the call cannot begin, as when an argument is missing, the engine reports why.
    pub(super) fn call_as_thread(&self) -> Variant {
        raw::try_call(&self.0).unwrap_or_else(|| {
            if self.0.is_valid() {
                let thread = ClassDb::singleton().instantiate("Thread");
                thread.call("start", &[self.0.to_variant()]);
                thread.call("wait_to_finish", &[]);
            }
            Variant::nil()
        })
    }
}

pub(super) fn argument_list(arguments: &[&Variant]) -> VarArray {
    arguments.iter().map(|it| (*it).clone()).collect()
}

/// Has the main thread call a method of the engine that defers something, such as `call_deferred`.
pub(super) fn hold(receiver: &Variant, method: &str, arguments: &[&Variant]) {
    let call = Sent(Callable::from_variant_method(receiver, method).bindv(&argument_list(arguments)));
    let message: Action = Box::new(move || drop(call.call(&[])));
    // Once the game has ended, the main thread passes no more points.
    let undelivered = poll(|state| match state.recorder {
        Some(_) => {
            state.messages.push(message);
            None
        }
        None => Some(message),
    });
    undelivered.into_iter().for_each(|deliver| deliver());
}

/// Emits a signal on a task as the engine would, except that it holds back the calls of deferred connections. It returns
/// false, and leaves the emission to the engine, if the signal has none.
pub(super) fn emit(signal: &Signal, arguments: &[&Variant]) -> bool {
    poll(|_| ());
    emit_holding_deferred(signal, arguments)
}

/// Returns the signal itself, or, if it has deferred connections, one whose emission has the effect of `emit`.
pub(super) fn signal_to_emit(signal: Signal) -> Signal {
    poll(|_| ());
    let Some((source, _)) = connections_if_deferred(&signal) else { return signal };
    let (source, name, mut relay) = (source.instance_id(), signal.name(), RefCounted::new_gd());
    if !relay.has_signal(&name) {
        relay.add_user_signal(&name.to_string());
    }
    let text = name.to_string();
    let pass_on = move |arguments: &[&Variant]| {
        let Ok(mut source) = Gd::<Object>::try_from_instance_id(source) else { return };
        // Another thread may have removed the deferred connections since.
        if !emit_holding_deferred(&Signal::from_object_signal(&source, &text), arguments) {
            source.emit_signal(&text, &Vec::from_iter(arguments.iter().copied().cloned()));
        }
    };
    relay.connect(&name, &Callable::from_sync_fn("Theatre", pass_on));
    let relayed = Signal::from_object_signal(&relay, &name);
    with_context(|context| context.relay.replace(relay)).map_or(signal, |_| relayed)
}

/// A connection's callable and flags.
type Connection = (Callable, u64);

/// Gives the signal's object and all of its connections, if a task's emission would reach a deferred one.
fn connections_if_deferred(signal: &Signal) -> Option<(Gd<Object>, Vec<Connection>)> {
    let source = signal.object().filter(|it| !is_in_tree(&it.to_variant()) && !it.is_blocking_signals())?;
    let read = |it: VarDictionary| (it.at("callable").to::<Callable>(), u64::from(it.at("flags").to::<u32>()));
    let connections: Vec<_> = source.get_signal_connection_list(&signal.name()).iter_shared().map(read).collect();
    connections.iter().any(|(_, flags)| has(*flags, ConnectFlags::DEFERRED)).then_some((source, connections))
}

fn has(flags: u64, flag: ConnectFlags) -> bool {
    flags & flag.ord() != 0
}

fn emit_holding_deferred(signal: &Signal, arguments: &[&Variant]) -> bool {
    let Some((mut source, connections)) = connections_if_deferred(signal) else { return false };
    for (callable, _) in connections.iter().filter(|(_, flags)| has(*flags, ConnectFlags::ONE_SHOT)) {
        source.disconnect(&signal.name(), callable);
    }
    let source = source.to_variant();
    for (callable, flags) in connections.into_iter().filter(|(callable, _)| callable.is_valid()) {
        let mut arguments = arguments.to_vec();
        if has(flags, ConnectFlags::APPEND_SOURCE_OBJECT) {
            let unbound = callable.to_variant().call("get_unbound_arguments_count", &[]).to::<i32>() as usize;
            arguments.insert(arguments.len().saturating_sub(unbound), &source);
        }
        if has(flags, ConnectFlags::DEFERRED) {
            hold(&callable.to_variant(), "call_deferred", &arguments);
        } else {
            callable.callv(&argument_list(&arguments));
        }
    }
    true
}

/// A task may use a node directly only while it is outside the tree.
pub(super) fn is_in_tree(object: &Variant) -> bool {
    object.try_to::<Gd<Node>>().is_ok_and(|node| node.is_inside_tree())
}
