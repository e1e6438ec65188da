//! Finds the ground around the player with rays, which gives the explorer places to jump to.

use godot::classes::{PhysicsRayQueryParameters2D, PhysicsRayQueryParameters3D};
use godot::prelude::*;
use theatre_engine::logger::divert;
use theatre_schema::NodeKind;

use super::player::Player;
use super::{kind_of, to_3d};

/// The scan covers `REACH` columns to each side, and `HEIGHT` column widths above and below the player.
const REACH: i32 = 7;
const HEIGHT: f32 = 9.0;
const MAX_HITS_PER_COLUMN: usize = 14;
/// A surface is too steep to stand on if the upward part of its normal is less than this.
const MIN_GROUND_NORMAL: f32 = 0.65;

struct Hit {
    position: Vector3,
    normal: Vector3,
    is_fixed: bool,
}

/// The positions that the player would have if it stood on each surface that the rays hit.
pub(super) fn ground_points(player: &Player, step: f32) -> Vec<Vector3> {
    // Physics on a separate thread refuses these queries. That error is Theatre's, so it is kept out of the log.
    divert(|| scan(player, step)).0
}

fn scan(player: &Player, step: f32) -> Vec<Vector3> {
    let (origin, up) = (player.position(), if player.is_2d { Vector3::DOWN } else { Vector3::UP });
    let middle = |along: f32, offset: i32| ((along / step).floor() + offset as f32 + 0.5) * step;
    let depth = if player.is_2d { 0 } else { REACH };
    let mut ground_points = Vec::new();
    for (across, deep) in (-REACH..=REACH).flat_map(|across| (-depth..=depth).map(move |deep| (across, deep))) {
        let z = if player.is_2d { 0.0 } else { middle(origin.z, deep) };
        let column = Vector3::new(middle(origin.x, across), origin.y, z);
        let (mut from, bottom) = (column + up * step * HEIGHT, column - up * step * HEIGHT);
        for _ in 0..MAX_HITS_PER_COLUMN {
            let Some(hit) = cast(player, from, bottom, false).filter(|_| (from - bottom).dot(up) > 0.0) else { break };
            // Each tile inside a wall has a top face, so a surface counts only if there is room above it.
            let has_room = || {
                let [low, high] = [0.1, 0.8].map(|share| hit.position + up * player.size * share);
                cast(player, low, high, true).is_none_or(|above| !above.is_fixed)
            };
            if hit.is_fixed && hit.normal.dot(up) > MIN_GROUND_NORMAL && has_room() {
                ground_points.push(hit.position + up * player.origin_height);
            }
            from = hit.position - up * step * 0.6;
        }
    }
    ground_points
}

/// Casts a ray against the layers that the player collides with.
fn cast(player: &Player, from: Vector3, to: Vector3, hits_from_inside: bool) -> Option<Hit> {
    let mask: u32 = player.node.get("collision_mask").try_to().ok()?;
    let body = array![player.node.clone().call("get_rid", &[]).to::<Rid>()];
    let found = if player.is_2d {
        let [from, to] = [from, to].map(|point| Vector2::new(point.x, point.y));
        let mut ray = PhysicsRayQueryParameters2D::create_ex(from, to).collision_mask(mask).exclude(&body).done()?;
        ray.set_hit_from_inside(hits_from_inside);
        player.node.clone().cast::<Node2D>().get_world_2d()?.get_direct_space_state()?.intersect_ray(&ray)
    } else {
        let mut ray = PhysicsRayQueryParameters3D::create_ex(from, to).collision_mask(mask).exclude(&body).done()?;
        ray.set_hit_from_inside(hits_from_inside);
        player.node.clone().cast::<Node3D>().get_world_3d()?.get_direct_space_state()?.intersect_ray(&ray)
    };
    let point = |key: &str| found.get(key).and_then(|it| it.try_to().or_else(|_| it.try_to().map(to_3d)).ok());
    let collider = found.get("collider")?.try_to::<Gd<Node>>().ok();
    let is_fixed = collider.is_none_or(|node| !matches!(kind_of(&node), NodeKind::CharacterBody | NodeKind::RigidBody));
    Some(Hit { position: point("position")?, normal: point("normal")?, is_fixed })
}
