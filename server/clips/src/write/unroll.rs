//! Ticks, which hold changes, into rows that say for which frames they hold. A row is written when
//! it ends, so memory depends on the number of nodes and not on the clip's length.

use std::ops::RangeInclusive;

use rustc_hash::{FxHashMap, FxHashSet};
use theatre_core::json::variant_to_json;
use theatre_schema::variant::Kind;
use theatre_schema::{
    Event, EventRow, GapRow, NodeRecord, NodeRow, NodeType, PropertyChanges, PropertyRow, Tick, TransformRow, Variant,
    Xyz,
};

use super::rows::Rows;

/// A double holds every integer up to this exactly.
const EXACT_INTEGERS: u64 = 1 << 53;

pub(super) struct Unroller {
    wanted: RangeInclusive<i32>,
    /// Of the latest state; `None` before the first keyframe.
    frame: Option<i32>,
    first_written: Option<i32>,
    names: Vec<String>,
    types: Vec<NodeType>,
    nodes: FxHashMap<i32, Node>,
    /// How many nodes have been seen with 2 dimensions and with 3, not counting Controls.
    spatial_counts: [usize; 2],
}

/// The rows that are open.
struct Node {
    row: NodeRow,
    transform: Option<TransformRow>,
    properties: Vec<(u32, PropertyRow)>,
}

impl Unroller {
    pub(super) fn new(wanted: RangeInclusive<i32>) -> Self {
        let (names, types, nodes) = Default::default();
        Self { wanted, frame: None, first_written: None, names, types, nodes, spatial_counts: [0; 2] }
    }

    pub(super) fn frames(&self) -> Option<(i32, i32)> {
        self.first_written.zip(self.frame)
    }

    pub(super) fn dimensions(&self) -> i32 {
        if self.spatial_counts[1] > self.spatial_counts[0] { 3 } else { 2 }
    }

    /// A keyframe says nothing new, unless it is the first or ticks before it are lost. Returns that loss.
    pub(super) fn keyframe(&mut self, mut state: Tick, rows: &mut Rows) -> Option<GapRow> {
        let frame = state.frame.map_or(0, |row| row.frame);
        if self.frame.is_some_and(|latest| frame <= latest) || !(0..=*self.wanted.end()).contains(&frame) {
            return None;
        }
        if self.first_written.is_none() && frame >= *self.wanted.start() {
            self.wanted = frame.saturating_add(1)..=*self.wanted.end();
        }
        let present: FxHashSet<_> = state.nodes.iter().map(|node| node.node_id).collect();
        state.removed = self.nodes.keys().copied().filter(|id| !present.contains(id)).collect();
        let lost = self.frame.map(|latest| latest + 1).filter(|lost| *lost < frame && self.first_written.is_some());
        for id in &present {
            if let Some(open) = self.nodes.get_mut(id).and_then(|node| node.transform.as_mut()) {
                rows.transforms.extend(ended(open.frame, frame, &self.wanted).map(|span| with_span(open, span)));
                *open = blank_transform(*id, frame);
            }
        }
        self.names.clear();
        self.types.clear();
        self.apply(state, frame, rows);
        lost.map(|lost| GapRow { frame: lost, end_frame: frame - 1, reason: "lost".into(), ..GapRow::default() })
    }

    /// A tick that does not follow the latest state cannot be decoded.
    pub(super) fn tick(&mut self, tick: Tick, rows: &mut Rows) {
        let frame = tick.frame.map_or(0, |row| row.frame);
        if self.frame.and_then(|latest| latest.checked_add(1)) == Some(frame) && frame <= *self.wanted.end() {
            self.apply(tick, frame, rows);
        }
    }

    fn apply(&mut self, mut tick: Tick, frame: i32, rows: &mut Rows) {
        self.frame = Some(frame);
        self.names.append(&mut tick.names);
        self.types.append(&mut tick.types);
        std::mem::take(&mut tick.nodes).into_iter().for_each(|record| self.meet(record, frame));
        self.move_nodes(&tick, frame, rows);
        self.set_properties(tick.properties.unwrap_or_default(), frame, rows);
        if self.wanted.contains(&frame) {
            self.first_written.get_or_insert(frame);
            rows.frames.extend(tick.frame);
            rows.events.extend(tick.events.iter().map(|event| self.event(event, frame)));
        }
        for node in tick.removed.iter().filter_map(|id| self.nodes.remove(id)) {
            if frame >= *self.wanted.start() {
                node.write(frame, &self.wanted, rows);
            }
        }
    }

    fn meet(&mut self, record: NodeRecord, frame: i32) {
        let NodeRecord { node_id, parent_id, path, type_id, instance_id, groups, scene } = record;
        let NodeType { class, script, inherits, dimensions, variables, .. } =
            self.types.get(type_id as usize).cloned().unwrap_or_default();
        let node = self.nodes.entry(node_id).or_insert_with(|| {
            if dimensions > 0 && !inherits.iter().any(|class| class == "Control") {
                self.spatial_counts[usize::from(dimensions == 3)] += 1;
            }
            let transform = (dimensions > 0).then(|| blank_transform(node_id, frame));
            Node { row: NodeRow { first_frame: frame, ..NodeRow::default() }, transform, properties: Vec::new() }
        });
        let (first_frame, last_frame) = (node.row.first_frame, 0);
        node.row = NodeRow {
            node_id,
            path,
            class,
            script,
            parent_id,
            groups,
            first_frame,
            last_frame,
            instance_id,
            dimensions,
            inherits,
            scene,
            variables,
        };
    }

    fn move_nodes(&mut self, tick: &Tick, frame: i32, rows: &mut Rows) {
        let written = rows.transforms.len();
        let mut change = |id: &i32, change: &dyn Fn(&mut TransformRow)| {
            if let Some(open) = self.nodes.get_mut(id).and_then(|node| node.transform.as_mut()) {
                rows.transforms.extend(ended(open.frame, frame, &self.wanted).map(|span| with_span(open, span)));
                open.frame = frame;
                change(open);
            }
        };
        let setters: [fn(&mut TransformRow, Xyz); 4] = [
            |row, to| (row.x, row.y, row.z) = (to.x, to.y, to.z),
            |row, to| row.rotation = Some(to),
            |row, to| row.scale = Some(to),
            |row, to| row.velocity = Some(to),
        ];
        for (column, set) in [&tick.positions, &tick.rotations, &tick.scales, &tick.velocities].into_iter().zip(setters)
        {
            for (id, &[x, y, z]) in
                column.iter().flat_map(|column| column.node_ids.iter().zip(column.values.as_chunks().0))
            {
                change(id, &|row| set(row, Xyz { x, y, z }));
            }
        }
        tick.shown.iter().for_each(|id| change(id, &|row| row.visible = true));
        tick.hidden.iter().for_each(|id| change(id, &|row| row.visible = false));
        // In order, the ids compress to almost nothing.
        rows.transforms[written..].sort_by_key(|row| row.node_id);
    }

    fn set_properties(&mut self, changes: PropertyChanges, frame: i32, rows: &mut Rows) {
        for ((node_id, name_id), value) in changes.node_ids.into_iter().zip(changes.name_ids).zip(changes.values) {
            let Some((node, name)) = self.nodes.get_mut(&node_id).zip(self.names.get(name_id as usize)) else {
                continue;
            };
            if let Some(index) = node.properties.iter().position(|(known, _)| *known == name_id) {
                let (_, open) = node.properties.swap_remove(index);
                let span = ended(open.frame, frame, &self.wanted);
                rows.properties.extend(span.map(|(frame, end_frame)| PropertyRow { frame, end_frame, ..open }));
            }
            // A value that is nothing but a cut marks a property that is no longer recorded.
            if !matches!(value.kind, Some(Kind::Cut(_))) {
                node.properties.push((name_id, PropertyRow { frame, node_id, name: name.clone(), ..typed(value) }));
            }
        }
    }

    fn event(&self, event: &Event, frame: i32) -> EventRow {
        let name = event.name_id.and_then(|id| self.names.get(id as usize));
        let path = || Some(&self.nodes.get(&event.node_id?)?.row.path);
        EventRow {
            frame,
            kind: event.kind().as_str_name().trim_start_matches("EVENT_KIND_").to_lowercase(),
            node_id: event.node_id,
            name: name.or_else(path).cloned().unwrap_or_default(),
            other_id: event.other_id,
            data: event.data.as_ref().map(|data| variant_to_json(data, None).to_string()),
        }
    }

    /// The rows that hold at the latest frame, as if they ended there.
    pub(super) fn open_rows(&self, rows: &mut Rows) {
        let Some((_, last)) = self.frames() else { return };
        let mut nodes: Vec<_> = self.nodes.values().collect();
        nodes.sort_unstable_by_key(|node| node.row.node_id);
        nodes.into_iter().for_each(|node| node.write(last.saturating_add(1), &self.wanted, rows));
    }
}

impl Node {
    /// `gone` is the first frame without it.
    fn write(&self, gone: i32, wanted: &RangeInclusive<i32>, rows: &mut Rows) {
        let first_frame = self.row.first_frame.max(*wanted.start());
        rows.nodes.push(NodeRow { first_frame, last_frame: gone - 1, ..self.row.clone() });
        rows.transforms
            .extend(self.transform.iter().filter_map(|open| Some(with_span(open, ended(open.frame, gone, wanted)?))));
        rows.properties.extend(self.properties.iter().filter_map(|(_, open)| {
            ended(open.frame, gone, wanted).map(|(frame, end_frame)| PropertyRow { frame, end_frame, ..open.clone() })
        }));
    }
}

/// The wanted frames of a row that began at `began` and is replaced at `replaced`, if it has any.
fn ended(began: i32, replaced: i32, wanted: &RangeInclusive<i32>) -> Option<(i32, i32)> {
    let first = began.max(*wanted.start());
    (first < replaced).then(|| (first, replaced - 1))
}

fn with_span(row: &TransformRow, (frame, end_frame): (i32, i32)) -> TransformRow {
    TransformRow { frame, end_frame, ..*row }
}

fn blank_transform(node_id: i32, frame: i32) -> TransformRow {
    let zero = Some(Xyz::default());
    TransformRow { frame, node_id, rotation: zero, scale: zero, velocity: zero, ..TransformRow::default() }
}

fn typed(value: Variant) -> PropertyRow {
    let json = || Some(variant_to_json(&value, None).to_string());
    let (number, text, json) = match &value.kind {
        None => (None, None, None),
        Some(Kind::Boolean(boolean)) => (Some(f64::from(*boolean)), json(), json()),
        Some(Kind::Integer(integer)) => {
            (Some(*integer as f64), None, (integer.unsigned_abs() > EXACT_INTEGERS).then(json).flatten())
        }
        Some(Kind::Real(real)) => (Some(*real), None, None),
        Some(Kind::Text(_) | Kind::Object(_)) => (None, variant_to_json(&value, None).as_str().map(String::from), None),
        Some(_) => (None, None, json()),
    };
    PropertyRow { number, text, json, ..PropertyRow::default() }
}
