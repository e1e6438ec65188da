//! Reading the Arrow batches of Theatre's own queries, whose columns are known.

use arrow::array::{Array, ArrayRef, AsArray, ListArray, RecordBatch, StringArray};
use arrow::datatypes::{Float32Type, Float64Type};
use theatre_schema::Variant;
use theatre_state::Node;

use crate::Real;
use crate::values::property_value;

/// Returns a node that has only a pose. `pose` is the position, rotation, scale and velocity, with three numbers each.
pub fn posed(pose: &[Real], visible: bool) -> Node {
    with_pose(&pose.iter().map(|real| real.0 as f32).collect::<Vec<_>>(), visible, Node::default())
}

fn with_pose(pose: &[f32], visible: bool, node: Node) -> Node {
    let part = |first: usize| [0, 1, 2].map(|axis| pose.get(first + axis).copied().unwrap_or(0.0)).into();
    Node { position: part(0), rotation: part(3), scale: part(6), velocity: part(9), visible, ..node }
}

/// Returns a function that gives a row's `pose` and `visible` as a node.
pub(crate) fn poses(batch: &RecordBatch) -> impl Fn(usize) -> Node {
    let (pose, visible) = (column(batch, "pose").as_list::<i32>(), column(batch, "visible").as_boolean());
    let (numbers, offsets, blank) =
        (pose.values().as_primitive::<Float32Type>().values(), pose.value_offsets(), Node::default());
    move |row| with_pose(&numbers[offsets[row] as usize..offsets[row + 1] as usize], visible.value(row), blank.clone())
}

/// Returns a function that gives a row's value, from the value columns of `properties`.
pub(crate) fn values(batch: &RecordBatch) -> impl Fn(usize) -> Variant {
    let number = column(batch, "number").as_primitive::<Float64Type>();
    let [as_text, json, value_type] = ["text", "json", "value_type"].map(|name| column(batch, name).as_string());
    move |row| {
        let number = Some(number.value(row)).filter(|_| number.is_valid(row));
        property_value(text(value_type, row), number, text(as_text, row), text(json, row))
    }
}

pub(crate) fn column<'a>(batch: &'a RecordBatch, name: &str) -> &'a ArrayRef {
    batch.column_by_name(name).expect("the query gives this column")
}

pub(crate) fn text(column: &StringArray, row: usize) -> Option<&str> {
    Some(column.value(row)).filter(|_| column.is_valid(row))
}

pub(crate) fn texts(column: &ListArray, row: usize) -> Vec<String> {
    column.value(row).as_string::<i32>().iter().flatten().map(String::from).collect()
}
