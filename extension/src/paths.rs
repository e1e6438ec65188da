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
    let is_node_path = !path.is_empty() && !path.contains(':');
    let find = |from: &Gd<Node>| if is_node_path { from.get_node_or_null(path) } else { None };
    find(&origin).or_else(|| find(&root)).ok_or_else(|| {
        let known: Vec<_> = descendants(&root).iter().map(path_of).collect();
        let in_scene = path.strip_prefix(&format!("{}/", origin.get_path())).unwrap_or(path);
        Error { missing_node: in_scene.into(), ..Error::node_not_found(typed, known.iter().map(String::as_str)) }
    })
}

/// Whether the source of a script that is in the tree has one of `words`.
pub(crate) fn any_script_mentions(words: &[&str]) -> bool {
    let nodes = root().as_ref().map_or(Vec::new(), descendants);
    let scripts =
        nodes.iter().flat_map(|node| std::iter::successors(node.get_script(), |script| script.get_base_script()));
    let mut seen = rustc_hash::FxHashSet::default();
    scripts.filter(|script| seen.insert(script.instance_id())).any(|script| {
        let source = script.get_source_code().to_string();
        words.iter().any(|word| source.contains(word))
    })
}
