//! Pairs the nodes of two worlds, and compares their values.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use theatre_schema::Variant;
use theatre_schema::variant::Kind;

use crate::world::{Node, World};

/// The nodes of two worlds, divided into those in both and those in only one. The lists are not sorted.
pub(super) struct Pairing<'w> {
    /// Each pair holds a node's old and new state.
    pub(super) kept: Vec<(&'w Node, &'w Node)>,
    pub(super) added: Vec<&'w Node>,
    pub(super) removed: Vec<&'w Node>,
}

impl<'w> Pairing<'w> {
    /// `identity` chooses what makes two nodes the same. A renamed or reparented node keeps only its instance id.
    pub(super) fn of(before: &'w World, after: &'w World, identity: fn(&Node) -> i64) -> Self {
        let mut unmatched: FxHashMap<_, _> = before.nodes.values().map(|node| (identity(node), node)).collect();
        let (mut kept, mut added) = (Vec::new(), Vec::new());
        for new in after.nodes.values() {
            match unmatched.remove(&identity(new)) {
                Some(old) => kept.push((old, new)),
                None => added.push(new),
            }
        }
        Self { kept, added, removed: unmatched.into_values().collect() }
    }
}

/// The name, the old value and the new value of each property that both states of a node have.
pub(super) fn property_pairs<'w>(
    old: &'w Node,
    new: &'w Node,
) -> impl Iterator<Item = (&'w Arc<str>, &'w Variant, &'w Variant)> {
    new.properties.iter().filter_map(|(name, is)| Some((name, old.property(name)?, is)))
}

/// Compares two values. Numbers that differ by less than `slack` are equal, and so are two NaNs.
pub(super) fn is_same(a: &Variant, b: &Variant, slack: f64) -> bool {
    let close = |a: f64, b: f64| a == b || (a - b).abs() < slack || (a.is_nan() && b.is_nan());
    let is_equal =
        |a: &Option<Variant>, b: &Option<Variant>| a.as_ref().zip(b.as_ref()).is_none_or(|(a, b)| is_same(a, b, slack));
    fn all<T>(a: &[T], b: &[T], is_equal: impl Fn(&T, &T) -> bool) -> bool {
        a.len() == b.len() && a.iter().zip(b).all(|(a, b)| is_equal(a, b))
    }
    match (&a.kind, &b.kind) {
        (Some(Kind::Integer(a)), Some(Kind::Integer(b))) => a == b,
        (Some(Kind::Tuple(a)), Some(Kind::Tuple(b))) => all(&a.numbers, &b.numbers, |a, b| close(*a, *b)),
        (Some(Kind::List(a)), Some(Kind::List(b))) => all(&a.items, &b.items, |a, b| is_same(a, b, slack)),
        (Some(Kind::Map(a)), Some(Kind::Map(b))) => {
            all(&a.entries, &b.entries, |a, b| is_equal(&a.key, &b.key) && is_equal(&a.value, &b.value))
        }
        _ => a.as_number().zip(b.as_number()).map_or(a == b, |(a, b)| close(a, b)),
    }
}
