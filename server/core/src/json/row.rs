//! Converts a row of one of Theatre's own queries into the message with the same fields.

use prost_reflect::{DynamicMessage, FieldDescriptor, Kind, MessageDescriptor, Value as Proto};
use serde_json::Value;
use theatre_schema::{Error, Result};

use super::parse::transcoded;
use super::{descriptor, is_keyed, json_to_variant};

/// `T` is the message named `message`. Null cells are skipped, and a column without a field is an internal error.
pub fn from_row<T: prost::Message + Default>(message: &str, row: &Value) -> Result<T> {
    object(&descriptor(message), row)?.transcode_to().map_err(Error::internal)
}

fn object(descriptor: &MessageDescriptor, row: &Value) -> Result<DynamicMessage> {
    let mut message = DynamicMessage::new(descriptor.clone());
    for (name, cell) in row.as_object().into_iter().flatten() {
        let lacking = || Error::internal(format!("{} has no `{name}`.", descriptor.name()));
        let field = descriptor.get_field_by_name(name).ok_or_else(lacking)?;
        if !cell.is_null() {
            message.set_field(&field, whole_field(&field, cell)?);
        }
    }
    Ok(message)
}

fn whole_field(field: &FieldDescriptor, cell: &Value) -> Result<Proto> {
    let items: Result<_> = match (cell, field.kind()) {
        (_, _) if !field.is_list() => return single(field, cell),
        (Value::Object(entries), Kind::Message(entry)) if is_keyed(&entry) => {
            let names: Vec<_> = entry.fields().map(|field| field.name().to_owned()).collect();
            let row =
                |key: &String, value: &Value| names.iter().cloned().zip([key.as_str().into(), value.clone()]).collect();
            entries.iter().map(|(key, value)| single(field, &Value::Object(row(key, value)))).collect()
        }
        (Value::Array(items), _) => {
            items.iter().filter(|item| !item.is_null()).map(|item| single(field, item)).collect()
        }
        _ => Err(mismatch(field, cell)),
    };
    items.map(Proto::List)
}

fn single(field: &FieldDescriptor, cell: &Value) -> Result<Proto> {
    let value = match field.kind() {
        Kind::Bool => cell.as_bool().map(Proto::Bool),
        // NaN and the infinities are strings.
        Kind::Double => cell.as_f64().or_else(|| cell.as_str()?.parse().ok()).map(Proto::F64),
        Kind::Int32 => cell.as_i64().and_then(|number| number.try_into().ok()).map(Proto::I32),
        Kind::Uint32 => cell.as_u64().and_then(|number| number.try_into().ok()).map(Proto::U32),
        Kind::Int64 | Kind::Sint64 => cell.as_i64().map(Proto::I64),
        Kind::String => cell.as_str().map(|text| Proto::String(text.into())),
        Kind::Message(inner) if inner.name() == "Variant" => {
            Some(Proto::Message(transcoded(&inner, &json_to_variant(cell))?))
        }
        Kind::Message(inner) => Some(Proto::Message(object(&inner, cell)?)),
        _ => None,
    };
    value.ok_or_else(|| mismatch(field, cell))
}

fn mismatch(field: &FieldDescriptor, cell: &Value) -> Error {
    Error::internal(format!("{} cannot hold {cell}.", field.full_name()))
}
