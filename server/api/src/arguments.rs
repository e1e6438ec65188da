//! A call's arguments as Theatre's log and the dock show them. Only the game knows which field is secret, and only once
//! the text has arrived, so they show nothing that might be typed into one.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Map, Value};

const PLACEHOLDER: &str = "…";
/// The parameters that hold keys or text for the game.
const TEXT_PARAMETERS: [&str; 4] = ["text", "key", "keycode", "args"];
/// The parameters that hold code, which is shown without its strings.
const CODE_PARAMETERS: [&str; 8] =
    ["expression", "expressions", "script", "until", "sample", "sql", "assertions", "condition"];
/// A shorter text occurs in too many words to be searched for in a message.
const SHORTEST_SEARCHED: usize = 3;

static QUOTED: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"(?s)"{3}(.*?)"{3}|"((?:\\.|[^"\\])*)"?|'((?:\\.|[^'\\])*)'?"#).expect("valid"));

pub(crate) struct ShownArguments {
    pub(crate) values: Map<String, Value>,
    hidden: Vec<String>,
}

impl ShownArguments {
    pub(crate) fn of(arguments: &Map<String, Value>) -> Self {
        let (mut values, mut hidden) = (arguments.clone(), Vec::new());
        hide_in_map(&mut values, &mut hidden);
        hidden.retain(|text| text.chars().count() >= SHORTEST_SEARCHED);
        hidden.sort_by_key(|text| std::cmp::Reverse(text.len()));
        Self { values, hidden }
    }

    /// Hides the same texts in an error message, which may quote an argument.
    pub(crate) fn message(&self, message: &str) -> String {
        self.hidden.iter().fold(message.into(), |message, text| message.replace(text, PLACEHOLDER))
    }
}

pub(crate) fn without_strings(code: &str) -> String {
    QUOTED.replace_all(code, format!("\"{PLACEHOLDER}\"")).into_owned()
}

fn hide_in_map(map: &mut Map<String, Value>, hidden: &mut Vec<String>) {
    let sets_text = map.get("property").and_then(Value::as_str).is_some_and(|name| name.ends_with("text"));
    for (name, value) in map {
        if TEXT_PARAMETERS.contains(&name.as_str()) || name == "value" && (sets_text || has_text(value)) {
            collect(&std::mem::replace(value, PLACEHOLDER.into()), hidden);
        } else {
            hide(value, CODE_PARAMETERS.contains(&name.as_str()), hidden);
        }
    }
}

fn hide(value: &mut Value, is_code: bool, hidden: &mut Vec<String>) {
    match value {
        Value::Object(map) => hide_in_map(map, hidden),
        Value::Array(items) => items.iter_mut().for_each(|item| hide(item, is_code, hidden)),
        Value::String(code) if is_code => {
            for quoted in QUOTED.captures_iter(code) {
                hidden.extend(quoted.iter().skip(1).flatten().map(|text| text.as_str().to_owned()));
            }
            *code = without_strings(code);
        }
        // A client may send a list or an object as a string.
        Value::String(text) if text.trim_start().starts_with(['[', '{']) => {
            *value = serde_json::from_str(text).unwrap_or_else(|_| {
                hidden.push(text.clone());
                PLACEHOLDER.into()
            });
            hide(value, is_code, hidden);
        }
        _ => {}
    }
}

/// Whether the value contains text. A string that only holds a number, a boolean or a list of them does not count.
fn has_text(value: &Value) -> bool {
    match value {
        Value::String(text) => serde_json::from_str(text).ok().is_none_or(|inner| has_text(&inner)),
        Value::Array(items) => items.iter().any(has_text),
        Value::Object(map) => map.values().any(has_text),
        _ => false,
    }
}

fn collect(value: &Value, texts: &mut Vec<String>) {
    match value {
        Value::String(text) => texts.push(text.trim().into()),
        Value::Array(items) => items.iter().for_each(|item| collect(item, texts)),
        Value::Object(map) => map.values().for_each(|item| collect(item, texts)),
        other => texts.push(other.to_string()),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn shown(arguments: Value) -> ShownArguments {
        ShownArguments::of(arguments.as_object().unwrap())
    }

    #[test]
    fn what_might_be_typed_is_left_out_and_the_rest_is_kept() {
        for (given, expected) in [
            (json!({"inputs": [{"text": "abc", "hold": 2}]}), json!({"inputs": [{"text": "…", "hold": 2}]})),
            (json!({"inputs": r#"[{"key": "A"}]"#}), json!({"inputs": [{"key": "…"}]})),
            (json!({"inputs": r#"[{"text": "abc"#}), json!({"inputs": "…"})),
            (json!({"property": "text", "value": 1234}), json!({"property": "text", "value": "…"})),
            (json!({"property": "word", "value": "abc"}), json!({"property": "word", "value": "…"})),
            (json!({"property": "speed", "value": "600"}), json!({"property": "speed", "value": "600"})),
            (json!({"script": r#"f("a\"b", 'c', 2)"#}), json!({"script": r#"f("…", "…", 2)"#})),
            (json!({"node": "Player's", "position": [0, 5]}), json!({"node": "Player's", "position": [0, 5]})),
        ] {
            assert_eq!(Value::from(shown(given).values), expected);
        }
    }

    #[test]
    fn a_message_does_not_quote_what_was_left_out() {
        let shown = shown(json!({"key": "a", "expression": "f('hunter2')"}));
        assert_eq!(shown.message("`f('hunter2')` failed at a call."), "`f('…')` failed at a call.");
    }
}
