//! Collision shapes as flat outlines, for maps.

use std::f32::consts::TAU;

use glam::{Affine3A, Vec2, Vec3};
use theatre_schema::Variant;
use theatre_schema::variant::Kind;

use super::{Node, numbers};

const CIRCLE_STEPS: usize = 24;

/// A collision shape in global coordinates.
pub struct Solid {
    /// A polygon's corners in order or, in 3D, those of a convex body.
    pub points: Vec<Vec3>,
    /// Whether only the shape's bounds are known, which may be mostly empty.
    pub is_bounds_only: bool,
}

impl Solid {
    /// Reads the recorded `shape` of a collision shape or polygon. An infinite shape has no outline.
    pub fn of(node: &Node) -> Option<Self> {
        let Some(Kind::Map(map)) = &node.property("shape")?.kind else { return None };
        let field =
            |name: &str| map.entries.iter().find(|entry| entry.key == Some(Variant::text(name)))?.value.as_ref();
        let point = |value: &Variant| {
            numbers(value).map(|list| Vec3::from_array([0, 1, 2].map(|at| list.get(at).copied().unwrap_or(0.0))))
        };
        let (least, most) = (point(field("min")?)?, point(field("max")?)?);
        let Some(Kind::Text(class)) = &field("class")?.kind else { return None };
        let corners: Vec<_> = match field("points").and_then(|points| points.kind.as_ref()) {
            Some(Kind::List(list)) => list.items.iter().filter_map(point).collect(),
            _ => Vec::new(),
        };
        let is_3d = node.kind.dimensions == 3;
        let radius = field("radius").and_then(Variant::as_number).map(|radius| radius as f32);
        let is_bounds_only =
            radius.is_none() && corners.is_empty() && !class.starts_with("Box") && !class.starts_with("Rect");
        let local = match radius {
            Some(radius) => round(radius, most.y, class.starts_with("Cylinder"), is_3d),
            None if corners.is_empty() => {
                let face = [(least.x, least.y), (most.x, least.y), (most.x, most.y), (least.x, most.y)];
                extruded(&face.map(|(x, y)| Vec3::new(x, y, 0.0)), least.z, most.z)
            }
            None => extruded(&corners, least.z, most.z),
        };
        let to_world = Affine3A::from_scale_rotation_translation(node.scale, node.orientation(), node.position);
        Some(Self { points: local.into_iter().map(|point| to_world.transform_point3(point)).collect(), is_bounds_only })
    }
}

fn extruded(face: &[Vec3], near: f32, far: f32) -> Vec<Vec3> {
    let depths = if near == far { vec![near] } else { vec![near, far] };
    depths.into_iter().flat_map(|z| face.iter().map(move |corner| corner.with_z(z))).collect()
}

/// A circle, a sphere, a capsule or a cylinder, upright, whose top is at `top`.
fn round(radius: f32, top: f32, flat_ended: bool, is_3d: bool) -> Vec<Vec3> {
    let circle =
        || (0..CIRCLE_STEPS).map(|step| Vec2::from_angle((step as f32 + 0.5) * TAU / CIRCLE_STEPS as f32) * radius);
    let shaft = if flat_ended { top } else { top - radius };
    let profile = circle().map(|point| Vec3::new(point.x, point.y + shaft.copysign(point.y), 0.0));
    if !is_3d {
        return profile.collect();
    }
    let rings = [-shaft, shaft].into_iter().flat_map(|y| circle().map(move |point| Vec3::new(point.x, y, point.y)));
    let caps = profile.filter(|_| !flat_ended).flat_map(|point| [point, Vec3::new(0.0, point.y, point.x)]);
    rings.chain(caps).collect()
}

/// The convex hull, in order, by Andrew's monotone chain.
pub fn hull(mut points: Vec<Vec2>) -> Vec<Vec2> {
    points.sort_by(|a, b| a.x.total_cmp(&b.x).then(a.y.total_cmp(&b.y)));
    let half = |points: &mut dyn Iterator<Item = &Vec2>| {
        let mut chain: Vec<Vec2> = Vec::new();
        for point in points {
            while chain.last_chunk().is_some_and(|[a, b]| (*b - *a).perp_dot(*point - *a) <= 0.0) {
                chain.pop();
            }
            chain.push(*point);
        }
        chain.pop();
        chain
    };
    [half(&mut points.iter()), half(&mut points.iter().rev())].concat()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_hull_is_made_of_the_points_and_leaves_none_outside(
            points in prop::collection::vec((-20i8..20, -20i8..20), 2..40),
        ) {
            let points: Vec<_> = points.into_iter().map(|(x, y)| Vec2::new(x.into(), y.into())).collect();
            let corners = hull(points.clone());
            prop_assert!(!corners.is_empty() && corners.iter().all(|corner| points.contains(corner)));
            for (a, b) in corners.iter().zip(corners.iter().cycle().skip(1)) {
                prop_assert!(points.iter().all(|point| (*b - *a).perp_dot(*point - *a) >= 0.0));
            }
        }
    }
}
