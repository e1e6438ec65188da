//! Writing a clip's file from the records of a ring or a spool.

#[cfg(test)]
mod fuzz;
mod notes;
mod object_paths;
mod object_rows;
mod renumbering;
mod row_builder;
mod row_end;
mod rows;

use std::fs;
use std::io::ErrorKind;
use std::path::Path;
use std::sync::mpsc;
use std::thread;

use chrono::DateTime;
use duckdb::Connection;
use theatre_schema::record::Kind;
use theatre_schema::tables::DDL;
use theatre_schema::{ClipRow, Error, GapRow, InputRow, Record, Result};
use theatre_storage::spool::{SpoolDir, read_framed};

use self::notes::NoteFilter;
pub(crate) use self::renumbering::rewrite_ids;
use self::row_builder::RowBuilder;
use self::rows::{Appenders, Batches, Rows};
use crate::{database, definitions, sql};

/// Deletes the rows that reached the last frame, since they may now last longer.
const REOPEN: &str = "
    DELETE FROM transforms WHERE end_frame = (SELECT last_frame FROM clip);
    DELETE FROM node_properties WHERE end_frame = (SELECT last_frame FROM clip);
    DELETE FROM members WHERE end_frame = (SELECT last_frame FROM clip);
    DELETE FROM holders WHERE end_frame = (SELECT last_frame FROM clip);
    DELETE FROM object_paths WHERE end_frame = (SELECT last_frame FROM clip);
    DELETE FROM objects;
    DELETE FROM states WHERE end_frame = (SELECT last_frame FROM clip);
    DELETE FROM nodes WHERE last_frame = (SELECT last_frame FROM clip);
    DELETE FROM gaps;
    DELETE FROM clip;";

/// With this many batches in the queue, rows can still be built while DuckDB compresses a row group.
const WAITING_BATCHES: usize = 6;

/// Writes a clip, and can extend the same file as more records arrive.
pub(crate) struct Writer {
    clip: ClipRow,
    builder: RowBuilder,
    notes: NoteFilter,
    rows: Rows,
    has_tables: bool,
}

impl Writer {
    /// `clip` names the frames that are wanted. `inputs` is the run's input log.
    pub(crate) fn new(clip: ClipRow, inputs: &[u8]) -> Self {
        let wanted = clip.first_frame..=clip.last_frame;
        let (mut notes, mut rows) = (NoteFilter::new(wanted.clone()), Rows::default());
        read_framed::<InputRow>(inputs).for_each(|input| notes.input(input, &mut rows));
        Self { clip, builder: RowBuilder::new(wanted), notes, rows, has_tables: false }
    }

    /// Records a gap for the run's input before this clip, whose log could not be read.
    pub(crate) fn note_missing_inputs(&mut self) {
        let end_frame = self.clip.first_frame;
        self.notes.gap(GapRow { frame: 1, end_frame, reason: "inputs".into(), ..GapRow::default() });
    }

    /// The first and last frame written so far, if there is one.
    pub(crate) fn frames(&self) -> Option<(i32, i32)> {
        self.builder.frames()
    }

    /// Writes the records in `chunks`, and leaves the file complete and closed.
    pub(crate) fn write(
        &mut self,
        path: &Path,
        chunks: impl Iterator<Item = Vec<u8>> + Send,
        threads: usize,
    ) -> duckdb::Result<()> {
        let connection = database::open_to_write(path)?;
        connection.execute_batch("BEGIN")?;
        if std::mem::replace(&mut self.has_tables, true) {
            connection.execute_batch(REOPEN)?;
        } else {
            connection.execute_batch(DDL)?;
            connection.execute_batch(&theatre_core::causes::with_thresholds(sql::VIEWS))?;
        }
        self.append(&connection, chunks, threads)?;
        rewrite_ids(&connection, &self.builder.take_renumbered())?;
        connection.execute_batch("COMMIT; CHECKPOINT")?;
        connection.close().map_err(|(_, cause)| cause)
    }

    /// If a second thread is allowed, it builds the rows while this one appends them to DuckDB.
    fn append(
        &mut self,
        connection: &Connection,
        chunks: impl Iterator<Item = Vec<u8>> + Send,
        threads: usize,
    ) -> duckdb::Result<()> {
        let mut appenders = Appenders::new(connection)?;
        if threads > 1 {
            thread::scope(|scope| {
                let (sender, made) = mpsc::sync_channel(WAITING_BATCHES);
                scope.spawn(move || self.make_rows(chunks, |batches| sender.send(batches)).is_ok());
                made.into_iter().try_for_each(|batches| appenders.append(batches))
            })?;
        } else {
            self.make_rows(chunks, |batches| appenders.append(batches))?;
        }
        appenders.finish()
    }

    fn make_rows<E>(
        &mut self,
        chunks: impl Iterator<Item = Vec<u8>>,
        mut send: impl FnMut(Batches) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut send_if_full = |rows: &mut Rows| if rows.is_full() { send(rows.drain()) } else { Ok(()) };
        for chunk in chunks {
            for record in read_framed(&chunk) {
                self.take(record);
                send_if_full(&mut self.rows)?;
            }
        }
        self.end_rows(&mut send_if_full)?;
        send(self.rows.drain())
    }

    fn take(&mut self, record: Record) {
        match record.kind {
            Some(Kind::Keyframe(state)) => {
                self.builder.keyframe(&state, &mut self.rows).into_iter().for_each(|lost| self.notes.gap(lost))
            }
            Some(Kind::Tick(tick)) => self.builder.tick(&tick, &mut self.rows),
            Some(Kind::Notes(notes)) => self.notes.take(notes, &mut self.rows),
            None => {}
        }
    }

    /// Adds the rows that [`REOPEN`] deletes before the file is extended.
    fn end_rows<E>(&mut self, send_if_full: &mut impl FnMut(&mut Rows) -> Result<(), E>) -> Result<(), E> {
        self.builder.open_rows(&mut self.rows, send_if_full)?;
        let (first_frame, last_frame) = self.frames().unwrap_or((1, 0));
        self.rows.gaps = self.notes.gaps_until(last_frame);
        let dimensions = self.builder.dimensions();
        let definitions = definitions::DIGEST.clone();
        self.rows.clip.push(ClipRow { first_frame, last_frame, dimensions, definitions, ..self.clip.clone() });
        Ok(())
    }
}

pub(crate) fn timestamp(unix_ms: i64) -> String {
    DateTime::from_timestamp_millis(unix_ms).unwrap_or_default().naive_utc().to_string()
}

/// Reads a run's input log. A run with no input has none. Any other failure is an error, which keeps the run's claims.
pub(crate) fn read_inputs(run: &SpoolDir) -> Result<Vec<u8>> {
    match fs::read(run.inputs_file()) {
        Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(Vec::new()),
        outcome => outcome.map_err(Error::io(run.inputs_file())),
    }
}
