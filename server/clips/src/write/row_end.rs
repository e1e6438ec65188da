//! Writes a row when its value is replaced, or its node leaves.

use theatre_core::json::variant_to_json;
use theatre_schema::{NodeRow, NodeType, PropertyRow, StateRow, TransformRow, Xyz};
use theatre_state::{Node, NodeId, World};

use super::rows::Rows;
use crate::values::{enumerations_json, property_row};

/// The frames at which a node's present rows began. Their values are in the world.
pub(super) struct OpenRows {
    pub(super) node: i32,
    pub(super) transform: i32,
    pub(super) properties: OpenValues,
}

/// The id of each property's or member's name, and the first frame of its current value.
#[derive(Default)]
pub(super) struct OpenValues(pub(super) Vec<(u32, i32)>);

impl OpenValues {
    /// Begins a value at `frame`, and returns the first frame of the value that it replaces.
    pub(super) fn replace(&mut self, name: u32, frame: i32) -> Option<i32> {
        if let Some((_, began)) = self.0.iter_mut().find(|(known, _)| *known == name) {
            return Some(std::mem::replace(began, frame));
        }
        self.0.push((name, frame));
        None
    }
}

/// Writes the rows that are replaced at `frame`.
pub(super) struct RowEnd<'a> {
    pub(super) world: &'a World,
    pub(super) first_wanted: i32,
    pub(super) frame: i32,
    pub(super) rows: &'a mut Rows,
}

impl<'a> RowEnd<'a> {
    /// Returns the first and last frame of a row, unless the row ends before the clip begins.
    pub(super) fn frames(&self, began: i32) -> Option<(i32, i32)> {
        let first = began.max(self.first_wanted);
        (first < self.frame).then(|| (first, self.frame - 1))
    }

    fn span(&self, id: NodeId, began: i32) -> Option<(&'a Node, i32, i32)> {
        let (first, last) = self.frames(began)?;
        Some((self.world.nodes.get(&id)?, first, last))
    }

    pub(super) fn node(&mut self, id: NodeId, open: &OpenRows) {
        let Some(node) = self.world.nodes.get(&id).filter(|_| self.frame >= self.first_wanted) else { return };
        let NodeType { class, script, inherits, dimensions, variables, signals, enumerations } = (*node.kind).clone();
        self.rows.nodes.push(NodeRow {
            node_id: id,
            path: node.path.clone(),
            class,
            script,
            parent_id: node.parent,
            groups: node.groups.clone(),
            first_frame: open.node.max(self.first_wanted),
            last_frame: self.frame - 1,
            instance_id: node.instance_id,
            dimensions,
            inherits,
            scene: node.scene.clone(),
            variables,
            recorded_signals: signals,
            scene_root_name: node.scene_root_name.clone(),
            has_unique_name: node.has_unique_name,
            enumerations: enumerations_json(&enumerations),
        });
        self.values(id, open);
    }

    pub(super) fn values(&mut self, id: NodeId, open: &OpenRows) {
        self.transform(id, open.transform);
        open.properties.0.iter().for_each(|(name, began)| self.property(id, *name, *began));
    }

    pub(super) fn state(&mut self, key: u32, began: i32) {
        let Some((state, (frame, end_frame))) = self.world.states.get(&key).zip(self.frames(began)) else { return };
        self.rows.states.push(StateRow {
            frame,
            end_frame,
            kind: state.kind.clone(),
            node_id: state.node_id,
            other_id: state.other_id,
            object_id: state.object_id,
            source: Some(state.source.clone()).filter(|source| !source.is_empty()),
            name: state.name.clone(),
            value: state.value.as_ref().map(|value| variant_to_json(value, None).to_string()),
        });
    }

    pub(super) fn transform(&mut self, node_id: NodeId, began: i32) {
        let Some((node, frame, end_frame)) = self.span(node_id, began) else { return };
        if node.kind.dimensions > 0 {
            let [[x, y, z], others @ ..] = node.vectors();
            let [rotation, scale, velocity] = others.map(|[x, y, z]| Some(Xyz { x, y, z }));
            let visible = node.visible;
            let row = TransformRow { frame, end_frame, node_id, x, y, z, rotation, scale, velocity, visible };
            self.rows.transforms.push(row);
        }
    }

    pub(super) fn property(&mut self, node_id: NodeId, name: u32, began: i32) {
        let Some(((node, frame, end_frame), name)) = self.span(node_id, began).zip(self.world.name(name)) else {
            return;
        };
        if let Some(value) = node.property(name) {
            let name = name.to_string();
            self.rows.properties.push(PropertyRow { frame, end_frame, node_id, name, ..property_row(value) });
        }
    }
}
