//! What the answers about clips have in common.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Map, Value};
use theatre_clips::{Reader, sql};
use theatre_core::json::rounded_number;
use theatre_schema::{ClipContext, Error, Json, Result};

/// Where SQL plainly names a node.
static PATH_LITERAL: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i)\b(?:path\s*=|history\(|distance\((?:\s*'[^']*'\s*,)??)\s*'([^']*)'").expect("it is valid")
});

/// For an answer that rests on the frames `from` to `to`.
pub(crate) fn context(reader: &Reader, (from, to): (i32, i32)) -> Result<ClipContext> {
    let info = &reader.info;
    Ok(ClipContext {
        clip_id: info.clip_id.clone(),
        name: info.name.clone(),
        dimensions: info.dimensions,
        frame_range: vec![info.first_frame, info.last_frame],
        gaps: entries(reader.rows(sql::GAPS, &[("from", from.into()), ("to", to.into())])?),
    })
}

/// What is wrong with the paths that a query names. A misspelt one gives no rows, and no error.
pub(crate) fn misspelt_paths(clip: &Reader, sql: &str) -> impl Iterator<Item = String> {
    PATH_LITERAL.captures_iter(sql).filter_map(|found| match clip.resolve_path(&found[1]) {
        Ok(path) => (path != found[1]).then(|| format!("In SQL, `{}` is '{path}'.", &found[1])),
        Err(missing) => Some(missing.to_string()),
    })
}

/// The frame that `at_frame` or `at_time_ms` names.
pub(crate) fn moment(reader: &Reader, at_frame: Option<i32>, at_time_ms: Option<f64>) -> Result<i32> {
    match (at_frame, at_time_ms) {
        (Some(frame), None) => reader.check_frame("at_frame", frame),
        (None, Some(time)) => {
            reader.check_frame("at_time_ms", (time * f64::from(reader.info.tick_rate) / 1000.0).round() as i32)
        }
        _ => Err(Error::invalid("Give either `at_frame` or `at_time_ms`.")
            .suggest(format!("The clip holds frames {} to {}.", reader.info.first_frame, reader.info.last_frame))),
    }
}

/// Rows as a result's entries: without their null columns, and with floats to 3 decimals.
pub(crate) fn entries(rows: Vec<Map<String, Value>>) -> Vec<Json> {
    let entry = |row: Map<String, Value>| Value::Object(row.into_iter().filter(|(_, cell)| !cell.is_null()).collect());
    rows.into_iter().map(|row| rounded(entry(row)).into()).collect()
}

pub(crate) fn rounded(value: Value) -> Value {
    match value {
        Value::Number(number) if number.is_f64() => rounded_number(number.as_f64().unwrap_or_default(), 3),
        Value::Array(items) => items.into_iter().map(rounded).collect(),
        Value::Object(members) => {
            Value::Object(members.into_iter().map(|(key, member)| (key, rounded(member))).collect())
        }
        other => other,
    }
}
