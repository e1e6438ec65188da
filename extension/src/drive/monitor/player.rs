//! The player's node: which one it is, how large, and whether it stands on anything.

use godot::classes::{
    CharacterBody2D, CharacterBody3D, PhysicsServer2D, PhysicsServer3D, PhysicsTestMotionParameters2D,
    PhysicsTestMotionParameters3D, RigidBody2D, RigidBody3D, Shape2D, Shape3D,
};
use godot::prelude::*;
use theatre_schema::observation;

use super::{position_of, to_3d};
use crate::capture::shape::bounds_3d;
use crate::capture::whole_source;
use crate::drive::places::is_shown;
use crate::paths::{self, descendants, groups_of, path_of};

/// No node with a lower likelihood is taken for the player.
pub(super) const LEAST_LIKELIHOOD: i32 = 4;
const INPUT_WORDS: [&str; 3] = ["Input.", "_input(", "_Input("];
const WEIGHT_WORDS: [&str; 4] = ["gravity", "is_on_floor", "isonfloor", "jump"];
/// For one with no collision shape, in 2D and in 3D.
const USUAL_SIZE: [f32; 2] = [32.0, 1.0];

pub(super) struct Player {
    pub(super) node: Gd<Node>,
    pub(super) is_2d: bool,
    /// Its longest side.
    pub(super) size: f32,
    /// How far its origin is above the ground that it stands on.
    pub(super) origin_height: f32,
    has_gravity: bool,
}

/// How much speaks for a node's being the player.
pub(super) fn likelihood(node: &Gd<Node>) -> i32 {
    let is_any =
        |kinds: &[&str]| kinds.iter().any(|kind| ["2D", "3D"].iter().any(|it| node.is_class(&format!("{kind}{it}"))));
    if node.get_script().is_none() && !node.is_class("PhysicsBody2D") && !node.is_class("PhysicsBody3D")
        || !is_any(&["Node"])
    {
        return 0;
    }
    let body = [("CharacterBody", 3), ("RigidBody", 2), ("Area", 1)].into_iter().find(|(kind, _)| is_any(&[kind]));
    let is_named = |name: &str| ["player", "hero"].iter().any(|word| name.to_lowercase().contains(word));
    let reads_input = |node: &Gd<Node>| INPUT_WORDS.iter().any(|word| source_of(node).contains(word));
    let parts = if body.is_some() { descendants(node) } else { Vec::new() };
    let clues = [
        (reads_input(node), 4),
        (parts.iter().skip(1).any(reads_input), 2),
        (is_named(&node.get_name().to_string()) || groups_of(node).iter().any(|group| is_named(group)), 3),
        (parts.iter().any(|part| part.is_class("Camera2D") || part.is_class("Camera3D")), 1),
        (is_any(&["Camera", "AudioStreamPlayer"]), -5),
        (body.is_none() && Some(node) == paths::origin().as_ref(), -3),
    ];
    body.map_or(0, |(_, points)| points)
        + clues.iter().filter(|(holds, _)| *holds).map(|(_, points)| points).sum::<i32>()
}

impl Player {
    /// `None` for a node that has no place in a world.
    pub(super) fn of(node: Gd<Node>) -> Option<Self> {
        let (origin, is_2d) = (position_of(&node)?, node.is_class("Node2D"));
        let corners = node.get_children().iter_shared().flat_map(|child| corners(&child)).collect::<Vec<_>>();
        let bounds = corners.iter().map(|it| (*it, *it)).reduce(|a, b| (a.0.coord_min(b.0), a.1.coord_max(b.1)));
        let (least, most) = bounds.unwrap_or((origin, origin));
        let longest = (most - least).to_array().into_iter().fold(0.0, f32::max);
        let size = if longest.is_normal() { longest } else { USUAL_SIZE[usize::from(!is_2d)] };
        let origin_height = if is_2d { most.y - origin.y } else { origin.y - least.y };
        Some(Self { has_gravity: has_gravity(&node), node, is_2d, size, origin_height })
    }

    pub(super) fn position(&self) -> Vector3 {
        position_of(&self.node).unwrap_or_default()
    }

    /// One with no weight always has.
    pub(super) fn is_on_ground(&self) -> bool {
        let reach = self.size / 10.0;
        !self.has_gravity
            || godot::classes::match_class! { self.node.clone(),
                body @ CharacterBody2D => body.is_on_floor(),
                body @ CharacterBody3D => body.is_on_floor(),
                body @ RigidBody2D => rests_2d(&body, reach),
                body @ RigidBody3D => body.is_class("VehicleBody3D") && body.get_linear_velocity().y.abs() < self.size
                    || rests_3d(&body, reach),
                _ => true,
            }
    }

    pub(super) fn described(&self) -> observation::Player {
        let camera = self.node.get_viewport().and_then(|viewport| viewport.get_camera_3d()).filter(|_| !self.is_2d);
        observation::Player {
            path: path_of(&self.node),
            dimensions: if self.is_2d { 2 } else { 3 },
            size: self.size,
            has_gravity: self.has_gravity,
            right: camera.map_or(Vector3::RIGHT, |camera| camera.get_global_basis().col_a()).to_array().into(),
            is_active: is_shown(&self.node) && self.node.can_process(),
        }
    }
}

/// Unlike `test_move`, it counts a separation ray, on which many a rigid player stands.
macro_rules! rests {
    ($name:ident, $body:ty, $server:ty, $parameters:ty, $down:expr) => {
        fn $name(body: &Gd<$body>, reach: f32) -> bool {
            let mut parameters = <$parameters>::new_gd();
            parameters.set_from(body.get_global_transform());
            parameters.set_motion($down * reach);
            parameters.set_collide_separation_ray_enabled(true);
            <$server>::singleton().body_test_motion(body.get_rid(), &parameters)
        }
    };
}

rests!(rests_2d, RigidBody2D, PhysicsServer2D, PhysicsTestMotionParameters2D, Vector2::DOWN);
rests!(rests_3d, RigidBody3D, PhysicsServer3D, PhysicsTestMotionParameters3D, Vector3::DOWN);

/// Many a game that is seen from above leaves its body in grounded mode, so the scripts are asked too.
fn has_gravity(node: &Gd<Node>) -> bool {
    let is_zero = |property: &str| node.get(property).try_to_relaxed::<f64>().is_ok_and(|value| value == 0.0);
    let speaks_of_weight = |part: &Gd<Node>| {
        let source = source_of(part).to_lowercase();
        WEIGHT_WORDS.iter().any(|word| source.contains(word))
    };
    if node.is_class("CharacterBody2D") {
        is_zero("motion_mode") && descendants(node).iter().chain(&node.get_parent()).any(speaks_of_weight)
    } else if node.is_class("CharacterBody3D") {
        is_zero("motion_mode")
    } else if node.is_class("RigidBody2D") || node.is_class("RigidBody3D") {
        let setting = format!("physics/{}d/default_gravity", if node.is_class("Node2D") { 2 } else { 3 });
        let gravity = godot::classes::ProjectSettings::singleton().get_setting(&setting);
        !is_zero("gravity_scale") && gravity.booleanize() || speaks_of_weight(node)
    } else {
        false
    }
}

fn source_of(node: &Gd<Node>) -> String {
    node.get_script().as_ref().map(whole_source).unwrap_or_default()
}

/// In the world, of a collision shape or polygon.
fn corners(part: &Gd<Node>) -> Vec<Vector3> {
    let shape = part.get("shape");
    if let Ok(flat) = part.clone().try_cast::<Node2D>() {
        let local = match shape.try_to::<Gd<Shape2D>>() {
            Ok(shape) => vec![shape.get_rect().position, shape.get_rect().end()],
            Err(_) if part.is_class("CollisionPolygon2D") => part.get("polygon").to::<PackedVector2Array>().to_vec(),
            Err(_) => Vec::new(),
        };
        return local.into_iter().map(|point| to_3d(flat.get_global_transform() * point)).collect();
    }
    let bounds = shape.try_to::<Gd<Shape3D>>().ok().and_then(|shape| bounds_3d(&shape));
    let placed = bounds.zip(part.clone().try_cast::<Node3D>().ok());
    placed.iter().flat_map(|((least, most), part)| [*least, *most].map(|it| part.get_global_transform() * it)).collect()
}
