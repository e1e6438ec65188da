//! The rows of the table `checksums`.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{Read, Write};

use flate2::Compression;
use flate2::read::DeflateDecoder;
use flate2::write::DeflateEncoder;
use prost::Message;
use theatre_schema::{ChecksumEntry, ChecksumPlan, ChecksumRow, CoveredProperties, ValueChecksum};

use crate::frame_sums::{FRAME_BYTES, FrameSums};

/// A damaged row must not unpack into all of the memory.
const MAX_ENTRY_BYTES: u64 = 256 << 20;

pub(crate) fn encode(entry: &ChecksumEntry, frame: i32, end_frame: i32) -> ChecksumRow {
    let mut encoder = DeflateEncoder::new(Vec::new(), Compression::fast());
    let data =
        encoder.write_all(&entry.encode_to_vec()).and_then(|()| encoder.finish()).expect("a Vec grows as needed");
    ChecksumRow { frame, end_frame, is_by_value: entry.ticks.is_empty(), data }
}

pub(crate) fn decode(row: &ChecksumRow) -> Option<ChecksumEntry> {
    let mut bytes = Vec::new();
    DeflateDecoder::new(row.data.as_slice()).take(MAX_ENTRY_BYTES).read_to_end(&mut bytes).ok()?;
    ChecksumEntry::decode(bytes.as_slice()).ok()
}

/// Adds to `total` the changes of other frames, or of another node at the same path.
pub(crate) fn merge(total: &mut ValueChecksum, more: &ValueChecksum) {
    total.sum = total.sum.wrapping_add(more.sum);
    total.first_change = total.first_change.min(more.first_change);
    total.last_change = total.last_change.max(more.last_change);
    total.is_masked |= more.is_masked;
}

/// The properties that a run's checksums cover, by the type of node.
#[derive(Default)]
pub(crate) struct Coverage(BTreeMap<String, BTreeSet<String>>);

impl Coverage {
    pub(crate) fn of(lists: Vec<CoveredProperties>) -> Self {
        let mut coverage = Self::default();
        lists.into_iter().for_each(|list| coverage.add(list.node_type, list.names));
        coverage
    }

    pub(crate) fn add(&mut self, node_type: String, names: impl IntoIterator<Item = String>) {
        self.0.entry(node_type).or_default().extend(names);
    }

    /// Whether the run had nodes of this type, and none of them had the property.
    pub(crate) fn lacks(&self, node_type: &str, name: &str) -> bool {
        self.0.get(node_type).is_some_and(|names| !names.contains(name))
    }

    /// The properties of `other` that this run lacks.
    pub(crate) fn lacked_of<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = &'a String> {
        other.0.iter().flat_map(move |(node_type, names)| names.iter().filter(move |name| self.lacks(node_type, name)))
    }

    pub(crate) fn lists(&self) -> Vec<CoveredProperties> {
        let list = |(node_type, names): (&String, &BTreeSet<String>)| CoveredProperties {
            node_type: node_type.clone(),
            names: names.iter().cloned().collect(),
        };
        self.0.iter().map(list).collect()
    }
}

/// The checksums of one run.
#[derive(Default)]
pub struct Log {
    /// The sums of frame 1 and the following frames. They end before the first row that is missing or damaged.
    frames: Vec<FrameSums>,
    /// The rows with a sum for each value. They are decoded only where the sums of the frames differ.
    pub(crate) blocks: Vec<ChecksumRow>,
    pub(crate) coverage: Coverage,
}

impl Log {
    /// The rows must be in the order of their frames.
    pub fn of(rows: Vec<ChecksumRow>) -> Self {
        let (mut log, mut covered) = (Self::default(), Vec::new());
        for row in rows {
            if row.is_by_value {
                log.blocks.push(row);
            } else if row.frame == log.last_frame() + 1
                && let Some(entry) = decode(&row)
            {
                log.frames.extend(entry.ticks.as_chunks::<FRAME_BYTES>().0.iter().map(FrameSums::read));
                covered.extend(entry.covered);
            }
        }
        Self { coverage: Coverage::of(covered), ..log }
    }

    /// The last frame that has a checksum, or 0.
    pub(crate) fn last_frame(&self) -> i32 {
        self.frames.len() as i32
    }

    pub(crate) fn sums(&self, frame: i32) -> Option<FrameSums> {
        self.frames.get(usize::try_from(frame - 1).ok()?).copied()
    }

    /// Returns `None` if the run has no checksums.
    pub fn plan(&self) -> Option<ChecksumPlan> {
        let (mut skipped, mut first) = (Vec::new(), 1);
        for alike in self.frames.chunk_by(|a, b| a.is_skipped() == b.is_skipped()) {
            let next = first + alike.len() as i32;
            if alike[0].is_skipped() {
                skipped.extend([first, next - 1]);
            }
            first = next;
        }
        let block_ends = self.blocks.iter().map(|block| block.end_frame).collect();
        (!self.frames.is_empty()).then(|| ChecksumPlan { skipped, block_ends, covered: self.coverage.lists() })
    }
}
