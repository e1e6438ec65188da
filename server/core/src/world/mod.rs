//! A game at one moment, as a plain value. A survey, the ring and a clip's tables all fill the same one.

mod entities;
mod filter;
mod observer;
mod outline;
mod reading;
mod view;

use std::sync::Arc;

use glam::{EulerRot, Quat, Vec2, Vec3};
use rustc_hash::FxHashMap;
use theatre_schema::variant::Kind;
use theatre_schema::{Error, Event, NodeType, RecentEvent, Result, Surveyed, Tick, Variant, Vectors};

pub use entities::{EntityIndex, Member};
pub use filter::Filter;
pub use observer::{Focus, Observer, bearing, coordinates, position};
pub use outline::{Solid, hull};
pub use view::View;

pub type NodeId = i32;

#[derive(Clone, Default)]
pub struct World {
    pub frame: i32,
    pub tick_rate: u32,
    /// Of the root viewport; zero if it is not known.
    pub screen_size: Vec2,
    pub nodes: FxHashMap<NodeId, Node>,
    /// The oldest first.
    pub recent_events: Vec<RecentEvent>,
    /// Those since the last tick, which the recording will give to the next.
    pub unrecorded_events: Vec<RecentEvent>,
    names: Vec<Arc<str>>,
    types: Vec<Arc<NodeType>>,
}

#[derive(Clone, Default)]
pub struct Node {
    pub id: NodeId,
    pub parent: Option<NodeId>,
    pub path: String,
    pub kind: Arc<NodeType>,
    pub instance_id: i64,
    pub groups: Vec<String>,
    /// The scene file that it is the root of.
    pub scene: Option<String>,
    /// Global, like the rotation (Euler degrees; a 2D angle is z) and the scale.
    pub position: Vec3,
    pub rotation: Vec3,
    pub scale: Vec3,
    pub velocity: Vec3,
    pub visible: bool,
    /// It has moved or changed since it came.
    pub changed: bool,
    /// Its last frame, in a world that also has the nodes of earlier frames.
    pub gone_after: Option<i32>,
    pub properties: Vec<(Arc<str>, Variant)>,
}

impl World {
    pub fn surveyed(survey: Surveyed) -> Self {
        let screen_size = Vec2::from_array(survey.screen_size.try_into().unwrap_or_default());
        let mut world =
            Self { tick_rate: survey.tick_rate, screen_size, recent_events: survey.recent_events, ..Self::default() };
        world.unrecorded_events = survey.unrecorded_events;
        world.apply(&survey.state.unwrap_or_default());
        for id in survey.changed {
            world.nodes.entry(id).and_modify(|node| node.changed = true);
        }
        world
    }

    /// The nodes that the tick removes are still there afterwards.
    pub(crate) fn apply(&mut self, tick: &Tick) {
        self.admit(tick);
        self.change(tick);
    }

    /// The ring does not say which nodes have changed before its start, and a survey does.
    pub fn take_changed_from(&mut self, survey: &Self) {
        for node in self.nodes.values_mut() {
            node.changed = survey.nodes.get(&node.id).is_some_and(|later| later.changed);
        }
    }

    /// An event of the latest tick, by paths.
    pub(crate) fn retell(&self, event: &Event) -> RecentEvent {
        let path =
            |id: Option<NodeId>| id.and_then(|id| self.nodes.get(&id)).map_or(String::new(), |node| node.path.clone());
        RecentEvent {
            frame: self.frame,
            kind: event.kind,
            node: path(event.node_id),
            name: event.name_id.and_then(|id| self.name(id)).map_or(String::new(), |name| name.to_string()),
            other: path(event.other_id),
            data: event.data.clone(),
        }
    }

    fn admit(&mut self, tick: &Tick) {
        self.frame = tick.frame.map_or(self.frame, |row| row.frame);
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
        }
    }

    fn change(&mut self, tick: &Tick) {
        self.set_vectors(&tick.positions, |node| &mut node.position);
        self.set_vectors(&tick.rotations, |node| &mut node.rotation);
        self.set_vectors(&tick.scales, |node| &mut node.scale);
        self.set_vectors(&tick.velocities, |node| &mut node.velocity);
        for (ids, visible) in [(&tick.shown, true), (&tick.hidden, false)] {
            for id in ids {
                self.nodes.entry(*id).and_modify(|node| node.visible = visible);
            }
        }
        let Some(changes) = &tick.properties else { return };
        for ((id, name), value) in changes.node_ids.iter().zip(&changes.name_ids).zip(&changes.values) {
            if let Some((node, name)) = self.nodes.get_mut(id).zip(self.names.get(*name as usize)) {
                match node.properties.iter_mut().find(|(known, _)| known == name) {
                    Some((_, held)) => held.clone_from(value),
                    None => node.properties.push((name.clone(), value.clone())),
                }
            }
        }
    }

    fn set_vectors(&mut self, column: &Option<Vectors>, field: fn(&mut Node) -> &mut Vec3) {
        let Some(column) = column else { return };
        for (id, value) in column.node_ids.iter().zip(column.values.chunks_exact(3)) {
            if let Some(node) = self.nodes.get_mut(id) {
                *field(node) = Vec3::from_slice(value);
            }
        }
    }

    pub(crate) fn name(&self, id: u32) -> Option<&Arc<str>> {
        self.names.get(id as usize)
    }

    pub fn timestamp_ms(&self) -> f64 {
        f64::from(self.frame) * 1000.0 / f64::from(self.tick_rate.max(1))
    }

    /// By a path as the tools print it.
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

impl Node {
    pub fn name(&self) -> &str {
        self.path.rsplit('/').next().unwrap_or_default()
    }

    /// By an engine class or a `class_name`, its own or an ancestor's.
    pub fn is(&self, class: &str) -> bool {
        self.kind.class == class || self.kind.inherits.iter().any(|inherited| inherited == class)
    }

    pub fn property(&self, name: &str) -> Option<&Variant> {
        self.properties.iter().find(|(known, _)| **known == *name).map(|(_, value)| value)
    }

    pub(crate) fn is_variable(&self, name: &str) -> bool {
        self.kind.variables.iter().any(|variable| variable == name)
    }

    pub fn number(&self, name: &str) -> Option<f32> {
        self.property(name)?.as_number().map(|number| number as f32)
    }

    pub fn flag(&self, name: &str) -> bool {
        self.property(name).is_some_and(|value| value.kind == Some(Kind::Boolean(true)))
    }

    pub fn numbers(&self, name: &str) -> Option<Vec<f32>> {
        numbers(self.property(name)?)
    }

    pub fn turn(&self) -> Quat {
        let [x, y, z] = self.rotation.to_array().map(f32::to_radians);
        Quat::from_euler(EulerRot::YXZ, y, x, z)
    }

    /// The angle that a top-down view shows.
    pub(crate) fn yaw(&self) -> f32 {
        if self.kind.dimensions == 3 { self.rotation.y } else { self.rotation.z }
    }

    /// With two numbers in 2D.
    pub fn place(&self) -> Vec<f32> {
        coordinates(self.position, self.kind.dimensions)
    }
}

/// Of a vector or the like, which a clip gives back as a list.
pub fn numbers(value: &Variant) -> Option<Vec<f32>> {
    match value.kind.as_ref()? {
        Kind::Tuple(tuple) => Some(tuple.numbers.iter().map(|number| *number as f32).collect()),
        Kind::List(list) => list.items.iter().map(|item| item.as_number().map(|number| number as f32)).collect(),
        _ => None,
    }
}
