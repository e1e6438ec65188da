//! The random numbers that tasks draw.
//!
//! Until the game seeds the global generator, each task has a generator of its own, whose seed follows from the run's.
//! After that the game can predict the numbers, so all threads draw from the global one, and each draw is a point.

use godot::classes::RandomNumberGenerator;
use godot::global::randi;
use godot::prelude::*;
use theatre_state::random::State;

use super::context::{current_task, with_context};
use super::points::pass_work;
use crate::replay::random;

/// Draws with `own` if the running task has its own generator, and otherwise with `global`.
pub(super) fn draw<T>(own: impl FnOnce(&mut Gd<RandomNumberGenerator>) -> T, global: impl FnOnce() -> T) -> T {
    match own_generator() {
        Some(mut generator) => own(&mut generator),
        None => pass_work(|_| global()),
    }
}

/// Draws and swaps as `Array.shuffle` does.
pub(super) fn shuffle(array: &Variant, length: usize) {
    let places = || (1..length as i64).rev();
    let others: Vec<_> = draw(
        |own| places().map(|place| i64::from(own.randi()) % (place + 1)).collect(),
        || places().map(|place| randi() % (place + 1)).collect(),
    );
    for (place, other) in places().zip(others) {
        let [place, other] = [place, other].map(|it| it.to_variant());
        let [first, second] = [&place, &other].map(|at| array.call("get", std::slice::from_ref(at)));
        array.call("set", &[place, second]);
        array.call("set", &[other, first]);
    }
}

/// Draws as `Array.pick_random` does.
pub(super) fn pick_random(array: &Variant, length: usize) -> Variant {
    array.call("get", &[(draw(|own| own.randi().into(), randi) % length as i64).to_variant()])
}

/// Stands in for the game's `seed()`.
pub(in crate::replay) fn seed(seed: i64) {
    pass_work(|_| random::seed(seed));
}

/// Stands in for the game's `randomize()`. A task's own generator needs no new seed.
pub(in crate::replay) fn randomize() {
    if own_generator().is_none() {
        pass_work(|_| random::randomize());
    }
}

/// Returns the seed for a generator that a task creates or randomizes. Gives `None` outside a task.
pub(in crate::replay) fn seed_on_task() -> Option<i64> {
    let id = current_task()?;
    with_context(|context| {
        context.derived_seeds += 1;
        State::derived_seed(random::run_seed() ^ id as i64, context.derived_seeds)
    })
}

fn own_generator() -> Option<Gd<RandomNumberGenerator>> {
    current_task()?;
    let known = with_context(|context| (!context.uses_global_generator).then(|| context.generator.clone()))??;
    known.or_else(|| {
        let mut generator = RandomNumberGenerator::new_gd();
        generator.set_seed(seed_on_task()? as u64);
        with_context(|context| context.generator.insert(generator).clone())
    })
}
