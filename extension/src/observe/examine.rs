//! Reads the facts about a node that `explain` needs and that a survey leaves out.

use godot::classes::{
    BaseMaterial3D, Camera3D, CanvasItem, ClassDb, Control, MeshInstance3D, Node3D, VisualInstance3D,
};
use godot::prelude::*;
use theatre_engine::value::{Limits, encode};
use theatre_schema::engine::ExaminingHandler;
use theatre_schema::examined::Facts;
use theatre_schema::{ExamineRequest, Examined, NavigateRequest, Navigated, Property, Result, SweepRequest, Swept};

use super::{Observer, animations, by_instance_id, fact, inspect, is_2d_or_3d, screen_size, space};
use crate::capture::{shape, tile_layers};
use crate::paths;
use crate::replay::pointer;

/// Each property is read from the nodes whose engine class has it.
const PROPERTIES: [&str; 37] = [
    "visible",
    "process_mode",
    "collision_layer",
    "collision_mask",
    "collision_enabled",
    "use_collision",
    "disable_mode",
    "contact_monitor",
    "max_contacts_reported",
    "collide_with_areas",
    "collide_with_bodies",
    "input_pickable",
    "input_ray_pickable",
    "self_modulate",
    "transparency",
    "texture",
    "mesh",
    "multimesh",
    "sprite_frames",
    "layers",
    "cull_mask",
    "visibility_layer",
    "top_level",
    "clip_contents",
    "navigation_layers",
    "target_desired_distance",
    "path_desired_distance",
    "path_height_offset",
    "toggle_mode",
    "motion_mode",
    "up_direction",
    "gravity_space_override",
    "linear_damp_space_override",
    "angular_damp_space_override",
    "wind_force_magnitude",
    "audio_bus_override",
    "reverb_bus_enabled",
];

const VIEWPORT_PROPERTIES: [&str; 3] = ["canvas_cull_mask", "gui_disable_input", "physics_object_picking"];

impl ExaminingHandler for Observer<'_> {
    fn examine(&mut self, request: ExamineRequest) -> Result<Examined> {
        let examined = |id: &i64| Facts { facts: by_instance_id(*id).map(|node| examine(&node)).unwrap_or_default() };
        Ok(Examined { nodes: request.instance_ids.iter().map(examined).collect() })
    }

    fn navigate(&mut self, request: NavigateRequest) -> Result<Navigated> {
        space::navigate(&request)
    }

    fn sweep(&mut self, request: SweepRequest) -> Result<Swept> {
        space::sweep(&request)
    }
}

fn examine(node: &Gd<Node>) -> Vec<Property> {
    let class = StringName::from(&node.get_class());
    // A script's variable or getter of the same name is not read, because it is not the engine's.
    let is_builtin = |name: &&&str| !ClassDb::singleton().class_get_property_getter(&class, **name).is_empty();
    let mut facts: Vec<_> = PROPERTIES.iter().filter(is_builtin).map(|name| fact(name, node.get(*name))).collect();
    let connected: PackedStringArray =
        inspect::connections(&node.clone().upcast()).iter().map(|it| GString::from(&it.signal)).collect();
    let methods = crate::game_scripts::scripts_of(node)
        .flat_map(|script| script.get_script_method_list().iter_shared().collect::<Vec<_>>());
    let names = methods.filter_map(|method| method.get("name")).map(|name| name.stringify());
    let callbacks: PackedStringArray = names
        .filter(|name| {
            ["_draw", "_pressed", "_toggled", "_gui_input", "_input_event"].iter().any(|known| name == known)
        })
        .collect();
    facts.extend([
        fact("connected", connected),
        fact("callbacks", callbacks),
        fact("can_process", node.can_process()),
        fact("mouse_mode", pointer::mode().ord()),
    ]);
    facts.extend(
        node.get_viewport().iter().flat_map(|viewport| VIEWPORT_PROPERTIES.map(|name| fact(name, viewport.get(name)))),
    );
    let signals: PackedStringArray = node.get_signal_list().iter_shared().map(|it| it.at("name").stringify()).collect();
    facts.push(Property::new("signals", encode(&signals.to_variant(), Limits::FULL)));
    facts.extend(physics(node));
    facts.extend(animations::facts(node));
    if let Ok(item) = node.clone().try_cast::<CanvasItem>() {
        facts.extend(on_canvas(item));
    } else if let Ok(spatial) = node.clone().try_cast::<Node3D>() {
        facts.extend(in_space(&spatial));
    }
    facts
}

fn physics(node: &Gd<Node>) -> Vec<Property> {
    let is = |stem: &str| is_2d_or_3d(node, stem);
    let mut node_mut = node.clone();
    let mut facts = Vec::new();
    if is("CollisionShape") {
        facts.push(Property::new("shape", shape::describe(&node.get("shape"))));
    } else if is("CollisionPolygon") {
        facts.push(Property::new("shape", shape::describe_polygon(node)));
    } else if is("CollisionObject") {
        let owners = node_mut.call("get_shape_owners", &[]).try_to::<PackedInt32Array>().unwrap_or_default();
        let is_live = |owner: &&i32| {
            let owner = [owner.to_variant()];
            node_mut.call("shape_owner_get_shape_count", &owner).booleanize()
                && !node_mut.call("is_shape_owner_disabled", &owner).booleanize()
        };
        facts.push(fact("live_shapes", owners.as_slice().iter().filter(is_live).count() as i64));
    } else if node.is_class("TileMap") {
        facts.push(fact("collision_layer", tile_layers(node.clone())));
    }
    if is("PhysicsBody") {
        facts.push(fact("exceptions", node_mut.call("get_collision_exceptions", &[])));
    }
    facts
}

/// Gives a 2D node's facts. `bounds` and `screen` are in the coordinates of its viewport.
fn on_canvas(mut item: Gd<CanvasItem>) -> Vec<Property> {
    let local_rect = match item.clone().try_cast::<Control>() {
        Ok(control) => Some(Rect2::new(Vector2::ZERO, control.get_size())),
        Err(_) if item.is_class("Sprite2D") => item.call("get_rect", &[]).try_to().ok(),
        Err(_) => None,
    };
    let is_root = item.get_viewport().map(Gd::upcast) == paths::root();
    let placed = item.get_global_transform_with_canvas();
    let mut facts = vec![
        fact("screen", if is_root { screen_size() } else { item.get_viewport_rect().size }),
        fact("screen_position", placed.origin),
    ];
    facts.extend(local_rect.map(|rect| fact("bounds", placed * rect)));
    if let Ok(control) = item.try_cast::<Control>() {
        facts.push(fact("mouse_filter", control.get_mouse_filter_with_override().ord()));
    }
    facts
}

/// `bounds` and the planes of the `frustum` are in the world's coordinates.
fn in_space(node: &Gd<Node3D>) -> Vec<Property> {
    let camera = node.get_viewport().and_then(|viewport| viewport.get_camera_3d());
    let mut facts = vec![fact("camera", camera.clone().map_or(Variant::nil(), |camera| camera.to_variant()))];
    facts.extend(camera.iter().flat_map(|camera| seen_through(camera, node.get_global_position())));
    if let Ok(visual) = node.clone().try_cast::<VisualInstance3D>() {
        facts.push(fact("bounds", node.get_global_transform() * visual.get_aabb()));
    }
    if let Some((mesh, instance)) =
        node.clone().try_cast::<MeshInstance3D>().ok().and_then(|it| Some((it.get_mesh()?, it)))
    {
        let alpha = |surface: i32| {
            let material = instance.get_active_material(surface)?.try_cast::<BaseMaterial3D>().ok()?;
            (material.get_transparency().ord() != 0).then(|| material.get_albedo().a)
        };
        let alphas = (0..mesh.get_surface_count()).map(|surface| alpha(surface).unwrap_or(1.0));
        facts.extend(alphas.reduce(f32::max).map(|most| fact("albedo_alpha", most)));
    }
    facts
}

fn seen_through(camera: &Gd<Camera3D>, point: Vector3) -> Vec<Property> {
    let mut facts = vec![fact("camera_cull_mask", camera.get_cull_mask()), fact("frustum", camera.get_frustum())];
    if camera.is_position_in_frustum(point) {
        facts.push(fact("screen_position", camera.unproject_position(point)));
    }
    facts
}
