//! A moment of a clip as the `World` that snapshots and maps are made from.

use std::collections::HashMap;
use std::sync::Arc;

use arrow::array::{Array, AsArray, RecordBatch};
use arrow::datatypes::{Int32Type, Int64Type, UInt64Type};
use serde::Deserialize;
use serde_json::Value;
use theatre_core::world::{Node, World};
use theatre_schema::{EventKind, NodeType, RecentEvent, Result, State};
use theatre_state::{Holder, Object};

use crate::columns::{column, poses, text, texts, values};
use crate::values::{enumerations, recorded_value};
use crate::{Reader, sql};

const RECENT_EVENTS: usize = 256;

type Kinds = HashMap<u64, Arc<NodeType>>;

#[derive(Deserialize)]
struct EventRow {
    frame: i32,
    kind: String,
    node: String,
    name: String,
    other: String,
    data: Option<Value>,
}

#[derive(Deserialize)]
struct StaticRow {
    script: String,
    name: String,
    value: Value,
}

impl Reader {
    /// Returns the world at frame `to`, with the last state of each node that has left the tree since frame `from`.
    pub fn world(&self, from: i32, to: i32) -> Result<World> {
        let range = [("from", from.into()), ("to", to.into())];
        let mut world = World::default();
        (world.frame, world.tick_rate) = (to, self.info.tick_rate as u32);
        world.screen_size = [self.info.screen_width, self.info.screen_height].into();
        world.time_ms = self.timeline()?.time_ms(to);
        let mut kinds = HashMap::new();
        for batch in self.batches(sql::WORLD_NODES, &range)? {
            add_nodes(&mut world, &batch, &mut kinds);
        }
        for batch in self.batches(sql::WORLD_PROPERTIES, &range)? {
            add_properties(&mut world, &batch);
        }
        for batch in self.batches(sql::WORLD_OBJECTS, &range)? {
            add_objects(&mut world, &batch, &mut kinds);
        }
        for batch in self.batches(sql::WORLD_MEMBERS, &range)? {
            add_members(&mut world, &batch);
        }
        world.objects.values_mut().for_each(sort_members);
        for batch in self.batches(sql::WORLD_HOLDINGS, &range)? {
            add_holdings(&mut world, &batch);
        }
        let statics = self.rows::<StaticRow>(sql::WORLD_STATICS, &[("to", to.into())])?;
        world.states.extend((0..).zip(statics.into_iter().map(static_variable)));
        Ok(world)
    }

    /// The latest events up to a frame, the oldest first.
    pub fn recent_events(&self, to: i32) -> Result<Vec<RecentEvent>> {
        let window = [("from", self.info.first_frame.into()), ("to", to.into()), ("most", RECENT_EVENTS.into())];
        Ok(self.rows(sql::WORLD_EVENTS, &window)?.into_iter().rev().map(event).collect())
    }
}

/// Returns a function that gives a row's kind, which is shared with the earlier rows that have the same one.
fn kind_of(batch: &RecordBatch, kinds: &mut Kinds) -> impl FnMut(usize) -> Arc<NodeType> {
    let [class, script, enums] = ["class", "script", "enumerations"].map(|name| column(batch, name).as_string());
    let [inherits, variables] = ["inherits", "variables"].map(|name| column(batch, name).as_list::<i32>());
    let dimensions = column(batch, "dimensions").as_primitive::<Int32Type>();
    let kind = column(batch, "kind").as_primitive::<UInt64Type>();
    move |row| {
        let read = || NodeType {
            class: class.value(row).into(),
            script: text(script, row).map(String::from),
            inherits: texts(inherits, row),
            dimensions: dimensions.value(row),
            variables: texts(variables, row),
            signals: Vec::new(),
            enumerations: enumerations(text(enums, row)),
        };
        kinds.entry(kind.value(row)).or_insert_with(|| Arc::new(read())).clone()
    }
}

fn add_nodes(world: &mut World, batch: &RecordBatch, kinds: &mut Kinds) {
    let [id, parent, last_frame] =
        ["node_id", "parent_id", "last_frame"].map(|name| column(batch, name).as_primitive::<Int32Type>());
    let [path, scene] = ["path", "scene"].map(|name| column(batch, name).as_string());
    let groups = column(batch, "groups").as_list::<i32>();
    let (changed, pose, mut kind) = (column(batch, "changed").as_boolean(), poses(batch), kind_of(batch, kinds));
    let instance_id = column(batch, "instance_id").as_primitive::<Int64Type>();
    for row in 0..batch.num_rows() {
        let node = Node {
            id: id.value(row),
            parent: Some(parent.value(row)).filter(|_| parent.is_valid(row)),
            path: path.value(row).into(),
            kind: kind(row),
            instance_id: instance_id.value(row),
            groups: texts(groups, row),
            scene: text(scene, row).map(String::from),
            changed: changed.value(row),
            gone_after: Some(last_frame.value(row)).filter(|last| *last < world.frame),
            ..pose(row)
        };
        world.nodes.insert(node.id, node);
    }
}

fn add_properties(world: &mut World, batch: &RecordBatch) {
    let id = column(batch, "node_id").as_primitive::<Int32Type>();
    let (name, value) = (column(batch, "name").as_string::<i32>(), values(batch));
    for row in 0..batch.num_rows() {
        let Some(node) = world.nodes.get_mut(&id.value(row)) else { continue };
        node.properties.push((name.value(row).into(), value(row)));
    }
}

fn add_objects(world: &mut World, batch: &RecordBatch, kinds: &mut Kinds) {
    let id = column(batch, "object_id").as_primitive::<Int32Type>();
    let instance_id = column(batch, "instance_id").as_primitive::<Int64Type>();
    let (file, mut kind) = (column(batch, "resource_path").as_string(), kind_of(batch, kinds));
    for row in 0..batch.num_rows() {
        let (id, instance_id, resource_path) =
            (id.value(row), instance_id.value(row), text(file, row).map(String::from));
        world.objects.insert(id, Object { id, kind: kind(row), instance_id, resource_path, ..Object::default() });
    }
}

fn add_members(world: &mut World, batch: &RecordBatch) {
    let id = column(batch, "object_id").as_primitive::<Int32Type>();
    let (name, value) = (column(batch, "name").as_string::<i32>(), values(batch));
    for row in 0..batch.num_rows() {
        let Some(object) = world.objects.get_mut(&id.value(row)) else { continue };
        object.members.push((name.value(row).into(), value(row)));
    }
}

/// Puts the members in the order of the script, as a running game gives them. A clip has them in the order of their ends.
fn sort_members(Object { kind, members, .. }: &mut Object) {
    let place = |name: &str| kind.variables.iter().position(|variable| variable == name).unwrap_or(usize::MAX);
    members.sort_by_cached_key(|(name, _)| (place(name), name.clone()));
}

fn add_holdings(world: &mut World, batch: &RecordBatch) {
    let [holder, object] = ["holder", "object_id"].map(|name| column(batch, name).as_primitive::<Int32Type>());
    let [script, name] = ["script", "name"].map(|name| column(batch, name).as_string::<i32>());
    for row in 0..batch.num_rows() {
        let (variable, keys) = name.value(row).split_once(':').unwrap_or((name.value(row), ""));
        let variable = text(script, row).map_or(variable.into(), |script| format!("{script}:{variable}").into());
        let held = world.holdings.entry(Holder::from_id(holder.value(row))).or_default();
        held.insert((variable, keys.into()), object.value(row));
    }
}

fn static_variable(StaticRow { script, name, value }: StaticRow) -> Arc<State> {
    Arc::new(State {
        kind: "static".into(),
        source: script,
        name,
        value: Some(recorded_value(&value)),
        ..State::default()
    })
}

fn event(EventRow { frame, kind, node, name, other, data }: EventRow) -> RecentEvent {
    let kind = EventKind::from_str_name(&format!("EVENT_KIND_{}", kind.to_uppercase())).unwrap_or_default();
    let data = data.as_ref().map(recorded_value);
    RecentEvent { frame, kind: kind.into(), node, name, other, data, ..RecentEvent::default() }
}
