//! The solid and the walkable parts of a level that have no collision shape node.

use godot::classes::{GridMap, NavigationRegion2D, NavigationRegion3D, Node3D, Shape3D, TileMapLayer};
use godot::prelude::*;
use rustc_hash::FxHashMap;
use theatre_schema::engine::TerrainSurveyingHandler;
use theatre_schema::terrain::Patch;
use theatre_schema::{Result, Terrain, TerrainRequest};

use super::Observer;
use crate::paths::{descendants, resolve, scene_file};

const MOST_PATCHES: usize = 40_000;

impl TerrainSurveyingHandler for Observer<'_> {
    fn read_terrain(&mut self, request: TerrainRequest) -> Result<Terrain> {
        let mut patches = Vec::new();
        let space = if request.dimensions == 3 { "Node3D" } else { "Node2D" };
        for node in descendants(&resolve("/root")?).into_iter().filter(|node| node.is_class(space)) {
            if let Ok(layer) = node.clone().try_cast() {
                tiles(&layer, &mut patches);
            } else if let Ok(grid) = node.clone().try_cast() {
                cells(&grid, &mut patches);
            } else if node.is_class("CSGShape3D") && node.get("use_collision").booleanize() {
                let bounds = node.clone().call("get_aabb", &[]).to();
                patches.push(solid(node.cast::<Node3D>().get_global_transform(), bounds));
            } else {
                patches.extend(walkable(node).unwrap_or_default());
            }
        }
        let cut = patches.len() > MOST_PATCHES;
        patches.truncate(MOST_PATCHES);
        Ok(Terrain { patches, cut, scene: scene_file() })
    }
}

fn tiles(layer: &Gd<TileMapLayer>, patches: &mut Vec<Patch>) {
    let Some(set) = layer.get_tile_set().filter(|_| layer.is_enabled() && layer.is_collision_enabled()) else { return };
    let to_world = layer.get_global_transform();
    for cell in layer.get_used_cells().iter_shared() {
        if patches.len() > MOST_PATCHES {
            return;
        }
        let Some(tile) = layer.get_cell_tile_data(cell) else { continue };
        let sign = |flipped: bool| if flipped { -1.0 } else { 1.0 };
        let mirror = Vector2::new(sign(layer.is_cell_flipped_h(cell)), sign(layer.is_cell_flipped_v(cell)));
        let (transposed, centre) = (layer.is_cell_transposed(cell), layer.map_to_local(cell));
        let place = |point: &Vector2| {
            to_world * (centre + mirror * if transposed { Vector2::new(point.y, point.x) } else { *point })
        };
        for physics in 0..set.get_physics_layers_count() {
            for index in 0..tile.get_collision_polygons_count(physics) {
                patches.push(flat(tile.get_collision_polygon_points(physics, index).as_slice().iter().map(place)));
            }
        }
    }
}

fn cells(grid: &Gd<GridMap>, patches: &mut Vec<Patch>) {
    let Some(library) = grid.get_mesh_library() else { return };
    let mut bounds_by_item = FxHashMap::default();
    for cell in grid.get_used_cells().iter_shared().take((MOST_PATCHES + 1).saturating_sub(patches.len())) {
        let item = grid.get_cell_item(cell);
        let bounds: &Vec<_> = bounds_by_item.entry(item).or_insert_with(|| {
            let is_known = library.get_item_list().contains(item);
            let listed: Vec<_> =
                if is_known { library.get_item_shapes(item).iter_shared().collect() } else { Vec::new() };
            let bounded = |pair: &[Variant]| {
                let mesh = pair[0].try_to::<Gd<Shape3D>>().ok()?.get_debug_mesh()?;
                Some((pair[1].try_to::<Transform3D>().ok()?, mesh.get_aabb()))
            };
            listed.chunks_exact(2).filter_map(bounded).collect()
        });
        let basis = grid.get_cell_item_basis(cell) * grid.get_cell_scale();
        let to_world = grid.get_global_transform() * Transform3D::new(basis, grid.map_to_local(cell));
        patches.extend(bounds.iter().map(|(offset, bounds)| solid(to_world * *offset, *bounds)));
    }
}

fn walkable(node: Gd<Node>) -> Option<Vec<Patch>> {
    let (mut mesh, corners): (Gd<Object>, Vec<Vector3>) = match node.try_cast::<NavigationRegion3D>() {
        Ok(region) => {
            let (mesh, to_world) =
                (region.get_navigation_mesh().filter(|_| region.is_enabled())?, region.get_global_transform());
            (mesh.clone().upcast(), mesh.get_vertices().as_slice().iter().map(|point| to_world * *point).collect())
        }
        Err(other) => {
            let region = other.try_cast::<NavigationRegion2D>().ok().filter(|region| region.is_enabled())?;
            let (mesh, to_world) = (region.get_navigation_polygon()?, region.get_global_transform());
            let placed = mesh.get_vertices().to_vec().into_iter().map(|point| to_world * point);
            (mesh.upcast(), placed.map(|point| Vector3::new(point.x, point.y, 0.0)).collect())
        }
    };
    let count: i64 = mesh.call("get_polygon_count", &[]).to();
    let patch = |index: i64| {
        let indices: PackedInt32Array = mesh.call("get_polygon", &[index.to_variant()]).to();
        let points =
            indices.as_slice().iter().filter_map(|at| corners.get(*at as usize)).flat_map(|point| point.to_array());
        Patch { points: points.collect(), walkable: true }
    };
    Some((0..count.min(MOST_PATCHES as i64)).map(patch).collect())
}

fn flat(points: impl Iterator<Item = Vector2>) -> Patch {
    Patch { points: points.flat_map(|point| [point.x, point.y, 0.0]).collect(), walkable: false }
}

fn solid(to_world: Transform3D, bounds: Aabb) -> Patch {
    let corner = |bits: u8| Vector3::from_array([1, 2, 4].map(|bit| f32::from(bits & bit != 0)));
    let corners = (0..8).map(|bits| to_world * (bounds.position + bounds.size * corner(bits)));
    Patch { points: corners.flat_map(|corner| corner.to_array()).collect(), walkable: false }
}
