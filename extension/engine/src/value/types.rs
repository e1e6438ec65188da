//! Godot's built-in types: their names, and what the packed arrays hold.

use godot::global::type_string;
use godot::prelude::*;

pub fn type_name(kind: VariantType) -> String {
    type_string(kind.ord().into()).to_string()
}

pub(super) fn type_named(name: &str) -> Option<VariantType> {
    let mut kinds = (1..VariantType::MAX.ord()).map(VariantType::from_ord);
    kinds.find(|kind| type_name(*kind) == name)
}

pub(super) fn packed_element(kind: VariantType) -> Option<VariantType> {
    use VariantType as Type;
    Some(match kind {
        Type::PACKED_BYTE_ARRAY | Type::PACKED_INT32_ARRAY | Type::PACKED_INT64_ARRAY => Type::INT,
        Type::PACKED_FLOAT32_ARRAY | Type::PACKED_FLOAT64_ARRAY => Type::FLOAT,
        Type::PACKED_STRING_ARRAY => Type::STRING,
        Type::PACKED_VECTOR2_ARRAY => Type::VECTOR2,
        Type::PACKED_VECTOR3_ARRAY => Type::VECTOR3,
        Type::PACKED_VECTOR4_ARRAY => Type::VECTOR4,
        Type::PACKED_COLOR_ARRAY => Type::COLOR,
        _ => return None,
    })
}
