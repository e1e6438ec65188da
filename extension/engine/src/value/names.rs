//! The names of stored integers, to be printed beside their numbers.

use std::cell::LazyCell;
use std::collections::HashMap;

use godot::prelude::*;
use theatre_schema::{Property, Variant as Value};

use super::{Target, entry_name, stored_properties, value_name};

/// Names these values of `object`, and those in `resources` levels of built-in resources, such as `shape:mode`.
pub fn value_names<'a>(
    object: &Object,
    values: impl Iterator<Item = (&'a str, &'a Variant)>,
    resources: u32,
) -> Vec<Property> {
    let listed = LazyCell::new(|| {
        let list = object.get_property_list();
        list.iter_shared().map(|info| (entry_name(&info), info)).collect::<HashMap<_, _>>()
    });
    let mut names = Vec::new();
    for (property, value) in values {
        if value.get_type() == VariantType::INT {
            let name = listed.get(property).and_then(|info| value_name(&Target::property(object, info)));
            names.extend(name.map(|name| Property::new(property, Value::text(name))));
        } else if let Some(inner) = value.try_to::<Gd<Resource>>().ok().filter(|r| resources > 0 && r.is_built_in()) {
            let inside = |named: Property| Property { name: format!("{property}:{}", named.name), ..named };
            names.extend(stored_names(&inner, resources - 1).into_iter().map(inside));
        }
    }
    names
}

/// Names all values of `object` that a file would store.
pub fn stored_names(object: &Object, resources: u32) -> Vec<Property> {
    let stored = stored_properties(object);
    value_names(object, stored.iter().map(|(name, target)| (name.as_str(), &target.current)), resources)
}
