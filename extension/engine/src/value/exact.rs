//! Stored values, printed so that decoding them for the same target gives them back.

use godot::classes::ClassDb;
use godot::global::{type_convert, var_to_str};
use godot::prelude::*;
use godot::register::info::PropertyUsageFlags;
use theatre_schema::variant::Kind;
use theatre_schema::{Property, Tuple, Variant as Value, VariantMap, variant_map::Entry};

use super::decode::{literal, resource_literal};
use super::types::packed_element;
use super::{Class, Target, entry_name, inline, tuple, type_name};

/// Longer lists are cut. A mesh or a tile map is one huge property, and has operations of its own.
const MOST_ITEMS: usize = 256;
const DEEPEST_CONTAINER: u32 = 16;

#[derive(Clone, Copy)]
pub struct ExactPrinter {
    /// How many levels of built-in resources to open.
    resources: u32,
    nesting: u32,
}

impl ExactPrinter {
    pub fn with_depth(resources: u32) -> Self {
        Self { resources, nesting: 0 }
    }

    /// `typed` says that the target has a declared type. If it has none, the printed value states its own type.
    pub fn value(self, value: &Variant, typed: bool) -> Value {
        use VariantType as Type;
        let kind = value.get_type();
        let spelt = || Value::text(var_to_str(value).to_string());
        match kind {
            _ if value.is_nil() => Value::default(),
            Type::BOOL => Kind::Boolean(value.booleanize()).into(),
            Type::INT => Kind::Integer(value.to()).into(),
            Type::FLOAT => match value.to::<f64>() {
                real if !typed && !real.is_finite() => Value::text(format!("float({real})")),
                real => Kind::Real(real).into(),
            },
            Type::STRING => match value.to_string() {
                text if !typed && (literal(&text).is_some() || resource_literal(&text).is_some()) => {
                    Value::text(format!("String({text})"))
                }
                text => Value::text(text),
            },
            Type::STRING_NAME | Type::NODE_PATH if typed => Value::text(value.to_string()),
            Type::OBJECT => self.object(value, typed),
            _ if self.nesting > DEEPEST_CONTAINER => Kind::Cut("nested too deep".into()).into(),
            Type::DICTIONARY => self.dictionary(&value.to(), typed),
            Type::ARRAY => {
                let array = value.to::<AnyArray>();
                self.list(&array, typed && array.element_type().is_typed())
            }
            _ if packed_element(kind).is_some() => match value.call("size", &[]).to::<i64>() {
                size if size > MOST_ITEMS as i64 => Kind::Cut(format!("{} of {size} items", type_name(kind))).into(),
                _ if typed => self.list(&type_convert(value, Type::ARRAY.ord().into()).to(), true),
                _ => spelt(),
            },
            _ => match tuple::numbers(value).filter(|_| typed) {
                Some(numbers) => Kind::Tuple(Tuple { r#type: type_name(kind), numbers }).into(),
                None => spelt(),
            },
        }
    }

    fn inner(self) -> Self {
        Self { nesting: self.nesting + 1, ..self }
    }

    fn list(self, array: &AnyArray, typed: bool) -> Value {
        let shown = array.iter_shared().take(MOST_ITEMS);
        let items = shown.map(|item| self.inner().value(&item, typed));
        Value::list(items.chain(omitted(array.len())))
    }

    fn dictionary(self, dictionary: &AnyDictionary, typed: bool) -> Value {
        let typed_keys = typed && dictionary.key_element_type().is_typed();
        let typed_values = typed && dictionary.value_element_type().is_typed();
        let entry = |(key, value): (Variant, Variant)| {
            let key = match key.get_type() {
                kind @ (VariantType::BOOL | VariantType::INT | VariantType::FLOAT) => {
                    Value::text(if typed_keys { key.to_string() } else { format!("{}({key})", type_name(kind)) })
                }
                kind => self.inner().value(&key, typed_keys && tuple::length(kind).is_none()),
            };
            map_entry(key, self.inner().value(&value, typed_values))
        };
        let shown = dictionary.iter_shared().take(MOST_ITEMS).map(entry);
        let rest = omitted(dictionary.len()).map(|cut| map_entry(Value::text("…"), cut));
        Kind::Map(VariantMap { entries: shown.chain(rest).collect() }).into()
    }

    fn object(self, value: &Variant, typed: bool) -> Value {
        let Ok(object) = value.try_to::<Gd<Object>>() else { return Value::default() };
        let class = Class::of(&object).name();
        match object.clone().try_cast::<Resource>() {
            Ok(file) if !file.is_built_in() && typed => Value::text(file.get_path().to_string()),
            Ok(file) if !file.is_built_in() => Value::text(format!("Resource(\"{}\")", file.get_path())),
            Ok(_) if self.resources > 0 => {
                let properties = Self { resources: self.resources - 1, ..self }.properties(&object);
                inline::resource(Value::text(class), properties)
            }
            _ => Kind::Cut(class).into(),
        }
    }

    pub fn properties(self, object: &Object) -> Vec<Property> {
        let print = |(name, target): (String, Target)| {
            Property::new(name, self.value(&target.current, target.kind != VariantType::NIL))
        };
        stored_properties(object).into_iter().map(print).collect()
    }
}

/// Prints a value, with one level of the built-in resources in it.
pub fn print_exact(value: &Variant, typed: bool) -> Value {
    ExactPrinter::with_depth(1).value(value, typed)
}

/// The properties that a file would hold: those for storage that differ from their defaults.
pub fn stored_properties(object: &Object) -> Vec<(String, Target)> {
    let class = Class::of(object);
    let list = object.get_property_list();
    let stored = list.iter_shared().filter_map(|info| {
        if !Target::from_info(&info).usage.is_set(PropertyUsageFlags::STORAGE) {
            return None;
        }
        let (name, target) = (entry_name(&info), Target::property(object, &info));
        let default = match &class.script {
            Some(script) if target.usage.is_set(PropertyUsageFlags::SCRIPT_VARIABLE) => {
                script.get_property_default_value(&name)
            }
            _ => ClassDb::singleton().class_get_property_default_value(&class.base, &name),
        };
        let is_default = target.current == default || target.current.is_nil();
        (!is_default).then_some((name, target))
    });
    stored.collect()
}

fn omitted(length: usize) -> Option<Value> {
    (length > MOST_ITEMS).then(|| Kind::Cut(format!("{} more", length - MOST_ITEMS)).into())
}

fn map_entry(key: Value, value: Value) -> Entry {
    Entry { key: Some(key), value: Some(value) }
}
