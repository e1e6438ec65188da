//! Chooses which of a step's events are listed.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;
use theatre_schema::variant::Kind;
use theatre_schema::{EventKind, Property, RecentEvent, StepEvent, StepRequest, Stepped, Variant};

use crate::thinning::{Repeated, Tally, by_priority, is_routine, label};

/// If the budget has fewer tokens than this for each event, routine events of unrelated nodes are left out.
const BUDGET_PER_EVENT: usize = 120;
const LEAST_TOKENS_PER_EVENT: usize = 12;
const MOST_UNLISTED_NAMES: usize = 5;

static NODE_PATH: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"[$%](?:["']([^"']+)|([\w/%@]+))|(#\d+)"#).expect("valid"));

/// Adds as many of the events as `fits` allows, and counts the rest.
pub(super) fn fill(
    stepped: Stepped,
    tally: &Tally,
    request: &StepRequest,
    budget: usize,
    fits: impl Fn(&Stepped) -> bool,
) -> Stepped {
    let entries = &tally.entries;
    if entries.is_empty() {
        return stepped;
    }
    let subjects = subjects(request);
    // An event in the last frame is often the reason that the step ended, so it counts as relevant.
    let is_asked_about = |place: usize| {
        let Repeated { event, last_frame, .. } = &entries[place];
        let mut names = event.node.split('/').chain(event.other.split('/'));
        *last_frame >= stepped.frame || names.any(|name| subjects.contains(&name))
    };
    let events: Vec<_> = entries.iter().map(|entry| &entry.event).collect();
    let mut ranked = by_priority(&events, is_asked_about);
    if !subjects.is_empty() && entries.len() * BUDGET_PER_EVENT > budget {
        ranked.retain(|place| is_asked_about(*place) || !is_routine(events[*place]));
    }
    ranked.truncate((budget / LEAST_TOKENS_PER_EVENT).max(1));
    let with = |count: usize| listing(stepped.clone(), tally, &ranked[..count]);
    let whole = with(ranked.len());
    if ranked.len() <= 1 || fits(&whole) {
        return whole;
    }
    let counts: Vec<_> = (2..ranked.len()).collect();
    with(1 + counts.partition_point(|count| fits(&with(*count))))
}

/// The names of the nodes that the call's expressions are about.
fn subjects(request: &StepRequest) -> Vec<&str> {
    let paths =
        request.sample.iter().chain([&request.until]).flat_map(|expression| NODE_PATH.captures_iter(expression));
    paths.filter_map(|path| path.get(1).or(path.get(2)).or(path.get(3))?.as_str().rsplit(['/', '%']).next()).collect()
}

fn listing(mut stepped: Stepped, tally: &Tally, listed: &[usize]) -> Stepped {
    let mut is_listed = vec![false; tally.entries.len()];
    listed.iter().for_each(|place| is_listed[*place] = true);
    let mut unlisted: BTreeMap<Cow<str>, usize> =
        tally.forgotten.iter().map(|(label, count)| (label.into(), *count)).collect();
    for (entry, is_listed) in tally.entries.iter().zip(is_listed) {
        if is_listed {
            stepped.events.push(shown(entry));
        } else {
            *unlisted.entry(label(&entry.event)).or_default() += 1;
        }
    }
    stepped.unlisted_events += unlisted.values().sum::<usize>() as u32;
    let mut unlisted: Vec<_> = unlisted.into_iter().collect();
    unlisted.sort_by_key(|(_, count)| Reverse(*count));
    let counted = |(label, count): (Cow<str>, usize)| Property::new(label, Kind::Integer(count as i64));
    Stepped { unlisted_by_name: unlisted.into_iter().take(MOST_UNLISTED_NAMES).map(counted).collect(), ..stepped }
}

fn shown(Repeated { event, count, last_frame }: &Repeated) -> StepEvent {
    let RecentEvent { frame, kind, node, class, name, other, data } = event.clone();
    // The name of a contact only says how it was noticed.
    let name = if event.kind() == EventKind::Signal { name } else { String::new() };
    let data = data.filter(|data| *data != Variant::list([]));
    let (count, last_frame) = if *count > 1 { (Some(*count), Some(*last_frame)) } else { (None, None) };
    StepEvent { frame, kind, node, class, name, other, data, count, last_frame }
}
