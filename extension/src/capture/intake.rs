//! What the engine tells us, in order. A signal may come on any thread, or in the middle of a sample.

use std::fmt::{self, Display};

use godot::builtin::RustCallable;
use godot::classes::object::ConnectFlags;
use godot::init::is_main_thread;
use godot::prelude::*;
use parking_lot::Mutex;
use theatre_engine::value::{Limits, encode};
use theatre_schema::variant::Kind;
use theatre_schema::{EventKind, Variant as Value};

use super::raw::type_of;

const MAX_SIGNALS_PER_TICK: usize = 5000;
/// Listing a signal's connections costs as much as sampling several nodes.
const COUNTED_SIGNALS_PER_TICK: usize = 64;

pub(super) enum Notice {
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

struct Intake {
    notices: Vec<Notice>,
    signals: usize,
}

static INTAKE: Mutex<Intake> = Mutex::new(Intake { notices: Vec::new(), signals: 0 });

pub(super) fn take_notices() -> Vec<Notice> {
    std::mem::take(&mut INTAKE.lock().notices)
}

/// Starts the count anew, and says how many signals were past the limit.
pub(super) fn take_dropped_signals() -> usize {
    std::mem::take(&mut INTAKE.lock().signals).saturating_sub(MAX_SIGNALS_PER_TICK)
}

/// Two listeners of one kind are equal, so that a node which comes back into the tree is heard only once.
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
}

impl Display for Listener {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("Theatre")
    }
}

impl RustCallable for Listener {
    fn invoke(&mut self, arguments: &[&Variant]) -> Variant {
        let object = arguments.iter().find_map(|argument| argument.object_id_unchecked());
        let notice = match *self {
            Self::Added => object.map(Notice::Added),
            Self::Removed => object.map(Notice::Removed),
            Self::Renamed => object.map(Notice::Renamed),
            Self::ShapeChanged(shape) => Some(Notice::ShapeChanged(shape)),
            Self::Signal { .. } if !has_room_for_signal() => None,
            Self::Signal { source, name_id, kind } => {
                let says_more = kind == EventKind::Signal && !arguments.is_empty();
                let data = if says_more {
                    Some(Value::list(arguments.iter().map(|argument| portable(argument))))
                } else {
                    None
                };
                Some(Notice::Signal {
                    source,
                    name_id,
                    kind,
                    other: object,
                    data,
                    listeners: listeners(source, name_id),
                })
            }
        };
        INTAKE.lock().notices.extend(notice);
        // A node is registered at once, since it may signal, or be gone, before the tick ends.
        if matches!(self, Self::Added | Self::Removed | Self::Renamed) && is_main_thread() {
            super::with_sampler(|sampler| sampler.registry.take_notices());
        }
        Variant::nil()
    }
}

fn has_room_for_signal() -> bool {
    let mut intake = INTAKE.lock();
    intake.signals += 1;
    intake.signals <= MAX_SIGNALS_PER_TICK
}

/// The object of each connection that the signal has at this moment, but for Theatre's.
fn listeners(source: InstanceId, name_id: u32) -> Option<Vec<Option<InstanceId>>> {
    if INTAKE.lock().signals > COUNTED_SIGNALS_PER_TICK || !is_main_thread() {
        return None;
    }
    let signal = super::with_sampler(|sampler| StringName::from(&sampler.registry.writer.names[name_id as usize]))?;
    let listed = Gd::<Object>::try_from_instance_id(source).ok()?.get_signal_connection_list(&signal);
    let callables = listed.iter_shared().filter_map(|connection| connection.get("callable")?.try_to::<Callable>().ok());
    Some(callables.filter(|callable| !callable.is_rust_callable()).map(|callable| callable.object_id()).collect())
}

/// Only the main thread may look into an object, and a container may hold one.
fn portable(argument: &Variant) -> Value {
    if type_of(argument) >= VariantType::OBJECT.ord && !is_main_thread() {
        return Kind::Cut("from another thread".into()).into();
    }
    encode(argument, Limits::BRIEF)
}
