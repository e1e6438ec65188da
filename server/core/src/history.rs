//! Keeps a running game's latest events, read from its ring, for the live tools.

use std::collections::VecDeque;

use theatre_schema::{EventKind, PullRequest, Pulled, RecentEvent};

use crate::changes::Follower;
use crate::json::rounded_number;
use crate::thinning::without_parts;
use crate::world::World;

const MOST_KEPT: usize = 8192;
const MOST_FOR_A_SNAPSHOT: usize = 256;

pub struct EventHistory {
    follower: Follower,
    /// Each event with the instance id of its node, the oldest first.
    events: VecDeque<(i64, RecentEvent)>,
    /// The removals, renames and reparentings, including those of a node's parts.
    departures: VecDeque<RecentEvent>,
}

impl Default for EventHistory {
    fn default() -> Self {
        Self { follower: Follower::from_frame(0), events: VecDeque::new(), departures: VecDeque::new() }
    }
}

impl EventHistory {
    pub fn request(&self) -> PullRequest {
        PullRequest { latest_events: MOST_KEPT as u32, ..self.follower.request() }
    }

    /// Applies the game's answer to [`Self::request`].
    pub fn take(&mut self, pulled: &Pulled) {
        self.follower.take(pulled);
        self.follower.advance(i32::MAX, |world, tick| {
            let instance = |id: Option<i32>| id.and_then(|id| world.nodes.get(&id)).map_or(0, |node| node.instance_id);
            let events: Vec<_> =
                tick.events.iter().map(|event| (instance(event.node_id), world.with_paths(event))).collect();
            self.departures
                .extend(events.iter().map(|(_, event)| event).filter(|event| left(event).is_some()).cloned());
            self.events.extend(without_parts(events, |(_, event)| event));
            self.events.drain(..self.events.len().saturating_sub(MOST_KEPT));
            self.departures.drain(..self.departures.len().saturating_sub(MOST_KEPT));
        });
    }

    /// The latest events up to a survey's frame, the oldest first.
    pub fn before(&self, now: &World) -> Vec<RecentEvent> {
        let recorded = self.events.iter().map(|(_, event)| event).rev().filter(|event| event.frame <= now.frame);
        let mut events: Vec<_> = recorded.take(MOST_FOR_A_SNAPSHOT).cloned().collect();
        events.reverse();
        events.extend(without_parts(now.unrecorded_events.clone(), |event| event));
        events
    }

    /// The events of one node, the oldest first.
    pub fn of_instance(&self, instance_id: i64) -> Vec<RecentEvent> {
        self.events.iter().filter(|(of, _)| *of == instance_id).map(|(_, event)| event.clone()).collect()
    }

    /// The signals of one object, by its printed id, the oldest first.
    pub fn of_object(&self, id: &str) -> Vec<RecentEvent> {
        self.events.iter().map(|(_, event)| event).filter(|event| event.node == id).cloned().collect()
    }

    /// The latest event that took a node away from `path`, which may also start with an autoload's name or be
    /// `%Unique`.
    pub fn departure(&self, path: &str, now: &World) -> Option<RecentEvent> {
        let is_meant = |former: &str| match path.strip_prefix('%') {
            Some(name) => former.rsplit('/').next() == Some(name),
            None => former == path || former.strip_prefix("/root/") == Some(path),
        };
        self.departures.iter().chain(&now.unrecorded_events).rfind(|event| left(event).is_some_and(is_meant)).cloned()
    }
}

/// The path at which there is no longer a node after this event.
fn left(event: &RecentEvent) -> Option<&str> {
    match event.kind() {
        EventKind::NodeRemoved => Some(&event.node),
        EventKind::NodeRenamed | EventKind::NodeReparented => Some(&event.other),
        _ => None,
    }
}

/// `before` is the world of the frame before the departure, and `now` the game's frame.
pub fn departure_note(departure: &RecentEvent, before: &World, now: i32) -> String {
    let when =
        if departure.frame > now { format!("after frame {now}") } else { format!("at frame {}", departure.frame) };
    if departure.kind() != EventKind::NodeRemoved {
        return format!("It became `{}` {when}.", departure.node);
    }
    match before.nodes.values().find(|node| node.path == departure.node && node.kind.dimensions > 0) {
        Some(node) => {
            let place: Vec<_> =
                node.place().into_iter().map(|part| rounded_number(part.into(), 2).to_string()).collect();
            format!("It left the tree {when}, and was last seen at [{}].", place.join(", "))
        }
        None => format!("It left the tree {when}."),
    }
}

#[cfg(test)]
mod tests {
    use theatre_schema::{Event, EventRecord, EventTick, FrameRow, NodeRecord};
    use theatre_storage::spool::append_framed;

    use super::*;

    #[test]
    fn events_get_their_paths_and_a_part_that_left_with_its_parent_can_be_found() {
        let node = |node_id: i32, path: &str| NodeRecord {
            node_id,
            path: path.into(),
            instance_id: (node_id * 100).into(),
            ..NodeRecord::default()
        };
        let event =
            |kind: EventKind, id, name_id| Event { kind: kind.into(), node_id: Some(id), name_id, ..Event::default() };
        let at = |frame| EventTick { frame: Some(FrameRow { frame, ..FrameRow::default() }), ..EventTick::default() };
        let keyframe =
            EventTick { names: vec!["died".into()], nodes: vec![node(1, "Boss"), node(2, "Boss/Gun")], ..at(300) };
        let removed = [2, 1].map(|id| event(EventKind::NodeRemoved, id, None));
        let ticks = [
            EventTick { events: vec![event(EventKind::Signal, 1, Some(0))], ..at(310) },
            EventTick { events: removed.into(), removed: vec![2, 1], ..at(320) },
        ];
        let mut records = Vec::new();
        append_framed(&mut records, &EventRecord { keyframe: Some(keyframe), tick: None });
        ticks
            .into_iter()
            .for_each(|tick| append_framed(&mut records, &EventRecord { keyframe: None, tick: Some(tick) }));
        let mut history = EventHistory::default();
        history.take(&Pulled { records, ..Pulled::default() });

        let mut now = World::default();
        now.frame = 400;
        let rows = |events: Vec<RecentEvent>| {
            events.iter().map(|it| format!("{} {} {}", it.frame, it.node, it.name)).collect::<Vec<_>>()
        };
        assert_eq!(rows(history.before(&now)), ["310 Boss died", "320 Boss "]);
        assert_eq!(history.of_instance(100).len(), 2);
        let departure = history.departure("%Gun", &now).unwrap();
        assert_eq!(departure_note(&departure, &now, 400), "It left the tree at frame 320.");
        assert_eq!(history.departure("Gun", &now), None);
    }
}
