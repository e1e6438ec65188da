//! Buffers rows, and appends them to DuckDB as Arrow batches.

use std::collections::btree_map::{BTreeMap, Entry};

use arrow::array::RecordBatch;
use duckdb::{Appender, Connection};
use theatre_schema::tables::Row;
use theatre_schema::{
    ChecksumRow, ClipRow, EventRow, FileAccessRow, FrameRow, GapRow, HolderRow, InputRow, LogRow, MarkerRow, MemberRow,
    NodeRow, ObjectPathRow, ObjectRow, PropertyRow, ScreenshotRow, StateRow, TapeRow, TransformRow,
};

use crate::database;

const BATCH_ROWS: usize = 16_384;
const BATCH_SCREENSHOTS: usize = 64;
const APPENDS_PER_CLEARING: usize = 8;

#[derive(Default)]
pub(super) struct Rows {
    pub(super) clip: Vec<ClipRow>,
    pub(super) frames: Vec<FrameRow>,
    pub(super) nodes: Vec<NodeRow>,
    pub(super) transforms: Vec<TransformRow>,
    pub(super) properties: Vec<PropertyRow>,
    pub(super) objects: Vec<ObjectRow>,
    pub(super) members: Vec<MemberRow>,
    pub(super) holders: Vec<HolderRow>,
    pub(super) object_paths: Vec<ObjectPathRow>,
    pub(super) states: Vec<StateRow>,
    pub(super) events: Vec<EventRow>,
    pub(super) inputs: Vec<InputRow>,
    pub(super) tape: Vec<TapeRow>,
    pub(super) checksums: Vec<ChecksumRow>,
    pub(super) logs: Vec<LogRow>,
    pub(super) markers: Vec<MarkerRow>,
    pub(super) screenshots: Vec<ScreenshotRow>,
    pub(super) file_accesses: Vec<FileAccessRow>,
    pub(super) gaps: Vec<GapRow>,
}

impl Rows {
    pub(super) fn is_full(&self) -> bool {
        let lengths = [
            self.frames.len(),
            self.nodes.len(),
            self.transforms.len(),
            self.properties.len(),
            self.objects.len(),
            self.members.len(),
            self.holders.len(),
            self.object_paths.len(),
            self.states.len(),
            self.events.len(),
            self.logs.len(),
        ];
        lengths.iter().any(|length| *length >= BATCH_ROWS) || self.screenshots.len() >= BATCH_SCREENSHOTS
    }

    pub(super) fn drain(&mut self) -> Batches {
        let tables = [
            drain(&mut self.clip),
            drain(&mut self.frames),
            drain(&mut self.nodes),
            drain(&mut self.transforms),
            drain(&mut self.properties),
            drain(&mut self.objects),
            drain(&mut self.members),
            drain(&mut self.holders),
            drain(&mut self.object_paths),
            drain(&mut self.states),
            drain(&mut self.events),
            drain(&mut self.inputs),
            drain(&mut self.tape),
            drain(&mut self.checksums),
            drain(&mut self.logs),
            drain(&mut self.markers),
            drain(&mut self.screenshots),
            drain(&mut self.file_accesses),
            drain(&mut self.gaps),
        ];
        tables.into_iter().flatten().collect()
    }
}

/// Arrow batches, each with the name of its table.
pub(super) type Batches = Vec<(&'static str, RecordBatch)>;

fn drain<R: Row>(rows: &mut Vec<R>) -> Batches {
    let batches = rows.chunks(BATCH_ROWS).map(|rows| (R::TABLE, R::batch(rows))).collect();
    rows.clear();
    batches
}

/// An appender for each table. They stay open, because each flush is slow.
pub(super) struct Appenders<'a> {
    connection: &'a Connection,
    idle: Connection,
    open: BTreeMap<&'static str, Appender<'a>>,
    appends: usize,
}

impl<'a> Appenders<'a> {
    pub(super) fn new(connection: &'a Connection) -> duckdb::Result<Self> {
        Ok(Self { connection, idle: connection.try_clone()?, open: BTreeMap::new(), appends: 0 })
    }

    pub(super) fn append(&mut self, batches: Batches) -> duckdb::Result<()> {
        for (table, batch) in batches {
            let appender = match self.open.entry(table) {
                Entry::Occupied(open) => open.into_mut(),
                Entry::Vacant(place) => place.insert(self.connection.appender(table)?),
            };
            appender.append_record_batch(batch)?;
        }
        self.appends += 1;
        if self.appends.is_multiple_of(APPENDS_PER_CLEARING) {
            database::drop_written_blocks(&self.idle)?;
        }
        Ok(())
    }

    /// Flushes every appender, since dropping one would hide its failure.
    pub(super) fn finish(mut self) -> duckdb::Result<()> {
        self.open.values_mut().try_for_each(Appender::flush)
    }
}
