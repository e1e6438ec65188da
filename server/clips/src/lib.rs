//! Recordings as DuckDB files, and the SQL that questions them.

mod cells;
mod collect;
mod columns;
mod database;
mod definitions;
mod export;
mod history;
mod kept;
mod library;
mod live;
mod old_formats;
mod paths;
mod reader;
mod scratch;
mod slips;
pub mod sql;
mod stamp;
#[cfg(test)]
mod tests;
mod timeline;
mod traces;
mod values;
mod world;
mod write;

pub use cells::Real;
pub use columns::posed;
pub use database::Cores;
pub use export::export_parquet;
pub use library::is_scratch_run;
pub use library::{Library, Listing, Summary};
pub use live::{Live, LiveFile};
pub use reader::{Info, Interrupter, Reader, Table};
pub use scratch::ScratchRun;
pub use slips::Slips;
pub use timeline::Timeline;
pub use traces::{SavedTrace, Traces};
