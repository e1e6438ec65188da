//! Floats as JSON.

use serde_json::Value;

/// Every whole number below this is exact in an `f64`.
const EXACT_INTEGERS: f64 = 9e15;

/// Rounds a computed number, such as a distance. A whole number gets no fraction, since ".0" costs tokens.
pub fn rounded_number(number: f64, decimals: u32) -> Value {
    without_zero_fraction(rounded_float(number, decimals))
}

/// Rounds one of the game's floats. It keeps its ".0", which distinguishes it from an integer.
pub fn rounded_float(number: f64, decimals: u32) -> Value {
    let scale = 10f64.powi(decimals as i32);
    let rounded = if (number * scale).abs() < EXACT_INTEGERS { (number * scale).round() / scale } else { number };
    // Adding 0 makes -0 into 0.
    exact_number(rounded + 0.0)
}

/// Prints the fewest digits that identify the value. Most of Godot's floats are 32 bits wide, and print as 0.1 rather
/// than 0.10000000149. JSON has no NaN or infinity, so those are strings.
pub fn exact_number(number: f64) -> Value {
    let narrow = number as f32;
    match number {
        _ if number.is_nan() => "NaN".into(),
        f64::INFINITY => "Infinity".into(),
        f64::NEG_INFINITY => "-Infinity".into(),
        _ if f64::from(narrow) == number && number.fract() != 0.0 => {
            narrow.to_string().parse().unwrap_or(number).into()
        }
        _ => number.into(),
    }
}

pub(super) fn without_zero_fraction(number: Value) -> Value {
    match number.as_f64() {
        Some(whole) if whole.fract() == 0.0 && whole.abs() < EXACT_INTEGERS => (whole as i64).into(),
        _ => number,
    }
}
