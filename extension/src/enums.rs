//! Finds the names of an integer property's values, which come from an enum, from flags or from layers.

use godot::prelude::*;
use godot::register::info::{PropertyHint as Hint, PropertyUsageFlags as Usage};
use theatre_engine::value::{Target, choices, entry_name, named_layers};
use theatre_schema::Enumeration;

/// Gives the value names of each wanted property in the list that has any.
pub(crate) fn among(properties: &Array<VarDictionary>, wanted: impl Fn(&str) -> bool) -> Vec<Enumeration> {
    properties.iter_shared().filter(|info| wanted(&entry_name(info))).filter_map(|info| of(&info)).collect()
}

/// Gives the value names of one property, which may be a path such as `material:blend_mode`.
pub(crate) fn at(object: &Gd<Object>, typed: &str) -> Option<Enumeration> {
    let path = typed.trim().replace('.', ":");
    let (owner, name) = match path.rsplit_once(':') {
        Some((owner, name)) => (object.get_indexed(owner).try_to::<Gd<Object>>().ok()?, name),
        None => (object.clone(), path.as_str()),
    };
    let found = among(&owner.get_property_list(), |property| property == name).pop()?;
    Some(Enumeration { property: typed.into(), ..found })
}

fn of(info: &VarDictionary) -> Option<Enumeration> {
    let target = Some(Target::from_info(info)).filter(|target| target.kind == VariantType::INT)?;
    let layers = named_layers(&target);
    let mut members = match &layers {
        Some(named) => named.clone(),
        None if target.class_name.is_empty() => Vec::new(),
        // A script says `CHASING` where the inspector's hint says `Chasing`.
        None => choices(&Target { hint: Hint::NONE, ..target.clone() }),
    };
    if members.is_empty() && [Hint::ENUM, Hint::FLAGS].contains(&target.hint) {
        members = choices(&target);
    }
    let is_flags = layers.is_some() || target.hint == Hint::FLAGS || target.usage.is_set(Usage::CLASS_IS_BITFIELD);
    let (names, values) = members.into_iter().unzip();
    Some(Enumeration { property: entry_name(info), names, values, is_flags }).filter(|found| !found.names.is_empty())
}
