//! Checks an SQL assertion. It passes if it gives one boolean column that is true in every row, or if it gives other
//! columns and no rows.

use serde::Deserialize;
use theatre_clips::{Reader, Table, UnknownNames, sql};
use theatre_schema::{Result, ScenarioFailure};

use crate::clips::rounded_rows;

const SHOWN_ROWS: usize = 10;

#[derive(Deserialize)]
struct RowCounts {
    is_boolean: bool,
    total: u64,
    untrue: u64,
}

pub(crate) fn check(clip: &Reader, name: &str, query: &str) -> Result<Option<ScenarioFailure>> {
    let table = clip.select(query, SHOWN_ROWS)?;
    let RowCounts { is_boolean, total, untrue } = clip.one(sql::REPLAY_VERDICTS, &[("sql", query.into())])?;
    let rows = |count: u64| if count == 1 { "1 row".into() } else { format!("{count} rows") };
    let (message, shown) = match (is_boolean && table.columns.len() == 1, total) {
        (true, 0) => ("It gave no row, where it should give true.".into(), Table::default()),
        (true, _) if untrue == 0 => return Ok(None),
        (true, 1) => (format!("It gave {}, not true.", table.rows[0][0]), Table::default()),
        (true, _) => (format!("It is not true in {} of {total}.", rows(untrue)), Table::default()),
        (false, 0) => return Ok(None),
        (false, _) => (format!("It gave {}, where it should give none.", rows(total)), table),
    };
    Ok(Some(failure(name, message, shown)))
}

/// A message for each name in the assertion that the run never had. An assertion with such a name could never fail.
pub(crate) fn unknown_names(clip: &Reader, query: &str) -> Result<Vec<String>> {
    let UnknownNames { messages, asks_what_exists } = clip.unknown_names(query)?;
    Ok(if asks_what_exists { Vec::new() } else { messages })
}

pub(crate) fn failure(name: &str, message: String, table: Table) -> ScenarioFailure {
    ScenarioFailure { name: name.into(), message, columns: table.columns.clone(), rows: rounded_rows(table, |_| 3) }
}
