//! Converts Godot values to and from the columns of `properties`, and enum names to and from JSON.

use serde_json::{Value, json};
use theatre_core::json::{from_row, json_to_variant, variant_to_json};
use theatre_schema::variant::Kind;
use theatre_schema::{Enumeration, ObjectRef, PropertyRow, Tuple, Variant};
use theatre_state::parse_object_id;

/// A double holds every integer up to this exactly.
const EXACT_INTEGERS: u64 = 1 << 53;

pub(crate) fn property_row(value: &Variant) -> PropertyRow {
    let json = || Some(variant_to_json(value, None).to_string());
    let Some(kind) = &value.kind else { return PropertyRow::default() };
    let (value_type, number, text, json) = match kind {
        Kind::Boolean(boolean) => ("bool", Some(f64::from(*boolean)), json(), json()),
        Kind::Integer(large) if large.unsigned_abs() > EXACT_INTEGERS => ("int", Some(*large as f64), None, json()),
        Kind::Integer(integer) => ("int", Some(*integer as f64), None, None),
        Kind::Real(real) => ("float", Some(*real), None, None),
        Kind::Text(text) | Kind::Cut(text) => ("String", None, Some(text.clone()), None),
        Kind::Object(object) if object.id != 0 => {
            let text = if object.path.is_empty() { format!("#{}", object.id) } else { object.path.clone() };
            (&*object.class, None, Some(text), json())
        }
        Kind::Object(object) => (&*object.class, None, variant_to_json(value, None).as_str().map(String::from), None),
        Kind::Tuple(tuple) => (&*tuple.r#type, None, None, json()),
        Kind::List(_) => ("Array", None, None, json()),
        Kind::Map(_) => ("Dictionary", None, None, json()),
    };
    PropertyRow { number, text, json, value_type: Some(value_type.into()), ..PropertyRow::default() }
}

/// Rebuilds a value from its columns. Inside a container, a vector becomes a list and a node becomes its path, which
/// print the same. A clip of format 1 has no `value_type`, so all its values do that, and whole numbers become ints.
pub(crate) fn property_value(
    value_type: Option<&str>,
    number: Option<f64>,
    text: Option<&str>,
    json: Option<&str>,
) -> Variant {
    let json: Option<Value> = json.and_then(|json| serde_json::from_str(json).ok());
    let kind = match (value_type, number, text, json) {
        (None | Some("bool" | "int" | "Array" | "Dictionary"), .., Some(json))
        | (.., Some(json @ Value::Object(_))) => {
            return recorded_value(&json);
        }
        (Some(name), .., Some(Value::Array(parts))) => {
            // NaN and the infinities are strings.
            let real = |part: &Value| part.as_f64().or_else(|| part.as_str()?.parse().ok()).unwrap_or(f64::NAN);
            Kind::Tuple(Tuple { r#type: name.into(), numbers: parts.iter().map(real).collect() })
        }
        (Some("int"), Some(number), ..) => Kind::Integer(number as i64),
        (None, Some(whole), ..) if whole.fract() == 0.0 && whole.abs() < 1e15 => Kind::Integer(whole as i64),
        (_, Some(number), ..) => Kind::Real(number),
        (None | Some("String"), _, Some(text), _) => Kind::Text(text.into()),
        (Some(class), _, Some(text), _) => {
            let path = if text == format!("<{class}>") { "" } else { text };
            Kind::Object(ObjectRef { class: class.into(), path: path.into(), ..ObjectRef::default() })
        }
        _ => return Variant::default(),
    };
    kind.into()
}

/// Rebuilds a value from the JSON that a clip has for it, with the objects in it that have an id.
pub(crate) fn recorded_value(json: &Value) -> Variant {
    let mut value = json_to_variant(json);
    restore_objects(&mut value);
    value
}

/// Turns the dictionaries that JSON has made of objects back into objects.
pub(crate) fn restore_objects(value: &mut Variant) {
    value.visit_mut(&mut |part: &mut Variant| {
        if let Some(object) = as_object(part) {
            *part = Kind::Object(object).into();
        }
    });
}

fn as_object(value: &Variant) -> Option<ObjectRef> {
    let Some(Kind::Map(map)) = &value.kind else { return None };
    fn text(value: &Option<Variant>) -> Option<&str> {
        if let Some(Kind::Text(text)) = &value.as_ref()?.kind { Some(text) } else { None }
    }
    let entries = map.entries.iter().map(|entry| text(&entry.key).zip(text(&entry.value)));
    let (id, class, path) = match *entries.collect::<Option<Vec<_>>>()? {
        [("object", id), ("class", class)] => (id, class, ""),
        [("object", id), ("class", class), ("resource_path", path)] => (id, class, path),
        _ => return None,
    };
    Some(ObjectRef { id: parse_object_id(id)?, class: class.into(), path: path.into(), ..ObjectRef::default() })
}

pub(crate) fn enumerations_json(enumerations: &[Enumeration]) -> Option<String> {
    let entry = |it: &Enumeration| json!({"property": it.property, "names": it.names, "values": it.values, "is_flags": it.is_flags});
    if enumerations.is_empty() { None } else { Some(enumerations.iter().map(entry).collect::<Value>().to_string()) }
}

pub(crate) fn enumerations(json: Option<&str>) -> Vec<Enumeration> {
    let entries: Vec<Value> = json.and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default();
    entries.iter().filter_map(|entry| from_row("Enumeration", entry).ok()).collect()
}
