//! `theatre sql` and `theatre export`: clips for people and their own tools.

use std::io::{self, Write};
use std::path::PathBuf;

use clap::{Args, ValueEnum};
use serde_json::Value;
use theatre_api::Server;
use theatre_clips::Table;

use super::tool::progress;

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
    /// Leave the gaps as they are, without a replay
    #[arg(long)]
    no_fill: bool,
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
    /// Leave the gaps as they are, without a replay
    #[arg(long)]
    no_fill: bool,
}

impl Sql {
    pub(super) async fn run(self, server: &Server) -> anyhow::Result<()> {
        let (clip, other) = (self.clip.unwrap_or_default(), self.other.unwrap_or_default());
        let table = server.select(&clip, &other, self.query, !self.no_fill, progress()).await?;
        let mut output = io::stdout().lock();
        match self.format {
            Format::Json => writeln!(output, "{}", Value::from(table.typed::<Value>()?))?,
            Format::Csv => {
                let mut csv = csv::Writer::from_writer(output);
                csv.write_record(&table.columns)?;
                table.rows.iter().try_for_each(|row| csv.write_record(row.iter().map(text)))?;
                csv.flush()?;
            }
            Format::Table => writeln!(output, "{}", draw_table(&table))?,
        }
        Ok(())
    }
}

pub(crate) fn draw_table(table: &Table) -> comfy_table::Table {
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
    pub(super) async fn run(self, server: &Server) -> anyhow::Result<()> {
        let announce = |clip_id: &str| println!("Exported {clip_id} to {}", self.dir.display());
        Ok(server.export(&self.clips, &self.dir, !self.no_fill, progress(), announce).await?)
    }
}
