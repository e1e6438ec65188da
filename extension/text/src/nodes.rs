//! What a scene's file says of each node.

use crate::document::{Document, Section};
use crate::scan::references;

/// A `[node]`.
pub struct NodeSection {
    /// From the root, which is `.`.
    pub path: String,
    /// It states its class, so the node is made here and not in a scene that this one builds on.
    pub has_type: bool,
    /// The scene that it instances or, for a root, inherits.
    pub instance: Option<String>,
    /// Each property, and its value as it is written.
    pub values: Vec<(String, String)>,
}

impl Document {
    /// Those of this scene, at `own_path`.
    pub fn node_sections(&self, own_path: &str) -> Vec<NodeSection> {
        let files: Vec<_> = self.externals().zip(self.dependencies(own_path)).collect();
        let instance = |node: &Section| {
            let id = references(&node.attribute("instance")?).pop()?.id;
            let (_, file) = files.iter().find(|(section, _)| section.attribute("id").as_ref() == Some(&id))?;
            Some(file.path.clone())
        };
        let describe = |node: &Section| NodeSection {
            path: node.node_path(),
            has_type: node.attribute("type").is_some(),
            instance: instance(node),
            values: node.entries.iter().map(|entry| (entry.key.clone(), entry.value.clone())).collect(),
        };
        self.sections.iter().filter(|section| section.tag == "node").map(describe).collect()
    }
}
