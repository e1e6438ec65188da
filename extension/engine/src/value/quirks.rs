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
    // These keep whatever they are given, also under a name that is mistyped.
    let keep_anything = ["ShaderMaterial", "MissingResource"];
    let is_part_of_a_resource = name.contains('/') && object.is_class("Resource") && !is_any(object, &keep_anything);
    !name.starts_with("metadata/") && (is_any(object, &always) || is_part_of_a_resource)
}

/// What a property that is not listed yet takes.
pub(super) fn unlisted_target(object: &Gd<Object>, name: &str) -> Target {
    let is_path = object.is_class("SceneReplicationConfig") && name.ends_with("/path");
    if is_path { Target::of(VariantType::NODE_PATH) } else { Target::any() }
}

/// It names parts that other properties make.
pub(super) fn comes_last(name: &str) -> bool {
    matches!(name, "transitions" | "node_connections" | "triangles") || name.ends_with("/connections")
}

/// A plain list or dictionary of the engine's own, as opposed to a script's data.
pub(super) fn is_engines_container(name: &str, target: &Target) -> bool {
    [VariantType::ARRAY, VariantType::DICTIONARY].contains(&target.kind)
        && !target.usage.is_set(PropertyUsageFlags::SCRIPT_VARIABLE)
        && !name.starts_with("metadata/")
}

/// In its containers a path means the resource there, as a SpriteFrames' `animations` has its textures.
pub(super) fn holds_files(object: &Gd<Object>) -> bool {
    is_any(object, &["SpriteFrames", "AnimationLibrary", "AnimationMixer", "MeshLibrary"])
}

/// Its choices depend on where it is used, which it does not know by itself.
pub(super) fn has_open_choices(class: &str) -> bool {
    class.starts_with("AnimationNode") || class.starts_with("VisualShaderNode")
}

/// Null takes it away, as the inspector's revert arrow does.
pub(super) fn is_override(name: &str) -> bool {
    name.starts_with("shader_parameter/") || name.starts_with("theme_override_")
}
