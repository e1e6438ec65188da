//! Where the engine's classes differ from what their property lists say.

use godot::prelude::*;
use godot::register::info::PropertyUsageFlags;

use super::Target;

fn is_any(object: &Gd<Object>, classes: &[&str]) -> bool {
    classes.iter().any(|class| object.is_class(*class))
}

/// Whether an object may take a property that it lists only once it is set, such as a theme's `Button/colors/x`.
pub(super) fn may_be_unlisted(object: &Gd<Object>, name: &str) -> bool {
    let always = ["Theme", "TileSet", "TileSetSource", "MeshLibrary", "AnimationMixer", "AnimationNode", "Skeleton3D"];
    // These classes keep whatever they are given, even under a mistyped name.
    let keep_anything = ["ShaderMaterial", "MissingResource"];
    let is_part_of_a_resource = name.contains('/') && object.is_class("Resource") && !is_any(object, &keep_anything);
    !name.starts_with("metadata/") && (is_any(object, &always) || is_part_of_a_resource)
}

/// What a property that is not listed yet takes.
pub(super) fn unlisted_target(object: &Gd<Object>, name: &str) -> Target {
    let is_path = object.is_class("SceneReplicationConfig") && name.ends_with("/path");
    if is_path { Target::of(VariantType::NODE_PATH) } else { Target::any() }
}

/// Whether the property refers to parts that other properties create, and so has to be set after them.
pub(super) fn comes_last(name: &str) -> bool {
    matches!(name, "transitions" | "node_connections" | "triangles") || name.ends_with("/connections")
}

/// A plain list or dictionary of the engine's own, as opposed to a script's data.
pub(super) fn is_engine_container(name: &str, target: &Target) -> bool {
    [VariantType::ARRAY, VariantType::DICTIONARY].contains(&target.kind)
        && !target.usage.is_set(PropertyUsageFlags::SCRIPT_VARIABLE)
        && !name.starts_with("metadata/")
}

/// Whether a path in the object's containers means that resource, as in a SpriteFrames' `animations`.
pub(super) fn holds_files(object: &Gd<Object>) -> bool {
    is_any(object, &["SpriteFrames", "AnimationLibrary", "AnimationMixer", "MeshLibrary"])
}

/// Whether the class's choices depend on where it is used, so that its hints do not list them all.
pub(super) fn has_open_choices(class: &str) -> bool {
    class.starts_with("AnimationNode") || class.starts_with("VisualShaderNode")
}

/// Whether null removes the property, as the inspector's revert arrow does.
pub(super) fn is_override(name: &str) -> bool {
    name.starts_with("shader_parameter/") || name.starts_with("theme_override_")
}
