//! Values that are a fixed count of numbers, from Vector2 to Projection, and colours.

use godot::global::{str_to_var, var_to_str};
use godot::prelude::*;
use theatre_schema::variant::Kind;
use theatre_schema::{Variant as Value, VariantMap};

use super::numbers::number;
use super::types::type_name;

/// Each way to name the parts in a JSON object, with the count of numbers in each part.
type Spellings = &'static [&'static [(&'static str, usize)]];

fn spellings(kind: VariantType) -> Spellings {
    use VariantType as Type;
    match kind {
        Type::VECTOR2 | Type::VECTOR2I => &[&[("x", 1), ("y", 1)]],
        Type::VECTOR3 | Type::VECTOR3I => &[&[("x", 1), ("y", 1), ("z", 1)]],
        Type::VECTOR4 | Type::VECTOR4I | Type::QUATERNION => &[&[("x", 1), ("y", 1), ("z", 1), ("w", 1)]],
        Type::COLOR => &[&[("r", 1), ("g", 1), ("b", 1), ("a", 1)], &[("r", 1), ("g", 1), ("b", 1)]],
        Type::RECT2 | Type::RECT2I => &[
            &[("position", 2), ("size", 2)],
            &[("x", 1), ("y", 1), ("width", 1), ("height", 1)],
            &[("x", 1), ("y", 1), ("w", 1), ("h", 1)],
        ],
        Type::PLANE => &[&[("normal", 3), ("d", 1)]],
        Type::AABB => &[&[("position", 3), ("size", 3)]],
        Type::TRANSFORM2D => &[&[("x", 2), ("y", 2), ("origin", 2)]],
        Type::BASIS => &[&[("rows", 9)]],
        Type::TRANSFORM3D => &[&[("basis", 9), ("origin", 3)]],
        Type::PROJECTION => &[&[("x", 4), ("y", 4), ("z", 4), ("w", 4)]],
        _ => &[],
    }
}

/// How many numbers make a value of this type, if it is a tuple.
pub(super) fn length(kind: VariantType) -> Option<usize> {
    Some(spellings(kind).first()?.iter().map(|part| part.1).sum())
}

fn is_whole(kind: VariantType) -> bool {
    use VariantType as Type;
    [Type::VECTOR2I, Type::VECTOR3I, Type::VECTOR4I, Type::RECT2I].contains(&kind)
}

pub(super) fn expected_form(kind: VariantType) -> String {
    let parts = spellings(kind).first().copied().unwrap_or_default().iter();
    let names = parts.map(|(name, count)| match count {
        1 => (*name).to_owned(),
        _ => format!("{name} ({count} numbers)"),
    });
    let suffix = match kind {
        VariantType::COLOR => r##", "#rrggbb" or a name such as "red""##,
        _ if is_whole(kind) => " of whole numbers",
        _ => "",
    };
    format!("[{}]{suffix}", names.collect::<Vec<_>>().join(", "))
}

pub(super) fn decode(value: &Value, kind: VariantType) -> Option<Variant> {
    let mut numbers = match value.kind.as_ref()? {
        Kind::Text(text) => match (literal(text, kind), kind) {
            (None, VariantType::COLOR) => return Some(Color::from_string(text.trim())?.to_variant()),
            (numbers, _) => numbers?,
        },
        Kind::Map(map) => spellings(kind).iter().find_map(|s| named(map, s))?,
        _ => flatten(value)?,
    };
    if kind == VariantType::COLOR && numbers.len() == 3 {
        numbers.push(1.0);
    }
    let fits = |number: &f64| {
        if is_whole(kind) {
            f64::from(*number as i32) == *number
        } else {
            (*number as f32).is_finite() == number.is_finite()
        }
    };
    if Some(numbers.len()) != length(kind) || !numbers.iter().all(fits) {
        return None;
    }
    let spell = |number: &f64| format!("{number:?}").to_lowercase();
    let numbers: Vec<_> = numbers.iter().map(spell).collect();
    let built = str_to_var(&format!("{}({})", type_name(kind), numbers.join(",")));
    (built.get_type() == kind).then_some(built)
}

/// The numbers of a tuple, as short as they can be spelt without loss.
pub(super) fn numbers(value: &Variant) -> Option<Vec<f64>> {
    length(value.get_type())?;
    literal(&var_to_str(value).to_string(), value.get_type())
}

/// Parses `Vector2(1, 2)` or `(1, 2)`. The integer and float forms of a type are interchangeable.
fn literal(text: &str, kind: VariantType) -> Option<Vec<f64>> {
    let (name, numbers) = text.trim().strip_suffix(')')?.split_once('(')?;
    let family = |name: &str| name.trim().trim_end_matches('i').to_lowercase();
    if !name.is_empty() && family(name) != family(&type_name(kind)) {
        return None;
    }
    let parse = |number: &str| number.trim().replace("inf_neg", "-inf").parse().ok();
    numbers.split(',').map(parse).collect()
}

fn named(map: &VariantMap, parts: &[(&str, usize)]) -> Option<Vec<f64>> {
    let part = |(name, count): &(&str, usize)| {
        let key = Some(Value::text(*name));
        let entry = map.entries.iter().find(|entry| entry.key == key)?;
        flatten(entry.value.as_ref()?).filter(|numbers| numbers.len() == *count)
    };
    let parts: Vec<_> = parts.iter().map(part).collect::<Option<_>>()?;
    (parts.len() == map.entries.len()).then(|| parts.concat())
}

fn flatten(value: &Value) -> Option<Vec<f64>> {
    match value.kind.as_ref()? {
        Kind::List(list) => Some(list.items.iter().map(flatten).collect::<Option<Vec<_>>>()?.concat()),
        Kind::Tuple(tuple) => Some(tuple.numbers.clone()),
        Kind::Map(map) => [VariantType::VECTOR2, VariantType::VECTOR3, VariantType::VECTOR4]
            .into_iter()
            .find_map(|vector| named(map, spellings(vector)[0])),
        _ => Some(vec![number(value)?]),
    }
}
