//! Compares the cells of a tile map or a grid map, so that a change is shown as cells and not as packed bytes.

use godot::prelude::*;
use rustc_hash::FxHashMap;
use theatre_schema::variant::Kind;
use theatre_schema::{Property, Variant as Value};

use crate::capture::cells;

pub(super) struct Cells {
    is_grid: bool,
    /// By position: a tile's source, atlas coordinates and alternative, or an item with its orientation last.
    all: FxHashMap<[i32; 3], [i32; 4]>,
}

impl Cells {
    /// Gives `None` unless `property` is the one that holds the node's cells.
    pub(super) fn of(node: &Gd<Node>, property: &str, value: &Variant) -> Option<Self> {
        let bytes = match property {
            "tile_map_data" if node.is_class("TileMapLayer") => value.try_to().ok()?,
            "data" if node.is_class("GridMap") => cells::stored(node),
            _ if property.ends_with("/tile_data") && node.is_class("TileMap") => {
                value.try_to::<PackedInt32Array>().ok()?.to_byte_array()
            }
            _ => return None,
        };
        let all = cells::decode(node, &bytes).into_iter().map(|([z, y, x], content)| ([x, y, z], content)).collect();
        Some(Self { is_grid: node.is_class("GridMap"), all })
    }

    pub(super) fn summary(&self) -> Value {
        Value::text(format!("<{} cells>", self.all.len()))
    }

    /// Gives the cells that differ, with their old and their new contents. An empty cell is null.
    pub(super) fn changes_since(&self, earlier: &Self) -> Option<(Value, Value)> {
        let changed = self.all.iter().filter(|(place, content)| earlier.all.get(*place) != Some(content));
        let erased = earlier.all.keys().filter(|place| !self.all.contains_key(*place));
        let mut places: Vec<_> = changed.map(|(place, _)| place).chain(erased).collect();
        places.sort();
        let shown = |cells: &Self| Value::map(places.iter().map(|place| cells.entry(place)));
        (!places.is_empty()).then(|| (shown(earlier), shown(self)))
    }

    fn entry(&self, place @ [x, y, z]: &[i32; 3]) -> Property {
        let number = |number: &i32| Value::from(Kind::Integer((*number).into()));
        let content = self.all.get(place).map(|[first, second, third, fourth]| {
            Value::map(if self.is_grid {
                vec![Property::new("item", number(first)), Property::new("orientation", number(fourth))]
            } else {
                vec![
                    Property::new("source", number(first)),
                    Property::new("atlas", Value::list([second, third].map(number))),
                    Property::new("alternative", number(fourth)),
                ]
            })
        });
        let name = if self.is_grid { format!("({x}, {y}, {z})") } else { format!("({x}, {y})") };
        Property::new(name, content.unwrap_or_default())
    }
}
