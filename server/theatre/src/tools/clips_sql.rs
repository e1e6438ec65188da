//! The `clips_sql` tool.

use serde_json::Value;
use theatre_clips::Table;
use theatre_core::json::rounded_number;
use theatre_schema::tools::ClipsSqlTool;
use theatre_schema::{Result, SelectRequest, Selected};

use crate::clips::{Clips, context, misspelt_paths, read};

const MAX_ROWS: usize = 10_000;

pub(super) struct Handler<'a> {
    pub(super) clips: Clips<'a>,
}

impl ClipsSqlTool for Handler<'_> {
    async fn select(&self, request: SelectRequest) -> Result<Selected> {
        let clip =
            self.clips.open_with_other(self.clips.live_by_default(&request.clip_id)?, &request.other_clip_id).await?;
        read(clip, move |clip| {
            let Table { columns, mut rows } = clip.select(&request.sql, MAX_ROWS + 1)?;
            let note = match rows.len() {
                0 => misspelt_paths(clip, &request.sql).next().unwrap_or_default(),
                1..=MAX_ROWS => String::new(),
                _ => format!("Only the first {MAX_ROWS} rows are given. Aggregate, or narrow the query."),
            };
            rows.truncate(MAX_ROWS);
            Ok(Selected {
                clip_id: clip.info.clip_id.clone(),
                columns,
                row_count: rows.len() as u32,
                rows: rows.into_iter().map(|row| brief(row.into()).into()).collect(),
                note,
                gaps: context(clip, (0, i32::MAX))?.gaps,
            })
        })
        .await
    }
}

/// Floats to 7 digits, which is all that the engine's have. A query may be about a tiny difference,
/// so a fixed count of decimals would not do.
fn brief(value: Value) -> Value {
    match value {
        Value::Number(number) if number.is_f64() => {
            let number = number.as_f64().unwrap_or_default();
            rounded_number(number, (6.0 - number.abs().log10().floor()).clamp(0.0, 20.0) as u32)
        }
        Value::Array(items) => items.into_iter().map(brief).collect(),
        Value::Object(members) => {
            Value::Object(members.into_iter().map(|(key, member)| (key, brief(member))).collect())
        }
        other => other,
    }
}
