//! Theatre's analysis and formatting, as plain functions over plain values. Nothing here does I/O.

pub mod budget;
pub mod catalog;
pub mod causes;
pub mod changes;
pub mod data_flow;
pub mod explain;
pub mod history;
pub mod inspection;
pub mod json;
pub mod lists;
pub mod nondeterminism;
pub mod query;
pub mod scene_diff;
pub mod snapshot;
pub mod step;
pub mod thinning;
pub mod trace;
pub mod trajectory;
pub mod ui;
pub mod value_names;
pub mod world;
