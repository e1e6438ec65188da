//! Terrains: which tiles fit beside which, and painting by that.

use godot::classes::tile_set::{CellNeighbor as Neighbour, TerrainMode};
use godot::classes::{TileMapLayer, TileSet, TileSetAtlasSource};
use godot::prelude::*;
use theatre_engine::value::within;
use theatre_schema::{
    Error, Result, TerrainMatch, TerrainPatch, TerrainTiles, TilemapPaintTerrainRequest, did_you_mean,
};

use super::cells::{Block, flat};

const ERASER: i32 = -1;
/// The engine's search for a tile takes about a millisecond for each cell.
const MOST_PAINTED: u32 = 20_000;
const NEIGHBOURS: [(&str, Neighbour, [i32; 2]); 8] = [
    ("left", Neighbour::LEFT_SIDE, [-1, 0]),
    ("right", Neighbour::RIGHT_SIDE, [1, 0]),
    ("top", Neighbour::TOP_SIDE, [0, -1]),
    ("bottom", Neighbour::BOTTOM_SIDE, [0, 1]),
    ("top_left", Neighbour::TOP_LEFT_CORNER, [-1, -1]),
    ("top_right", Neighbour::TOP_RIGHT_CORNER, [1, -1]),
    ("bottom_left", Neighbour::BOTTOM_LEFT_CORNER, [-1, 1]),
    ("bottom_right", Neighbour::BOTTOM_RIGHT_CORNER, [1, 1]),
];

pub(super) fn define(
    set: &mut Gd<TileSet>,
    atlas: &Gd<TileSetAtlasSource>,
    terrains: &[TerrainTiles],
    mode: TerrainMatch,
) -> Result<()> {
    if terrains.is_empty() {
        return match mode {
            TerrainMatch::Sides => Ok(()),
            _ => Err(Error::invalid("`terrain_mode` needs `terrains`.")),
        };
    }
    let mode = match mode {
        TerrainMatch::Sides => TerrainMode::SIDES,
        TerrainMatch::Corners => TerrainMode::CORNERS,
        TerrainMatch::CornersAndSides => TerrainMode::CORNERS_AND_SIDES,
    };
    set.add_terrain_set();
    set.set_terrain_set_mode(0, mode);
    for (TerrainTiles { name, tiles }, index) in terrains.iter().zip(0..) {
        if tiles.is_empty() || names(set, 0).contains(name) {
            return Err(Error::invalid(format!("`{name}`: each terrain needs a name of its own, and tiles.")));
        }
        set.add_terrain(0);
        set.set_terrain_name(0, index, name);
        for (place, patch) in tiles.iter().enumerate() {
            define_patch(atlas, index, patch).map_err(within(format!("terrains[{index}].tiles[{place}]")))?;
        }
    }
    Ok(())
}

fn define_patch(atlas: &Gd<TileSetAtlasSource>, terrain: i32, patch: &TerrainPatch) -> Result<()> {
    let directions = NEIGHBOURS.map(|(name, ..)| name);
    if let Some(unknown) = patch.joins.iter().find(|name| !directions.contains(&name.as_str())) {
        return Err(
            Error::invalid(format!("`{unknown}` is no direction.")).suggest(format!("Give {}.", directions.join(", ")))
        );
    }
    let block = Block::new("coords", &patch.coords, &patch.size, 2)?;
    let is_joined = |cell: [i32; 3]| {
        let beyond = [0, 1].map(|axis| {
            i32::from(cell[axis] >= block.start[axis] + block.size[axis]) - i32::from(cell[axis] < block.start[axis])
        });
        beyond == [0, 0]
            || NEIGHBOURS.iter().any(|(name, _, step)| *step == beyond && patch.joins.iter().any(|it| it == name))
    };
    for cell @ [x, y, _] in block.fill(&mut 0)? {
        let tile = if atlas.has_tile(flat(cell)) { atlas.get_tile_data(flat(cell), 0) } else { None };
        let mut tile =
            tile.ok_or_else(|| Error::invalid(format!("The sheet has no tile [{x}, {y}], or it is blank.")))?;
        if tile.get_terrain_set() == 0 {
            return Err(Error::invalid(format!("The tile [{x}, {y}] is in two patches.")));
        }
        tile.set_terrain_set(0);
        tile.set_terrain(terrain);
        for (_, bit, [right, down]) in NEIGHBOURS {
            if tile.is_valid_terrain_peering_bit(bit) && is_joined([x + right, y + down, 0]) {
                tile.set_terrain_peering_bit(bit, terrain);
            }
        }
    }
    Ok(())
}

fn names(set: &Gd<TileSet>, terrain_set: i32) -> Vec<String> {
    (0..set.get_terrains_count(terrain_set)).map(|index| set.get_terrain_name(terrain_set, index).to_string()).collect()
}

/// Returns the count of cells, and how many of them got no tile.
pub(super) fn paint(
    layer: &mut Gd<TileMapLayer>,
    set: &Gd<TileSet>,
    request: &TilemapPaintTerrainRequest,
) -> Result<(u32, usize)> {
    let terrain_set = i32::try_from(request.terrain_set).ok().filter(|index| *index < set.get_terrain_sets_count());
    let terrain_set = terrain_set.ok_or_else(|| {
        Error::invalid(format!("The tile set has no terrain set {}.", request.terrain_set))
            .suggest("tileset_create defines one with `terrains`.")
    })?;
    let (known, typed) = (names(set, terrain_set), request.terrain.trim());
    let by_index = || typed.parse().ok().filter(|index| (ERASER..known.len() as i32).contains(index));
    let terrain =
        known.iter().position(|name| name == typed).map(|index| index as i32).or_else(by_index).ok_or_else(|| {
            let hint = did_you_mean(typed, known.iter().map(String::as_str));
            Error::invalid(format!("There is no terrain `{typed}`."))
                .suggest(hint.unwrap_or(format!("There are {}.", known.join(", "))))
        })?;
    let (mut cells, mut count) = (Array::<Vector2i>::new(), 0);
    for (index, area) in request.cells.iter().enumerate() {
        let block = Block::new("coords", &area.coords, &area.size, 2).and_then(|block| block.fill(&mut count));
        cells.extend(block.map_err(within(format!("cells[{index}]")))?.map(flat));
    }
    if !(1..=MOST_PAINTED).contains(&count) {
        return Err(Error::invalid(format!("One operation paints 1 to {MOST_PAINTED} cells of terrain.")));
    }
    // An edge is matched only if empty terrains are not ignored.
    layer.set_cells_terrain_connect_ex(&cells, terrain_set, terrain).ignore_empty_terrains(false).done();
    layer.update_internals();
    let is_missed =
        |cell: &Vector2i| layer.get_cell_tile_data(*cell).map_or(ERASER, |tile| tile.get_terrain()) != terrain;
    Ok((count, cells.iter_shared().filter(is_missed).count()))
}
