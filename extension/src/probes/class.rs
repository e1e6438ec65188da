//! What a probe calls. `theatre_core::trace::writer` writes the calls.
//!
//! A function that is followed starts with `enter`, and hands the number that it gets to each later probe. It keeps
//! what `guard` gives in a local, which the engine destroys however the function ends.

use godot::prelude::*;
use theatre_schema::probe_log::Hit;

use super::stack::Reach;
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

/// Those that give a bool give true, so that they can stand before a condition.
#[godot_api]
impl TheatreProbe {
    #[func]
    fn count(site: u32) -> bool {
        if !explore_events::probe_ran(site) {
            log::count(site);
        }
        true
    }

    /// A part of a condition, on its way.
    #[func]
    fn saw(operand: u32, value: Variant) -> Variant {
        if log::is_open() {
            log::saw(operand, values::brief(&value));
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
        let read = |value: Variant| if are_lambdas { values::outcome(&value) } else { values::brief(&value) };
        let seen = log::muted(|| {
            let verdict = if condition.is_nil() { Ok(true.to_variant()) } else { values::evaluate(&condition) };
            match verdict {
                Ok(verdict) if !verdict.booleanize() => None,
                Ok(_) => Some(values.iter_shared().map(read).collect()),
                Err(failure) => {
                    Some(vec![values::failed(&format!("in the condition: {failure}")); values.len().max(1)])
                }
            }
        });
        if let Some(seen) = seen {
            let node = values::describe(owner.object_id_unchecked());
            log::hit(Hit { frame: log::frame(), node, values: seen, error: String::new() });
        }
        true
    }

    /// Gives 0 where calls are not followed.
    #[func]
    fn enter(function: u32, owner: Variant) -> i64 {
        let call = with_stack(|stack| stack.enter(function, owner.object_id_unchecked()));
        if call.is_none() && !godot::sys::is_main_thread() {
            log::write(|log| log.other_threads = true);
        }
        call.unwrap_or(0)
    }

    /// A Callable, since an object would use up an instance id and so change those of the game's.
    #[func]
    fn guard(call: i64) -> Callable {
        if call == 0 {
            return Callable::invalid();
        }
        let guard = Guard(call);
        let holder = Callable::from_sync_fn("Theatre", move |_| _ = &guard);
        with_stack(|stack| stack.follower.carry_on());
        holder
    }

    #[func]
    fn arguments(call: i64, arguments: VarArray) {
        follow(call, |stack| stack.follower.arguments(&arguments));
    }

    #[func]
    fn result(call: i64, result: Variant) {
        follow(call, |stack| {
            stack.reach(call, Reach::Onward);
            stack.follower.result(&result);
        });
    }

    #[func]
    fn at(call: i64, site: u32) -> bool {
        follow(call, |stack| stack.reach(call, Reach::Statement(site)));
        true
    }

    /// In place of `at`, for a statement that awaits a call.
    #[func]
    fn awaits(call: i64, site: u32) -> bool {
        follow(call, |stack| stack.reach(call, Reach::AwaitedCall(site)));
        true
    }

    /// After a statement of a coroutine.
    #[func]
    fn done(call: i64) {
        follow(call, |stack| stack.reach(call, Reach::Onward));
    }

    /// What is about to be awaited, on its way.
    #[func]
    fn suspends(call: i64, awaited: Variant) -> Variant {
        if let Ok(signal) = awaited.try_to::<Signal>() {
            follow(call, |stack| stack.suspend(call, &signal));
        }
        awaited
    }

    /// What that `await` gave, on its way.
    #[func]
    fn resumed(call: i64, value: Variant) -> Variant {
        follow(call, |stack| stack.reach(call, Reach::Onward));
        value
    }

    /// The first argument of `tween_property` and then the second, on their way.
    #[func]
    fn tweens(call: i64, argument: Variant) -> Variant {
        follow(call, |stack| stack.tween(&argument));
        argument
    }

    /// The tween that `tween_property` is called on and then the tweener that it gives, on their way.
    #[func]
    fn tweening(call: i64, part: Variant) -> Variant {
        follow(call, |stack| stack.tween_part(&part));
        part
    }
}

fn follow(call: i64, work: impl FnOnce(&mut super::Stack)) {
    if call != 0 {
        with_stack(work);
    }
}
