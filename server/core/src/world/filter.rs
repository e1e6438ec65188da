//! The `groups` and `class_filter` parameters.

use theatre_schema::did_you_mean;

use super::{Member, Node, World};

#[derive(Clone, Copy, Default)]
pub struct Filter<'a> {
    pub groups: &'a [String],
    pub classes: &'a [String],
}

impl Filter<'_> {
    pub fn is_empty(self) -> bool {
        self.groups.is_empty() && self.classes.is_empty()
    }

    /// Whether a node is in one of the groups and has one of the classes.
    pub fn admits(self, node: &Node) -> bool {
        (self.groups.is_empty() || self.groups.iter().any(|group| node.groups.contains(group)))
            && (self.classes.is_empty() || self.classes.iter().any(|class| node.is(class)))
    }

    /// An empty filter selects the entities. Any other selects every node that matches, even a part of an entity.
    pub fn selects(self, member: &Member) -> bool {
        if self.is_empty() { member.is_entity } else { self.admits(member.node) }
    }

    /// Names a group or class that no node has, since a misspelling would look like an empty world.
    pub fn unknown_name_note(self, world: &World) -> String {
        let nodes = || world.nodes.values();
        let hint = |typed: &str, known: Vec<&String>| {
            let known: std::collections::BTreeSet<_> = known.into_iter().map(String::as_str).collect();
            did_you_mean(typed, known).map_or(String::new(), |hint| format!(" {hint}"))
        };
        if let Some(group) = self.groups.iter().find(|group| !nodes().any(|node| node.groups.contains(group))) {
            let known = nodes().flat_map(|node| &node.groups).collect();
            return format!("No node is in the group `{group}`.{}", hint(group, known));
        }
        let unknown = self.classes.iter().find(|class| !nodes().any(|node| node.is(class)));
        unknown.map_or(String::new(), |class| {
            let known = nodes().flat_map(|node| &node.kind.inherits).collect();
            format!("No node is a `{class}`.{}", hint(class, known))
        })
    }
}
