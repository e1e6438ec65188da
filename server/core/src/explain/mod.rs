//! The checks behind `explain`. Each check is a small function that detects a cause from `crate::causes`.
//!
//! The checks read a `World`, live or recorded. A check reports nothing when a fact that it needs is unknown.

pub mod animation;
pub mod anomalies;
pub mod click;
mod code;
pub mod collision;
mod context;
mod gaps;
pub mod history;
pub mod input;
mod layers;
mod listeners;
pub mod motion;
pub mod navigation;
mod nodes;
mod objects;
mod polling;
mod processing;
mod scene_files;
pub mod signal;
pub mod sound;
pub mod sweep;
#[cfg(test)]
mod tests;
mod variables;
mod view;
pub mod visibility;
mod wording;

pub use self::code::Code;
pub use self::context::Context;
pub use self::gaps::{account_for_gaps, describe_gap, is_hidden_by};
pub use self::layers::LayerNames;
pub use self::nodes::prefix_script_variables;
pub use self::objects::{add_as_node, only_holding_node};
pub use self::scene_files::add_scene_files;
pub use self::variables::Variable;
