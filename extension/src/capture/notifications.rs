//! Queues the engine's signals in order for the sampler. A signal may arrive on any thread, or in the middle of a
//! sample.

use std::fmt::{self, Display};
use std::time::{Duration, Instant};

use godot::builtin::RustCallable;
use godot::classes::object::ConnectFlags;
use godot::init::is_main_thread;
use godot::prelude::*;
use theatre_engine::value::{Limits, encode};
use theatre_schema::variant::Kind;
use theatre_schema::{EventKind, Variant as Value};

use super::writer::TickWriter;
use crate::globals::{Guard, SHARED};
use crate::objects::describe_arguments;
use crate::raw::type_of;

const MAX_SIGNALS_PER_TICK: usize = 5000;
/// Listing a signal's connections costs as much as sampling several nodes.
const COUNTED_SIGNALS_PER_TICK: usize = 64;
/// Once this many members have been read in a tick, the objects in later signals get only their id and class.
const MEMBERS_PER_TICK: usize = 256;

pub(super) enum Notification {
    Added(InstanceId),
    Removed(InstanceId),
    Renamed(InstanceId),
    ShapeChanged(InstanceId),
    Signal {
        source: InstanceId,
        name_id: u32,
        kind: EventKind,
        other: Option<InstanceId>,
        data: Option<Value>,
        listeners: Option<Vec<Option<InstanceId>>>,
    },
}

#[derive(Default)]
struct Queue {
    notifications: Vec<Notification>,
    signals: usize,
    /// The time that the main thread has spent in the listeners in this tick.
    spent: Duration,
    skips_connections: bool,
    /// How many members of signals' arguments have been read in this tick.
    members_read: usize,
}

fn queue() -> Guard<Queue> {
    SHARED.notifications.lock()
}

pub(super) fn take_notifications() -> Vec<Notification> {
    std::mem::take(&mut queue().notifications)
}

/// Gives the number of the tick's signals that were dropped for being over the limit, and the time that listening took.
pub(super) fn end_tick() -> (usize, Duration) {
    let Queue { signals, spent, members_read, .. } = &mut *queue();
    *members_read = 0;
    (std::mem::take(signals).saturating_sub(MAX_SIGNALS_PER_TICK), std::mem::take(spent))
}

/// Sets whether the connections of each emitted signal are counted. That is left out in frames that will be gaps.
pub(super) fn count_connections(is_wanted: bool) {
    queue().skips_connections = !is_wanted;
}

/// Listeners compare by value, so that a node which re-enters the tree is not connected twice.
#[derive(Clone, Copy, PartialEq, Hash)]
pub(super) enum Listener {
    Added,
    Removed,
    Renamed,
    ShapeChanged(InstanceId),
    Signal { source: InstanceId, name_id: u32, kind: EventKind },
}

impl Listener {
    pub(super) fn listen(self, object: &mut Object, signal: &StringName) {
        object.connect_flags(signal, &Callable::from_custom(self), ConnectFlags::REFERENCE_COUNTED);
    }

    pub(super) fn stop(self, object: &mut Object, signal: &StringName) {
        let callable = Callable::from_custom(self);
        if object.has_signal(signal) && object.is_connected(signal, &callable) {
            object.disconnect(signal, &callable);
        }
    }
}

pub(super) struct RecordedSignal {
    pub(super) name: StringName,
    pub(super) name_id: u32,
    pub(super) kind: EventKind,
}

impl RecordedSignal {
    pub(super) fn new(name: &str, kind: EventKind, writer: &mut TickWriter) -> Self {
        Self { name: name.into(), name_id: writer.name_id(name), kind }
    }

    pub(super) fn listener(&self, source: InstanceId) -> Listener {
        Listener::Signal { source, name_id: self.name_id, kind: self.kind }
    }
}

impl Display for Listener {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("Theatre")
    }
}

impl RustCallable for Listener {
    fn invoke(&mut self, arguments: &[&Variant]) -> Variant {
        let began = is_main_thread().then(Instant::now);
        let object = arguments.iter().find_map(|argument| argument.object_id_unchecked());
        let notification = match *self {
            Self::Added => object.map(Notification::Added),
            Self::Removed => object.map(Notification::Removed),
            Self::Renamed => object.map(Notification::Renamed),
            Self::ShapeChanged(shape) => Some(Notification::ShapeChanged(shape)),
            Self::Signal { .. } if !has_room_for_signal() => None,
            Self::Signal { source, name_id, kind } => {
                let has_data = kind == EventKind::Signal && !arguments.is_empty();
                let data = has_data.then(|| encode_arguments(arguments));
                let listeners = listeners(source, name_id);
                Some(Notification::Signal { source, name_id, kind, other: object, data, listeners })
            }
        };
        queue().notifications.extend(notification);
        // A node is registered at once, since it may signal, or be gone, before the tick ends.
        if matches!(self, Self::Added | Self::Removed | Self::Renamed) && began.is_some() {
            super::with_sampler(|sampler| sampler.registry.take_notifications());
        }
        queue().spent += began.map_or(Duration::ZERO, |began| began.elapsed());
        Variant::nil()
    }
}

fn has_room_for_signal() -> bool {
    let mut queue = queue();
    queue.signals += 1;
    queue.signals <= MAX_SIGNALS_PER_TICK
}

/// Lists the target of each of the signal's connections, except Theatre's own.
fn listeners(source: InstanceId, name_id: u32) -> Option<Vec<Option<InstanceId>>> {
    let Queue { signals, skips_connections, .. } = *queue();
    if skips_connections || signals > COUNTED_SIGNALS_PER_TICK || !is_main_thread() {
        return None;
    }
    let signal = super::with_sampler(|sampler| StringName::from(&sampler.registry.writer.names[name_id as usize]))?;
    let listed = Gd::<Object>::try_from_instance_id(source).ok()?.get_signal_connection_list(&signal);
    let callables = listed.iter_shared().filter_map(|connection| connection.get("callable")?.try_to::<Callable>().ok());
    Some(callables.filter(|callable| !callable.is_rust_callable()).map(|callable| callable.object_id()).collect())
}

/// An object is described at once, since many exist only for the one signal.
fn encode_arguments(arguments: &[&Variant]) -> Value {
    let mut encoded = Value::list(arguments.iter().copied().map(encode_argument));
    if is_main_thread() && arguments.iter().any(|argument| type_of(argument) >= VariantType::OBJECT.ord) {
        let mut allowance = MEMBERS_PER_TICK - queue().members_read;
        describe_arguments(&mut encoded, &mut allowance);
        queue().members_read = MEMBERS_PER_TICK - allowance;
    }
    encoded
}

/// Only the main thread may look into an object, and a container may hold one.
fn encode_argument(argument: &Variant) -> Value {
    if type_of(argument) >= VariantType::OBJECT.ord && !is_main_thread() {
        return Kind::Cut("from another thread".into()).into();
    }
    encode(argument, Limits::BRIEF)
}
