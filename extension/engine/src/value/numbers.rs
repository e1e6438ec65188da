//! Reads a value as a number, also when a client has sent it as text.

use theatre_schema::Variant as Value;
use theatre_schema::variant::Kind;

pub(super) fn number(value: &Value) -> Option<f64> {
    match &value.kind {
        Some(Kind::Text(text)) => text.trim().parse().ok(),
        _ => value.as_number(),
    }
}

pub(super) fn integer(value: &Value) -> Option<i64> {
    match &value.kind {
        Some(Kind::Integer(integer)) => Some(*integer),
        Some(Kind::Text(text)) if text.trim().parse::<i64>().is_ok() => text.trim().parse().ok(),
        _ => number(value).filter(|real| real.fract() == 0.0 && real.abs() < 9e15).map(|real| real as i64),
    }
}
