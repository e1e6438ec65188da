//! The data in clips without a token budget, for people and for their own tools.

use std::path::Path;

use theatre_clips::{Need, Table, export_parquet};
use theatre_schema::{CommonParams, Error, ErrorCode, Result};

use crate::call::CallContext;
use crate::clips::{LIVE, gap_warnings, read};
use crate::server::Server;
use crate::work::Progress;

const MAX_ROWS: usize = 1_000_000;

impl Server {
    /// Runs one SELECT on a clip. An empty `clip` means the running game, or else the newest clip. Unless `other` is
    /// empty, it names a second clip, which is attached as `other`. `progress` is also told of any gap in what is read.
    pub async fn select(
        &self,
        clip: &str,
        other: &str,
        query: String,
        fill: bool,
        progress: Progress,
    ) -> Result<Table> {
        let call = CallContext::new(self, CommonParams { fill: Some(fill), ..CommonParams::default() }, progress);
        let (clip, need) = (call.clips().live_by_default(clip)?, Need::Queries(vec![query.clone()]));
        let reader = call.clips().open_with_trace(clip, other, None, need).await?;
        let (table, warnings) =
            read(reader, move |clip| Ok((clip.select(&query, MAX_ROWS + 1)?, gap_warnings(clip)?))).await?;
        warnings.into_iter().for_each(&*call.progress);
        if table.rows.len() > MAX_ROWS {
            return Err(Error::new(ErrorCode::LimitExceeded, format!("The result has more than {MAX_ROWS} rows."))
                .suggest("Use `theatre export`, or the DuckDB CLI."));
        }
        Ok(table)
    }

    /// Writes the tables of saved clips into `folder` as Parquet, and calls `on_exported` with each clip's id.
    pub async fn export(
        &self,
        clips: &[String],
        folder: &Path,
        fill: bool,
        progress: Progress,
        on_exported: impl Fn(&str),
    ) -> Result<()> {
        if clips.iter().any(|clip| clip == LIVE) {
            return Err(Error::invalid("Only saved clips can be exported.").suggest("Save the running game first."));
        }
        let call = CallContext::new(self, CommonParams { fill: Some(fill), ..CommonParams::default() }, progress);
        call.clips().collect().await?;
        let library = call.clips().library()?;
        for clip in clips.iter().map(|clip| library.summary(clip)).collect::<Result<Vec<_>>>()? {
            let (file, warnings) = call.clips().filled_file(clip.path).await?;
            warnings.into_iter().for_each(&*call.progress);
            export_parquet(&file, &clip.clip_id, folder)
                .map_err(|error| error.with_prefix(format!("`{}` could not be exported.", clip.clip_id)))?;
            on_exported(&clip.clip_id);
        }
        Ok(())
    }
}
