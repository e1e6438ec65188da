//! The tick that is being written, and the latest events, which the live tools show.

use std::collections::VecDeque;
use std::rc::Rc;

use godot::prelude::InstanceId;
use rustc_hash::FxHashMap;
use theatre_background::Sample;
use theatre_schema::{Event, EventKind, GapRow, NodeType, RecentEvent, Variant};

const RECENT_EVENTS: usize = 4096;

/// A node as an event names it.
#[derive(Clone)]
pub(super) struct NodeRef {
    pub(super) node_id: i32,
    pub(super) instance: InstanceId,
    pub(super) path: Rc<str>,
}

pub(super) struct PendingEvent {
    pub(super) kind: EventKind,
    pub(super) node: NodeRef,
    pub(super) name_id: Option<u32>,
    pub(super) other: Option<NodeRef>,
    pub(super) data: Option<Variant>,
}

#[derive(Default)]
pub(super) struct TickWriter {
    pub(super) sample: Sample,
    /// Of the tick that is being written.
    pub(super) events: Vec<PendingEvent>,
    recent: VecDeque<(i32, PendingEvent)>,
    pub(super) names: Vec<String>,
    name_ids: FxHashMap<String, u32>,
    pub(super) types: Vec<NodeType>,
}

impl PendingEvent {
    pub(super) fn of_node(kind: EventKind, node: NodeRef, other: Option<NodeRef>) -> Self {
        Self { kind, node, name_id: None, other, data: None }
    }

    fn is_coming_or_going(&self) -> bool {
        matches!(self.kind, EventKind::NodeAdded | EventKind::NodeRemoved)
    }
}

impl TickWriter {
    pub(super) fn name_id(&mut self, name: &str) -> u32 {
        *self.name_ids.entry(name.into()).or_insert_with(|| {
            self.sample.tick.names.push(name.into());
            self.names.push(name.into());
            self.names.len() as u32 - 1
        })
    }

    pub(super) fn type_id(&mut self, node_type: NodeType) -> u32 {
        self.sample.tick.types.push(node_type.clone());
        self.types.push(node_type);
        self.types.len() as u32 - 1
    }

    pub(super) fn property(&mut self, node_id: i32, name_id: u32, value: Variant) {
        let changes = self.sample.tick.properties.get_or_insert_default();
        changes.node_ids.push(node_id);
        changes.name_ids.push(name_id);
        changes.values.push(value);
    }

    pub(super) fn gap(&mut self, reason: &str, gap: GapRow) {
        self.sample.gaps.push(GapRow { reason: reason.into(), ..gap });
    }

    pub(super) fn close(&mut self, frame: i32) -> Sample {
        self.sample.tick.events.extend(self.events.iter().map(|event| Event {
            kind: event.kind.into(),
            node_id: Some(event.node.node_id),
            name_id: event.name_id,
            other_id: event.other.as_ref().map(|other| other.node_id),
            data: event.data.clone(),
        }));
        // The first frame's arrivals are the scene itself, which is no news.
        let news = self.events.drain(..).filter(|event| frame > 1 || !event.is_coming_or_going());
        self.recent.extend(news.map(|event| (frame, event)));
        self.recent.drain(..self.recent.len().saturating_sub(RECENT_EVENTS));
        let poses = Vec::with_capacity(self.sample.poses.len());
        std::mem::replace(&mut self.sample, Sample { poses, ..Sample::default() })
    }

    pub(super) fn remembers_since(&self, frame: i32) -> bool {
        self.recent.len() < RECENT_EVENTS || self.recent[0].0 <= frame
    }

    /// The latest `most` that pass, the oldest first. `coming` is the frame of the unfinished tick.
    /// A node that comes or goes with its parent is left out.
    pub(super) fn latest(
        &self,
        coming: i32,
        most: usize,
        passes: impl Fn(i32, &PendingEvent) -> bool,
    ) -> Vec<RecentEvent> {
        let unfinished = self.events.iter().map(|event| (coming, event));
        let all = self.recent.iter().map(|(frame, event)| (*frame, event)).chain(unfinished);
        let key = |(frame, event): (i32, &PendingEvent), path: &str| (frame, event.kind, path.to_owned());
        let moves = all.clone().filter(|(_, event)| event.is_coming_or_going());
        let moves: rustc_hash::FxHashSet<_> = moves.map(|entry| key(entry, &entry.1.node.path)).collect();
        let follows_parent = |entry: (i32, &PendingEvent)| {
            let path = &*entry.1.node.path;
            path != "." && moves.contains(&key(entry, path.rsplit_once('/').map_or(".", |(parent, _)| parent)))
        };
        let chosen = all.rev().filter(|entry| passes(entry.0, entry.1) && !follows_parent(*entry)).take(most);
        let mut events: Vec<_> = chosen
            .map(|(frame, event)| RecentEvent {
                frame,
                kind: event.kind.into(),
                node: event.node.path.to_string(),
                name: event.name_id.map_or(String::new(), |id| self.names[id as usize].clone()),
                other: event.other.as_ref().map_or(String::new(), |other| other.path.to_string()),
                data: event.data.clone(),
            })
            .collect();
        events.reverse();
        events
    }
}
