//! Lists by class the engine's properties and signals that are recorded. In a class name, `?` stands for 2 or 3, and a
//! space separates alternatives. A value that depends on real time, such as whether a sound is playing, must not be a
//! property here, because no replay would then match its clip.

use godot::classes::TileSet;
use godot::prelude::*;
use theatre_engine::value::class_chain;
use theatre_schema::EventKind::{self, AreaEnter, AreaExit, Collision, CollisionEnd, Signal};

use self::Access::{Computed, Method, Name, Named, Parameters, Playhead, Polygon, Resource, Shape, Text};
use crate::raw::ResourceKind::{self, Material, Mesh, Shape2D, Shape3D, Stream, Texture};
use crate::raw::Returns::{self, Bool, Color, Float, Int, MouseFilter, ProcessMode, Vector2, Vector3};

#[derive(Clone, Copy)]
pub(super) enum Access {
    Method(&'static str, Returns),
    Resource(&'static str, ResourceKind),
    /// A getter that returns a `StringName`, and the first version of Godot in which it does.
    Name(&'static str, &'static str),
    /// A getter that returns a `String`.
    Text(&'static str),
    /// An animation's position, while it plays.
    Playhead,
    /// Reading the property by name, which costs ten times as much as a getter.
    Named,
    /// A function that computes the value. It is slower still, so only rare classes use one.
    Computed(fn(Gd<Node>) -> Variant),
    Shape(ResourceKind),
    Polygon,
    /// All the parameters of an AnimationTree.
    Parameters,
}

pub(super) const AUDIO: &str = "AudioStreamPlayer AudioStreamPlayer?D";

/// Whether each of a script's callbacks is switched on: the callback, the name, and the engine's getter.
pub(super) const SWITCHES: [[&str; 3]; 5] = [
    ["_process", "processing", "is_processing"],
    ["_physics_process", "physics_processing", "is_physics_processing"],
    ["_input", "processing_input", "is_processing_input"],
    ["_unhandled_input", "processing_unhandled_input", "is_processing_unhandled_input"],
    ["_unhandled_key_input", "processing_unhandled_key_input", "is_processing_unhandled_key_input"],
];

pub(super) const PROPERTIES: &[(&str, &str, Access)] = &[
    ("Node", "process_mode", Method("get_process_mode", ProcessMode)),
    ("CollisionObject?D", "collision_layer", Method("get_collision_layer", Int)),
    ("CollisionObject?D", "collision_mask", Method("get_collision_mask", Int)),
    ("CharacterBody?D", "on_floor", Method("is_on_floor", Bool)),
    ("CharacterBody?D", "on_wall", Method("is_on_wall", Bool)),
    ("CharacterBody?D", "on_ceiling", Method("is_on_ceiling", Bool)),
    ("RigidBody?D", "sleeping", Method("is_sleeping", Bool)),
    ("RigidBody?D", "freeze", Method("is_freeze_enabled", Bool)),
    ("RigidBody?D", "continuous_cd", Named),
    ("RigidBody?D", "contact_monitor", Method("is_contact_monitor_enabled", Bool)),
    ("RigidBody?D", "max_contacts_reported", Method("get_max_contacts_reported", Int)),
    ("Area?D", "monitoring", Method("is_monitoring", Bool)),
    ("Area?D", "monitorable", Method("is_monitorable", Bool)),
    ("CollisionShape?D", "disabled", Method("is_disabled", Bool)),
    ("CollisionShape2D", "shape", Shape(Shape2D)),
    ("CollisionShape3D", "shape", Shape(Shape3D)),
    ("CollisionShape2D", "one_way_collision", Method("is_one_way_collision_enabled", Bool)),
    ("CollisionPolygon?D", "disabled", Method("is_disabled", Bool)),
    ("CollisionPolygon?D", "shape", Polygon),
    ("RayCast?D", "enabled", Method("is_enabled", Bool)),
    ("RayCast?D", "colliding", Method("is_colliding", Bool)),
    ("RayCast?D", "collider", Computed(|mut ray| ray.call("get_collider", &[]))),
    ("RayCast?D", "collision_mask", Method("get_collision_mask", Int)),
    ("ShapeCast?D", "enabled", Method("is_enabled", Bool)),
    ("ShapeCast?D", "colliding", Method("is_colliding", Bool)),
    ("ShapeCast?D", "collider", Computed(first_collider)),
    ("ShapeCast?D", "collision_mask", Method("get_collision_mask", Int)),
    ("TileMapLayer", "collision_enabled", Method("is_collision_enabled", Bool)),
    ("TileMapLayer", "collision_layer", Computed(tile_layers)),
    ("GridMap", "collision_layer", Method("get_collision_layer", Int)),
    ("AnimationMixer", "active", Method("is_active", Bool)),
    ("AnimationPlayer", "current_animation", Name("get_current_animation", "4.6")),
    ("AnimationPlayer", "current_animation_position", Playhead),
    ("AnimationPlayer", "speed_scale", Method("get_speed_scale", Float)),
    ("AnimationTree", "parameters", Parameters),
    ("AnimatedSprite?D", "frame", Method("get_frame", Int)),
    ("AnimatedSprite?D", "speed_scale", Method("get_speed_scale", Float)),
    ("GPUParticles?D", "emitting", Method("is_emitting", Bool)),
    ("CPUParticles?D", "emitting", Method("is_emitting", Bool)),
    (AUDIO, "stream", Resource("get_stream", Stream)),
    (AUDIO, "volume_db", Method("get_volume_db", Float)),
    (AUDIO, "bus", Name("get_bus", "4.5")),
    ("AudioStreamPlayer?D", "max_distance", Method("get_max_distance", Float)),
    ("Sprite2D AnimatedSprite2D TextureRect ColorRect", "material", Resource("get_material", Material)),
    ("MeshInstance3D", "material_override", Resource("get_material_override", Material)),
    ("AnimatedSprite?D", "animation", Name("get_animation", "4.5")),
    ("AnimatedSprite?D", "playing", Method("is_playing", Bool)),
    ("Timer", "time_left", Method("get_time_left", Float)),
    ("Timer", "paused", Method("is_paused", Bool)),
    ("CanvasItem", "modulate", Method("get_modulate", Color)),
    ("Sprite?D", "texture", Resource("get_texture", Texture)),
    ("MeshInstance3D", "mesh", Resource("get_mesh", Mesh)),
    ("GeometryInstance3D", "layers", Method("get_layer_mask", Int)),
    ("Camera3D", "cull_mask", Method("get_cull_mask", Int)),
    ("Control", "size", Method("get_size", Vector2)),
    ("Control", "mouse_filter", Method("get_mouse_filter", MouseFilter)),
    ("Label", "text", Text("get_text")),
    ("Label3D", "text", Text("get_text")),
    ("RichTextLabel", "text", Text("get_text")),
    ("LineEdit", "text", Text("get_text")),
    ("Button", "text", Text("get_text")),
    ("BaseButton", "disabled", Method("is_disabled", Bool)),
    ("BaseButton", "button_pressed", Method("is_pressed", Bool)),
    ("Range", "value", Method("get_value", Float)),
    ("NavigationAgent2D", "target_position", Method("get_target_position", Vector2)),
    ("NavigationAgent3D", "target_position", Method("get_target_position", Vector3)),
    ("Camera?D", "current", Method("is_current", Bool)),
    ("Camera2D", "enabled", Method("is_enabled", Bool)),
    ("Camera2D", "zoom", Method("get_zoom", Vector2)),
    ("Camera2D", "screen_center", Method("get_screen_center_position", Vector2)),
    ("Camera2D", "ignore_rotation", Method("is_ignoring_rotation", Bool)),
    ("Camera3D", "fov", Method("get_fov", Float)),
    ("Camera3D", "size", Method("get_size", Float)),
    ("Camera3D", "projection", Named),
    ("Camera3D", "keep_aspect", Named),
    ("Camera3D", "near", Method("get_near", Float)),
    ("Camera3D", "far", Method("get_far", Float)),
    ("SubViewport", "size", Named),
];

pub(super) const SIGNALS: &[(&str, &str, EventKind)] = &[
    ("Area?D", "body_entered", AreaEnter),
    ("Area?D", "body_exited", AreaExit),
    ("Area?D", "area_entered", AreaEnter),
    ("Area?D", "area_exited", AreaExit),
    ("RigidBody?D", "body_entered", Collision),
    ("RigidBody?D", "body_exited", CollisionEnd),
    ("Timer", "timeout", Signal),
    ("AnimationMixer", "animation_started", Signal),
    ("AnimationMixer", "animation_finished", Signal),
    ("AnimatedSprite?D", "animation_finished", Signal),
    ("AnimatedSprite?D", "animation_changed", Signal),
    ("NavigationAgent?D", "target_reached", Signal),
    ("NavigationAgent?D", "navigation_finished", Signal),
    ("VisibleOnScreenNotifier?D", "screen_entered", Signal),
    ("VisibleOnScreenNotifier?D", "screen_exited", Signal),
    ("BaseButton", "pressed", Signal),
    ("BaseButton", "toggled", Signal),
    ("Slider", "value_changed", Signal),
    ("SpinBox", "value_changed", Signal),
    ("LineEdit", "text_submitted", Signal),
    ("OptionButton", "item_selected", Signal),
    ("ItemList", "item_selected", Signal),
    ("TabBar", "tab_changed", Signal),
    ("TabContainer", "tab_changed", Signal),
    ("PopupMenu", "id_pressed", Signal),
    ("AcceptDialog", "confirmed", Signal),
    ("AcceptDialog", "canceled", Signal),
];

/// The getters of a body's own velocity. The first row that fits its class is used.
pub(super) const VELOCITIES: &[(&str, &str)] =
    &[("CharacterBody?D", "get_velocity"), ("RigidBody?D", "get_linear_velocity")];

pub(super) fn applies(classes: &str, ancestry: &[String]) -> bool {
    classes.split(' ').any(|class| ["2", "3"].iter().any(|digit| ancestry.contains(&class.replace('?', digit))))
}

/// Reads a value that clips record under `name` although the node has no such property, such as `on_floor`.
pub(crate) fn read_pseudo_property(node: &Gd<Node>, name: &str) -> Option<Variant> {
    let call = |getter: &str| node.clone().call(getter, &[]);
    if let Some([.., getter]) = SWITCHES.iter().find(|[_, switch, _]| *switch == name) {
        return Some(call(getter));
    }
    let classes = || class_chain(&StringName::from(&node.get_class()));
    match PROPERTIES.iter().find(|(class, property, _)| *property == name && applies(class, &classes()))?.2 {
        Method(getter, _) => Some(call(getter)),
        Computed(compute) => Some(compute(node.clone())),
        _ => None,
    }
}

fn first_collider(mut cast: Gd<Node>) -> Variant {
    let has_one = cast.call("get_collision_count", &[]).booleanize();
    if has_one { cast.call("get_collider", &[0.to_variant()]) } else { Variant::nil() }
}

/// Gives the union of the collision layers that a tile map's tiles can be on.
pub(crate) fn tile_layers(map: Gd<Node>) -> Variant {
    let Ok(tiles) = map.get("tile_set").try_to::<Gd<TileSet>>() else { return 0.to_variant() };
    let layers = (0..tiles.get_physics_layers_count()).map(|index| tiles.get_physics_layer_collision_layer(index));
    layers.fold(0, |all, layer| all | layer).to_variant()
}
