//! The `clips_sql` tool.

use theatre_clips::{Need, Traces};
use theatre_schema::tools::ClipsSqlTool;
use theatre_schema::{ClipContext, Result, SelectRequest, Selected};

use crate::client::Client;
use crate::clips::{Clips, MAY_BE_IN_GAP, context, read, rounded_rows};
use crate::work::blocking;

const MAX_ROWS: usize = 10_000;
const MAX_NOTES: usize = 3;

pub(super) struct Handler<'a> {
    pub(super) client: &'a Client,
    pub(super) clips: Clips<'a>,
}

impl ClipsSqlTool for Handler<'_> {
    async fn select(&self, request: SelectRequest) -> Result<Selected> {
        let (traces, trace_id) = (Traces(self.client.project()?.state), request.trace_id.clone());
        let trace = if trace_id.is_empty() { None } else { Some(blocking(move || traces.find(&trace_id)).await?) };
        let clip_id = match &trace {
            Some(trace) if request.clip_id.is_empty() => trace.clip_id.clone(),
            _ => self.clips.live_by_default(&request.clip_id)?.into(),
        };
        let (trace, need) = (trace.map(|trace| trace.path), Need::Queries(vec![request.sql.clone()]));
        let clip = self.clips.open_with_trace(&clip_id, &request.other_clip_id, trace, need).await?;
        read(clip, move |clip| {
            let mut table = clip.select(&request.sql, MAX_ROWS + 1)?;
            // The rows are returned even if the check for unknown names fails.
            let mut notes = clip.unknown_names(&request.sql).map_or(Vec::new(), |unknown_names| unknown_names.messages);
            notes.truncate(MAX_NOTES);
            if clip.reads_gaps && !notes.is_empty() {
                notes.push(MAY_BE_IN_GAP.into());
            }
            if table.rows.len() > MAX_ROWS {
                notes.push(format!("Only the first {MAX_ROWS} rows are given. Aggregate, or narrow the query."));
            }
            let note = notes.join(" ");
            table.rows.truncate(MAX_ROWS);
            let ClipContext { clip_id, gaps, too_old_for, problems, .. } = context(clip, (0, i32::MAX))?;
            let (columns, row_count) = (table.columns.clone(), table.rows.len() as u32);
            let rows = rounded_rows(table, seven_digits);
            Ok(Selected { clip_id, columns, row_count, rows, note, gaps, too_old_for, problems })
        })
        .await
    }
}

/// The number of decimals that gives seven significant digits, which is the precision of the engine's floats. A fixed
/// number of decimals would hide tiny differences.
fn seven_digits(number: f64) -> u32 {
    (6.0 - number.abs().log10().floor()).clamp(0.0, 20.0) as u32
}
