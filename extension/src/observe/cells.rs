//! What a tile map or grid map has at a place.

use godot::classes::{GridMap, TileMapLayer};
use godot::prelude::*;

pub(super) enum Cell {
    /// The cell has no collision shape. The text is its coordinates.
    Shapeless(String),
    OneWay,
    Other,
}

pub(super) fn at(map: &Gd<Node>, point: Vector3) -> Cell {
    let cell = match map.clone().try_cast::<TileMapLayer>().map_err(Gd::try_cast::<GridMap>) {
        Ok(tiles) => tile(&tiles, Vector2::new(point.x, point.y)),
        Err(grid) => grid.ok().and_then(|grid| item(&grid, point)),
    };
    cell.unwrap_or(Cell::Other)
}

fn tile(map: &Gd<TileMapLayer>, point: Vector2) -> Option<Cell> {
    let cell = map.local_to_map(map.to_local(point));
    let (tile, layers) = (map.get_cell_tile_data(cell)?, map.get_tile_set()?.get_physics_layers_count());
    match (0..layers).find(|layer| tile.get_collision_polygons_count(*layer) > 0) {
        None => Some(Cell::Shapeless(cell.to_string())),
        Some(layer) => tile.is_collision_polygon_one_way(layer, 0).then_some(Cell::OneWay),
    }
}

fn item(map: &Gd<GridMap>, point: Vector3) -> Option<Cell> {
    let cell = map.local_to_map(map.to_local(point));
    let (item, library) = (map.get_cell_item(cell), map.get_mesh_library()?);
    let is_shapeless = library.get_item_list().as_slice().contains(&item) && library.get_item_shapes(item).is_empty();
    is_shapeless.then(|| Cell::Shapeless(cell.to_string()))
}
