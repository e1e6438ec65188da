//! Reads the facts about the player's node: its traits, its size, and whether it stands on the ground.

use godot::classes::{
    CharacterBody2D, CharacterBody3D, PhysicsServer2D, PhysicsServer3D, PhysicsTestMotionParameters2D,
    PhysicsTestMotionParameters3D, RigidBody2D, RigidBody3D, Shape2D, Shape3D,
};
use godot::prelude::*;
use theatre_schema::player_selector::Script as ScriptFacts;
use theatre_schema::{NodeKind, NodeTraits, PlayerSelector, observation};

use super::{is_a, kind_of, position_of, script_paths, to_3d};
use crate::capture::shape::bounds_3d;
use crate::drive::places::is_shown;
use crate::paths::{self, descendants, path_of};

/// The size of a player that has no collision shape, in 2D and in 3D.
const DEFAULT_SIZE: [f32; 2] = [32.0, 1.0];

pub(super) struct Player {
    pub(super) node: Gd<Node>,
    pub(super) is_2d: bool,
    /// The longest side of the box around its collision shapes.
    pub(super) size: f32,
    /// How far the node's origin is above the ground that it stands on.
    pub(super) origin_height: f32,
    has_gravity: bool,
    uses_floor: bool,
}

pub(super) fn traits_of(node: &Gd<Node>, selector: &PlayerSelector) -> NodeTraits {
    // The engine turns these flags on for a script with an input callback, in any language.
    let reads_input = |node: &Gd<Node>| {
        let has_callback = node.is_processing_input()
            || node.is_processing_unhandled_input()
            || node.is_processing_unhandled_key_input();
        node.get_script().is_some() && (has_callback || has_script(node, selector, |script| script.reads_input))
    };
    let kind = kind_of(node);
    let parts = if kind == NodeKind::Other { Vec::new() } else { descendants(node) };
    NodeTraits {
        kind: kind.into(),
        reads_input: reads_input(node),
        moves_itself: has_script(node, selector, |script| script.moves_itself),
        is_scene_root: Some(node) == paths::origin().as_ref(),
        has_input_child: parts.iter().skip(1).any(reads_input),
        has_camera: parts.iter().any(|part| is_a(part, ["Camera2D", "Camera3D"])),
    }
}

fn has_script(node: &Gd<Node>, selector: &PlayerSelector, test: fn(&ScriptFacts) -> bool) -> bool {
    script_paths(node).any(|path| selector.scripts.iter().any(|script| test(script) && script.path == path))
}

impl Player {
    /// Measures a node, unless it has no position.
    pub(super) fn of(node: Gd<Node>, selector: &PlayerSelector) -> Option<Self> {
        let (origin, is_2d) = (position_of(&node)?, node.is_class("Node2D"));
        let corners = node.get_children().iter_shared().flat_map(|child| corners(&child)).collect::<Vec<_>>();
        let bounds = corners.iter().map(|it| (*it, *it)).reduce(|a, b| (a.0.coord_min(b.0), a.1.coord_max(b.1)));
        let (least, most) = bounds.unwrap_or((origin, origin));
        let longest = (most - least).to_array().into_iter().fold(0.0, f32::max);
        let size = if longest.is_normal() { longest } else { DEFAULT_SIZE[usize::from(!is_2d)] };
        let origin_height = if is_2d { most.y - origin.y } else { origin.y - least.y };
        let mut relatives = descendants(&node).into_iter().chain(node.get_parent());
        let uses_floor = relatives.any(|part| has_script(&part, selector, |script| script.uses_floor));
        Some(Self { has_gravity: has_gravity(&node, selector), node, is_2d, size, origin_height, uses_floor })
    }

    pub(super) fn position(&self) -> Vector3 {
        position_of(&self.node).unwrap_or_default()
    }

    /// A player without gravity always counts as being on the ground.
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
            kind: kind_of(&self.node).into(),
            uses_floor: self.uses_floor,
        }
    }
}

/// Tests for ground under a rigid body. Unlike `test_move`, it counts the separation ray on which many players stand.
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

/// Whether the body is set up to stand on floors. The server corrects this if the player then hovers.
fn has_gravity(node: &Gd<Node>, selector: &PlayerSelector) -> bool {
    let is_zero = |property: &str| node.get(property).try_to_relaxed::<f64>().is_ok_and(|value| value == 0.0);
    match kind_of(node) {
        NodeKind::CharacterBody => is_zero("motion_mode"),
        NodeKind::RigidBody => {
            let setting = format!("physics/{}d/default_gravity", if node.is_class("Node2D") { 2 } else { 3 });
            let gravity = godot::classes::ProjectSettings::singleton().get_setting(&setting);
            !is_zero("gravity_scale") && gravity.booleanize() || has_script(node, selector, |script| script.uses_floor)
        }
        NodeKind::Area | NodeKind::Other => false,
    }
}

/// The corners of a collision shape or polygon, in global coordinates.
fn corners(part: &Gd<Node>) -> Vec<Vector3> {
    let shape = part.get("shape");
    if let Ok(part_2d) = part.clone().try_cast::<Node2D>() {
        let local = match shape.try_to::<Gd<Shape2D>>() {
            Ok(shape) => vec![shape.get_rect().position, shape.get_rect().end()],
            Err(_) if part.is_class("CollisionPolygon2D") => part.get("polygon").to::<PackedVector2Array>().to_vec(),
            Err(_) => Vec::new(),
        };
        return local.into_iter().map(|point| to_3d(part_2d.get_global_transform() * point)).collect();
    }
    let bounds = shape.try_to::<Gd<Shape3D>>().ok().and_then(|shape| bounds_3d(&shape));
    let placed = bounds.zip(part.clone().try_cast::<Node3D>().ok());
    placed.iter().flat_map(|((least, most), part)| [*least, *most].map(|it| part.get_global_transform() * it)).collect()
}
