//! Node paths as the tools read and print them: relative to the current scene.

use godot::prelude::*;
use theatre_schema::{Error, Result};
pub(crate) use theatre_shared::nodes::{descendants, groups_of, path_of, root, scene_tree};

/// Of the current scene; empty if there is none.
pub(crate) fn scene_file() -> String {
    let scene = scene_tree().and_then(|tree| tree.get_current_scene());
    scene.map_or(String::new(), |scene| scene.get_scene_file_path().to_string())
}

/// What paths are relative to: the current scene or, with none, the tree's root.
pub(crate) fn origin() -> Option<Gd<Node>> {
    scene_tree()?.get_current_scene().or_else(root)
}

/// Takes `Path`, `$Path`, `%Unique`, `/root/...` and an autoload's name.
pub(crate) fn resolve(typed: &str) -> Result<Gd<Node>> {
    let (origin, root) = origin().zip(root()).ok_or_else(|| Error::node_not_found(typed, []))?;
    let path = typed.trim().strip_prefix('$').map_or(typed.trim(), |rest| rest.trim_matches(['"', '\'']));
    // A colon would make the rest a property path, which `get_node` ignores.
    let find = |from: &Gd<Node>| (!path.is_empty() && !path.contains(':')).then(|| from.get_node_or_null(path))?;
    find(&origin).or_else(|| find(&root)).ok_or_else(|| {
        let known: Vec<_> = descendants(&root).iter().map(path_of).collect();
        Error::node_not_found(typed, known.iter().map(String::as_str))
    })
}
