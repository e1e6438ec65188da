//! Integers by name: enums, flags and layers.

use godot::classes::{ClassDb, ProjectSettings};
use godot::prelude::*;
use godot::register::info::{PropertyHint as Hint, PropertyUsageFlags as Usage};
use theatre_schema::Variant as Value;
use theatre_schema::variant::Kind;

use super::numbers::integer;
use super::{Class, Target};

/// Each kind of layer, with the section of the project's settings that holds its names.
const LAYERS: [(Hint, &str); 7] = [
    (Hint::LAYERS_2D_PHYSICS, "2d_physics"),
    (Hint::LAYERS_2D_RENDER, "2d_render"),
    (Hint::LAYERS_2D_NAVIGATION, "2d_navigation"),
    (Hint::LAYERS_3D_PHYSICS, "3d_physics"),
    (Hint::LAYERS_3D_RENDER, "3d_render"),
    (Hint::LAYERS_3D_NAVIGATION, "3d_navigation"),
    (Hint::LAYERS_AVOIDANCE, "avoidance"),
];

/// The names that an integer may have, with their values.
pub fn choices(target: &Target) -> Vec<(String, i64)> {
    if ![Hint::ENUM, Hint::FLAGS].contains(&target.hint) {
        let engine = ClassDb::singleton();
        let (class, name) = target.class_name.split_once('.').unwrap_or_default();
        if !engine.class_exists(class) {
            return script_enum(&target.class_name).unwrap_or_default();
        }
        let names = engine.class_get_enum_constants(class, name).to_vec();
        let with_value = |name: String| (name.clone(), engine.class_get_integer_constant(class, &name));
        return names.into_iter().map(String::from).map(with_value).collect();
    }
    let mut next = 0;
    let choice = |(index, item): (usize, &str)| {
        let (name, stated) = item.split_once(':').unwrap_or((item, ""));
        let implied = if target.hint == Hint::FLAGS { 1 << index.min(62) } else { next };
        let value = stated.trim().parse().unwrap_or(implied);
        next = value + 1;
        (name.trim().to_owned(), value)
    };
    let all = target.hint_string.split(',').enumerate().map(choice);
    all.filter(|(name, _)| !name.is_empty()).collect()
}

/// Only an export's hint lists the names. Any other variable or argument just has the type `Script.Enum`.
fn script_enum(type_name: &str) -> Option<Vec<(String, i64)>> {
    let (class, name) = type_name.rsplit_once('.')?;
    let members = Class::find(class).ok()?.script?.get(name).try_to::<AnyDictionary>().ok()?;
    members.iter_shared().map(|(name, value)| Some((name.to_string(), value.try_to().ok()?))).collect()
}

pub(super) fn expected_form(target: &Target) -> String {
    let names: Vec<_> = choices(target).iter().map(|(name, n)| format!("{name} ({n})")).collect();
    if has_layers(target) {
        "a bit mask, or a list of layers, by their names or as 1 to 32".into()
    } else if names.is_empty() {
        "a whole number".into()
    } else {
        format!("{} {}", if is_flags(target) { "a list of" } else { "one of" }, names.join(", "))
    }
}

fn has_layers(target: &Target) -> bool {
    LAYERS.iter().any(|(hint, _)| *hint == target.hint)
}

/// The bit of each layer that the project has named. `None` unless the target is a mask of layers.
pub fn named_layers(target: &Target) -> Option<Vec<(String, i64)>> {
    let (_, folder) = LAYERS.iter().find(|(hint, _)| *hint == target.hint)?;
    let named = |bit: i64| {
        let name = ProjectSettings::singleton().get_setting(&format!("layer_names/{folder}/layer_{}", bit + 1));
        Some((name.try_to::<String>().ok().filter(|name| !name.is_empty())?, 1 << bit))
    };
    Some((0..32).filter_map(named).collect())
}

/// The target's choices. For a mask of layers they are the named layers, and then each layer as `layer 3`.
fn choices_or_layers(target: &Target) -> Vec<(String, i64)> {
    let Some(named) = named_layers(target) else { return choices(target) };
    let numbered = (0..32).map(|bit| (format!("layer {}", bit + 1), 1 << bit));
    named.into_iter().chain(numbered).collect()
}

/// The name of the value that an enum has, or those of its flags or layers, as `Fire | Water`.
pub fn value_name(target: &Target) -> Option<String> {
    let number = target.current.try_to::<i64>().ok()?;
    let choices = choices_or_layers(target);
    if let Some((name, _)) = choices.iter().find(|(_, value)| *value == number) {
        return Some(name.clone());
    }
    if number == 0 || !has_layers(target) && !is_flags(target) {
        return None;
    }
    let (mut names, mut unnamed) = (Vec::new(), number);
    for (name, bits) in &choices {
        if *bits != 0 && unnamed & bits == *bits {
            names.push((*bits, name.as_str()));
            unnamed &= !bits;
        }
    }
    names.sort();
    (unnamed == 0).then(|| names.iter().map(|(_, name)| *name).collect::<Vec<_>>().join(" | "))
}

fn is_flags(target: &Target) -> bool {
    target.hint == Hint::FLAGS || target.usage.is_set(Usage::CLASS_IS_BITFIELD)
}

pub(super) fn decode(value: &Value, target: &Target) -> Option<i64> {
    let (choices, layers) = (choices_or_layers(target), has_layers(target));
    if let Some(number) = integer(value) {
        let listed = choices.is_empty() || choices.iter().any(|(_, value)| *value == number);
        let allowed = match target.hint {
            Hint::ENUM => listed,
            _ => !layers || u32::try_from(number).is_ok(),
        };
        return allowed.then_some(number);
    }
    let parts: Vec<_> = match value.kind.as_ref()? {
        Kind::Text(text) if layers || is_flags(target) => text.split(['|', ',']).map(Value::text).collect(),
        Kind::Text(text) => return by_name(text, &choices, target),
        Kind::List(list) if layers || is_flags(target) => list.items.clone(),
        _ => return None,
    };
    let bits = |part: &Value| match (integer(part), &part.kind) {
        (Some(layer), _) if layers => (1..=32).contains(&layer).then(|| 1 << (layer - 1)),
        (None, Some(Kind::Text(name))) => by_name(name, &choices, target),
        (bits, _) => bits,
    };
    parts.iter().try_fold(0, |all, part| Some(all | bits(part)?))
}

/// Accepts the inspector's name, such as `When Paused`, or a constant, such as `Node.PROCESS_MODE_WHEN_PAUSED`.
fn by_name(typed: &str, choices: &[(String, i64)], target: &Target) -> Option<i64> {
    let plain = |name: &str| name.replace(|c: char| !c.is_alphanumeric(), "").to_lowercase();
    let constant = typed.trim().rsplit('.').next()?;
    let named = |typed: &str| choices.iter().find(|(name, _)| plain(name) == plain(typed));
    if let Some((_, value)) = named(typed).or_else(|| named(constant)) {
        return Some(*value);
    }
    let engine = ClassDb::singleton();
    let constant = constant.to_uppercase();
    if engine.class_has_integer_constant(&target.owner, &constant) {
        let value = engine.class_get_integer_constant(&target.owner, &constant);
        return choices.iter().any(|c| c.1 == value).then_some(value);
    }
    // Global constants, such as HORIZONTAL_ALIGNMENT_CENTER, end in the inspector's name.
    let words = constant.match_indices('_');
    let mut endings = words.filter_map(|(at, _)| named(&constant[at..]));
    let is_upper_case = typed == typed.to_uppercase();
    endings.next().filter(|_| is_upper_case).map(|(_, value)| *value)
}
