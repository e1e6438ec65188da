//! Turns a scene's meshes into the items of a GridMap.

use godot::classes::{CollisionShape3D, Mesh, MeshInstance3D, MeshLibrary, NavigationRegion3D, StaticBody3D};
use godot::prelude::*;
use theatre_engine::value::res_path;
use theatre_schema::{Error, ExportMeshLibraryRequest, ExportMeshLibraryResult, Result};

use crate::transaction::Transaction;
use crate::tree::{self, children_of};

pub(super) fn export(
    transaction: &mut Transaction,
    request: &ExportMeshLibraryRequest,
) -> Result<ExportMeshLibraryResult> {
    let root = transaction.read_scene(&request.scene_path)?;
    let nodes: Vec<Gd<MeshInstance3D>> = match request.items.as_slice() {
        [] => children_of(&root).collect(),
        names => names.iter().map(|name| tree::cast(tree::find(&root, name)?)).collect::<Result<_>>()?,
    };
    if nodes.is_empty() {
        return Err(
            Error::invalid("The scene's root has no MeshInstance3D children.").suggest("Name others in `items`.")
        );
    }
    // Grid maps know items by number, so a library that exists keeps its numbers.
    let path = res_path(&request.output_path)?;
    if !transaction.has_file(&path) {
        transaction.save_new(&path, &MeshLibrary::new_gd(), false)?;
    }
    let mut library = transaction.edit_as::<MeshLibrary>(&path)?;
    for node in &nodes {
        let name = node.get_name().to_string();
        let mut id = library.find_item_by_name(&name);
        if id < 0 {
            id = library.get_last_unused_item_id();
            library.create_item(id);
            library.set_item_name(id, &name);
        }
        library.set_item_mesh(
            id,
            &mesh_with_overrides(node).ok_or_else(|| Error::invalid(format!("{name} has no mesh.")))?,
        );
        let mut shapes = VarArray::new();
        for body in children_of::<StaticBody3D>(node.upcast_ref()) {
            for shape in children_of::<CollisionShape3D>(body.upcast_ref()).filter(|shape| !shape.is_disabled()) {
                if let Some(resource) = shape.get_shape() {
                    shapes.push(&resource.to_variant());
                    shapes.push(&(body.get_transform() * shape.get_transform()).to_variant());
                }
            }
        }
        library.set_item_shapes(id, &shapes);
        if let Some(region) = children_of::<NavigationRegion3D>(node.upcast_ref()).next() {
            library.set_item_navigation_mesh(id, region.get_navigation_mesh().as_ref());
            library.set_item_navigation_mesh_transform(id, region.get_transform());
        }
    }
    Ok(ExportMeshLibraryResult { path, items_exported: nodes.len() as u32, changes: None })
}

/// The node's mesh, with the node's material overrides applied.
fn mesh_with_overrides(node: &Gd<MeshInstance3D>) -> Option<Gd<Mesh>> {
    let shared = node.get_mesh()?;
    let material =
        |surface| Some((surface, node.get_material_override().or(node.get_surface_override_material(surface))?));
    let overrides: Vec<_> = (0..shared.get_surface_count()).filter_map(material).collect();
    let mut mesh = if overrides.is_empty() { shared } else { shared.duplicate_resource() };
    for (surface, material) in overrides {
        mesh.surface_set_material(surface, &material);
    }
    Some(mesh)
}
