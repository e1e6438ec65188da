//! Random input for a game that the check knows nothing about.

use serde_json::{Value, json};

pub const FRAMES: u32 = 600;
const USUAL_ACTIONS: [&str; 6] = ["ui_left", "ui_right", "ui_up", "ui_down", "ui_accept", "ui_focus_next"];

/// Whether an action or a button with this name is likely to end the play.
pub fn is_way_out(name: &str) -> bool {
    ["quit", "exit", "cancel"].iter().any(|word| name.to_lowercase().contains(word))
}

/// The actions in the text of a `project.godot`, except those that would end the game, and the usual ones of a menu.
fn actions(settings: &str) -> Vec<&str> {
    let section = settings.split("\n[").find(|section| section.starts_with("input]")).unwrap_or("");
    let own = section.lines().filter_map(|line| line.trim_end().strip_suffix("={")).map(|name| name.trim_matches('"'));
    own.filter(|name| !is_way_out(name)).chain(USUAL_ACTIONS).collect()
}

/// Input for a step of `FRAMES` ticks, which is the same on every call.
pub fn random_inputs(settings: &str) -> Value {
    gestures(settings, FRAMES, &mut fastrand::Rng::with_seed(1))
}

/// Presses of the game's actions, and some clicks.
pub fn gestures(settings: &str, frames: u32, random: &mut fastrand::Rng) -> Value {
    let actions = actions(settings);
    let gesture = |index: u32| match (index * 12, index % 5) {
        (frame, 4) => {
            json!({"frame": frame, "hold": 2, "mouse_button": "left", "position": [random.u32(1..300), random.u32(1..200)]})
        }
        (frame, _) => {
            json!({"frame": frame, "hold": random.u32(1..12), "action": actions[random.usize(..actions.len())]})
        }
    };
    (1..frames / 12).map(gesture).collect()
}
