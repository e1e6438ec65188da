//! Reads the game's nodes for the server. Nothing here changes the game.

mod animations;
mod cells;
mod examine;
mod inspect;
mod inspect_object;
mod moved_bodies;
mod resources;
mod space;
mod survey;
mod terrain;
mod tree;
mod ui;

use godot::prelude::*;
use theatre_engine::value::Limits;
use theatre_schema::Property;

pub(crate) use self::survey::designed_screen_size;
use self::survey::screen_size;
use crate::capture::Capture;
use crate::objects::describe;
use crate::paths::{groups_of, node_in_tree};

/// Handles the rpcs that only read.
pub(crate) struct Observer<'a> {
    pub(crate) capture: &'a Capture,
}

/// Whether the node is of the class `<stem>2D` or `<stem>3D`.
fn is_2d_or_3d(node: &Gd<Node>, stem: &str) -> bool {
    node.is_class(&format!("{stem}2D")) || node.is_class(&format!("{stem}3D"))
}

fn fact(name: &str, value: impl ToGodot) -> Property {
    Property::new(name, describe(&value.to_variant(), Limits::BRIEF))
}

/// Reads the named properties, leaving out those that are missing, null or empty text.
fn facts(object: &Gd<Object>, names: &[&str]) -> Vec<Property> {
    // Turning an object into text would run its `_to_string`.
    let is_blank = |value: &Variant| match value.get_type() {
        VariantType::NIL | VariantType::OBJECT => !value.booleanize(),
        VariantType::STRING | VariantType::STRING_NAME | VariantType::NODE_PATH => value.stringify().is_empty(),
        _ => false,
    };
    let read = names.iter().map(|name| (name, object.get(*name)));
    let read = read.filter(|(_, value)| !is_blank(value));
    read.map(|(name, value)| fact(name, value)).collect()
}

fn by_instance_id(id: i64) -> Option<Gd<Node>> {
    node_in_tree(InstanceId::try_from_i64(id)?)
}
