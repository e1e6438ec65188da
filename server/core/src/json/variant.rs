//! Godot values as JSON.

use serde_json::Value;
use theatre_schema::variant::Kind;
use theatre_schema::variant_map::Entry;
use theatre_schema::{ObjectRef, Variant, VariantMap};

use super::number::{exact_number, rounded_float, without_zero_fraction};

/// A string stays a string, because only the extension knows which type it should be converted to.
pub fn json_to_variant(value: &Value) -> Variant {
    let entry =
        |(key, value): (&String, &Value)| Entry { key: Some(Variant::text(key)), value: Some(json_to_variant(value)) };
    match value {
        Value::Null => Variant::default(),
        Value::Bool(boolean) => Kind::Boolean(*boolean).into(),
        Value::Number(number) => match number.as_i64() {
            Some(integer) => Kind::Integer(integer).into(),
            None => Kind::Real(number.as_f64().unwrap_or(f64::NAN)).into(),
        },
        Value::String(text) => Variant::text(text),
        Value::Array(items) => Variant::list(items.iter().map(json_to_variant)),
        Value::Object(entries) => Kind::Map(VariantMap { entries: entries.iter().map(entry).collect() }).into(),
    }
}

/// Floats are rounded to `decimals`, and are exact if that is `None`.
pub fn variant_to_json(variant: &Variant, decimals: Option<u32>) -> Value {
    let number =
        |number: f64| decimals.map_or_else(|| exact_number(number), |decimals| rounded_float(number, decimals));
    let nested =
        |variant: &Option<Variant>| variant.as_ref().map_or(Value::Null, |inner| variant_to_json(inner, decimals));
    match &variant.kind {
        None => Value::Null,
        Some(Kind::Boolean(boolean)) => (*boolean).into(),
        Some(Kind::Integer(integer)) => (*integer).into(),
        Some(Kind::Real(real)) => number(*real),
        Some(Kind::Text(text)) => text.as_str().into(),
        Some(Kind::List(list)) => list.items.iter().map(|item| variant_to_json(item, decimals)).collect(),
        Some(Kind::Map(map)) => {
            let key = |entry: &Entry| match nested(&entry.key) {
                Value::String(text) => text,
                other => other.to_string(),
            };
            Value::Object(map.entries.iter().map(|entry| (key(entry), nested(&entry.value))).collect())
        }
        Some(Kind::Tuple(tuple)) => tuple.numbers.iter().map(|part| without_zero_fraction(number(*part))).collect(),
        Some(Kind::Object(object)) if object.id != 0 => object_to_json(object, decimals),
        Some(Kind::Object(object)) if object.path.is_empty() => format!("<{}>", object.class).into(),
        Some(Kind::Object(object)) => object.path.as_str().into(),
        Some(Kind::Cut(reason)) => format!("<cut: {reason}>").into(),
    }
}

fn object_to_json(object: &ObjectRef, decimals: Option<u32>) -> Value {
    let mut printed = serde_json::Map::new();
    printed.insert("object".into(), format!("#{}", object.id).into());
    printed.insert("class".into(), object.class.as_str().into());
    if !object.path.is_empty() {
        printed.insert("resource_path".into(), object.path.as_str().into());
    }
    if object.holders > 1 {
        printed.insert("holders".into(), object.holders.into());
    }
    if !object.differs_from_file.is_empty() {
        printed.insert("differs_from_file".into(), object.differs_from_file.clone().into());
    }
    for member in &object.members {
        // A member such as `object` must not replace the key that names the object.
        let name = if printed.contains_key(&member.name) { format!(":{}", member.name) } else { member.name.clone() };
        printed.insert(name, member.value.as_ref().map_or(Value::Null, |value| variant_to_json(value, decimals)));
    }
    Value::Object(printed)
}
