//! What a probe calls. `theatre_instrument` writes the calls.
//!
//! A function whose calls are traced starts with `enter`, and passes the resulting call id to each later probe. It
//! keeps the result of `guard` in a local, which the engine destroys however the function ends.

use godot::prelude::*;
use theatre_engine::value::{Limits, encode};

use super::stack::Position;
use super::{log, values, with_stack};
use crate::explore_events;

#[derive(GodotClass)]
#[class(init, tool, base = RefCounted)]
struct TheatreProbe;

struct Guard(i64);

impl Drop for Guard {
    fn drop(&mut self) {
        with_stack(|stack| stack.leave(self.0));
    }
}

/// A probe that returns a bool returns true, so that it can be put before a condition with `and`.
#[godot_api]
impl TheatreProbe {
    #[func]
    fn count(site: u32) -> bool {
        if !explore_events::probe_ran(site) {
            log::count(site);
        }
        true
    }

    /// Logs the value of a part of a condition, and returns it unchanged.
    #[func]
    fn saw(operand: u32, value: Variant) -> Variant {
        if log::is_logging() {
            log::saw(operand, encode(&value, Limits::BRIEF));
        }
        value
    }

    #[func]
    fn is_idle() -> bool {
        !log::begin_hit()
    }

    /// `condition` is null or a lambda. With `are_lambdas`, each of `values` has to be called.
    #[func]
    fn look(owner: Variant, condition: Variant, values: VarArray, are_lambdas: bool) -> bool {
        let read =
            |value: Variant| if are_lambdas { values::evaluate_and_encode(&value) } else { values::brief(&value) };
        let seen = log::evaluating(|| {
            let outcome = if condition.is_nil() { Ok(true.to_variant()) } else { values::evaluate(&condition) };
            match outcome {
                Ok(outcome) if !outcome.booleanize() => None,
                Ok(_) => Some(values.iter_shared().map(read).collect()),
                Err(failure) => {
                    Some(vec![values::failed(&format!("in the condition: {failure}")); values.len().max(1)])
                }
            }
        });
        if let Some(seen) = seen {
            log::hit(&values::owner(owner.object_id_unchecked()), &seen);
        }
        true
    }

    /// Returns the new call's id, or 0 on a thread whose calls are not traced.
    #[func]
    fn enter(function: u32, owner: Variant) -> i64 {
        let call = with_stack(|stack| stack.enter(function, owner.object_id_unchecked()));
        if call.is_none() && !godot::sys::is_main_thread() {
            log::write(|log| log.other_threads = true);
        }
        call.unwrap_or(0)
    }

    /// Returns a value whose destruction ends the call. It is a Callable, because an object would use up an instance id
    /// and so change the ids of the game's objects.
    #[func]
    fn guard(call: i64) -> Callable {
        if call == 0 {
            return Callable::invalid();
        }
        let guard = Guard(call);
        let holder = Callable::from_sync_fn("Theatre", move |_| _ = &guard);
        with_stack(|stack| stack.tracer.probe_done());
        holder
    }

    #[func]
    fn arguments(call: i64, arguments: VarArray) {
        follow(call, |stack| stack.tracer.arguments(&arguments));
    }

    #[func]
    fn result(call: i64, result: Variant) {
        follow(call, |stack| {
            stack.reach(call, Position::SameStatement);
            stack.tracer.result(&result);
        });
    }

    #[func]
    fn at(call: i64, site: u32) -> bool {
        follow(call, |stack| stack.reach(call, Position::Statement(site)));
        true
    }

    /// Replaces `at` before a statement that awaits a call.
    #[func]
    fn awaits(call: i64, site: u32) -> bool {
        follow(call, |stack| stack.reach(call, Position::AwaitedCall(site)));
        true
    }

    /// Runs after each statement of a coroutine.
    #[func]
    fn done(call: i64) {
        follow(call, |stack| stack.reach(call, Position::SameStatement));
    }

    /// Receives the value that is about to be awaited, and returns it unchanged.
    #[func]
    fn suspends(call: i64, awaited: Variant) -> Variant {
        if let Ok(signal) = awaited.try_to::<Signal>() {
            follow(call, |stack| stack.suspend(call, &signal));
        }
        awaited
    }

    /// Receives the result of that `await`, and returns it unchanged.
    #[func]
    fn resumed(call: i64, value: Variant) -> Variant {
        follow(call, |stack| stack.reach(call, Position::SameStatement));
        value
    }

    /// Receives the first and then the second argument of `tween_property`, and returns each unchanged.
    #[func]
    fn tweens(call: i64, argument: Variant) -> Variant {
        follow(call, |stack| stack.tween(&argument));
        argument
    }

    /// Receives the tween on which `tween_property` is called and then the resulting tweener, and returns each
    /// unchanged.
    #[func]
    fn tweening(call: i64, part: Variant) -> Variant {
        follow(call, |stack| stack.tween_or_tweener(&part));
        part
    }
}

fn follow(call: i64, work: impl FnOnce(&mut super::Stack)) {
    if call != 0 {
        with_stack(work);
    }
}
