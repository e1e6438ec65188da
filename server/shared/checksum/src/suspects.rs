//! Finds the values that differ in a block, and works out which of them differed first.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use theatre_schema::value_checksum::Origin;
use theatre_schema::{ChecksumRow, ValueChecksum};

use crate::frame_sums::{FrameSums, name_weight, node_weight};
use crate::log::{decode, merge};

/// The first difference between two runs, as far as their checksums show it.
#[derive(Debug, Default, PartialEq)]
pub struct Difference {
    /// The difference began between these two frames. They are equal if the exact frame is known.
    pub frames: (i32, i32),
    /// The path and the name of what differed first. Empty if that is not known.
    pub value: (String, String),
    /// The other values that may have been the first. Like `value`, each differs at or soon after `frames`.
    pub alternatives: Vec<(String, String)>,
    /// Whether `value` belongs to an object, or says which objects a variable holds.
    pub is_of_object: bool,
}

/// A value whose changes differ between two runs.
pub(crate) struct Suspect {
    pub(crate) path: String,
    /// As in `NodeChecksums`.
    pub(crate) prefix: String,
    pub(crate) node_type: String,
    /// Its changes in both runs together, with the frames counted from the start of the run.
    pub(crate) value: ValueChecksum,
    /// The value differed in this frame at the latest.
    pub(crate) differs_by: i32,
}

impl Suspect {
    pub(crate) fn name(&self) -> String {
        match self.value.name.strip_prefix("signal ") {
            Some(signal) => format!("signal {}{signal}", self.prefix),
            None => format!("{}{}", self.prefix, self.value.name),
        }
    }

    pub(crate) fn is_of_object(&self) -> bool {
        !self.prefix.is_empty() || self.value.origin() == Origin::Holding
    }
}

/// Both lists of rows cover the same frames. Returns `None` if a row is damaged.
pub(crate) fn suspects(blocks: [&[ChecksumRow]; 2]) -> Option<Vec<Suspect>> {
    let mut values: BTreeMap<_, (String, [Option<ValueChecksum>; 2])> = BTreeMap::new();
    for (side, row) in blocks.into_iter().enumerate().flat_map(|(side, rows)| rows.iter().map(move |row| (side, row))) {
        for node in decode(row)?.nodes {
            for mut value in node.values {
                value.first_change = value.first_change.saturating_add(row.frame);
                value.last_change = value.last_change.saturating_add(row.frame);
                let kind = [Origin::Transform, Origin::Holding].map(|origin| value.origin() == origin);
                let key = (node.path.clone(), node.prefix.clone(), value.name.clone(), kind);
                match &mut values.entry(key).or_insert_with(|| (node.node_type.clone(), [None, None])).1[side] {
                    Some(total) => merge(total, &value),
                    absent => *absent = Some(value),
                }
            }
        }
    }
    let suspects = values.into_iter().filter_map(|((path, prefix, ..), (node_type, sides))| {
        let (value, differs_by) = match sides {
            [Some(was), Some(now)] if was.sum == now.sum => return None,
            [Some(mut both), Some(now)] => {
                let begin_together = both.first_change == now.first_change;
                merge(&mut both, &now);
                let differs_by = if begin_together { both.last_change } else { both.first_change };
                (both, differs_by)
            }
            [was, now] => was.or(now).map(|only| (only.clone(), only.first_change))?,
        };
        Some(Suspect { path, prefix, node_type, value, differs_by })
    });
    Some(suspects.collect())
}

/// Chooses among the suspects of a difference that began within `frames`. `sums` are the two runs' sums for its frame,
/// if nothing but the suspects can have made them differ.
pub(crate) fn first_of(mut suspects: Vec<Suspect>, frames: (i32, i32), sums: Option<[FrameSums; 2]>) -> Difference {
    suspects.retain(|it| it.value.first_change <= frames.1 && it.value.last_change >= frames.0);
    // The evidence, from the strongest to the weakest.
    let evidence = |it: &Suspect| {
        let weights = [node_weight(&it.path), name_weight(&it.value.name, it.value.origin())];
        let [is_node, is_name] = sums.map_or([false; 2], |[was, now]| was.differs_only_in(now, weights));
        (it.differs_by <= frames.1 && sums.is_some(), is_node && is_name, is_node || is_name)
    };
    // A cause tends to come before its effect in the order of `Origin`, and a parent moves its children.
    let depth = |path: &str| if path == "." { 0 } else { path.split('/').count() };
    suspects.sort_by_cached_key(|it| (Reverse(evidence(it)), it.value.origin, depth(&it.path), it.prefix.len()));
    let Some((first, others)) = suspects.split_first() else { return Difference { frames, ..Difference::default() } };
    let follows_first = |it: &Suspect| {
        let is_below = first.path == "." || it.path.strip_prefix(&first.path).is_some_and(|rest| rest.starts_with('/'));
        let is_inherited = matches!(first.value.origin(), Origin::Existence | Origin::Transform);
        is_inherited && (is_below || it.path == first.path) && it.value.origin == first.value.origin
    };
    let best = evidence(first);
    let alternatives = others.iter().filter(|it| !best.0 && evidence(it) == best && !follows_first(it));
    let named = |it: &Suspect| (it.path.clone(), it.name());
    let alternatives = alternatives.map(named).filter(|other| *other != named(first)).collect();
    Difference { frames, value: named(first), alternatives, is_of_object: first.is_of_object() }
}
