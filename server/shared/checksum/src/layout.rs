//! Tells the game's state from its layout and decoration.

use theatre_schema::NodeType;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Aspect {
    State,
    /// Layout or decoration.
    Layout,
}

const PLACEMENT: &[&str] = &["position", "rotation_deg", "scale"];
const PARTICLES: &[&str] = &["CPUParticles2D", "CPUParticles3D", "GPUParticles2D", "GPUParticles3D"];
const LIGHTS: &[&str] = &["Light2D", "Light3D"];
const AUDIO_PLAYERS: &[&str] = &["AudioStreamPlayer", "AudioStreamPlayer2D", "AudioStreamPlayer3D"];

/// Engine classes, with their properties that only affect how the game looks or sounds. Everything else is state, and
/// so is a script's variable with one of these names.
pub const LAYOUT_PROPERTIES: &[(&[&str], &[&str])] = &[
    (&["Control", "Label3D"], PLACEMENT),
    (&["Control", "SubViewport"], &["size"]),
    (&["ScrollBar"], &["value"]),
    (PARTICLES, PLACEMENT),
    (PARTICLES, &["visible"]),
    (LIGHTS, PLACEMENT),
    (&["CanvasItem"], &["modulate", "self_modulate", "material"]),
    (&["GeometryInstance3D"], &["material_override", "layers"]),
    (&["Sprite2D", "Sprite3D"], &["texture"]),
    (&["AnimatedSprite2D", "AnimatedSprite3D"], &["frame"]),
    (&["MeshInstance3D"], &["mesh"]),
    (&["Camera3D"], &["cull_mask"]),
    (AUDIO_PLAYERS, &["stream", "volume_db", "bus", "max_distance"]),
];

pub(crate) fn inherits_any(node_type: &NodeType, classes: &[&str]) -> bool {
    node_type.inherits.iter().any(|class| classes.contains(&class.as_str()))
}

/// Whether an engine property or a part of the transform is layout or decoration.
pub(crate) fn is_layout(node_type: &NodeType, property: &str) -> bool {
    LAYOUT_PROPERTIES.iter().any(|(classes, names)| names.contains(&property) && inherits_any(node_type, classes))
}
