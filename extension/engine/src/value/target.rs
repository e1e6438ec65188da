//! What a property, an argument or an element expects.

use godot::classes::Script;
use godot::meta::inspect::ElementType;
use godot::prelude::*;
use godot::register::info::{PropertyHint, PropertyUsageFlags as Usage};

use super::types::{type_name, type_named};

#[derive(Clone)]
pub struct Target {
    /// `NIL` takes any value.
    pub kind: VariantType,
    pub hint: PropertyHint,
    pub hint_string: String,
    /// The class of an object, or an enum as `Node.ProcessMode`.
    pub class_name: String,
    pub usage: Usage,
    /// The value that it has now, which is the only guide to an untyped variable.
    pub current: Variant,
    /// The class that has the property, whose constants may name its value.
    pub owner: String,
}

/// The `name` in an entry of one of Godot's property, method, signal or argument lists.
pub fn entry_name(info: &VarDictionary) -> String {
    info.get_or_nil("name").to_string()
}

impl Target {
    pub fn any() -> Self {
        Self::of(VariantType::NIL)
    }

    pub fn of(kind: VariantType) -> Self {
        Self {
            kind,
            hint: PropertyHint::NONE,
            hint_string: String::new(),
            class_name: String::new(),
            usage: Usage::NONE,
            current: Variant::nil(),
            owner: String::new(),
        }
    }

    /// A value of the same type as `current`.
    pub fn like(current: &Variant) -> Self {
        Self { current: current.clone(), ..Self::of(current.get_type()) }
    }

    pub fn object(class: &str) -> Self {
        Self { class_name: class.to_owned(), ..Self::of(VariantType::OBJECT) }
    }

    /// Reads an entry of a property list, or of a method's or signal's `args`.
    pub fn from_info(info: &VarDictionary) -> Self {
        let number = |key| info.get_or_nil(key).try_to::<i64>().unwrap_or(0);
        let text = |key| info.get(key).map(|text| text.to_string());
        Self {
            hint: known_hint(number("hint") as i32),
            hint_string: text("hint_string").unwrap_or_default(),
            class_name: text("class_name").unwrap_or_default(),
            usage: Usage::from_ord(number("usage") as u64),
            ..Self::of(VariantType::from_ord(number("type") as i32))
        }
    }

    /// The property `name` of `object`, given its entry in the property list.
    pub fn property(object: &Object, info: &VarDictionary) -> Self {
        let (current, declared) = (object.get(&entry_name(info)), Self::from_info(info));
        // The engine lists a curve's points as an int, each track's keys as an Array, and some switches as text.
        let is_misdeclared = !declared.usage.is_set(Usage::SCRIPT_VARIABLE)
            && matches!(
                (declared.kind, current.get_type()),
                (
                    VariantType::INT | VariantType::ARRAY,
                    VariantType::ARRAY | VariantType::DICTIONARY | VariantType::PACKED_FLOAT32_ARRAY
                ) | (VariantType::STRING, VariantType::BOOL)
            );
        let kind = if is_misdeclared { current.get_type() } else { declared.kind };
        Self { kind, current, owner: object.get_class().to_string(), ..declared }
    }

    /// Like `property`, but looks the entry up by its name.
    pub fn named(object: &Object, name: &str) -> Option<Self> {
        let list = object.get_property_list();
        let mut named = list.iter_shared().filter(|info| entry_name(info) == name);
        let info = named.find(|info| !Self::from_info(info).is_heading())?;
        Some(Self::property(object, &info))
    }

    /// Property lists also hold the inspector's headings.
    pub fn is_heading(&self) -> bool {
        self.usage.is_set(Usage::CATEGORY | Usage::GROUP | Usage::SUBGROUP)
    }

    /// The classes that an object may have; none for any.
    pub fn classes(&self) -> Vec<&str> {
        let names = match self.hint {
            PropertyHint::RESOURCE_TYPE | PropertyHint::NODE_TYPE => &self.hint_string,
            _ => &self.class_name,
        };
        names.split(',').map(str::trim).filter(|name| !name.is_empty() && !name.starts_with('-')).collect()
    }

    /// The target for an array's elements.
    pub fn element(&self) -> Self {
        let array = self.current.try_to::<AnyArray>().ok();
        self.part(&self.hint_string, array.map(|array| array.element_type()))
    }

    /// The targets for a dictionary's keys and values.
    pub fn entry(&self) -> [Self; 2] {
        let (key, value) = self.hint_string.split_once(';').unwrap_or_default();
        let current = self.current.try_to::<AnyDictionary>().ok();
        [
            self.part(key, current.as_ref().map(AnyDictionary::key_element_type)),
            self.part(value, current.map(|map| map.value_element_type())),
        ]
    }

    /// An export spells an element's type as `type/hint:hint_string`, and the engine by its name.
    fn part(&self, hint: &str, current: Option<ElementType>) -> Self {
        let hinted = [PropertyHint::TYPE_STRING, PropertyHint::ARRAY_TYPE, PropertyHint::DICTIONARY_TYPE];
        let mut part = match hint.split_once(':') {
            _ if !hinted.contains(&self.hint) || matches!(hint, "" | "Variant") => Self::any(),
            Some((types, hint_string)) => {
                let (kind, hint) = types.split_once('/').unwrap_or((types, "0"));
                Self {
                    hint: known_hint(hint.parse().unwrap_or(0)),
                    hint_string: hint_string.to_owned(),
                    ..Self::of(VariantType::from_ord(kind.parse().unwrap_or(0)))
                }
            }
            None => match type_named(hint) {
                Some(kind) => Self::of(kind),
                None if super::Class::find(hint).is_ok() => Self::object(hint),
                None => Self::of(VariantType::INT),
            },
        };
        match current {
            Some(ElementType::Builtin(kind)) => part.kind = kind,
            Some(ElementType::Class(class)) => part.class_name = class.to_string(),
            Some(ElementType::ScriptClass(script)) => {
                let script: Option<Gd<Script>> = script.script();
                let name = script.as_ref().map(|script| script.get_global_name());
                part.class_name = name.unwrap_or_default().to_string();
                part.current = script.to_variant();
            }
            _ => {}
        }
        if !part.class_name.is_empty() || !part.current.is_nil() {
            part.kind = VariantType::OBJECT;
        }
        part
    }

    /// The name of the type in GDScript.
    pub fn type_name(&self) -> String {
        match self.kind {
            VariantType::NIL => "Variant".to_owned(),
            VariantType::OBJECT if !self.classes().is_empty() => self.classes().join(" or "),
            VariantType::INT if !self.class_name.is_empty() => self.class_name.clone(),
            VariantType::ARRAY if self.element().kind != VariantType::NIL => {
                format!("Array[{}]", self.element().type_name())
            }
            kind => type_name(kind),
        }
    }
}

/// The engine has hints that it does not publish, as on a mesh's surfaces, and later versions add more.
fn known_hint(ordinal: i32) -> PropertyHint {
    PropertyHint::try_from_ord(ordinal).unwrap_or(PropertyHint::NONE)
}

/// The items of the array under `key` in an entry of a method or signal list, such as its `args`.
pub fn items_at(info: &VarDictionary, key: &str) -> Vec<Variant> {
    info.get_or_nil(key).try_to::<AnyArray>().map_or(Vec::new(), |list| list.iter_shared().collect())
}
