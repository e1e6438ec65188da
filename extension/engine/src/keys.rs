//! Keys and buttons by name.

use godot::classes::{InputEventKey, Os};
use godot::global::{Key, KeyModifierMask};
use godot::obj::{EngineBitfield, EngineEnum};
use godot::prelude::*;
use theatre_schema::{Error, Result, did_you_mean};

/// Takes `Space`, `KEY_SPACE` and `ctrl+s` alike.
pub fn key_press(name: &str) -> Result<Gd<InputEventKey>> {
    let name = if name == " " { "Space" } else { name.trim() };
    let (modifiers, last) = name.rsplit_once('+').filter(|(_, last)| !last.is_empty()).unwrap_or(("", name));
    let mut code = key_code(last)?.ord();
    for modifier in modifiers.split('+').filter(|modifier| !modifier.is_empty()) {
        let mask = match key_code(modifier)? {
            Key::SHIFT => KeyModifierMask::SHIFT,
            Key::CTRL => KeyModifierMask::CTRL,
            Key::ALT => KeyModifierMask::ALT,
            Key::META => KeyModifierMask::META,
            _ => {
                return Err(
                    Error::invalid(format!("`{modifier}` is no modifier.")).suggest("Use Shift, Ctrl, Alt or Meta.")
                );
            }
        };
        code |= mask.ord() as i32;
    }
    Ok(key_event(code))
}

fn key_code(name: &str) -> Result<Key> {
    let mut characters = name.trim().chars().flat_map(char::to_uppercase);
    if let (Some(only), None) = (characters.next(), characters.next()) {
        return Ok(Key::from_ord(only as i32));
    }
    constant(name, "KEY_", "key").or_else(|unknown| {
        Some(Os::singleton().find_keycode_from_string(name.trim()))
            .filter(|key| *key != Key::NONE && !name.contains('+'))
            .ok_or(unknown)
    })
}

/// The press of a key on a US keyboard, so that both logical and physical bindings match.
pub fn key_event(code_with_modifiers: i32) -> Gd<InputEventKey> {
    let has = |mask: KeyModifierMask| code_with_modifiers & mask.ord() as i32 != 0;
    let code = code_with_modifiers & KeyModifierMask::CODE_MASK.ord() as i32;
    let mut event = InputEventKey::new_gd();
    event.set_keycode(Key::from_ord(code));
    event.set_physical_keycode(Key::from_ord(code));
    event.set_key_label(Key::from_ord(code));
    event.set_shift_pressed(has(KeyModifierMask::SHIFT));
    event.set_ctrl_pressed(has(KeyModifierMask::CTRL));
    event.set_alt_pressed(has(KeyModifierMask::ALT));
    event.set_meta_pressed(has(KeyModifierMask::META));
    event.set_pressed(true);
    let is_command = has(KeyModifierMask::CTRL) || has(KeyModifierMask::ALT) || has(KeyModifierMask::META);
    // The codes of keys that type nothing lie beyond Unicode.
    if let Some(character) = char::from_u32(code as u32).filter(|_| !is_command) {
        let lower = character.to_lowercase().next().filter(|_| !has(KeyModifierMask::SHIFT));
        event.set_unicode(lower.unwrap_or(character).into());
    }
    event
}

pub fn constant<T: EngineEnum + 'static>(name: &str, prefix: &str, what: &str) -> Result<T> {
    let plain = |name: &str| name.to_uppercase().trim().trim_start_matches(prefix).replace(['_', ' '], "");
    let wanted = plain(name);
    let real = || {
        constants::<T>().filter(|(name, _)| !["NONE", "INVALID", "MAX", "SDKMAX", "SPECIAL"].contains(&&*plain(name)))
    };
    real().find(|(known, _)| plain(known) == wanted).map(|(_, value)| value).ok_or_else(|| {
        let bare = name.to_uppercase().trim_start_matches(prefix).to_owned();
        let hint = did_you_mean(&bare, real().map(|(known, _)| known.trim_start_matches(prefix)));
        Error::invalid(format!("There is no {what} `{name}`."))
            .suggest(hint.unwrap_or(format!("The names are those of Godot's {prefix} constants.")))
    })
}

fn constants<T: EngineEnum + 'static>() -> impl Iterator<Item = (&'static str, T)> {
    T::all_constants().iter().map(|constant| (constant.godot_name(), constant.value()))
}

/// The constant's name, such as `dpad_up`, or its number if it has no name.
pub fn name_of<T: EngineEnum + 'static>(value: T, prefix: &str) -> String {
    let known = constants::<T>().find(|(name, known)| known.ord() == value.ord() && !name.ends_with("MAX"));
    known.map_or(value.ord().to_string(), |(name, _)| name.trim_start_matches(prefix).to_lowercase())
}
