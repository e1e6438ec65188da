//! Conveniences for the `Variant` message.

use crate::variant::Kind;
use crate::variant_map::Entry;
use crate::{Json, Property, Tuple, Variant, VariantList, VariantMap};

impl From<Kind> for Variant {
    fn from(kind: Kind) -> Self {
        Self { kind: Some(kind) }
    }
}

impl Variant {
    pub fn text(text: impl Into<String>) -> Self {
        Kind::Text(text.into()).into()
    }

    pub fn list(items: impl IntoIterator<Item = Self>) -> Self {
        Kind::List(VariantList { items: items.into_iter().collect() }).into()
    }

    pub fn boolean(boolean: bool) -> Self {
        Kind::Boolean(boolean).into()
    }

    pub fn map(entries: impl IntoIterator<Item = Property>) -> Self {
        let entry = |property: Property| Entry { key: Some(Self::text(property.name)), value: property.value };
        Kind::Map(VariantMap { entries: entries.into_iter().map(entry).collect() }).into()
    }

    /// A number that Theatre has computed, such as a distance. A whole one prints as 2, and a game's float as 2.0.
    pub fn measure(number: f32) -> Self {
        let is_whole = (number - number.round()).abs() < 0.0005 && number.abs() < 1e15;
        if is_whole { Kind::Integer(number.round() as i64) } else { Kind::Real(number.into()) }.into()
    }

    /// A Vector2 or a Vector3.
    pub fn vector(numbers: &[f32]) -> Self {
        let r#type = format!("Vector{}", numbers.len());
        Kind::Tuple(Tuple { r#type, numbers: numbers.iter().copied().map(f64::from).collect() }).into()
    }

    /// Visits this value and then, as it is after the visit, the keys and items of its containers.
    pub fn visit_mut(&mut self, visit: &mut impl FnMut(&mut Self)) {
        visit(self);
        match &mut self.kind {
            Some(Kind::List(list)) => list.items.iter_mut().for_each(|item| item.visit_mut(visit)),
            Some(Kind::Map(map)) => {
                let parts = map.entries.iter_mut().flat_map(|entry| [&mut entry.key, &mut entry.value]);
                parts.flatten().for_each(|part| part.visit_mut(visit));
            }
            _ => {}
        }
    }

    pub fn as_number(&self) -> Option<f64> {
        match self.kind {
            Some(Kind::Integer(integer)) => Some(integer as f64),
            Some(Kind::Real(real)) => Some(real),
            _ => None,
        }
    }
}

impl Property {
    pub fn new(name: impl Into<String>, value: impl Into<Variant>) -> Self {
        Self { name: name.into(), value: Some(value.into()) }
    }
}

impl From<serde_json::Value> for Json {
    fn from(value: serde_json::Value) -> Self {
        Self { text: value.to_string() }
    }
}
