//! Turns ticks, which hold changes, into rows with a first and a last frame. A row is written when it ends, so memory
//! use depends on the number of nodes and not on the clip's length.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use rustc_hash::{FxHashMap, FxHashSet};
use theatre_core::json::variant_to_json;
use theatre_schema::{Event, EventRow, GapRow, Tick};
use theatre_state::{NodeId, ObjectId, World, moved_nodes, property_changes};

use super::object_rows::ObjectRows;
use super::row_end::{OpenRows, OpenValues, RowEnd};
use super::rows::Rows;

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
