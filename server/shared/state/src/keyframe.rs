//! Turns a state back into records: a node's movement into the columns of a tick, and a whole world into a keyframe.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use theatre_schema::{FrameRow, NodeRecord, PropertyChanges, Tick};

use crate::{Node, World};

impl World {
    /// Returns a tick that rebuilds the whole state when it is applied to an empty world.
    pub fn keyframe(&self, frame: FrameRow) -> Tick {
        let mut tick = Tick {
            frame: Some(frame),
            names: self.names.iter().map(|name| name.to_string()).collect(),
            types: self.types.iter().map(|kind| (**kind).clone()).collect(),
            ..Tick::default()
        };
        let name_ids: FxHashMap<_, u32> = self.names.iter().zip(0..).collect();
        let type_ids: FxHashMap<_, u32> = self.types.iter().map(Arc::as_ptr).zip(0..).collect();
        let type_id = |kind: &Arc<_>| type_ids.get(&Arc::as_ptr(kind)).copied().unwrap_or(u32::MAX);
        let mut nodes: Vec<_> = self.nodes.values().collect();
        nodes.sort_unstable_by_key(|node| node.id);
        let (mut properties, blank) = (PropertyChanges::default(), Node::default());
        for node in nodes {
            tick.nodes.push(NodeRecord {
                node_id: node.id,
                parent_id: node.parent,
                path: node.path.clone(),
                type_id: type_id(&node.kind),
                instance_id: node.instance_id,
                groups: node.groups.clone(),
                scene: node.scene.clone(),
                scene_root_name: node.scene_root_name.clone(),
                has_unique_name: node.has_unique_name,
            });
            blank.write_move(node.id, node.vectors(), node.visible, &mut tick);
            for (name, value) in &node.properties {
                properties.node_ids.push(node.id);
                properties.name_ids.push(name_ids[name]);
                properties.values.push(value.clone());
            }
        }
        self.write_objects(&mut tick, |name| name_ids[name], type_id);
        tick.begun.extend(self.states.values().map(|state| (**state).clone()));
        tick.begun.sort_unstable_by_key(|state| state.key);
        Tick { properties: Some(properties), ..tick }
    }
}

impl Node {
    /// Returns the position, the rotation, the scale and the velocity.
    pub fn vectors(&self) -> [[f32; 3]; 4] {
        [self.position, self.rotation, self.scale, self.velocity].map(Into::into)
    }

    /// Adds to `tick` each given vector that differs from this node's in any bit, and a change of its visibility.
    pub fn write_move(&self, id: i32, vectors: [[f32; 3]; 4], visible: bool, tick: &mut Tick) {
        let columns = [&mut tick.positions, &mut tick.rotations, &mut tick.scales, &mut tick.velocities];
        for ((column, now), before) in columns.into_iter().zip(vectors).zip(self.vectors()) {
            if now.map(f32::to_bits) != before.map(f32::to_bits) {
                let column = column.get_or_insert_default();
                column.node_ids.push(id);
                column.values.extend(now);
            }
        }
        if visible != self.visible {
            let flips = if visible { &mut tick.shown } else { &mut tick.hidden };
            flips.push(id);
        }
    }
}
