//! Thins a list of events, so that each category of event is shown once before any is shown often.

use std::borrow::Cow;
use std::collections::BTreeMap;

use prost::Message;
use rustc_hash::{FxHashMap, FxHashSet};
use theatre_schema::{EventKind, RecentEvent, Variant};
use theatre_state::node_path;

use super::series::extremes;
use super::split_off_all_but;

const ROUTINE_SIGNALS: [&str; 6] =
    ["timeout", "animation_changed", "animation_started", "animation_finished", "screen_entered", "screen_exited"];
/// A tally with this many distinct events is thinned to half.
const MOST_TALLIED: usize = 20_000;

/// The first occurrence of an event, with how often it happened.
pub struct Repeated {
    pub event: RecentEvent,
    pub count: u32,
    pub last_frame: i32,
}

/// Counts repeated events, in bounded memory. Signals are the same event only if their arguments are equal. Nodes of
/// one class with automatic names count together when they enter or leave the tree.
#[derive(Default)]
pub struct Tally {
    /// The entries are in the order of their first occurrences.
    pub entries: Vec<Repeated>,
    /// How many entries were dropped to make room, by their [`label`].
    pub forgotten: BTreeMap<String, usize>,
    places: FxHashMap<Identity, usize>,
}

type Identity = (i32, [String; 3], Vec<u8>);

impl Tally {
    pub fn add(&mut self, event: RecentEvent) {
        let identity = identity(&event);
        if let Some(first) = self.places.get(&identity).map(|place| &mut self.entries[*place]) {
            let (_, [node, ..], _) = identity;
            if first.event.node != event.node {
                first.event.node = node;
            }
            (first.count, first.last_frame) = (first.count + 1, event.frame);
            return;
        }
        self.places.insert(identity, self.entries.len());
        self.entries.push(Repeated { last_frame: event.frame, event, count: 1 });
        if self.entries.len() >= MOST_TALLIED {
            for gone in thin_events(&mut self.entries, MOST_TALLIED / 2, |entry| &entry.event) {
                *self.forgotten.entry(label(&gone.event).into()).or_default() += 1;
            }
            self.places = self.entries.iter().map(|entry| self::identity(&entry.event)).zip(0..).collect();
        }
    }
}

/// What an event is counted under when it is left out: a signal's name, or else its kind.
pub fn label(event: &RecentEvent) -> Cow<'_, str> {
    match event.kind() {
        EventKind::Signal => event.name.as_str().into(),
        kind => kind.as_str_name().trim_start_matches("EVENT_KIND_").to_lowercase().into(),
    }
}

fn identity(event: &RecentEvent) -> Identity {
    let node = if is_added_or_removed(event) { without_automatic_numbers(&event.node) } else { event.node.clone() };
    let arguments = event.data.as_ref().filter(|_| event.kind() == EventKind::Signal);
    (event.kind, [node, event.name.clone(), event.other.clone()], arguments.map_or(Vec::new(), Message::encode_to_vec))
}

/// `@Node2D@17` becomes `@Node2D@*`.
fn without_automatic_numbers(path: &str) -> String {
    let plain = |name: &str| match name.rsplit_once('@') {
        Some((class, number)) if number.parse::<u64>().is_ok() => format!("{class}@*"),
        _ => name.to_owned(),
    };
    path.split('/').map(plain).collect::<Vec<_>>().join("/")
}

fn is_added_or_removed(event: &RecentEvent) -> bool {
    matches!(event.kind(), EventKind::NodeAdded | EventKind::NodeRemoved)
}

fn parent_of(path: &str) -> &str {
    node_path::parent(path).unwrap_or_default()
}

/// Leaves out nodes that enter or leave the tree with their parents, and those of the first frame, which are the scene.
pub fn without_parts<T>(mut items: Vec<T>, event_of: impl Fn(&T) -> &RecentEvent) -> Vec<T> {
    let tree_changes = items.iter().map(&event_of).filter(|event| is_added_or_removed(event));
    let tree_changes: FxHashSet<_> = tree_changes.map(|event| (event.frame, event.kind, event.node.as_str())).collect();
    let is_part = |event: &RecentEvent| {
        let follows_parent =
            || event.node != "." && tree_changes.contains(&(event.frame, event.kind, parent_of(&event.node)));
        is_added_or_removed(event) && (event.frame <= 1 || follows_parent())
    };
    let kept: Vec<_> = (0..items.len()).filter(|place| !is_part(event_of(&items[*place]))).collect();
    split_off_all_but(&mut items, kept);
    items
}

/// Keeps the `most` items of the highest priority, and returns the others. `items` are and stay in order of time.
pub fn thin_events<T>(items: &mut Vec<T>, most: usize, event_of: impl Fn(&T) -> &RecentEvent) -> Vec<T> {
    let events: Vec<_> = items.iter().map(event_of).collect();
    let kept = by_priority(&events, |_| false).into_iter().take(most);
    split_off_all_but(items, kept)
}

/// Returns the indices of `events`, which are in order of time, from the highest priority to the lowest.
/// `is_asked_about` says whether the event at an index bears on the caller's question.
pub fn by_priority(events: &[&RecentEvent], is_asked_about: impl Fn(usize) -> bool) -> Vec<usize> {
    let mut categories: FxHashMap<_, Vec<usize>> = FxHashMap::default();
    for (place, event) in events.iter().enumerate() {
        categories.entry((is_asked_about(place), category_of(event))).or_default().push(place);
    }
    let mut ranked = Vec::new();
    for ((is_asked_about, _), members) in &categories {
        let ranks = ranked_within_category(members, events).into_iter().zip(1usize..);
        ranked.extend(ranks.map(|(place, rank)| (rank * rank_factor(events[place], *is_asked_about), rank, place)));
    }
    ranked.sort_unstable();
    ranked.into_iter().map(|(.., place)| place).collect()
}

/// Whether an event happens all the time in a game that works correctly.
pub fn is_routine(event: &RecentEvent) -> bool {
    match event.kind() {
        EventKind::Signal => ROUTINE_SIGNALS.contains(&event.name.as_str()),
        kind => kind != EventKind::SceneChanged,
    }
}

/// An event's rank within its category is multiplied by this, so a larger factor means a lower priority.
fn rank_factor(event: &RecentEvent, is_asked_about: bool) -> usize {
    if is_overlap_of_areas(event) && without_digits(&event.node) == without_digits(&event.other) {
        if is_asked_about { 8 } else { 32 }
    } else if is_asked_about {
        1
    } else if !is_routine(event) {
        2
    } else if event.kind() == EventKind::Signal {
        8
    } else {
        3
    }
}

fn is_overlap_of_areas(event: &RecentEvent) -> bool {
    event.kind() != EventKind::Signal && ["area_entered", "area_exited"].contains(&event.name.as_str())
}

/// Nodes whose names differ only in digits share a category. So do overlaps among sibling areas, such as pickups.
fn category_of(event: &RecentEvent) -> (i32, &str, String, String) {
    let parent = parent_of(&event.node);
    if is_overlap_of_areas(event)
        && parent == parent_of(&event.other)
        && without_digits(&event.node) != without_digits(&event.other)
    {
        return (event.kind, &event.name, without_digits(parent), String::new());
    }
    (event.kind, &event.name, without_digits(&event.node), without_digits(&event.other))
}

fn without_digits(path: &str) -> String {
    path.replace(|character: char| character.is_ascii_digit(), "")
}

/// Orders a category: the last event, the first, those with extreme arguments, and then the rest by bisection.
fn ranked_within_category(members: &[usize], events: &[&RecentEvent]) -> Vec<usize> {
    let nothing = Variant::default();
    let arguments = members.iter().map(|place| match (events[*place].kind(), &events[*place].data) {
        (EventKind::Signal, Some(arguments)) => arguments,
        _ => &nothing,
    });
    let mut middles: Vec<_> = (0..members.len()).collect();
    middles.sort_by_key(|nth| nth.reverse_bits());
    let mut seen = FxHashSet::default();
    let order = [members.len() - 1, 0].into_iter().chain(extremes(arguments)).chain(middles);
    order.filter(|nth| seen.insert(*nth)).map(|nth| members[nth]).collect()
}

#[cfg(test)]
mod tests {
    use theatre_schema::variant::Kind;

    use super::*;

    fn event(frame: i32, kind: EventKind, [node, name, other]: [&str; 3]) -> RecentEvent {
        let (node, name, other) = (node.into(), name.into(), other.into());
        RecentEvent { frame, kind: kind.into(), node, name, other, ..RecentEvent::default() }
    }

    fn hurt(frame: i32, by: i64) -> RecentEvent {
        let data = Some(Variant::list([Kind::Integer(by).into()]));
        RecentEvent { data, ..event(frame, EventKind::Signal, ["Player", "hurt", ""]) }
    }

    fn kept_frames(mut events: Vec<RecentEvent>, most: usize) -> Vec<i32> {
        events.sort_by_key(|event| event.frame);
        let all = events.len();
        assert_eq!(thin_events(&mut events, most, |event| event).len(), all - most);
        events.iter().map(|event| event.frame).collect()
    }

    #[test]
    fn only_signals_with_the_same_arguments_are_counted_together() {
        let mut tally = Tally::default();
        let spawn = |frame, path| event(frame, EventKind::NodeAdded, [path, "", ""]);
        for event in [hurt(1, 5), hurt(2, 90), hurt(3, 5), spawn(4, "@Node@7"), spawn(5, "@Node@8")] {
            tally.add(event);
        }
        let rows: Vec<_> =
            tally.entries.iter().map(|it| (&*it.event.node, it.event.frame, it.count, it.last_frame)).collect();
        assert_eq!(rows, [("Player", 1, 2, 3), ("Player", 2, 1, 2), ("@Node@*", 4, 2, 5)]);
    }

    #[test]
    fn a_full_tally_counts_what_it_forgets_and_keeps_the_rare() {
        let mut tally = Tally::default();
        tally.add(event(0, EventKind::Signal, ["Door", "opened", ""]));
        (1..25_000).for_each(|frame| tally.add(hurt(frame, frame.into())));
        assert_eq!((tally.entries.len(), tally.forgotten["hurt"]), (15_000, 10_000));
        assert_eq!(tally.entries[0].event.name, "opened");
    }

    #[test]
    fn a_late_rare_event_and_an_extreme_argument_outlast_the_chatter() {
        let mut events: Vec<_> = (1..=300).map(|frame| hurt(frame, if frame == 171 { 99 } else { 1 })).collect();
        events.push(event(290, EventKind::NodeRemoved, ["Boss", "", ""]));
        assert_eq!(kept_frames(events, 4), [1, 171, 290, 300]);
    }

    #[test]
    fn pickups_that_overlap_each_other_crowd_out_nothing() {
        let overlaps = |names: &[String]| -> Vec<_> {
            let pairs = names.iter().flat_map(|node| names.iter().map(move |other| [node, "area_entered", other]));
            pairs.filter(|[node, _, other]| node != other).map(|of| event(2, EventKind::AreaEnter, of)).collect()
        };
        let news = [
            event(50, EventKind::AreaEnter, ["Coin3", "body_entered", "Player"]),
            event(60, EventKind::AreaEnter, ["Bullet", "area_entered", "Enemy"]),
            event(70, EventKind::Collision, ["Player", "move_and_slide", "Wall"]),
        ];
        let coins: Vec<_> = (0..20).map(|number| format!("Coin{number}")).collect();
        assert_eq!(kept_frames([overlaps(&coins), news.to_vec()].concat(), 3), [50, 60, 70]);
        let fruit = ["Apple", "Pear", "Plum", "Fig"].map(|name| format!("Fruit/{name}"));
        assert_eq!(kept_frames([overlaps(&fruit), news.to_vec()].concat(), 4), [2, 50, 60, 70]);
    }

    #[test]
    fn a_node_that_comes_with_its_parent_is_no_news() {
        let added = |frame, path| event(frame, EventKind::NodeAdded, [path, "", ""]);
        let events = vec![added(1, "Floor"), added(2, "Enemy"), added(2, "Enemy/Shape"), added(3, "Enemy/Hat")];
        assert_eq!(without_parts(events, |event| event), [added(2, "Enemy"), added(3, "Enemy/Hat")]);
    }
}
