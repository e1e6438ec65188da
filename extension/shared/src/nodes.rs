//! The scene tree and what is in it.

use godot::classes::{Engine, SceneTree};
use godot::prelude::*;

pub fn scene_tree() -> Option<Gd<SceneTree>> {
    Engine::singleton().get_main_loop()?.try_cast().ok()
}

pub fn root() -> Option<Gd<Node>> {
    Some(scene_tree()?.get_root()?.upcast())
}

/// Empty for a node outside the tree.
pub fn path_of(node: &Gd<Node>) -> String {
    match scene_tree().and_then(|tree| tree.get_current_scene()) {
        _ if !node.is_inside_tree() => String::new(),
        Some(scene) if scene == *node || scene.is_ancestor_of(node) => scene.get_path_to(node).to_string(),
        _ => node.get_path().to_string(),
    }
}

/// In tree order, `node` first, without the engine's internal children.
pub fn descendants(node: &Gd<Node>) -> Vec<Gd<Node>> {
    let mut found = Vec::new();
    let mut waiting = vec![node.clone()];
    while let Some(node) = waiting.pop() {
        waiting.extend((0..node.get_child_count()).rev().filter_map(|index| node.get_child(index)));
        found.push(node);
    }
    found
}

/// Without the engine's own, whose names start with an underscore.
pub fn groups_of(node: &Gd<Node>) -> Vec<String> {
    let mut groups: Vec<_> = node.get_groups().iter_shared().map(|group| group.to_string()).collect();
    groups.retain(|group| !group.starts_with('_'));
    groups.sort();
    groups
}
