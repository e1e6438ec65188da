//! Describes a collision shape in its own space, as `class`, `min` and `max`, and as `radius`, `height` and `points`
//! where it has them. A shape with no bounds has no `min` and `max`.

use godot::classes::{Shape2D, Shape3D};
use godot::prelude::*;
use theatre_engine::value::{Limits, encode};
use theatre_schema::Variant as Value;

const MAX_POINTS: usize = 64;

pub(crate) fn describe(shape: &Variant) -> Value {
    if let Ok(shape) = shape.try_to::<Gd<Shape2D>>() {
        let bounds = Some(shape.get_rect()).filter(|_| !shape.is_class("WorldBoundaryShape2D"));
        let bounds = bounds.map(|rect| (rect.position.to_variant(), rect.end().to_variant()));
        let points = match (shape.get("a").try_to::<Vector2>(), shape.get("b").try_to()) {
            (Ok(a), Ok(b)) => PackedVector2Array::from([a, b]),
            _ => shape.get("points").try_to().unwrap_or_default(),
        };
        description(&shape, bounds, &points)
    } else if let Ok(shape) = shape.try_to::<Gd<Shape3D>>() {
        description(&shape, bounds_3d(&shape).map(corners), &PackedVector2Array::new())
    } else {
        Value::default()
    }
}

/// Describes a CollisionPolygon2D or a CollisionPolygon3D.
pub(crate) fn describe_polygon(node: &Gd<Node>) -> Value {
    let points: PackedVector2Array = node.get("polygon").try_to().unwrap_or_default();
    let depth = node.get("depth").try_to::<f32>().ok().filter(|_| node.is_class("Node3D"));
    let half = depth.unwrap_or_default() / 2.0;
    let extruded = points.as_slice().iter().flat_map(|point| [-half, half].map(|z| Vector3::new(point.x, point.y, z)));
    let flat = |corner: Vector3| Vector2::new(corner.x, corner.y).to_variant();
    match enclose(extruded) {
        None => Value::default(),
        Some(bounds) if depth.is_some() => description(node, Some(corners(bounds)), &points),
        Some((min, max)) => description(node, Some((flat(min), flat(max))), &points),
    }
}

pub(crate) fn bounds_3d(shape: &Gd<Shape3D>) -> Option<(Vector3, Vector3)> {
    let number = |name: &str| shape.get(name).try_to_relaxed::<f32>().ok();
    let cloud = |name: &str| enclose(shape.get(name).try_to::<PackedVector3Array>().ok()?.as_slice().iter().copied());
    let centred = |size: Vector3| Some((size / -2.0, size / 2.0));
    match shape.get_class().to_string().as_str() {
        "BoxShape3D" => centred(shape.get("size").to()),
        "SphereShape3D" | "CapsuleShape3D" | "CylinderShape3D" => {
            let width = number("radius")? * 2.0;
            centred(Vector3::new(width, number("height").unwrap_or(width), width))
        }
        "ConvexPolygonShape3D" => cloud("points"),
        "ConcavePolygonShape3D" => cloud("data"),
        "SeparationRayShape3D" => Some((Vector3::ZERO, Vector3::BACK * number("length")?)),
        "HeightMapShape3D" => {
            let (x, z) = ((number("map_width")? - 1.0) / 2.0, (number("map_depth")? - 1.0) / 2.0);
            let height = |method: &str| shape.clone().call(method, &[]).to::<f32>();
            Some((Vector3::new(-x, height("get_min_height"), -z), Vector3::new(x, height("get_max_height"), z)))
        }
        _ => None,
    }
}

fn enclose(points: impl Iterator<Item = Vector3>) -> Option<(Vector3, Vector3)> {
    points.map(|point| (point, point)).reduce(|(min, max), (point, _)| (min.coord_min(point), max.coord_max(point)))
}

fn corners((min, max): (Vector3, Vector3)) -> (Variant, Variant) {
    (min.to_variant(), max.to_variant())
}

fn description(source: &Object, bounds: Option<(Variant, Variant)>, points: &PackedVector2Array) -> Value {
    let mut entries = VarDictionary::new();
    entries.set("class", &source.get_class());
    if let Some((min, max)) = bounds {
        entries.set("min", &min);
        entries.set("max", &max);
    }
    for name in ["radius", "height"] {
        if let Ok(length) = source.get(name).try_to::<f64>() {
            entries.set(name, length);
        }
    }
    if (1..=MAX_POINTS).contains(&points.len()) {
        entries.set("points", points);
    }
    encode(&entries.to_variant(), Limits::FULL)
}
