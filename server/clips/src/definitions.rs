//! The tables, views and macros through which a clip is read. A file holds those of the release that wrote it, for the
//! DuckDB CLI. If they differ from the current ones, temporary ones hide them, so that one query serves every clip and
//! the file is never changed.

use std::collections::HashSet;
use std::hash::BuildHasher;
use std::sync::LazyLock;

use duckdb::Connection;
use rustc_hash::FxBuildHasher;
use theatre_core::causes::with_thresholds;
use theatre_schema::tables::{DDL, TABLES, Table};

use crate::old_formats::OBJECT_NAMES;
use crate::sql;

/// These tables are too large to copy, and no query depends on the order of their rows.
const UNORDERED: [&str; 3] = ["transforms", "properties", "members"];

/// The digest of the current definitions, which each clip stores as `clip.definitions`.
pub(crate) static DIGEST: LazyLock<String> =
    LazyLock::new(|| format!("{:016x}", FxBuildHasher.hash_one((DDL, with_thresholds(sql::VIEWS)))));

#[derive(Clone, Copy)]
pub(crate) struct Definitions {
    pub(crate) tables: &'static [Table],
    pub(crate) views: &'static str,
}

/// The tables and columns that a clip is too old to hold. A query can still name them, and finds them empty.
#[derive(Default)]
pub(crate) struct Missing {
    names: Vec<(&'static str, Option<&'static str>)>,
    views: &'static str,
}

type Columns = HashSet<(String, String)>;

impl Definitions {
    pub(crate) const CURRENT: Self = Self { tables: TABLES, views: sql::VIEWS };

    /// `format` is the run's format. It may be older than the file's, because a spool can outlast an update of Theatre.
    pub(crate) fn apply(self, connection: &Connection, format: i32, digest: Option<&str>) -> duckdb::Result<Missing> {
        if digest == Some(&DIGEST) {
            return Ok(self.missing(format, |_, _| true));
        }
        let file: String = connection.query_row("SELECT current_database()", [], |row| row.get(0))?;
        let stored = stored_columns(connection, &file)?;
        let has = |table: &str, column: &str| stored.contains(&(table.into(), column.into()));
        let mut script = String::new();
        let is_complete = |table: &Table| table.columns.iter().all(|column| has(table.stored_as, column.name));
        for table in self.tables.iter().filter(|table| !is_complete(table)) {
            // A view has no `rowid`, which is the order of events.
            let kind = if UNORDERED.contains(&table.name) { "VIEW" } else { "TABLE" };
            script +=
                &format!("CREATE TEMP {kind} {} AS {};", table.stored_as, select_all_columns(table, &file, &stored));
        }
        script += &with_thresholds(self.views)
            .replace("CREATE VIEW ", "CREATE TEMP VIEW ")
            .replace("CREATE MACRO ", "CREATE TEMP MACRO ");
        connection.execute_batch(&script)?;
        Ok(self.missing(format, has))
    }

    /// Makes the attached `file` readable as `other`. A stored macro always reads the main clip's tables, so `other` is
    /// an in-memory database whose views and macros name their tables in full.
    pub(crate) fn apply_as_other(self, connection: &Connection, file: &str) -> duckdb::Result<()> {
        let stored = stored_columns(connection, file)?;
        let mut script = String::from("ATTACH ':memory:' AS other (READ_WRITE);");
        for table in self.tables {
            script +=
                &format!("CREATE VIEW other.{} AS {};", table.stored_as, select_all_columns(table, file, &stored));
        }
        connection.execute_batch(&(script + &self.for_other(sql::OBJECT_VIEWS)))
    }

    /// Gives `other` its remaining views and macros, which takes as long as comparing two small clips.
    pub(crate) fn complete_other(self, connection: &Connection) -> duckdb::Result<()> {
        connection.execute_batch(&self.for_other(&self.views[sql::OBJECT_VIEWS.len()..]))
    }

    fn for_other(self, some_views: &str) -> String {
        let mut views = with_thresholds(some_views)
            .replace("CREATE VIEW ", "CREATE VIEW other.")
            .replace("CREATE MACRO ", "CREATE MACRO other.");
        for name in self.tables.iter().map(|table| table.stored_as).chain(statements(self.views).map(|(name, _)| name))
        {
            for keyword in ["FROM", "JOIN"] {
                for end in [' ', '\n', '(', ')', ';', ','] {
                    views = views.replace(&format!("{keyword} {name}{end}"), &format!("{keyword} other.{name}{end}"));
                }
            }
        }
        views
    }

    fn missing(self, format: i32, is_stored: impl Fn(&str, &str) -> bool) -> Missing {
        let mut names = Vec::new();
        for table in self.tables {
            let columns = table.columns.iter();
            let missing: Vec<_> = columns.filter(|it| it.since > format || !is_stored(table.name, it.name)).collect();
            if missing.len() == table.columns.len() {
                names.push((table.name, None));
            } else {
                names.extend(missing.iter().map(|column| (table.name, Some(column.name))));
            }
        }
        Missing { names, views: self.views }
    }
}

impl Missing {
    pub(crate) fn has(&self, table: &str, column: &str) -> bool {
        self.names.iter().any(|name| name.0 == table && name.1.is_none_or(|listed| listed == column))
    }

    /// Returns the missing tables and columns that a query uses, directly or through views and macros, as `table` or
    /// `table.column`. What concerns objects counts only if the query names it, and `is_from_user`.
    pub(crate) fn used_by_query(&self, query: &str, is_from_user: bool) -> Vec<String> {
        if self.names.is_empty() {
            return Vec::new();
        }
        let is_not_of_objects = |word: &str| !OBJECT_NAMES.contains(&word);
        let named = names_used_by(query, self.views, |user, word| {
            is_not_of_objects(word) || user.map_or(is_from_user, |user| OBJECT_NAMES.contains(&user))
        });
        let used = self.names.iter().filter(|(table, _)| named.contains(*table));
        let used = used.filter(|(_, column)| column.is_none_or(|column| named.contains(column)));
        used.map(|(table, column)| column.map_or(table.to_string(), |column| format!("{table}.{column}"))).collect()
    }
}

/// Returns the words of a query, and those of the views and macros that it uses. `counts` is given the definition that
/// has a word, or `None` for the query itself, and the word.
pub(crate) fn names_used_by(query: &str, views: &str, counts: impl Fn(Option<&str>, &str) -> bool) -> HashSet<String> {
    let mut named: HashSet<_> = words(query).filter(|word| counts(None, word)).collect();
    // A definition only uses those before it.
    for (name, body) in statements(views).collect::<Vec<_>>().into_iter().rev() {
        if named.contains(name) {
            named.extend(words(body).filter(|word| counts(Some(name), word)));
        }
    }
    let stored: Vec<_> = TABLES.iter().filter(|table| named.contains(table.stored_as)).collect();
    named.extend(stored.into_iter().map(|table| table.name.to_owned()));
    named
}

fn stored_columns(connection: &Connection, file: &str) -> duckdb::Result<Columns> {
    let query = "SELECT table_name, column_name FROM duckdb_columns() WHERE database_name = ?";
    connection.prepare(query)?.query_map([file], |row| Ok((row.get(0)?, row.get(1)?)))?.collect()
}

/// A query for the table in `file`, with null in the columns that it lacks, and no rows if it is not there.
fn select_all_columns(table: &Table, file: &str, stored: &Columns) -> String {
    // Before format 4, every table was stored under its own name.
    let source = if stored.iter().any(|(name, _)| name == table.stored_as) { table.stored_as } else { table.name };
    let has = |column: &str| stored.contains(&(source.into(), column.into()));
    let columns = table.columns.iter().map(|column| {
        let name = column.name;
        if has(name) { format!("\"{name}\"") } else { format!("NULL::{} AS \"{name}\"", column.sql_type) }
    });
    let columns = columns.collect::<Vec<_>>().join(", ");
    if table.columns.iter().any(|column| has(column.name)) {
        format!("SELECT {columns} FROM \"{}\".main.{source}", file.replace('"', "\"\""))
    } else {
        format!("SELECT {columns} WHERE false")
    }
}

/// The name and the text of each view and macro.
fn statements(views: &str) -> impl Iterator<Item = (&str, &str)> {
    views.split("\nCREATE ").skip(1).filter_map(|body| Some((body.split([' ', '(', '\n']).nth(1)?, body)))
}

/// Returns the words of a query, except those in comments and strings.
fn words(sql: &str) -> impl Iterator<Item = String> {
    let code = sql.lines().filter_map(|line| line.split("--").next()).flat_map(|line| line.split('\'').step_by(2));
    code.flat_map(|code| code.split(|it: char| !it.is_alphanumeric() && it != '_')).map(str::to_lowercase)
}
