//! Turns the link's values into Godot's, by the type of their target.

use godot::classes::{Expression, Script};
use godot::global::{str_to_var, type_convert};
use godot::prelude::*;
use godot::register::info::{PropertyHint, PropertyUsageFlags};
use theatre_schema::variant::Kind;
use theatre_schema::{Error, Property, Result, Variant as Value, VariantMap, did_you_mean, variant_map::Entry};

use super::numbers::{integer, number};
use super::references::{printed_reference, reference};
use super::types::{packed_element, type_name, type_named};
use super::{Class, Target, choices, paths, quirks, tuple};

pub struct Decoder<'a> {
    /// Finds the node that a path names, for a target that holds a node.
    pub(super) find_node: &'a dyn Fn(&str) -> Result<Gd<Node>>,
    /// Finds the object that a reference such as `#12` names.
    pub(super) find_object: &'a dyn Fn(&str) -> Result<Gd<Object>>,
    /// Receives a note for each value inside a new resource that the engine adjusts.
    pub(super) note: &'a dyn Fn(String),
}

impl Decoder<'static> {
    /// For values that belong to no scene.
    pub const WITHOUT_NODES: Self = Self::with_nodes(&|_| Err(Error::invalid("A node cannot be stored here.")));
}

impl<'a> Decoder<'a> {
    pub const fn with_nodes(find_node: &'a dyn Fn(&str) -> Result<Gd<Node>>) -> Self {
        let find_object = &|_: &str| Err(Error::invalid("An object of a running game cannot be stored here."));
        Self { find_node, find_object, note: &|_| {} }
    }

    /// For a running game, whose objects have ids.
    pub fn with_objects(self, find_object: &'a dyn Fn(&str) -> Result<Gd<Object>>) -> Self {
        Self { find_object, ..self }
    }

    pub fn decode(&self, value: &Value, target: &Target) -> Result<Variant> {
        use VariantType as Type;
        if matches!(&value.kind, Some(Kind::Text(text)) if text.starts_with("<cut: ")) {
            return Err(Error::invalid("This value was cut short when it was printed.")
                .suggest("Give it in full, or leave it out."));
        }
        match target.kind {
            // An export without a type was declared as Variant on purpose.
            Type::NIL if target.usage.is_set(PropertyUsageFlags::STORAGE) => {
                return self.untyped(value, &Variant::nil());
            }
            Type::NIL => return self.untyped(value, &target.current),
            Type::STRING | Type::STRING_NAME | Type::NODE_PATH => return text(value, target),
            _ => {}
        }
        let unwrapped = from_json_text(value);
        let value = unwrapped.as_ref().unwrap_or(value);
        let decoded = match (target.kind, &value.kind) {
            (Type::OBJECT, _) => return self.object(value, target),
            (Type::BOOL, Some(Kind::Boolean(flag))) => Some(flag.to_variant()),
            (Type::BOOL, _) => (integer(value).filter(|bit| (0..=1).contains(bit))).map(|bit| (bit == 1).to_variant()),
            (Type::INT, _) => choices::decode(value, target).map(Variant::from),
            (Type::FLOAT, _) => number(value).map(Variant::from),
            (kind, _) if tuple::length(kind).is_some() => tuple::decode(value, kind),
            (Type::DICTIONARY, Some(Kind::Map(map))) => Some(self.dictionary(map, target)?),
            (_, Some(Kind::List(list))) => self.array(&list.items, target)?,
            (kind, Some(Kind::Text(text))) => literal(text).filter(|v| v.get_type() == kind),
            _ => None,
        };
        decoded.ok_or_else(|| mismatch(value, target))
    }

    /// Keeps the type of the current value where the new one fits it.
    fn untyped(&self, value: &Value, current: &Variant) -> Result<Variant> {
        if let Some(Kind::Text(text)) = &value.kind
            && let Some(parsed) = literal(text)
        {
            return Ok(parsed);
        }
        // A text such as "#123" may be a colour, so only the printed form of an object counts as one here.
        let unwrapped = from_json_text(value);
        if let Some(reference) = printed_reference(unwrapped.as_ref().unwrap_or(value)) {
            return Ok((self.find_object)(&reference)?.to_variant());
        }
        let is_scalar = matches!(value.kind, Some(Kind::Boolean(_) | Kind::Integer(_) | Kind::Real(_)));
        if value.kind.is_some() && !current.is_nil() {
            let keeps_type = !is_scalar || current.get_type() == VariantType::FLOAT;
            match self.decode(value, &Target::like(current)) {
                Ok(decoded) if keeps_type => return Ok(decoded),
                Err(error) if tuple::length(current.get_type()).is_some() => return Err(error),
                Err(error) if current.get_type() == VariantType::OBJECT && reference(value).is_some() => {
                    return Err(error);
                }
                _ => {}
            }
        }
        let kind = match &value.kind {
            None => return Ok(Variant::nil()),
            Some(Kind::Boolean(_)) => VariantType::BOOL,
            Some(Kind::Integer(_)) => VariantType::INT,
            Some(Kind::Real(_)) => VariantType::FLOAT,
            Some(Kind::Text(text)) => match resource_literal(text) {
                Some(path) => return Ok(paths::load::<Resource>(path)?.to_variant()),
                None => return Ok(text.to_variant()),
            },
            Some(Kind::List(_)) => VariantType::ARRAY,
            Some(Kind::Map(map)) if super::inline::is_inline(map) => VariantType::OBJECT,
            Some(Kind::Map(_)) => VariantType::DICTIONARY,
            Some(Kind::Tuple(tuple)) => type_named(&tuple.r#type).unwrap_or(VariantType::ARRAY),
            Some(Kind::Object(_) | Kind::Cut(_)) => VariantType::OBJECT,
        };
        self.decode(value, &Target::of(kind))
    }

    fn array(&self, items: &[Value], target: &Target) -> Result<Option<Variant>> {
        let element = match (target.kind, packed_element(target.kind)) {
            (VariantType::ARRAY, _) => target.element(),
            (_, Some(kind)) => Target::of(kind),
            _ => return Ok(None),
        };
        let range = match target.kind {
            VariantType::PACKED_BYTE_ARRAY => 0..=255,
            VariantType::PACKED_INT32_ARRAY => i32::MIN.into()..=i32::MAX.into(),
            _ => i64::MIN..=i64::MAX,
        };
        let mut array = VarArray::new();
        for (index, item) in items.iter().enumerate() {
            let decoded = self.decode(item, &element).map_err(within(format!("[{index}]")))?;
            if decoded.try_to().is_ok_and(|number| !range.contains(&number)) {
                return Err(Error::invalid(format!("{decoded} does not fit a {}.", type_name(target.kind))));
            }
            array.push(&decoded);
        }
        // The engine keeps some lists untyped, though it says what they hold.
        let stays_untyped = !target.usage.is_set(PropertyUsageFlags::SCRIPT_VARIABLE)
            && target.current.try_to::<AnyArray>().is_ok_and(|current| !current.element_type().is_typed());
        Ok(Some(match target.kind {
            VariantType::ARRAY if stays_untyped => array.to_variant(),
            VariantType::ARRAY => typed("Array", array.to_variant(), &[element])?,
            packed => type_convert(&array.to_variant(), packed.ord().into()),
        }))
    }

    fn dictionary(&self, map: &VariantMap, target: &Target) -> Result<Variant> {
        let parts = target.entry();
        let current = target.current.try_to::<AnyDictionary>().ok();
        let mut dictionary = VarDictionary::new();
        for Entry { key, value } in &map.entries {
            let [typed_key, value] = [key, value].map(|part| part.clone().unwrap_or_default());
            let mut key = self.decode(&typed_key, &parts[0])?;
            // JSON has only text for keys.
            if let (Some(current), Some(number)) = (&current, integer(&typed_key))
                && current.contains_key(&number.to_variant())
            {
                key = number.to_variant();
            }
            let value = self.decode(&value, &parts[1]);
            dictionary.set(&key, &value.map_err(within(format!("[{key}]")))?);
        }
        typed("Dictionary", dictionary.to_variant(), &parts)
    }
}

/// Decodes a value that cannot refer to a node.
pub fn decode_plain(value: &Value, target: &Target) -> Result<Variant> {
    Decoder::WITHOUT_NODES.decode(value, target)
}

/// Says in which property, argument or element an error is.
pub fn within(place: impl std::fmt::Display) -> impl Fn(Error) -> Error {
    move |mut error| {
        let separator = if error.message.starts_with('[') { "" } else { ": " };
        error.message = format!("{place}{separator}{}", error.message);
        error
    }
}

pub(super) fn mismatch(value: &Value, target: &Target) -> Error {
    let form = match target.kind {
        VariantType::BOOL => "true or false".to_owned(),
        VariantType::INT => choices::expected_form(target),
        VariantType::FLOAT => "a number".to_owned(),
        VariantType::DICTIONARY => "an object".to_owned(),
        VariantType::OBJECT => r#"a path, null, or a new resource as {"type": CLASS, PROPERTY: VALUE}"#.to_owned(),
        VariantType::STRING | VariantType::STRING_NAME | VariantType::NODE_PATH => "text".to_owned(),
        kind if tuple::length(kind).is_some() => tuple::expected_form(kind),
        kind if kind == VariantType::ARRAY || packed_element(kind).is_some() => "a list".to_owned(),
        _ => return Error::invalid(format!("A {} cannot be written.", target.type_name())),
    };
    let got = match &value.kind {
        None => "null".to_owned(),
        Some(Kind::Boolean(flag)) => flag.to_string(),
        Some(Kind::Integer(number)) => number.to_string(),
        Some(Kind::Real(number)) => number.to_string(),
        Some(Kind::Text(text)) => format!("{:?}", text.chars().take(60).collect::<String>()),
        Some(Kind::List(list)) => format!("this list of {}", list.items.len()),
        Some(_) => "this object".to_owned(),
    };
    Error::invalid(format!("{got} is not a valid {}.", target.type_name())).suggest(format!("Give {form}."))
}

fn text(value: &Value, target: &Target) -> Result<Variant> {
    let text = match &value.kind {
        Some(Kind::Text(text)) if target.kind == VariantType::STRING => text.clone(),
        Some(Kind::Text(text)) => literal(text).map_or(text.clone(), |name| name.to_string()),
        Some(Kind::Integer(number)) => number.to_string(),
        Some(Kind::Real(number)) => number.to_string(),
        Some(Kind::Boolean(flag)) => flag.to_string(),
        _ => return Err(mismatch(value, target)),
    };
    if text.contains('\0') {
        return Err(Error::invalid("Godot's strings cannot hold a NUL."));
    }
    check_choice(&text, target)?;
    Ok(type_convert(&text.to_variant(), target.kind.ord().into()))
}

/// The engine takes any text for one of a list of choices, and then ignores it.
fn check_choice(text: &str, target: &Target) -> Result<()> {
    let choices: Vec<_> = target.hint_string.split(',').filter(|choice| !choice.is_empty()).collect();
    let is_engine_property = !target.usage.is_set(PropertyUsageFlags::SCRIPT_VARIABLE);
    let is_free = is_engine_property && (text.is_empty() || quirks::has_open_choices(&target.owner));
    if target.hint != PropertyHint::ENUM || choices.is_empty() || choices.contains(&text) || is_free {
        return Ok(());
    }
    let near = did_you_mean(text, choices.iter().copied()).map_or(String::new(), |near| near + " ");
    Err(Error::invalid(format!("{text:?} is not one of its choices."))
        .suggest(format!("{near}Give one of {}.", target.hint_string)))
}

/// A value that says its own type, as Godot writes it: `Vector2(1, 2)`, `&"name"`, `int(3)`.
pub(super) fn literal(text: &str) -> Option<Variant> {
    let name = &text[..text.find(['(', '[', '"'])?];
    if name == "&" && text.len() >= r#"&"""#.len() && text.ends_with('"') {
        return Some(str_to_var(text)).filter(|name| !name.is_nil());
    }
    let inner = text[name.len()..].strip_suffix(')')?.get(1..)?;
    match type_named(name)? {
        VariantType::STRING => Some(inner.to_variant()),
        VariantType::BOOL => inner.parse::<bool>().ok().map(Variant::from),
        VariantType::INT => inner.parse::<i64>().ok().map(Variant::from),
        VariantType::FLOAT => inner.parse::<f64>().ok().map(Variant::from),
        kind if tuple::length(kind).is_some() => tuple::decode(&Value::text(text), kind),
        // The engine's parser would make objects and run their scripts.
        _ if text.contains("Object") || text.contains("Resource") => None,
        kind => Some(str_to_var(text)).filter(|value| value.get_type() == kind),
    }
}

/// The path in `Resource("res://a.png")`.
pub(super) fn resource_literal(text: &str) -> Option<&str> {
    text.strip_prefix("Resource(\"")?.strip_suffix("\")")
}

/// Many clients send lists, objects and booleans inside a string.
fn from_json_text(value: &Value) -> Option<Value> {
    use serde_json::Value as Json;
    fn convert(json: Json) -> Value {
        match json {
            Json::Null => Value::default(),
            Json::Bool(flag) => Kind::Boolean(flag).into(),
            Json::Number(number) => match number.as_i64() {
                Some(integer) => Kind::Integer(integer).into(),
                None => Kind::Real(number.as_f64().unwrap_or(f64::NAN)).into(),
            },
            Json::String(text) => Value::text(text),
            Json::Array(items) => Value::list(items.into_iter().map(convert)),
            Json::Object(entries) => Value::map(entries.into_iter().map(|(key, it)| Property::new(key, convert(it)))),
        }
    }
    match &value.kind {
        Some(Kind::Text(text)) => serde_json::from_str(text).ok().map(convert),
        _ => None,
    }
}

/// Gives an array or a dictionary its element types. gdext can do so only for types that are known
/// at compile time, so this calls the engine's constructor.
fn typed(container: &str, contents: Variant, parts: &[Target]) -> Result<Variant> {
    if parts.iter().all(|part| part.kind == VariantType::NIL) {
        return Ok(contents);
    }
    let mut inputs = varray![&contents];
    for part in parts {
        let script = part.current.try_to::<Gd<Script>>().ok();
        let class = match (script, part.classes().as_slice()) {
            _ if part.kind != VariantType::OBJECT => None,
            (Some(script), _) => Some((script.get_instance_base_type(), Some(script))),
            (None, [name]) => Class::find(name).map(|c| Some((c.base, c.script)))?,
            (None, _) => return Ok(contents),
        };
        let (base, script) = class.unwrap_or_default();
        inputs.extend([part.kind.ord().to_variant(), base.to_variant(), script.to_variant()]);
    }
    let names: Vec<_> = (0..inputs.len()).map(|index| format!("a{index}")).collect();
    let mut call = Expression::new_gd();
    call.parse_ex(&format!("{container}({})", names.join(",")))
        .input_names(&names.iter().map(GString::from).collect())
        .done();
    Ok(call.execute_ex().inputs(&inputs).done())
}
