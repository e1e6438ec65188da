//! Reads a node's class and engine properties.

use serde_json::Value;
use theatre_schema::Variant;
use theatre_schema::variant::Kind;

use crate::json::variant_to_json;
use crate::world::{Node, World};

/// No engine property starts with this.
const VARIABLE_PREFIX: &str = "var ";

/// Renames the script variables, so that a check cannot mistake a variable named `active` or `camera` for the engine's.
pub fn prefix_script_variables(world: &mut World) {
    for Node { kind, properties, .. } in world.nodes.values_mut() {
        for (name, _) in properties.iter_mut().filter(|(name, _)| kind.variables.iter().any(|it| **it == **name)) {
            *name = format!("{VARIABLE_PREFIX}{name}").into();
        }
    }
}

pub(super) fn variable<'n>(node: &'n Node, name: &str) -> Option<&'n Variant> {
    node.property(&format!("{VARIABLE_PREFIX}{name}"))
}

/// An engine property, or a fact from examining the node in a running game.
pub(super) fn fact(node: &Node, name: &str) -> Option<Value> {
    node.property(name).map(|value| variant_to_json(value, None))
}

/// Whether the property is known to be false.
pub(super) fn is_off(node: &Node, name: &str) -> bool {
    node.property(name).is_some_and(|value| value.kind == Some(Kind::Boolean(false)))
}

/// The value of a bit mask or an enumeration.
pub(super) fn bits(node: &Node, name: &str) -> Option<u32> {
    node.property(name)?.as_number().map(|number| number as i64 as u32)
}

/// Whether the fact `name`, which is a list of names, includes `item`.
pub(super) fn lists(node: &Node, name: &str, item: &str) -> Option<bool> {
    Some(fact(node, name)?.as_array()?.iter().any(|entry| entry == item))
}

/// Whether the node is of the 2D or the 3D class that has this stem, such as `Area`.
pub(super) fn is(node: &Node, stem: &str) -> bool {
    node.is(&format!("{stem}2D")) || node.is(&format!("{stem}3D"))
}

pub(super) fn is_area(node: &Node) -> bool {
    is(node, "Area")
}

pub(super) fn area_or_body(node: &Node) -> &'static str {
    if is_area(node) { "an area" } else { "a body" }
}

pub(super) fn is_terrain(node: &Node) -> bool {
    ["TileMapLayer", "TileMap", "GridMap", "CSGShape3D"].iter().any(|class| node.is(class))
}

pub(super) fn is_ray(node: &Node) -> bool {
    is(node, "RayCast") || is(node, "ShapeCast")
}

pub(super) fn is_shape(node: &Node) -> bool {
    is(node, "CollisionShape") || is(node, "CollisionPolygon")
}

/// Godot's collisions are one-sided: the detector's mask must include a layer of the target.
#[derive(Clone, Copy)]
pub(super) struct Pair<'w> {
    pub(super) detector: &'w Node,
    pub(super) target: &'w Node,
}
