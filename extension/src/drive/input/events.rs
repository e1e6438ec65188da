//! Input events, from the names that an agent gives them.

use godot::classes::{
    InputEvent, InputEventAction, InputEventJoypadButton, InputEventJoypadMotion, InputEventKey, InputEventScreenDrag,
    InputEventScreenTouch, InputMap, ProjectSettings,
};
use godot::global::{JoyAxis, JoyButton, Key, MouseButton};
use godot::obj::{EngineBitfield, EngineEnum};
use godot::prelude::*;
pub(super) use theatre_engine::keys::name_of;
use theatre_engine::keys::{constant, key_event, key_press};
use theatre_schema::{Error, PointerButton, Result, did_you_mean};

use super::{Injection, Intent};

/// Only the engine's own actions have a default value to revert to.
pub(crate) fn is_built_in_action(name: &str) -> bool {
    !ProjectSettings::singleton().property_get_revert(&format!("input/{name}")).is_nil()
}

/// Presses a key or button that is bound to the action, because shortcuts and many scripts ignore an
/// `InputEventAction`. Of several bindings, it picks the one that triggers the fewest other actions.
pub(crate) fn action(name: &str, strength: f64) -> Result<Injection> {
    let mut map = InputMap::singleton();
    let actions = map.get_actions();
    if !map.has_action(name) {
        let names: Vec<_> = actions.iter_shared().map(|action| action.to_string()).collect();
        let custom: Vec<_> =
            names.iter().map(String::as_str).filter(|name| !is_built_in_action(name)).take(30).collect();
        let hint = did_you_mean(name, names.iter().map(String::as_str)).map_or(String::new(), |hint| hint + " ");
        let custom = if custom.is_empty() { "none".into() } else { custom.join(", ") };
        return Err(Error::invalid(format!("There is no input action `{name}`."))
            .suggest(format!("{hint}The project's own: {custom}.")));
    }
    let side_effects = |event: &Gd<InputEvent>| {
        let matched = actions.iter_shared().filter(|action| event.is_action(action));
        (matched.filter(|action| !is_built_in_action(&action.to_string())).count(), !event.is_class("InputEventKey"))
    };
    let bindings = map.action_get_events(name);
    let presses = bindings.iter_shared().filter_map(to_press_event).filter(|press| press.is_action(name));
    let event = presses.min_by_key(side_effects).filter(|_| strength == 1.0).unwrap_or_else(|| {
        let mut event = InputEventAction::new_gd();
        event.set_action(name);
        event.set_strength(strength as f32);
        event.set_pressed(true);
        event.upcast()
    });
    Ok(Injection { event, intent: Some(Intent::Action(name.into())) })
}

fn to_press_event(binding: Gd<InputEvent>) -> Option<Gd<InputEvent>> {
    let mut press = match binding.clone().try_cast::<InputEventKey>() {
        Ok(key) => {
            let codes = [key.get_keycode(), key.get_physical_keycode(), key.get_key_label()];
            let code = codes.into_iter().find(|code| *code != Key::NONE)?;
            let mut press = key_event(code.ord() | key.get_modifiers_mask().ord() as i32);
            press.set_location(key.get_location());
            press.upcast::<InputEvent>()
        }
        Err(other) => joy_button_event(other.try_cast::<InputEventJoypadButton>().ok()?.get_button_index()).upcast(),
    };
    // A new event starts with the same device as a real one. For a key that is 0 before Godot 4.7, and 16 since.
    if binding.get_device() > 0 {
        press.set_device(binding.get_device());
    }
    Some(press)
}

pub(crate) fn key(name: &str) -> Result<Injection> {
    key_press(name).map(Injection::of)
}

pub(super) fn typed(character: char) -> Injection {
    let mut event = match character {
        '\n' => key_event(Key::ENTER.ord()),
        '\t' => key_event(Key::TAB.ord()),
        _ => {
            let mut event = key_event(if character.is_ascii() { character.to_ascii_uppercase() as i32 } else { 0 });
            event.set_unicode(character.into());
            event
        }
    };
    event.set_shift_pressed(character.is_ascii_uppercase());
    Injection { event: event.upcast(), intent: Some(Intent::Text(character)) }
}

pub(crate) fn mouse_button(button: PointerButton) -> MouseButton {
    MouseButton::from_ord(button as i32)
}

pub(super) fn joy_button(name: &str) -> Result<Injection> {
    Ok(Injection::of(joy_button_event(numbered(name, "JOY_BUTTON_", "gamepad button", JoyButton::MAX)?)))
}

fn joy_button_event(button: JoyButton) -> Gd<InputEventJoypadButton> {
    let mut event = InputEventJoypadButton::new_gd();
    event.set_button_index(button);
    event.set_pressed(true);
    event
}

pub(super) fn joy_axis(name: &str, value: f64) -> Result<Injection> {
    let mut event = InputEventJoypadMotion::new_gd();
    event.set_axis(numbered(name, "JOY_AXIS_", "gamepad axis", JoyAxis::MAX)?);
    event.set_axis_value(value as f32);
    Ok(Injection::of(event))
}

pub(super) fn touch(finger: i32, position: Vector2, pressed: bool) -> Injection {
    let mut event = InputEventScreenTouch::new_gd();
    event.set_index(finger);
    event.set_position(position);
    event.set_pressed(pressed);
    Injection::of(event)
}

pub(super) fn drag(finger: i32, from: Vector2, to: Vector2) -> Injection {
    let mut event = InputEventScreenDrag::new_gd();
    event.set_index(finger);
    event.set_position(to);
    event.set_relative(to - from);
    event.set_screen_relative(to - from);
    Injection::of(event)
}

fn numbered<T: EngineEnum + 'static>(name: &str, prefix: &str, what: &str, end: T) -> Result<T> {
    let number = name.trim().parse().ok().filter(|number| (0..end.ord()).contains(number));
    number.and_then(T::try_from_ord).map_or_else(|| constant(name, prefix, what), Ok)
}

/// Whether the event leaves a button pressed or an axis tilted.
pub(super) fn is_active(event: &Gd<InputEvent>) -> bool {
    event.clone().try_cast::<InputEventJoypadMotion>().map_or(event.is_pressed(), |tilt| tilt.get_axis_value() != 0.0)
}

pub(super) fn released(event: &Gd<InputEvent>) -> Gd<InputEvent> {
    let mut release = event.duplicate_resource();
    // An event ignores the properties that its class lacks.
    release.set("pressed", &false.to_variant());
    release.set("echo", &false.to_variant());
    release.set("axis_value", &0.0.to_variant());
    release
}
