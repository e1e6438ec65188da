//! What the game's camera sees, worked out from recorded properties alone.

use std::collections::BTreeMap;

use glam::{Quat, Vec2, Vec3, Vec3Swizzles};

use super::{EntityIndex, Node};

/// Godot's default window, for a recording that lacks the viewport.
const USUAL_SIZE: Vec2 = Vec2::new(1152.0, 648.0);

#[derive(Clone, Copy)]
pub struct View<'w> {
    /// A 2D game has a view even without a camera.
    pub camera: Option<&'w Node>,
    /// The camera's position, or in 2D the middle of the screen.
    pub position: Vec3,
    pub turn: Quat,
    lens: Lens,
}

#[derive(Clone, Copy)]
enum Lens {
    /// `half` is half the size of what the screen shows.
    In2d { half: Vec2 },
    /// `half` is half the size of the view at a depth of 1, or at any depth without perspective.
    In3d { half: Vec2, perspective: bool, near: f32, far: f32 },
}

impl<'w> View<'w> {
    /// The view of the viewport with the most entities or, if that has no camera, of the first current camera.
    pub fn of(entities: &EntityIndex<'w>, dimensions: i32) -> Option<Self> {
        let mut entity_counts = BTreeMap::new();
        for member in entities.members.iter().filter(|member| member.is_entity) {
            *entity_counts.entry(member.viewport).or_insert(0) += i32::from(member.node.kind.dimensions == dimensions);
        }
        let busiest = entity_counts.into_iter().max_by_key(|(_, count)| *count).and_then(|(viewport, _)| viewport);
        let class = if dimensions == 3 { "Camera3D" } else { "Camera2D" };
        let cameras = entities.members.iter().filter(|member| member.node.is(class) && member.node.flag("current"));
        let camera = cameras.min_by_key(|camera| camera.viewport != busiest);
        let viewport = camera.map_or(busiest, |camera| camera.viewport).and_then(|id| entities.world.nodes.get(&id));
        let sizes = [viewport.and_then(|viewport| pair(viewport, "size")), Some(entities.world.screen_size)];
        let size = sizes.into_iter().flatten().find(|size| size.min_element() > 0.0).unwrap_or(USUAL_SIZE);
        let camera = camera.map(|camera| camera.node);
        if dimensions == 3 { camera.map(|camera| Self::in_3d(camera, size)) } else { Some(Self::in_2d(camera, size)) }
    }

    fn in_2d(camera: Option<&'w Node>, size: Vec2) -> Self {
        let read = |name| camera.and_then(|camera| pair(camera, name));
        let turning = camera.filter(|camera| !camera.flag("ignore_rotation"));
        Self {
            camera,
            position: read("screen_center").unwrap_or(size / 2.0).extend(0.0),
            turn: turning.map_or(Quat::IDENTITY, Node::orientation),
            lens: Lens::In2d { half: size / 2.0 / read("zoom").unwrap_or(Vec2::ONE).abs() },
        }
    }

    fn in_3d(camera: &'w Node, size: Vec2) -> Self {
        const PERSPECTIVE: f32 = 0.0;
        const ORTHOGONAL: f32 = 1.0;
        const KEEP_WIDTH: f32 = 0.0;
        let projection = camera.number("projection").unwrap_or(PERSPECTIVE);
        let near = camera.number("near").unwrap_or(0.05);
        let extent = camera.number("size").unwrap_or(1.0) / 2.0;
        let kept = match projection {
            PERSPECTIVE => (camera.number("fov").unwrap_or(75.0).to_radians() / 2.0).tan(),
            ORTHOGONAL => extent,
            _ => extent / near,
        };
        let half = size * kept / if camera.number("keep_aspect") == Some(KEEP_WIDTH) { size.x } else { size.y };
        let far = camera.number("far").unwrap_or(4000.0);
        let lens = Lens::In3d { half, perspective: projection != ORTHOGONAL, near, far };
        Self { camera: Some(camera), position: camera.position, turn: camera.orientation(), lens }
    }

    pub fn contains(&self, point: Vec3) -> bool {
        let local = self.turn.inverse() * (point - self.position);
        match self.lens {
            Lens::In2d { half } => local.xy().abs().cmple(half).all(),
            Lens::In3d { half, perspective, near, far } => {
                let depth = -local.z;
                let bounds = if perspective { half * depth } else { half };
                (near..=far).contains(&depth) && local.xy().abs().cmple(bounds).all()
            }
        }
    }

    /// Whether a node's origin, or that of one of its parts, is in view.
    pub fn shows(&self, entities: &EntityIndex, node: &Node) -> bool {
        let is_part = |child: &&&Node| child.kind.dimensions == node.kind.dimensions && child.visible;
        self.contains(node.position)
            || entities.children_of(node).iter().filter(is_part).any(|part| self.contains(part.position))
    }

    /// In 2D, the distance from the middle of the screen to its corners.
    pub fn reach(&self) -> Option<f32> {
        let Lens::In2d { half } = self.lens else { return None };
        Some(half.length().ceil())
    }

    /// In 2D, the corners of the screen.
    pub fn corners(&self) -> Option<[Vec3; 4]> {
        let Lens::In2d { half: Vec2 { x, y } } = self.lens else { return None };
        Some([(-x, -y), (x, -y), (x, y), (-x, y)].map(|(x, y)| self.position + self.turn * Vec3::new(x, y, 0.0)))
    }
}

fn pair(node: &Node, name: &str) -> Option<Vec2> {
    node.numbers(name)?.try_into().ok().map(Vec2::from_array)
}
