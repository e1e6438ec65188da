//! The clip tables: their DDL, and their rows as Arrow batches.

use std::sync::Arc;

use arrow::array::{
    ArrayRef, BinaryArray, BooleanArray, Float32Array, Float64Array, Int32Array, Int64Array, ListBuilder, RecordBatch,
    StringArray, StringBuilder, StructArray,
};

use crate::Xyz;

pub struct Table {
    pub name: &'static str,
    /// The table that holds the rows. If it differs from `name`, that is a view which adds other rows.
    pub stored_as: &'static str,
    pub columns: &'static [Column],
}

pub struct Column {
    pub name: &'static str,
    pub sql_type: &'static str,
    /// The first clip format in which games record this column.
    pub since: i32,
}

pub trait Row: Sized {
    const TABLE: &str;
    fn batch(rows: &[Self]) -> RecordBatch;
}

fn batch<const N: usize>(columns: [(&str, ArrayRef); N]) -> RecordBatch {
    RecordBatch::try_from_iter_with_nullable(columns.map(|(name, column)| (name, column, true)))
        .expect("columns made from the same rows have one length")
}

/// A type that a column can hold.
trait Cell: 'static {
    fn column<'a>(cells: impl Iterator<Item = &'a Self> + Clone) -> ArrayRef;
}

macro_rules! cells {
    ($($cell:ty => |$cells:ident| $array:expr;)*) => {$(
        impl Cell for $cell {
            fn column<'a>($cells: impl Iterator<Item = &'a Self> + Clone) -> ArrayRef {
                Arc::new($array)
            }
        }
    )*};
}

cells! {
    bool => |cells| cells.map(|cell| Some(*cell)).collect::<BooleanArray>();
    i32 => |cells| Int32Array::from_iter_values(cells.copied());
    i64 => |cells| Int64Array::from_iter_values(cells.copied());
    f32 => |cells| Float32Array::from_iter_values(cells.copied());
    f64 => |cells| Float64Array::from_iter_values(cells.copied());
    String => |cells| cells.map(Some).collect::<StringArray>();
    Vec<u8> => |cells| cells.map(Some).collect::<BinaryArray>();
    Option<i32> => |cells| cells.collect::<Int32Array>();
    Option<i64> => |cells| cells.collect::<Int64Array>();
    Option<f32> => |cells| cells.collect::<Float32Array>();
    Option<f64> => |cells| cells.collect::<Float64Array>();
    Option<String> => |cells| cells.collect::<StringArray>();
    Vec<String> => |cells| {
        let mut lists = ListBuilder::new(StringBuilder::new());
        cells.for_each(|list| lists.append_value(list.iter().map(Some)));
        lists.finish()
    };
    Option<Xyz> => |cells| {
        let axis = |pick: fn(Xyz) -> f32| -> ArrayRef {
            Arc::new(Float32Array::from_iter_values(cells.clone().map(|cell| pick(cell.unwrap_or_default()))))
        };
        let (fields, axes, _) = StructArray::from(batch([
            ("x", axis(|cell| cell.x)),
            ("y", axis(|cell| cell.y)),
            ("z", axis(|cell| cell.z)),
        ]))
        .into_parts();
        StructArray::new(fields, axes, Some(cells.map(Option::is_some).collect()))
    };
}

include!(concat!(env!("OUT_DIR"), "/tables.rs"));
