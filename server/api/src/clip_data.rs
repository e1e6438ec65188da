//! The data in clips without a token budget, for people and for their own tools.

use std::path::Path;

use theatre_clips::{Table, export_parquet};
use theatre_schema::{CommonParams, Error, ErrorCode, Result};

use crate::call::CallContext;
use crate::clips::{LIVE, read};
use crate::server::Server;
use crate::work::Progress;

const MAX_ROWS: usize = 1_000_000;

impl Server {
    /// Runs one SELECT on a clip. An empty `clip` means the running game, or else the newest clip. Unless `other` is
    /// empty, it names a second clip, which is attached as `other`.
    pub async fn select(&self, clip: &str, other: &str, query: String, progress: Progress) -> Result<Table> {
        let call = CallContext::new(self, CommonParams::default(), progress);
        let reader = call.clips().open_with_other(call.clips().live_by_default(clip)?, other).await?;
        let table = read(reader, move |clip| clip.select(&query, MAX_ROWS + 1)).await?;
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
        progress: Progress,
        on_exported: impl Fn(&str),
    ) -> Result<()> {
        if clips.iter().any(|clip| clip == LIVE) {
            return Err(Error::invalid("Only saved clips can be exported.").suggest("Save the running game first."));
        }
        let call = CallContext::new(self, CommonParams::default(), progress);
        call.clips().collect().await?;
        let library = call.clips().library()?;
        for clip in clips.iter().map(|clip| library.summary(clip)).collect::<Result<Vec<_>>>()? {
            export_parquet(&clip.path, &clip.clip_id, folder)
                .map_err(|error| error.with_prefix(format!("`{}` could not be exported.", clip.clip_id)))?;
            on_exported(&clip.clip_id);
        }
        Ok(())
    }
}
