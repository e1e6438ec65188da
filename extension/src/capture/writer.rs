//! The tick that is being written, and the names and types that its ids stand for.

use std::rc::Rc;

use godot::prelude::InstanceId;
use rustc_hash::FxHashMap;
use theatre_background::Sample;
use theatre_engine::value::{Limits, encode};
use theatre_schema::{Event, EventKind, GapRow, NodeType, RecentEvent, Variant};

use super::states::States;

/// A node as an event names it. An object has its id with a minus sign, and a path such as `#12`.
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
    pub(super) listeners: Option<i32>,
    /// Whether a step has already reported the event, because the step ended before the event's tick did.
    pub(super) is_reported: bool,
}

#[derive(Default)]
pub(super) struct TickWriter {
    pub(super) sample: Sample,
    pub(super) states: States,
    /// The events of the tick that is being written.
    pub(super) events: Vec<PendingEvent>,
    /// While a game is stepped, the events of finished ticks also go here, for the step to take.
    pub(super) for_step: Option<Vec<RecentEvent>>,
    pub(super) names: Vec<String>,
    name_ids: FxHashMap<String, u32>,
    pub(super) types: Vec<NodeType>,
}

impl PendingEvent {
    pub(super) fn of_node(kind: EventKind, node: NodeRef, other: Option<NodeRef>) -> Self {
        Self { kind, node, name_id: None, other, data: None, listeners: None, is_reported: false }
    }

    pub(super) fn by_paths(&self, frame: i32, names: &[String]) -> RecentEvent {
        RecentEvent {
            frame,
            kind: self.kind.into(),
            node: self.node.path.to_string(),
            class: crate::objects::class_of(&self.node.path).unwrap_or_default(),
            name: self.name_id.map_or(String::new(), |id| names[id as usize].clone()),
            other: self.other.as_ref().map_or(String::new(), |other| other.path.to_string()),
            data: self.data.clone(),
        }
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

    pub(super) fn known_name_id(&self, name: &str) -> Option<u32> {
        self.name_ids.get(name).copied()
    }

    /// Records a node's property, or an object's member if `holder_id` is negative.
    pub(super) fn value(&mut self, holder_id: i32, name_id: u32, value: Variant) {
        let tick = &mut self.sample.tick;
        let changes = if holder_id < 0 { &mut tick.members } else { &mut tick.properties }.get_or_insert_default();
        changes.node_ids.push(holder_id.abs());
        changes.name_ids.push(name_id);
        changes.values.push(value);
    }

    /// `Holdings` explains the arguments.
    pub(super) fn holding(&mut self, holder_id: i32, name_id: u32, keys: String, object_id: i32) {
        let holdings = self.sample.tick.holdings.get_or_insert_default();
        holdings.holder_ids.push(holder_id);
        holdings.name_ids.push(name_id);
        holdings.keys.push(keys);
        holdings.object_ids.push(object_id);
    }

    pub(super) fn gap(&mut self, reason: &str, gap: GapRow) {
        self.sample.gaps.push(GapRow { reason: reason.into(), ..gap });
    }

    /// Gives the running step the tick's events that have not been reported yet.
    pub(super) fn report_to_step(&mut self, frame: i32) {
        let Some(for_step) = &mut self.for_step else { return };
        for event in self.events.iter_mut().filter(|event| !event.is_reported) {
            event.is_reported = true;
            for_step.push(event.by_paths(frame, &self.names));
        }
    }

    pub(super) fn close(&mut self, frame: i32) -> Sample {
        self.report_to_step(frame);
        self.sample.tick.events.extend(self.events.drain(..).map(|event| Event {
            kind: event.kind.into(),
            node_id: Some(event.node.node_id).filter(|id| *id > 0),
            name_id: event.name_id,
            other_id: event.other.map(|other| other.node_id),
            data: event.data,
            listeners: event.listeners,
            object_id: Some(-event.node.node_id).filter(|id| *id > 0),
        }));
        self.states.write(&mut self.sample.tick);
        let poses = Vec::with_capacity(self.sample.poses.len());
        std::mem::replace(&mut self.sample, Sample { poses, ..Sample::default() })
    }
}

/// Gives a value as its row holds it.
pub(super) fn brief(value: &godot::builtin::Variant) -> Variant {
    encode(value, Limits::BRIEF)
}
