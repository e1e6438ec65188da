//! What a scene's file holds, as opposed to what its nodes get from defaults and other scenes.

use std::collections::HashMap;
use std::iter::successors;

use godot::classes::SceneState;
use godot::prelude::*;
use theatre_engine::value::{Class, entry_name, print_exact};
use theatre_schema::{Result, StoredConnection};

use crate::{scratch, tree};

pub(crate) struct Stored {
    pub root: Gd<Node>,
    state: Gd<SceneState>,
    indices: HashMap<String, i32>,
}

pub(crate) struct StoredValue {
    pub name: String,
    pub value: Variant,
    /// Whether the property has a declared type.
    pub typed: bool,
}

impl Stored {
    pub fn of(root: Gd<Node>) -> Result<Self> {
        let state = scratch::pack(&root)?.get_state().expect("a packed scene has a state");
        let indices = node_paths(state.clone()).zip(0..).collect();
        Ok(Self { root, state, indices })
    }

    fn index(&self, node: &Gd<Node>) -> Option<i32> {
        self.indices.get(&tree::path_of(&self.root, node)).copied()
    }

    /// The children that are the scene's own or inherited, or that lead to an override in an instance.
    pub fn children(&self, node: &Gd<Node>) -> Vec<Gd<Node>> {
        let is_own = |node: &Gd<Node>| node.get_owner().as_ref() == Some(&self.root);
        let mut children = tree::children(node);
        children.retain(|child| is_own(child) || tree::descendants(child).iter().any(|n| self.index(n).is_some()));
        children
    }

    /// Returns `from` and its stored descendants in tree order.
    pub fn nodes(&self, from: &Gd<Node>) -> Vec<Gd<Node>> {
        let below = self.children(from).into_iter().flat_map(|child| self.nodes(&child));
        [from.clone()].into_iter().chain(below).collect()
    }

    /// The scene that a node instances or, for the root, inherits.
    pub fn instance(&self, node: &Gd<Node>) -> String {
        let stated = self.index(node).and_then(|index| self.state.get_node_instance(index));
        match stated {
            Some(scene) => scene.get_path().to_string(),
            None if *node == self.root => String::new(),
            None => node.get_scene_file_path().to_string(),
        }
    }

    pub fn values(&self, node: &Gd<Node>) -> Vec<StoredValue> {
        let Some(index) = self.index(node) else { return Vec::new() };
        let scripts = Class::of(node).scripts();
        let variables = scripts.flat_map(|script| Vec::from_iter(script.get_script_property_list().iter_shared()));
        let untyped: Vec<_> =
            variables.filter(|info| !info.get_or_nil("type").booleanize()).map(|i| entry_name(&i)).collect();
        let value = |property| {
            let name = self.state.get_node_property_name(index, property).to_string();
            let typed = !name.starts_with("metadata/") && !untyped.contains(&name);
            StoredValue { name, value: self.state.get_node_property_value(index, property), typed }
        };
        (0..self.state.get_node_property_count(index)).map(value).collect()
    }

    /// The node's groups that this scene adds, without inherited ones.
    pub fn groups(&self, node: &Gd<Node>) -> Vec<String> {
        let groups = self.index(node).map(|index| self.state.get_node_groups(index));
        groups.unwrap_or_default().as_slice().iter().map(String::from).collect()
    }

    pub fn connections(&self) -> Vec<StoredConnection> {
        connections(&self.state)
    }
}

pub(crate) fn connections(state: &Gd<SceneState>) -> Vec<StoredConnection> {
    let connection = |index| StoredConnection {
        source_path: plain(&state.get_connection_source(index)),
        signal_name: state.get_connection_signal(index).to_string(),
        target_path: plain(&state.get_connection_target(index)),
        method_name: state.get_connection_method(index).to_string(),
        flags: state.get_connection_flags(index) as u32,
        binds: state.get_connection_binds(index).iter_shared().map(|b| print_exact(&b, false)).collect(),
        unbinds: state.get_connection_unbinds(index) as u32,
    };
    (0..state.get_connection_count()).map(connection).collect()
}

fn plain(path: &NodePath) -> String {
    path.to_string().trim_start_matches("./").to_owned()
}

/// The path of each node of a packed scene, in the order of their indices.
pub(crate) fn node_paths(state: Gd<SceneState>) -> impl Iterator<Item = String> {
    (0..state.get_node_count()).map(move |index| plain(&state.get_node_path(index)))
}

/// Whether `scene` instances or inherits the scene at `path`, however indirectly.
pub(crate) fn builds_on(scene: &Gd<PackedScene>, path: &str) -> bool {
    let (mut seen, mut waiting) = (Vec::new(), vec![scene.clone()]);
    while let Some(state) = waiting.pop().and_then(|scene| scene.get_state()) {
        for used in (0..state.get_node_count()).filter_map(|index| state.get_node_instance(index)) {
            if !seen.contains(&used) {
                seen.push(used.clone());
                waiting.push(used);
            }
        }
    }
    seen.iter().any(|used| used.get_path() == path)
}

/// The engine class of a scene's root.
pub(crate) fn root_type(scene: &Gd<PackedScene>) -> String {
    let states = successors(scene.get_state(), |state| state.get_base_scene_state());
    let mut types = states.filter(|state| state.get_node_count() > 0).map(|state| state.get_node_type(0));
    types.find(|name| !name.is_empty()).unwrap_or_default().to_string()
}
