//! Node paths as the tools read and print them: relative to the current scene.

use godot::classes::Window;
use godot::prelude::*;
use theatre_engine::nodes::with_unique_name;
pub(crate) use theatre_engine::nodes::{find, groups_of, path_of, root, scene_tree};
use theatre_schema::{Error, Result};
use theatre_state::{is_object_reference, node_path};

pub(crate) use crate::children::descendants;

const MOST_LISTED_MATCHES: usize = 5;

/// The file of the current scene. It is empty if there is no current scene.
pub(crate) fn scene_file() -> String {
    let scene = scene_tree().and_then(|tree| tree.get_current_scene());
    scene.map_or(String::new(), |scene| scene.get_scene_file_path().to_string())
}

pub(crate) fn root_window() -> Option<Gd<Window>> {
    scene_tree()?.get_root()
}

/// The node that paths are relative to: the current scene or, if there is none, the tree's root.
pub(crate) fn origin() -> Option<Gd<Node>> {
    scene_tree()?.get_current_scene().or_else(root)
}

/// Gives the node with this id, unless it has been freed or has left the tree.
pub(crate) fn node_in_tree(id: InstanceId) -> Option<Gd<Node>> {
    Gd::<Node>::try_from_instance_id(id).ok().filter(|node| node.is_inside_tree())
}

/// Gives the tree's nodes that are of this class or extend it.
pub(crate) fn nodes_of_class(class: &str) -> impl Iterator<Item = Gd<Node>> + use<> {
    let found = root().map(|root| root.find_children_ex("*").type_(class).owned(false).done());
    Vec::from_iter(found.iter().flat_map(Array::iter_shared)).into_iter()
}

/// Finds a node like `resolve`, but builds no error, and so is cheap when there is no such node.
pub(crate) fn look_up(typed: &str) -> Option<Gd<Node>> {
    let origin = origin()?;
    candidates(typed, &origin).iter().find_map(|path| find(&origin, path))
}

fn candidates(typed: &str, origin: &Gd<Node>) -> Vec<String> {
    let scene_root = Some(origin.get_name().to_string()).filter(|_| root().as_ref() != Some(origin));
    node_path::candidates(typed, scene_root.as_deref())
}

/// Finds a node by a path in any form that `node_path` accepts.
pub(crate) fn resolve(typed: &str) -> Result<Gd<Node>> {
    let (origin, root) = origin().zip(root()).ok_or_else(|| Error::node_not_found(typed, []))?;
    look_up(typed).ok_or_else(|| {
        if is_object_reference(typed) {
            return Error::invalid(format!("{} is an object, and only a node will do here.", typed.trim()))
                .suggest("`spatial_inspect` lists the nodes that hold it.");
        }
        if let several @ [_, _, ..] = &with_unique_name(&origin, &node_path::plain(typed))[..] {
            let paths: Vec<_> = several.iter().take(MOST_LISTED_MATCHES).map(path_of).collect();
            return Error::node_not_found(typed, []).suggest(format!("Several scenes have it: {}.", paths.join(", ")));
        }
        let known: Vec<_> = descendants(&root).iter().map(path_of).collect();
        Error {
            missing_node: candidates(typed, &origin).first().cloned().unwrap_or_default(),
            ..Error::node_not_found(typed, known.iter().map(String::as_str))
        }
    })
}
