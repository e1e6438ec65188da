//! A clip as Parquet files, for a warehouse.

use std::fs;
use std::path::Path;

use theatre_schema::tables::NAMES;
use theatre_schema::{Error, Result};
use theatre_storage::owner_only;

use crate::database::{Cores, open_to_read, quoted};
use crate::reader::{read_as_current, unreadable};

/// Writes `<folder>/<table>/clip_id=<clip_id>/data.parquet` for each table: Hive's partitioning.
pub fn export_parquet(clip: &Path, clip_id: &str, folder: &Path) -> Result<()> {
    let connection = open_to_read(clip, Cores::AllButOne).map_err(unreadable(clip))?;
    read_as_current(&connection, clip)?;
    for table in NAMES {
        let partition = folder.join(table).join(format!("clip_id={clip_id}"));
        owner_only::create_dir_all(&partition).map_err(Error::io(&partition))?;
        let (draft, file) = (partition.join("data.partial"), partition.join("data.parquet"));
        // Some readers refuse a column that is also the partition's key.
        let columns = if *table == "clip" { "* EXCLUDE (clip_id)" } else { "*" };
        let copy =
            format!("COPY (SELECT {columns} FROM {table}) TO {} (FORMAT parquet, COMPRESSION zstd)", quoted(&draft));
        let written = connection.execute_batch(&copy).map_err(Error::io(&file));
        owner_only::restrict(&draft);
        let outcome = written.and_then(|()| fs::rename(&draft, &file).map_err(Error::io(&file)));
        outcome.inspect_err(|_| drop(fs::remove_file(&draft)))?;
    }
    Ok(())
}
