//! Finds the character bodies that have moved since the last physics step. Physics still has their old positions.

use godot::builtin::math::ApproxEq;
use godot::classes::{
    CharacterBody2D, CharacterBody3D, PhysicsServer2D, PhysicsServer3D, physics_server_2d, physics_server_3d,
};
use godot::prelude::*;

use crate::paths::nodes_of_class;

/// The limit on moved bodies, because each one costs every ray another cast.
const MOST: usize = 32;

pub(super) struct MovedBody {
    pub(super) id: i64,
    /// Maps a point near the node to the matching point near the body's position in physics.
    pub(super) to_physics: Transform3D,
}

pub(super) fn moved_bodies(is_3d: bool) -> Vec<MovedBody> {
    let class = if is_3d { "CharacterBody3D" } else { "CharacterBody2D" };
    let moved = nodes_of_class(class).filter_map(|body| {
        let id = body.instance_id().to_i64();
        let [now, in_physics] = places(body)?;
        let has_moved = !now.approx_eq(&in_physics) && now.basis.determinant() != 0.0;
        has_moved.then(|| MovedBody { id, to_physics: in_physics * now.affine_inverse() })
    });
    moved.take(MOST).collect()
}

fn places(body: Gd<Node>) -> Option<[Transform3D; 2]> {
    match body.try_cast::<CharacterBody3D>() {
        Ok(body) => {
            let state = physics_server_3d::BodyState::TRANSFORM;
            let in_physics = PhysicsServer3D::singleton().body_get_state(body.get_rid(), state);
            Some([body.get_global_transform(), in_physics.try_to().ok()?])
        }
        Err(body) => {
            let (body, state) = (body.try_cast::<CharacterBody2D>().ok()?, physics_server_2d::BodyState::TRANSFORM);
            let in_physics = PhysicsServer2D::singleton().body_get_state(body.get_rid(), state);
            Some([body.get_global_transform(), in_physics.try_to().ok()?].map(transform_3d))
        }
    }
}

fn transform_3d(flat: Transform2D) -> Transform3D {
    let [a, b, origin] = [flat.a, flat.b, flat.origin].map(|column| Vector3::new(column.x, column.y, 0.0));
    Transform3D::from_cols(a, b, Vector3::BACK, origin)
}
