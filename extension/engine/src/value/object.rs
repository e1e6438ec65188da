//! Values that are objects: a resource by its path, a new resource, or a node.

use godot::prelude::*;
use theatre_schema::variant::Kind;
use theatre_schema::{Error, Property, Result, Variant as Value, VariantMap, variant_map::Entry};

use super::decode::{literal, mismatch, resource_literal};
use super::{Class, Decoder, Target, paths};

impl Decoder<'_> {
    pub(super) fn object(&self, value: &Value, target: &Target) -> Result<Variant> {
        let classes = target.classes();
        let object = match &value.kind {
            None => return Ok(Variant::nil()),
            Some(Kind::Text(text)) => self.object_at(text, target)?,
            Some(Kind::Object(reference)) => self.object_at(&reference.path, target)?,
            Some(Kind::Map(map)) => {
                let mut fields = properties(map);
                let class = take(&mut fields, "type").or_else(|| take(&mut fields, "class"));
                match (class.and_then(|class| class.kind), fields.as_slice()) {
                    (_, [only]) if only.name == "path" => {
                        return self.object(&only.value.clone().unwrap_or_default(), target);
                    }
                    (Some(Kind::Text(class)), _) => self.inline(&class, fields, &classes)?,
                    _ => return Err(mismatch(value, target)),
                }
            }
            _ => return Err(mismatch(value, target)),
        };
        let class = Class::of(&object);
        if !classes.is_empty() && !classes.iter().any(|wanted| class.is(wanted)) {
            let message = format!("A {} is not a {}.", class.name(), target.type_name());
            return Err(Error::invalid(message));
        }
        Ok(object.to_variant())
    }

    fn object_at(&self, text: &str, target: &Target) -> Result<Gd<Object>> {
        let classes = target.classes();
        let is_node = |name: &&str| Class::find(name).is_ok_and(|class| class.is("Node"));
        let is_file = text.contains("://") || text.rsplit('/').any(|end| end.contains('.'));
        if classes.iter().any(is_node) || classes.is_empty() && !is_file {
            let path = literal(text).map_or(text.to_owned(), |path| path.to_string());
            Ok((self.find_node)(&path)?.upcast())
        } else if is_file {
            Ok(paths::load::<Resource>(resource_literal(text).unwrap_or(text))?.upcast())
        } else {
            self.inline(text, Vec::new(), &classes)
        }
    }

    fn inline(&self, class: &str, fields: Vec<Property>, of: &[&str]) -> Result<Gd<Object>> {
        let families = if of.is_empty() { &["Resource"] } else { of };
        let resource = Class::create::<Resource>(class, families)?.upcast();
        self.fill(&resource, fields).map(|()| resource)
    }

    /// `fields` are those beside a new resource's `type`.
    pub(super) fn fill(&self, resource: &Gd<Object>, mut fields: Vec<Property>) -> Result<()> {
        if let Some(nested) = take(&mut fields, "properties") {
            let Some(Kind::Map(nested)) = &nested.kind else {
                return Err(Error::invalid("`properties` has to be an object."));
            };
            fields.extend(properties(nested));
        }
        self.assign(resource, &fields, &mut |_| Ok(()))?.into_iter().for_each(self.note);
        Ok(())
    }
}

/// Where any value may stand, only `{"type": CLASS, "properties": {…}}` is taken for a resource.
pub(super) fn is_inline(map: &VariantMap) -> bool {
    let mut fields = properties(map);
    fields.len() == 2
        && take(&mut fields, "properties").is_some()
        && take(&mut fields, "type").is_some_and(|class| names_a_resource(&class))
}

fn names_a_resource(class: &Value) -> bool {
    matches!(&class.kind, Some(Kind::Text(name)) if Class::find(name).is_ok_and(|class| class.is("Resource")))
}

/// For the engine's own containers, which hold no data that looks like a resource: `value` with each
/// `{"type": CLASS, …}` and, with `files`, each path spelt so that it is one wherever it stands.
pub(super) fn with_resources(value: &Value, files: bool) -> Value {
    let is_file =
        |path: &str| paths::res_path(path).is_ok_and(|file| path.contains("://") || paths::on_disk(&file).is_file());
    let entry = |name: &str, value: Value| Entry { key: Some(Value::text(name)), value: Some(value) };
    let map = |entries| Value::from(Kind::Map(VariantMap { entries }));
    match &value.kind {
        Some(Kind::Text(path)) if files && is_file(path) => Value::text(format!("Resource(\"{path}\")")),
        Some(Kind::List(list)) => Value::list(list.items.iter().map(|item| with_resources(item, files))),
        Some(Kind::Map(given)) if !is_inline(given) => {
            let mut fields = properties(given);
            let Some(class) = take(&mut fields, "type").filter(names_a_resource) else {
                let inner = |old: &Entry| old.value.as_ref().map(|value| with_resources(value, files));
                return map(given
                    .entries
                    .iter()
                    .map(|old| Entry { key: old.key.clone(), value: inner(old) })
                    .collect());
            };
            if let Some(Kind::Map(nested)) = take(&mut fields, "properties").and_then(|nested| nested.kind) {
                fields.extend(properties(&nested));
            }
            let fields = fields.into_iter().map(|field| entry(&field.name, field.value.unwrap_or_default()));
            map(vec![entry("type", class), entry("properties", map(fields.collect()))])
        }
        _ => value.clone(),
    }
}

/// The entries of a JSON object.
pub(super) fn properties(map: &VariantMap) -> Vec<Property> {
    let entries = map.entries.iter();
    let named = entries.filter_map(|entry| match entry.key.as_ref()?.kind.as_ref()? {
        Kind::Text(name) => Some(Property::new(name, entry.value.clone().unwrap_or_default())),
        _ => None,
    });
    named.collect()
}

pub(super) fn take(fields: &mut Vec<Property>, name: &str) -> Option<Value> {
    let index = fields.iter().position(|field| field.name == name)?;
    Some(fields.remove(index).value.unwrap_or_default())
}
