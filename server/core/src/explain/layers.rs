//! Describes layers as the editor shows them: by number, and by the project's names for them.

use std::collections::BTreeMap;

/// The names of the layers, keyed by their settings, such as `2d_physics/layer_3`.
#[derive(Clone, Default)]
pub struct LayerNames(pub BTreeMap<String, String>);

impl LayerNames {
    /// Returns a phrase such as `layers 1 'world', 3`. `kind` is physics, render or navigation.
    pub(super) fn describe(&self, mask: u32, dimensions: i32, kind: &str) -> String {
        let named = |layer: u32| match self.0.get(&format!("{dimensions}d_{kind}/layer_{layer}")) {
            Some(name) => format!("{layer} '{name}'"),
            None => layer.to_string(),
        };
        let all = if kind == "render" { 20 } else { 32 };
        let (set, unset): (Vec<_>, Vec<_>) = (1..=all).partition(|layer| mask >> (layer - 1) & 1 == 1);
        let list = |layers: &[u32]| layers.iter().map(|layer| named(*layer)).collect::<Vec<_>>().join(", ");
        match (set.len(), unset.len()) {
            (0, _) => "no layer".into(),
            (1, _) => format!("layer {}", list(&set)),
            (_, 0) => "every layer".into(),
            (_, 1..=4) => format!("every layer but {}", list(&unset)),
            _ => format!("layers {}", list(&set)),
        }
    }
}

/// The mask with the lowest of `layers` added.
pub(super) fn including(mask: u32, layers: u32) -> u32 {
    mask | (layers & layers.wrapping_neg())
}
