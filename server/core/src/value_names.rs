//! The names of integers that are enums or flags.

use std::collections::BTreeMap;

use theatre_schema::{Enumeration, Property, Variant};
pub use theatre_state::enumerations::name_of;

/// Maps each distinct value that has a name to that name, in numeric order.
pub(crate) fn legend<'a>(enumeration: &Enumeration, values: impl Iterator<Item = &'a Variant>) -> Vec<Property> {
    let names: BTreeMap<_, _> =
        values.filter_map(|value| Some((value.as_number()? as i64, name_of(enumeration, value)?))).collect();
    names.into_iter().map(|(value, name)| Property::new(value.to_string(), Variant::text(name))).collect()
}

/// Maps each of `properties` whose value has a name to that name.
pub fn value_names<'a>(
    enumerations: &[Enumeration],
    properties: impl IntoIterator<Item = &'a Property>,
) -> Vec<Property> {
    let mut names: Vec<Property> = Vec::new();
    for Property { name: property, value } in properties {
        let enumeration = enumerations.iter().find(|enumeration| enumeration.property == *property);
        if let Some(name) = enumeration.zip(value.as_ref()).and_then(|(enumeration, value)| name_of(enumeration, value))
            && names.iter().all(|named| named.name != *property)
        {
            names.push(Property::new(property, Variant::text(name)));
        }
    }
    names
}

#[cfg(test)]
mod tests {
    use theatre_schema::variant::Kind;

    use super::*;

    #[test]
    fn only_flags_add_up() {
        let names = ["NONE", "FIRE", "ICE", "WIND"].map(String::from).into();
        let flags = Enumeration { property: "harm".into(), names, values: vec![0, 1, 2, 4], is_flags: true };
        let named = |of: &Enumeration| {
            [0, 2, 5, 9, 8].map(|value| name_of(of, &Kind::Integer(value).into()).unwrap_or_default())
        };
        assert_eq!(named(&flags), ["NONE", "ICE", "FIRE | WIND", "FIRE | 8", ""]);
        assert_eq!(named(&Enumeration { is_flags: false, ..flags.clone() }), ["NONE", "ICE", "", "", ""]);
        assert_eq!(name_of(&flags, &Kind::Real(2.0).into()), None);
    }
}
