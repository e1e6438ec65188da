//! An open clip. It can only be read, within a deadline and a memory limit.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::BTreeSet;
use std::path::Path;
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Duration;

use arrow::array::RecordBatch;
use duckdb::types::Value as Parameter;
use duckdb::{Connection, InterruptHandle, Statement};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use theatre_schema::tables::NAMES;
use theatre_schema::{Error, ErrorCode, Result};

use crate::cells::cell;
use crate::database::{self, Cores, MEMORY_LIMIT};
use crate::definitions::{Definitions, Missing};
use crate::info::Info;
use crate::live::LiveFile;
use crate::old_formats::check_version;
use crate::stamp::FileStamp;
use crate::{connection_cache, sql};

const DEADLINE: Duration = Duration::from_secs(20);
const MAX_RESULT_BYTES: usize = 128 << 20;
const MAX_SQL_BYTES: usize = 100_000;
const OTHER_FILE: &str = "other_file";

pub struct Reader {
    pub info: Info,
    /// The problems that came up while the clip was opened, which an answer should mention.
    pub problems: Vec<String>,
    /// Whether the question that the clip was opened for reads state that is in a gap.
    pub reads_gaps: bool,
    /// Why the gaps that the question needs were not filled, if the clip itself does not say.
    pub unfilled: Option<String>,
    pub(crate) connection: Connection,
    pub(crate) missing: Missing,
    /// Each frame with its time, once they have been read.
    pub(crate) times: OnceCell<Arc<[(i32, f64)]>>,
    /// The missing tables and columns that the queries so far have used.
    missing_names: RefCell<BTreeSet<String>>,
    /// Whether `other` is attached and still lacks the views and macros that only a user's query needs.
    is_other_incomplete: Cell<bool>,
    /// This field comes after `connection`, because dropping it deletes the files.
    _live_files: Vec<Arc<LiveFile>>,
}

/// The result of a query. The cells of a JSON column are parsed, and NaN and the infinities are strings.
#[derive(Debug, Default)]
pub struct Table {
    pub columns: Vec<String>,
    /// Whether each column has the type JSON, in which 2.0 and 2 are different values.
    pub is_json: Vec<bool>,
    pub rows: Vec<Vec<Value>>,
}

/// Dropping this value interrupts the reader's running query, if there is one.
pub struct Interrupter(Arc<InterruptHandle>);

impl Drop for Interrupter {
    fn drop(&mut self) {
        self.0.interrupt();
    }
}

impl Reader {
    /// Opens a clip, and attaches `other` and `trace` under those names. `live_files` last as long as the reader.
    pub fn open(
        path: &Path,
        other: Option<&Path>,
        trace: Option<&Path>,
        live_files: Vec<Arc<LiveFile>>,
        cores: Cores,
    ) -> Result<Self> {
        let stamp = FileStamp::of(path).filter(|_| other.is_none() && trace.is_none());
        let cached = stamp.and_then(|stamp| connection_cache::connect(path, stamp, cores.threads()));
        let is_new = cached.is_none();
        let connection = cached.map_or_else(|| database::open_to_read(path, cores), Ok).map_err(unreadable(path))?;
        let (info, missing) = read_as_current(&connection, path)?;
        if is_new {
            attach_and_confine(&connection, other, trace)?;
            stamp.into_iter().for_each(|stamp| connection_cache::insert(path, stamp, cores.threads(), &connection));
        }
        let ((problems, unfilled, times, missing_names), reads_gaps, _live_files) =
            (Default::default(), true, live_files);
        let is_other_incomplete = Cell::new(other.is_some());
        let mut reader = Self {
            is_other_incomplete,
            info,
            problems,
            reads_gaps,
            unfilled,
            connection,
            missing,
            times,
            missing_names,
            _live_files,
        };
        reader.name_after(path);
        Ok(reader)
    }

    /// Gives a saved clip the name of this file as its id, because people rename the files that they keep.
    pub fn name_after(&mut self, file: &Path) {
        if self.info.reason != "live" {
            self.info.clip_id = file.file_stem().unwrap_or_default().to_string_lossy().into();
        }
    }

    pub fn interrupter(&self) -> Interrupter {
        Interrupter(self.connection.interrupt_handle())
    }

    /// Runs SQL that a user wrote, and gives at most `max_rows` rows. Being read-only does not stop
    /// `COPY ... TO` from overwriting the clip; `query` does, since it takes one SELECT and no more.
    pub fn select(&self, sql: &str, max_rows: usize) -> Result<Table> {
        if sql.len() > MAX_SQL_BYTES {
            return Err(Error::new(ErrorCode::LimitExceeded, format!("The SQL is longer than {MAX_SQL_BYTES} bytes."))
                .suggest("Shorten it."));
        }
        let sql = sql.trim_start_matches('\u{feff}');
        if self.is_other_incomplete.take() {
            Definitions::CURRENT.complete_other(&self.connection).map_err(Error::internal)?;
        }
        self.missing_names.borrow_mut().extend(self.missing.used_by_query(sql, true));
        self.table(&format!("FROM query($sql) LIMIT {max_rows}"), &[("sql", sql.into())])
    }

    /// Runs one of Theatre's queries. Each `$name` comes from `parameters`, with arrays and objects as JSON text.
    pub fn table(&self, sql: &str, parameters: &[(&str, Value)]) -> Result<Table> {
        self.note_missing_names(sql);
        run(&self.connection, sql, parameters)
    }

    /// Runs a query with so many rows that converting them to JSON would take most of its time.
    pub(crate) fn batches(&self, sql: &str, parameters: &[(&str, Value)]) -> Result<Vec<RecordBatch>> {
        self.note_missing_names(sql);
        within_deadline(&self.connection, || Ok(execute(&self.connection, sql, parameters)?.1))
    }

    /// The tables and columns that the queries so far have read, and that the clip is too old to hold.
    pub fn too_old_for(&self) -> Vec<String> {
        self.missing_names.borrow().iter().cloned().collect()
    }

    /// The gaps from frame `from` to `to`, with a row for each reason.
    pub fn gaps(&self, (from, to): (i32, i32)) -> Result<Vec<Value>> {
        run(&self.connection, sql::GAPS, &[("from", from.into()), ("to", to.into())])?.typed()
    }

    fn note_missing_names(&self, sql: &str) {
        self.missing_names.borrow_mut().extend(self.missing.used_by_query(sql, false));
    }

    /// Runs a query, and deserializes each row into a type whose fields are its columns.
    pub fn rows<T: DeserializeOwned>(&self, sql: &str, parameters: &[(&str, Value)]) -> Result<Vec<T>> {
        self.table(sql, parameters)?.typed()
    }

    /// Works like `rows` for a query that grows with the clip and that users cannot narrow. It can be interrupted.
    pub fn rows_without_deadline<T: DeserializeOwned>(
        &self,
        sql: &str,
        parameters: &[(&str, Value)],
    ) -> Result<Vec<T>> {
        self.note_missing_names(sql);
        fetch(&self.connection, sql, parameters)?.typed()
    }

    /// Returns the paths of the scripts that the clip's nodes had.
    pub fn used_scripts(&self) -> Result<Vec<String>> {
        let rows = self.table(sql::USED_SCRIPTS, &[])?.rows;
        Ok(rows.iter().filter_map(|row| row[0].as_str().map(String::from)).collect())
    }

    pub fn one<T: DeserializeOwned>(&self, sql: &str, parameters: &[(&str, Value)]) -> Result<T> {
        self.rows(sql, parameters)?.pop().ok_or_else(|| Error::internal("A query gave no row."))
    }

    /// Refuses a frame that the clip lacks. `name` is the parameter that gave the frame.
    pub fn check_frame(&self, name: &str, frame: i32) -> Result<i32> {
        let Info { clip_id, first_frame, last_frame, .. } = &self.info;
        if (*first_frame..=*last_frame).contains(&frame) {
            return Ok(frame);
        }
        Err(Error::invalid(format!("`{name}` is frame {frame}, which is not in the clip `{clip_id}`."))
            .suggest(format!("It holds frames {first_frame} to {last_frame}.")))
    }

    /// The part of the clip between two frames, which default to its ends.
    pub fn frame_range(&self, from: Option<i32>, to: Option<i32>) -> Result<(i32, i32)> {
        if let Some((from, to)) = from.zip(to).filter(|(from, to)| from > to) {
            return Err(
                Error::invalid(format!("`from_frame` ({from}) is after `to_frame` ({to}).")).suggest("Swap them.")
            );
        }
        let Info { first_frame, last_frame, .. } = self.info;
        let from = self.check_frame("from_frame", from.unwrap_or(first_frame).max(first_frame))?;
        Ok((from, self.check_frame("to_frame", to.unwrap_or(last_frame).min(last_frame))?))
    }
}

impl Table {
    pub fn typed<T: DeserializeOwned>(self) -> Result<Vec<T>> {
        let object = |row: Vec<Value>| Value::Object(self.columns.iter().cloned().zip(row).collect::<Map<_, _>>());
        self.rows.into_iter().map(|row| serde_json::from_value(object(row)).map_err(Error::internal)).collect()
    }
}

/// Makes the current tables, views and macros available on this connection, whatever the file's format.
pub(crate) fn read_as_current(connection: &Connection, path: &Path) -> Result<(Info, Missing)> {
    let info: Info = clip_row(connection, "FROM clip", path)?;
    check_version(info.format_version, path)?;
    let missing = Definitions::CURRENT.apply(connection, info.format_version, info.definitions.as_deref());
    Ok((info, missing.map_err(unreadable(path))?))
}

/// Runs a query that gives one row about the clip at `path`. Any failure means that the file is not a readable clip.
pub(crate) fn clip_row<T: DeserializeOwned>(connection: &Connection, sql: &str, path: &Path) -> Result<T> {
    let rows = run(connection, sql, &[]).and_then(Table::typed).map_err(|cause| cause.message);
    rows.and_then(|mut rows| rows.pop().ok_or("it is empty".into())).map_err(unreadable(path))
}

/// Attaches the other files, and then forbids every connection to this database to open any more.
fn attach_and_confine(connection: &Connection, other: Option<&Path>, trace: Option<&Path>) -> Result<()> {
    if let Some(trace) = trace {
        database::attach(connection, trace, "trace").map_err(Error::io(trace))?;
    }
    if let Some(other) = other {
        database::attach(connection, other, OTHER_FILE)
            .and_then(|()| Definitions::CURRENT.apply_as_other(connection, OTHER_FILE))
            // DuckDB expects few rows to differ, and would then run an ASOF JOIN as a loop that takes quadratic time.
            .and_then(|()| connection.execute_batch("SET asof_loop_join_threshold = 0"))
            .map_err(unreadable(other))?;
    }
    let confine = "SET enable_external_access = false; SET lock_configuration = true";
    connection.execute_batch(confine).map_err(Error::internal)
}

pub(crate) fn run(connection: &Connection, sql: &str, parameters: &[(&str, Value)]) -> Result<Table> {
    within_deadline(connection, || fetch(connection, sql, parameters))
}

fn within_deadline<T>(connection: &Connection, query: impl FnOnce() -> Result<T>) -> Result<T> {
    let (done, waiting) = mpsc::channel::<()>();
    let handle = connection.interrupt_handle();
    let watchdog = thread::spawn(move || {
        let is_late = waiting.recv_timeout(DEADLINE) == Err(mpsc::RecvTimeoutError::Timeout);
        if is_late {
            handle.interrupt();
        }
        is_late
    });
    let outcome = query();
    drop(done);
    outcome.map_err(|cause| match watchdog.join() {
        Ok(true) => Error::new(ErrorCode::Timeout, format!("The query ran for more than {} s.", DEADLINE.as_secs()))
            .suggest("Narrow it by path or frame. `transforms` and `state_at(frame)` are far smaller than `motion`."),
        _ => cause,
    })
}

fn execute<'a>(
    connection: &'a Connection,
    sql: &str,
    parameters: &[(&str, Value)],
) -> Result<(Statement<'a>, Vec<RecordBatch>)> {
    let mut statement = connection.prepare(sql).map_err(sql_error)?;
    let bound = (1..=statement.parameter_count()).map(|index| {
        let name = statement.parameter_name(index).map_err(sql_error)?;
        let found = parameters.iter().find(|(known, _)| *known == name);
        found.map(|(_, value)| parameter(value)).ok_or_else(|| Error::internal(format!("${name} has no value.")))
    });
    let bound = bound.collect::<Result<Vec<_>>>()?;
    let batches: Vec<_> = statement.query_arrow(duckdb::params_from_iter(bound)).map_err(sql_error)?.collect();
    if batches.iter().map(|batch| batch.get_array_memory_size()).sum::<usize>() > MAX_RESULT_BYTES {
        return Err(Error::new(ErrorCode::LimitExceeded, format!("The result is over {} MB.", MAX_RESULT_BYTES >> 20))
            .suggest("Select fewer rows or columns, or aggregate."));
    }
    Ok((statement, batches))
}

fn fetch(connection: &Connection, sql: &str, parameters: &[(&str, Value)]) -> Result<Table> {
    let (statement, batches) = execute(connection, sql, parameters)?;
    let columns = statement.column_names();
    let is_json = |index| statement.column_logical_type(index).get_alias().is_some_and(|alias| alias == "JSON");
    let is_json: Vec<_> = (0..columns.len()).map(is_json).collect();
    let mut rows = Vec::new();
    for batch in &batches {
        rows.extend((0..batch.num_rows()).map(|row| {
            let cells = batch.columns().iter().zip(&is_json).map(|(column, is_json)| match cell(column, row) {
                Value::String(text) if *is_json => serde_json::from_str(&text).unwrap_or(Value::String(text)),
                plain => plain,
            });
            cells.collect()
        }));
    }
    Ok(Table { columns, is_json, rows })
}

pub(crate) fn parameter(value: &Value) -> Parameter {
    match value {
        Value::Null => Parameter::Null,
        Value::Bool(boolean) => Parameter::Boolean(*boolean),
        Value::Number(number) => {
            number.as_i64().map_or(Parameter::Double(number.as_f64().unwrap_or_default()), Parameter::BigInt)
        }
        Value::String(text) => Parameter::Text(text.clone()),
        container => Parameter::Text(container.to_string()),
    }
}

fn sql_error(cause: duckdb::Error) -> Error {
    let message = cause.to_string();
    // The bindings give the type of an error only as the start of its text.
    if message.starts_with("Out of Memory") {
        return Error::new(ErrorCode::LimitExceeded, format!("The query needs more than {MEMORY_LIMIT} of memory."))
            .suggest("Narrow it by path or frame, or aggregate.");
    }
    // DuckDB points into the statement that wraps the user's, which would only mislead.
    let message = message.split("\n\nLINE 1: FROM query(").next().unwrap_or(&message);
    Error::new(ErrorCode::SqlError, message).suggest(format!(
        "Send one SELECT. Tables: {}, motion. Macros: state_at(frame), properties_at(frame), history(path, property), diff_frames(a, b), \
         distance(path_a, path_b). `DESCRIBE name` lists columns.",
        NAMES.join(", ")
    ))
}

pub(crate) fn unreadable<E: ToString>(path: &Path) -> impl Fn(E) -> Error {
    move |cause| {
        Error::new(ErrorCode::IoError, format!("{} cannot be read as a clip: {}", path.display(), cause.to_string()))
            .suggest("If the DuckDB CLI has it open, close that or start it with -readonly.")
    }
}
