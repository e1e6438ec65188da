//! What a scene's file says of each node.

use crate::document::{Document, Section};
use crate::scan::quote;

/// A `[node]`.
pub struct NodeSection {
    /// The path from the root, which is `.`.
    pub path: String,
    /// The section states a class, so the node is created here and not in an inherited or instanced scene.
    pub has_type: bool,
    /// The scene that it instances or, for a root, inherits.
    pub instance: Option<String>,
    /// Each property, and its value as it is written.
    pub values: Vec<(String, String)>,
}

/// A `key = value` of any section.
pub struct Entry<'a> {
    /// The path of its node, if it is in one.
    pub node: Option<String>,
    /// The id of its built-in resource, if it is in one.
    pub resource: Option<String>,
    pub key: &'a str,
    pub value: &'a str,
    pub line: usize,
}

impl Document {
    pub fn entries(&self) -> impl Iterator<Item = Entry<'_>> {
        self.sections.iter().flat_map(|section| {
            let node = if section.tag == "node" { Some(section.node_path()) } else { None };
            let resource = section.attribute("id");
            section.entries.iter().map(move |entry| Entry {
                node: node.clone(),
                resource: resource.clone(),
                key: &entry.key,
                value: &entry.value,
                line: entry.line,
            })
        })
    }

    /// The path of each `[node]`, and its line.
    pub fn node_lines(&self) -> impl Iterator<Item = (String, usize)> {
        self.tagged("node").map(|node| (node.node_path(), node.line))
    }

    /// Gives the node at `path` another class.
    pub fn set_node_type(&mut self, path: &str, class: &str) {
        for node in self.tagged_mut("node").filter(|node| node.node_path() == path) {
            node.set_attribute("type", quote(class));
        }
    }

    /// The nodes of this scene, whose own path is `own_path`.
    pub fn node_sections(&self, own_path: &str) -> Vec<NodeSection> {
        let describe = |node: &Section| NodeSection {
            path: node.node_path(),
            has_type: node.attribute("type").is_some(),
            instance: node.attribute("instance").and_then(|value| self.external_path(own_path, &value)),
            values: node.entries.iter().map(|entry| (entry.key.clone(), entry.value.clone())).collect(),
        };
        self.tagged("node").map(describe).collect()
    }
}
