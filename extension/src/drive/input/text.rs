//! Converts between inputs and the text form in which clips and scenarios store them.

use std::cell::RefCell;
use std::fmt::Write;

use godot::classes::{self, InputEvent};
use godot::global::{str_to_var, var_to_str};
use godot::prelude::*;
use rustc_hash::FxHashMap;
use theatre_schema::{Error, Result};

use super::{Injection, Input, SystemEvent, paste};

type Defaults = Vec<(StringName, Variant)>;

#[derive(Default)]
pub(super) struct EventFormatter {
    defaults: RefCell<FxHashMap<String, Defaults>>,
}

impl EventFormatter {
    /// Writes the event in Godot's text format, leaving out the many properties that have their default values.
    pub(super) fn format(&self, event: &Gd<InputEvent>) -> String {
        let mut text = format!("Object({},", event.get_class());
        let mut defaults = self.defaults.borrow_mut();
        for (name, default) in defaults.entry(event.get_class().into()).or_insert_with(|| defaults_of(event)).iter() {
            let value = event.get(name);
            if value != *default {
                let _ = write!(text, "\"{name}\":{},", var_to_str(&value));
            }
        }
        text + "\"script\":null)"
    }
}

pub(crate) fn parse(text: &str) -> Result<Input> {
    if let Some(pasted) = paste::parse(text) {
        return Ok(Input::Paste(pasted.into()));
    }
    let value = if text.starts_with("Object(InputEvent") { str_to_var(text) } else { Variant::nil() };
    let event = value.try_to::<Gd<InputEvent>>().map(|event| Input::Send(Injection::of(event)));
    event.ok().or_else(|| SystemEvent::parse(text).map(Input::System)).ok_or_else(|| {
        Error::invalid(format!("`{}` is not an input event.", text.chars().take(60).collect::<String>()))
            .suggest("Write it in Godot's text format, as `var_to_str` does.")
    })
}

fn defaults_of(event: &Gd<InputEvent>) -> Defaults {
    let blank = classes::ClassDb::singleton().instantiate(&StringName::from(&event.get_class())).try_to::<Gd<Object>>();
    let Ok(blank) = blank else { return Vec::new() };
    let properties = blank.get_property_list();
    let names = properties.iter_shared().map(|info| theatre_engine::value::entry_name(&info));
    let declared =
        names.filter(|name| !name.starts_with("resource_") && name != "script").map(|name| StringName::from(&name));
    declared.map(|name| (name.clone(), blank.get(&name))).collect()
}
