//! Builds the `resources` section of `spatial_inspect`: the meshes, shapes and other assets at and below a node.

use godot::classes::{GeometryInstance3D, MeshInstance3D, Resource, ShaderMaterial};
use godot::prelude::*;
use theatre_engine::value::entry_name;
use theatre_schema::inspection::Resources;
use theatre_schema::{Property, Variant as Value};

use super::{fact, facts, is_2d_or_3d};
use crate::paths::{descendants, path_of};

const MOST_NODES: usize = 500;
const SHAPE_MEASURES: [&str; 9] = ["size", "radius", "height", "length", "a", "b", "normal", "distance", "plane"];
const MATERIAL_FACTS: [&str; 7] =
    ["albedo_color", "albedo_texture", "metallic", "roughness", "transparency", "emission_enabled", "shader"];

pub(super) fn describe(top: &Gd<Node>) -> Resources {
    let nodes = descendants(top);
    let mut found = Resources::default();
    if nodes.len() > MOST_NODES {
        found.note = format!("Of {} nodes, the first {MOST_NODES}. Inspect a child for the rest.", nodes.len());
    }
    for node in nodes.iter().take(MOST_NODES) {
        let mut object = node.clone().upcast::<Object>();
        let class = node.get_class().to_string();
        let is = |stem: &str| is_2d_or_3d(node, stem);
        let entry = |parts: Vec<Property>| Value::map([fact("node", path_of(node))].into_iter().chain(parts));
        if is("MeshInstance") {
            let mesh = resource(node, "mesh");
            let mut parts = mesh.as_ref().map_or(vec![fact("type", Variant::nil())], identity);
            parts.extend(mesh.map(|mut mesh| fact("surfaces", mesh.call("get_surface_count", &[]))));
            if node.is_class("MeshInstance3D") {
                parts.push(fact("size", object.call("get_aabb", &[]).to::<Aabb>().size));
            }
            found.meshes.push(entry(parts));
        } else if is("CollisionShape") {
            let measured = |shape: Gd<Resource>| [identity(&shape), facts(&shape.upcast(), &SHAPE_MEASURES)].concat();
            let shape = resource(node, "shape").map_or(vec![fact("type", Variant::nil())], measured);
            found.collision_shapes.push(entry([shape, facts(&object, &["disabled"])].concat()));
        } else if is("CollisionPolygon") {
            let parts = [vec![fact("type", class)], facts(&object, &["polygon", "depth", "disabled"])];
            found.collision_shapes.push(entry(parts.concat()));
        } else if node.is_class("AnimationPlayer") {
            let mut parts = facts(&object, &["current_animation", "speed_scale"]);
            parts.push(fact("playing", object.call("is_playing", &[])));
            // The engine logs an error if the position is read with no animation.
            if object.get("current_animation").booleanize() {
                parts.extend(facts(&object, &["current_animation_position", "current_animation_length"]));
            }
            parts.push(fact("animations", object.call("get_animation_list", &[])));
            found.animation_players.push(entry(parts));
        } else if is("Sprite") || is("AnimatedSprite") {
            let names = ["texture", "sprite_frames", "animation", "frame", "flip_h", "flip_v", "modulate", "visible"];
            found.sprites.push(entry(facts(&object, &names)));
        } else if is("NavigationAgent") {
            // Asking whether it has finished or can arrive would make it look for a path.
            let mut parts = facts(&object, &["target_position", "radius", "max_speed", "avoidance_enabled"]);
            parts.push(fact("target_reached", object.call("is_target_reached", &[])));
            parts.push(fact("path", object.call("get_current_navigation_path", &[])));
            found.navigation_agents.push(entry(parts));
        } else if is("GPUParticles") || is("CPUParticles") {
            let names = ["emitting", "amount", "lifetime", "one_shot", "process_material"];
            found.particles.push(entry(facts(&object, &names)));
        }
        found.materials.extend(materials(node).iter().map(|material| entry(describe_material(material))));
    }
    found
}

fn resource(node: &Gd<Node>, property: &str) -> Option<Gd<Resource>> {
    node.get(property).try_to().ok()
}

/// Gives the resource's class, and its file unless it is built into a scene.
fn identity(resource: &Gd<Resource>) -> Vec<Property> {
    let file = Some(resource.get_path().to_string()).filter(|path| !path.is_empty() && !path.contains("::"));
    [fact("type", resource.get_class())].into_iter().chain(file.map(|file| fact("resource", file))).collect()
}

/// Gives the materials that the node is drawn with.
fn materials(node: &Gd<Node>) -> Vec<Gd<Resource>> {
    let mut found: Vec<_> = match node.clone().try_cast::<MeshInstance3D>() {
        Ok(instance) => {
            let surfaces = 0..instance.get_surface_override_material_count();
            surfaces.filter_map(|surface| instance.get_active_material(surface)).map(Gd::upcast).collect()
        }
        Err(other) => {
            let overriding = other.try_cast::<GeometryInstance3D>().ok().and_then(|it| it.get_material_override());
            overriding.map(Gd::upcast).or_else(|| resource(node, "material")).into_iter().collect()
        }
    };
    found.dedup();
    found
}

fn describe_material(material: &Gd<Resource>) -> Vec<Property> {
    let mut parts = [identity(material), facts(&material.clone().upcast(), &MATERIAL_FACTS)].concat();
    if let Ok(material) = material.clone().try_cast::<ShaderMaterial>() {
        let properties = material.get_property_list();
        let names = properties.iter_shared().map(|info| entry_name(&info));
        let parameters =
            names.filter_map(|name| Some(fact(name.strip_prefix("shader_parameter/")?, material.get(&name))));
        parts.push(Property::new("shader_parameters", Value::map(parameters)));
    }
    parts
}
