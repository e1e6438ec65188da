//! A moment of a clip as the `World` that snapshots and maps are made from.

use std::collections::HashMap;
use std::sync::Arc;

use arrow::array::{Array, AsArray, RecordBatch};
use arrow::datatypes::{Int32Type, Int64Type, UInt64Type};
use serde::Deserialize;
use serde_json::Value;
use theatre_core::json::json_to_variant;
use theatre_core::world::{Node, World};
use theatre_schema::{EventKind, NodeType, RecentEvent, Result};

use crate::columns::{column, poses, text, texts, values};
use crate::values::enumerations;
use crate::{Reader, sql};

const RECENT_EVENTS: usize = 256;

#[derive(Deserialize)]
struct EventRow {
    frame: i32,
    kind: String,
    node: String,
    name: String,
    other: String,
    data: Option<Value>,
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
        Ok(world)
    }

    /// The latest events up to a frame, the oldest first.
    pub fn recent_events(&self, to: i32) -> Result<Vec<RecentEvent>> {
        let window = [("from", self.info.first_frame.into()), ("to", to.into()), ("most", RECENT_EVENTS.into())];
        Ok(self.rows(sql::WORLD_EVENTS, &window)?.into_iter().rev().map(event).collect())
    }
}

fn add_nodes(world: &mut World, batch: &RecordBatch, kinds: &mut HashMap<u64, Arc<NodeType>>) {
    let [id, parent, dimensions, last_frame] = ["node_id", "parent_id", "dimensions", "last_frame"]
        .map(|name| column(batch, name).as_primitive::<Int32Type>());
    let [path, class, script, scene] = ["path", "class", "script", "scene"].map(|name| column(batch, name).as_string());
    let [inherits, variables, groups] =
        ["inherits", "variables", "groups"].map(|name| column(batch, name).as_list::<i32>());
    let (changed, pose) = (column(batch, "changed").as_boolean(), poses(batch));
    let kind = column(batch, "kind").as_primitive::<UInt64Type>();
    let instance_id = column(batch, "instance_id").as_primitive::<Int64Type>();
    for row in 0..batch.num_rows() {
        let kind = kinds.entry(kind.value(row)).or_insert_with(|| {
            Arc::new(NodeType {
                class: class.value(row).into(),
                script: text(script, row).map(String::from),
                inherits: texts(inherits, row),
                dimensions: dimensions.value(row),
                variables: texts(variables, row),
                signals: Vec::new(),
                enumerations: enumerations(text(column(batch, "enumerations").as_string(), row)),
            })
        });
        let node = Node {
            id: id.value(row),
            parent: Some(parent.value(row)).filter(|_| parent.is_valid(row)),
            path: path.value(row).into(),
            kind: kind.clone(),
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

fn event(EventRow { frame, kind, node, name, other, data }: EventRow) -> RecentEvent {
    let kind = EventKind::from_str_name(&format!("EVENT_KIND_{}", kind.to_uppercase())).unwrap_or_default();
    RecentEvent { frame, kind: kind.into(), node, name, other, data: data.as_ref().map(json_to_variant) }
}
