//! Computes a run's checksums from its ticks.

mod objects;

use std::collections::BTreeMap;
use std::mem::take;
use std::path::Path;

use rustc_hash::{FxHashMap, FxHashSet};
use theatre_schema::{ChecksumEntry, ChecksumPlan, ChecksumRow, EventKind, NodeChecksums, NodeRecord, Tick};
use theatre_state::{NodeId, property_changes, without_counters};

use self::objects::Objects;
use crate::fields::{Fields, Name, VISIBLE};
use crate::frame_sums::FrameSums;
use crate::hash::{self, ValueHash, ValueHasher, mix};
use crate::log::{self, Coverage};
use crate::subject::{Block, Identity, Subject};

/// The length of a block, unless the blocks so far have used up their space.
pub const BLOCK_FRAMES: i32 = 60;
/// The blocks may take this much space, and `BLOCK_BYTES_PER_FRAME` more for each frame. They get longer to stay within
/// that, so a day at 60 ticks a second takes about 100 MB together with the sums of its frames.
const FIRST_BLOCK_BYTES: usize = 4 << 20;
const BLOCK_BYTES_PER_FRAME: usize = 8;
/// A block with more paths than this is given up, since a game may make up names without end.
const MAX_BLOCK_PATHS: usize = 200_000;
const MAX_INSTANCE_IDS: usize = 1 << 20;

pub struct Writer {
    plan: ChecksumPlan,
    hasher: ValueHasher,
    fields: Fields,
    /// The nodes by their ids, and the objects by their ids with a minus sign.
    subjects: FxHashMap<i32, Subject>,
    objects: Objects,
    /// For the hash of each path, how many nodes are there now, and how many have arrived since the path was last
    /// empty.
    at_path: FxHashMap<u64, (u32, u32)>,
    /// The slots that have been set since the last frame that was not skipped.
    pending: Vec<(i32, usize)>,
    frame: i32,
    follows_skipped: bool,
    sums: FrameSums,
    /// The sums of the frames after `written_to`.
    unwritten: Vec<u8>,
    written_to: i32,
    block_start: i32,
    /// The changes of a node are moved here when it leaves or the block ends.
    block: Block,
    block_bytes: usize,
    rows: Vec<ChecksumRow>,
}

impl Writer {
    /// `data_home` is the folder below which a game that is not isolated has its `user://`.
    pub fn new(project: &Path, data_home: &Path) -> Self {
        Self {
            plan: ChecksumPlan::default(),
            hasher: ValueHasher::new(project, data_home),
            fields: Fields::default(),
            subjects: FxHashMap::default(),
            objects: Objects::default(),
            at_path: FxHashMap::default(),
            pending: Vec::new(),
            frame: 0,
            follows_skipped: false,
            sums: FrameSums::default(),
            unwritten: Vec::new(),
            written_to: 0,
            block_start: 1,
            block: BTreeMap::new(),
            block_bytes: 0,
            rows: Vec::new(),
        }
    }

    /// Makes this the writer of a replay. Call it before the first tick.
    pub fn follow(&mut self, mut plan: ChecksumPlan) {
        self.fields.recorded = Coverage::of(take(&mut plan.covered));
        self.plan = plan;
    }

    /// Takes in the next tick. A run whose ticks do not follow each other from frame 1 gets no more checksums.
    pub fn add(&mut self, tick: &Tick, is_sampled_in_full: bool) {
        if tick.frame.map(|row| row.frame) != Some(self.frame + 1) {
            return;
        }
        self.frame += 1;
        self.apply(tick);
        let (ranges, _) = self.plan.skipped.as_chunks::<2>();
        let range = ranges.get(ranges.partition_point(|[_, last]| *last < self.frame));
        let is_skipped = !is_sampled_in_full || range.is_some_and(|[first, _]| *first <= self.frame);
        let sums = if is_skipped { take(&mut self.sums).as_skipped() } else { self.count_pending() };
        sums.write(&mut self.unwritten);
        self.follows_skipped = is_skipped;

        let is_round = self.frame % BLOCK_FRAMES == 0;
        let ends_block = match self.plan.block_ends.last() {
            Some(last) if self.frame <= *last => self.plan.block_ends.binary_search(&self.frame).is_ok(),
            _ => is_round && self.block_bytes <= FIRST_BLOCK_BYTES + BLOCK_BYTES_PER_FRAME * self.frame as usize,
        };
        if ends_block || self.block.len() > MAX_BLOCK_PATHS {
            self.flush();
        } else if is_round {
            self.write_frames();
        }
    }

    /// Makes rows of all the frames so far.
    pub fn flush(&mut self) {
        self.write_frames();
        self.write_block();
    }

    pub fn take_rows(&mut self) -> Vec<ChecksumRow> {
        take(&mut self.rows)
    }

    fn apply(&mut self, tick: &Tick) {
        self.fields.names.extend_from_slice(&tick.names);
        self.fields.types.extend_from_slice(&tick.types);
        let removed: FxHashSet<_> = tick.removed.iter().collect();
        // A node that comes and goes within one tick is in no frame's state.
        tick.nodes.iter().filter(|record| !removed.contains(&record.node_id)).for_each(|record| self.add_node(record));
        for (part, column) in (0..).zip([&tick.positions, &tick.rotations, &tick.scales, &tick.velocities]) {
            for (id, vector) in column.iter().flat_map(|column| column.node_ids.iter().zip(column.values.chunks(3))) {
                self.set(*id, Name::Transform(part), ValueHash::of_numbers(vector));
            }
        }
        for (ids, visible) in [(&tick.shown, 1.0), (&tick.hidden, 0.0)] {
            ids.iter().for_each(|id| self.set(*id, Name::Transform(VISIBLE), ValueHash::of_numbers(&[visible])));
        }
        for (id, name, value) in property_changes(tick) {
            self.set(id, Name::Property(name), self.hasher.hash(value));
        }
        let signals = tick.events.iter().filter(|event| event.kind() == EventKind::Signal);
        for (id, name) in signals.filter_map(|signal| signal.node_id.zip(signal.name_id)) {
            self.count_event(id, Name::Signal(name), true);
        }
        self.apply_to_objects(tick);
        tick.removed.iter().for_each(|id| self.remove_node(*id));
    }

    fn add_node(&mut self, record: &NodeRecord) {
        if let Some(known) = self.subjects.get_mut(&record.node_id) {
            known.type_id = record.type_id;
            return;
        }
        let plain_path = without_counters(&record.path);
        let path_hash = hash::of_text(&plain_path);
        let (present, entered) = self.at_path.entry(path_hash).or_default();
        (*present, *entered) = (*present + 1, entered.wrapping_add(1));
        let key = mix(path_hash, u64::from(*entered));
        if self.hasher.node_keys.len() >= MAX_INSTANCE_IDS {
            let present: FxHashSet<_> = self.subjects.values().flat_map(|it| &it.identity).map(|it| it.key).collect();
            self.hasher.node_keys.retain(|_, key| present.contains(key));
        }
        self.hasher.node_keys.insert(record.instance_id, key);
        self.subjects.insert(record.node_id, Subject::new(record.type_id, Some(Identity::of_root(&plain_path, key))));
        self.count_event(record.node_id, Name::Exists, true);
    }

    fn remove_node(&mut self, id: NodeId) {
        self.count_event(id, Name::Exists, false);
        let Some(mut node) = self.subjects.remove(&id) else { return };
        node.move_changes(&self.fields, self.block_start, &mut self.block);
        let path_hash = node.identity.map_or(0, |identity| hash::of_text(&identity.path));
        let (present, _) = self.at_path.entry(path_hash).or_default();
        *present = present.saturating_sub(1);
        if *present == 0 {
            self.at_path.remove(&path_hash);
        }
    }

    fn set(&mut self, id: i32, name: Name, value: ValueHash) {
        let Some(node) = self.subjects.get_mut(&id) else { return };
        let index = node.slot_index(name, &mut self.fields);
        let slot = &mut node.slots[index];
        slot.latest = value;
        if slot.field.is_some() && !std::mem::replace(&mut slot.is_pending, true) {
            self.pending.push((id, index));
        }
    }

    /// Events are recorded in a skipped frame too, so they count at once, with the frame in which they happened.
    fn count_event(&mut self, id: i32, name: Name, value: bool) {
        let Some(node) = self.subjects.get_mut(&id) else { return };
        let index = node.slot_index(name, &mut self.fields);
        node.count(index, mix(self.frame as u64, value.into()), self.frame, &mut self.fields, &mut self.sums);
    }

    fn count_pending(&mut self) -> FrameSums {
        self.count_holdings();
        for (id, index) in self.pending.drain(..) {
            let Some(node) = self.subjects.get_mut(&id) else { continue };
            let Some(slot) = node.slots.get_mut(index) else { continue };
            slot.is_pending = false;
            if node.identity.is_none() {
                continue;
            }
            let (before, now) = (std::mem::replace(&mut slot.counted, slot.latest), slot.latest);
            // After a skipped frame, one run may have read a node's path later than the other.
            let hash = |of: ValueHash| if self.follows_skipped { of.content } else { of.content ^ of.node_paths };
            if hash(before) != hash(now) {
                node.count(index, hash(now), self.frame, &mut self.fields, &mut self.sums);
            }
        }
        take(&mut self.sums)
    }

    fn write_frames(&mut self) {
        if self.written_to < self.frame {
            let (ticks, covered) = (take(&mut self.unwritten), take(&mut self.fields.newly_covered).lists());
            let entry = ChecksumEntry { ticks, covered, nodes: Vec::new() };
            self.rows.push(log::encode(&entry, self.written_to + 1, self.frame));
            self.written_to = self.frame;
        }
    }

    fn write_block(&mut self) {
        let is_given_up = self.block.len() > MAX_BLOCK_PATHS;
        self.subjects.values_mut().for_each(|node| node.move_changes(&self.fields, self.block_start, &mut self.block));
        let block = take(&mut self.block).into_iter();
        if self.block_start <= self.frame && !is_given_up {
            let nodes = block.map(|((path, prefix, node_type), values)| NodeChecksums {
                path: path.to_string(),
                prefix: prefix.to_string(),
                node_type,
                values: values.into_values().collect(),
            });
            let entry = ChecksumEntry { nodes: nodes.collect(), ..ChecksumEntry::default() };
            let row = log::encode(&entry, self.block_start, self.frame);
            self.block_bytes += row.data.len();
            self.rows.push(row);
        }
        self.block_start = self.frame + 1;
    }
}
