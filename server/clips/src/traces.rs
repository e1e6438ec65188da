//! The full results of `trace`, each a small database beside the clips.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use theatre_core::trace::Rows;
use theatre_schema::{Error, ErrorCode, Result};
use theatre_storage::files::{age, list_folder};
use theatre_storage::state_dir::StateDir;

use crate::database::{self, Cores};
use crate::reader::parameter;

const MAX_TRACES: usize = 20;
/// A draft of this age was left by a server that was killed.
const STALE: Duration = Duration::from_secs(24 * 60 * 60);
const TABLES: &str = include_str!("../sql/trace/tables.sql");

pub struct Traces(pub StateDir);

pub struct SavedTrace {
    pub path: PathBuf,
    /// The clip that was traced.
    pub clip_id: String,
}

impl Traces {
    pub const FOLDER: &str = "traces";

    /// Saves a trace, and deletes the oldest ones to make room.
    pub fn save(&self, trace_id: &str, tables: Vec<Rows>) -> Result<()> {
        let folder = self.0.create(Self::FOLDER).map_err(Error::io(self.0.path(Self::FOLDER)))?;
        let staging = tempfile::tempdir_in(&folder).map_err(Error::io(&folder))?;
        let (draft, path) = (staging.path().join("draft.duckdb"), folder.join(format!("{trace_id}.duckdb")));
        write(&draft, tables).map_err(Error::io(&path))?;
        fs::rename(&draft, &path).map_err(Error::io(&path))?;
        prune(&folder);
        Ok(())
    }

    pub fn find(&self, trace_id: &str) -> Result<SavedTrace> {
        let name = format!("{}.duckdb", trace_id.trim());
        let mut files = list_folder(self.0.path(Self::FOLDER));
        let path = files.find(|path| path.file_name() == Some(name.as_ref())).ok_or_else(|| {
            Error::new(ErrorCode::FileNotFound, format!("There is no trace `{trace_id}`."))
                .suggest(format!("Give the `trace_id` of an answer of `trace`. The newest {MAX_TRACES} are kept."))
        })?;
        let connection = database::open_to_read(&path, Cores::AllButOne).map_err(Error::io(&path))?;
        let clip_id =
            connection.query_row("SELECT clip_id FROM info", [], |row| row.get(0)).map_err(Error::io(&path))?;
        Ok(SavedTrace { path, clip_id })
    }
}

fn write(path: &Path, tables: Vec<Rows>) -> duckdb::Result<()> {
    let connection = database::open_to_write(path)?;
    connection.execute_batch(&format!("BEGIN; {TABLES}"))?;
    for Rows { table, rows } in tables {
        let mut appender = connection.appender(table)?;
        for row in rows {
            appender.append_row(duckdb::appender_params_from_iter(row.iter().map(parameter)))?;
        }
        appender.flush()?;
    }
    connection.execute_batch("COMMIT")?;
    connection.close().map_err(|(_, cause)| cause)
}

/// A file that cannot be deleted now, as on Windows while it is read, is deleted by a later call.
fn prune(folder: &Path) {
    let (folders, mut files): (Vec<_>, Vec<_>) = list_folder(folder).partition(|path| path.is_dir());
    folders.iter().filter(|path| age(path) > Some(STALE)).for_each(|path| _ = fs::remove_dir_all(path));
    files.sort_by_cached_key(|path| age(path));
    files.iter().skip(MAX_TRACES).for_each(|path| _ = fs::remove_file(path));
}
