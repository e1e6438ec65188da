//! The values of one node or object, and their changes in the open block.

use std::collections::BTreeMap;
use std::mem::take;
use std::sync::Arc;

use theatre_schema::ValueChecksum;

use crate::fields::{Field, Fields, Name};
use crate::frame_sums::{FrameSums, node_weight};
use crate::hash::{ValueHash, mix};
use crate::log;

/// A prefix would otherwise grow with every link of a list.
const LONGEST_PREFIX: usize = 80;
const CUT_PREFIX: &str = "...:";

/// The sums of a block by path, prefix and type, and then by the index of their field and whether they are layout.
pub(crate) type Block = BTreeMap<(Arc<str>, Arc<str>, String), BTreeMap<(usize, bool), ValueChecksum>>;

pub(crate) struct Slot {
    name: Name,
    /// The index of its field, or `None` for a value that is left out.
    pub(crate) field: Option<usize>,
    /// The value in the last frame that was not skipped, and the latest value.
    pub(crate) counted: ValueHash,
    pub(crate) latest: ValueHash,
    pub(crate) is_pending: bool,
    /// The changes in the open block.
    changes: Option<Changes>,
}

#[derive(Clone, Copy)]
struct Changes {
    sum: u32,
    frames: (i32, i32),
    is_masked: bool,
}

/// Identifies a node or an object in any run, and names it.
#[derive(Clone)]
pub(crate) struct Identity {
    pub(crate) key: u64,
    /// The path without the numbers of unnamed nodes, or a static variable's script. An object has that of its holder.
    pub(crate) path: Arc<str>,
    /// As in `NodeChecksums`.
    prefix: Arc<str>,
    weight: u16,
    pub(crate) is_layout: bool,
    /// Whether a secret was masked in a dictionary's key on the way to it.
    is_masked: bool,
}

pub(crate) struct Subject {
    /// An object has none until it is held in a frame that is not skipped.
    pub(crate) identity: Option<Identity>,
    pub(crate) type_id: u32,
    pub(crate) slots: Vec<Slot>,
    has_changes: bool,
}

impl Identity {
    pub(crate) fn of_root(path: &str, key: u64) -> Self {
        Self {
            key,
            path: path.into(),
            prefix: "".into(),
            weight: node_weight(path),
            is_layout: false,
            is_masked: false,
        }
    }

    /// The identity of an object in one of this holder's variables. The name has no index, since items move.
    pub(crate) fn of_held(&self, key: u64, variable: &Field, is_item: bool, is_masked: bool) -> Self {
        let prefix = match &*self.prefix {
            cut if cut.ends_with(CUT_PREFIX) => self.prefix.clone(),
            long if long.len() > LONGEST_PREFIX => format!("{long}{CUT_PREFIX}").into(),
            short => format!("{short}{}:{}", variable.name, if is_item { "*:" } else { "" }).into(),
        };
        let (is_layout, is_masked) = (self.is_layout || variable.is_layout, self.is_masked || is_masked);
        Self { key, path: self.path.clone(), prefix, weight: self.weight, is_layout, is_masked }
    }
}

impl Subject {
    pub(crate) fn new(type_id: u32, identity: Option<Identity>) -> Self {
        Self { identity, type_id, slots: Vec::new(), has_changes: false }
    }

    pub(crate) fn slot_index(&mut self, name: Name, fields: &mut Fields) -> usize {
        self.slots.iter().position(|slot| slot.name == name).unwrap_or_else(|| {
            let (field, (counted, latest)) = (fields.index(self.type_id, name), Default::default());
            self.slots.push(Slot { name, field, counted, latest, is_pending: false, changes: None });
            self.slots.len() - 1
        })
    }

    /// Adds a change to the sums of its frame and of its value.
    pub(crate) fn count(&mut self, index: usize, value: u64, frame: i32, fields: &mut Fields, sums: &mut FrameSums) {
        let slot = &mut self.slots[index];
        let Some((field, identity)) = slot.field.map(|field| &mut fields.all[field]).zip(self.identity.as_ref()) else {
            return;
        };
        if take(&mut field.is_unlisted) {
            fields.newly_covered.add(field.node_type.clone(), [field.name.clone()]);
        }
        let change = mix(mix(identity.key, field.name_hash), value);
        sums.add(change as u32, field.is_layout || identity.is_layout, [identity.weight, field.weight]);
        let changes = slot.changes.get_or_insert(Changes { sum: 0, frames: (frame, frame), is_masked: false });
        changes.sum = changes.sum.wrapping_add(mix(change, frame as u64) as u32);
        changes.frames.1 = frame;
        changes.is_masked |= slot.latest.is_masked || identity.is_masked;
        self.has_changes = true;
    }

    pub(crate) fn move_changes(&mut self, fields: &Fields, block_start: i32, block: &mut Block) {
        let Some(identity) = self.identity.as_ref().filter(|_| take(&mut self.has_changes)) else { return };
        let mut changed = self.slots.iter_mut().filter_map(|slot| slot.field.zip(slot.changes.take())).peekable();
        let Some(node_type) = changed.peek().map(|(index, _)| fields.all[*index].node_type.clone()) else { return };
        let sums = block.entry((identity.path.clone(), identity.prefix.clone(), node_type)).or_default();
        for (index, changes) in changed {
            let field = &fields.all[index];
            let value = ValueChecksum {
                name: String::new(),
                sum: changes.sum,
                first_change: changes.frames.0 - block_start,
                last_change: changes.frames.1 - block_start,
                origin: field.origin.into(),
                is_layout: field.is_layout || identity.is_layout,
                is_masked: changes.is_masked,
            };
            sums.entry((index, value.is_layout))
                .and_modify(|total| log::merge(total, &value))
                .or_insert_with(|| ValueChecksum { name: field.name.clone(), ..value });
        }
    }
}
