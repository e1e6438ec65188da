//! The operations. Each changes the drafts of a transaction, and none touches the disk.

mod animation;
mod audio_buses;
mod baking;
mod cells;
mod check;
mod contents;
mod describe;
mod duplicate;
mod file_moves;
mod importing;
mod input;
mod keyframes;
mod loaded_settings;
mod mentions;
mod mesh_library;
mod node;
mod project;
mod properties;
mod references;
mod resource;
mod retyping;
mod scene;
mod shader;
mod sheet;
mod signal;
mod structure;
mod terrain;
mod tiles;
mod usage;

use godot::prelude::*;
use theatre_schema::Property;

fn names(properties: &[Property]) -> Vec<String> {
    properties.iter().map(|property| property.name.clone()).collect()
}

/// `pattern` has `*` and `?`. An empty one matches everything.
fn matches(text: &str, pattern: &str) -> bool {
    pattern.is_empty() || GString::from(text).match_glob(pattern)
}

/// A file's name without its folder and extension.
fn stem(path: &str) -> String {
    GString::from(path).get_file().get_basename().to_string()
}
