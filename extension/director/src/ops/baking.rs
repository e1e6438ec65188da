//! Bakes a navigation region's mesh, from a copy of its scene.

use godot::classes::packed_scene::GenEditState;
use godot::classes::{
    CollisionShape3D, GridMap, NavigationMesh, NavigationMeshSourceGeometryData2D, NavigationMeshSourceGeometryData3D,
    NavigationPolygon, NavigationServer2D, NavigationServer3D, Shape3D, StaticBody3D,
};
use godot::prelude::*;
use theatre_schema::{Error, Result};

use crate::draft::Scene;
use crate::log::Mark;
use crate::staging::Staged;
use crate::transaction::Transaction;
use crate::{scratch, tree, watchdog};

const HOW_IN_2D: &str = "Give it the walkable area first: node_set_properties with {\"navigation_polygon\": {\"type\": \
    \"NavigationPolygon\", \"outlines\": [[[0,0],[640,0],[640,360],[0,360]]]}}. Colliders below the region are cut out.";
const HOW_IN_3D: &str = "Put the floor below the region, or name a group in its mesh's `geometry_source_group_name` and \
    set `geometry_source_geometry_mode`. The floor has to be wider than twice `agent_radius`.";

impl Transaction {
    /// Returns the number of polygons in the baked mesh.
    pub(super) fn bake(&mut self, root: &Gd<Node>, region: &Gd<Node>) -> Result<u32> {
        let (property, blank, how): (_, Gd<Resource>, _) = if region.is_class("NavigationRegion3D") {
            ("navigation_mesh", NavigationMesh::new_gd().upcast(), HOW_IN_3D)
        } else if region.is_class("NavigationRegion2D") {
            ("navigation_polygon", NavigationPolygon::new_gd().upcast(), HOW_IN_2D)
        } else {
            let message = format!("{} is a {}, not a navigation region.", region.get_name(), region.get_class());
            return Err(
                Error::invalid(message).suggest("Add a NavigationRegion2D or a NavigationRegion3D with node_add.")
            );
        };
        let existing = region.get(property).try_to::<Gd<Resource>>().ok();
        let (mut baked, mark) =
            (existing.as_ref().map_or(blank, |existing| existing.duplicate_resource()), Mark::now());
        let staged = Staged::new(Scene::instantiate(&scratch::pack(root)?, GenEditState::DISABLED)?, true);
        tree::descendants(staged.root()).into_iter().filter_map(|node| node.try_cast().ok()).for_each(add_colliders);
        // Baking a large level is slow, so it gets the time limit of a scan.
        watchdog::set_scanning(true);
        bake_navigation_mesh(&baked, &tree::find(staged.root(), &tree::path_of(root, region))?);
        watchdog::set_scanning(false);
        drop(staged);
        let polygons = baked.call("get_polygon_count", &[]).to();
        if polygons == 0 {
            return Err(mark.explain(Error::invalid("The bake found nowhere to walk.")).suggest(how));
        }
        let Some(mut mesh) = existing else {
            self.touch(region);
            region.clone().set(property, &baked.to_variant());
            return Ok(polygons);
        };
        match self.other_file_of(&mesh).filter(|_| !mesh.is_built_in()) {
            Some(file) => mesh = self.edit_as(&file)?,
            None => self.touch_own(&mesh.clone().upcast())?,
        }
        ["vertices", "polygons"].into_iter().for_each(|name| mesh.set(name, &baked.get(name)));
        mesh.emit_changed();
        Ok(polygons)
    }
}

fn bake_navigation_mesh(mesh: &Gd<Resource>, region: &Gd<Node>) {
    if let Ok(mesh) = mesh.clone().try_cast::<NavigationMesh>() {
        let (mut server, geometry) = (NavigationServer3D::singleton(), NavigationMeshSourceGeometryData3D::new_gd());
        server.parse_source_geometry_data(&mesh, &geometry, region);
        mesh.clone().clear();
        server.bake_from_source_geometry_data(&mesh, &geometry);
    } else if let Ok(mesh) = mesh.clone().try_cast::<NavigationPolygon>() {
        let (mut server, geometry) = (NavigationServer2D::singleton(), NavigationMeshSourceGeometryData2D::new_gd());
        server.parse_source_geometry_data(&mesh, &geometry, region);
        mesh.clone().clear();
        server.bake_from_source_geometry_data(&mesh, &geometry);
    }
}

/// A GridMap builds its own colliders only at the end of a frame, which is too late for the bake.
fn add_colliders(mut grid: Gd<GridMap>) {
    let Some(library) = grid.get_mesh_library() else { return };
    let (mut body, items) = (StaticBody3D::new_alloc(), library.get_item_list());
    body.set_collision_layer(grid.get_collision_layer());
    for cell in grid.get_used_cells().iter_shared().filter(|cell| items.contains(grid.get_cell_item(*cell))) {
        let place = Transform3D::new(grid.get_cell_item_basis(cell) * grid.get_cell_scale(), grid.map_to_local(cell));
        for pair in Vec::from_iter(library.get_item_shapes(grid.get_cell_item(cell)).iter_shared()).chunks_exact(2) {
            let mut collider = CollisionShape3D::new_alloc();
            collider.set_shape(pair[0].try_to::<Gd<Shape3D>>().ok().as_ref());
            collider.set_transform(place * pair[1].try_to::<Transform3D>().unwrap_or_default());
            body.add_child(&collider);
        }
    }
    grid.get_groups().iter_shared().for_each(|group| body.add_to_group(&group));
    grid.add_child(&body);
}
