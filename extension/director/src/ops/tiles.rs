//! The `tiles` tool.

use godot::classes::{GridMap, TileMapLayer, TileSet, TileSetAtlasSource};
use godot::prelude::*;
use theatre_engine::value::{Target, decode_plain, within};
use theatre_schema::engine::DirectorTilesHandler;
use theatre_schema::{
    CellsCleared, CellsSet, Error, GridBounds, GridCell, GridmapClearRequest, GridmapGetCellsRequest,
    GridmapGetCellsResult, GridmapSetCellsRequest, Result, TileCell, TileRegion, TilemapClearRequest,
    TilemapGetCellsRequest, TilemapGetCellsResult, TilemapPaintTerrainRequest, TilemapSetCellsRequest,
    TilesetCreateRequest, TilesetCreateResult, Variant as Value,
};

use super::cells::{Block, Cell, blocks, flat, vector};
use super::sheet::Sheet;
use super::terrain;
use crate::transaction::Transaction;
use crate::tree;

const EMPTY: i32 = -1;
/// The bits of an alternative tile that flip and transpose it.
const TRANSFORM_BITS: i32 = 0x7000;

impl Transaction {
    fn edit_map<T: Inherits<Node>>(&mut self, scene: &str, node: &str) -> Result<(Gd<T>, String)> {
        let (root, node) = self.edit_node(scene, node)?;
        self.touch(&node);
        Ok((tree::cast(node.clone())?, tree::path_of(&root, &node)))
    }

    fn read_map<T: Inherits<Node>>(&mut self, scene: &str, node: &str) -> Result<Gd<T>> {
        tree::cast(tree::find(&self.read_scene(scene)?, node)?)
    }
}

impl DirectorTilesHandler for Transaction {
    fn tileset_create(&mut self, request: TilesetCreateRequest) -> Result<TilesetCreateResult> {
        let sheet = Sheet::cut(&request.texture, "tile_size", &request.tile_size)?;
        let (mut set, mut atlas, size) = (TileSet::new_gd(), TileSetAtlasSource::new_gd(), sheet.cell_size);
        set.set_tile_size(size);
        atlas.set_texture(&sheet.texture);
        atlas.set_texture_region_size(size);
        let source_id = set.add_source(&atlas);
        let all: Vec<_> = sheet.cells().filter(|cell| !sheet.is_blank(*cell)).collect();
        if all.is_empty() {
            return Err(Error::invalid(format!("{} is wholly transparent.", request.texture)));
        }
        all.iter().for_each(|tile| atlas.create_tile(*tile));
        terrain::define(&mut set, &atlas, &request.terrains, request.terrain_mode())?;
        let tiles = all.len() as u32;
        let solid = solid_tiles(request.solid.unwrap_or_default(), all).map_err(within("solid"))?;
        if !solid.is_empty() {
            set.add_physics_layer();
        }
        let corners =
            [(-0.5, -0.5), (0.5, -0.5), (0.5, 0.5), (-0.5, 0.5)].map(|(x, y)| Vector2::new(x, y) * size.to_vector2());
        for mut tile in solid.into_iter().filter_map(|tile| atlas.get_tile_data(tile, 0)) {
            tile.set_collision_polygons_count(0, 1);
            tile.set_collision_polygon_points(0, 0, &corners.into());
        }
        let path = self.save_new(&request.resource_path, &set, request.overwrite)?;
        Ok(TilesetCreateResult { path, source_id, tiles, changes: None })
    }

    fn tilemap_set_cells(&mut self, request: TilemapSetCellsRequest) -> Result<CellsSet> {
        let (mut layer, node_path) = self.edit_map::<TileMapLayer>(&request.scene_path, &request.node_path)?;
        let mut cells_set = 0;
        for (index, cell) in request.cells.iter().enumerate() {
            paint(&mut layer, cell, &mut cells_set).map_err(within(format!("cells[{index}]")))?;
        }
        // Without this update, an erased cell would still be saved.
        layer.update_internals();
        Ok(CellsSet { cells_set, node_path, changes: None })
    }

    fn tilemap_paint_terrain(&mut self, request: TilemapPaintTerrainRequest) -> Result<CellsSet> {
        let (mut layer, node_path) = self.edit_map::<TileMapLayer>(&request.scene_path, &request.node_path)?;
        let set = tile_set_of(&layer)?;
        let (cells_set, missed) = terrain::paint(&mut layer, &set, &request)?;
        if missed > 0 {
            self.notes.push(format!("The terrain has no tile that fits {missed} of the cells."));
        }
        Ok(CellsSet { cells_set: cells_set - missed as u32, node_path, changes: None })
    }

    fn tilemap_get_cells(&mut self, request: TilemapGetCellsRequest) -> Result<TilemapGetCellsResult> {
        let layer = self.read_map::<TileMapLayer>(&request.scene_path, &request.node_path)?;
        let content =
            |at| (layer.get_cell_source_id(at), layer.get_cell_atlas_coords(at), layer.get_cell_alternative_tile(at));
        let used = used_tiles(&layer, request.region)?.into_iter().map(|cell| (cell, content(flat(cell))));
        let used: Vec<_> = used.filter(|(_, (source, ..))| request.source_id.is_none_or(|id| id == *source)).collect();
        let describe = |(block, (source_id, atlas, alternative_tile)): (Block, (i32, Vector2i, i32))| TileCell {
            coords: block.start[..2].into(),
            source_id,
            atlas_coords: atlas.to_array().into(),
            alternative_tile,
            size: block.shown_size(2),
        };
        let Rect2i { position, size } = layer.get_used_rect();
        Ok(TilemapGetCellsResult {
            cell_count: used.len() as u32,
            cells: blocks(used).into_iter().map(describe).collect(),
            used_rect: Some(TileRegion { position: position.to_array().into(), size: size.to_array().into() }),
        })
    }

    fn tilemap_clear(&mut self, request: TilemapClearRequest) -> Result<CellsCleared> {
        let (mut layer, node_path) = self.edit_map::<TileMapLayer>(&request.scene_path, &request.node_path)?;
        let used = used_tiles(&layer, request.region)?;
        used.iter().for_each(|cell| layer.erase_cell(flat(*cell)));
        layer.update_internals();
        Ok(CellsCleared { cells_cleared: used.len() as u32, node_path, changes: None })
    }

    fn gridmap_set_cells(&mut self, request: GridmapSetCellsRequest) -> Result<CellsSet> {
        let (mut map, node_path) = self.edit_map::<GridMap>(&request.scene_path, &request.node_path)?;
        let mut cells_set = 0;
        for (index, cell) in request.cells.iter().enumerate() {
            build(&mut map, cell, &mut cells_set).map_err(within(format!("cells[{index}]")))?;
        }
        Ok(CellsSet { cells_set, node_path, changes: None })
    }

    fn gridmap_get_cells(&mut self, request: GridmapGetCellsRequest) -> Result<GridmapGetCellsResult> {
        let map = self.read_map::<GridMap>(&request.scene_path, &request.node_path)?;
        let content = |at| (map.get_cell_item(at), map.get_cell_item_orientation(at) as u32);
        let used =
            used_cells(&map, request.bounds)?.into_iter().map(|cell| (cell, content(Vector3i::from_array(cell))));
        let used: Vec<_> = used.filter(|(_, (item, _))| request.item.is_none_or(|wanted| wanted == *item)).collect();
        let describe = |(block, (item, orientation)): (Block, _)| GridCell {
            position: block.start.into(),
            item,
            orientation,
            size: block.shown_size(3),
        };
        let cell_count = used.len() as u32;
        Ok(GridmapGetCellsResult { cell_count, cells: blocks(used).into_iter().map(describe).collect() })
    }

    fn gridmap_clear(&mut self, request: GridmapClearRequest) -> Result<CellsCleared> {
        let (mut map, node_path) = self.edit_map::<GridMap>(&request.scene_path, &request.node_path)?;
        let used = used_cells(&map, request.bounds)?;
        used.iter().for_each(|cell| map.set_cell_item(Vector3i::from_array(*cell), EMPTY));
        Ok(CellsCleared { cells_cleared: used.len() as u32, node_path, changes: None })
    }
}

fn tile_set_of(layer: &Gd<TileMapLayer>) -> Result<Gd<TileSet>> {
    let unset = || Error::invalid("The layer has no `tile_set`.").suggest("Make one with tileset_create, and set it.");
    layer.get_tile_set().ok_or_else(unset)
}

fn solid_tiles(given: Value, all: Vec<Vector2i>) -> Result<Vec<Vector2i>> {
    if given.kind.is_none() || given == Value::text("all") {
        return Ok(all.into_iter().filter(|_| given.kind.is_some()).collect());
    }
    let list = Target::like(&Array::<Vector2i>::new().to_variant());
    let listed: Vec<_> = decode_plain(&given, &list)?.to::<Array<Vector2i>>().iter_shared().collect();
    let Some(tile) = listed.iter().find(|tile| !all.contains(tile)) else { return Ok(listed) };
    Err(Error::invalid(format!("There is no {tile}: it is blank, or past the last tile, {}.", all[all.len() - 1])))
}

fn paint(layer: &mut Gd<TileMapLayer>, cell: &TileCell, count: &mut u32) -> Result<()> {
    let (id, tile) = (cell.source_id, flat(vector("atlas_coords", &cell.atlas_coords, 2, 0)?));
    if id != EMPTY {
        let set = tile_set_of(layer)?;
        let source = if set.has_source(id) { set.get_source(id) } else { None };
        let source = source.ok_or_else(|| {
            let ids: Vec<_> = (0..set.get_source_count()).map(|index| set.get_source_id(index)).collect();
            Error::invalid(format!("The tile set has no source {id}.")).suggest(format!("Its sources are {ids:?}."))
        })?;
        if !source.has_tile(tile) {
            let tiles = (0..source.get_tiles_count().min(12)).map(|index| source.get_tile_id(index).to_array());
            let hint = format!("It has {}, such as {:?}.", source.get_tiles_count(), Vec::from_iter(tiles));
            return Err(Error::invalid(format!("Source {id} has no tile {tile}.")).suggest(hint));
        }
        if !source.has_alternative_tile(tile, cell.alternative_tile & !TRANSFORM_BITS) {
            return Err(Error::invalid(format!("The tile {tile} has no alternative {}.", cell.alternative_tile)));
        }
    }
    for at in Block::new("coords", &cell.coords, &cell.size, 2)?.fill(count)? {
        layer.set_cell_ex(flat(at)).source_id(id).atlas_coords(tile).alternative_tile(cell.alternative_tile).done();
    }
    Ok(())
}

fn build(map: &mut Gd<GridMap>, cell: &GridCell, count: &mut u32) -> Result<()> {
    if cell.item != EMPTY {
        let unset = || Error::invalid("The GridMap has no `mesh_library`.").suggest("export_mesh_library makes one.");
        let items = map.get_mesh_library().ok_or_else(unset)?.get_item_list();
        if !items.contains(cell.item) {
            let hint = format!("It has {}, such as {:?}.", items.len(), &items.as_slice()[..items.len().min(20)]);
            return Err(Error::invalid(format!("The mesh library has no item {}.", cell.item)).suggest(hint));
        }
    }
    for at in Block::new("position", &cell.position, &cell.size, 3)?.fill(count)? {
        map.set_cell_item_ex(Vector3i::from_array(at), cell.item).orientation(cell.orientation as i32).done();
    }
    Ok(())
}

fn used_tiles(layer: &Gd<TileMapLayer>, region: Option<TileRegion>) -> Result<Vec<Cell>> {
    let block = region.map(|region| Block::new("position", &region.position, &region.size, 2)).transpose()?;
    let inside = |at: &Cell| block.is_none_or(|block| block.contains(*at));
    Ok(layer.get_used_cells().iter_shared().map(|at| [at.x, at.y, 0]).filter(inside).collect())
}

/// `bounds` includes both its corners.
fn used_cells(map: &Gd<GridMap>, bounds: Option<GridBounds>) -> Result<Vec<Cell>> {
    let (min, max) = match bounds {
        Some(bounds) => (vector("min", &bounds.min, 3, 0)?, vector("max", &bounds.max, 3, 0)?),
        None => ([i32::MIN; 3], [i32::MAX; 3]),
    };
    if (0..3).any(|axis| min[axis] > max[axis]) {
        return Err(Error::invalid("`min` is above `max`."));
    }
    let inside = |at: &Cell| (0..3).all(|axis| (min[axis]..=max[axis]).contains(&at[axis]));
    Ok(map.get_used_cells().iter_shared().map(|at| at.to_array()).filter(inside).collect())
}
