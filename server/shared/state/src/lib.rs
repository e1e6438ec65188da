//! A game's state at one moment, and the paths of its nodes. The recorder, the live tools and clips
//! all fold records into this one model.

mod keyframe;
mod leaps;
mod node;
pub mod node_path;
mod patterns;
pub mod random;
mod reading;
mod world;

pub use leaps::{Speedometer, way_travelled};
pub use node::{Node, NodeId, coordinates, numbers};
pub use patterns::PathPatterns;
pub use world::{World, moved_nodes, property_changes};
