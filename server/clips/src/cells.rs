//! DuckDB's results as JSON values.

use arrow::array::{Array, AsArray};
use arrow::datatypes::{DataType, Float32Type, Float64Type};
use arrow::util::display::array_value_to_string;
use serde::{Deserialize, Deserializer, de};
use serde_json::Value;
use theatre_core::json::exact_number;

/// A float in a deserialized row. It may be NaN or infinite, which JSON holds as a string.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Real(pub f64);

impl<'de> Deserialize<'de> for Real {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let value = Value::deserialize(deserializer)?;
        let number = value.as_f64().or_else(|| value.as_str()?.parse().ok());
        number.map(Self).ok_or_else(|| de::Error::custom(format!("{value} is not a number")))
    }
}

pub(crate) fn cell(column: &dyn Array, row: usize) -> Value {
    let text = || array_value_to_string(column, row).unwrap_or_else(|cause| format!("<{cause}>"));
    let items = |list: &dyn Array| (0..list.len()).map(|index| cell(list, index)).collect();
    match column.data_type() {
        _ if column.is_null(row) => Value::Null,
        DataType::Null => Value::Null,
        DataType::Boolean => column.as_boolean().value(row).into(),
        DataType::Float32 => exact_number(column.as_primitive::<Float32Type>().value(row).into()),
        DataType::Float64 => exact_number(column.as_primitive::<Float64Type>().value(row)),
        DataType::Binary => format!("<{} bytes>", column.as_binary::<i32>().value(row).len()).into(),
        DataType::List(_) => items(&column.as_list::<i32>().value(row)),
        DataType::FixedSizeList(..) => items(&column.as_fixed_size_list().value(row)),
        DataType::Struct(fields) => {
            let members = fields.iter().zip(column.as_struct().columns());
            Value::Object(members.map(|(field, member)| (field.name().clone(), cell(member, row))).collect())
        }
        DataType::Map(..) => {
            let entries = column.as_map().value(row);
            let key = |index: usize| array_value_to_string(entries.column(0), index).unwrap_or_default();
            Value::Object((0..entries.len()).map(|index| (key(index), cell(entries.column(1), index))).collect())
        }
        numeric if numeric.is_numeric() => text().parse().unwrap_or_else(|_| text().into()),
        _ => text().into(),
    }
}
