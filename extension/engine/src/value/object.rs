//! Values that are objects: a resource by its path, a new resource, or a node.

use godot::prelude::*;
use theatre_schema::variant::Kind;
use theatre_schema::{Error, Property, Result, Variant as Value};

use super::decode::{literal, mismatch, resource_literal};
use super::inline::{properties, take};
use super::references::reference;
use super::{Class, Decoder, Target, paths};

impl Decoder<'_> {
    pub(super) fn object(&self, value: &Value, target: &Target) -> Result<Variant> {
        let (classes, reference) = (target.classes(), reference(value).unwrap_or_default());
        let object = match &value.kind {
            None => return Ok(Variant::nil()),
            _ if !reference.is_empty() => (self.find_object)(&reference)?,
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
            return Err(Error::invalid(format!("A {} is not a {}.", class.name(), target.type_name())));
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

    /// Sets the properties of a new resource. `fields` are the entries of its JSON object other than `type`.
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
