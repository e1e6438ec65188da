//! The helpers for Godot's API that Stage and Director share.

pub mod keys;
pub mod logger;
pub mod masking;
pub mod nodes;
pub mod object_ids;
pub mod process;
pub mod script_classes;
pub mod value;
