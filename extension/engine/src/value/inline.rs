//! Recognises the JSON objects that describe a new resource, such as `{"type": "CircleShape2D", "radius": 4}`.

use theatre_schema::variant::Kind;
use theatre_schema::{Property, Variant as Value, VariantMap, variant_map::Entry};

use super::{Class, paths};

/// In an untyped place, only `{"type": CLASS, "properties": {…}}` counts as a resource.
pub(super) fn is_inline(map: &VariantMap) -> bool {
    let mut fields = properties(map);
    fields.len() == 2
        && take(&mut fields, "properties").is_some()
        && take(&mut fields, "type").is_some_and(|class| names_a_resource(&class))
}

fn names_a_resource(class: &Value) -> bool {
    matches!(&class.kind, Some(Kind::Text(name)) if Class::find(name).is_ok_and(|class| class.is("Resource")))
}

/// Rewrites each `{"type": CLASS, …}` in `value`, and with `files` each path, to the form that means a resource even in
/// an untyped place. This is safe in the engine's own containers, which hold no data that looks like one.
pub(super) fn with_resources(value: &Value, files: bool) -> Value {
    let is_file =
        |path: &str| paths::res_path(path).is_ok_and(|file| path.contains("://") || paths::on_disk(&file).is_file());
    match &value.kind {
        Some(Kind::Text(path)) if files && is_file(path) => Value::text(format!("Resource(\"{path}\")")),
        Some(Kind::List(list)) => Value::list(list.items.iter().map(|item| with_resources(item, files))),
        Some(Kind::Map(given)) if !is_inline(given) => {
            let mut fields = properties(given);
            let Some(class) = take(&mut fields, "type").filter(names_a_resource) else {
                let inner = |old: &Entry| old.value.as_ref().map(|value| with_resources(value, files));
                let entries = given.entries.iter().map(|old| Entry { key: old.key.clone(), value: inner(old) });
                return Kind::Map(VariantMap { entries: entries.collect() }).into();
            };
            if let Some(Kind::Map(nested)) = take(&mut fields, "properties").and_then(|nested| nested.kind) {
                fields.extend(properties(&nested));
            }
            resource(class, fields)
        }
        _ => value.clone(),
    }
}

/// The value `{"type": CLASS, "properties": {…}}`.
pub(super) fn resource(class: Value, properties: Vec<Property>) -> Value {
    Value::map([Property::new("type", class), Property::new("properties", Value::map(properties))])
}

/// The entries of a JSON object.
pub(super) fn properties(map: &VariantMap) -> Vec<Property> {
    let named = map.entries.iter().filter_map(|entry| match entry.key.as_ref()?.kind.as_ref()? {
        Kind::Text(name) => Some(Property::new(name, entry.value.clone().unwrap_or_default())),
        _ => None,
    });
    named.collect()
}

pub(super) fn take(fields: &mut Vec<Property>, name: &str) -> Option<Value> {
    let index = fields.iter().position(|field| field.name == name)?;
    Some(fields.remove(index).value.unwrap_or_default())
}
