//! A moment of a clip as the `World` that snapshots and maps are made from.

use std::collections::HashMap;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::Value;
use theatre_core::json::json_to_variant;
use theatre_core::world::{Node, World};
use theatre_schema::{EventKind, NodeType, RecentEvent, Result};

use crate::{Reader, Real, sql};

const RECENT_EVENTS: usize = 256;

#[derive(Deserialize)]
struct NodeRow {
    node_id: i32,
    parent_id: Option<i32>,
    path: String,
    class: String,
    script: Option<String>,
    inherits: Vec<String>,
    variables: Vec<String>,
    dimensions: i32,
    instance_id: i64,
    groups: Vec<String>,
    scene: Option<String>,
    last_frame: i32,
    changed: bool,
    visible: bool,
    pose: Vec<Real>,
}

#[derive(Deserialize)]
struct PropertyRow {
    node_id: i32,
    name: String,
    value: Value,
}

#[derive(Deserialize)]
struct EventRow {
    frame: i32,
    kind: String,
    node: String,
    name: String,
    other: String,
    data: Option<Value>,
}

/// A node with nothing but a pose: position, rotation, scale and velocity, three numbers each.
pub fn posed(pose: &[Real], visible: bool) -> Node {
    let part = |first: usize| [0, 1, 2].map(|axis| pose.get(first + axis).map_or(0.0, |real| real.0 as f32)).into();
    Node { position: part(0), rotation: part(3), scale: part(6), velocity: part(9), visible, ..Node::default() }
}

impl Reader {
    /// The world at `to`, along with the nodes that have left it since `from`, as they last were.
    pub fn world(&self, from: i32, to: i32) -> Result<World> {
        let range = [("from", from.into()), ("to", to.into())];
        let mut world = World::default();
        (world.frame, world.tick_rate) = (to, self.info.tick_rate as u32);
        world.screen_size = [self.info.screen_width, self.info.screen_height].into();
        let mut kinds = HashMap::new();
        for row in self.rows::<NodeRow>(sql::WORLD_NODES, &range)? {
            let NodeRow { class, script, inherits, variables, dimensions, .. } = row;
            let kind = kinds.entry((class.clone(), script.clone(), variables.clone()));
            let node = Node {
                id: row.node_id,
                parent: row.parent_id,
                path: row.path,
                kind: kind
                    .or_insert_with(|| {
                        Arc::new(NodeType { class, script, inherits, dimensions, variables, ..NodeType::default() })
                    })
                    .clone(),
                instance_id: row.instance_id,
                groups: row.groups,
                scene: row.scene,
                changed: row.changed,
                gone_after: Some(row.last_frame).filter(|last| *last < to),
                ..posed(&row.pose, row.visible)
            };
            world.nodes.insert(node.id, node);
        }
        for PropertyRow { node_id, name, value } in self.rows(sql::WORLD_PROPERTIES, &range)? {
            world.nodes.entry(node_id).and_modify(|node| node.properties.push((name.into(), json_to_variant(&value))));
        }
        let window = [("from", self.info.first_frame.into()), ("to", to.into()), ("most", RECENT_EVENTS.into())];
        world.recent_events = self.rows(sql::WORLD_EVENTS, &window)?.into_iter().rev().map(event).collect();
        Ok(world)
    }
}

fn event(EventRow { frame, kind, node, name, other, data }: EventRow) -> RecentEvent {
    let kind = EventKind::from_str_name(&format!("EVENT_KIND_{}", kind.to_uppercase())).unwrap_or_default();
    RecentEvent { frame, kind: kind.into(), node, name, other, data: data.as_ref().map(json_to_variant) }
}
