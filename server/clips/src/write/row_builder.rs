//! Turns ticks, which hold changes, into rows with a first and a last frame. A row is written when it ends, so memory
//! use depends on the number of nodes and not on the clip's length.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use rustc_hash::{FxHashMap, FxHashSet};
use theatre_core::json::variant_to_json;
use theatre_schema::{Event, EventRow, GapRow, NodeRow, NodeType, PropertyRow, StateRow, Tick, TransformRow, Xyz};
use theatre_state::{Node, NodeId, ObjectId, World, moved_nodes, property_changes};

use super::object_rows::ObjectRows;
use super::rows::Rows;
use crate::values::{enumerations_json, property_row};

pub(super) struct RowBuilder {
    wanted: RangeInclusive<i32>,
    world: World,
    /// No tick can be decoded before a keyframe.
    has_keyframe: bool,
    first_written: Option<i32>,
    open: FxHashMap<NodeId, OpenRows>,
    objects: ObjectRows,
    /// The first frame of each current state, by the state's key.
    open_states: BTreeMap<u32, i32>,
    /// How many nodes have been seen with 2 dimensions and with 3, not counting Controls.
    spatial_counts: [usize; 2],
}

/// The frames at which a node's present rows began. Their values are in the world.
struct OpenRows {
    node: i32,
    transform: i32,
    properties: OpenValues,
}

/// The id of each property's or member's name, and the first frame of its current value.
#[derive(Default)]
pub(super) struct OpenValues(pub(super) Vec<(u32, i32)>);

impl OpenValues {
    /// Begins a value at `frame`, and returns the first frame of the value that it replaces.
    pub(super) fn replace(&mut self, name: u32, frame: i32) -> Option<i32> {
        if let Some((_, began)) = self.0.iter_mut().find(|(known, _)| *known == name) {
            return Some(std::mem::replace(began, frame));
        }
        self.0.push((name, frame));
        None
    }
}

/// Writes the rows that are replaced at `frame`.
pub(super) struct RowEnd<'a> {
    pub(super) world: &'a World,
    pub(super) first_wanted: i32,
    pub(super) frame: i32,
    pub(super) rows: &'a mut Rows,
}

impl RowBuilder {
    pub(super) fn new(wanted: RangeInclusive<i32>) -> Self {
        let (world, open, objects, open_states, spatial_counts) = Default::default();
        Self { wanted, world, has_keyframe: false, first_written: None, open, objects, open_states, spatial_counts }
    }

    pub(super) fn frames(&self) -> Option<(i32, i32)> {
        self.first_written.map(|first| (first, self.world.frame))
    }

    pub(super) fn dimensions(&self) -> i32 {
        if self.spatial_counts[1] > self.spatial_counts[0] { 3 } else { 2 }
    }

    /// Returns each former id of an object with its new one, for the changes since the last call.
    pub(super) fn take_renumbered(&mut self) -> FxHashMap<ObjectId, ObjectId> {
        std::mem::take(&mut self.objects.renumbered)
    }

    /// Applies a keyframe if it is the first one, or if ticks before it were lost. Returns the gap of those ticks.
    pub(super) fn keyframe(&mut self, state: &Tick, rows: &mut Rows) -> Option<GapRow> {
        let (frame, latest) = (state.frame.map_or(0, |row| row.frame), self.world.frame);
        if self.has_keyframe && frame <= latest || !(0..=*self.wanted.end()).contains(&frame) {
            return None;
        }
        if self.first_written.is_none() && frame >= *self.wanted.start() {
            self.wanted = frame.saturating_add(1)..=*self.wanted.end();
        }
        let is_loss = latest.saturating_add(1) < frame && self.first_written.is_some();
        let present: FxHashSet<_> = state.nodes.iter().map(|node| node.node_id).collect();
        let mut end = RowEnd { world: &self.world, first_wanted: *self.wanted.start(), frame, rows };
        self.open.retain(|id, open| {
            if present.contains(id) {
                end.values(*id, open);
                (open.transform, open.properties) = (frame, OpenValues::default());
            } else {
                end.node(*id, open);
            }
            present.contains(id)
        });
        std::mem::take(&mut self.open_states).into_iter().for_each(|(key, began)| end.state(key, began));
        self.objects.end_all(&mut end);
        (self.world, self.has_keyframe) = (World::default(), true);
        self.apply(state, frame, rows);
        is_loss.then(|| GapRow { frame: latest + 1, end_frame: frame - 1, reason: "lost".into(), ..GapRow::default() })
    }

    /// A tick that does not follow the latest state cannot be decoded.
    pub(super) fn tick(&mut self, tick: &Tick, rows: &mut Rows) {
        let frame = tick.frame.map_or(0, |row| row.frame);
        if self.has_keyframe && self.world.frame.checked_add(1) == Some(frame) && frame <= *self.wanted.end() {
            self.apply(tick, frame, rows);
        } else {
            // A new id applies to the earlier frames too.
            self.world.renumber(&tick.renumbered);
            self.objects.renumber(&tick.renumbered);
        }
    }

    fn apply(&mut self, tick: &Tick, frame: i32, rows: &mut Rows) {
        self.world.add_nodes(tick);
        self.objects.renumber(&tick.renumbered);
        for node in tick.nodes.iter().filter_map(|record| self.world.nodes.get(&record.node_id)) {
            self.open.entry(node.id).or_insert_with(|| {
                if node.kind.dimensions > 0 && !node.is("Control") {
                    self.spatial_counts[usize::from(node.kind.dimensions == 3)] += 1;
                }
                OpenRows { node: frame, transform: frame, properties: OpenValues::default() }
            });
        }
        self.end_replaced_rows(tick, frame, rows);
        self.world.change(tick);
        if self.wanted.contains(&frame) {
            self.first_written.get_or_insert(frame);
            rows.frames.extend(tick.frame);
            rows.events.extend(tick.events.iter().map(|event| self.event(event, frame)));
        }
        let mut end = RowEnd { world: &self.world, first_wanted: *self.wanted.start(), frame, rows };
        for id in &tick.removed {
            if let Some(open) = self.open.remove(id) {
                end.node(*id, &open);
            }
        }
        self.objects.add_and_release(tick, &mut end);
        self.world.remove_departed(tick);
    }

    fn end_replaced_rows(&mut self, tick: &Tick, frame: i32, rows: &mut Rows) {
        let written = rows.transforms.len();
        let mut end = RowEnd { world: &self.world, first_wanted: *self.wanted.start(), frame, rows };
        for id in moved_nodes(tick) {
            if let Some(open) = self.open.get_mut(&id) {
                end.transform(id, std::mem::replace(&mut open.transform, frame));
            }
        }
        for (id, name, _) in property_changes(tick) {
            if let Some(began) = self.open.get_mut(&id).and_then(|open| open.properties.replace(name, frame)) {
                end.property(id, name, began);
            }
        }
        self.objects.end_replaced_rows(tick, &mut end);
        for key in &tick.ended {
            self.open_states.remove(key).into_iter().for_each(|began| end.state(*key, began));
        }
        self.open_states.extend(tick.begun.iter().map(|state| (state.key, frame)));
        // Sorted ids compress to almost nothing.
        rows.transforms[written..].sort_by_key(|row| row.node_id);
    }

    fn event(&self, event: &Event, frame: i32) -> EventRow {
        let name = event.name_id.and_then(|id| self.world.name(id)).map(|name| name.to_string());
        let path = || Some(self.world.nodes.get(&event.node_id?)?.path.clone());
        EventRow {
            frame,
            kind: event.kind().as_str_name().trim_start_matches("EVENT_KIND_").to_lowercase(),
            node_id: event.node_id,
            name: name.or_else(path).unwrap_or_default(),
            other_id: event.other_id,
            data: event.data.as_ref().map(|data| variant_to_json(data, None).to_string()),
            listeners: event.listeners,
            object_id: event.object_id,
        }
    }

    /// Adds the rows that are still open, with the latest frame as their end.
    pub(super) fn open_rows<E>(
        &mut self,
        rows: &mut Rows,
        send_if_full: &mut impl FnMut(&mut Rows) -> Result<(), E>,
    ) -> Result<(), E> {
        let Some((_, last)) = self.frames() else { return Ok(()) };
        let frame = last.saturating_add(1);
        let mut end = RowEnd { world: &self.world, first_wanted: *self.wanted.start(), frame, rows };
        let mut open: Vec<_> = self.open.iter().collect();
        open.sort_unstable_by_key(|(id, _)| **id);
        for (id, open) in open {
            end.node(*id, open);
            send_if_full(end.rows)?;
        }
        for (key, began) in &self.open_states {
            end.state(*key, *began);
            send_if_full(end.rows)?;
        }
        self.objects.open_rows(&mut end, send_if_full)
    }
}

impl<'a> RowEnd<'a> {
    /// Returns the first and last frame of a row, unless the row ends before the clip begins.
    pub(super) fn frames(&self, began: i32) -> Option<(i32, i32)> {
        let first = began.max(self.first_wanted);
        (first < self.frame).then(|| (first, self.frame - 1))
    }

    fn span(&self, id: NodeId, began: i32) -> Option<(&'a Node, i32, i32)> {
        let (first, last) = self.frames(began)?;
        Some((self.world.nodes.get(&id)?, first, last))
    }

    fn node(&mut self, id: NodeId, open: &OpenRows) {
        let Some(node) = self.world.nodes.get(&id).filter(|_| self.frame >= self.first_wanted) else { return };
        let NodeType { class, script, inherits, dimensions, variables, signals, enumerations } = (*node.kind).clone();
        self.rows.nodes.push(NodeRow {
            node_id: id,
            path: node.path.clone(),
            class,
            script,
            parent_id: node.parent,
            groups: node.groups.clone(),
            first_frame: open.node.max(self.first_wanted),
            last_frame: self.frame - 1,
            instance_id: node.instance_id,
            dimensions,
            inherits,
            scene: node.scene.clone(),
            variables,
            recorded_signals: signals,
            scene_root_name: node.scene_root_name.clone(),
            has_unique_name: node.has_unique_name,
            enumerations: enumerations_json(&enumerations),
        });
        self.values(id, open);
    }

    fn values(&mut self, id: NodeId, open: &OpenRows) {
        self.transform(id, open.transform);
        open.properties.0.iter().for_each(|(name, began)| self.property(id, *name, *began));
    }

    fn state(&mut self, key: u32, began: i32) {
        let Some((state, (frame, end_frame))) = self.world.states.get(&key).zip(self.frames(began)) else { return };
        self.rows.states.push(StateRow {
            frame,
            end_frame,
            kind: state.kind.clone(),
            node_id: state.node_id,
            other_id: state.other_id,
            object_id: state.object_id,
            source: Some(state.source.clone()).filter(|source| !source.is_empty()),
            name: state.name.clone(),
            value: state.value.as_ref().map(|value| variant_to_json(value, None).to_string()),
        });
    }

    fn transform(&mut self, node_id: NodeId, began: i32) {
        let Some((node, frame, end_frame)) = self.span(node_id, began) else { return };
        if node.kind.dimensions > 0 {
            let [[x, y, z], others @ ..] = node.vectors();
            let [rotation, scale, velocity] = others.map(|[x, y, z]| Some(Xyz { x, y, z }));
            let visible = node.visible;
            let row = TransformRow { frame, end_frame, node_id, x, y, z, rotation, scale, velocity, visible };
            self.rows.transforms.push(row);
        }
    }

    fn property(&mut self, node_id: NodeId, name: u32, began: i32) {
        let Some(((node, frame, end_frame), name)) = self.span(node_id, began).zip(self.world.name(name)) else {
            return;
        };
        if let Some(value) = node.property(name) {
            let name = name.to_string();
            self.rows.properties.push(PropertyRow { frame, end_frame, node_id, name, ..property_row(value) });
        }
    }
}
