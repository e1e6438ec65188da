//! A game at one moment, as a plain value. It can be built from a survey of a running game, from the ring or from a
//! clip.

use std::sync::Arc;

use glam::{Vec2, Vec3};
use rustc_hash::FxHashMap;
use theatre_schema::{Error, Event, NodeType, RecentEvent, Result, State, Surveyed, Tick, Variant, Vectors};

use crate::object::set_value;
use crate::{Held, Holder, Node, NodeId, Object, ObjectId};

#[derive(Clone, Default)]
pub struct World {
    pub frame: i32,
    pub tick_rate: u32,
    /// Game time; zero if it is not known.
    pub time_ms: f64,
    /// The size of the root viewport, or zero if it is not known.
    pub screen_size: Vec2,
    pub nodes: FxHashMap<NodeId, Node>,
    pub objects: FxHashMap<ObjectId, Object>,
    pub holdings: FxHashMap<Holder, Held>,
    /// The states by their keys. A survey or a clip gives only the static variables.
    pub states: FxHashMap<u32, Arc<State>>,
    /// The latest events, the oldest first.
    pub recent_events: Vec<RecentEvent>,
    /// The events since the last tick, which the recording will assign to the next one.
    pub unrecorded_events: Vec<RecentEvent>,
    pub(crate) names: Vec<Arc<str>>,
    pub(crate) types: Vec<Arc<NodeType>>,
}

impl World {
    pub fn surveyed(survey: Surveyed) -> Self {
        let screen_size = Vec2::from_array(survey.screen_size.try_into().unwrap_or_default());
        let (tick_rate, unrecorded_events) = (survey.tick_rate, survey.unrecorded_events);
        let mut world = Self { tick_rate, screen_size, unrecorded_events, ..Self::default() };
        world.apply(&survey.state.unwrap_or_default());
        for id in survey.changed {
            world.nodes.entry(id).and_modify(|node| node.changed = true);
        }
        world
    }

    /// Applies a tick, but keeps the nodes and objects that it removes until [`Self::remove_departed`] is called.
    pub fn apply(&mut self, tick: &Tick) {
        self.add_nodes(tick);
        self.change(tick);
    }

    pub fn remove_departed(&mut self, tick: &Tick) {
        for id in &tick.removed {
            self.nodes.remove(id);
            self.holdings.remove(&Holder::Node(*id));
        }
        for id in &tick.released {
            self.objects.remove(id);
            self.holdings.remove(&Holder::Object(*id));
        }
    }

    pub fn from_keyframe(keyframe: &Tick) -> Self {
        let mut world = Self::default();
        world.apply(keyframe);
        world
    }

    /// Copies each node's `changed` flag from a survey, since the ring does not know what changed before its start.
    pub fn copy_changed_flags(&mut self, survey: &Self) {
        for node in self.nodes.values_mut() {
            node.changed = survey.nodes.get(&node.id).is_some_and(|later| later.changed);
        }
    }

    /// Returns an event of the latest tick with paths and names in place of its ids.
    pub fn with_paths(&self, event: &Event) -> RecentEvent {
        let path =
            |id: Option<NodeId>| id.and_then(|id| self.nodes.get(&id)).map_or(String::new(), |node| node.path.clone());
        RecentEvent {
            frame: self.frame,
            kind: event.kind,
            node: event.object_id.map_or_else(|| path(event.node_id), |id| format!("#{id}")),
            class: event.object_id.and_then(|id| self.class_of(id)).unwrap_or_default(),
            name: event.name_id.and_then(|id| self.name(id)).map_or(String::new(), |name| name.to_string()),
            other: path(event.other_id),
            data: event.data.clone(),
        }
    }

    /// The first half of [`Self::apply`]. It adds the tick's new nodes, with no transform or property yet.
    pub fn add_nodes(&mut self, tick: &Tick) {
        self.renumber(&tick.renumbered);
        (self.frame, self.time_ms) = tick.frame.map_or((self.frame, self.time_ms), |row| (row.frame, row.time_ms));
        self.names.extend(tick.names.iter().map(|name| Arc::from(name.as_str())));
        self.types.extend(tick.types.iter().cloned().map(Arc::new));
        for record in &tick.nodes {
            let node = self.nodes.entry(record.node_id).or_default();
            node.id = record.node_id;
            node.parent = record.parent_id;
            node.path.clone_from(&record.path);
            node.kind = self.types.get(record.type_id as usize).cloned().unwrap_or_default();
            node.instance_id = record.instance_id;
            node.groups.clone_from(&record.groups);
            node.scene.clone_from(&record.scene);
            node.scene_root_name.clone_from(&record.scene_root_name);
            node.has_unique_name = record.has_unique_name;
        }
    }

    /// The second half of [`Self::apply`]. It sets the transforms, states, properties and objects.
    pub fn change(&mut self, tick: &Tick) {
        self.set_vectors(&tick.positions, |node| &mut node.position);
        self.set_vectors(&tick.rotations, |node| &mut node.rotation);
        self.set_vectors(&tick.scales, |node| &mut node.scale);
        self.set_vectors(&tick.velocities, |node| &mut node.velocity);
        for (ids, visible) in [(&tick.shown, true), (&tick.hidden, false)] {
            for id in ids {
                self.nodes.entry(*id).and_modify(|node| node.visible = visible);
            }
        }
        tick.ended.iter().for_each(|key| _ = self.states.remove(key));
        self.states.extend(tick.begun.iter().map(|state| (state.key, Arc::new(state.clone()))));
        for (id, name, value) in property_changes(tick) {
            if let Some((node, name)) = self.nodes.get_mut(&id).zip(self.names.get(name as usize)) {
                set_value(&mut node.properties, name, value);
            }
        }
        self.change_objects(tick);
    }

    fn set_vectors(&mut self, column: &Option<Vectors>, field: fn(&mut Node) -> &mut Vec3) {
        let Some(column) = column else { return };
        for (id, value) in column.node_ids.iter().zip(column.values.chunks_exact(3)) {
            if let Some(node) = self.nodes.get_mut(id) {
                *field(node) = Vec3::from_slice(value);
            }
        }
    }

    pub fn name(&self, id: u32) -> Option<&Arc<str>> {
        self.names.get(id as usize)
    }

    pub fn timestamp_ms(&self) -> f64 {
        let from_ticks = f64::from(self.frame) * 1000.0 / f64::from(self.tick_rate.max(1));
        if self.time_ms > 0.0 { self.time_ms } else { from_ticks }
    }

    /// Finds a node by its path, in the form that the tools print.
    pub fn find(&self, path: &str) -> Result<&Node> {
        let found = self.nodes.values().find(|node| node.path == path);
        found.ok_or_else(|| Error::node_not_found(path, self.nodes.values().map(|node| node.path.as_str())))
    }

    pub fn parent_of(&self, node: &Node) -> Option<&Node> {
        self.nodes.get(&node.parent?)
    }

    /// The node itself, and then its ancestors.
    pub fn lineage<'a>(&'a self, node: &'a Node) -> impl Iterator<Item = &'a Node> {
        std::iter::successors(Some(node), |node| self.parent_of(node))
    }

    pub fn is_within(&self, node: &Node, ancestor: &Node) -> bool {
        self.lineage(node).any(|link| link.id == ancestor.id)
    }
}

/// The nodes whose pose or visibility a tick changes, some of them more than once.
pub fn moved_nodes(tick: &Tick) -> impl Iterator<Item = NodeId> {
    let columns = [&tick.positions, &tick.rotations, &tick.scales, &tick.velocities].into_iter().flatten();
    columns.flat_map(|column| &column.node_ids).chain(&tick.shown).chain(&tick.hidden).copied()
}

/// Returns each changed value with its node and the id of its property's name.
pub fn property_changes(tick: &Tick) -> impl Iterator<Item = (NodeId, u32, &Variant)> {
    let columns = tick.properties.iter().flat_map(|it| it.node_ids.iter().zip(&it.name_ids).zip(&it.values));
    columns.map(|((node, name), value)| (*node, *name, value))
}
