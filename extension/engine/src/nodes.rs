//! The scene tree and what is in it.

use godot::classes::{Engine, SceneTree};
use godot::prelude::*;

pub fn scene_tree() -> Option<Gd<SceneTree>> {
    Engine::singleton().get_main_loop()?.try_cast().ok()
}

pub fn root() -> Option<Gd<Node>> {
    Some(scene_tree()?.get_root()?.upcast())
}

/// The node's path, relative to the current scene if it is in that scene. Empty for a node outside the tree.
pub fn path_of(node: &Gd<Node>) -> String {
    match scene_tree().and_then(|tree| tree.get_current_scene()) {
        _ if !node.is_inside_tree() => String::new(),
        Some(scene) if scene == *node || scene.is_ancestor_of(node) => scene.get_path_to(node).to_string(),
        _ => node.get_path().to_string(),
    }
}

/// Returns `node` and the descendants that `children` leads to, in tree order.
pub fn walk(node: &Gd<Node>, children: fn(&Gd<Node>) -> Vec<Gd<Node>>) -> Vec<Gd<Node>> {
    let mut found = Vec::new();
    let mut waiting = vec![node.clone()];
    while let Some(node) = waiting.pop() {
        waiting.extend(children(&node).into_iter().rev());
        found.push(node);
    }
    found
}

/// Like `get_node`, but a leading `%Name` may also be inside an instanced scene, if only one has that name.
pub fn find(start: &Gd<Node>, path: &str) -> Option<Gd<Node>> {
    start.get_node_or_null(path).or_else(|| match &with_unique_name(start, path)[..] {
        [only] => only.get_node_or_null(path.split_once('/').map_or(".", |(_, rest)| rest)),
        _ => None,
    })
}

/// The nodes below `start` that the `%Name` at the start of `path` may mean.
pub fn with_unique_name(start: &Gd<Node>, path: &str) -> Vec<Gd<Node>> {
    let Some(name) = path.split('/').next().and_then(|first| first.strip_prefix('%')).filter(|it| !it.is_empty())
    else {
        return Vec::new();
    };
    let named = start.find_children_ex(name).owned(false).done();
    named.iter_shared().filter(|node| node.is_unique_name_in_owner() && node.get_name() == name).collect()
}

/// The node's sorted groups, without the engine's internal ones, whose names start with an underscore.
pub fn groups_of(node: &Gd<Node>) -> Vec<String> {
    let mut groups: Vec<_> = node.get_groups().iter_shared().map(|group| group.to_string()).collect();
    groups.retain(|group| !group.starts_with('_'));
    groups.sort();
    groups
}
