//! The events of an input action, from their names.

use godot::classes::{
    InputEvent, InputEventJoypadButton, InputEventJoypadMotion, InputEventKey, InputEventMouseButton,
};
use godot::global::Key;
use godot::prelude::*;
use theatre_engine::keys::{constant, key_press};
use theatre_engine::value::{Target, decode_plain};
use theatre_schema::variant::Kind;
use theatre_schema::{Error, Result, Variant as Value};

const ALL_DEVICES: i32 = -1;

pub(super) fn event(value: &Value) -> Result<Gd<InputEvent>> {
    let name = match &value.kind {
        Some(Kind::Text(name)) if !name.trim_start().starts_with('{') => name.trim().to_owned(),
        Some(Kind::Integer(digit)) => digit.to_string(),
        _ => {
            let event = decode_plain(value, &Target::object("InputEvent"))?;
            return event.try_to().map_err(|_| Error::invalid("null is not an input."));
        }
    };
    let lower = name.to_lowercase();
    let mut event: Gd<InputEvent> = match lower.split_once(':') {
        Some(("mouse", button)) => {
            let mut event = InputEventMouseButton::new_gd();
            event.set_button_index(constant(button, "MOUSE_BUTTON_", "mouse button")?);
            event.upcast()
        }
        Some(("joy", button)) => {
            let mut event = InputEventJoypadButton::new_gd();
            event.set_button_index(constant(button, "JOY_BUTTON_", "joypad button")?);
            event.upcast()
        }
        Some(("axis", axis)) => {
            let mut event = InputEventJoypadMotion::new_gd();
            event.set_axis(constant(axis.trim_end_matches(['+', '-']), "JOY_AXIS_", "joypad axis")?);
            event.set_axis_value(if axis.ends_with('-') { -1.0 } else { 1.0 });
            event.upcast()
        }
        _ => key(&name)?.upcast(),
    };
    event.set_device(ALL_DEVICES);
    Ok(event)
}

/// The event has only a physical keycode, as the editor's own bindings do.
fn key(name: &str) -> Result<Gd<InputEventKey>> {
    let mut event = key_press(name)?;
    event.set_pressed(false);
    event.set_keycode(Key::NONE);
    event.set_key_label(Key::NONE);
    Ok(event)
}
