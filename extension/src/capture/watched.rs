//! The nodes and objects that watches name. They are read on every tick, whatever the budget.

use godot::prelude::InstanceId;
use theatre_engine::object_ids;
use theatre_state::{ObjectId, node_path, parse_object_id};

use super::connections::GroupWatch;
use super::node::Tracked;
use super::registry::Registry;

#[derive(Default)]
pub(super) struct Watched {
    paths: Vec<String>,
    group_names: Vec<String>,
    groups: GroupWatch,
    objects: Vec<ObjectId>,
    /// The nodes that matched when they were last looked at.
    nodes: Vec<InstanceId>,
}

impl Watched {
    /// Each name is a path, `group:NAME` or an object's id.
    pub(super) fn new(names: &[String], registry: &Registry) -> Self {
        let mut watched = Self::default();
        for name in names {
            if let Some(group) = name.strip_prefix("group:") {
                watched.groups.add(group);
                watched.group_names.push(group.into());
            } else if let Some(id) = parse_object_id(name) {
                watched.objects.push(id);
            } else {
                watched.paths.extend(node_path::candidates(name, None));
            }
        }
        registry.nodes.iter().for_each(|node| watched.consider(node));
        watched
    }

    /// Call this for a node whose path or groups are new.
    pub(super) fn consider(&mut self, node: &Tracked) {
        if self.matches(node) {
            self.nodes.push(node.handle().id);
        }
    }

    fn matches(&self, node: &Tracked) -> bool {
        self.paths.iter().any(|path| **path == *node.details.path)
            || self.group_names.iter().any(|group| node.details.groups.contains(group))
    }

    pub(super) fn objects(&self) -> impl Iterator<Item = InstanceId> {
        self.objects.iter().filter_map(|id| object_ids::instance_of(*id))
    }

    /// Gives the indices of the nodes that are watched now.
    pub(super) fn indices(&mut self, registry: &mut Registry) -> Vec<usize> {
        for node in self.groups.changes(&registry.tree) {
            let Some(index) = registry.index_of(node) else { continue };
            registry.nodes[index].review(&mut registry.plans, &mut registry.writer);
            self.consider(&registry.nodes[index]);
        }
        let known = self.nodes.iter().filter_map(|node| registry.index_of(*node));
        let mut indices: Vec<_> = known.filter(|index| self.matches(&registry.nodes[*index])).collect();
        indices.sort_unstable();
        indices.dedup();
        self.nodes = indices.iter().map(|index| registry.nodes[*index].handle().id).collect();
        indices
    }
}
