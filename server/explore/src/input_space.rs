//! The inputs that the explorer may use, taken from the input map and from what the scripts read.

use serde::{Deserialize, Serialize};
use theatre_schema::{Error, Observation, Result, did_you_mean};

use crate::project_facts::ProjectFacts;
use crate::route::{Control, Held};

/// Besides these, the explorer presses only letters, digits and function keys.
const KEYS: [&str; 12] =
    ["SPACE", "ENTER", "ESCAPE", "TAB", "BACKSPACE", "DELETE", "SHIFT", "CTRL", "LEFT", "RIGHT", "UP", "DOWN"];

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct InputSpace {
    pub controls: Vec<Control>,
    pub(crate) clicks_anywhere: bool,
    pub(crate) moves_mouse: bool,
    pub(crate) viewport: [i32; 2],
    pub(crate) tick_rate: u32,
    /// The number of controls that did not fit into a `Held`.
    pub(crate) left_out: usize,
}

impl InputSpace {
    /// `first` is a game's first observation. If the user has `given` actions, the explorer uses no other input.
    pub fn of(first: &Observation, facts: &ProjectFacts, given: &[String]) -> Result<Self> {
        let known = &first.actions;
        if let Some(unknown) = given.iter().find(|action| !known.contains(action)) {
            let hint = did_you_mean(unknown, known.iter().map(String::as_str));
            return Err(Error::invalid(format!("There is no input action `{unknown}`."))
                .suggest(hint.unwrap_or("`project` lists the input map.".into())));
        }
        let facts = if given.is_empty() { facts } else { &ProjectFacts::default() };
        // Every project has the engine's built-in actions, but few games use them.
        let is_wanted = |action: &&String| match given {
            [] => !first.built_in_actions.contains(action) || facts.strings.contains(*action),
            _ => given.contains(action),
        };
        let is_key = |name: &&str| {
            name.len() == 1 || KEYS.contains(name) || name.strip_prefix('F').is_some_and(|it| it.parse::<u8>().is_ok())
        };
        let keys = facts.keys.iter().map(String::as_str).filter(is_key);
        let keys = keys.map(|name| Control::Key(name[..1].to_owned() + &name[1..].to_lowercase()));
        let mut controls: Vec<_> = known.iter().filter(is_wanted).cloned().map(Control::Action).chain(keys).collect();
        let left_out = controls.drain(controls.len().min(Held::BITS as usize)..).count();
        Ok(Self {
            controls,
            clicks_anywhere: facts.reads_clicks,
            moves_mouse: facts.reads_mouse_motion,
            viewport: [0, 1].map(|axis| first.viewport.get(axis).map_or(1, |size| *size as i32).max(1)),
            tick_rate: first.tick_rate,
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
        let (actions, built_in_actions) =
            (["ui_up", "ui_cut", "jump"].map(Into::into), ["ui_up", "ui_cut"].map(Into::into));
        let first = Observation {
            actions: actions.into(),
            built_in_actions: built_in_actions.into(),
            ..Observation::default()
        };
        let code = "func f(k):\n\tInput.is_action_pressed(&\"ui_up\") # \"ui_cut\"\n\tmatch k:\n\t\tKEY_SPACE, KEY_F2, KEY_MASK_ALT, KEY_W: pass\n";
        let names = |given: &[String]| {
            let controls = InputSpace::of(&first, &ProjectFacts::of_scripts(&[("a.gd", code)]), given)
                .map_err(|error| error.suggestion)?
                .controls;
            Ok::<_, String>(controls.iter().map(Control::name).collect::<Vec<_>>().join(" "))
        };
        assert_eq!(names(&[]), Ok("ui_up jump F2 Space W".into()));
        assert_eq!(names(&["ui_cut".into()]), Ok("ui_cut".into()));
        assert_eq!(names(&["jmp".into()]), Err("Did you mean `jump`?".into()));
    }

    #[test]
    fn the_mouse_is_used_only_if_a_script_reads_it() {
        let mouse = |body: &str| {
            let facts = ProjectFacts::of_scripts(&[("a.gd", &format!("extends Node2D\nfunc f(event):\n\t{body}\n"))]);
            let space = InputSpace::of(&Observation::default(), &facts, &[]).unwrap();
            [space.clicks_anywhere, space.moves_mouse]
        };
        assert_eq!(mouse("return event is InputEventMouseButton"), [true, false]);
        assert_eq!(mouse("return get_global_mouse_position()"), [true, false]);
        assert_eq!(mouse("return event as InputEventMouseMotion"), [false, true]);
        assert_eq!(mouse("var last_mouse_position = 'InputEventMouseMotion'"), [false, false]);
    }
}
