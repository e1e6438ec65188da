//! Reads the signals that are connected to each node and object, and the groups that nodes join and leave. The engine sends no
//! notification of either, and asking it is slow, so only what is likely to change is checked in every tick.

use std::collections::VecDeque;

use godot::classes::SceneTree;
use godot::classes::object::ConnectFlags;
use godot::prelude::*;
use rustc_hash::FxHashSet;
use theatre_engine::object_ids;
use theatre_schema::{Property, State, Variant as Value};

use super::states::state;

/// The limit on the work of one tick. A node counts as one reading, and so does each of its connections.
pub(super) const MOST_READINGS: usize = 64;
/// A larger group is only listed when its count changes.
const SMALL_GROUP: usize = 64;

/// The nodes or objects that are waiting to have their connections read.
#[derive(Default)]
pub(super) struct ConnectionQueue {
    queue: VecDeque<InstanceId>,
    queued: FxHashSet<InstanceId>,
}

impl ConnectionQueue {
    pub(super) fn add(&mut self, node: InstanceId) {
        if self.queued.insert(node) {
            self.queue.push_back(node);
        }
    }

    pub(super) fn len(&self) -> usize {
        self.queue.len()
    }

    pub(super) fn next(&mut self) -> Option<InstanceId> {
        self.queue.pop_front().inspect(|node| _ = self.queued.remove(node))
    }
}

/// What the last reading of a node's incoming connections found.
#[derive(Default)]
pub(super) struct KnownConnections {
    /// The hash of the engine's list.
    hash: Option<u32>,
    /// The emitter of each of the game's own connections, and its id if it is a recorded node.
    emitters: Vec<(InstanceId, Option<i32>)>,
    pub(super) has_one_shot: bool,
}

impl KnownConnections {
    pub(super) fn count(&self) -> usize {
        self.emitters.len()
    }

    /// Whether [`incoming`] would find the same again. An emitter gets a new id when its path changes.
    pub(super) fn still_hold(
        &self,
        listed: &Array<VarDictionary>,
        node_id: impl Fn(InstanceId) -> Option<i32>,
    ) -> bool {
        self.hash == Some(listed.hash_u32()) && self.emitters.iter().all(|(emitter, id)| node_id(*emitter) == *id)
    }
}

/// Picks the game's own connections from those that lead to a node or an object. `node_id` gives a recorded node's id.
pub(super) fn incoming(
    listener: InstanceId,
    listed: &Array<VarDictionary>,
    node_id: impl Fn(InstanceId) -> Option<i32>,
) -> (Vec<State>, KnownConnections) {
    let mut known = KnownConnections { hash: Some(listed.hash_u32()), ..KnownConnections::default() };
    let connection = |connection: VarDictionary| {
        let handler = handler_of(&connection.get("callable")?.try_to().ok()?)?;
        let (signal, flags): (Signal, u32) = (connection.get("signal")?.try_to().ok()?, connection.get("flags")?.to());
        let has = |flag: ConnectFlags| u64::from(flags) & flag.ord() != 0;
        known.has_one_shot |= has(ConnectFlags::ONE_SHOT);
        let other_id = node_id(listener);
        let target = other_id.is_none().then(|| Property::new("target", Value::text(numbered(listener))));
        let details = [
            Property::new("handler", Value::text(handler)),
            Property::new("one_shot", Value::boolean(has(ConnectFlags::ONE_SHOT))),
            Property::new("deferred", Value::boolean(has(ConnectFlags::DEFERRED))),
        ];
        let value = Value::map(details.into_iter().chain(target));
        let emitter = node_id(signal.object_id()?);
        let source = if emitter.is_some() { String::new() } else { name_of_emitter(&signal.object()?) };
        known.emitters.push((signal.object_id()?, emitter));
        Some(State { other_id, source, value: Some(value), ..state("connection", emitter, signal.name().to_string()) })
    };
    let connections = listed.iter_shared().filter_map(connection).collect();
    (connections, known)
}

fn numbered(object: InstanceId) -> String {
    format!("#{}", object_ids::id_of(object))
}

/// The engine's own emitters, such as the tree and its timers, are named by their class.
fn name_of_emitter(emitter: &Gd<Object>) -> String {
    let is_games_own = !emitter.is_class("Node") && (emitter.get_script().is_some() || emitter.is_class("Resource"));
    if is_games_own { numbered(emitter.instance_id()) } else { format!("<{}>", emitter.get_class()) }
}

/// Names a connection's handler. It gives `None` for the engine's own connections and for Theatre's.
pub(crate) fn handler_of(callable: &Callable) -> Option<String> {
    if callable.is_rust_callable() {
        return None;
    }
    let method = callable.method_name().map(|name| name.to_string()).filter(|name| !name.is_empty());
    let is_a_method = method.as_ref().zip(callable.object()).is_some_and(|(name, object)| object.has_method(name));
    if is_a_method {
        return method;
    }
    // Only a Callable's text tells a lambda from one of the engine's own methods.
    if callable.to_string().ends_with("lambda)") {
        return Some(method.unwrap_or("<lambda>".into()));
    }
    // A global function has no object, and neither has a method of a plain value, such as the `emit` of another signal.
    method.filter(|_| callable.object_id().is_none()).map(|_| callable.to_string())
}

#[derive(Default)]
pub(super) struct GroupWatch(Vec<(StringName, FxHashSet<InstanceId>)>);

impl GroupWatch {
    pub(super) fn add(&mut self, group: &str) {
        let group = StringName::from(group);
        if self.0.iter().all(|(known, _)| *known != group) {
            self.0.push((group, FxHashSet::default()));
        }
    }

    /// Gives the nodes that have joined or left a watched group since the last call.
    pub(super) fn changes(&mut self, tree: &Gd<SceneTree>) -> Vec<InstanceId> {
        let mut changed = Vec::new();
        for (group, members) in &mut self.0 {
            let count = tree.get_node_count_in_group(&*group) as usize;
            if count != members.len() || (1..=SMALL_GROUP).contains(&count) {
                let now =
                    tree.clone().get_nodes_in_group(&*group).iter_shared().map(|node| node.instance_id()).collect();
                changed.extend(std::mem::replace(members, now).symmetric_difference(members).copied());
            }
        }
        changed
    }
}
