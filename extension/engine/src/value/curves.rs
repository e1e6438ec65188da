//! The points of a Curve. The engine sorts them after each change and adds new ones at the front, so a value that
//! is given for one point lands on another. Their stored list is changed here, which keeps each at its index.

use godot::classes::Curve;
use godot::prelude::*;
use theatre_schema::{Error, Result};

const DATA: &str = "_data";
/// A point is its position, two tangents and two tangent modes.
const ITEMS_PER_POINT: usize = 5;

fn index_of(path: &str) -> Option<usize> {
    path.strip_prefix("point_")?.split_once("/position")?.0.parse().ok()
}

/// Whether `path` leads to the position of a point.
pub(super) fn is_position(object: &Gd<Object>, path: &str) -> bool {
    object.is_class("Curve") && index_of(path).is_some()
}

/// Sets a position, a part of one, or a greater count of points. False for any other property.
pub(super) fn set(object: &Gd<Object>, path: &str, value: &Variant) -> bool {
    let Ok(mut curve) = object.clone().try_cast::<Curve>() else { return false };
    let (count, mut data) = (curve.get_point_count(), curve.get(DATA).to::<VarArray>());
    if let Some(index) = index_of(path) {
        let old = curve.get_point_position(index as i32);
        let position = match path.split_once(':').map(|(_, part)| part) {
            None => value.to(),
            Some("x") => Vector2 { x: value.to(), ..old },
            Some(_) => Vector2 { y: value.to(), ..old },
        };
        data.set(index * ITEMS_PER_POINT, &position.to_variant());
        curve.set(DATA, &data.to_variant());
        // This works out the linear tangents beside the point again.
        curve.set_point_value(index as i32, position.y);
        return true;
    }
    let Some(wanted) = value.try_to::<i32>().ok().filter(|wanted| path == "point_count" && *wanted > count) else {
        return false;
    };
    let last = if count > 0 { curve.get_point_position(count - 1) } else { Vector2::new(curve.get_min_domain(), 0.0) };
    for _ in count..wanted {
        data.extend(varray![last, 0.0, 0.0, 0, 0].iter_shared());
    }
    curve.set(DATA, &data.to_variant());
    true
}

/// The engine samples a Curve on the assumption that its points are in order and inside its domain.
pub(super) fn check(object: &Gd<Object>, path: &str) -> Result<()> {
    let Ok(curve) = object.clone().try_cast::<Curve>() else { return Ok(()) };
    if index_of(path).is_none() && path != DATA {
        return Ok(());
    }
    let (least, most) = (curve.get_min_domain(), curve.get_max_domain());
    let offsets: Vec<_> = (0..curve.get_point_count()).map(|index| curve.get_point_position(index).x).collect();
    if let Some(outside) = offsets.iter().find(|offset| !(least..=most).contains(*offset)) {
        let message = format!("A point at x = {outside} is outside the Curve's domain, {least} to {most}.");
        return Err(Error::invalid(message).suggest("Set min_domain and max_domain too."));
    }
    if !offsets.is_sorted() {
        return Err(Error::invalid(format!("The Curve's points would be out of order, at x = {offsets:?}."))
            .suggest("Give every point that changes its place, from left to right."));
    }
    Ok(())
}
