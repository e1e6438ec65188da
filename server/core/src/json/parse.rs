//! Parses a call's arguments into a message. It accepts the many forms that clients send, and checks their meaning.

use prost_reflect::{DynamicMessage, FieldDescriptor, Kind, MessageDescriptor, Value as Proto};
use serde_json::{Map, Value};
use theatre_schema::{ArgOptions, Error, ErrorCode, Json, OutOptions, Result, did_you_mean};

use super::{choice_name, descriptor, is_keyed, json_to_variant, option};

/// Protobuf decodes at most 100 nested messages, and each level of a value needs up to three.
const MAX_DEPTH: usize = 24;

/// `also_valid` names the parameters that the caller has taken out, for the hint on an unknown one.
pub fn parse(message: &str, arguments: Map<String, Value>, also_valid: &[&str]) -> Result<DynamicMessage> {
    object(&descriptor(message), arguments, "", also_valid)
}

fn object(
    descriptor: &MessageDescriptor,
    mut entries: Map<String, Value>,
    prefix: &str,
    also_valid: &[&str],
) -> Result<DynamicMessage> {
    // Some clients send null for every parameter of a tool, including those of its other actions.
    entries.retain(|key, value| !value.is_null() || descriptor.get_field_by_name(key).is_some());
    let is_public = |field: &FieldDescriptor| !option::<OutOptions>(&field.options(), "out").internal;
    let is_known = |key: &str| descriptor.get_field_by_name(key).is_some_and(|field| is_public(&field));
    if let Some(unknown) = entries.keys().find(|key| !is_known(key)) {
        let fields: Vec<_> = descriptor.fields().filter(is_public).collect();
        let valid: Vec<_> = fields.iter().map(FieldDescriptor::name).chain(also_valid.iter().copied()).collect();
        let hint = did_you_mean(unknown, valid.iter().copied()).map_or(String::new(), |hint| hint + " ");
        let valid = if valid.is_empty() { "none".into() } else { valid.join(", ") };
        return Err(Error::invalid(format!("Unknown parameter `{prefix}{unknown}`."))
            .suggest(format!("{hint}Valid here: {valid}.")));
    }
    let mut message = DynamicMessage::new(descriptor.clone());
    for field in descriptor.fields() {
        let rules: ArgOptions = option(&field.options(), "arg");
        let path = format!("{prefix}{}", field.name());
        let takes_null = !field.is_list() && field.kind().as_message().is_some_and(|it| it.name() == "Variant");
        let given = entries.shift_remove(field.name()).filter(|value| takes_null || !value.is_null());
        let value = match given {
            Some(value) => value,
            None if rules.required => {
                let hint = format!("Add `{path}` to the arguments.");
                return Err(Error::invalid(format!("`{path}` is required.")).suggest(hint));
            }
            None if rules.default.is_empty() => continue,
            None => rules.default.as_str().into(),
        };
        let field = descriptor.get_field_by_name(&rules.or_else).filter(|_| number(&value).is_none()).unwrap_or(field);
        let value = whole_field(&field, value, &path)?;
        check_range(&value, &rules, &path)?;
        message.set_field(&field, value);
    }
    Ok(message)
}

fn whole_field(field: &FieldDescriptor, value: Value, path: &str) -> Result<Proto> {
    let kind = field.kind();
    match kind.as_message() {
        Some(entry) if field.is_list() && is_keyed(entry) => {
            let items = entries(value, path)?.into_iter().map(|(key, value)| keyed_entry(entry, key, value, path));
            items.collect::<Result<_>>().map(Proto::List)
        }
        _ if field.is_list() => {
            let items = list(&kind, value).into_iter().enumerate();
            let items = items.map(|(index, item)| single(&kind, item, &format!("{path}[{index}]")));
            items.collect::<Result<_>>().map(Proto::List)
        }
        _ => single(&kind, value, path),
    }
}

fn keyed_entry(entry: &MessageDescriptor, key: String, value: Value, path: &str) -> Result<Proto> {
    let fields: Vec<_> = entry.fields().collect();
    let path = format!("{path}.{key}");
    let mut message = match fields.as_slice() {
        [_, only] => {
            let mut message = DynamicMessage::new(entry.clone());
            message.set_field(only, whole_field(only, value, &path)?);
            message
        }
        _ => object(entry, entries(value, &path)?, &format!("{path}."), &[])?,
    };
    message.set_field(&fields[0], single(&fields[0].kind(), key.into(), &path)?);
    Ok(Proto::Message(message))
}

/// A lone item stands for a list of one. Numbers may also come as `{"x":1,"y":2}` or `"Vector2(1, 2)"`.
fn list(kind: &Kind, value: Value) -> Vec<Value> {
    let numeric = !matches!(kind, Kind::String | Kind::Enum(_) | Kind::Message(_) | Kind::Bool);
    match unquoted(&value) {
        Value::Array(items) => items,
        Value::Object(axes) if numeric => {
            let numbers: Vec<_> = ["x", "y", "z", "w"].iter().map_while(|axis| axes.get(*axis).cloned()).collect();
            if numbers.len() == axes.len() { numbers } else { vec![value] }
        }
        Value::String(text) if numeric => {
            let inner = text.trim().strip_suffix(')').and_then(|open| open.split_once('('));
            inner.map_or(text.as_str(), |(_, inner)| inner).split(',').map(Value::from).collect()
        }
        _ => vec![value],
    }
}

fn single(kind: &Kind, value: Value, path: &str) -> Result<Proto> {
    let wrong = |expected: &str| mismatch(path, expected, &value);
    let whole = || integer(&value).ok_or_else(|| wrong("a whole number"));
    let real = || number(&value).ok_or_else(|| wrong("a number"));
    let out_of_range = |_| wrong(if integer(&value) < Some(0) { "0 or more" } else { "smaller" });
    Ok(match kind {
        Kind::Bool => Proto::Bool(word(&value).parse().map_err(|_| wrong("true or false"))?),
        Kind::Double => Proto::F64(real()?),
        Kind::Float => Proto::F32(real()? as f32),
        Kind::Int32 | Kind::Sint32 | Kind::Sfixed32 => Proto::I32(whole()?.try_into().map_err(out_of_range)?),
        Kind::Uint32 | Kind::Fixed32 => Proto::U32(whole()?.try_into().map_err(out_of_range)?),
        Kind::Int64 | Kind::Sint64 | Kind::Sfixed64 => Proto::I64(whole()?),
        Kind::Uint64 | Kind::Fixed64 => Proto::U64(whole()?.try_into().map_err(out_of_range)?),
        Kind::String | Kind::Bytes => {
            let text = match &value {
                Value::String(text) => text.clone(),
                Value::Number(_) | Value::Bool(_) => value.to_string(),
                _ => return Err(wrong("a string")),
            };
            if *kind == Kind::Bytes { Proto::Bytes(text.into()) } else { Proto::String(text) }
        }
        Kind::Enum(choices) => {
            let valid = || choices.values().filter(|choice| choice_name(choice) != "unspecified");
            let names = || valid().map(|choice| choice_name(&choice)).collect::<Vec<_>>().join(", ");
            let chosen = valid().find(|choice| choice_name(choice) == word(&value));
            Proto::EnumNumber(chosen.ok_or_else(|| wrong(&format!("one of {}", names())))?.number())
        }
        Kind::Message(message) => Proto::Message(match message.name() {
            "Variant" if depth(&value) > MAX_DEPTH => {
                let message = format!("`{path}` is nested more than {MAX_DEPTH} levels deep.");
                return Err(Error::new(ErrorCode::LimitExceeded, message).suggest("Send a flatter value."));
            }
            "Variant" => transcoded(message, &json_to_variant(&value))?,
            "Json" => transcoded(message, &Json::from(unquoted(&value)))?,
            _ => object(message, entries(value, path)?, &format!("{path}."), &[])?,
        }),
    })
}

fn check_range(value: &Proto, rules: &ArgOptions, path: &str) -> Result<()> {
    let (amount, unit) = match value {
        Proto::I32(number) => (f64::from(*number), ""),
        Proto::U32(number) => (f64::from(*number), ""),
        Proto::I64(number) => (*number as f64, ""),
        Proto::U64(number) => (*number as f64, ""),
        Proto::F32(number) => (f64::from(*number), ""),
        Proto::F64(number) => (*number, ""),
        Proto::List(items) => (items.len() as f64, " items"),
        _ => return Ok(()),
    };
    let bound = match (rules.min, rules.max) {
        (Some(min), _) if amount < min => format!("at least {min}{unit}"),
        (_, Some(max)) if amount > max => format!("at most {max}{unit}"),
        _ => return Ok(()),
    };
    Err(Error::invalid(format!("`{path}` must be {bound}, not {amount}.")).suggest(format!("Give {bound}.")))
}

fn entries(value: Value, path: &str) -> Result<Map<String, Value>> {
    match unquoted(&value) {
        Value::Object(entries) => Ok(entries),
        _ => Err(mismatch(path, "an object", &value)),
    }
}

/// Some clients send arrays and objects inside a string.
fn unquoted(value: &Value) -> Value {
    let inner = value.as_str().and_then(|text| serde_json::from_str::<Value>(text).ok());
    inner.filter(|inner| inner.is_array() || inner.is_object()).unwrap_or_else(|| value.clone())
}

fn word(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), |text| text.trim().to_lowercase())
}

fn number(value: &Value) -> Option<f64> {
    word(value).parse().ok().filter(|number: &f64| number.is_finite())
}

fn integer(value: &Value) -> Option<i64> {
    let whole_float = || number(value).filter(|number| number.fract() == 0.0 && number.abs() < 9e15);
    word(value).parse().ok().or_else(|| whole_float().map(|number| number as i64))
}

fn depth(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
        Value::Object(entries) => 1 + entries.values().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}

pub(super) fn transcoded(descriptor: &MessageDescriptor, message: &impl prost::Message) -> Result<DynamicMessage> {
    DynamicMessage::decode(descriptor.clone(), message.encode_to_vec().as_slice()).map_err(Error::internal)
}

fn mismatch(path: &str, expected: &str, value: &Value) -> Error {
    let shown: String = value.to_string().chars().take(80).collect();
    Error::invalid(format!("`{path}` must be {expected}, not {shown}."))
        .suggest(format!("Correct `{path}` and call again."))
}
