//! What the engine says of its nodes. Nothing here changes the game.

mod animations;
mod cells;
mod examine;
mod inspect;
mod moved_bodies;
mod resources;
mod space;
mod survey;
mod terrain;
mod tree;
mod ui;

use godot::classes::Script;
use godot::prelude::*;
use theatre_engine::value::{Limits, encode};
use theatre_schema::Property;

pub(crate) use self::survey::designed_screen_size;
use self::survey::screen_size;
use crate::capture::Capture;
use crate::paths::groups_of;

/// Handles the rpcs that only look.
pub(crate) struct Observer<'a> {
    pub(crate) capture: &'a Capture,
}

/// Its script, and then those that it extends.
fn scripts_of(node: &Gd<Node>) -> impl Iterator<Item = Gd<Script>> + use<> {
    std::iter::successors(node.get_script(), |script| script.get_base_script())
}

fn fact(name: &str, value: impl ToGodot) -> Property {
    Property::new(name, encode(&value.to_variant(), Limits::BRIEF))
}

/// Those of the properties that the object has, and that are not null or empty text.
fn facts(object: &Gd<Object>, names: &[&str]) -> Vec<Property> {
    let is_blank = |value: &Variant| value.is_nil() || value.get_type() == VariantType::OBJECT && !value.booleanize();
    let read = names.iter().map(|name| (name, object.get(*name)));
    let read = read.filter(|(_, value)| !is_blank(value) && !value.stringify().is_empty());
    read.map(|(name, value)| fact(name, value)).collect()
}

fn by_instance_id(id: i64) -> Option<Gd<Node>> {
    Gd::<Node>::try_from_instance_id(InstanceId::try_from_i64(id)?).ok().filter(|node| node.is_inside_tree())
}
