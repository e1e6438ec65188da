//! The parts that all answers about clips have in common.

use serde_json::Value;
use theatre_clips::{FILLABLE_GAPS, Reader, SAMPLING_GAPS, Table};
use theatre_core::explain::describe_gap;
use theatre_core::json::{from_row, rounded_float, rounded_number};
use theatre_core::trace::next_calls::Suggestions;
use theatre_schema::{ClipContext, Error, Gap, Json, Result};

/// Follows the statement that a clip lacks a name, if the question reads frames that are not filled.
pub(crate) const MAY_BE_IN_GAP: &str =
    "The clip has gaps that are not filled, and those may lack a value that the game had.";

/// The `clip_context` of an answer that uses the frames `from` to `to`. Call it after the answer's queries, since it
/// names the data that they found missing.
pub(crate) fn context(reader: &Reader, (from, to): (i32, i32)) -> Result<ClipContext> {
    let info = &reader.info;
    Ok(ClipContext {
        clip_id: info.clip_id.clone(),
        name: info.name.clone(),
        dimensions: info.dimensions,
        frame_range: vec![info.first_frame, info.last_frame],
        gaps: gaps(reader, (from, to))?,
        too_old_for: reader.too_old_for(),
        problems: reader.problems.clone(),
    })
}

/// Leaves out the gaps in state unless the question reads some. Lost frames also lack their logs and timings.
fn gaps(reader: &Reader, frames: (i32, i32)) -> Result<Vec<Gap>> {
    let mut gaps: Vec<Gap> = entries("Gap", reader.gaps(frames)?)?;
    gaps.retain(|gap| reader.reads_gaps || gap.reason == "lost" || !SAMPLING_GAPS.contains(&gap.reason.as_str()));
    for gap in gaps.iter_mut().filter(|gap| FILLABLE_GAPS.contains(&gap.reason.as_str())) {
        gap.unfilled = reader.unfilled.clone().or(gap.unfilled.take());
    }
    Ok(gaps)
}

/// The gaps and the problems of a whole clip as sentences, for a result that has no `clip_context`.
pub(crate) fn gap_warnings(reader: &Reader) -> Result<Vec<String>> {
    let warning = |gap: &Gap| format!("In `{}`, {}", reader.info.clip_id, describe_gap(gap));
    Ok(gaps(reader, (0, i32::MAX))?.iter().map(warning).chain(reader.problems.iter().cloned()).collect())
}

/// Builds the `trace` calls that an answer about this clip suggests.
pub(crate) fn trace_suggestions(reader: &Reader) -> Suggestions<'_> {
    Suggestions { clip_id: (reader.info.reason != super::LIVE).then_some(&reader.info.clip_id) }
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

/// Converts rows into messages of the type named `message`, whose fields match the columns.
pub(crate) fn entries<T: prost::Message + Default>(message: &str, rows: Vec<Value>) -> Result<Vec<T>> {
    rows.iter().map(|row| from_row(message, row)).collect()
}

/// Converts each row of a user's query into a JSON list. `decimals` gives the number of decimals to keep for a float.
pub(crate) fn rounded_rows(table: Table, decimals: fn(f64) -> u32) -> Vec<Json> {
    let row = |row: Vec<Value>| {
        row.into_iter().zip(&table.is_json).map(|(cell, is_json)| rounded(cell, *is_json, decimals)).collect()
    };
    table.rows.into_iter().map(|cells| Value::Array(row(cells)).into()).collect()
}

/// Rounds floats. A JSON column holds game values, where 2.0 differs from 2, so it keeps the decimal point. A DOUBLE
/// column also holds integers, so it drops the point.
fn rounded(value: Value, is_json: bool, decimals: fn(f64) -> u32) -> Value {
    match value {
        Value::Number(number) if number.is_f64() => {
            let number = number.as_f64().unwrap_or_default();
            if is_json { rounded_float(number, decimals(number)) } else { rounded_number(number, decimals(number)) }
        }
        Value::Array(items) => items.into_iter().map(|item| rounded(item, is_json, decimals)).collect(),
        Value::Object(members) => {
            members.into_iter().map(|(key, member)| (key, rounded(member, is_json, decimals))).collect()
        }
        other => other,
    }
}
