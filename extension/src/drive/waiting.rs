//! Lists the unfinished work that a game may be waiting for when a step ends.

use std::collections::BTreeMap;

const MAX_ENTRIES: usize = 8;

/// Each function describes the unfinished work of one kind, in phrases such as "a thread started at res://boot.gd:5".
#[rustfmt::skip]
const SOURCES: &[fn() -> Vec<String>] = &[
    crate::replay::unfinished_jobs,
    crate::replay::unfinished_engine_work,
    crate::replay::pending_requests,
    crate::replay::running_programs,
];

/// Equal descriptions become one entry with a count.
pub(super) fn waiting_for() -> Vec<String> {
    let mut counts = BTreeMap::<String, usize>::new();
    for description in SOURCES.iter().flat_map(|describe| describe()) {
        *counts.entry(description).or_default() += 1;
    }
    let unlisted: usize = counts.values().skip(MAX_ENTRIES).sum();
    let entry = |(text, count)| if count == 1 { text } else { format!("{text} ({count} times)") };
    let listed = counts.into_iter().take(MAX_ENTRIES).map(entry);
    listed.chain((unlisted > 0).then(|| format!("{unlisted} more"))).collect()
}
