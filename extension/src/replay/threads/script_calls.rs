//! The class that adapted scripts call in a game that has threads. `theatre_instrument` writes the calls.

use std::time::Duration;

use godot::classes::Os;
use godot::global::{self, Error};
use godot::prelude::*;

use super::context::{current_id, current_task};
use super::messages::{self, argument_list, hold, is_in_tree};
use super::points::{self, pass_work, wait_for};
use super::random_numbers::{self, draw};
use super::readings::{sleep, try_acquire};
use super::waits::Wait;
use super::{jobs, loads};

#[derive(GodotClass)]
#[class(no_init, base = Object)]
struct TheatreThreads;

#[godot_api]
impl TheatreThreads {
    /// Returns what a script calls in place of a method of `Thread`, `Mutex` or `Semaphore`. The script may not know the
    /// receiver's class, so any other receiver gets its own method. The same holds for the next two functions.
    #[func]
    fn synchronizing(receiver: Variant, name: StringName) -> Callable {
        synchronizing(&receiver, &name).unwrap_or_else(|| Callable::from_variant_method(&receiver, &name))
    }

    /// The method defers something or emits a signal.
    #[func]
    fn sending(receiver: Variant, name: StringName) -> Callable {
        let method = Callable::from_variant_method(&receiver, &name);
        if current_task().is_none() || !method.is_valid() {
            return method;
        }
        Callable::from_fn("Theatre", move |arguments| match send(&receiver, &name.to_string(), arguments) {
            true => Variant::nil(),
            false => method.callv(&argument_list(arguments)),
        })
    }

    /// Returns the signal that a task emits in place of this one.
    #[func]
    fn emitting(signal: Signal) -> Signal {
        messages::signal_to_emit(signal)
    }

    /// The method is `shuffle` or `pick_random`.
    #[func]
    fn drawing(receiver: Variant, name: StringName) -> Callable {
        let is_shuffle = name == "shuffle";
        // The engine reports what is wrong with a call that cannot succeed.
        let can_draw = |array: &AnyArray| if is_shuffle { !array.is_read_only() } else { !array.is_empty() };
        let Some(length) = receiver.try_to().ok().filter(can_draw).map(|array| array.len()) else {
            return Callable::from_variant_method(&receiver, &name);
        };
        let drawn = match current_task() {
            Some(_) if is_shuffle => {
                random_numbers::shuffle(&receiver, length);
                Variant::nil()
            }
            Some(_) => random_numbers::pick_random(&receiver, length),
            None => pass_work(|_| receiver.call(&name, &[])),
        };
        Callable::from_fn("Theatre", move |_| drawn.clone())
    }

    /// Returns what a script calls in place of one of the engine's functions that load a resource.
    #[func]
    fn loading(function: Callable) -> Callable {
        if current_task().is_none() {
            return function;
        }
        Callable::from_fn("Theatre", move |arguments| loads::load(function.bindv(&argument_list(arguments))))
    }

    /// Returns a function of one of the extension's classes, which any thread may call.
    #[func]
    fn static_function(class: StringName, name: StringName) -> Callable {
        Callable::from_class_static(&class, &name)
    }

    #[func]
    fn is_on_task() -> bool {
        current_task().is_some()
    }

    /// Holds back a node's `queue_free`, and returns a spare node for the script's call to act on.
    #[func]
    fn freeing(node: Variant) -> Option<Gd<Node>> {
        node.try_to::<Gd<Node>>().ok()?;
        hold(&node, "queue_free", &[]);
        Some(Node::new_alloc())
    }

    /// Gives a result its static type again.
    #[func]
    fn as_bool(value: Variant) -> bool {
        value.booleanize()
    }

    #[func]
    fn as_error(value: Variant) -> Error {
        value.try_to().unwrap_or(Error::FAILED)
    }

    #[func]
    fn as_resource(value: Variant) -> Option<Gd<Resource>> {
        value.try_to().ok()
    }

    #[func]
    fn access(line: u32, variable: StringName) {
        points::access(line, &variable);
    }

    /// Passes on a value that a task has computed and is about to store in a shared variable.
    #[func]
    fn storing(line: u32, variable: StringName, value: Variant) -> Variant {
        points::access(line, &variable);
        value
    }

    /// Comes before each test of a loop's condition that reads a shared variable, and returns true. The main thread may
    /// be waiting for a task in such a loop.
    #[func]
    fn looping(line: u32, variable: StringName) -> bool {
        match current_task() {
            Some(_) => points::access(line, &variable),
            None => points::poll(|_| ()),
        }
        true
    }

    #[func]
    fn delay_msec(msec: i32) {
        match u64::try_from(msec).ok().zip(current_id()) {
            Some((msec, _)) => sleep(Duration::from_millis(msec)),
            None => Os::singleton().delay_msec(msec),
        }
    }

    #[func]
    fn delay_usec(usec: i32) {
        match u64::try_from(usec).ok().zip(current_id()) {
            Some((usec, _)) => sleep(Duration::from_micros(usec)),
            None => Os::singleton().delay_usec(usec),
        }
    }

    #[func]
    fn randi() -> i64 {
        draw(|own| own.randi().into(), global::randi)
    }

    #[func]
    fn randf() -> f64 {
        draw(|own| own.randf().into(), global::randf)
    }

    #[func]
    fn randi_range(from: i64, to: i64) -> i64 {
        draw(|own| own.randi_range(from as i32, to as i32).into(), || global::randi_range(from, to))
    }

    #[func]
    fn randf_range(from: f64, to: f64) -> f64 {
        draw(|own| from + (to - from) * f64::from(own.randf()), || global::randf_range(from, to))
    }

    #[func]
    fn randfn(mean: f64, deviation: f64) -> f64 {
        draw(|own| mean + deviation * f64::from(own.randfn()), || global::randfn(mean, deviation))
    }
}

type Method = fn(&mut Gd<RefCounted>, &[&Variant]) -> Variant;

/// Like the engine's own callable for a method, the result does not keep its object alive.
fn synchronizing(receiver: &Variant, name: &StringName) -> Option<Callable> {
    let object = receiver.try_to::<Gd<RefCounted>>().ok()?;
    let (class, method): (_, Method) = match name.to_string().as_str() {
        "start" => ("Thread", jobs::start_thread),
        "is_alive" => ("Thread", |thread, _| jobs::is_thread_alive(thread)),
        "wait_to_finish" => ("Thread", |thread, _| jobs::finish_thread(thread)),
        "lock" => ("Mutex", |it, _| acquire(Wait::Mutex(it.instance_id()))),
        "try_lock" => ("Mutex", |it, _| try_acquire(Wait::Mutex(it.instance_id())).to_variant()),
        "wait" => ("Semaphore", |it, _| acquire(Wait::Semaphore(it.instance_id()))),
        "try_wait" => ("Semaphore", |it, _| try_acquire(Wait::Semaphore(it.instance_id())).to_variant()),
        _ => return None,
    };
    let id = object.is_class(class).then(|| object.instance_id())?;
    Some(Callable::from_sync_fn("Theatre", move |arguments| {
        Gd::try_from_instance_id(id).map_or(Variant::nil(), |mut object| method(&mut object, arguments))
    }))
}

fn acquire(wait: Wait) -> Variant {
    wait_for(wait);
    Variant::nil()
}

/// Does what the method would do on a task. Returns false if the engine's own method has to be called.
fn send(receiver: &Variant, method: &str, arguments: &[&Variant]) -> bool {
    let deferring_method = match (method, arguments) {
        ("emit", _) => return receiver.try_to().is_ok_and(|signal| messages::emit(&signal, arguments)),
        ("emit_signal", [name, rest @ ..]) => {
            let signal = |object: Gd<Object>| Signal::from_object_signal(&object, &name.to_string());
            return receiver.try_to().is_ok_and(|object| messages::emit(&signal(object), rest));
        }
        // The main thread has to make this call through Theatre too.
        ("call_deferred", [name]) if name.try_to_relaxed::<StringName>().is_ok_and(|name| name == "wait_to_finish") => {
            match synchronizing(receiver, &"wait_to_finish".into()) {
                Some(finish) => hold(&finish.to_variant(), method, &[]),
                None => hold(receiver, method, arguments),
            }
            return true;
        }
        ("call_thread_safe" | "set_thread_safe" | "notify_thread_safe", _) if !is_in_tree(receiver) => return false,
        ("call_thread_safe", _) => "call_deferred_thread_group",
        ("set_thread_safe", _) => "set_deferred_thread_group",
        ("notify_thread_safe", _) => "notify_deferred_thread_group",
        _ => method,
    };
    hold(receiver, deferring_method, arguments);
    true
}
