//! What a clip says about itself.

use serde::Deserialize;

/// The row of the table `clip`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Info {
    pub(crate) format_version: i32,
    pub clip_id: String,
    pub name: String,
    pub scene: String,
    pub godot_version: String,
    pub tick_rate: i32,
    pub seed: Option<i64>,
    pub first_frame: i32,
    pub last_frame: i32,
    pub reason: String,
    pub tier: String,
    pub game_id: String,
    pub dimensions: i32,
    pub args: Vec<String>,
    pub headless: bool,
    pub fixed_step: bool,
    pub screen_width: f32,
    pub screen_height: f32,
    pub fps: Option<u32>,
    pub window_width: Option<u32>,
    pub window_height: Option<u32>,
    pub code: Option<String>,
    pub saved_data: Option<String>,
    pub(crate) reseeds_from_global: Option<bool>,
    pub scripts_adapted: Option<bool>,
    pub replay_doubts: Option<Vec<String>>,
    pub replay_difference: Option<String>,
    pub(crate) definitions: Option<String>,
}
