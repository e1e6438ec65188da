//! Tests a body's recorded path against a map or a mesh. This needs the engine, because a clip holds no such shapes.

use glam::Vec3;
use theatre_schema::{Finding, SweepRequest, Swept};

use super::collision::ContactHistory;
use super::context::Context;
use super::history::{History, Pose};
use super::nodes::{fact, is, is_area, is_ray, is_shape, is_terrain};
use super::wording::{FindingExt, finding, name};
use crate::causes::{TILE_WITHOUT_SHAPE, TUNNELLING, length};
use crate::world::Node;

const PRIMITIVES: [&str; 6] = ["Box", "Rectangle", "Circle", "Sphere", "Capsule", "Cylinder"];

pub struct Sweep<'w> {
    mover: &'w Node,
    /// The mover's first shape. The path of this shape's centre is what is tested.
    pub shape: &'w Node,
    obstacle: &'w Node,
}

impl<'w> Sweep<'w> {
    /// Returns `None` if the recording is enough, or unless one node moves and the other is at rest.
    pub fn plan(context: &Context<'w>, pair: [&'w Node; 2], contacts: &ContactHistory) -> Option<Self> {
        let shapes = |body: &Node| {
            context.entities.children_of(body).iter().copied().filter(|it| is_shape(it)).collect::<Vec<_>>()
        };
        let is_primitive = |shape: &Node| {
            fact(shape, "shape")
                .is_none_or(|it| PRIMITIVES.iter().any(|name| it["class"].as_str().unwrap_or(name).starts_with(name)))
        };
        let is_obstacle = |node: &Node| {
            let is_mesh = is(node, "StaticBody")
                && !shapes(node).iter().all(|it| is_primitive(it) || it.flag("one_way_collision"));
            (is_terrain(node) || is_mesh) && node.velocity == Vec3::ZERO
        };
        let [mover, obstacle] = [pair, [pair[1], pair[0]]].into_iter().find(|[_, obstacle]| is_obstacle(obstacle))?;
        // An area is meant to enter what it detects.
        if is_ray(mover) || is_area(mover) && contacts.contact.is_some() {
            return None;
        }
        Some(Self { mover, shape: shapes(mover).first()?, obstacle })
    }

    pub fn request(&self, history: &History) -> SweepRequest {
        let steps = steps(history).flatten().flat_map(|pose| pose.position().to_array());
        SweepRequest { obstacle: self.obstacle.instance_id, steps: steps.collect() }
    }

    pub fn finding(&self, history: &History, contacts: &ContactHistory, swept: &Swept) -> Option<Finding> {
        if let Some([from, to]) = swept.crossing.and_then(|index| steps(history).nth(index as usize)) {
            let step = length(from.position().distance(to.position()), self.mover.kind.dimensions);
            let predicate =
                format!("moved {step} in frame {}, and its centre passed through {}.", to.frame, name(self.obstacle));
            return Some(finding(TUNNELLING, self.mover, predicate).with_frame(to.frame));
        }
        let frame = steps(history).nth(swept.shapeless_step? as usize).filter(|_| contacts.contact.is_none())?[1].frame;
        let (cell, mover) = (&swept.shapeless_cell, name(self.mover));
        let predicate =
            format!("has no collision shape on the tile in cell {cell}, which {mover} entered at frame {frame}.");
        Some(finding(TILE_WITHOUT_SHAPE, self.obstacle, predicate).with_frame(frame))
    }
}

fn steps(history: &History) -> impl Iterator<Item = &[Pose]> {
    history.poses.windows(2).filter(|step| !step[1].is_moved_by_agent)
}
