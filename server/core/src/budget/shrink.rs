//! Shortens the values of a result that paging cannot make fit, and marks each cut.

use serde_json::{Map, Value};

/// Vectors, colours and the like are never cut.
const SHORTEST_LIST: usize = 4;

/// Cuts `page` more and more until it fits with the keys that `framed` adds. The last form is only a message.
pub(super) fn until(page: &Value, framed: impl Fn(Value) -> Value, fits: impl Fn(&Value) -> bool) -> Value {
    let mut width = 512;
    loop {
        let smaller = framed(match page {
            // The result keeps all its top-level keys until the last attempt.
            Value::Object(members) if width > 0 => {
                Value::Object(members.iter().map(|(key, value)| (key.clone(), cut(value, width))).collect())
            }
            _ => serde_json::json!({"cut": "Nothing fits; raise token_budget."}),
        });
        if width == 0 || fits(&smaller) {
            return smaller;
        }
        width = width * 2 / 3;
    }
}

fn cut(value: &Value, width: usize) -> Value {
    let mark = |left_out: usize, unit: &str| format!("<cut: {left_out} more {unit}>");
    let characters = width * 24;
    match value {
        Value::String(text) if text.chars().count() > characters + 24 => {
            let kept: String = text.chars().take(characters).collect();
            (kept + &mark(text.chars().count() - characters, "characters")).into()
        }
        Value::Array(items) => {
            let short_vector = items.len() <= SHORTEST_LIST && items.iter().all(Value::is_number);
            let keep = if short_vector { SHORTEST_LIST } else { width };
            let mut kept: Vec<_> = items.iter().take(keep).map(|item| cut(item, width)).collect();
            if items.len() > keep {
                kept.push(mark(items.len() - keep, "items").into());
            }
            kept.into()
        }
        Value::Object(members) => {
            let keep = width * 2;
            let mut kept: Map<_, _> =
                members.iter().take(keep).map(|(key, member)| (key.clone(), cut(member, width))).collect();
            if members.len() > keep {
                kept.insert("…".into(), mark(members.len() - keep, "keys").into());
            }
            kept.into()
        }
        _ => value.clone(),
    }
}
