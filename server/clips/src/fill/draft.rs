//! A clip that is being rewritten, with the clip of its run attached as `run`.

use std::path::Path;

use duckdb::Connection;

use super::tables::ClipTable;
use super::{Frames, with_reasons};
use crate::database::{self, Cores};

pub(super) struct Draft {
    pub(super) connection: Connection,
    /// The frames whose state is taken from this file. The first is after the last if there are none.
    pub(super) filled: Frames,
    /// The frames of the run's clip.
    pub(super) wanted: Frames,
}

impl Draft {
    pub(super) fn open(path: &Path, run: &Path, cores: Cores) -> duckdb::Result<Self> {
        let connection = database::open_to_write(path)?;
        database::attach(&connection, run, "run")?;
        connection.execute_batch(&format!("SET threads = {}; BEGIN", cores.threads()))?;
        let frames = |table: &str| {
            let query = format!("SELECT first_frame, last_frame FROM {table}");
            connection.query_row(&query, [], |row| Ok((row.get(0)?, row.get(1)?)))
        };
        let (held, wanted): (Frames, Frames) = (frames("clip")?, frames("run.clip")?);
        let mut draft = Self { connection, filled: (held.0.max(wanted.0), held.1.min(wanted.1)), wanted };
        draft.fill_only_to(i32::MAX);
        draft.run(include_str!("../../sql/fill/completeness.sql")).map(|()| draft)
    }

    pub(super) fn fill_only_to(&mut self, last: i32) {
        let (first, last) = (self.filled.0, self.filled.1.min(last));
        self.filled = if first <= last { (first, last) } else { (self.wanted.0, self.wanted.0 - 1) };
    }

    /// Runs statements, in which `{first}` and `{last}` stand for the filled frames.
    pub(super) fn run(&self, statements: &str) -> duckdb::Result<()> {
        self.connection.execute_batch(&self.with_frames(statements))
    }

    pub(super) fn with_frames(&self, sql: &str) -> String {
        let (first, last) = self.filled;
        with_reasons(&sql.replace("{first}", &first.to_string()).replace("{last}", &last.to_string()))
    }

    /// Runs statements, in which `{table}`, `{key}`, `{values}` and `{compared}` stand for a table and its columns.
    pub(super) fn run_on(&self, table: ClipTable, statements: &str) -> duckdb::Result<()> {
        let statements = statements.replace("{table}", table.stored_as()).replace("{key}", &table.key());
        self.run(&statements.replace("{values}", &table.values()).replace("{compared}", &table.compared()))
    }

    pub(super) fn number(&self, query: &str) -> duckdb::Result<Option<i32>> {
        self.connection.query_row(query, [], |row| row.get(0))
    }

    pub(super) fn note_difference(&self, message: &str) -> duckdb::Result<()> {
        self.connection.execute("UPDATE clip SET replay_difference = ?", [message]).map(drop)
    }

    /// Leaves the file complete and closed.
    pub(super) fn finish(self) -> duckdb::Result<()> {
        self.connection.execute_batch("COMMIT; CHECKPOINT")?;
        self.connection.close().map_err(|(_, cause)| cause)
    }
}
