//! Helpers for seeded random choices.

use fastrand::Rng;

/// Picks an item with a chance in proportion to its weight, or `None` if no weight is positive.
pub(crate) fn weighted<T>(rng: &mut Rng, items: impl IntoIterator<Item = (T, f32)>) -> Option<T> {
    let (mut chosen, mut total) = (None, 0.0);
    for (item, weight) in items.into_iter().filter(|(_, weight)| *weight > 0.0) {
        total += weight;
        if rng.f32() * total <= weight {
            chosen = Some(item);
        }
    }
    chosen
}

pub(crate) fn best<T>(items: impl IntoIterator<Item = (T, f32)>) -> Option<(T, f32)> {
    items.into_iter().max_by(|a, b| a.1.total_cmp(&b.1))
}

pub(crate) fn between(rng: &mut Rng, least: f32, most: f32) -> f32 {
    least + (most - least) * rng.f32()
}
