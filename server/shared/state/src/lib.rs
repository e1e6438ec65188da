//! A game's state at one moment, and the paths of its nodes. The recorder, the live tools and clips all build this one
//! model from records.

mod counters;
pub mod enumerations;
mod keyframe;
pub mod matching;
mod named_values;
mod node;
pub mod node_path;
mod object;
pub mod pacing;
mod patterns;
pub mod random;
mod renumbering;
mod teleports;
pub mod telling;
mod world;
mod world_objects;

pub use counters::{with_ids_replaced, without_counters};
pub use node::{Node, NodeId, coordinates, numbers};
pub use object::{
    Held, Holder, Object, ObjectId, holding_changes, is_object_reference, member_changes, parse_object_id,
    parse_object_place,
};
pub use patterns::PathPatterns;
pub use renumbering::{renumber_keys, renumber_value};
pub use teleports::{TeleportFilter, path_length};
pub use world::{World, moved_nodes, property_changes};
