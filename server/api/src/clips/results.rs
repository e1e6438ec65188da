//! What the answers about clips have in common.

use serde_json::Value;
use theatre_clips::{Reader, Table, sql};
use theatre_core::json::{from_row, rounded_float, rounded_number};
use theatre_core::trace::pointers::Source;
use theatre_schema::{ClipContext, Error, Json, Result};

/// For an answer that rests on the frames `from` to `to`, and on the queries so far.
pub(crate) fn context(reader: &Reader, (from, to): (i32, i32)) -> Result<ClipContext> {
    let info = &reader.info;
    Ok(ClipContext {
        clip_id: info.clip_id.clone(),
        name: info.name.clone(),
        dimensions: info.dimensions,
        frame_range: vec![info.first_frame, info.last_frame],
        gaps: entries("Gap", reader.rows(sql::GAPS, &[("from", from.into()), ("to", to.into())])?)?,
        too_old_for: reader.too_old_for(),
        problems: reader.problems.clone(),
    })
}

/// The clip as the calls that an answer suggests name it.
pub(crate) fn trace_source(reader: &Reader) -> Source<'_> {
    Source(if reader.info.reason == super::LIVE { "" } else { &reader.info.clip_id })
}

/// The frame that `at_frame` or `at_time_ms` names.
pub(crate) fn moment(reader: &Reader, at_frame: Option<i32>, at_time_ms: Option<f64>) -> Result<i32> {
    match (at_frame, at_time_ms) {
        (Some(frame), None) => reader.check_frame("at_frame", frame),
        (None, Some(time)) => reader.check_frame("at_time_ms", reader.timeline()?.frame_at(time)),
        _ => Err(Error::invalid("Give either `at_frame` or `at_time_ms`.")
            .suggest(format!("The clip holds frames {} to {}.", reader.info.first_frame, reader.info.last_frame))),
    }
}

/// Rows as the messages named `message`, which have their shape.
pub(crate) fn entries<T: prost::Message + Default>(message: &str, rows: Vec<Value>) -> Result<Vec<T>> {
    rows.iter().map(|row| from_row(message, row)).collect()
}

/// Each row of a user's query as a list. `decimals` says how many a float keeps.
pub(crate) fn brief_rows(table: Table, decimals: fn(f64) -> u32) -> Vec<Json> {
    let row = |row: Vec<Value>| {
        row.into_iter().zip(&table.is_json).map(|(cell, is_json)| brief(cell, *is_json, decimals)).collect()
    };
    table.rows.into_iter().map(|cells| Value::Array(row(cells)).into()).collect()
}

/// JSON holds the game's values, where 2.0 is not 2. A DOUBLE also holds its ints.
fn brief(value: Value, is_json: bool, decimals: fn(f64) -> u32) -> Value {
    match value {
        Value::Number(number) if number.is_f64() => {
            let number = number.as_f64().unwrap_or_default();
            if is_json { rounded_float(number, decimals(number)) } else { rounded_number(number, decimals(number)) }
        }
        Value::Array(items) => items.into_iter().map(|item| brief(item, is_json, decimals)).collect(),
        Value::Object(members) => {
            members.into_iter().map(|(key, member)| (key, brief(member, is_json, decimals))).collect()
        }
        other => other,
    }
}
