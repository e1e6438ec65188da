//! A place to look from, and where things are as seen from it.

use glam::{Quat, Vec3};
use theatre_schema::{Bearing, Error, Perspective, Result};
use theatre_storage::settings::BearingFormat;

use super::{EntityIndex, Node, View};

const SECTORS: [&str; 8] =
    ["ahead", "ahead_right", "right", "behind_right", "behind", "behind_left", "left", "ahead_left"];
const COMPASS: [&str; 8] = ["north", "northeast", "east", "southeast", "south", "southwest", "west", "northwest"];

/// The parameters that choose a place to look from.
#[derive(Clone, Copy)]
pub enum Focus<'a> {
    Camera,
    Node(&'a str),
    Point(&'a [f32]),
}

#[derive(Clone, Copy)]
pub struct Observer<'w> {
    pub dimensions: i32,
    pub position: Vec3,
    /// Degrees clockwise from -Z in 3D, and from +X in 2D.
    pub heading: f32,
    /// The focal node or the camera.
    pub node: Option<&'w Node>,
    pub view: Option<View<'w>>,
    /// Whether the caller asked for the camera's perspective. A 3D game may still have no camera.
    pub is_camera: bool,
}

impl<'a> Focus<'a> {
    pub fn new(perspective: Perspective, node: &'a str, point: &'a [f32]) -> Result<Self> {
        match (perspective, !node.is_empty(), !point.is_empty()) {
            (Perspective::Unspecified | Perspective::Camera, false, false) => Ok(Self::Camera),
            (Perspective::Unspecified | Perspective::Node, true, false) => Ok(Self::Node(node)),
            (Perspective::Unspecified | Perspective::Point, false, true) => Ok(Self::Point(point)),
            (Perspective::Node, false, _) => {
                Err(Error::invalid("The perspective `node` needs `focal_node`.").suggest("Add a node's path."))
            }
            (Perspective::Point, _, false) => {
                Err(Error::invalid("The perspective `point` needs `focal_point`.").suggest("Add [x, y] or [x, y, z]."))
            }
            _ => Err(Error::invalid("`perspective`, `focal_node` and `focal_point` name more than one place.")
                .suggest("Give `focal_node` or `focal_point` alone, or neither for the camera.")),
        }
    }
}

impl<'w> Observer<'w> {
    /// A focal node's path must be in the form that the tools print.
    pub fn new(entities: &EntityIndex<'w>, focus: Focus) -> Result<Self> {
        let (node, dimensions) = match focus {
            Focus::Node(path) => {
                let node = entities.world.find(path)?;
                if node.kind.dimensions == 0 {
                    return Err(Error::invalid(format!("`{path}` is a {}, which has no position.", node.kind.class))
                        .suggest("Name a Node2D or a Node3D, or give a position."));
                }
                (Some(node), node.kind.dimensions)
            }
            _ => (None, entities.dimensions),
        };
        let view = View::of(entities, dimensions);
        let (node, position, turn) = match (focus, node, view) {
            (Focus::Point(point), ..) => (None, position(point, dimensions)?, Quat::IDENTITY),
            (_, Some(node), _) => (Some(node), node.position, node.orientation()),
            (_, None, Some(view)) => (view.camera, view.position, view.turn),
            _ => (None, Vec3::ZERO, Quat::IDENTITY),
        };
        let ahead = turn * if dimensions == 3 { Vec3::NEG_Z } else { Vec3::X };
        // For a camera that looks straight down, ahead is the top of its picture.
        let ahead = if dimensions == 3 && ahead.y.abs() > 0.999 { turn * Vec3::Y * -ahead.y } else { ahead };
        let is_camera = matches!(focus, Focus::Camera);
        Ok(Self { dimensions, position, heading: direction(ahead, dimensions), node, view, is_camera })
    }

    pub(crate) fn lacks_camera(&self) -> bool {
        self.is_camera && self.view.is_none()
    }

    pub fn distance_to(&self, point: Vec3) -> f32 {
        self.position.distance(point)
    }

    /// The direction of a point, clockwise from the observer's heading.
    pub(crate) fn bearing_to(&self, point: Vec3, format: BearingFormat) -> Bearing {
        let offset = point - self.position;
        let across = if self.dimensions == 3 { offset.with_y(0.0) } else { offset };
        let degrees =
            if across.length() < 1e-4 { 0.0 } else { whole_turn(direction(offset, self.dimensions) - self.heading) };
        let name = if degrees.is_finite() { SECTORS[sector(degrees)] } else { "unknown" };
        Bearing {
            bearing: if format == BearingFormat::Degrees { String::new() } else { name.into() },
            bearing_deg: (format != BearingFormat::Cardinal).then_some(degrees.round() % 360.0),
        }
    }

    pub(crate) fn compass(&self) -> &'static str {
        COMPASS[sector(self.heading + if self.dimensions == 3 { 0.0 } else { 90.0 })]
    }

    /// The default radius. In 2D, whose units are pixels, it reaches the corners of the screen.
    pub fn default_radius(&self, in_3d: f32) -> f32 {
        self.view.and_then(|view| view.reach()).unwrap_or(in_3d)
    }
}

/// A 2D position may come with the z of 0 that a clip's tables give it.
pub fn position(numbers: &[f32], dimensions: i32) -> Result<Vec3> {
    match (numbers, dimensions) {
        ([x, y, z], 3) if numbers.iter().all(|number| number.is_finite()) => Ok(Vec3::new(*x, *y, *z)),
        ([x, y] | [x, y, 0.0], 2) if x.is_finite() && y.is_finite() => Ok(Vec3::new(*x, *y, 0.0)),
        _ => Err(Error::invalid(format!("{numbers:?} is not a position in this {dimensions}D game."))
            .suggest(if dimensions == 3 { "Give [x, y, z]." } else { "Give [x, y]." })),
    }
}

fn direction(vector: Vec3, dimensions: i32) -> f32 {
    whole_turn(if dimensions == 3 { vector.x.atan2(-vector.z) } else { vector.y.atan2(vector.x) }.to_degrees())
}

/// Wraps an angle into the range from 0 to 360, so that it stays below 360 even when it is rounded.
fn whole_turn(degrees: f32) -> f32 {
    let turn = degrees.rem_euclid(360.0);
    if turn > 359.95 { 0.0 } else { turn }
}

fn sector(degrees: f32) -> usize {
    (degrees / 45.0).round() as usize % 8
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::world::World;

    fn describe_direction(dimensions: i32, rotation: Vec3, target: impl Fn(Quat) -> Vec3) -> String {
        let kind = theatre_schema::NodeType { dimensions, ..Default::default() }.into();
        let node = Node { path: "Eye".into(), kind, rotation, position: Vec3::new(3.0, -2.0, 0.0), ..Node::default() };
        let point = node.position + target(node.orientation());
        let mut world = World::default();
        world.nodes.insert(0, node);
        let observer = Observer::new(&EntityIndex::of(&world, &[]), Focus::Node("Eye")).unwrap();
        observer.bearing_to(point, BearingFormat::Cardinal).bearing
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn bearings_follow_the_observer_however_it_is_turned(angle in -720f32..720.0, pitch in -80f32..80.0) {
            let in_3d = |local: Vec3| describe_direction(3, Vec3::new(pitch, angle, 0.0), |turn| turn * local * 5.0);
            prop_assert_eq!([Vec3::NEG_Z, Vec3::X, Vec3::Z, Vec3::NEG_X].map(in_3d), ["ahead", "right", "behind", "left"]);
            let in_2d = |local: Vec3| describe_direction(2, Vec3::Z * angle, |turn| turn * local * 5.0);
            prop_assert_eq!([Vec3::X, Vec3::Y, Vec3::NEG_X, Vec3::NEG_Y].map(in_2d), ["ahead", "right", "behind", "left"]);
        }
    }

    #[test]
    fn for_a_camera_that_looks_straight_down_ahead_is_the_top_of_the_picture() {
        assert_eq!(describe_direction(3, Vec3::new(-90.0, 0.0, 0.0), |_| Vec3::new(0.0, -9.0, -2.0)), "ahead");
    }
}
