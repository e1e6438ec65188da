//! Godot's text formats (`.tscn`, `.tres`, `project.godot`) as sections and keys.
//!
//! Saving a file again changes lines that nobody edited. So the engine saves it twice, before and
//! after an edit, and [`merge`] carries only that difference over to the text on disk. Values stay
//! opaque here: each one that is written was serialised by the engine.

pub mod binary;
pub mod cells;
mod compare;
mod config;
mod conflict;
mod diff;
mod document;
pub mod export_filters;
#[cfg(test)]
mod fuzz;
pub mod mentions;
mod merge;
mod moves;
mod nodes;
mod resource_values;
mod resources;
mod scan;
mod scripts;
#[cfg(test)]
mod tests;
mod uses;

pub use compare::{Content, Place};
pub use config::{Config, Setting};
pub use diff::unified_diff;
pub use document::{Document, ParseError, check_merged};
pub use merge::{Granularity, merge};
pub use moves::Moves;
pub use nodes::NodeSection;
pub use resources::{Dependency, absolute_path};
pub use scan::unquote;
pub use scripts::{BUILT_IN_SCRIPT_MARK, BuiltInScript};
pub use uses::{Holder, Use};
