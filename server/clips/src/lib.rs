//! Writes recordings as DuckDB files, and runs SQL on them.

mod cells;
mod checksums;
mod collect;
mod columns;
mod connection_cache;
mod database;
mod definitions;
mod export;
mod fill;
mod history;
mod info;
mod library;
mod live;
mod objects;
mod old_formats;
mod paths;
mod reader;
mod scratch;
mod sightings;
pub mod sql;
mod stamp;
mod syntax_tree;
#[cfg(test)]
mod tests;
mod timeline;
mod traces;
mod unknown_names;
mod values;
mod world;
mod write;

pub use cells::Real;
pub use collect::Collected;
pub use columns::posed;
pub use database::Cores;
pub use export::export_parquet;
pub use fill::{
    Difference, FILLABLE_GAPS, FilledFrames, FilledLive, Frames, Need, SAMPLING_GAPS, SamplingGap, Unfilled,
    fill_from_replay,
};
pub use info::Info;
pub use library::{Library, Listing, Summary, is_scratch_run};
pub use live::{Live, LiveFile};
pub use reader::{Interrupter, Reader, Table};
pub use scratch::ScratchRun;
pub use stamp::FileStamp;
pub use timeline::Timeline;
pub use traces::{SavedTrace, Traces};
pub use unknown_names::UnknownNames;
