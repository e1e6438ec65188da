//! `theatre sql` and `theatre export`: clips for people and their own tools.

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Context, ensure};
use clap::{Args, ValueEnum};
use serde_json::Value;
use theatre_clips::{Table, export_parquet};
use theatre_schema::CommonParams;

use super::tool::progress;
use theatre_api::call::Call;
use theatre_api::clips::{LIVE, read};
use theatre_api::server::Server;

const MAX_ROWS: usize = 1_000_000;

#[derive(Args)]
#[command(allow_missing_positional = true)]
pub(super) struct Sql {
    /// A clip's id or file [default: `live` if a game is running, else the newest]
    clip: Option<String>,
    /// One SELECT
    query: String,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// A second clip, attached as `other`
    #[arg(long, value_name = "CLIP")]
    other: Option<String>,
}

#[derive(Clone, Copy, Default, ValueEnum)]
enum Format {
    #[default]
    Table,
    Csv,
    Json,
}

#[derive(Args)]
pub(super) struct Export {
    /// Ids or files of saved clips
    #[arg(required = true, value_name = "CLIP")]
    clips: Vec<String>,
    /// Gets <table>/clip_id=<id>/data.parquet for each table and clip
    dir: PathBuf,
}

fn call(server: &Server) -> Call<'_> {
    Call::new(server, CommonParams::default(), progress())
}

impl Sql {
    pub(super) async fn run(self, server: Server) -> anyhow::Result<()> {
        let call = call(&server);
        let clip_id = call.clips().live_by_default(self.clip.as_deref().unwrap_or_default())?;
        let clip = call.clips().open_with_other(clip_id, self.other.as_deref().unwrap_or_default()).await?;
        let table = read(clip, move |clip| clip.select(&self.query, MAX_ROWS + 1)).await?;
        ensure!(
            table.rows.len() <= MAX_ROWS,
            "The result has more than {MAX_ROWS} rows. Use `theatre export`, or the DuckDB CLI."
        );
        let mut output = io::stdout().lock();
        match self.format {
            Format::Json => writeln!(output, "{}", Value::from(table.typed::<Value>()?))?,
            Format::Csv => {
                let mut csv = csv::Writer::from_writer(output);
                csv.write_record(&table.columns)?;
                table.rows.iter().try_for_each(|row| csv.write_record(row.iter().map(text)))?;
                csv.flush()?;
            }
            Format::Table => writeln!(output, "{}", drawn(&table))?,
        }
        Ok(())
    }
}

pub(crate) fn drawn(table: &Table) -> comfy_table::Table {
    let mut drawn = comfy_table::Table::new();
    drawn.load_style(comfy_table::presets::ASCII_MARKDOWN).set_header(&table.columns);
    drawn.add_rows(table.rows.iter().map(|row| row.iter().map(text).collect::<Vec<_>>()));
    drawn
}

fn text(cell: &Value) -> String {
    match cell {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

impl Export {
    pub(super) async fn run(self, server: Server) -> anyhow::Result<()> {
        let call = call(&server);
        ensure!(
            !self.clips.iter().any(|clip| clip == LIVE),
            "Only saved clips can be exported. Save the running game first."
        );
        call.clips().collect().await?;
        let library = call.clips().library()?;
        let clips = self.clips.iter().map(|clip| library.summary(clip)).collect::<Result<Vec<_>, _>>()?;
        for clip in clips {
            export_parquet(&clip.path, &clip.clip_id, &self.dir)
                .with_context(|| format!("Exporting {}", clip.clip_id))?;
            println!("Exported {} to {}", clip.clip_id, self.dir.display());
        }
        Ok(())
    }
}
