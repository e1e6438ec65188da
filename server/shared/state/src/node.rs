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
    /// The file of the scene that it is the root of.
    pub scene: Option<String>,
    /// Of the current scene's root, whose path does not have it.
    pub scene_root_name: Option<String>,
    /// Its scene knows it as `%Name`.
    pub has_unique_name: bool,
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

    pub fn turn(&self) -> Quat {
        let [x, y, z] = self.rotation.to_array().map(f32::to_radians);
        Quat::from_euler(EulerRot::YXZ, y, x, z)
    }

    /// The angle that a top-down view shows.
    pub fn yaw(&self) -> f32 {
        if self.kind.dimensions == 3 { self.rotation.y } else { self.rotation.z }
    }

    /// With two numbers in 2D.
    pub fn place(&self) -> Vec<f32> {
        coordinates(self.position, self.kind.dimensions)
    }
}

/// Of a vector or the like, which inside a container a clip gives back as a list.
pub fn numbers(value: &Variant) -> Option<Vec<f32>> {
    match value.kind.as_ref()? {
        Kind::Tuple(tuple) => Some(tuple.numbers.iter().map(|number| *number as f32).collect()),
        Kind::List(list) => list.items.iter().map(|item| item.as_number().map(|number| number as f32)).collect(),
        _ => None,
    }
}

/// With two numbers in 2D, and none for a node with no place.
pub fn coordinates(vector: Vec3, dimensions: i32) -> Vec<f32> {
    vector.to_array()[..dimensions.clamp(0, 3) as usize].into()
}
