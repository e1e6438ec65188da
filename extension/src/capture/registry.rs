//! The recorded nodes, kept up to date as they enter, leave and change their paths.

use std::collections::BTreeSet;
use std::rc::Rc;
use std::time::Instant;

use godot::classes::SceneTree;
use godot::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use theatre_engine::nodes::{root, walk};
use theatre_schema::{EventKind, Variant as Value};
use theatre_state::PathPatterns;

use super::connections::ConnectionQueue;
use super::contacts;
use super::control_transform::ControlTransform;
use super::node::Tracked;
use super::notifications::{self, Notification};
use super::plan::Plans;
use super::writer::{NodeRef, PendingEvent, TickWriter};
use crate::children::{all_children, is_engine_part, is_internal};

/// The addon's overlay is not part of the game, so it is not recorded.
pub(super) const OWN_AUTOLOAD: &str = "/root/StageRuntime";

pub(super) struct Registry {
    pub(super) nodes: Vec<Tracked>,
    pub(super) plans: Plans,
    pub(super) writer: TickWriter,
    /// The nodes that have been registered since the last sample.
    pub(super) new_nodes: Vec<InstanceId>,
    pub(super) tree: Gd<SceneTree>,
    pub(super) connection_queue: ConnectionQueue,
    /// Whether the tree's changes are reported to it. Until then it must register no node.
    pub(super) is_following: bool,
    /// See `Launch.Replay`.
    pub(super) omits_internal_children: bool,
    indices: FxHashMap<InstanceId, usize>,
    /// The indices of the character bodies.
    bodies: BTreeSet<usize>,
    /// The nodes that left in this tick, since they may come back elsewhere or be named by an event.
    removed: FxHashMap<InstanceId, Removal>,
    /// The indices of the tick's `NodeRemoved` events that turned out to be moves.
    moves: Vec<usize>,
    scene: Option<InstanceId>,
    exclude: PathPatterns,
    last_id: i32,
}

struct Removal {
    node: NodeRef,
    parent: Option<InstanceId>,
    /// The index of its `NodeRemoved` among the tick's events.
    event: usize,
}

impl Registry {
    pub(super) fn new(tree: Gd<SceneTree>, mut exclude: Vec<String>) -> Self {
        exclude.push(OWN_AUTOLOAD.into());
        Self {
            nodes: Vec::new(),
            plans: Plans::default(),
            writer: TickWriter::default(),
            new_nodes: Vec::new(),
            connection_queue: ConnectionQueue::default(),
            scene: tree.get_current_scene().map(|scene| scene.instance_id()),
            tree,
            is_following: false,
            omits_internal_children: false,
            indices: FxHashMap::default(),
            bodies: BTreeSet::new(),
            removed: FxHashMap::default(),
            moves: Vec::new(),
            exclude: PathPatterns::new(&exclude),
            last_id: 0,
        }
    }

    pub(super) fn index_of(&self, instance: InstanceId) -> Option<usize> {
        self.indices.get(&instance).copied()
    }

    pub(super) fn find(&self, instance: InstanceId) -> Option<&Tracked> {
        self.index_of(instance).map(|index| &self.nodes[index])
    }

    pub(super) fn node_ref(&self, instance: InstanceId) -> Option<NodeRef> {
        self.find(instance).map(Tracked::node_ref).or_else(|| Some(self.removed.get(&instance)?.node.clone()))
    }

    /// See `Objects::settle`.
    pub(super) fn settle_objects(&mut self, has_read_all: bool, deadline: Option<Instant>) -> bool {
        let node_id = |node| Some(self.nodes[*self.indices.get(&node)?].node_id);
        self.plans.objects.settle(has_read_all, deadline, &node_id, &mut self.writer)
    }

    pub(super) fn take_notifications(&mut self) {
        let mut changed_shapes = FxHashSet::default();
        for notification in notifications::take_notifications() {
            match notification {
                Notification::Added(instance) => self.add(instance),
                Notification::Removed(instance) => self.remove(instance),
                Notification::Renamed(instance) => self.rename(instance),
                Notification::ShapeChanged(shape) => drop(changed_shapes.insert(shape)),
                Notification::Signal { source, name_id, kind, other, data, listeners } => {
                    for listener in listeners.iter().flatten().flatten() {
                        if !self.plans.objects.check_listener(*listener) {
                            self.connection_queue.add(*listener);
                        }
                    }
                    if let Some(node) = self.node_ref(source).or_else(|| self.plans.objects.emitter(source)) {
                        let other = other.and_then(|other| self.node_ref(other));
                        let (name_id, listeners) = (Some(name_id), listeners.map(|listeners| listeners.len() as i32));
                        let event = PendingEvent::of_node(kind, node, other);
                        self.writer.events.push(PendingEvent { name_id, data, listeners, ..event });
                    }
                }
            }
        }
        if !changed_shapes.is_empty() {
            changed_shapes.iter().for_each(|shape| self.plans.objects.note_changed_shape(*shape));
            self.nodes.iter_mut().for_each(|node| node.forget_shapes(&changed_shapes));
        }
    }

    /// Applies the pending notifications and any change of scene. It must run before each sample.
    pub(super) fn catch_up(&mut self) {
        self.take_notifications();
        // Paths are relative to the current scene, and a game may name another at any time.
        let scene = self.tree.get_current_scene().map(|scene| scene.instance_id());
        if scene != self.scene && self.is_following {
            let former = std::mem::replace(&mut self.scene, scene);
            former.into_iter().chain(scene).for_each(|root| _ = self.follow_path(root));
            if let Some(root) = scene.and_then(|scene| self.node_ref(scene)) {
                self.writer.events.push(PendingEvent::of_node(EventKind::SceneChanged, root, None));
            }
        }
    }

    /// Drops the removals that were really moves. It must run after each sample.
    pub(super) fn end_tick(&mut self) {
        if !self.moves.is_empty() {
            self.moves.sort_unstable();
            let mut indices = 0..;
            let is_move = |location: usize| self.moves.binary_search(&location).is_ok();
            self.writer.events.retain(|_| !indices.next().is_some_and(is_move));
            self.moves.clear();
        }
        self.removed.clear();
    }

    pub(super) fn add(&mut self, instance: InstanceId) {
        let Some(index) = self.register(instance) else { return };
        let (node, parent) = (self.nodes[index].node_ref(), self.nodes[index].details.parent.as_ref());
        let event = match self.removed.remove(&instance).filter(|removal| removal.node.path != node.path) {
            None => PendingEvent::of_node(EventKind::NodeAdded, node, None),
            Some(removal) => {
                self.moves.push(removal.event);
                if removal.parent == parent.map(|parent| parent.instance) {
                    return;
                }
                PendingEvent::of_node(EventKind::NodeReparented, node, Some(removal.node))
            }
        };
        self.writer.events.push(event);
    }

    fn remove(&mut self, instance: InstanceId) {
        if let Some(gone) = self.unregister(instance) {
            let parent = gone.details.parent.as_ref().map(|parent| parent.instance);
            self.removed.insert(instance, Removal { node: gone.node_ref(), parent, event: self.writer.events.len() });
            self.writer.events.push(PendingEvent::of_node(EventKind::NodeRemoved, gone.node_ref(), None));
        }
    }

    fn rename(&mut self, instance: InstanceId) {
        if let Some((former, node)) = self.follow_path(instance).zip(self.find(instance)) {
            self.writer.events.push(PendingEvent::of_node(EventKind::NodeRenamed, node.node_ref(), Some(former)));
        }
    }

    /// Starts new rows for a node whose path has changed, and for its descendants. It returns the node's former row if
    /// that was ever sampled. A node that is named right after it is spawned keeps its row.
    fn follow_path(&mut self, instance: InstanceId) -> Option<NodeRef> {
        let node = Gd::<Node>::try_from_instance_id(instance).ok()?;
        let former = self.find(instance).filter(|tracked| !tracked.is_new()).map(Tracked::node_ref);
        if self.find(instance).map(|tracked| tracked.details.path.clone()) == self.locate(&node).map(|(path, _)| path) {
            return None;
        }
        for node in walk(&node, all_children) {
            let instance = node.instance_id();
            match self.index_of(instance).filter(|index| self.nodes[*index].is_new()).zip(self.locate(&node)) {
                Some((index, (path, parent))) => {
                    let tracked = &mut self.nodes[index];
                    let last_event = self.writer.events.iter_mut().rev().find(|of| of.node.node_id == tracked.node_id);
                    last_event.into_iter().for_each(|event| event.node.path = path.clone());
                    (tracked.details.path, tracked.details.parent) = (path, parent);
                }
                None => {
                    self.unregister(instance);
                    self.register(instance);
                }
            }
        }
        former
    }

    /// Gives the node's path and parent, or `None` if the node is not to be recorded.
    fn locate(&self, node: &Gd<Node>) -> Option<(Rc<str>, Option<NodeRef>)> {
        let parent = node.get_parent().filter(|_| node.is_inside_tree())?;
        let above = self.find(parent.instance_id());
        let name = node.get_name();
        let path = match above {
            None if parent.get_parent().is_some() => return None,
            None if self.tree.get_current_scene().as_ref() == Some(node) => ".".into(),
            None => format!("/root/{name}"),
            Some(_) if self.omits(node, &parent) => return None,
            Some(above) if &*above.details.path == "." => name.to_string(),
            Some(above) => format!("{}/{name}", above.details.path),
        };
        if self.exclude.matches(&path) {
            return None;
        }
        Some((path.into(), above.map(Tracked::node_ref)))
    }

    fn omits(&self, node: &Gd<Node>, parent: &Gd<Node>) -> bool {
        match self.omits_internal_children {
            true => is_internal(node, parent) && (parent.is_class("Control") || parent.is_class("Window")),
            false => is_engine_part(node, parent),
        }
    }

    pub(super) fn add_tree(&mut self) {
        root().iter().flat_map(|root| walk(root, all_children)).for_each(|node| self.add(node.instance_id()));
    }

    fn register(&mut self, instance: InstanceId) -> Option<usize> {
        let node = Gd::<Node>::try_from_instance_id(instance).ok().filter(|_| !self.indices.contains_key(&instance))?;
        let location = self.locate(&node)?;
        let of_parent = location.1.as_ref().and_then(|parent| self.find(parent.instance)?.control_transform.clone());
        self.last_id += 1;
        self.indices.insert(instance, self.nodes.len());
        let mut tracked = Tracked::new(&node, self.last_id, location, &mut self.plans, &mut self.writer);
        tracked.control_transform = ControlTransform::of(&node, of_parent);
        self.bodies.extend(tracked.plan().slide_count.map(|_| self.nodes.len()));
        self.nodes.push(tracked);
        self.new_nodes.push(instance);
        Some(self.nodes.len() - 1)
    }

    fn unregister(&mut self, instance: InstanceId) -> Option<Tracked> {
        let index = self.indices.remove(&instance)?;
        let mut gone = self.nodes.swap_remove(index);
        self.bodies.remove(&index);
        if self.bodies.remove(&self.nodes.len()) {
            self.bodies.insert(index);
        }
        if let Some(moved) = self.nodes.get(index) {
            self.indices.insert(moved.handle().id, index);
        }
        if gone.is_new() {
            gone.review(&mut self.plans, &mut self.writer);
        }
        gone.leave(&mut self.plans.objects.heap, &mut self.writer);
        self.writer.sample.tick.removed.push(gone.node_id);
        Some(gone)
    }

    pub(super) fn follow_all_contacts(&mut self) {
        let touching: Vec<_> = self.bodies.iter().copied().filter(|index| self.nodes[*index].has_contacts()).collect();
        touching.into_iter().for_each(|index| self.follow_contacts(index));
    }

    pub(super) fn follow_contacts(&mut self, index: usize) {
        let Some(body) = self.nodes[index].node() else { return };
        let before = std::mem::take(&mut self.nodes[index].contacts);
        let now = contacts::current_contacts(body, &before);
        let ended = before.iter().filter(|old| now.iter().all(|(contact, _)| contact.other != old.other));
        let begun = now.iter().filter(|(_, location)| location.is_some());
        let changes = ended
            .map(|contact| (EventKind::CollisionEnd, contact.other, None))
            .chain(begun.map(|(contact, location)| (EventKind::Collision, contact.other, location.clone())));
        for (kind, other, data) in changes {
            self.contact(kind, "move_and_slide", [self.nodes[index].handle().id, other], data);
        }
        self.nodes[index].contacts = now.into_iter().map(|(contact, _)| contact).collect();
    }

    pub(super) fn contact(
        &mut self,
        kind: EventKind,
        method: &str,
        [body, other]: [InstanceId; 2],
        data: Option<Value>,
    ) {
        let Some(body) = self.node_ref(body) else { return };
        let (name_id, other) = (Some(self.writer.name_id(method)), self.node_ref(other));
        self.writer.events.push(PendingEvent { name_id, data, ..PendingEvent::of_node(kind, body, other) });
    }
}
