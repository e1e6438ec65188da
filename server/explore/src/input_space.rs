//! What there is to press, from the input map and from what the scripts read.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use theatre_schema::{Error, Observation, Result, did_you_mean};
use theatre_text::gdscript::{Kind, tokens};

use crate::route::{Control, Held};

const KEYS: [&str; 12] =
    ["SPACE", "ENTER", "ESCAPE", "TAB", "BACKSPACE", "DELETE", "SHIFT", "CTRL", "LEFT", "RIGHT", "UP", "DOWN"];
const CLICK_WORDS: [&str; 2] = ["InputEventMouseButton", "is_mouse_button_pressed"];

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct InputSpace {
    pub(crate) controls: Vec<Control>,
    pub(crate) clicks_anywhere: bool,
    pub(crate) moves_mouse: bool,
    pub(crate) viewport: [i32; 2],
    pub(crate) tick_rate: u32,
    /// How many controls there was no room for.
    pub(crate) left_out: usize,
}

impl InputSpace {
    /// `briefing` is a game's first sighting, and `code` the text of its scripts. Actions that are `given` are all.
    pub fn of<'a>(
        first_observation: &Observation,
        code: impl IntoIterator<Item = &'a str>,
        given: &[String],
    ) -> Result<Self> {
        let known = &first_observation.actions;
        if let Some(unknown) = given.iter().find(|action| !known.contains(action)) {
            let hint = did_you_mean(unknown, known.iter().map(String::as_str));
            return Err(Error::invalid(format!("There is no input action `{unknown}`."))
                .suggest(hint.unwrap_or("`project` lists the input map.".into())));
        }
        let code = code.into_iter().filter(|_| given.is_empty()).flat_map(tokens);
        let words = code.filter(|token| matches!(token.kind, Kind::Word | Kind::String));
        let words: BTreeSet<_> = words.map(|token| token.text.trim_matches(['"', '\''])).collect();
        // Every project has the engine's own, and few use them.
        let is_wanted = |action: &&String| match given {
            [] => !action.starts_with("ui_") || words.contains(action.as_str()),
            _ => given.contains(action),
        };
        let is_key = |name: &&str| {
            name.len() == 1 || KEYS.contains(name) || name.strip_prefix('F').is_some_and(|it| it.parse::<u8>().is_ok())
        };
        let keys = words.iter().filter_map(|word| word.strip_prefix("KEY_")).filter(is_key);
        let keys = keys.map(|name| Control::Key(name[..1].to_owned() + &name[1..].to_lowercase()));
        let mut controls: Vec<_> = known.iter().filter(is_wanted).cloned().map(Control::Action).chain(keys).collect();
        let left_out = controls.drain(controls.len().min(Held::BITS as usize)..).count();
        let asks_where = words.iter().any(|word| word.ends_with("mouse_position"));
        Ok(Self {
            controls,
            clicks_anywhere: asks_where || CLICK_WORDS.iter().any(|word| words.contains(word)),
            moves_mouse: words.contains("InputEventMouseMotion"),
            viewport: [0, 1].map(|axis| first_observation.viewport.get(axis).map_or(1, |size| *size as i32).max(1)),
            tick_rate: first_observation.tick_rate,
            left_out,
        })
    }

    pub(crate) fn ticks(&self, seconds: f32) -> u32 {
        ((seconds * self.tick_rate as f32).round() as u32).max(2)
    }

    pub(crate) fn seconds(&self, ticks: i32) -> f32 {
        ticks as f32 / self.tick_rate as f32
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_takes_the_projects_actions_and_whatever_else_the_scripts_read() {
        let first_observation =
            Observation { actions: ["ui_up", "ui_cut", "jump"].map(Into::into).into(), ..Observation::default() };
        let code = "Input.is_action_pressed(&\"ui_up\") # \"ui_cut\"\nmatch k: KEY_SPACE, KEY_F2, KEY_MASK_ALT, KEY_W";
        let names = |given: &[String]| {
            let controls =
                InputSpace::of(&first_observation, [code], given).map_err(|error| error.suggestion)?.controls;
            Ok::<_, String>(controls.iter().map(Control::name).collect::<Vec<_>>().join(" "))
        };
        assert_eq!(names(&[]), Ok("ui_up jump F2 Space W".into()));
        assert_eq!(names(&["ui_cut".into()]), Ok("ui_cut".into()));
        assert_eq!(names(&["jmp".into()]), Err("Did you mean `jump`?".into()));
    }
}
