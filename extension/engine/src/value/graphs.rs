//! The parts of an AnimationTree's graph: states, blend nodes and blend points. Their properties can only add one.

use godot::prelude::*;
use theatre_schema::{Error, Result};

/// An existing part of a graph. `key` is the argument by which the graph's methods identify it.
pub(super) struct Part {
    graph: Gd<Object>,
    key: Variant,
}

impl Part {
    /// Finds the part for a property name such as `states/Run`, `nodes/Mix/node` or `blend_point_2/node`.
    pub(super) fn named(graph: &Gd<Object>, name: &str) -> Option<Self> {
        let name = name.strip_suffix("/node").unwrap_or(name);
        let key = if graph.is_class("AnimationNodeStateMachine") {
            name.strip_prefix("states/")?.to_variant()
        } else if graph.is_class("AnimationNodeBlendTree") {
            name.strip_prefix("nodes/")?.to_variant()
        } else if graph.is_class("AnimationNodeBlendSpace1D") || graph.is_class("AnimationNodeBlendSpace2D") {
            let index: i64 = name.strip_prefix("blend_point_")?.parse().ok()?;
            let count = graph.clone().call("get_blend_point_count", &[]).to();
            return (0..count).contains(&index).then(|| Self { graph: graph.clone(), key: index.to_variant() });
        } else {
            return None;
        };
        let exists = graph.clone().call("has_node", std::slice::from_ref(&key)).booleanize();
        exists.then(|| Self { graph: graph.clone(), key })
    }

    fn is_point(&self) -> bool {
        self.key.get_type() == VariantType::INT
    }

    fn check_own(&self) -> Result<()> {
        let fixed: &[&str] =
            if self.graph.is_class("AnimationNodeBlendTree") { &["output"] } else { &["Start", "End"] };
        if fixed.contains(&&*self.key.to_string()) {
            return Err(Error::invalid(format!("Every such graph has its `{}`.", self.key)));
        }
        Ok(())
    }

    /// Removes the part together with its transitions or connections.
    pub(super) fn remove(mut self) -> Result<()> {
        self.check_own()?;
        let method = if self.is_point() { "remove_blend_point" } else { "remove_node" };
        self.graph.call(method, &[self.key]);
        Ok(())
    }

    /// Replaces the part, and keeps its position and its transitions or connections.
    pub(super) fn replace(mut self, node: Variant) -> Result<()> {
        self.check_own()?;
        let key = self.key.clone();
        if self.is_point() {
            self.graph.call("set_blend_point_node", &[key, node]);
        } else if self.graph.has_method("replace_node") {
            self.graph.call("replace_node", &[key, node]);
        } else {
            let (place, links) =
                (self.graph.call("get_node_position", std::slice::from_ref(&key)), self.graph.get(CONNECTIONS));
            self.graph.call("remove_node", std::slice::from_ref(&key));
            self.graph.call("add_node", &[key, node, place]);
            disconnect_all(&self.graph);
            self.graph.set(CONNECTIONS, &links);
        }
        Ok(())
    }
}

const TRANSITIONS: &str = "transitions";
const CONNECTIONS: &str = "node_connections";

/// How many items of a list make one entry.
pub(super) fn stride(object: &Gd<Object>, name: &str) -> usize {
    if object.is_class("AnimationRootNode") && [TRANSITIONS, CONNECTIONS].contains(&name) { 3 } else { 1 }
}

/// Empties a graph's transitions or connections, because setting these lists only adds to them.
pub(super) fn clear_links(object: &Gd<Object>, name: &str) {
    let mut graph = object.clone();
    if name == TRANSITIONS && graph.is_class("AnimationNodeStateMachine") {
        for index in (0..graph.call("get_transition_count", &[]).to::<i64>()).rev() {
            graph.call("remove_transition_by_index", &[index.to_variant()]);
        }
    } else if name == CONNECTIONS && graph.is_class("AnimationNodeBlendTree") {
        disconnect_all(&graph);
    }
}

fn disconnect_all(tree: &Gd<Object>) {
    let links = Vec::from_iter(tree.get(CONNECTIONS).to::<AnyArray>().iter_shared());
    links.chunks_exact(3).for_each(|link| drop(tree.clone().call("disconnect_node", &link[..2])));
}
