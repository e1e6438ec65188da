//! Names an integer that is a value of an enum, or a set of flags.

use theatre_schema::variant::Kind;
use theatre_schema::{Enumeration, Variant};

/// Flags are joined by ` | `, with a number for the bits that have no name.
pub fn name_of(enumeration: &Enumeration, value: &Variant) -> Option<String> {
    let Some(Kind::Integer(value)) = value.kind else { return None };
    let mut members = enumeration.names.iter().zip(enumeration.values.iter().copied());
    if let Some((name, _)) = members.clone().find(|(_, known)| *known == value) {
        return Some(name.clone());
    }
    let (mut rest, mut parts) = (value, Vec::new());
    while let Some((name, bits)) = members.find(|(_, bits)| *bits != 0 && rest & bits == *bits) {
        parts.push(name.clone());
        rest &= !bits;
    }
    if !enumeration.is_flags || parts.is_empty() {
        return None;
    }
    if rest != 0 {
        parts.push(rest.to_string());
    }
    Some(parts.join(" | "))
}

/// Gives the name of a property's value if it has one, and otherwise the value.
pub fn named(enumerations: &[Enumeration], property: &str, value: Variant) -> Variant {
    let enumeration = enumerations.iter().find(|known| known.property == property);
    enumeration.and_then(|it| name_of(it, &value)).map_or(value, Variant::text)
}
