//! Tells which section of the edited file a section of the earlier one has become.

use std::collections::HashMap;

use crate::document::Section;

/// The nodes whose path an edit changed: the old path, and the new one unless it was removed.
#[derive(Default)]
pub struct Moves(pub HashMap<String, Option<String>>);

impl Moves {
    /// The node's path after the edit, or `None` if the node was removed.
    pub fn follow(&self, path: &str) -> Option<String> {
        let mut ancestor = path;
        loop {
            if let Some(moved) = self.0.get(ancestor) {
                return Some(format!("{}{}", moved.as_ref()?, &path[ancestor.len()..]));
            }
            match ancestor.rsplit_once('/') {
                Some((parent, _)) => ancestor = parent,
                None => return Some(path.to_owned()),
            }
        }
    }

    /// The identity of `section` in the edited file, or `None` if it was removed with its node.
    pub(crate) fn identity(&self, section: &Section) -> Option<String> {
        let text = |key| section.attribute(key).unwrap_or_default();
        let path = |key| self.follow(&text(key));
        let name = match section.tag.as_str() {
            "node" => self.follow(&section.node_path())?,
            "editable" => path("path")?,
            "connection" => {
                let (from, to) = (path("from")?, path("to")?);
                format!("{from}:{} to {to}:{}", text("signal"), text("method"))
            }
            "ext_resource" | "sub_resource" => text("id"),
            tag => return Some(tag.to_owned()),
        };
        Some(format!("{} {name}", section.tag))
    }
}

pub(crate) fn identity(section: &Section) -> String {
    Moves::default().identity(section).unwrap_or_default()
}
