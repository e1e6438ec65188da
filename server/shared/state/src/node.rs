//! One node at one moment.

use std::sync::Arc;

use glam::{EulerRot, Quat, Vec3};
use theatre_schema::variant::Kind;
use theatre_schema::{NodeType, Variant};

pub type NodeId = i32;

#[derive(Clone, Default)]
pub struct Node {
    pub id: NodeId,
    pub parent: Option<NodeId>,
    pub path: String,
    pub kind: Arc<NodeType>,
    pub instance_id: i64,
    pub groups: Vec<String>,
    /// The file of the scene whose root this node is.
    pub scene: Option<String>,
    /// The node's name if it is the current scene's root, whose path is only ".".
    pub scene_root_name: Option<String>,
    /// Whether the node's scene can refer to it as `%Name`.
    pub has_unique_name: bool,
    /// The position, the rotation and the scale are global. The rotation is in Euler degrees, and a 2D angle is z.
    pub position: Vec3,
    pub rotation: Vec3,
    pub scale: Vec3,
    pub velocity: Vec3,
    pub visible: bool,
    /// Whether the node has moved or changed since it entered the tree.
    pub changed: bool,
    /// The last frame of a node that has left the tree. Only a world that covers several frames has such nodes.
    pub gone_after: Option<i32>,
    pub properties: Vec<(Arc<str>, Variant)>,
}

impl Node {
    pub fn name(&self) -> &str {
        self.path.rsplit('/').next().unwrap_or_default()
    }

    /// Whether the node has or inherits this engine class or `class_name`.
    pub fn is(&self, class: &str) -> bool {
        self.kind.class == class || self.kind.inherits.iter().any(|inherited| inherited == class)
    }

    pub fn property(&self, name: &str) -> Option<&Variant> {
        self.properties.iter().find(|(known, _)| **known == *name).map(|(_, value)| value)
    }

    pub fn is_variable(&self, name: &str) -> bool {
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

    pub fn orientation(&self) -> Quat {
        let [x, y, z] = self.rotation.to_array().map(f32::to_radians);
        Quat::from_euler(EulerRot::YXZ, y, x, z)
    }

    /// The angle that a top-down view shows.
    pub fn yaw(&self) -> f32 {
        if self.kind.dimensions == 3 { self.rotation.y } else { self.rotation.z }
    }

    /// Returns the position, which has two numbers in 2D.
    pub fn place(&self) -> Vec<f32> {
        coordinates(self.position, self.kind.dimensions)
    }
}

/// Returns the components of a vector or a similar value. It accepts a list, since a clip stores a vector inside a
/// container as one.
pub fn numbers(value: &Variant) -> Option<Vec<f32>> {
    match value.kind.as_ref()? {
        Kind::Tuple(tuple) => Some(tuple.numbers.iter().map(|number| *number as f32).collect()),
        Kind::List(list) => list.items.iter().map(|item| item.as_number().map(|number| number as f32)).collect(),
        _ => None,
    }
}

/// Returns two components in 2D, three in 3D, and none for a node with no position.
pub fn coordinates(vector: Vec3, dimensions: i32) -> Vec<f32> {
    vector.to_array()[..dimensions.clamp(0, 3) as usize].into()
}
