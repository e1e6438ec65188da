//! Opening DuckDB, with the settings that every connection needs.

use std::path::Path;
use std::thread::available_parallelism;

use duckdb::{AccessMode, Config, Connection};
use theatre_storage::owner_only;

use crate::connection_cache;

pub(crate) const MEMORY_LIMIT: &str = "1GB";
const MAX_THREADS: usize = 4;
const WRITING_MEMORY_LIMIT: &str = "512MB";

/// The cores that DuckDB may use. One is left free while a game runs in real time.
#[derive(Clone, Copy)]
pub enum Cores {
    All,
    AllButOne,
}

impl Cores {
    pub(crate) fn threads(self) -> usize {
        let spared = usize::from(matches!(self, Self::AllButOne));
        available_parallelism().map_or(1, |count| (count.get() - spared).clamp(1, MAX_THREADS))
    }
}

/// DuckDB would otherwise download extensions, and spill to a folder beside the clip.
fn config(memory_limit: &str, threads: usize) -> duckdb::Result<Config> {
    let config = Config::default().enable_autoload_extension(false)?.threads(threads as i64)?;
    config.max_memory(memory_limit)?.with("temp_directory", "")
}

/// Version 1.4's format opens in the 1.4, 1.5 and 2.0 CLIs. Small blocks take a tiny clip from 1.8 MB to 130 KB.
/// A second thread of DuckDB's would only compete with the one that makes the rows.
pub(crate) fn open_to_write(path: &Path) -> duckdb::Result<Connection> {
    connection_cache::close(path);
    let config = config(WRITING_MEMORY_LIMIT, 1)?;
    let config = config.with("write_buffer_row_group_count", "1")?.with("storage_compatibility_version", "v1.4.0")?;
    let connection = Connection::open_with_flags(path, config.with("default_block_size", "16384")?)?;
    owner_only::restrict(path);
    Ok(connection)
}

/// Frees the blocks that DuckDB has written, which it keeps until it reaches its memory limit. Lowering the limit for a
/// moment drops them, even if DuckDB refuses the new limit. A refusal aborts a transaction, so `idle` must be in none.
pub(crate) fn drop_written_blocks(idle: &Connection) -> duckdb::Result<()> {
    let _ = idle.execute_batch("SET memory_limit = '8MB'");
    idle.execute_batch(&format!("SET memory_limit = '{WRITING_MEMORY_LIMIT}'"))
}

pub(crate) fn open_to_read(path: &Path, cores: Cores) -> duckdb::Result<Connection> {
    Connection::open_with_flags(path, config(MEMORY_LIMIT, cores.threads())?.access_mode(AccessMode::ReadOnly)?)
}

pub(crate) fn open_empty() -> duckdb::Result<Connection> {
    Connection::open_in_memory_with_flags(config(MEMORY_LIMIT, Cores::AllButOne.threads())?)
}

pub(crate) fn attach(connection: &Connection, path: &Path, name: &str) -> duckdb::Result<()> {
    connection.execute_batch(&format!("ATTACH {} AS {name} (TYPE duckdb, READ_ONLY)", quoted(path)))
}

/// Quotes a path for a statement that takes no parameters.
pub(crate) fn quoted(path: &Path) -> String {
    format!("'{}'", path.to_string_lossy().replace('\'', "''"))
}
