//! Calls whose results the engine tells nobody else of: timers, tweens, what `move_and_collide` met, and packs.

use std::collections::HashMap;

use super::accesses::{Access, Script};
use super::{Adapter, Edit, OUTSIDE, wrap, wrap_keeping_type};

pub(super) const NAMES: [&str; 4] = ["create_timer", "create_tween", "move_and_collide", "load_resource_pack"];
const BODIES: [&str; 4] = ["CharacterBody", "RigidBody", "StaticBody", "AnimatableBody"];

/// What each `class_name` extends.
#[derive(Clone, Default)]
pub(super) struct Bodies(HashMap<String, String>);

impl Bodies {
    pub(super) fn learn(&mut self, script: &Script) {
        if let Some((name, base)) = word_after(script, "class_name").zip(base_of(script)) {
            self.0.insert(name.into(), base.into());
        }
    }

    /// `2d` or `3d`, if every `self` in the script is certainly such a body. The result's type rests on it.
    fn space_of(&self, script: &Script) -> Option<&'static str> {
        let bases = std::iter::successors(base_of(script), |class| self.0.get(*class).map(String::as_str));
        let class = bases.take(self.0.len() + 1).last().filter(|_| word_after(script, "class").is_none())?;
        let is_body = |suffix: &str| class.strip_suffix(suffix).is_some_and(|stem| BODIES.contains(&stem));
        [("2D", "2d"), ("3D", "3d")].into_iter().find(|(suffix, _)| is_body(suffix)).map(|(_, space)| space)
    }
}

impl Adapter {
    pub(super) fn watching(&self, access: &Access, script: &Script) -> Option<Vec<Edit>> {
        if access.receiver == Some("ProjectSettings") && access.name.text == "load_resource_pack" {
            return access.arguments.is_some().then(|| wrap(&access.whole, format!("{OUTSIDE}.mounted("), ")".into()));
        }
        let name = Some(access.name.text).filter(|name| !self.own_functions.contains(*name))?;
        let opening = match (access.receiver, name, access.arguments.as_deref()?) {
            (Some(tree), "create_timer", _) if tree.ends_with("get_tree()") || tree.ends_with("tree") => {
                "timer(".into()
            }
            (_, "create_tween", []) => "tween(".into(),
            // With more arguments it may be only a test.
            (None | Some("self"), "move_and_collide", [_]) => format!("met_{}(self, ", self.bodies.space_of(script)?),
            _ => return None,
        };
        Some(wrap_keeping_type(access, script, format!("{OUTSIDE}.{opening}")))
    }
}

/// Not a class inside another.
fn base_of<'a>(script: &Script<'a>) -> Option<&'a str> {
    let mut words = script.tokens.iter().map(|token| token.text).skip_while(|word| *word != "extends").skip(1);
    words.next().filter(|_| words.next() != Some("."))
}

fn word_after<'a>(script: &Script<'a>, keyword: &str) -> Option<&'a str> {
    script.declared().find(|(by, _)| *by == keyword).map(|(_, name)| name)
}
